import re

import numpy as np
import pandas as pd
import pytest

from replicate.evaluate.report_tables import compute_report_tables
from replicate.models.aspects.sentiment import COMPLAINT_PRECISION
from replicate.report import html_report
from replicate.report.html_report import render_report

SCRIPT = "<script>alert(1)</script>"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def page_with_markup(reviews):
    """The report on reviews that have user ids, and markup in their texts, items and title."""
    table = reviews.assign(text="a < b > c " + reviews["text"], item=SCRIPT + reviews["item"])
    return render_report(compute_report_tables(table), title=SCRIPT)


def test_render_report_escapes_user_text(page_with_markup):
    assert "<script" not in page_with_markup
    assert "a &lt; b &gt; c" in page_with_markup
    assert page_with_markup.count("&lt;script&gt;") > 2


def test_render_report_references_no_external_resource(page_with_markup):
    assert not re.search(r'src=|href="[^#]|url\(', page_with_markup)


def test_render_report_ranks_nothing_without_signal(tables_without_signal):
    page = render_report(tables_without_signal)
    assert re.search(r"<body>.{,300}Nothing is ranked", page, re.DOTALL)
    assert not re.search(r"<svg|\bnan\b|higher<|lower<", page)


@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(lambda table: table[["rating", "text"]], id="missing columns"),
        pytest.param(lambda table: table.assign(user="", item="", time=pd.NaT), id="blank columns"),
        pytest.param(
            lambda table: table.assign(user="Sam", item="kettle", time=table["time"].where(table.index > 3)),
            id="constant ids and missing times",
        ),
        pytest.param(
            lambda table: table.assign(
                item=table.index.astype(str), time=table["time"].dt.tz_localize("UTC")
            ).set_axis([7] * len(table)),
            id="unique items, a time zone and a duplicated index",
        ),
    ],
)
def test_render_report_accepts_degenerate_columns(hotels, transform):
    page = render_report(compute_report_tables(transform(hotels[:300])))
    assert "What costs stars" in page
    assert not re.search(r"\bnan\b|NaT", page)


def test_render_report_uses_unit_of_rating_scale(hotels):
    reviews = hotels[:300].assign(rating=lambda table: 2 * table["rating"])
    reviews.attrs["scale"] = (1.0, 10.0)
    page = render_report(compute_report_tables(reviews))
    assert "What costs points" in page
    assert " stars" not in page


@pytest.fixture(scope="module")
def tables(hotels, seeded_model):
    return compute_report_tables(hotels, seeded_model)


def test_render_report_states_precision_and_errors_before_first_table(tables):
    summary = render_report(tables).partition("<table")[0]
    assert f"{COMPLAINT_PRECISION:.0%} of the complaints" in summary
    assert f"off by {tables.rating_errors.from_aspects:.2f} stars" in summary
    assert f"against {tables.findings.reviews['rating'].std():.2f}" in summary


def test_render_report_points_to_workbook_beyond_row_limit(tables, monkeypatch):
    monkeypatch.setattr(html_report, "MAX_LOOKUP_ROWS", 4)
    page = render_report(tables)
    lookup_table = re.search(r'class="lookup".*?</details>', page, re.DOTALL)[0]
    expected_names = sorted(tables.findings.reviews["item"].value_counts().index[:4])
    assert re.findall(r"Hotel \w+", lookup_table) == expected_names
    assert "has all 15" in page


@pytest.mark.parametrize("column", ["item", "time"])
def test_render_report_names_option_for_missing_column(tables, hotels, column):
    assert f"--{column} COLUMN" in render_report(compute_report_tables(hotels[:300].drop(columns=column)))
    assert f"--{column} COLUMN" not in render_report(tables)


@pytest.mark.parametrize("rating", [np.nan, 1.0])
def test_render_report_shows_shares_without_varying_ratings(hotels, rating):
    page = render_report(compute_report_tables(hotels[:300].assign(rating=rating)))
    assert "What people complain about" in page
    assert not re.search(r"\bnan\b|per review|What costs", page)


@pytest.mark.parametrize("filler", ["x" * 200_000, "We came by train. " * 450_000], ids=["run", "8 MB"])
def test_render_report_cuts_long_review_around_its_clause(hotels, seeded_model, filler):
    reviews = hotels[:300].copy()
    reviews.loc[0, ["item", "text"]] = [
        "Annex",
        f"{filler} Well. The noise was terrible and loud. So {filler}",
    ]
    page = render_report(compute_report_tables(reviews, seeded_model, focus="Annex"))
    assert re.search(r"\[…\][^<]+<mark>The noise was terrible and loud.</mark>[^<]+\[…\]", page)
    assert len(page) < 150_000
