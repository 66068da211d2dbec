"""Normalization of HTML markup, escape sequences and control characters."""

import html
import re
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

HTML_TAG_PATTERN = r"</?[a-zA-Z][a-zA-Z0-9]*(\s+[a-zA-Z-]+=[^<>]*)?\s*/?>"
HTML_ENTITY_PATTERN = r"&#?\w+;"
BACKSLASH_ESCAPE_PATTERN = r"\\[n']"
CONTROL_CHARACTER_PATTERN = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"


def _unescape_text(text: str) -> str:
    """Decode HTML entities, even repeatedly escaped ones, and the backslash escapes of a database dump."""
    text = html.unescape(re.sub("&(?:amp;)+", "&", text))
    return text.replace("\\n", " ").replace("\\'", "'")


def unescape_strings(
    strings: "pa.LargeStringArray", patterns: Sequence[str], tag_replacement: str | None = None
) -> "pa.LargeStringArray":
    """Unescape the strings that match any of `patterns`, and leave the others unchanged.

    If `tag_replacement` is given, it replaces the HTML tags in the strings that were unescaped.
    """
    # The command line imports this module at start-up, and pyarrow is slow to import.
    import pyarrow as pa
    import pyarrow.compute as pc

    is_escaped = reduce(pc.or_, [pc.match_substring_regex(strings, pattern) for pattern in patterns])
    if not pc.any(is_escaped).as_py():
        return strings
    unescaped = pa.array(map(_unescape_text, strings.filter(is_escaped).to_pylist()), pa.large_string())
    if tag_replacement is not None:
        unescaped = pc.replace_substring_regex(unescaped, HTML_TAG_PATTERN, tag_replacement)
    return pc.replace_with_mask(strings, is_escaped, unescaped)


def escape_control_characters(text: str) -> str:
    """Replace each control character that a terminal would interpret with its hexadecimal escape."""
    return re.sub(CONTROL_CHARACTER_PATTERN, lambda match: f"\\x{ord(match[0]):02x}", text)
