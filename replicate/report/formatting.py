"""Formatting of numbers and of user-supplied text for the HTML page."""

import re
import unicodedata
from collections import Counter

import pandas as pd
from markupsafe import Markup

from replicate.evaluate.tables import format_with_spec

#: Unicode's bidirectional embeddings, overrides and isolates, which could reorder the surrounding text.
_BIDI_CONTROL_PATTERN = re.compile("[\u202a-\u202e\u2066-\u2069]")
MISSING_VALUE = "–"
CUT_MARKER = "[…]"
#: The largest numbers of characters that are shown of a clause or a name, and of the review around a clause.
MAX_CLAUSE_LENGTH = 600
MAX_CONTEXT_LENGTH = 2000
#: A share below this has one decimal.
MIN_WHOLE_PERCENT = 0.0995
#: The part of a word that a cut leaves. A longer run is text without spaces, which is cut anywhere.
_LAST_WORD_PATTERN = re.compile(r"\s\S{0,20}\Z")
_FIRST_WORD_PATTERN = re.compile(r"\A\S{0,20}\s")


def strip_bidi_controls(text: object) -> str:
    """Remove the characters that change the direction of the text around them."""
    return _BIDI_CONTROL_PATTERN.sub("", str(text))


def _cut_end(text: str, max_length: int) -> str:
    if len(text) <= max_length:
        return text
    return f"{_LAST_WORD_PATTERN.sub('', text[:max_length])} {CUT_MARKER}"


def _cut_start(text: str, max_length: int) -> str:
    if len(text) <= max_length:
        return text
    return f"{CUT_MARKER} {_FIRST_WORD_PATTERN.sub('', text[-max_length:])}"


def _detect_direction(text: str) -> str:
    """Return the direction of most of the letters."""
    if text.isascii():
        return "ltr"
    class_counts = Counter(map(unicodedata.bidirectional, text))
    return "rtl" if class_counts["R"] + class_counts["AL"] > class_counts["L"] else "ltr"


def isolate_text(text: object) -> Markup:
    """Escape a name or a clause, in a `bdi` element. A long one is cut."""
    shown_text = strip_bidi_controls(_cut_end(str(text), MAX_CLAUSE_LENGTH))
    return Markup('<bdi dir="{}">{}</bdi>').format(_detect_direction(shown_text), shown_text)


def mark_clause(text: str, clause: str, context_length: int = MAX_CONTEXT_LENGTH) -> Markup:
    """Escape a review, with `clause` in a `mark` element and `context_length` characters on each side."""
    before, clause, after = text.strip().partition(clause)
    parts = [
        _cut_start(before, context_length),
        _cut_end(clause, MAX_CLAUSE_LENGTH),
        _cut_end(after, context_length),
    ]
    parts = [strip_bidi_controls(part) for part in parts]
    return Markup('<bdi dir="{}">{}<mark>{}</mark>{}</bdi>').format(_detect_direction("".join(parts)), *parts)


def format_value(value: float, spec: str = ".2f") -> str:
    """Format a number, or a dash if it is missing."""
    return MISSING_VALUE if pd.isna(value) else format_with_spec(value, spec)


def format_count(count: float) -> str:
    """Format a whole number with thousands separators."""
    return format_value(count, ".0f")


def format_percent(share: float) -> str:
    """Format a share as a percentage."""
    return format_value(share, ".1%" if 0 < share < MIN_WHOLE_PERCENT else ".0%")
