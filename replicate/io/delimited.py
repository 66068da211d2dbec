"""The reader of CSV and other delimited text.

After an unbalanced quote, Arrow and pandas silently merge rows into one cell, so they are given only rows
that are known to be well formed.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from replicate.data.cells import raise_on_invalid_cell
from replicate.io.columns import ReadOptions
from replicate.io.dialect import Dialect, infer_dialect, infer_quoting, measure_well_formed_prefix
from replicate.io.limits import check_cell_count
from replicate.utils.errors import Option

#: The number of bytes that are read at a time.
BLOCK_SIZE = 1 << 23
#: The most bytes in one row.
MAX_ROW_SIZE = 10_000_000
#: The number of leading bytes from which the dialect is inferred.
_DIALECT_SAMPLE_SIZE = 100_000
#: The assumed size of a filled cell, to estimate their number before parsing.
_BYTES_PER_FILLED_CELL = 5
#: A quoted cell is an error if this many consecutive lines in it look like full rows.
_MIN_MERGED_ROWS = 4
_QUOTES_ADVICE = ("The ", Option("quotes"), " option sets the quoting rule: double, backslash or none.")


def _read_blocks(file: IO[bytes], encoding: str) -> Iterator[bytes]:
    """Yield UTF-8 blocks with LF line endings, then a final newline, then an empty block to mark the end."""
    stream = pa.transcoding_input_stream(pa.PythonFile(file, "r"), encoding, "utf-8")
    while block := stream.read(BLOCK_SIZE):
        if block.endswith(b"\r"):
            block += stream.read(1)  # keeps CR LF in one block
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield block
    yield b"\n"
    yield b""


def _parse_rows(data: bytes | memoryview, dialect: Dialect, quotes: str) -> pd.DataFrame:
    """Parse well-formed rows to a table of strings."""
    # The file's own column names can be blank or repeated.
    unique_names = [str(index) for index in range(dialect.column_count)]
    if quotes == "backslash":
        # Unescape each backslash, and double each escaped quote.
        data = re.sub(rb'(\\)\\|\\(")', rb"\1\2\2", bytes(data))
    if not dialect.has_space_after_separator:
        parse_options = arrow_csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=False if quotes == "none" else '"',
            newlines_in_values=True,
        )
        with suppress(pa.ArrowInvalid):
            return arrow_csv.read_csv(
                pa.py_buffer(data),
                arrow_csv.ReadOptions(column_names=unique_names),
                parse_options,
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(unique_names, pa.large_string())),
            ).to_pandas()
    # Only pandas, which is slower, accepts short rows and a space after the separator.
    header_line = f"{dialect.delimiter.join(unique_names)}\n".encode()
    return pd.read_csv(
        io.BytesIO(header_line + data),
        sep=dialect.delimiter,
        quoting=csv.QUOTE_NONE if quotes == "none" else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        index_col=False,
        usecols=unique_names,
        dtype=str,
        na_filter=False,
    )


def _check_merged_rows(batch: pd.DataFrame, dialect: Dialect) -> None:
    """Raise if a cell contains rows. Two unbalanced quotes make a well-formed cell of all between them."""
    row = rf"\n[^<SEP>\n]*(?:<SEP>(?:[^<SEP>\n ][^<SEP>\n]*)?){{{dialect.column_count - 1}}}"
    pattern = dialect.format_pattern(rf"(?:{row}){{{_MIN_MERGED_ROWS}}}\n")
    for _, cells in batch.items():
        has_rows = cells.str.contains(pattern)
        raise_on_invalid_cell(cells, has_rows, "with rows inside its quotes. ", *_QUOTES_ADVICE)


def _skip_malformed_line(data: bytes, line_number: int, dialect: Dialect, options: ReadOptions) -> bytes:
    """Return `data` without its first line, or raise unless `skip_bad` is set."""
    line_size = data.find(b"\n") + 1
    if not line_size:
        raise ValueError(f"line {line_number} is longer than the limit of {MAX_ROW_SIZE:,} bytes.")
    problem = f"line {line_number} is not {dialect.column_count} cells, or has an unbalanced quote. "
    options.handle_malformed_line(problem, *_QUOTES_ADVICE)
    return data[line_size:]


def read_delimited(file: IO[bytes], encoding: str, options: ReadOptions) -> Iterator[pd.DataFrame]:
    """Yield batches of strings, indexed by row number."""
    blocks = _read_blocks(file, encoding)
    first_block = next(blocks).removeprefix("\ufeff".encode())
    dialect = infer_dialect(first_block[:_DIALECT_SAMPLE_SIZE].decode(errors="replace"), options)
    first_data = first_block.split(b"\n", dialect.lines_before_data)[-1] or b"\n"
    line_number = dialect.lines_before_data + 1
    row_number = line_number
    quotes = options.quotes
    buffer = b""
    for block in chain([first_data], blocks):
        buffer += block
        if dialect.separator != dialect.delimiter:
            buffer = buffer.replace(dialect.separator.encode(), dialect.delimiter.encode())
        quotes = quotes or infer_quoting(buffer, dialect)
        while buffer:
            prefix_size = measure_well_formed_prefix(buffer, dialect, quotes)
            if not prefix_size and block and len(buffer) <= MAX_ROW_SIZE:
                break  # the next block may complete the row
            line_count = int(np.count_nonzero(np.frombuffer(buffer, np.uint8, prefix_size) == ord("\n")))
            check_cell_count(max(line_count, 1), dialect.column_count, prefix_size // _BYTES_PER_FILLED_CELL)
            if not prefix_size:
                buffer = _skip_malformed_line(buffer, line_number, dialect, options)
                line_number += 1
                continue
            batch = _parse_rows(memoryview(buffer)[:prefix_size], dialect, quotes)
            batch.columns = dialect.column_names
            batch.index = range(row_number, row_number + len(batch))
            row_number += len(batch)
            if line_count > len(batch) and dialect.column_count > 1 and not options.quotes:
                _check_merged_rows(batch, dialect)
            yield batch
            buffer = buffer[prefix_size:]
            line_number += line_count
