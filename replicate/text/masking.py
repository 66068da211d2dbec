"""Replacement of e-mail addresses and phone numbers with placeholders."""

import re

import pandas as pd

from replicate.text.phone_numbers import PHONE_PREFILTER_PATTERN, find_phone_numbers
from replicate.text.plain_text import map_matching_texts

EMAIL_PLACEHOLDER = "[e-mail]"
PHONE_PLACEHOLDER = "[phone]"

#: Latin, Greek and Cyrillic. In a script without spaces, a match would extend over the whole sentence.
_LETTERS = "a-zà-ɏͰ-ԯ"
_LOCAL_CHARACTER = rf"[{_LETTERS}0-9._%+-]"
#: The lookbehind allows one attempt for each run of characters, which keeps the search linear.
_LOCAL_PART = rf"(?<!{_LOCAL_CHARACTER}){_LOCAL_CHARACTER}++(?:'{_LOCAL_CHARACTER}++)?"
_LABEL = rf"[{_LETTERS}0-9-]++"
_BRACKETED_AT = r"\s?[(\[{]at[)\]}]\s?"
_SPELLED_DOT = r"(?:\s?[(\[{]dot[)\]}]\s?|\sdot\s)"
_ANY_DOT = rf"(?:\.|\s\.\s|{_SPELLED_DOT})"
#: Without the lower case, "@ noon.We" would be a domain.
_COMMON_TOP_LEVEL_DOMAIN = r"(?:com|org|net|edu|gov|info|biz|(?-i:(?![ap]m)[a-z]{2}))(?![a-z])"
_MAIL_PROVIDER = "(?:gmail|googlemail|hotmail|outlook|icloud|protonmail|gmx|aol)"
_DOMAIN_PATTERNS = (
    rf"[@＠](?:{_LABEL}\.)+[{_LETTERS}]{{2,}}",
    rf"(?:\s?[@＠]\s?|{_BRACKETED_AT})(?:{_LABEL}{_ANY_DOT}){{1,4}}{_COMMON_TOP_LEVEL_DOMAIN}",
    rf"\sat\s(?:{_MAIL_PROVIDER}\.|{_LABEL}{_SPELLED_DOT})(?:co{_ANY_DOT})?{_COMMON_TOP_LEVEL_DOMAIN}",
)
_EMAIL_REGEX = re.compile(f"{_LOCAL_PART}(?:{'|'.join(_DOMAIN_PATTERNS)})", re.IGNORECASE)
#: An RE2 pattern that matches every text with an address.
_EMAIL_PREFILTER_PATTERN = rf"(?i)[@＠]|[(\[{{]at[)\]}}]|[\s(\[{{]dot[\s)\]}}]|\sat\s{_MAIL_PROVIDER}"
#: A label that is taken for a product code, such as an ISBN, even if it is also a valid phone number.
_NUMERIC_ID_PATTERN = r"[0-9.-]+"


def _mask_addresses(text: str) -> str:
    return _EMAIL_REGEX.sub(EMAIL_PLACEHOLDER, text)


def _mask_phone_numbers(text: str) -> str:
    segments = []
    segment_start = 0
    for start, end in find_phone_numbers(text):
        segments.append(text[segment_start:start])
        segment_start = end
    return PHONE_PLACEHOLDER.join([*segments, text[segment_start:]])


def mask_personal_data(texts: pd.Series) -> pd.Series:
    """Replace the e-mail addresses and phone numbers in plain `texts`, and change nothing else."""
    texts = map_matching_texts(texts, _EMAIL_PREFILTER_PATTERN, _mask_addresses)
    return map_matching_texts(texts, PHONE_PREFILTER_PATTERN, _mask_phone_numbers)


def mask_labels(labels: pd.Series) -> pd.Series:
    """Mask the names of items or groups. Each masked name gets a number, so that names stay distinct."""
    names = pd.Series(labels.unique(), dtype="str")
    masked_names = mask_personal_data(names).mask(names.str.fullmatch(_NUMERIC_ID_PATTERN), names)
    is_masked = masked_names != names
    if not is_masked.any():
        return labels
    numbered_names = masked_names + " " + is_masked.cumsum().astype("str")
    return labels.map(numbered_names.where(is_masked, names).set_axis(names))
