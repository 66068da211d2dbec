"""Training, validation and test rows that share no review."""

import numpy as np
import pandas as pd

from replicate.data.duplicates import find_duplicate_groups, find_superseded_ratings
from replicate.data.identifiers import encode_id_column
from replicate.data.times import get_timestamps

#: The number of tables that `split` returns: training (index 0), validation and test.
_N_SPLITS = 3


def _get_split_timestamps(reviews: pd.DataFrame) -> np.ndarray:
    """Return each review's timestamp, or raise if the timestamps cannot order the reviews."""
    if "time" in reviews:
        timestamps = get_timestamps(reviews)
        if len(np.unique(timestamps)) > 1:
            return timestamps
    raise ValueError("Splitting by time requires a `time` column with at least 2 distinct values.")


def select_earliest(reviews: pd.DataFrame, share: float) -> pd.DataFrame:
    """Return the earliest fraction `share` of the reviews, in their original row order."""
    time_order = np.argsort(_get_split_timestamps(reviews), kind="stable")
    row_count = round(share * len(reviews))
    return reviews.iloc[np.sort(time_order[:row_count])]


def assign_splits(
    groups: np.ndarray, shares: tuple[float, ...], seed: int | None, times: np.ndarray | None = None
) -> np.ndarray:
    """Return each row's split index, at random or in order of `times`, keeping each group in one split.

    `groups` holds a label below the row count for each row, and `shares` the fraction of rows in each split.
    """
    row_count = len(groups)
    group_order = np.random.default_rng(seed).permutation(row_count)
    if times is not None:
        # A group is ordered by its latest time, so that no later review leaks into an earlier split.
        latest_times = times.copy()
        np.maximum.at(latest_times, groups, times)
        group_order = group_order[np.argsort(latest_times[group_order], kind="stable")]
    group_sizes = np.bincount(groups, minlength=row_count)
    cumulative_sizes = np.empty(row_count, dtype=int)
    cumulative_sizes[group_order] = group_sizes[group_order].cumsum()
    split_boundaries = np.round(np.cumsum(shares[:-1]) * row_count)
    return np.searchsorted(split_boundaries, cumulative_sizes[groups])


def _find_cold_rows(
    reviews: pd.DataFrame, split_indices: np.ndarray, users: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """Return a mask of the validation and test rows whose user or item has no training rating."""
    is_training_rating = (split_indices == 0) & reviews["rating"].notna().to_numpy()
    is_cold = np.zeros(len(reviews), dtype=bool)
    for column, codes in (("user", users), ("item", items)):
        if column in reviews:
            training_codes = codes[is_training_rating & (codes >= 0)]
            is_cold |= (split_indices > 0) & ~np.isin(codes, training_codes, kind="table")
    return is_cold


def split(
    reviews: pd.DataFrame,
    seed: int = 0,
    *,
    by: str = "random",
    drop_cold: bool = False,
    shares: tuple[float, float, float] = (0.8, 0.1, 0.1),
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Split reviews into training, validation and test tables.

    Only a user's latest rating of an item is kept, and duplicates of a text go to the same table.

    Parameters
    ----------
    reviews
        The table of reviews.
    seed
        The random seed. With `by="time"` it only breaks ties.
    by
        `"random"`, or `"time"` to train on the oldest reviews and test on the newest.
    drop_cold
        Whether to remove validation and test rows whose user or item has no training rating, as the LDA-LFM
        paper does.
    shares
        The fractions of rows for training, validation and test. They must sum to 1.

    Returns
    -------
    tuple of DataFrame
        The training, validation and test tables. Each table's `attrs["dropped"]` counts the `repeated` and
        the `cold` rows that were removed from the whole split.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(n_users=50, n_items=100, ratings_per_item=10)
    >>> train, valid, test = rp.split(reviews)
    >>> len(train), len(valid), len(test)
    (800, 100, 100)
    >>> train, valid, test = rp.split(reviews, by="time")
    >>> train["time"].max() <= test["time"].min()
    True
    """
    if len(shares) != _N_SPLITS or min(shares) < 0 or not np.isclose(sum(shares), 1):
        raise ValueError(f"`shares` must be three fractions that sum to 1, not {shares}.")
    if by not in ("random", "time"):
        raise ValueError(f"`by` must be 'random' or 'time', not {by!r}.")
    if "rating" not in reviews:
        reviews = reviews.assign(rating=np.nan)
    users = encode_id_column(reviews, "user")
    items = encode_id_column(reviews, "item")
    latest_rows = np.flatnonzero(~find_superseded_ratings(reviews, users, items))
    times = _get_split_timestamps(reviews)[latest_rows] if by == "time" else None
    groups = find_duplicate_groups(reviews, latest_rows, users[latest_rows])
    split_indices = np.full(len(reviews), -1)
    split_indices[latest_rows] = assign_splits(groups, shares, seed, times)

    cold_count = 0
    if drop_cold:
        is_cold = _find_cold_rows(reviews, split_indices, users, items)
        split_indices[is_cold] = -1
        cold_count = int(is_cold.sum())
    train, valid, test = (reviews[split_indices == index] for index in range(_N_SPLITS))
    for table in (train, valid, test):
        table.attrs["dropped"] = {"repeated": len(reviews) - len(latest_rows), "cold": cold_count}
    return train, valid, test


def k_core(reviews: pd.DataFrame, k: int) -> pd.DataFrame:
    """Filter reviews to their k-core: the largest subset in which every user and item has `k` or more.

    Parameters
    ----------
    reviews
        The table of reviews. Rows with an unknown user or item are removed.
    k
        The minimum number of reviews per user and per item.

    Returns
    -------
    DataFrame
        The remaining rows, with their original index.

    Examples
    --------
    Removing the only review of the lamp leaves Cy with one review, which is then removed too.

    >>> import pandas as pd
    >>> import replicate as rp
    >>> reviews = pd.DataFrame({
    ...     "user": ["Ann", "Ann", "Bob", "Bob", "Cy", "Cy"],
    ...     "item": ["mug", "pan", "mug", "pan", "pan", "lamp"],
    ... })
    >>> rp.k_core(reviews, 2)
      user item
    0  Ann  mug
    1  Ann  pan
    2  Bob  mug
    3  Bob  pan
    """
    users = encode_id_column(reviews, "user")
    items = encode_id_column(reviews, "item")
    rows = np.flatnonzero((users >= 0) & (items >= 0))
    while True:
        row_users = users[rows]
        row_items = items[rows]
        is_in_core = (np.bincount(row_users)[row_users] >= k) & (np.bincount(row_items)[row_items] >= k)
        if is_in_core.all():
            return reviews.iloc[rows]
        rows = rows[is_in_core]
