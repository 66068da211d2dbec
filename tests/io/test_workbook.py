import io

import openpyxl
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning:replicate")


def serialize_workbook(workbook):
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def test_sheet_option_selects_or_concatenates_sheets(read_content):
    reviews = pd.DataFrame({"rating": [5] * 30, "text": "good"})
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        pd.DataFrame({"by": ["us"]}).to_excel(writer, sheet_name="notes", index=False)
        reviews.to_excel(writer, sheet_name="all", index=False)
        reviews[:3].assign(date="2024-01-02").to_excel(writer, sheet_name="new", index=False)
    content = buffer.getvalue()
    with pytest.raises(ValueError, match=r"'all', 'new'.*`sheet` option"):
        read_content(content)
    assert len(read_content(content, sheet="all")) == 30
    assert len(read_content(content, sheet="*")) == 33


@pytest.mark.parametrize("cell_reference", ["Z1048576", "XFD1048576", "XFD900"])
def test_read_workbook_rejects_a_distant_filled_cell(read_content, cell_reference):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "text"
    workbook.active[cell_reference] = "text"
    with pytest.raises(ValueError, match="cells outside the table"):
        read_content(serialize_workbook(workbook))


def test_read_workbook_ignores_a_distant_formatted_cell(read_content):
    workbook = openpyxl.Workbook()
    workbook.active.append(["rating", "text"])
    workbook.active.append([5, "good"])
    workbook.active["Z1048576"].number_format = "0.0"
    assert read_content(serialize_workbook(workbook)).to_numpy().tolist() == [[5, "good"]]


def test_read_workbook_gives_a_merged_value_to_its_first_cell(read_content):
    workbook = openpyxl.Workbook()
    for row in (["item", "rating", "text"], ["kettle", 5, "good"], [None, 1, "bad"]):
        workbook.active.append(row)
    workbook.active.merge_cells("A2:A3")
    assert list(read_content(serialize_workbook(workbook))["item"]) == ["kettle", ""]
