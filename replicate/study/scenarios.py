"""Ablations and controls that transform a model's training rows and leave the test rows unchanged."""

import zlib
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

#: One item in this many is hidden, in expectation.
HIDDEN_ITEM_MODULUS = 5


@dataclass(eq=False, repr=False)
class WithTrainingTransform(BaseEstimator):
    """A `model` that is fitted to `training_transform(X, random_state)` instead of `X`."""

    training_transform: Callable[[pd.DataFrame, int], pd.DataFrame]
    model: BaseEstimator
    random_state: int = 0

    def fit(self, X: pd.DataFrame) -> Self:
        """Fit a clone of `model` to the transformed rows."""
        transformed = self.training_transform(X, self.random_state)
        self.model_ = clone(self.model).fit(transformed)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Return the fitted model's predicted ratings. `X` is not transformed."""
        return self.model_.predict(X)

    def recommend_many(self, users: Iterable[Hashable], n: int) -> pd.DataFrame:
        """Return the fitted model's top `n` items for each of `users`."""
        return self.model_.recommend_many(users, n)


def drop_text(reviews: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Remove the `text` column. `seed` is unused."""
    return reviews.drop(columns="text")


def shuffle_item_texts(reviews: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Permute whole documents among the items: a control that keeps the topics but not their link to ratings.

    The result has each rating on a row without text, then each text on a row without a user or a rating.
    """
    items = reviews["item"].unique()
    permuted_items = np.random.default_rng(seed).permutation(items)
    item_mapping = dict(zip(items, permuted_items, strict=True))
    missing_texts = reviews["text"].array.take(np.full(len(reviews), -1), allow_fill=True)
    rating_rows = reviews.assign(text=missing_texts)
    text_rows = reviews.assign(user="", item=reviews["item"].map(item_mapping), rating=np.nan)
    return pd.concat([rating_rows, text_rows], ignore_index=True)


def _hash_item(item: str, seed: int) -> int:
    seed_sequence = np.random.SeedSequence([seed, zlib.crc32(item.encode())])
    return int(seed_sequence.generate_state(1)[0])


def get_hidden_item_mask(reviews: pd.DataFrame, seed: int) -> np.ndarray:
    """Return a mask of the rows of a random fifth of the items. A `seed` selects the same in any table."""
    item_indices, items = pd.factorize(reviews["item"])
    item_hashes = np.array([_hash_item(item, seed) for item in items])
    is_hidden_item = item_hashes % HIDDEN_ITEM_MODULUS == 0
    return is_hidden_item[item_indices]


def hide_item_ratings(reviews: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Remove the ratings of a fifth of the items, and keep their text."""
    return reviews.assign(rating=reviews["rating"].mask(get_hidden_item_mask(reviews, seed)))


def hide_item_interactions(reviews: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Remove the users and ratings of a fifth of the items, and keep their text."""
    hidden_mask = get_hidden_item_mask(reviews, seed)
    users = reviews["user"].mask(hidden_mask, "")
    ratings = reviews["rating"].mask(hidden_mask)
    return reviews.assign(user=users, rating=ratings)
