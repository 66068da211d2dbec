"""Top-N recommendation: the base class of every model that recommends items, and the top-N selection."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, check_scalar

from replicate.data.identifiers import get_indices, normalize_id, normalize_ids
from replicate.data.scales import Scale, find_scale
from replicate.models.base import BaseReviewEstimator

UNKNOWN_INDEX = -1  # the index of a user or item that is not in the training data
ALWAYS_ACCEPTED_SCALE = (1, 5)  # a new user's ratings may span this, even if the training ratings do not
MIN_FINITE_SCORE = np.finfo(float).min  # the lowest score of a recommendable item

#: A new user's ratings, by item id. None stands for an interaction without a rating.
NewRatings = Mapping[Any, float | None]


def select_top_items(score_rows: Iterable[np.ndarray], n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Select the `n` highest scores of each row, in descending order, with ties in order of item index.

    Each row has one score per item. An item with the score -inf is never selected.
    Returns the row index, the item index and the score of each selected entry.
    """
    top_items = []
    top_scores = []
    for scores in score_rows:
        threshold = MIN_FINITE_SCORE
        if n < len(scores):
            partitioned_scores = scores.copy()  # the methods have less call overhead than np.partition
            partitioned_scores.partition(-n)
            threshold = max(partitioned_scores[-n], threshold)
        (items,) = (scores >= threshold).nonzero()
        order = (-scores[items]).argsort(kind="stable")
        items = items[order[:n]]
        top_items.append(items)
        top_scores.append(scores[items])
    if not top_items:
        return np.zeros(0, int), np.zeros(0, int), np.zeros(0)
    rows = np.arange(len(top_items)).repeat([len(items) for items in top_items])
    return rows, np.concatenate(top_items), np.concatenate(top_scores)


def parse_new_ratings(ratings: NewRatings, known_items: pd.Index, scale: Scale) -> pd.Series:
    """Validate a new user's `ratings`, and return those of `known_items`, indexed by item index."""
    new_ratings = pd.Series(ratings, dtype=float)
    lowest_rating = min(scale[0], ALWAYS_ACCEPTED_SCALE[0])
    highest_rating = max(scale[1], ALWAYS_ACCEPTED_SCALE[1])
    find_scale(new_ratings, (lowest_rating, highest_rating))  # raises on a rating outside these bounds
    item_indices = get_indices(known_items, new_ratings.index.to_series())
    is_known = item_indices != UNKNOWN_INDEX
    if len(new_ratings) and not is_known.any():
        first_item = normalize_id(new_ratings.index[0])
        raise ValueError(f"The model knows none of the rated items in `ratings`, such as {first_item!r}.")
    return new_ratings[is_known].groupby(item_indices[is_known]).mean()


def deduplicate_users(users: Iterable[Hashable]) -> pd.Series:
    """Return the distinct ids in `users`, in order of first occurrence."""
    if isinstance(users, str):
        raise ValueError(f"`users` must be a collection of ids, not one string; got {users!r}.")
    if not hasattr(users, "dtype"):
        users = list(users)
    return pd.Series(users).drop_duplicates()


class BaseTopNRecommender(BaseReviewEstimator):
    """Base class of the models that recommend items.

    A subclass implements `_rank_items`, and has the fitted attributes `users_`, `items_` and `scale_`.
    """

    def _rank_items(
        self, user_indices: np.ndarray, new_ratings: pd.Series | None, n: int, candidate_mask: np.ndarray
    ) -> dict[str, Any]:
        """Compute the top-N recommendations, with users and items as indices.

        Parameters
        ----------
        user_indices
            Indices into `users_`, with -1 for an unknown user.
        new_ratings
            A new user's ratings, indexed by item index, or None. If given, `user_indices` is [-1].
        n
            The maximum number of items per user, which does not exceed the number of items.
        candidate_mask
            Whether each of `items_` may be recommended.

        Returns
        -------
        dict
            Columns with one entry per recommendation, ordered by user and then by rank. "row" indexes
            `user_indices`, "item" indexes `items_`, and all other columns go into the result unchanged.
        """
        raise NotImplementedError

    def recommend(
        self,
        user: Hashable | None = None,
        n: int = 10,
        ratings: NewRatings | None = None,
        among: Iterable[Hashable] | None = None,
    ) -> pd.DataFrame:
        """Recommend the top `n` items that one user has not reviewed.

        Parameters
        ----------
        user
            The user's id. None or an unknown id gives the non-personalised ranking.
        n
            The maximum number of items.
        ratings
            Instead of `user`, a new user's ratings: a mapping from item id to a rating, or to None for an
            interaction without one. The model is not refitted, and unknown items are ignored.
        among
            The ids of the candidate items, such as those in stock. None means all items.

        Returns
        -------
        DataFrame
            One row per `item`, in rank order. A rating prediction model ranks by the predicted `rating`,
            and a ranking model by `score`. `Ranker` returns both columns, and an explanation as `why`.
        """
        check_is_fitted(self)
        new_ratings = None
        if ratings is not None:
            if user is not None:
                raise ValueError(f"Pass either `user` or `ratings`, not both; got `ratings` and {user=}.")
            new_ratings = parse_new_ratings(ratings, self.items_, self.scale_)
        user_indices = np.array([self._get_user_index(user)])
        columns = self._build_result_columns(user_indices, new_ratings, n, among)
        del columns["row"]
        return pd.DataFrame(columns, copy=False)

    def recommend_many(
        self, users: Iterable[Hashable], n: int = 10, among: Iterable[Hashable] | None = None
    ) -> pd.DataFrame:
        """Recommend the top `n` items for each of many users, as `recommend` does for one.

        Parameters
        ----------
        users
            The users' ids. A repeated id is used once, and an unknown id gives the non-personalised ranking.
        n
            The maximum number of items per user.
        among
            The ids of the candidate items, such as those in stock. None means all items.

        Returns
        -------
        DataFrame
            A `user` column and the columns of `recommend`, in the order of `users` and then in rank order.
        """
        check_is_fitted(self)
        distinct_users = deduplicate_users(users)
        columns = self._build_result_columns(get_indices(self.users_, distinct_users), None, n, among)
        user_ids = normalize_ids(distinct_users).array.take(columns.pop("row"))
        return pd.DataFrame({"user": user_ids, **columns}, copy=False)

    def _get_user_index(self, user: Hashable | None) -> int:
        """Return the index of `user` in `users_`, or -1."""
        if user is None:
            return UNKNOWN_INDEX
        try:
            return self.users_.get_loc(normalize_id(user))
        except KeyError:
            return UNKNOWN_INDEX

    def _build_result_columns(
        self,
        user_indices: np.ndarray,
        new_ratings: pd.Series | None,
        n: int,
        among: Iterable[Hashable] | None,
    ) -> dict[str, Any]:
        """Validate `n` and return the columns of `_rank_items`, with item ids instead of item indices."""
        check_scalar(n, "n", (int, np.integer), min_val=1)
        candidate_mask = self._build_candidate_mask(among)
        columns = self._rank_items(user_indices, new_ratings, min(n, len(candidate_mask)), candidate_mask)
        columns["item"] = self.items_.array.take(columns["item"])
        return columns

    def _build_candidate_mask(self, among: Iterable[Hashable] | None) -> np.ndarray:
        """Return whether each of `items_` is in `among`. A string is one id."""
        if among is None:
            return np.ones(len(self.items_), bool)
        if isinstance(among, str):
            among = [among]
        return self.items_.isin(map(normalize_id, among))
