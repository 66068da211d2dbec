"""The base class of the rating prediction models: fitting, prediction, explanation and recommendation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from replicate.data.identifiers import encode_ids, encode_pairs, get_indices
from replicate.models.base import BaseRatingRegressor
from replicate.models.rating_prediction.features import fit_feature_effects, index_features_by_id
from replicate.models.rating_prediction.fold_in import fold_in_user
from replicate.models.rating_prediction.objective import Penalties, Ratings, predict_ratings, totals
from replicate.models.rating_prediction.training_data import build_training_ratings, get_reviewed_items
from replicate.models.top_n import UNKNOWN_INDEX, BaseTopNRecommender, select_top_items
from replicate.numerics.adam import Weights
from replicate.numerics.pairs import Pairs

LARGE_TABLE_ROW_COUNT = 1_000_000  # above this, `fit` releases the memory that Arrow used to encode the ids


def _get_id_column(X: pd.DataFrame, column: str) -> pd.Series:
    """Return `X[column]`, or blank ids if `X` lacks the column, as it may for `Offset`."""
    return X[column] if column in X else pd.Series("", X.index)


def _append_missing_ids(ids: pd.Index, features: pd.DataFrame) -> pd.Index:
    """Append the ids that occur only in the index of `features`."""
    return ids.append(features.index.difference(ids, sort=False)) if len(features) else ids


def _get_indices_by_column(pairs: Pairs) -> dict[str, np.ndarray]:
    return {"user": pairs.rows, "item": pairs.columns}


def _take_or_zero(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return `values[indices]`, with zeros for an unknown user or item."""
    if not len(values):
        return np.zeros((len(indices), *values.shape[1:]), values.dtype)
    selected_values = values[indices]
    selected_values[indices == UNKNOWN_INDEX] = 0
    return selected_values


