"""Parsing of dates and times."""

from bisect import bisect_left

import numpy as np
import pandas as pd

from replicate.data.cells import MISSING_VALUES, factorize_cells, raise_on_invalid_cell
from replicate.utils.errors import Option

_FORMAT_ADVICE = (
    "Set the ",
    Option("time_format"),
    ' option, such as "%b-%y", or set the ',
    Option("time"),
    ' option to "".',
)
_MISSING_TIMES = [*MISSING_VALUES, "0", "0000-00-00", "0000-00-00 00:00:00"]
#: The earliest year of a valid time.
_MIN_YEAR = 1900
#: The largest magnitude of a valid time, in milliseconds since 1970: about the year 5100.
_MAX_MILLISECONDS = 1e14
#: A number above this in a date must be the day.
_MAX_MONTH = 12

#: The formats of dates written with digits alone, by their length.
_COMPACT_FORMATS = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
#: A compact format applies to a column if it parses more than this fraction of the distinct numbers.
_MIN_COMPACT_FRACTION = 0.5
#: A column whose median lies between these bounds holds spreadsheet serial dates, from 1927 to 2173.
_MIN_SERIAL_DATE = 1e4
_MAX_SERIAL_DATE = 1e5
_UNIX_EPOCH_SERIAL_DATE = 25569
_MILLISECONDS_PER_DAY = 86_400_000
#: The largest Unix times that are read as seconds, milliseconds and microseconds.
_UNIX_UNIT_LIMITS = [1e11, 1e14, 1e17]
#: A number that differs from its column's median by more than this factor is in another unit.
_MAX_MEDIAN_RATIO = 50
#: The number of characters of a cell that dateparser reads.
_MAX_DATEPARSER_LENGTH = 100

_NUMBER_PATTERN = r"-?\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?"
_YEAR_LAST_PATTERN = (
    r"(?<![\d:.])(?<!\d[-/])(?P<first>\d\d?)[-/. ]+(?P<second>\d\d?)[-/., ]+(?P<year>\d{4}|\d\d)\b(?!:)"
)
_TIME_OF_DAY_PATTERN = r"(\d\d?:\d\d(?:[\d:.]| ?[AaPp]\.?[Mm]| ?[-+]\d\d:?\d\d)*)"
_HAS_YEAR_PATTERN = r"\d{4}|\d[- ]\D+[- ]\d\d$|\d-\D+-\d\d "
#: Two-digit years are read as 1970 to 2069.
_CENTURY_REPLACEMENTS = {r"^([0-6]\d)$": r"20\1", r"^([7-9]\d)$": r"19\1"}


def _infer_unix_exponent(magnitude: float) -> int:
    """Return the unit of a Unix time as a power of 1000 milliseconds: -1 for seconds, 2 for nanoseconds."""
    return bisect_left(_UNIX_UNIT_LIMITS, magnitude) - 1


def _parse_with_format(strings: pd.Series, time_format: str) -> pd.Series:
    """Parse to timezone-naive UTC times, with NaT where a string does not match."""
    times = pd.to_datetime(strings, format=time_format, utc=True, errors="coerce")
    return times.dt.tz_localize(None).dt.as_unit("ms")


def _parse_numeric_times(strings: pd.Series) -> pd.Series:
    """Parse compact dates such as 20240131, spreadsheet serial dates, or Unix times in any one unit."""
    compact_format = _COMPACT_FORMATS.get(int(strings.str.len().median()))
    if compact_format and strings.str.match("19|20").all():
        times = _parse_with_format(strings, compact_format)
        if times.notna().mean() > _MIN_COMPACT_FRACTION:
            return times

    numbers = strings.str.replace(",", ".").astype(float)
    median = numbers.abs().quantile(0.5, interpolation="lower")
    if _MIN_SERIAL_DATE < median < _MAX_SERIAL_DATE:
        milliseconds = (numbers - _UNIX_EPOCH_SERIAL_DATE) * _MILLISECONDS_PER_DAY
    else:
        milliseconds = numbers * 1000.0 ** -_infer_unix_exponent(median)
    is_invalid = milliseconds.abs() > _MAX_MILLISECONDS
    if median > _MIN_SERIAL_DATE:
        is_invalid |= ~numbers.abs().between(median / _MAX_MEDIAN_RATIO, median * _MAX_MEDIAN_RATIO)
    raise_on_invalid_cell(strings, is_invalid, "whose unit differs from the other rows'. ", *_FORMAT_ADVICE)
    return pd.Series(milliseconds.round().to_numpy().astype("datetime64[ms]"), index=strings.index)


