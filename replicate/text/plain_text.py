"""Conversion of review text that may contain HTML to the text that its author typed."""

import html
import re
from collections.abc import Callable
from html.entities import html5

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replicate.text.arrow import to_arrow_strings

_ENTITY_REGEX = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{1,32};)")
_ATTRIBUTES = r"(?:\s+[a-z-]+=[^<>]*+)?\s*+/?>"
_LINE_BREAK_REGEX = re.compile(rf"\r\n?|</?(?:br|p|div|li|tr|h[1-6]|blockquote){_ATTRIBUTES}", re.IGNORECASE)
#: Only the elements that review sites emit. Anything else in angle brackets, such as "<sigh>", was typed.
_INLINE_TAG_REGEX = re.compile(
    rf"</?(?:a|b|i|u|em|strong|span|font|ul|ol|img|input|video|hr|sub|sup|table|tbody|td|th){_ATTRIBUTES}",
    re.IGNORECASE,
)
_MARKUP_PREFILTER_PATTERN = r"[<\r]|&#?\w+;"


def map_matching_texts(texts: pd.Series, pattern: str, function: Callable[[str], str]) -> pd.Series:
    """Apply `function` to the texts that match the RE2 `pattern`. A missing text becomes ""."""
    strings = to_arrow_strings(texts)
    is_match = pc.match_substring_regex(strings, pattern)
    if pc.any(is_match).as_py():
        replacements = pa.array(map(function, strings.filter(is_match).to_pylist()), pa.large_string())
        strings = pc.replace_with_mask(strings, is_match, replacements)
    return pd.Series(strings, index=texts.index, dtype="str")


def _decode_entity(match: re.Match[str]) -> str:
    """Decode a complete entity. `html.unescape` alone also decodes a prefix, as in "&copy=2"."""
    name = match[1]
    if name.startswith("#") or name in html5:
        return html.unescape(f"&{name}")
    return f"&{name}"


def _convert_text(text: str) -> str:
    text = _ENTITY_REGEX.sub(_decode_entity, text)
    text = _LINE_BREAK_REGEX.sub("\n", text)
    return _INLINE_TAG_REGEX.sub("", text)


def convert_to_plain_text(texts: pd.Series) -> pd.Series:
    """Decode HTML entities, turn block elements into line breaks, and drop inline elements' tags."""
    return map_matching_texts(texts, _MARKUP_PREFILTER_PATTERN, _convert_text)
