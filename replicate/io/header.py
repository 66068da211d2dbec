"""Detection of the header row of a sheet or a delimited file."""

import re
from collections.abc import Sequence

from replicate.io.columns import ReadOptions, make_positional_names
from replicate.utils.errors import Option, OptionError

#: The number of leading rows that are searched for the header.
MAX_HEADER_ROW = 100
#: The quantile of the rows' widths that is taken as the table's width.
_WIDTH_QUANTILE = 0.75


def _measure_width(row: list[str]) -> int:
    """Return the number of cells up to the last non-blank one."""
    return max((number for number, cell in enumerate(row, start=1) if cell.strip()), default=0)


def _count_fields(row: list[str], options: ReadOptions) -> int:
    return len({options.get_field(cell) for cell in row} - {""})


def _find_table_start(rows: Sequence[list[str]], widths: list[int], options: ReadOptions) -> int:
    """Return the index of the table's first row. Title rows above it are narrower than the table."""
    nonzero_widths = sorted(width for width in widths if width)
    table_width = nonzero_widths[int(_WIDTH_QUANTILE * len(nonzero_widths))]
    return next(
        index
        for index, width in enumerate(widths)
        if width >= table_width or (width > table_width / 2 and _count_fields(rows[index], options) > 1)
    )


def find_header(rows: Sequence[list[str]], options: ReadOptions) -> tuple[int, list[str]]:
    """Return the number of rows before the data, and the column names, positional if there is no header."""
    widths = [_measure_width(row) for row in rows]
    if not any(widths):
        raise ValueError("the file is empty.")
    if options.header:
        if options.header > len(rows):
            raise OptionError(
                "the ",
                Option("header"),
                f" option must be a row among the first {len(rows)}, not {options.header}.",
            )
        return options.header, rows[options.header - 1]
    start_index = _find_table_start(rows, widths, options)
    first_row = rows[start_index]
    has_number = any(re.fullmatch(r"\s*-?\d+([.,]\d+)?", cell) for cell in first_row)
    if options.header == 0 or (has_number and not _count_fields(first_row, options)):
        return start_index, make_positional_names(len(first_row))
    return start_index + 1, first_row
