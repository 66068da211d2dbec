"""CSV output that is safe to open in a spreadsheet or to print in a terminal."""

import csv
import os
import sys

import numpy as np
import pandas as pd

from replicate.io.reviews import ORIGINAL_COLUMN_PREFIX
from replicate.text.normalization import CONTROL_CHARACTER_PATTERN, escape_control_characters
from replicate.utils.filesystem import write_atomically

_FORMULA_START_PATTERN = r"[\t\r]|\s*[=+\-@]"
_NEGATIVE_NUMBER_PATTERN = r"-\d*[.,]?\d+(?:[eE][-+]?\d+)?"
#: The number of decimals of an exported prediction.
_PREDICTION_DECIMALS = 4


def _escape_cells(cells: pd.Series) -> pd.Series:
    """Escape control characters, and prefix an apostrophe to what a spreadsheet would run as a formula."""
    cells = cells.astype("str")
    has_control_character = cells.str.contains(CONTROL_CHARACTER_PATTERN)
    if has_control_character.any():
        cells = cells.mask(has_control_character, cells[has_control_character].map(escape_control_characters))
    is_formula = cells.str.match(_FORMULA_START_PATTERN) & ~cells.str.fullmatch(_NEGATIVE_NUMBER_PATTERN)
    return cells.mask(is_formula, "'" + cells)


def format_csv(table: pd.DataFrame) -> str:
    """Format a table as CSV, with formulas and control characters escaped."""
    header = _escape_cells(table.columns.to_series()).tolist()
    table = table.reset_index(drop=True)
    columns = [_escape_cells(cells) if cells.dtype.kind == "O" else cells for _, cells in table.items()]
    escaped_table = pd.concat(columns, axis=1)
    return escaped_table.to_csv(index=False, header=header, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def append_predictions(reviews: pd.DataFrame, predictions: np.ndarray) -> pd.DataFrame:
    """Return the file's original columns, or `reviews` if it has none, and a column of predictions."""
    original_columns = reviews.loc[:, reviews.columns.str.startswith(ORIGINAL_COLUMN_PREFIX)]
    original_columns.columns = original_columns.columns.str.removeprefix(ORIGINAL_COLUMN_PREFIX)
    table = reviews if original_columns.empty else original_columns
    column_name = "prediction"
    while column_name in table:
        column_name = f"new {column_name}"
    return table.assign(**{column_name: predictions.round(_PREDICTION_DECIMALS)})


def write_text(text: str, path: str | os.PathLike[str]) -> None:
    """Write UTF-8 text atomically, or to standard output if `path` is "-"."""
    if str(path) == "-":
        sys.stdout.buffer.write(text.encode())
        return
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="")
