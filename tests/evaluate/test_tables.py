import pytest

import replicate as rp
from replicate.evaluate.tables import NO_BREAK_SPACE, format_number, format_with_spec


@pytest.fixture
def gains(build_results):
    return rp.differences(build_results([-5, -6, -5, -6]).replace({"b": "b_1 & |"}), "a")


def test_to_markdown_formats_intervals_and_escapes_labels(gains):
    assert rp.to_markdown(gains, 1).replace(NO_BREAK_SPACE, " ").splitlines() == [
        "|  | d |",
        "| --- | --- |",
        r"| b\_1 \& \| | −5.5% (−6.6 to −4.4), worse |",
    ]


def test_to_latex_formats_intervals_and_escapes_labels(gains):
    assert r"b\_1 \& | & $-$5.5\% ($-$6.6~to~$-$4.4), worse \\" in rp.to_latex(gains, 1)


@pytest.mark.parametrize(
    ("value", "spec", "expected"),
    [(-1234.5, ".1f", "−1,234.5"), (-0.001, ".2f", "0.00"), (0.5, "+.2f", "+0.50"), (0.256, ".0%", "26%")],
)
def test_format_with_spec_formats_sign_and_separators(value, spec, expected):
    assert format_with_spec(value, spec) == expected


@pytest.mark.parametrize(("value", "expected"), [(0.04, "0.0"), (-0.04, "0.0"), (0.06, "+0.1")])
def test_format_number_omits_sign_of_rounded_zero(value, expected):
    assert format_number(value, 1, signed=True) == expected
