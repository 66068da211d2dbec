"""Table cells as strings, and errors that name an invalid cell."""

import numpy as np
import pandas as pd

from replicate.utils.errors import OptionError

#: Lower-case spellings of a missing rating or time.
MISSING_VALUES = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n"]
#: The number of characters of an invalid cell that an error message quotes.
MAX_QUOTED_LENGTH = 60


def format_cell(cell: object) -> str:
    """Convert one cell to a valid Unicode string, with "1" for the number 1.0."""
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    # A truncated export can contain an unpaired surrogate, which UTF-8 cannot encode.
    return str(cell).encode(errors="replace").decode()


def to_text(cells: pd.Series) -> pd.Series:
    """Convert a column to strings, with "" for a missing cell and "1" for the number 1.0."""
    if cells.dtype.kind in "fM":
        # Float and datetime columns have few distinct values, so each is formatted once.
        codes, distinct_values = pd.factorize(cells)
        strings = [format_cell(value) for value in distinct_values.astype(object)]
        strings.append("")  # selected by code -1, a missing cell
        return pd.Series(pd.array(strings, dtype="str")[codes], index=cells.index, name=cells.name)
    if not pd.api.types.is_integer_dtype(cells) and not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(object)
        if pd.api.types.infer_dtype(cells) != "string":
            cells = cells.map(format_cell, na_action="ignore")
    try:
        return cells.astype("str").fillna("")
    except UnicodeEncodeError:
        return to_text(cells.map(format_cell, na_action="ignore"))


def contains_lists(cells: pd.Series) -> bool:
    """Return whether any cell is a list."""
    return cells.dtype == object and list in set(map(type, cells))


def raise_on_invalid_cell(cells: pd.Series, is_invalid: pd.Series, *message_parts: str) -> None:
    """Raise an `OptionError` for the first invalid cell, if any: its row and value, then `message_parts`."""
    if is_invalid.any():
        value = cells[is_invalid].iloc[0][:MAX_QUOTED_LENGTH]
        raise OptionError(f"row {is_invalid.idxmax()} has {value!r}, ", *message_parts)


def find_first_occurrences(codes: np.ndarray) -> np.ndarray:
    """Return the index of each code's first occurrence, for codes numbered in order of appearance."""
    running_maximum = np.maximum.accumulate(codes)
    return np.flatnonzero(np.diff(running_maximum, prepend=-1))


def factorize_cells(cells: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Return each cell's code, and the distinct strings, normalized and indexed by their first row."""
    codes, distinct_strings = pd.factorize(to_text(cells))
    first_rows = cells.index[find_first_occurrences(codes)]
    return codes, pd.Series(distinct_strings, index=first_rows).str.normalize("NFKC").str.strip()
