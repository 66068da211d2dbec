"""Detection of display names that several users share."""

import re

import numpy as np
import pandas as pd

from replicate.data.identifiers import encode_ids, encode_pairs
from replicate.text.hashing import hash_texts

#: Names of columns that hold unique ids and not display names.
_ID_COLUMN_PATTERN = r"(?i)(id|key|mail|^user|^column\d)\W*$"
#: A user value is dominant if it has at least this many rows, and at least this fraction of all rows.
_MIN_DOMINANT_COUNT = 20
_MIN_DOMINANT_FRACTION = 0.5


def _find_conflicting_reviews(reviews: pd.DataFrame, users: np.ndarray) -> np.ndarray:
    """Return a mask of the rows whose (user, item) pair has several distinct ratings or texts."""
    items, _ = encode_ids(reviews["item"])
    pair_keys = pd.Series(encode_pairs(users, items))
    is_repeated = ((pair_keys >= 0) & pair_keys.duplicated(keep=False)).to_numpy()
    repeated_reviews = pd.DataFrame(
        {
            "pair_key": pair_keys[is_repeated],
            "rating": reviews["rating"].to_numpy()[is_repeated],
            "text_hash": hash_texts(reviews["text"][is_repeated]),
        }
    )
    distinct_review_keys = repeated_reviews.drop_duplicates()["pair_key"]
    return pair_keys.isin(distinct_review_keys[distinct_review_keys.duplicated()]).to_numpy()


def find_shared_names(reviews: pd.DataFrame, user_column_name: str) -> np.ndarray:
    """Return a mask of the rows whose `user` stands for several people, whose reviews must all be kept.

    A display name is shared where it is dominant or has conflicting reviews of an item. An id is shared only
    if both hold. `user_column_name`, the column's name in the file, determines which of the two it holds.
    """
    is_id_column = re.search(_ID_COLUMN_PATTERN, user_column_name) is not None
    users, _ = pd.factorize(reviews["user"])
    has_user = (reviews["user"] != "").to_numpy()
    min_count = max(_MIN_DOMINANT_COUNT, _MIN_DOMINANT_FRACTION * len(reviews))
    is_dominant = has_user & (np.bincount(users)[users] >= min_count)
    known_users = np.where(has_user, users, -1)

    if not is_id_column:
        if "item" not in reviews:
            return is_dominant
        return is_dominant | _find_conflicting_reviews(reviews, known_users)
    if "item" in reviews and is_dominant.any():
        is_conflicting = _find_conflicting_reviews(reviews, known_users)
        if (is_dominant & is_conflicting).any():
            return is_dominant
    return np.zeros(len(reviews), dtype=bool)