def _infer_dayfirst(strings: pd.Series, date_parts: pd.DataFrame) -> bool:
    """Return whether the day precedes the month, or raise if the order matters and no date determines it."""
    first_numbers = date_parts["first"].astype(float)
    second_numbers = date_parts["second"].astype(float)
    if (first_numbers > _MAX_MONTH).any():
        return True
    if not (second_numbers > _MAX_MONTH).any():
        is_ambiguous = first_numbers.notna() & (first_numbers != second_numbers)
        advice = ("Set the ", Option("dayfirst"), " option.")
        raise_on_invalid_cell(strings, is_ambiguous, "where day or month could come first. ", *advice)
    return False


def _reorder_year_first(strings: pd.Series, dayfirst: bool | None) -> pd.Series:
    """Rewrite each string that contains a date such as 01/02/2024 as an unambiguous year-month-day."""
    date_parts = strings.str.extract(_YEAR_LAST_PATTERN)
    if dayfirst is None:
        dayfirst = _infer_dayfirst(strings, date_parts)
    days = date_parts["first" if dayfirst else "second"]
    months = date_parts["second" if dayfirst else "first"]
    problem = f"which does not put the {'day' if dayfirst else 'month'} first. "
    raise_on_invalid_cell(strings, months.astype(float) > _MAX_MONTH, problem, *_FORMAT_ADVICE)
    years = date_parts["year"].replace(_CENTURY_REPLACEMENTS, regex=True)
    times_of_day = strings.str.extract(_TIME_OF_DAY_PATTERN, expand=False).fillna("")
    return (years + "-" + months + "-" + days + " " + times_of_day).fillna(strings)


def _parse_textual_times(strings: pd.Series, dayfirst: bool | None) -> pd.Series:
    """Parse dates that are neither numbers nor ISO 8601, in any language that dateparser supports."""
    # pandas would invert the sign of the offset in "GMT+0100".
    strings = strings.str.replace(r"(?:GMT|UTC)([-+]\d+).*", r"\1", regex=True)
    strings = _reorder_year_first(strings, dayfirst)
    # Remove a leading phrase, such as "Reviewed in India on".
    strings = strings.str.replace(r"^\D* (\d\d?\.? \D|\D\S* \d)", r"\1", regex=True)
    # Both parsers would substitute the current year for a missing one.
    has_year = strings.str.contains(_HAS_YEAR_PATTERN)
    times = _parse_with_format(strings.where(has_year), "mixed")
    is_unparsed = has_year & times.isna()
    if is_unparsed.any():
        from dateparser import DateDataParser  # slow to import

        settings = {
            "PARSERS": ["absolute-time"],
            "REQUIRE_PARTS": ["month", "year"],
            "TIMEZONE": "UTC",
            "PREFER_DAY_OF_MONTH": "first",
        }
        parser = DateDataParser(settings=settings)
        for row, string in strings[is_unparsed].items():
            parsed_time = parser.get_date_data(string[:_MAX_DATEPARSER_LENGTH]).date_obj
            if parsed_time is None:
                break  # the caller reports only the first invalid cell
            times[row] = pd.Timestamp(parsed_time).tz_localize(None).floor("ms")
    return times


def _parse_without_format(strings: pd.Series, dayfirst: bool | None) -> pd.Series:
    is_numeric = strings.str.fullmatch(_NUMBER_PATTERN)
    times = _parse_with_format(strings.mask(is_numeric), "ISO8601")
    if is_numeric.any():
        times = times.fillna(_parse_numeric_times(strings[is_numeric]))
    is_textual = times.isna() & ~is_numeric
    if is_textual.any():
        times = times.fillna(_parse_textual_times(strings[is_textual], dayfirst))
    return times


def parse_times(cells: pd.Series, dayfirst: bool | None = None, time_format: str | None = None) -> pd.Series:
    """Parse cells to timezone-naive UTC times, with NaT for a missing one. `time_format` is `strptime`'s."""
    codes, distinct_strings = factorize_cells(cells)
    strings = distinct_strings[~distinct_strings.str.lower().isin(_MISSING_TIMES)]
    times = (
        _parse_with_format(strings, time_format) if time_format else _parse_without_format(strings, dayfirst)
    )
    is_invalid = times.isna() | (times.dt.year < _MIN_YEAR)
    raise_on_invalid_cell(strings, is_invalid, "which is not a date. ", *_FORMAT_ADVICE)
    return pd.Series(times.reindex(distinct_strings.index).to_numpy()[codes], index=cells.index)


def get_timestamps(reviews: pd.DataFrame) -> np.ndarray:
    """Return the `time` column, of dates or Unix times, in milliseconds. A missing time is -inf."""
    times = reviews["time"]
    if pd.api.types.is_numeric_dtype(times):
        units_per_millisecond = 1000.0 ** _infer_unix_exponent(times.max())
        return (times.astype(float) / units_per_millisecond).fillna(-np.inf).to_numpy()
    if not pd.api.types.is_datetime64_any_dtype(times):
        times = parse_times(times)
    return np.where(times.isna(), -np.inf, times.dt.as_unit("ms").array.asi8)
