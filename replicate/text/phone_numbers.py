"""Detection of phone numbers in text whose country is unknown.

Almost any digits are a valid number in some country. So a number without a country code also needs a trunk
prefix, a country's usual grouping or a preceding word such as "call".
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import phonenumbers
from phonenumbers import PhoneNumberFormat, PhoneNumberType

#: The regions whose numbers are recognised without a country code.
REGIONS = (
    *("US", "GB", "DE", "FR", "ES", "IT", "NL", "BE", "CH", "AT", "IE", "PT", "DK", "NO", "SE", "FI", "PL"),
    *("RU", "TR", "IL", "SA", "ZA", "NG", "IN", "CN", "HK", "SG", "JP", "KR", "ID", "AU", "NZ", "BR", "MX"),
)
#: The region in which libphonenumber parses only numbers with a country code.
UNKNOWN_REGION = "ZZ"
#: The range of digit counts, from a North American local number to the limit of E.164 with the prefix 00.
MIN_DIGITS = 7
MAX_DIGITS = 17
#: The least digit counts of a number with a trunk prefix, and of a number without separators.
MIN_TRUNK_DIGITS = 9
MIN_UNGROUPED_DIGITS = 10
#: The number of characters before a number that are searched for a cue word or a currency.
CONTEXT_LENGTH = 30
#: The ends of a range of prices or sizes are multiples of this, or years.
ROUND_NUMBER_STEP = 5
YEARS = range(1900, 2100)
#: The largest ratio of consecutive numbers in a range such as 500-1500, and in a list such as 36 38 40.
MAX_RANGE_RATIO = 10
MAX_LIST_RATIO = 1.5
#: The lengths of the digit groups of North American numbers, which are masked even if unassigned.
_NORTH_AMERICAN_GROUPINGS = {(3, 3, 4), (1, 3, 3, 4)}

_SPACES = " \u00a0\u2009\u202f"
_DASHES = "\u2010-\u2015\u2212\uff0d-"
_SEPARATOR = f"[{_SPACES}()./{_DASHES}]"
#: ASCII, Arabic, Persian, Devanagari and full-width. With all of Unicode's digits, RE2 is far slower.
_DIGIT = "[0-9\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\uff10-\uff19]"
#: An RE2 pattern that matches every text with a phone number.
PHONE_PREFILTER_PATTERN = f"{_DIGIT}(?:{_SEPARATOR}{{0,3}}{_DIGIT}){{{MIN_DIGITS - 1}}}"
_DAY = r"[0-3]?\d"
_TIME = r"[012]\d(?:00|15|30|45)"
_YEAR = r"(?:19|20)\d\d"
_DATE_OR_TIME_PATTERNS = (
    rf"{_YEAR}[./-]{_DAY}[./-]{_DAY}",
    rf"{_DAY}[./-]{_DAY}[./-]{_YEAR}",
    rf"{_DAY}/{_DAY}(?:/\d\d)?",
    rf"{_DAY}\.{_DAY}\.\d\d",
    rf"(?<!-){_TIME}[{_DASHES}]{_TIME}(?!-)",
    r"\d\d?:\d\d(?::\d\d)?",
    r"\d{1,3}(?:,\d{3})+",
)
_DATE_OR_TIME_REGEX = re.compile(rf"(?<![\d./])(?:{'|'.join(_DATE_OR_TIME_PATTERNS)})(?![./]?\d)")
_RUN_REGEX = re.compile(rf"\(?[+＋]?\(?\d++(?:(?!\. ){_SEPARATOR}{{1,3}}+\d++)*+")
#: A part of a run at whose ends a phone number can start or end.
_CHUNK_REGEX = re.compile(rf"[+＋(]*\d++(?:[().{_DASHES}]++\d++)*+")
_DIGITS_REGEX = re.compile(r"\d+")
_LOCAL_NUMBER_REGEX = re.compile(rf"\d{{3}}[{_DASHES}]\d{{4}}")
_DECIMAL_REGEX = re.compile(r"(?<![\d.])\d+\.\d\d?(?![\d.])")
_CUE_REGEX = re.compile(
    r"(?:\b(?:call|called|ring|dial|text|sms|tel|tél|(?:tele)?phone|tel[eé]fono?|mobile|cell|fax|whatsapp)"
    r"(?: (?:me|us|him|her|them|number|no|is|on|at))*|电话|電話|手机)[\s.:：#]*$",
    re.IGNORECASE,
)
_CODE_OR_PRICE_REGEX = re.compile(
    r"(?:[$€£¥₹]|\b(?:order|isbn|model|serial|sku|part|tracking)(?: (?:number|no|is))*)[\s.:#]*$"
    r"|(?:\d[a-z]+|id[:=])$",
    re.IGNORECASE,
)


def _get_grouping(number: str) -> tuple[int, ...]:
    return tuple(map(len, _DIGITS_REGEX.findall(number)))


@cache
def _build_regions_by_grouping() -> dict[tuple[int, ...], set[str]]:
    """Map the lengths of the digit groups in each region's national formats to the regions."""
    regions_by_grouping = defaultdict(set)
    for region in REGIONS:
        for number_type in (PhoneNumberType.FIXED_LINE, PhoneNumberType.MOBILE, PhoneNumberType.TOLL_FREE):
            if example := phonenumbers.example_number_for_type(region, number_type):
                grouping = _get_grouping(phonenumbers.format_number(example, PhoneNumberFormat.NATIONAL))
                regions_by_grouping[grouping].add(region)
    return dict(regions_by_grouping)


