"""Parsing of ratings."""

import re
from unicodedata import normalize

import pandas as pd

from replicate.data.cells import MISSING_VALUES, factorize_cells, raise_on_invalid_cell
from replicate.utils.errors import Option, OptionError

_BINARY_RATINGS = {
    **dict.fromkeys(["false", "no", "down", "👎", "not recommended"], "0"),
    **dict.fromkeys(["true", "yes", "up", "👍", "recommended"], "1"),
}
_NUMBER_WORD_PATTERNS = {
    rf"^{word}( stars?)?$": str(number)
    for number, word in enumerate(["one", "two", "three", "four", "five"], start=1)
}
_RATING_PATTERN = (
    # An optional label or currency sign.
    r"^(?:(?:rated|rating|overall|score|[^\W\d]+(?=:? ?[\d.,]+ ?/)):? ?|['$€£])?"
    r"(?P<number>[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d\d?)?)\s*"
    r"(?:(?:stars? )?(?:/|out of|of|von|sur|de|su|van|av|z|из)\s*(?P<denominator>\d+)(?:[.,]0)?)?"
    # An optional unit. A single Latin letter is not one: "1.2k" is not 1.2.
    r"\s*(?:[a-z]{2,}|[^\s\d]*[^\x00-\x7f\d][^\s\d]*|[%*$])?$"
)
_THOUSANDS_PATTERN = r"\D*\d+(?:,\d{3})+(?:\.\d+)?\D*"
_MAP_ENTRY_PATTERN = r"\s*([^=]+?)\s*=\s*(-?\d*\.?\d+)?\s*(?:[,;]|$)"
#: The number of keys, and the characters per key, in the `rating_map` that an error message suggests.
_MAX_SUGGESTED_KEYS = 6
_MAX_SUGGESTED_KEY_LENGTH = 30


def _parse_rating_map(rating_map: str) -> dict[str, float]:
    """Parse "Good=5,0=" to {"good": 5.0, "0": nan}."""
    if not re.fullmatch(f"(?>{_MAP_ENTRY_PATTERN})*", rating_map):
        raise OptionError(
            "the ", Option("rating_map"), f' option must look like "Good=5,Poor=1,0=", not {rating_map!r}.'
        )
    entries = re.findall(_MAP_ENTRY_PATTERN, normalize("NFKC", rating_map).lower())
    return {key: float(number or "nan") for key, number in entries}


def _normalize_ratings(strings: pd.Series, has_thousands_separator: bool) -> pd.Series:
    """Lower-case the first line of each string, and replace number words and star symbols with digits."""
    # U+FE0F is the variation selector that follows an emoji.
    strings = strings.str.lower().str.replace("\ufe0f|(?s:\n.*)", "", regex=True)
    strings = strings.replace(_BINARY_RATINGS).replace(_NUMBER_WORD_PATTERNS, regex=True)
    strings = strings.mask(strings.str.fullmatch("[★☆⭐]+"), strings.str.count("[★⭐]").astype(str))
    if has_thousands_separator:
        strings = strings.mask(strings.str.fullmatch(_THOUSANDS_PATTERN), strings.str.replace(",", ""))
    return strings


def _raise_on_invalid_rating(strings: pd.Series, is_invalid: pd.Series) -> None:
    if not is_invalid.any():
        return
    invalid_strings = strings[is_invalid].head(_MAX_SUGGESTED_KEYS)
    suggested_map = ",".join(f"{string[:_MAX_SUGGESTED_KEY_LENGTH]}=" for string in invalid_strings)
    raise_on_invalid_cell(
        strings,
        is_invalid,
        "which is not a rating. Set the ",
        Option("rating_map"),
        f' option to "{suggested_map}", with a number after each word that is a rating, or choose another ',
        Option("rating"),
        " option.",
    )


def parse_ratings(
    cells: pd.Series, rating_map: str = "", has_thousands_separator: bool = False
) -> tuple[pd.Series, set[int]]:
    """Parse cells such as 4, "4,5", "4/5", "4 étoiles" and "★★★★☆" to floats, and collect the denominators.

    With `has_thousands_separator`, "1,234" is 1234 and not 1.234.
    """
    codes, strings = factorize_cells(cells)
    normalized_strings = _normalize_ratings(strings, has_thousands_separator)
    matches = normalized_strings.str.replace("−", "-").str.extract(_RATING_PATTERN)
    ratings = matches["number"].str.replace(",", ".").astype(float)

    # A key of the map matches a cell's text or, failing that, its parsed number: "0=" also covers "0.0".
    mapped_ratings = _parse_rating_map(rating_map)
    text_keys = strings.str.lower()
    number_keys = ratings.map("{:g}".format).mask(ratings.isna(), "")
    keys = text_keys.where(text_keys.isin(mapped_ratings), number_keys)
    is_mapped = keys.isin(mapped_ratings)

    _raise_on_invalid_rating(strings, ratings.isna() & ~normalized_strings.isin(MISSING_VALUES) & ~is_mapped)
    ratings = ratings.mask(is_mapped, keys.map(mapped_ratings).astype(float))
    denominators = set(matches["denominator"].dropna().astype(int))
    return pd.Series(ratings.to_numpy()[codes], index=cells.index), denominators
