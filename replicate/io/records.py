"""The readers of JSON and Parquet, which flatten nested records to rows with dotted column names."""

import ast
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

import pandas as pd
import pyarrow as pa

from replicate.io.columns import ReadOptions
from replicate.io.limits import check_cell_count

Row = dict[str, object]

#: The number of rows in a batch.
BATCH_SIZE = 50_000
#: The number of characters from which a text is no longer parsed as a Python literal.
_MAX_LITERAL_LENGTH = 1 << 20
#: The number of characters of an invalid record that an error message quotes.
_MAX_QUOTED_LENGTH = 20
#: Numbers are decoded as strings, so that ids keep their spelling.
_JSON_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
_DECODE_ERRORS = (ValueError, TypeError, SyntaxError)
#: The fields that nested reviews inherit from their parent record under the same name.
_INHERITED_FIELDS = ("user", "item", "item_name")


def _decode_records(text: str) -> list[object]:
    """Decode a record or a list of records, from JSON or, as in Amazon's 2014 files, a Python literal."""
    is_literal = text.startswith("{'") and len(text) < _MAX_LITERAL_LENGTH
    value = ast.literal_eval(text) if is_literal else _JSON_DECODER.decode(text)
    return value if isinstance(value, list) else [value]


def _decode_lines(numbered_lines: Iterable[tuple[int, str]], options: ReadOptions) -> Iterator[object]:
    for line_number, line in numbered_lines:
        try:
            records = _decode_records(line)
        except _DECODE_ERRORS:
            options.handle_malformed_line(f"line {line_number} is not valid JSON.")
        else:
            yield from records


def _flatten_record(record: dict[object, object], prefix: str = "") -> Row:
    row: Row = {}
    for key, value in record.items():
        if isinstance(value, dict):
            row.update(_flatten_record(value, f"{prefix}{key}."))
        else:
            row[f"{prefix}{key}"] = value
    return row


def _extract_rows(record: object, options: ReadOptions) -> list[Row]:
    """Return a row for each review that is nested in a record or, if none is, the record as one row."""
    if not isinstance(record, dict):
        raise ValueError(f"expected an object with named fields; got {str(record)[:_MAX_QUOTED_LENGTH]!r}.")
    row = _flatten_record(record)
    # An empty list named "reviews" counts too, so that an item without reviews gives no row.
    record_lists = {
        name: value
        for name, value in row.items()
        if isinstance(value, list) and (isinstance(value[0], dict) if value else name == "reviews")
    }
    if not record_lists:
        return [row]

    parent = {name: value for name, value in row.items() if name not in record_lists}
    review_lists = []
    for children in record_lists.values():
        child_rows = [child_row for child in children for child_row in _extract_rows(child, options)]
        if _is_review_list(child_rows, parent, options):
            review_lists.append(child_rows)
    if not review_lists:
        return [row]
    inherited_cells = {
        name if options.get_field(name) in _INHERITED_FIELDS else f"parent.{name}": value
        for name, value in parent.items()
    }
    return [inherited_cells | child_row for child_row in chain.from_iterable(review_lists)]


def _is_review_list(child_rows: list[Row], parent: Row, options: ReadOptions) -> bool:
    """Return whether the nested rows are the reviews, and not details of a parent that is itself a review."""
    if not child_rows or not any(map(options.get_field, parent)):
        return True
    return options.count_review_fields(chain.from_iterable(child_rows)) > options.count_review_fields(parent)


def _build_batches(records: Iterable[object], options: ReadOptions) -> Iterator[pd.DataFrame]:
    """Yield batches of flattened records. An unused column is filled with "-": errors list only its name."""
    numbered_rows = enumerate((row for record in records for row in _extract_rows(record, options)), start=1)
    while rows_by_number := dict(islice(numbered_rows, BATCH_SIZE)):
        rows = rows_by_number.values()
        column_names = dict.fromkeys(chain.from_iterable(rows))
        check_cell_count(len(rows), len(column_names), sum(map(len, rows)))
        columns: dict[str, object] = {}
        for name in column_names:
            is_used = options.keep_all_columns or options.get_field(name)
            columns[name] = [row.get(name) for row in rows] if is_used else "-"
        batch = pd.DataFrame(columns, index=list(rows_by_number), dtype=object)
        batch.attrs["has_optional_columns"] = True  # a key can be absent from every record of a batch
        yield batch


def read_json(file: IO[bytes], encoding: str, options: ReadOptions) -> Iterator[pd.DataFrame]:
    """Yield batches from JSON Lines, if the first line is a complete object, or else from one document."""
    text_file = io.TextIOWrapper(file, encoding)
    stripped_lines = (line.strip("\ufeff \t\n") for line in text_file)
    numbered_lines = ((number, line) for number, line in enumerate(stripped_lines, start=1) if line)
    first_number, first_line = next(numbered_lines, (0, ""))
    records: Iterable[object]
    if re.fullmatch(r"\{.*\}", first_line):
        records = _decode_lines(chain([(first_number, first_line)], numbered_lines), options)
    else:
        document = f"{first_line}\n{text_file.read()}"
        try:
            records = _decode_records(document)
        except _DECODE_ERRORS as error:
            raise ValueError(f"it is not valid JSON ({error}).") from None
        del document  # frees the text while the batches are built
    yield from _build_batches(records, options)


def read_parquet(file: IO[bytes], options: ReadOptions) -> Iterator[pd.DataFrame]:
    """Yield batches from a Parquet file, indexed by row number."""
    from pyarrow.parquet import ParquetFile

    parquet_file = ParquetFile(file)
    arrow_batches = parquet_file.iter_batches(BATCH_SIZE)
    if any(map(pa.types.is_nested, parquet_file.schema_arrow.types)):
        records = chain.from_iterable(arrow_batch.to_pylist() for arrow_batch in arrow_batches)
        yield from _build_batches(records, options)
        return
    row_number = 1
    for arrow_batch in arrow_batches:
        batch = arrow_batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
        yield batch.set_axis(range(row_number, row_number + len(batch)))
        row_number += len(batch)
