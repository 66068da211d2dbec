"""Removal of the rows of a file that are not reviews."""

from collections import Counter

import numpy as np
import pandas as pd

from replicate.data.cells import MISSING_VALUES, to_text
from replicate.data.identifiers import normalize_ids


def _find_rows_without_review(reviews: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows with no rating, no text and no (user, item) pair, such as footnotes."""
    is_unrated = reviews["rating"].str.strip().str.lower().isin(MISSING_VALUES)
    has_no_content = is_unrated & (reviews["text"].str.strip() == "")
    if "user" not in reviews or "item" not in reviews:
        return has_no_content
    has_pair = (normalize_ids(reviews["user"]) != "") & (normalize_ids(reviews["item"]) != "")
    return has_no_content & ~has_pair


def drop_skipped_rows(
    reviews: pd.DataFrame, batch: pd.DataFrame, rating_column_name: str | None, is_training: bool
) -> tuple[pd.DataFrame, Counter[str]]:
    """Return `reviews` without the skipped rows, and their count for each reason.

    `reviews` holds the fields of `batch` as strings. Rows with no review are skipped only if `is_training`,
    since prediction returns a value for every row.
    """
    # Only a row without a numeric rating can be skipped, so most batches return early.
    is_candidate = ~reviews["rating"].str.contains(r"\d") | (reviews["rating"] == rating_column_name)
    if not is_candidate.any():
        return reviews, Counter()
    candidates = reviews[is_candidate]
    stripped_columns = [to_text(cells[is_candidate]).str.strip('\ufeff" ') for _, cells in batch.items()]
    candidate_cells = pd.concat(stripped_columns, axis=1)
    masks_by_reason = {
        "empty rows": (candidate_cells == "").all(axis=1),
        "repeated headers": candidate_cells.eq(batch.columns.str.strip().tolist()).all(axis=1),
    }
    if is_training:
        masks_by_reason["rows with no review"] = _find_rows_without_review(candidates)

    skipped_counts: Counter[str] = Counter()
    is_skipped = np.zeros(len(candidates), dtype=bool)
    for reason, mask in masks_by_reason.items():
        skipped_counts[reason] = int((mask.to_numpy() & ~is_skipped).sum())
        is_skipped |= mask.to_numpy()
    return reviews.drop(candidates.index[is_skipped]), skipped_counts
