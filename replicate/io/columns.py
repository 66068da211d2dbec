"""The mapping from the fields of a review to the columns of a file."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from replicate.data.cells import contains_lists, to_text
from replicate.io.fields import FIELD_NAMES, match_field, normalize_name
from replicate.utils.errors import Option, OptionError

#: The column that the caller chose for each field: None to detect it, "" to omit the field.
ColumnChoices = Mapping[str, str | None]

#: Cells that a field cannot hold: numbers, flags and addresses for the text, times of day for the time.
_INCOMPATIBLE_CELL_PATTERNS = {
    "text": r"(?i)[-+\d.,/: ]+|true|false|yes|no|[yn]|\S+@\S+|https?:\S+",
    "time": r"(?i)\d\d?:\d\d[\d:.]* ?(?:[ap]m)?",
}
#: The largest fraction of incompatible cells, among the non-blank ones, in a detected column.
_MAX_INCOMPATIBLE_FRACTION = 0.8
#: The number of rows that are tested for incompatible cells.
_COMPATIBILITY_SAMPLE_SIZE = 1000
#: The conventional columns of a ratings file with no header. The time is optional.
_HEADERLESS_COLUMNS = {"user": "column1", "item": "column2", "rating": "column3", "time": "column4"}
#: The number of rows of such a file in which the rating must be numeric.
_HEADERLESS_SAMPLE_SIZE = 100


@dataclasses.dataclass
class ReadOptions:
    """The options of `read_reviews` that the format readers need, and the statistics that they collect."""

    column_choices: ColumnChoices
    keep_all_columns: bool = False
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    quotes: str | None = None
    skip_bad: bool = False
    used_encodings: set[str] = dataclasses.field(default_factory=set)
    skipped_row_counts: Counter[str] = dataclasses.field(default_factory=Counter)

    def get_field(self, column_name: str) -> str:
        """Return the field that a column was chosen for or that its name suggests, or "" for none."""
        for field, choice in self.column_choices.items():
            if choice and normalize_name(choice) == normalize_name(column_name):
                return field
        return match_field(column_name).field

    def count_review_fields(self, column_names: Iterable[str]) -> int:
        """Count how many of the two fields "rating" and "text" the columns provide."""
        return len({"rating", "text"}.intersection(map(self.get_field, set(column_names))))

    def handle_malformed_line(self, *message_parts: str) -> None:
        """Count a malformed line as skipped if `skip_bad` is set, and otherwise raise an `OptionError`."""
        if not self.skip_bad:
            raise OptionError(*message_parts, " The ", Option("skip_bad"), " option skips such lines.")
        self.skipped_row_counts["malformed lines"] += 1


def make_positional_names(column_count: int) -> list[str]:
    """Return "column1", "column2" and so on."""
    return [f"column{number}" for number in range(1, column_count + 1)]


def get_column(batch: pd.DataFrame, name: str) -> pd.Series:
    """Return a column by its name or by a positional name such as "column2"."""
    if name in batch:
        return batch[name]
    return batch.iloc[:, int(name.removeprefix("column")) - 1]


def _is_compatible(field: str, cells: pd.Series) -> bool:
    """Return whether the content of a column is plausible for a field."""
    sample = cells.head(_COMPATIBILITY_SAMPLE_SIZE)
    if contains_lists(sample):
        return False
    if field not in _INCOMPATIBLE_CELL_PATTERNS:
        return True
    strings = to_text(sample).str.strip()
    is_incompatible = strings[strings != ""].str.fullmatch(_INCOMPATIBLE_CELL_PATTERNS[field])
    return is_incompatible.empty or is_incompatible.mean() <= _MAX_INCOMPATIBLE_FRACTION


def _is_headerless_ratings(batch: pd.DataFrame) -> bool:
    """Return whether a batch has three or four unnamed columns, the third of them numeric."""
    expected_names = list(_HEADERLESS_COLUMNS.values())
    if list(batch) not in (expected_names, expected_names[:-1]):
        return False
    ratings = batch[_HEADERLESS_COLUMNS["rating"]].head(_HEADERLESS_SAMPLE_SIZE)
    return to_text(ratings).str.fullmatch(r"[-\d.]*").all()


def _match_chosen_columns(batch: pd.DataFrame, choice: str) -> list[str]:
    """Return the columns that `choice` names: exactly, else after normalization, else by position."""
    if matches := [name for name in batch if name == choice]:
        return matches
    if matches := [name for name in batch if normalize_name(name) == normalize_name(choice)]:
        return matches
    return [choice] if choice in make_positional_names(batch.shape[1]) else []


def _detect_columns(batch: pd.DataFrame, field: str, column_choices: ColumnChoices) -> list[str]:
    """Return the compatible columns whose names rank best for a field, excluding the chosen columns."""
    chosen_names = {normalize_name(choice) for choice in column_choices.values() if choice}
    positional_name = _HEADERLESS_COLUMNS.get(field) if _is_headerless_ratings(batch) else None
    candidates = [
        name
        for name, cells in batch.items()
        if (match_field(name).field == field or name == positional_name)
        and normalize_name(name) not in chosen_names
        and _is_compatible(field, cells)
    ]
    best_rank = min((match_field(name).rank for name in candidates), default=0)
    return [name for name in candidates if match_field(name).rank == best_rank]


def _detect_item_name_column(batch: pd.DataFrame, mapped_names: Collection[str]) -> list[str]:
    """Return the first column of item names that no other field is mapped to, as a list of at most one."""
    known_names = " ".join(FIELD_NAMES["item_name"]).split()
    return [name for name in batch if normalize_name(name) in known_names and name not in mapped_names][:1]


def find_columns(batch: pd.DataFrame, column_choices: ColumnChoices) -> dict[str, str]:
    """Map each field that a batch provides to the name of its column."""
    column_map: dict[str, str] = {}
    for field in FIELD_NAMES:
        choice = column_choices.get(field)
        if choice == "":
            continue
        if choice is not None:
            matches = _match_chosen_columns(batch, choice)
        elif field == "item_name":
            matches = _detect_item_name_column(batch, column_map.values())
        else:
            matches = _detect_columns(batch, field, column_choices)
        if len(matches) > 1:
            raise OptionError(
                f"the columns {matches} could each be the {field}. Choose with the ",
                Option(field),
                ' option, by name or by position, as in "column2".',
            )
        if matches:
            column_map[field] = matches[0]
    return column_map


def check_columns(
    column_map: Mapping[str, str],
    column_names: Collection[str],
    column_choices: ColumnChoices,
    required_fields: Collection[str],
) -> None:
    """Raise an `OptionError` if `column_map` lacks a required field or a chosen column."""
    names = [name for name in column_names if name]
    # Ratings by user and item need no text, unless an unrecognized column could hold it.
    is_fully_recognized = all(name in column_map.values() or match_field(name).field for name in names)
    if "user" in column_map and "item" in column_map and is_fully_recognized:
        required_fields = [field for field in required_fields if field != "text"]
    for field in FIELD_NAMES:
        if field in column_map:
            continue
        choice = column_choices.get(field)
        if choice:
            raise OptionError(
                f"there is no column {choice!r} for the ", Option(field), f" option among {names}."
            )
        if choice is None and field in required_fields:
            alternative = ', or set it to "" if there is none' if field == "text" else ""
            raise OptionError(
                f"none of {names} looks like the {field}. Choose with the ",
                Option(field),
                f" option{alternative}. If those are not the columns' names, set the ",
                Option("header"),
                " option to the row that has them.",
            )
