"""Reading files of reviews into the canonical table that the rest of the package uses."""

import glob
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from replicate.data.cells import contains_lists, to_text
from replicate.data.identifiers import parse_ids
from replicate.data.ratings import parse_ratings
from replicate.data.scales import (
    Scale,
    ScaledTable,
    find_scale,
    infer_scale_from_denominators,
    reverse_ratings,
)
from replicate.data.shared_names import find_shared_names
from replicate.data.times import parse_times
from replicate.io.columns import ReadOptions, check_columns, find_columns, get_column
from replicate.io.fields import FIELD_NAMES
from replicate.io.files import IGNORED_FILE_PATTERN, open_parts, read_tables, translate_decode_errors
from replicate.io.skipped_rows import drop_skipped_rows
from replicate.text.tokenization import CorpusBuilder
from replicate.utils.errors import Option, OptionError, prefix_errors
from replicate.utils.progress import track_progress

ORIGINAL_COLUMN_PREFIX = "file:"
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def read_reviews(
    path: Paths,
    *,
    user: str | None = None,
    item: str | None = None,
    item_name: str | None = None,
    rating: str | None = None,
    text: str | None = None,
    time: str | None = None,
    scale: Scale | None = None,
    rating_map: str | None = None,
    dayfirst: bool | None = None,
    time_format: str | None = None,
    member: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    quotes: str | None = None,
    skip_bad: bool = False,
    tokenize: str | None = None,
    needs: Collection[str] = ("rating", "text"),
    originals: bool = False,
) -> pd.DataFrame:
    r"""Read reviews from CSV, TSV, JSON, JSON Lines, Parquet or xlsx, compressed or not.

    Parameters
    ----------
    path
        A file, `"-"` for standard input, or several files of one layout: a list, a directory or a pattern.
    user, item, item_name, rating, text, time
        The column for each field, by name or by position, as in `"column2"`. By default it is detected from
        the column names. `""` omits the field.
    scale
        The lowest and highest rating. `(-inf, inf)` accepts any number, such as a count of votes.
        If 1 is best and 5 is worst, give `(5, 1)`: the ratings are then mirrored, so that 5 is best.
    rating_map
        Numbers for words, and nothing for a value that means no rating, as in `"Good=5,Poor=1,0="`.
    dayfirst
        Whether 01/02/2024 is in February. By default the other dates must determine it.
    time_format
        The format of the dates, as for `strptime`.
    member
        A pattern for the files to read in a zip archive, such as `"*.csv"`.
    encoding
        The text encoding. By default it is detected.
    header
        The number of the row with the column names, from 1, or 0 for none. By default it is detected.
    sheet
        The name of a workbook's sheet, or `"*"` to concatenate the sheets.
    quotes
        How a CSV file escapes quotes: `"double"`, `"backslash"` or `"none"`. By default it is detected.
    skip_bad
        Whether to skip and count malformed lines of CSV or JSON Lines, which otherwise raise an error.
    tokenize
        A language code. The text is then lemmatised batch by batch, and is never in memory all at once.
    needs
        The fields that the file must have.
    originals
        Whether to also keep every column of the file, as strings, with the prefix `"file:"` on its name.

    Returns
    -------
    DataFrame
        `rating` (NaN if unrated) and `text` (`""` if none), with `user`, `item` (`""` if unknown),
        `item_name` and `time` where the file has them. `attrs` holds the `scale`, the `columns` and the
        `encoding` used, and `set_aside`: the number of skipped rows for each reason.

    Examples
    --------
    >>> from pathlib import Path
    >>> import replicate as rp
    >>> _ = Path("reviews.csv").write_text("Author;Stars;Comment\nAnn;4/5;Sturdy\n;;\nBob;2/5;Leaks\n")
    >>> reviews = rp.read_reviews("reviews.csv")
    >>> reviews
      user  rating    text
    0  Ann     4.0  Sturdy
    1  Bob     2.0   Leaks
    >>> reviews.attrs["scale"], reviews.attrs["set_aside"]
    ((1.0, 5.0), {'empty rows': 1})
    """
    choices = {
        "user": user,
        "item": item,
        "item_name": item_name,
        "rating": rating,
        "text": text,
        "time": time,
    }
    options = ReadOptions(
        choices, originals, encoding=encoding, header=header, sheet=sheet, quotes=quotes, skip_bad=skip_bad
    )
    corpus_builder = CorpusBuilder(tokenize) if tokenize else None
    paths = expand_paths(path)
    reader = _BatchReader(options, required_fields=needs)
    batches = []
    for batch in track_progress(reader.read_batches(paths, member), "Reading"):
        if corpus_builder:
            corpus_builder.add_texts(batch.pop("text"))
        batches.append(batch)

    source_name = paths[0] if len(paths) == 1 else "the files, counting their rows together"
    with prefix_errors(f"{source_name}: "):
        table = _concatenate_batches(batches)
        if corpus_builder:
            table["text"] = corpus_builder.build_token_array()
        is_unbounded = np.inf in (scale or ())
        table["rating"], denominators = parse_ratings(table["rating"], rating_map or "", is_unbounded)
        for field in ("user", "item"):
            if field in table:
                table[field] = parse_ids(table[field], is_user=field == "user")
        if "time" in table:
            table["time"] = parse_times(table["time"], dayfirst, time_format)
        if scale:
            table["rating"], scale = reverse_ratings(table["rating"], scale)
        stated_scale = scale or infer_scale_from_denominators(denominators, table["rating"])
        attrs: dict[str, object] = {
            "scale": find_scale(table["rating"], stated_scale),
            "columns": reader.column_map,
            "encoding": ", ".join(sorted(options.used_encodings)),
            "set_aside": dict(options.skipped_row_counts),
        }
    if "rating" in needs and "user" in table:
        is_shared_name = find_shared_names(table, reader.column_map["user"])
        table["user"] = table["user"].mask(is_shared_name, "")
        attrs["shared_names"] = int(is_shared_name.sum())
    return finalize_table(ScaledTable(table) if stated_scale else table, **attrs)


