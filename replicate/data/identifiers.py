"""User and item ids: their canonical form and their integer codes."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replicate.data.cells import format_cell, to_text

#: Lower-case names that sites show for an unidentified user.
_PLACEHOLDER_USERS = [
    "anonymous", "anon", "anonym", "guest", "unknown", "customer", "amazon customer", "kindle customer",
    "a google user", "a tripadvisor member", "lass=", "deleted", "[deleted]", "anonymous user",
    "verified buyer", "verified customer", "google user", "etsy buyer", "amazon kunde", "kunde", "gast",
]  # fmt: skip
#: Missing values of databases, R, pandas and spreadsheets. Case matters: "Nan" and "Na" are personal names.
_MISSING_IDS = ["NA", "NaN", "nan", "<NA>", "\\N", "-", "N/A", "n/a", "#N/A", "NULL", "null", "None", "none"]
#: pandas writes 135 as 135.0 in an integer column that has a missing value.
_DECIMAL_ID_PATTERN = r"^(\d+)\.0$"
#: The fewest ids that Arrow looks up. It is faster per id, but pandas reuses its hash table across calls.
_MIN_ARROW_LOOKUP_SIZE = 100


def normalize_id(cell: object) -> str:
    """Convert one id to its canonical string."""
    return re.sub(_DECIMAL_ID_PATTERN, r"\1", format_cell(cell).strip())


def normalize_ids(cells: pd.Series, is_user: bool = False) -> pd.Series:
    """Convert ids to canonical strings, with "" for a missing id or, with `is_user`, a placeholder name."""
    ids = to_text(cells).str.strip()
    if ids.str.endswith(".0").any():
        ids = ids.str.replace(_DECIMAL_ID_PATTERN, r"\1", regex=True)
    is_unknown = ids.isin(_MISSING_IDS)
    if is_user:
        is_unknown = is_unknown | ids.str.lower().isin(_PLACEHOLDER_USERS)
    return ids.mask(is_unknown, "") if is_unknown.any() else ids


def parse_ids(cells: pd.Series, is_user: bool = False) -> pd.Series:
    """Normalize the ids of a file, and remove the apostrophe that escapes a spreadsheet formula."""
    ids = normalize_ids(cells, is_user)
    if ids.str.startswith("'").any():
        return ids.str.replace(r"^'([-=+@])", r"\1", regex=True)
    return ids


def encode_ids(cells: pd.Series, is_user: bool = False) -> tuple[np.ndarray, pd.Index]:
    """Return each cell's code, or -1 if its id is unknown, and the distinct ids in order of appearance."""
    cell_codes, distinct_cells = pd.factorize(cells)
    normalized_ids = normalize_ids(pd.Series(distinct_cells), is_user)
    id_codes, distinct_ids = pd.factorize(normalized_ids.mask(normalized_ids == ""))
    id_codes = np.append(id_codes, -1)  # selected by cell code -1, a missing cell
    return id_codes[cell_codes], distinct_ids


def encode_id_column(reviews: pd.DataFrame, column: str) -> np.ndarray:
    """Return the codes of the "user" or "item" column, or -1 for every row if the column is absent."""
    if column not in reviews:
        return np.full(len(reviews), -1)
    codes, _ = encode_ids(reviews[column], is_user=column == "user")
    return codes


def encode_pairs(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return a 64-bit key for each (user, item), with the user in the high bits; -1 if either is unknown."""
    return np.where((users >= 0) & (items >= 0), (users << 32) | items, -1)


def get_indices(known: pd.Index, ids: pd.Series) -> np.ndarray:
    """Return each id's index in `known`, or -1 if it is absent."""
    normalized_ids = normalize_ids(ids)
    if len(ids) < _MIN_ARROW_LOOKUP_SIZE:
        indices = known.get_indexer(normalized_ids)
    else:
        matches = pc.index_in(pa.array(normalized_ids, pa.large_string()), pa.array(known, pa.large_string()))
        indices = np.asarray(matches.fill_null(-1))
    if pd.api.types.is_numeric_dtype(ids) and (indices < 0).any():
        _check_leading_zeros(known, normalized_ids[indices < 0])
    return indices


def _check_leading_zeros(known_ids: pd.Index, unmatched_ids: pd.Series) -> None:
    """Raise if an unmatched numeric id equals a known id without its leading zeros."""
    unpadded_ids = known_ids[known_ids.str.startswith("0")].str.lstrip("0")
    truncated_ids = unpadded_ids.intersection(unmatched_ids.unique()).difference([""])
    if len(truncated_ids):
        raise ValueError(
            f"The id {truncated_ids[0]} has lost the leading zeros that it had in training. "
            "Read ids as strings."
        )
