import numpy as np
import openpyxl
import pandas as pd
import pytest

import replicate as rp
from replicate.cli import main
from replicate.evaluate.report_tables import compute_report_tables
from replicate.report import excel_report

MAX_SHEET_ROWS = 1000
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def formula_reviews(hotels):
    """Reviews whose cells resemble formulas, links and numbers."""
    return hotels.assign(text="=1+1 Ask ann@example.org. " + hotels["text"], wing=["{=A1}", "0012"] * 750)


@pytest.fixture(scope="module")
def workbook_path(formula_reviews, tmp_path_factory):
    directory = tmp_path_factory.mktemp("workbook")
    formula_reviews.to_csv(directory / "in.csv", index=False)
    (directory / "aspects.txt").write_text("=Noise: noise, loud\n\nDirt: dirty carpet\n")
    command = "report in.csv -o out.xlsx --aspects aspects.txt --by wing --focus 0012"
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(directory)
        monkeypatch.setattr(excel_report, "MAX_SHEET_ROWS", MAX_SHEET_ROWS)
        with pytest.raises(SystemExit, match=r"^0$"):
            main(command.split())
    return directory / "out.xlsx"


@pytest.fixture(scope="module")
def sheets(workbook_path):
    return pd.read_excel(workbook_path, sheet_name=None, engine="openpyxl")


@pytest.fixture(scope="module")
def expected(formula_reviews):
    return rp.findings(
        formula_reviews, rp.Aspects({"=Noise": ["noise", "loud"], "Dirt": ["dirty", "carpet"]})
    )


def test_workbook_stores_user_text_as_masked_strings(workbook_path):
    workbook = openpyxl.load_workbook(workbook_path)
    cells = [cell for sheet in workbook for row in sheet.iter_rows() for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert not any("example.org" in str(cell.value) for cell in cells)
    assert {cell.value for cell in workbook["By group"]["B"]} == {"group", "{=A1}", "0012"}


def test_workbook_matches_findings(sheets, expected):
    np.testing.assert_allclose(sheets["Aspects"]["stars_lost"], expected.aspects["stars_lost"])
    np.testing.assert_allclose(sheets["By item"]["estimate"], expected.groups["item"]["estimate"])
    assert sheets["By period"]["reviews"].sum() == len(expected.reviews)


def test_workbook_continues_long_table_in_second_sheet(sheets, expected):
    assert len(sheets["By review"]) + len(sheets["By review 2"]) == len(expected.reviews)
    assert sheets["By review"]["time"].tolist() == expected.reviews["time"].head(MAX_SHEET_ROWS).tolist()


def test_write_workbook_ranks_nothing_without_signal(tables_without_signal, tmp_path):
    excel_report.write_workbook(tables_without_signal, tmp_path / "out.xlsx")
    assert pd.read_excel(tmp_path / "out.xlsx", engine="openpyxl").iloc[0, 0] == "Nothing is ranked"


def write_and_read_text(reviews, text, path):
    """Return the cell of the workbook's first review, whose text is `text`."""
    reviews = reviews.assign(text=[text, *reviews["text"][1:]])
    excel_report.write_workbook(compute_report_tables(reviews), path)
    return pd.read_excel(path, "By review", engine="openpyxl")["text"][0]


@pytest.mark.parametrize("unit", ["word ", "😀"])
def test_write_workbook_marks_cut_text(hotels, tmp_path, unit):
    cell = write_and_read_text(hotels[:3], unit * 20_000, tmp_path / "out.xlsx")
    assert cell.startswith(unit * 6000)
    assert cell.endswith(excel_report.CUT_MARKER)
    assert len(cell.encode("utf-16-le")) <= 2 * 32_767


@pytest.mark.parametrize("text", ["<r>a & <sigh></r>", "the sign said <NAME>"])
def test_write_workbook_keeps_text_that_resembles_xml(hotels, tmp_path, text):
    assert write_and_read_text(hotels[:3], text, tmp_path / "out.xlsx").rstrip() == text


def test_write_workbook_leaves_no_file_if_write_fails(hotels, tmp_path):
    resource = pytest.importorskip("resource")
    tables = compute_report_tables(hotels[:3])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match=r"Cannot write .*out.xlsx: .*too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
            excel_report.write_workbook(tables, tmp_path / "out.xlsx")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == []


def test_write_workbook_keeps_dates_beside_aspect_named_time(hotels, tmp_path):
    reviews = hotels[:300].assign(time=hotels["time"].dt.tz_localize("UTC"))
    model = rp.Aspects({"time": ["noise", "loud"], "*dirt": ["dirty"]})
    excel_report.write_workbook(compute_report_tables(reviews, model), tmp_path / "out.xlsx")
    sheet = pd.read_excel(tmp_path / "out.xlsx", "By review", engine="openpyxl")
    assert sheet["time"].tolist() == hotels["time"][:300].tolist()
    assert sheet["time (aspect)"].min() < -0.2