def expand_paths(path: Paths) -> list[str]:
    """Expand a file name, a directory, a glob pattern or a sequence of them to a list of file names."""
    if not isinstance(path, str | os.PathLike):
        return [file_name for element in path for file_name in expand_paths(element)]
    if Path(path).is_dir():
        files = [entry for entry in Path(path).iterdir() if entry.is_file()]
        file_names = [str(file) for file in files if not IGNORED_FILE_PATTERN.search(file.name)]
    elif Path(path).exists():
        file_names = [str(path)]
    else:
        file_names = glob.glob(str(path))
    # A path that matches nothing is kept, so that opening it raises the usual OSError.
    return sorted(file_names) or [str(path)]


class _BatchReader:
    """Reads files as batches of fields. A field keeps the column that it was first mapped to."""

    def __init__(self, options: ReadOptions, required_fields: Collection[str]) -> None:
        self.options = options
        self.required_fields = required_fields
        #: The column of each field in any batch so far.
        self.column_map: dict[str, str] = {}
        self._batch_column_names: list[str] = []
        self._batch_column_map: dict[str, str] = {}

    def read_batches(self, paths: list[str], member: str | None) -> Iterator[pd.DataFrame]:
        """Yield the batches of every file, as strings. An error names its file and archive member."""
        for path in paths:
            with prefix_errors(f"{path}: "), translate_decode_errors():
                for member_name, file in open_parts(path, member):
                    prefix_parts = []
                    if member_name:
                        prefix_parts = [f"{member_name} (the ", Option("member"), " option chooses files): "]
                    with prefix_errors(*prefix_parts), translate_decode_errors():
                        for batch in read_tables(file, self.options):
                            if len(batch):
                                yield self._convert_batch(batch)

    def _update_column_map(self, batch: pd.DataFrame) -> None:
        choices = {**self.options.column_choices, **self.column_map}
        self._batch_column_names = list(batch)
        self._batch_column_map = find_columns(batch, choices)
        self.column_map.update(self._batch_column_map)
        checked_map = self.column_map if batch.attrs.get("has_optional_columns") else self._batch_column_map
        check_columns(checked_map, self._batch_column_names, choices, self.required_fields)

    def _convert_batch(self, batch: pd.DataFrame) -> pd.DataFrame:
        if list(batch) != self._batch_column_names or not self.column_map:
            self._update_column_map(batch)
        reviews = _select_fields(batch, self._batch_column_map, self.options.keep_all_columns)
        reviews, skipped_counts = drop_skipped_rows(
            reviews, batch, self._batch_column_map.get("rating"), is_training="rating" in self.required_fields
        )
        self.options.skipped_row_counts += skipped_counts
        return reviews


def _select_fields(
    batch: pd.DataFrame, column_map: Mapping[str, str], keep_all_columns: bool
) -> pd.DataFrame:
    """Return the mapped columns as strings under their fields' names, always with a rating and a text."""
    columns = {}
    for field, column_name in column_map.items():
        cells = get_column(batch, column_name)
        if contains_lists(cells):
            raise OptionError(
                f"{column_name!r} holds lists. Choose another column with the ", Option(field), " option."
            )
        columns[field] = to_text(cells)
    reviews = pd.DataFrame(columns, index=batch.index)
    for field in ("rating", "text"):
        if field not in column_map:
            reviews[field] = ""
    if not keep_all_columns:
        return reviews
    original_columns = [to_text(cells).rename(ORIGINAL_COLUMN_PREFIX + name) for name, cells in batch.items()]
    return pd.concat([reviews, *original_columns], axis=1)


def _concatenate_batches(batches: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate batches, and renumber the rows from 1 if the row numbers of several files collide."""
    if not sum(map(len, batches)):
        raise ValueError("there are no reviews in it.")
    table = pd.concat(batches).fillna("")
    if not table.index.is_unique:
        table.index = pd.RangeIndex(1, len(table) + 1)
    return table


def finalize_table(table: pd.DataFrame, **attrs: object) -> pd.DataFrame:
    """Select the canonical columns and then the original ones, reset the index, and attach `attrs`."""
    # Columns are selected by index because the original names can repeat.
    field_indices = [list(table).index(field) for field in FIELD_NAMES if field in table]
    original_indices = np.flatnonzero(table.columns.str.startswith(ORIGINAL_COLUMN_PREFIX))
    table = table.iloc[:, [*field_indices, *original_indices]].reset_index(drop=True)
    table.attrs = attrs
    return table