def _is_valid_number(digits: str, region: str) -> bool:
    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(digits, region))
    except phonenumbers.NumberParseException:
        return False


def _is_range_or_list(groups: list[str]) -> bool:
    """Return whether the digit groups are a round amount, or increase like a range or a list of sizes."""
    if len(groups) == 1:
        return False
    if groups[-1] == "000":
        return True
    if any(group.startswith("0") for group in groups):
        return False
    values = [int(group) for group in groups]
    is_round = all(value % ROUND_NUMBER_STEP == 0 or value in YEARS for value in values)
    max_ratio = MAX_RANGE_RATIO if is_round else MAX_LIST_RATIO
    return all(low < high <= max_ratio * low for low, high in pairwise(values))


def _is_national_number(candidate: str, digits: str) -> bool:
    grouping = _get_grouping(candidate)
    if _LOCAL_NUMBER_REGEX.fullmatch(candidate):
        return True
    has_trunk_prefix = digits.startswith("0") and len(digits) >= MIN_TRUNK_DIGITS
    if has_trunk_prefix or max(grouping) >= MIN_UNGROUPED_DIGITS or candidate.startswith("("):
        return any(_is_valid_number(digits, region) for region in REGIONS)
    regions = _build_regions_by_grouping().get(grouping, ()) if len(grouping) > 1 else ()
    return any(_is_valid_number(digits, region) for region in regions)


def _is_phone_number(candidate: str, context: str) -> bool:
    """Return whether `candidate` is a phone number. `context` is the text before it."""
    groups = _DIGITS_REGEX.findall(candidate)
    if not MIN_DIGITS <= sum(map(len, groups)) <= MAX_DIGITS:
        return False
    digits = phonenumbers.normalize_digits_only(candidate)
    has_country_code = candidate.lstrip("(").startswith(("+", "＋", "00"))
    if has_country_code and phonenumbers.is_possible_number_string("+" + digits.lstrip("0"), UNKNOWN_REGION):
        return True
    if _DECIMAL_REGEX.search(candidate) or _CODE_OR_PRICE_REGEX.search(context):
        return False
    if _CUE_REGEX.search(context) or _get_grouping(candidate) in _NORTH_AMERICAN_GROUPINGS:
        return True
    return not _is_range_or_list(groups) and _is_national_number(candidate, digits)


def _search_run(text: str, run: re.Match[str]) -> Iterator[tuple[int, int]]:
    """Yield the longest phone numbers in a run of digits and separators, from left to right."""
    spans = [chunk.span() for chunk in _CHUNK_REGEX.finditer(text, *run.span())]
    previous_end = 0
    for index, (start, _) in enumerate(spans):
        if start < previous_end:
            continue
        context = text[max(start - CONTEXT_LENGTH, 0) : start]
        for _, end in reversed(spans[index : index + MIN_DIGITS]):
            candidate = text[start:end]
            if _is_phone_number(candidate, context):
                has_unclosed_parenthesis = candidate.startswith("(") and ")" not in candidate
                yield start + has_unclosed_parenthesis, end
                previous_end = end
                break


def find_phone_numbers(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each phone number in `text`. Dates, prices and sizes are not matched."""
    text = _DATE_OR_TIME_REGEX.sub(lambda match: "_" * len(match[0]), text)
    for run in _RUN_REGEX.finditer(text):
        if len(run[0]) >= MIN_DIGITS:
            yield from _search_run(text, run)