class Recommender(BaseRatingRegressor, BaseTopNRecommender):
    """Base class of the models that predict r̂ = α + b_u + b_i + p_u·q_i from `user` and `item` alone.

    A subclass implements `_learn`. An unknown user or item has zero bias and zero factors. `recommend`
    ranks items by predicted rating; `Ranker` predicts better which items a user will choose. For a new
    user's `ratings`, it solves for their bias and factors with the item parameters fixed.

    Attributes
    ----------
    users_, items_
        The ids, in the order of the parameters' rows.
    weights_
        The paper's parameters by name: alpha, b_u, b_i, p, q and, with topics, psi and kappa.
    penalties_
        The regularisation strength λ that was used for each of b_u, b_i, p and q.

    Examples
    --------
    A model that predicts the median rating:

    >>> import numpy as np
    >>> import pandas as pd
    >>> import replicate as rp
    >>> class Median(rp.Recommender):
    ...     def _learn(self, ratings, X, items):
    ...         n_users, n_items = ratings.shape
    ...         weights = rp.without_factors(np.median(ratings.values), np.zeros(n_users), np.zeros(n_items))
    ...         return weights, rp.Penalties(b_u=np.inf, b_i=np.inf)
    >>> reviews = pd.DataFrame({"user": ["ann", "ann", "bob"], "item": ["a", "b", "a"], "rating": [5, 4, 1]})
    >>> Median().fit(reviews).recommend("bob")
      item  rating
    0    b     4.0
    """

    fit_columns: ClassVar[tuple[str, ...]] = ("user", "item")

    def _learn(self, ratings: Ratings, X: pd.DataFrame, items: np.ndarray) -> tuple[Weights, Penalties]:
        """Fit the model's parameters. A subclass implements this.

        Parameters
        ----------
        ratings
            The training ratings as `values`, their user and item indices as `pairs.rows` and
            `pairs.columns`, and the numbers of users and items as `shape`. An unknown id has the index -1.
        X
            The reviews that were passed to `fit`.
        items
            The item index of every row of `X`, rated or not.

        Returns
        -------
        weights : dict
            The parameters by name, as in `weights_`.
        penalties : Penalties
            The regularisation strengths, which `recommend` uses to fold in a new user.
        """
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def fit(
        self, X: pd.DataFrame, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the model to the rated rows. Of one user's ratings of one item, only the latest is used.

        Parameters
        ----------
        X
            Reviews, with the columns in `fit_columns`. The latest rating is found by `time`, or by row
            order if there is no such column.
        y
            The rating of each row, with NaN for an unrated row. None uses the `rating` column.
        sample_weight
            A non-negative weight for each row. Only the ratios matter. None weights all rows equally.

        Returns
        -------
        self
            The fitted model.
        """
        rating_values = self._validate_fit_input(X, y)
        user_indices, user_ids = encode_ids(_get_id_column(X, "user"), is_user=True)
        item_indices, item_ids = encode_ids(_get_id_column(X, "item"))
        user_features = index_features_by_id(getattr(self, "user_features", None), "user")
        item_features = index_features_by_id(getattr(self, "item_features", None), "item")
        self.users_ = _append_missing_ids(user_ids, user_features)
        self.items_ = _append_missing_ids(item_ids, item_features)

        shape = (len(self.users_), len(self.items_))
        ratings = build_training_ratings(X, rating_values, user_indices, item_indices, shape, sample_weight)
        self.interaction_keys_ = np.sort(encode_pairs(user_indices, item_indices))
        self.rating_counts_ = {
            "user": totals(ratings.pairs.rows, None, len(self.users_)),
            "item": totals(ratings.pairs.columns, None, len(self.items_)),
        }

        self.feature_effects_: dict[str, np.ndarray] = {}
        if user_features.size or item_features.size:
            aligned_features = [user_features.reindex(self.users_), item_features.reindex(self.items_)]
            user_effects, item_effects = fit_feature_effects(ratings, aligned_features)
            self.feature_effects_ = {"user": user_effects, "item": item_effects}
            ratings = replace(ratings, values=ratings.values - self._sum_feature_effects(ratings.pairs))

        if len(X) > LARGE_TABLE_ROW_COUNT:
            pa.default_memory_pool().release_unused()
        self.weights_, penalties = self._learn(ratings, X, item_indices)
        self.penalties_ = penalties._asdict()
        self._zero_untrained_weights()
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Predict the rating of each row.

        Parameters
        ----------
        X
            Rows with `user` and `item` columns. Other columns are ignored.

        Returns
        -------
        ndarray
            One rating per row, clipped to the rating scale.
        """
        return self.predict_pairs(self._encode_pairs(X))

    def predict_pairs(self, pairs: Pairs) -> np.ndarray:
        """Predict ratings from user and item indices instead of ids.

        Parameters
        ----------
        pairs
            Indices into `users_` as `rows`, and into `items_` as `columns`. An unknown id is -1.

        Returns
        -------
        ndarray
            One rating per pair, clipped to the rating scale.
        """
        predictions = predict_ratings(self.weights_, pairs) + self._sum_feature_effects(pairs)
        return np.clip(predictions, *self.scale_)

    def predict_all_items(self, user: int | None, new_ratings: pd.Series | None = None) -> np.ndarray:
        """Predict one user's rating of every item.

        Parameters
        ----------
        user
            An index into `users_`, or None for an unknown user.
        new_ratings
            Instead of `user`, a new user's ratings, indexed by item index.

        Returns
        -------
        ndarray
            One unclipped rating for each of `items_`.
        """
        w = self.weights_
        predictions = w["alpha"] + w["b_i"] + self.feature_effects_.get("item", 0)
        if new_ratings is not None:
            user_bias, user_factors = fold_in_user(new_ratings.dropna(), predictions, w["q"], self.penalties_)
            predictions += user_bias + w["q"] @ user_factors
        elif user is not None:
            user_effect = self.feature_effects_["user"][user] if self.feature_effects_ else 0
            predictions += w["b_u"][user] + w["q"] @ w["p"][user] + user_effect
        return predictions

    def history(self, X: pd.DataFrame) -> pd.DataFrame:
        """Count the training ratings of each row's user and item.

        Parameters
        ----------
        X
            Rows with `user` and `item` columns.

        Returns
        -------
        DataFrame
            The counts as `user` and `item`, with the index of `X`. An unknown id has the count 0.
        """
        indices = _get_indices_by_column(self._encode_pairs(X))
        counts = {column: _take_or_zero(self.rating_counts_[column], indices[column]) for column in indices}
        return pd.DataFrame(counts, X.index)

    def explain(self, X: pd.DataFrame) -> pd.DataFrame:
        """Decompose each row's predicted rating into additive terms.

        Parameters
        ----------
        X
            Rows with `user` and `item` columns.

        Returns
        -------
        DataFrame
            The columns `offset`, `user bias` and `item bias`, then one for each feature table, topic and
            factor that the model has. A row sums to the prediction before clipping.
        """
        indices = _get_indices_by_column(self._encode_pairs(X))
        w = self.weights_
        terms = {
            "offset": w["alpha"][0],
            "user bias": _take_or_zero(w["b_u"], indices["user"]),
            "item bias": _take_or_zero(w["b_i"], indices["item"]),
        }
        for column, effects in self.feature_effects_.items():
            terms[f"{column} features"] = _take_or_zero(effects, indices[column])
        n_topics = len(getattr(self, "topic_proportions_", ()))
        factor_products = _take_or_zero(w["p"], indices["user"]) * _take_or_zero(w["q"], indices["item"])
        for k, products in enumerate(factor_products.T):
            terms[f"topic {k}" if k < n_topics else f"factor {k}"] = products
        return pd.DataFrame(terms, X.index)

    def _rank_items(
        self, user_indices: np.ndarray, new_ratings: pd.Series | None, n: int, candidate_mask: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Rank the candidate items by unclipped predicted rating."""
        score_rows = self._iterate_score_rows(user_indices, new_ratings, candidate_mask)
        rows, items, predictions = select_top_items(score_rows, n)
        return {"row": rows, "item": items, "rating": predictions.clip(*self.scale_)}

    def _iterate_score_rows(
        self, user_indices: np.ndarray, new_ratings: pd.Series | None, candidate_mask: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Yield each user's predicted ratings, with -inf for reviewed items and non-candidates."""
        (excluded_items,) = (~candidate_mask).nonzero()
        for user_index in user_indices.tolist():
            is_known_user = user_index != UNKNOWN_INDEX
            scores = self.predict_all_items(user_index if is_known_user else None, new_ratings)
            if new_ratings is not None:
                scores[new_ratings.index] = -np.inf
            elif is_known_user:
                scores[get_reviewed_items(self.interaction_keys_, user_index)] = -np.inf
            scores[excluded_items] = -np.inf
            yield scores

    def _zero_untrained_weights(self) -> None:
        """Zero b_u, p and b_i for users and items without ratings, which still have their initial values."""
        is_unrated_user = self.rating_counts_["user"] == 0
        is_unrated_item = self.rating_counts_["item"] == 0
        self.weights_["b_u"][is_unrated_user] = 0
        self.weights_["p"][is_unrated_user] = 0
        self.weights_["b_i"][is_unrated_item] = 0

    def _encode_pairs(self, X: pd.DataFrame) -> Pairs:
        """Validate `X` and return the user index and item index of each row."""
        check_is_fitted(self)
        self._check_columns(X, self.predict_columns)
        user_indices = get_indices(self.users_, _get_id_column(X, "user"))
        item_indices = get_indices(self.items_, _get_id_column(X, "item"))
        return Pairs(user_indices, item_indices)

    def _sum_feature_effects(self, pairs: Pairs) -> np.ndarray | int:
        """Return the part of each rating that the user and item features predict, or 0 without features."""
        indices = _get_indices_by_column(pairs)
        effects_by_column = self.feature_effects_.items()
        return sum(_take_or_zero(effects, indices[column]) for column, effects in effects_by_column)
