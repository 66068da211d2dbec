"""The built book in a browser, as its readers meet it. `make layout` builds it and runs these."""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path
from urllib.parse import quote

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[1]
HTML = ROOT / "book" / "_build" / "html"
PAGES = sorted(
    str(page.relative_to(HTML))
    for part in ("book", "book/api", "notebooks")
    for page in HTML.glob(f"{part}/*.html")
)
CHAPTER = "notebooks/07-jbnmf-simulation.html"
PHONE = 390
TABLET = 1000
LAPTOP = 1280

#: The start of each thing that is cut off on the left, or on the right with no way to scroll to it.
CUT_OFF = """() => {
  const width = document.documentElement.clientWidth;
  const faults = document.documentElement.scrollWidth > width ? ["the page"] : [];
  for (const cell of document.querySelectorAll(".bd-article table.table td"))
    if (cell.getBoundingClientRect().right > width) faults.push(cell.textContent);
  for (const box of document.querySelectorAll(".bd-article :is(div.math, .text_html)")) {
    const left = box.getBoundingClientRect().left - 1;
    const edges = () => [...box.querySelectorAll("mjx-c, th, td")].map((e) => e.getBoundingClientRect());
    if (edges().some((edge) => edge.left < left)) faults.push(box.textContent);
    box.scrollLeft = 1e5;
    if (edges().some((edge) => edge.right > width)) faults.push(box.textContent);
  }
  return faults.map((text) => text.slice(0, 60));
}"""


@pytest.fixture(scope="module")
def browser():
    if not (program := next(filter(None, map(shutil.which, ("google-chrome", "chromium"))), None)):
        stop = pytest.fail if os.environ.get("REPLICATE_REQUIRE_BROWSER") else pytest.skip
        stop("The book's layout was not tested: neither google-chrome nor chromium is installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    page = browser.new_page(offline=True, reduced_motion="reduce")
    errors = []
    page.on("pageerror", lambda error: errors.append(error.message))

    def visit(address, width):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(f"{HTML.as_uri()}/{address}")
        page.evaluate("async () => { await window.MathJax?.startup?.promise; await document.fonts.ready; }")
        return page

    yield visit
    page.close()
    assert [error for error in errors if "THEBE" not in error] == []  # Jupyter Book declares that one twice


@pytest.mark.parametrize("width", [PHONE, TABLET, LAPTOP])
def test_contents_lead_to_a_section(visit, width):
    page = visit(CHAPTER, width)
    if width < 1200:
        page.locator(".bd-header-article .secondary-toggle").click()
    page.locator(".bd-sidebar-secondary").get_by_role("link", name="Stability").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#stability > h2")).to_be_in_viewport()


def test_a_phone_reaches_the_other_chapters(visit):
    page = visit(CHAPTER, PHONE)
    page.locator(".bd-header-article .primary-toggle").click()
    page.locator(".bd-sidebar-primary").get_by_role("link", name="Python API").click()
    expect(page.locator("article h1")).to_contain_text("Python API")


@pytest.mark.parametrize("address", PAGES)
def test_nothing_is_cut_off_on_a_phone(visit, address):
    assert visit(address, PHONE).evaluate(CUT_OFF) == []


@pytest.mark.parametrize("query", ["Dask", "learning rate", "topic_effects"])
def test_search_links_to_matching_passage(visit, query):
    page = visit(f"search.html?q={quote(query)}", PHONE)
    page.locator("ul.search a").first.click()
    expect(page.locator(":target")).to_be_in_viewport()
    found = page.locator(":target").text_content().lower()
    assert query.lower().replace("_", " ") in found.replace("_", " ")


def test_attributes_keep_their_trailing_underscores(visit):
    names = visit("book/api/replicate.JBNMF.html", LAPTOP).locator("dl.field-list strong").all_text_contents()
    assert "joint_r2_" in names
    assert "components" not in names


def test_api_page_shows_parameter_types_and_example(visit):
    page = visit("book/api.html", PHONE)
    page.locator("article").get_by_role("link", name="split", exact=True).click()
    expect(page.locator("article h1")).to_contain_text("split")
    expect(page.locator("dl.field-list")).to_contain_text("seed (int)")
    expect(page.locator("article .doctest")).to_contain_text("rp.split(")


def test_front_page_shows_both_verdicts_on_first_screen(visit):
    verdicts = visit("book/index.html", LAPTOP).locator("article dl").first.locator("dd strong")
    expect(verdicts).to_have_count(2)
    expect(verdicts.last).to_be_in_viewport()


def test_a_tap_enlarges_a_figure(visit):
    page = visit(CHAPTER, PHONE)
    figure = page.locator(".bd-article img").first
    figure.click()
    assert page.locator("dialog[open] img").bounding_box()["width"] > 2 * figure.bounding_box()["width"]
    page.get_by_role("button", name="Close").click()
    expect(page.locator("dialog[open]")).to_have_count(0)


@pytest.mark.parametrize("address", PAGES)
def test_every_figure_has_alt_text_and_every_plot_a_caption(address):
    page = BeautifulSoup((HTML / address).read_text("utf-8"), "html.parser")
    assert all(" " in image["alt"] for image in page.select("article img"))
    assert len(page.select(".cell_output img")) == len(page.select(".cell_output figcaption"))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="The download is compared with a git checkout.")
def test_the_download_holds_the_whole_source():
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    with zipfile.ZipFile(next(HTML.glob("_downloads/*/replicate.zip"))) as source:
        assert {f"replicate/{name}" for name in tracked} - set(source.namelist()) == set()
