"""The HTML report as Chromium renders it: on a desktop, on a phone and in print."""

import re

import pytest

import replicate as rp
from replicate.evaluate.report_tables import compute_report_tables
from replicate.report.formatting import format_percent
from replicate.report.html_report import render_report

ARABIC_TEXT = "WiFi " + "الغرفة كانت صاخبة جدا طوال الليل ولم نستطع النوم " * 9
VIEWPORT_WIDTHS = {"desktop": 1280, "phone": 390, "A4": 718}


@pytest.fixture(scope="module")
def tables(seeded_model):
    reviews, _ = rp.simulate_hotels()
    return compute_report_tables(reviews, seeded_model)


@pytest.fixture(scope="module")
def hotel_html(tables):
    return render_report(tables, "Hotels")


@pytest.fixture(scope="module")
def unicode_html(hotels):
    """A report with long unbreakable names, bidirectional controls, emoji and right-to-left text."""
    suffix = "\u2069\u202e" + "_" * 70
    reviews = hotels.assign(
        item=hotels["item"].replace({"Hotel Larch": "東京ホテル"}) + suffix,
        text=hotels["text"] + "<br />Second line ❤️\n" + ARABIC_TEXT,
    )
    return render_report(compute_report_tables(reviews, focus="東京ホテル" + suffix), title="x" * 90)


@pytest.fixture
def load_page(browser):
    with browser.new_page() as page:

        def load_page(html, device="desktop"):
            page.set_viewport_size({"width": VIEWPORT_WIDTHS[device], "height": 800})
            page.emulate_media(media="print" if device == "A4" else "screen")
            page.set_content(html)
            return page

        yield load_page


def test_first_screen_shows_problems_worst_item_and_trend(load_page, hotel_html):
    rows = load_page(hotel_html).locator("#complaint tbody tr").all()
    assert len(rows) == 3
    assert all(row.bounding_box()["y"] < 750 for row in rows)
    texts = {row.locator("a").inner_text(): " ".join(row.inner_text().split()) for row in rows}
    assert re.search(
        r"All items: getting worse. Worst item, Hotel Larch .*: getting better.$", texts["noise"]
    )
    assert texts["dirt"].endswith("All items: no clear change. No item is clearly worst.")


def test_sections_put_findings_before_method(load_page, hotel_html):
    headings = " | ".join(load_page(hotel_html).locator("h2").all_inner_texts())
    offsets = [headings.index(word) for word in ("costs", "earns", "whose", "Look up", "mean", "read")]
    assert offsets == sorted(offsets)


def test_first_table_calls_tie_a_tie(load_page, tables, hotel_html):
    expected = tables.findings.rankings["complaint"]["ties_previous"].tolist()
    rows = load_page(hotel_html).locator("#complaint tbody tr").all_inner_texts()
    assert ["a tie" in row for row in rows] == expected
    assert any(expected)


def test_sample_marks_twenty_clauses_in_their_reviews(load_page, tables, hotel_html):
    sample = load_page(hotel_html).locator("#complaint1 .sample")
    sample.locator("summary").first.click()
    marks = sample.locator("blockquote > bdi > mark")
    expected = tables.findings.samples.head(20)
    assert marks.all_inner_texts() == expected["quote"].tolist()
    assert sample.locator("blockquote details > bdi").all_text_contents() == expected["text"].tolist()


def test_lookup_has_row_for_each_item(load_page, tables, hotel_html):
    rows = load_page(hotel_html).locator(".lookup tbody tr")
    reviews = tables.findings.reviews
    complaints = (
        tables.findings.sentiments.loc[reviews["item"] == "Hotel Fir", tables.findings.problems] < -0.2
    )
    assert rows.count() == reviews["item"].nunique()
    assert rows.filter(has_text="Hotel Fir").locator("td").all_inner_texts() == [
        str(len(complaints)),
        *(f"{format_percent(values.mean())} ({values.sum()})" for _, values in complaints.items()),
    ]


def test_worst_item_has_its_own_quotes(load_page, hotel_html):
    sources = load_page(hotel_html).locator(".group-quotes blockquote summary").all_inner_texts()
    assert len(sources) == 2
    assert all("Hotel Larch" in source for source in sources)


def test_only_clear_trends_are_plotted(load_page, hotel_html):
    captions = load_page(hotel_html).locator("figcaption").all_inner_texts()
    assert [caption.splitlines()[0] for caption in captions] == [
        "All items: getting worse",
        "Hotel Larch: getting better",
    ]


@pytest.mark.parametrize("device", VIEWPORT_WIDTHS)
def test_layout_has_no_overflow_or_hidden_content(load_page, hotel_html, unicode_html, device):
    for html in (hotel_html, unicode_html):
        page = load_page(html, device)
        page.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= VIEWPORT_WIDTHS[device]
        visibilities = page.eval_on_selector_all(
            "tbody th, td, blockquote > bdi, svg", "elements => elements.map(e => e.checkVisibility())"
        )
        assert len(visibilities) > 100
        assert all(visibilities)


def test_bars_print_stars_lost_in_colour_without_backgrounds(load_page, tables, hotel_html):
    """A browser prints no CSS background by default, so a bar must be an SVG shape."""
    page = load_page(hotel_html, "A4")
    bars = page.locator("#complaint rect")
    widths = bars.evaluate_all("elements => elements.map(e => e.getBoundingClientRect().width)")
    fills = bars.evaluate_all("elements => elements.map(e => getComputedStyle(e).fill)")
    stars_lost = tables.findings.aspects.loc[tables.findings.problems, "stars_lost"]
    assert widths == pytest.approx((widths[0] * stars_lost / stars_lost.max()).tolist(), abs=0.2)
    assert widths[0] > 20
    assert set(fills) == {"rgb(179, 71, 0)"}
    assert page.pdf(format="A4").startswith(b"%PDF")


def test_full_review_keeps_line_breaks_and_direction(load_page, unicode_html):
    page = load_page(unicode_html)
    page.locator("summary").first.click()
    review = page.locator("details > bdi").first
    assert review.inner_text().endswith("\nSecond line ❤️\n" + ARABIC_TEXT.strip())
    assert review.evaluate("e => getComputedStyle(e).direction") == "rtl"


def test_item_names_have_no_bidi_controls(load_page, unicode_html):
    page = load_page(unicode_html)
    assert "東京ホテル" in page.inner_text("h2 >> nth=0")
    assert "\u202e" not in page.content()
