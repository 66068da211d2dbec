"""The base class of the ranking models, which learn from implicit feedback."""

from collections.abc import Hashable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from scipy import sparse

from replicate.data.identifiers import encode_ids, get_indices
from replicate.data.scales import find_scale
from replicate.models.ranking.interactions import Interactions, build_interactions
from replicate.models.top_n import BaseTopNRecommender, select_top_items

MAX_BATCH_SCORES = 2_000_000  # bounds the dense users-by-items array of one batch, to within one row
SCORE_DECIMALS = 9  # scores that agree to this many decimals are tied
POPULARITY_TIE_BREAK = 1e-15  # added to an item's score per interaction, so that ties go to popular items


class BaseRanker(BaseTopNRecommender):
    """Base class of the models that rank items from `user` and `item` columns. Ratings are optional.

    A subclass fits in `_learn`. It implements `_compute_scores`, or overrides `_rank_items` to avoid
    dense scores.
    """

    fit_columns: ClassVar[tuple[str, ...]] = ("user", "item")

    def _learn(
        self, interactions: Interactions, X: pd.DataFrame, user_indices: np.ndarray, item_indices: np.ndarray
    ) -> None:
        """Fit the model's parameters. `user_indices` and `item_indices` have one entry per row of `X`."""

    def _compute_scores(self, history: sparse.csr_array) -> np.ndarray:
        """Return dense users-by-items scores for `history`, a users-by-items matrix of interactions."""
        raise NotImplementedError

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """Fit the model to the interactions. One user's reviews of one item are one interaction.

        Parameters
        ----------
        X
            Reviews, with the columns in `fit_columns`. Ratings are optional.
        y
            The rating of each row, with NaN for an unrated row. None uses the `rating` column, if any.

        Returns
        -------
        self
            The fitted model.
        """
        self._validate_params()
        self._check_columns(X, self.fit_columns)
        has_ratings = y is not None or "rating" in X
        X = X.assign(rating=self._get_ratings(X, y) if has_ratings else np.nan)
        self.scale_ = find_scale(X["rating"], getattr(self, "scale", None) or X.attrs.get("scale"))
        user_indices, self.users_ = encode_ids(X["user"], is_user=True)
        item_indices, self.items_ = encode_ids(X["item"])
        interactions = build_interactions(X, user_indices, item_indices, self.scale_)
        self.interactions_ = interactions.build_matrix()
        self.popularity_ = interactions.sum_by_item()
        pa.default_memory_pool().release_unused()  # the memory that Arrow used to encode the ids
        self._learn(interactions, X, user_indices, item_indices)
        return self

    def _get_user_index(self, user: Hashable | None) -> int:
        """Return the index of `user`, or -1. Raise if a number matches an id only without leading zeros."""
        return int(get_indices(self.users_, pd.Series([user]))[0])

    def _get_history(self, user_indices: np.ndarray, new_ratings: pd.Series | None) -> sparse.csr_array:
        """Return the users' rows of `interactions_`, or one such row for `new_ratings`."""
        if new_ratings is None:
            return self.interactions_[user_indices]
        values = np.ones(len(new_ratings))
        row_offsets = [0, len(new_ratings)]
        return sparse.csr_array((values, new_ratings.index, row_offsets), (1, len(self.items_)))

    def _rank_items(
        self, user_indices: np.ndarray, new_ratings: pd.Series | None, n: int, candidate_mask: np.ndarray
    ) -> dict[str, Any]:
        """Rank the candidate items by `_compute_scores`, and tied items by popularity."""
        history = self._get_history(user_indices, new_ratings)
        rows, items, scores = select_top_items(self._iterate_score_rows(history, candidate_mask), n)
        return {"row": rows, "item": items, "score": scores}

    def _iterate_score_rows(
        self, history: sparse.csr_array, candidate_mask: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Yield the scores for each row of `history`, with -inf for reviewed items and non-candidates."""
        batch_size = 1 + MAX_BATCH_SCORES // len(candidate_mask)
        tie_breaks = POPULARITY_TIE_BREAK * self.popularity_
        for start in range(0, history.shape[0], batch_size):
            batch = history[start : start + batch_size]
            scores = self._compute_scores(batch).round(SCORE_DECIMALS) + tie_breaks
            scores[:, ~candidate_mask] = -np.inf
            scores[batch.nonzero()] = -np.inf
            yield from scores
