"""Conversion of a table of reviews to the ratings on which a rating model is trained."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from replicate.data.duplicates import find_superseded_ratings
from replicate.models.rating_prediction.objective import Ratings
from replicate.numerics.pairs import Pairs

# A 64-bit sort key holds a user index in its high 32 bits, and an item or row index in its low 32 bits.
USER_INDEX_SHIFT = 32
LOW_BITS_MASK = 0xFFFFFFFF
SAMPLE_WEIGHT_DECIMALS = 12  # rounding makes proportional weights give identical fits


def normalize_sample_weights(sample_weight: ArrayLike, is_training_row: np.ndarray) -> np.ndarray:
    """Scale the positive training weights to a mean of 1, so that λ does not depend on their unit."""
    weights = np.asarray(sample_weight, float)
    if weights.shape != is_training_row.shape:
        raise ValueError(f"`sample_weight` must have the shape {is_training_row.shape}; got {weights.shape}.")
    if not 0 <= weights.min() <= weights.max() < np.inf:
        raise ValueError(
            f"`sample_weight` must be finite and non-negative; got {weights.min()} to {weights.max()}."
        )
    if not weights[is_training_row].any():
        raise ValueError("`sample_weight` must be positive for at least one rating; got only zeros.")
    mean_weight = weights[is_training_row & (weights > 0)].mean()
    return (weights / mean_weight).round(SAMPLE_WEIGHT_DECIMALS)


def sort_rows_by_user(rows: np.ndarray, user_indices: np.ndarray) -> np.ndarray:
    """Sort `rows` by user index, then by row index. Sorting keys is faster than a stable argsort."""
    sort_keys = ((user_indices[rows] + 1) << USER_INDEX_SHIFT) | rows  # an unknown user's -1 becomes 0
    return np.sort(sort_keys) & LOW_BITS_MASK


def build_training_ratings(
    X: pd.DataFrame,
    rating_values: np.ndarray,
    user_indices: np.ndarray,
    item_indices: np.ndarray,
    shape: tuple[int, int],
    sample_weight: ArrayLike | None,
) -> Ratings:
    """Select each user's latest rating of each item, unless its weight is zero, and sort them by user.

    The arrays have one entry per row of `X`, and `shape` is the number of users and of items.
    """
    timed_ratings = X.filter(["time"]).assign(rating=rating_values)
    is_superseded = find_superseded_ratings(timed_ratings, user_indices, item_indices)
    is_training_row = ~np.isnan(rating_values) & ~is_superseded
    weights = None
    if sample_weight is not None:
        weights = normalize_sample_weights(sample_weight, is_training_row)
        is_training_row &= weights > 0
    rows = sort_rows_by_user(np.flatnonzero(is_training_row), user_indices)
    pairs = Pairs(user_indices[rows], item_indices[rows])
    return Ratings(pairs, rating_values[rows], shape, rows, None if weights is None else weights[rows])


def get_reviewed_items(interaction_keys: np.ndarray, user_index: int) -> np.ndarray:
    """Return one user's item indices, from the sorted keys that `encode_pairs` gives for all reviews."""
    start = interaction_keys.searchsorted(user_index << USER_INDEX_SHIFT)
    stop = interaction_keys.searchsorted((user_index + 1) << USER_INDEX_SHIFT)
    return interaction_keys[start:stop] & LOW_BITS_MASK
