"""Repeated ratings of one user and item, and duplicate texts."""

import numpy as np
import pandas as pd

from replicate.data.cells import find_first_occurrences
from replicate.data.identifiers import encode_id_column, encode_pairs
from replicate.data.times import get_timestamps
from replicate.text.hashing import hash_texts, is_long_text

#: 2**64 divided by the golden ratio: the multiplier of Fibonacci hashing, applied to user codes.
_USER_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def find_superseded_ratings(reviews: pd.DataFrame, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return a mask of the ratings that have a later one with the same user and item.

    The order is by time and then by row. `users` and `items` are each row's codes.
    """
    pair_keys = np.where(reviews["rating"].notna(), encode_pairs(users, items), -1)
    sorted_keys = np.sort(pair_keys[pair_keys >= 0])
    repeated_keys = sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]]
    repeats = pd.Series(pair_keys)[np.isin(pair_keys, repeated_keys)]
    if "time" in reviews and len(repeats):
        repeats = repeats.iloc[np.argsort(get_timestamps(reviews)[repeats.index], kind="stable")]
    is_superseded = np.zeros(len(reviews), dtype=bool)
    is_superseded[repeats.index[repeats.duplicated(keep="last")]] = True
    return is_superseded


def keep_latest_ratings(reviews: pd.DataFrame) -> pd.DataFrame:
    """Keep each user's latest rating of each item."""
    users = encode_id_column(reviews, "user")
    items = encode_id_column(reviews, "item")
    return reviews[~find_superseded_ratings(reviews, users, items)]


def find_duplicate_groups(reviews: pd.DataFrame, selection: np.ndarray, users: np.ndarray) -> np.ndarray:
    """Return, for each selected row, the index within the selection of the first row that it duplicates.

    `selection` selects rows by mask or by index, and `users` holds their user codes. Equal long texts are
    duplicates whoever posted them. Short texts can be equal by coincidence, so they also need the same user.
    """
    groups = np.arange(len(users))
    if "text" not in reviews:
        return groups
    text_hashes = hash_texts(reviews["text"], prefix_only=True)[selection]
    is_long = is_long_text(text_hashes)
    has_text_and_user = (text_hashes != 0) & (users >= 0)  # an empty text hashes to 0
    is_comparable = is_long | has_text_and_user
    user_hashes = np.where(is_long, 0, users + 1).astype(np.uint64) * _USER_HASH_MULTIPLIER
    codes, _ = pd.factorize((text_hashes + user_hashes)[is_comparable])
    first_rows = groups[is_comparable][find_first_occurrences(codes)]
    groups[is_comparable] = first_rows[codes]
    return groups
