import pandas as pd
import pytest

from replicate.data.times import get_timestamps, parse_times


@pytest.mark.parametrize(
    ("string", "expected"),
    {
        "Mon 05/03/2024": "2024-03-05",
        "14:30 05/03/2024": "2024-03-05 14:30",
        "5.3.24 2:30 PM": "2024-03-05 14:30",
        "05-03-99": "1999-03-05",
        "2024/03/05": "2024-03-05",
        "05-Mar-24": "2024-03-05",
        "202403": "2024-03-01",
        "20240305143000": "2024-03-05 14:30",
        "45356": "2024-03-05",
        "1709649000000": "2024-03-05 14:30",
        "2024-03-05T15:30:00+01:00": "2024-03-05 14:30",
        "Tue Mar 05 2024 15:30:00 GMT+0100 (CET)": "2024-03-05 14:30",
        "Stayed in March 2024": "2024-03-01",
        "Reviewed in India on 5 March 2024": "2024-03-05",
        "Reviewed in the United States on March 5, 2024": "2024-03-05",
        "Rezension aus Deutschland vom 5. März 2024": "2024-03-05",
        "5 de marzo de 2024": "2024-03-05",
        "2024年3月5日": "2024-03-05",
    }.items(),
)
def test_parse_times_reads_each_notation(string, expected):
    assert parse_times(pd.Series([string, ""]), dayfirst=True).tolist() == [pd.Timestamp(expected), pd.NaT]


@pytest.mark.parametrize(
    "strings",
    [
        ["Mar-24"],
        ["09:00"],
        ["2 months ago"],
        ["1709649000", "1709649000", "1709649000000"],
        ["13/1/2024", "1/13/2024"],
    ],
)
def test_parse_times_rejects_incomplete_or_inconsistent_dates(strings):
    with pytest.raises(ValueError, match="`time_format` option"):
        parse_times(pd.Series(strings))


def test_parse_times_applies_time_format():
    assert parse_times(pd.Series(["Mar-24"]), time_format="%b-%y").item() == pd.Timestamp("2024-03-01")


@pytest.mark.parametrize("units_per_second", [1, 10**3, 10**6, 10**9])
def test_unix_time_unit_is_inferred_for_strings_and_numbers(units_per_second):
    times = pd.Series([1_709_649_000 * units_per_second])
    assert parse_times(times.astype("str")).item() == pd.Timestamp("2024-03-05 14:30")
    assert get_timestamps(times.to_frame("time")).item() == pytest.approx(1_709_649_000_000, abs=1)
