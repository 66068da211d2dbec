"""The report as an Excel workbook, with typed cells. User-supplied text never becomes a formula or a link."""

import os
from collections.abc import Hashable

import pandas as pd
import xlsxturbo
from xlsxturbo.types import ColumnFormat, SheetOptions

from replicate.evaluate.findings import Findings
from replicate.evaluate.report_tables import ReportTables
from replicate.utils.filesystem import write_atomically

#: Excel's limit on the length of a cell, in UTF-16 code units.
MAX_CELL_LENGTH = 32_767
CUT_MARKER = " […cut to fit the cell]"
#: The largest number of data rows in a sheet, below Excel's limit. A longer table continues in more sheets.
MAX_SHEET_ROWS = 1_000_000
#: Against zip's default of 6, this takes two thirds of the time and gives a file that is a tenth larger.
COMPRESSION_LEVEL = 2
#: Column widths, in characters.
LONG_TEXT_WIDTH = 70
TEXT_WIDTH = 26
DEFAULT_WIDTH = 16

_LONG_TEXT_COLUMNS = {"words", "quote", "text", "note"}
_PERCENT_COLUMNS = {"complaints", "praise", "share", "estimate", "rest", "earlier", "later", "before"}
_QUOTE_COLUMNS = ["kind", "aspect", "quote", "rating", "item", "time", "text"]
_SHEET_NOTES = {
    "Aspects": "Costliest first. An effect is in the rating's unit, against a like review without it, "
    "with a 95% interval from low to high. Clear means that it stands after allowing for all the tests.",
    "By item, By group": "The share of reviews that complain, and an estimate shrunk toward the whole.",
    "Trends": "The share that complain in the earlier and the later half, at a constant mix of items.",
    "Random sample": "Counted reviews drawn at random, each with the clause that counted most.",
    "By period": "The mean rating, and the share of reviews that complain of each aspect.",
    "By review": "Sentiment from −1 to 1, and blank for no mention. Beyond 0.2 it is a complaint or praise.",
}


def _build_about_sheet(tables: ReportTables) -> pd.DataFrame:
    notes = {
        "Nothing is ranked": tables.findings.lacking or None,
        "One against the rest": tables.findings.focus.attrs.get("name"),
        "Compared with": tables.findings.focus.attrs.get("other_name") or None,
        **tables.row_counts,
        **_SHEET_NOTES,
    }
    return pd.Series(notes).dropna().rename_axis("what").to_frame("note")


def _build_review_sheet(findings: Findings) -> pd.DataFrame:
    reviews = findings.reviews.filter(["item", *findings.groups, "time", "rating", "text"])
    reviews = reviews.loc[:, ~reviews.columns.duplicated()]
    distinct_names = {name: f"{name} (aspect)" for name in reviews}
    return pd.concat([reviews, findings.sentiments.rename(columns=distinct_names)], axis=1)


def _build_sheets(tables: ReportTables) -> dict[str, pd.DataFrame]:
    """Return each sheet's table by name, in the order of the workbook."""
    findings = tables.findings
    group_sheets = {
        "By item" if column == "item" else "By group": table for column, table in findings.groups.items()
    }
    return {
        "Aspects": findings.aspects,
        "Quotes": findings.quotes.filter(_QUOTE_COLUMNS),
        "Random sample": findings.samples.filter(_QUOTE_COLUMNS),
        "One against the rest": findings.focus,
        "Since the fit": findings.changes,
        **group_sheets,
        "Trends": findings.trends.drop(columns="points", errors="ignore"),
        "By period": findings.periods,
        "About": _build_about_sheet(tables),
        "By review": _build_review_sheet(findings),
    }


def _get_column_width(label: Hashable, values: pd.Series) -> int:
    if label in _LONG_TEXT_COLUMNS:
        return LONG_TEXT_WIDTH
    return TEXT_WIDTH if values.dtype == "str" else DEFAULT_WIDTH


def _get_column_format(label: str, values: pd.Series) -> ColumnFormat | None:
    if "*" in label:  # xlsxturbo would read the label as a pattern
        return None
    if pd.api.types.is_datetime64_any_dtype(values):
        return {"num_format": "yyyy-mm-dd"}
    if values.dtype == float:
        return {"num_format": "0.0%" if label in _PERCENT_COLUMNS else "0.00#"}
    return None


def _build_sheet_options(table: pd.DataFrame) -> SheetOptions:
    """Return each column's width and number format. Columns that share a label get no format."""
    widths = [_get_column_width(label, values) for label, values in table.items()]
    uniquely_labelled = table.loc[:, ~table.columns.duplicated(keep=False)]
    formats = {label: _get_column_format(label, values) for label, values in uniquely_labelled.items()}
    return {
        "column_widths": dict(enumerate(widths)),
        "column_formats": {label: column_format for label, column_format in formats.items() if column_format},
    }


def _cut_text(text: str) -> str:
    """Cut a text that exceeds MAX_CELL_LENGTH, and mark it as cut."""
    unit_size = 2  # bytes in a UTF-16 code unit; a character has one or two units
    if unit_size * len(text) <= MAX_CELL_LENGTH:
        return text
    data = text.encode("utf-16-le")
    if len(data) <= unit_size * MAX_CELL_LENGTH:
        return text
    return data[: unit_size * (MAX_CELL_LENGTH - len(CUT_MARKER))].decode("utf-16-le", "ignore") + CUT_MARKER


def _convert_cell(value: object) -> object:
    """Join a list of words, and make a text safe to write."""
    text = ", ".join(value) if isinstance(value, list) else value
    if not isinstance(text, str):
        return value
    # The writer copies a string between these tags into the file as XML, unescaped.
    is_rich_text = text.startswith("<r>") and text.endswith("</r>")
    return _cut_text(f"{text} " if is_rich_text else text)


def _convert_column(values: pd.Series) -> pd.Series:
    if isinstance(values.dtype, pd.DatetimeTZDtype):
        return values.dt.tz_localize(None)
    return values.map(_convert_cell) if values.dtype.kind == "O" else values


def _split_sheet(name: str, table: pd.DataFrame) -> list[tuple[pd.DataFrame, str, SheetOptions]]:
    """Convert a table to the rows, name and options of as many sheets as it needs."""
    has_named_index = any(table.index.names)
    table = table.reset_index(drop=not has_named_index, allow_duplicates=True).infer_objects()
    columns = [_convert_column(values).rename(_convert_cell(str(label))) for label, values in table.items()]
    rows = pd.concat(columns, axis=1)
    options = _build_sheet_options(rows)
    return [
        (rows.iloc[start : start + MAX_SHEET_ROWS], name if number == 1 else f"{name} {number}", options)
        for number, start in enumerate(range(0, len(rows), MAX_SHEET_ROWS), start=1)
    ]


def write_workbook(tables: ReportTables, path: str | os.PathLike[str]) -> None:
    """Write the report to an xlsx file. An empty table gets no sheet. A failure leaves no file behind."""
    sheets = [
        sheet
        for name, table in _build_sheets(tables).items()
        if len(table)
        for sheet in _split_sheet(name, table)
    ]
    try:
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            xlsxturbo.dfs_to_xlsx(
                sheets,
                file,
                header_format={"bold": True, "wrap_text": True},
                freeze_panes=(1, 1),
                autofilter=True,
                compression_level=COMPRESSION_LEVEL,
            )
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}") from None
