"""Reviews as implicit feedback: one interaction per user and item, with its rating and time."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from replicate.data.duplicates import find_superseded_ratings
from replicate.data.identifiers import encode_pairs
from replicate.data.scales import Scale, find_scale
from replicate.data.times import get_timestamps

RELEVANCE_THRESHOLD = 0.75  # the lowest normalised rating of a relevant item: 4 on a scale from 1 to 5
MILLISECONDS_PER_DAY = 86_400_000


class Interactions(NamedTuple):
    """Parallel arrays with one entry per interaction, and the shape of the interaction matrix."""

    users: np.ndarray  # user indices, with -1 for an unknown user
    items: np.ndarray  # item indices
    normalized_ratings: (
        np.ndarray
    )  # ratings normalised to [0, 1], with RELEVANCE_THRESHOLD for a missing rating
    time_quantiles: np.ndarray  # the fraction of interactions that are earlier, or 0.5 without times
    days: np.ndarray  # times in days since the Unix epoch
    rows: np.ndarray  # row indices in the table of reviews
    shape: tuple[int, int]  # the numbers of users and items

    def select_subset(self, selection: np.ndarray) -> "Interactions":
        """Return the interactions at `selection`, a boolean mask or an array of indices."""
        return Interactions(
            users=self.users[selection],
            items=self.items[selection],
            normalized_ratings=self.normalized_ratings[selection],
            time_quantiles=self.time_quantiles[selection],
            days=self.days[selection],
            rows=self.rows[selection],
            shape=self.shape,
        )

    def build_matrix(self, values: np.ndarray | None = None) -> sparse.csr_array:
        """Build the users-by-items matrix of `values`, or of ones. An empty last row serves index -1."""
        if values is None:
            values = np.ones(len(self.users))
        has_user = self.users >= 0
        user_indices = self.users[has_user].astype(np.int32)
        item_indices = self.items[has_user].astype(np.int32)
        n_users, n_items = self.shape
        return sparse.csr_array((values[has_user], (user_indices, item_indices)), (n_users + 1, n_items))

    def sum_by_item(self, values: np.ndarray | None = None) -> np.ndarray:
        """Sum `values` over each item's interactions, or count the interactions."""
        _, n_items = self.shape
        return np.bincount(self.items, values, n_items).astype(float)


def normalize_ratings(ratings: pd.Series, scale: Scale) -> np.ndarray:
    """Map `ratings` from `scale` to [0, 1], and a missing rating to `RELEVANCE_THRESHOLD`."""
    lowest_rating = min(scale[0], 1)  # 4 of 5 is relevant even if the lowest observed rating is 3
    normalized_ratings = (ratings - lowest_rating) / (scale[1] - lowest_rating)
    return normalized_ratings.fillna(RELEVANCE_THRESHOLD).to_numpy(float)


def is_relevant(ratings: pd.Series, train: pd.DataFrame) -> np.ndarray:
    """Return whether each rating reaches `RELEVANCE_THRESHOLD` on the scale of `train`.

    If `train` has no ratings, every row is relevant. Otherwise a missing rating is not.
    """
    if "rating" not in train or train["rating"].isna().all():
        return np.ones(len(ratings), bool)
    scale = find_scale(train["rating"], train.attrs.get("scale"))
    return ratings.notna().to_numpy() & (normalize_ratings(ratings, scale) >= RELEVANCE_THRESHOLD)


def find_superseded_reviews(
    X: pd.DataFrame, user_indices: np.ndarray, item_indices: np.ndarray
) -> np.ndarray:
    """Mask all but one review of each user and item: the latest rated one, or else the latest unrated one."""
    is_superseded = find_superseded_ratings(X, user_indices, item_indices)
    is_rated = X["rating"].notna().to_numpy()
    if is_rated.all():
        return is_superseded
    # find_superseded_ratings skips NaN, so a placeholder rating makes it compare only the unrated reviews.
    unrated_reviews = X.filter(["time"]).assign(rating=np.where(is_rated, np.nan, 0.0))
    is_superseded |= find_superseded_ratings(unrated_reviews, user_indices, item_indices)
    pair_keys = pd.Series(encode_pairs(user_indices, item_indices))
    is_rated_pair = pair_keys.isin(pair_keys[is_rated & (pair_keys >= 0)]).to_numpy()
    return is_superseded | (is_rated_pair & ~is_rated)


def impute_timestamps(timestamps: np.ndarray) -> pd.Series:
    """Replace each unknown timestamp, which is -inf, with the median, or with 0 if all are unknown."""
    known_timestamps = pd.Series(timestamps).replace(-np.inf, np.nan)
    return known_timestamps.fillna(known_timestamps.median() if known_timestamps.notna().any() else 0.0)


def build_interactions(
    X: pd.DataFrame, user_indices: np.ndarray, item_indices: np.ndarray, scale: Scale
) -> Interactions:
    """Build one interaction per user and item. A row with neither user nor rating is not an interaction."""
    is_rated = X["rating"].notna().to_numpy()
    has_user = user_indices >= 0
    is_interaction = (item_indices >= 0) & (is_rated | has_user)
    if not (is_interaction & has_user).any():
        raise ValueError(
            f"A ranking model requires an interaction; got no rated or unrated review with both a user and "
            f"an item in {len(X)} rows."
        )
    rows = np.flatnonzero(is_interaction & ~find_superseded_reviews(X, user_indices, item_indices))
    timestamps = impute_timestamps(get_timestamps(X)[rows] if "time" in X else np.zeros(len(rows)))
    return Interactions(
        users=user_indices[rows],
        items=item_indices[rows],
        normalized_ratings=normalize_ratings(X["rating"], scale)[rows],
        time_quantiles=(timestamps.rank().to_numpy() - 0.5) / len(rows),
        days=timestamps.to_numpy() / MILLISECONDS_PER_DAY,
        rows=rows,
        shape=(user_indices.max() + 1, item_indices.max() + 1),
    )
