"""The reader of Excel workbooks."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO

import pandas as pd
from python_calamine import CalamineWorkbook

from replicate.io.columns import ReadOptions
from replicate.io.header import MAX_HEADER_ROW, find_header
from replicate.io.limits import check_cell_count
from replicate.utils.errors import Option, OptionError

#: The column letters and the row number in the XML tag of a cell that has content, as in `<c r="B7">`.
_FILLED_CELL_PATTERN = rb"""\sr=["']([A-Z]{1,3})(\d+)[^>]*+(?<!/)>"""


def _estimate_column_number(letters: bytes) -> int:
    """Return an upper bound on a column's number: exact from A to Z, and too high after that."""
    return int(letters, 36) - int("A", 36) + 1


def _check_sheet_sizes(file: IO[bytes]) -> None:
    """Check the extent of each xlsx sheet before calamine allocates it as a dense array."""
    if not zipfile.is_zipfile(file):
        return
    archive = zipfile.ZipFile(file)
    for member_name in archive.namelist():
        if cell_references := re.findall(_FILLED_CELL_PATTERN, archive.read(member_name)):
            column_letters, row_numbers = zip(*cell_references, strict=True)
            row_count = max(map(int, row_numbers))
            column_count = max(map(_estimate_column_number, set(column_letters)))
            check_cell_count(row_count, column_count, len(cell_references))


def _read_sheet(workbook: CalamineWorkbook, sheet_name: str, options: ReadOptions) -> pd.DataFrame | None:
    """Return the rows below a sheet's header, indexed by row number, or None if the sheet is empty."""
    rows = workbook.get_sheet_by_name(sheet_name, load_merged_cells=False).to_python(skip_empty_area=False)
    if not rows:
        return None
    leading_rows = [[str(cell) for cell in row] for row in rows[:MAX_HEADER_ROW]]
    rows_before_data, column_names = find_header(leading_rows, options)
    row_numbers = range(rows_before_data + 1, len(rows) + 1)
    return pd.DataFrame(rows[rows_before_data:], index=row_numbers, columns=column_names, dtype=object)


def read_workbook(file: IO[bytes], options: ReadOptions) -> Iterator[pd.DataFrame]:
    """Yield the chosen sheet or the one with a rating or text column; with `sheet="*"`, all such sheets."""
    _check_sheet_sizes(file)
    file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    sheet_names = [name for name in workbook.sheet_names if options.sheet in (None, "*", name)]
    sheets = [_read_sheet(workbook, name, options) for name in sheet_names]
    tables = [sheet for sheet in sheets if sheet is not None]
    review_tables = [table for table in tables if options.count_review_fields(table.columns)]
    selected_tables = review_tables or tables
    if len(selected_tables) != 1 and options.sheet != "*":
        raise OptionError(
            f"choose among {workbook.sheet_names} with the ",
            Option("sheet"),
            ' option, or join them with "*".',
        )
    yield from selected_tables
