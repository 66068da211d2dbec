"""Delegation from a meta-estimator to the rating prediction model that it contains."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from replicate.models.base import BaseRatingRegressor
from replicate.numerics.adam import Weights
from replicate.numerics.pairs import Pairs
from replicate.text.vectorizer import ReviewVectorizer


def _has_topics(wrapper: "RecommenderWrapperMixin") -> bool:
    """Return whether the fitted recommender, or before `fit` the `recommender` parameter, has topics."""
    return hasattr(getattr(wrapper, "recommender_", wrapper.recommender), "topics")


class RecommenderWrapperMixin(BaseRatingRegressor):
    """Mixin for meta-estimators that fit a clone of `recommender` as `recommender_`, and delegate to it.

    An attribute that `recommender_` lacks raises AttributeError here too, so `hasattr` is false for it.
    """

    recommender_: Any  # a Recommender or another wrapper, with or without topics; None without ratings

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "recommender_")

    def _get_fitted_recommender(self) -> Any:
        """Return `recommender_`, or raise NotFittedError, which is a ValueError and an AttributeError."""
        if getattr(self, "recommender_", None) is None:
            check_is_fitted(self)
            raise NotFittedError(
                f"{type(self).__name__} was fitted without ratings, so it has no rating model."
            )
        return self.recommender_

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Predict the rating of each row with `recommender_`.

        Parameters
        ----------
        X
            Rows with `user` and `item` columns. Other columns are ignored.

        Returns
        -------
        ndarray
            One rating per row, clipped to the rating scale.
        """
        return self._get_fitted_recommender().predict(X)

    def predict_pairs(self, pairs: Pairs) -> np.ndarray:
        """Predict ratings with `recommender_`, from user and item indices instead of ids.

        Parameters
        ----------
        pairs
            Indices into `users_` as `rows`, and into `items_` as `columns`. An unknown id is -1.

        Returns
        -------
        ndarray
            One rating per pair, clipped to the rating scale.
        """
        return self._get_fitted_recommender().predict_pairs(pairs)

    def predict_all_items(self, user: int | None, new_ratings: pd.Series | None = None) -> np.ndarray:
        """Predict one user's rating of every item with `recommender_`.

        Parameters
        ----------
        user
            An index into `users_`, or None for an unknown user.
        new_ratings
            Instead of `user`, a new user's ratings, indexed by item index.

        Returns
        -------
        ndarray
            One unclipped rating for each of `recommender_.items_`.
        """
        return self._get_fitted_recommender().predict_all_items(user, new_ratings)

    def history(self, X: pd.DataFrame) -> pd.DataFrame:
        """Count the ratings of each row's user and item on which `recommender_` was trained.

        Parameters
        ----------
        X
            Rows with `user` and `item` columns.

        Returns
        -------
        DataFrame
            The counts as `user` and `item`, with the index of `X`. An unknown id has the count 0.
        """
        return self._get_fitted_recommender().history(X)

    def explain(self, X: pd.DataFrame) -> pd.DataFrame:
        """Decompose each row's predicted rating into the additive terms of `recommender_`.

        Parameters
        ----------
        X
            Rows with `user` and `item` columns.

        Returns
        -------
        DataFrame
            One column per term. A row sums to the prediction before clipping.
        """
        return self._get_fitted_recommender().explain(X)

    @available_if(_has_topics)
    def topics(self, n_words: int = 10) -> pd.DataFrame:
        """List the topics of `recommender_`. This method exists only if the recommender has topics.

        Parameters
        ----------
        n_words
            The maximum number of words per topic.

        Returns
        -------
        DataFrame
            One row per topic, with its proportion of the training text as `share`, and its top `words`.
        """
        return self._get_fitted_recommender().topics(n_words)

    @property
    def weights_(self) -> Weights:
        """The parameters of `recommender_`, by name."""
        return self._get_fitted_recommender().weights_

    @property
    def penalties_(self) -> dict[str, float | np.ndarray]:
        """The regularisation strengths of `recommender_`, by parameter name."""
        return self._get_fitted_recommender().penalties_

    @property
    def loss_history_(self) -> np.ndarray:
        """The objective of `recommender_` before each Adam step, if it is fitted with Adam."""
        return self._get_fitted_recommender().loss_history_

    @property
    def components_(self) -> np.ndarray:
        """The topics of `recommender_`, topics by `words_`, if it has topics."""
        return self._get_fitted_recommender().components_

    @property
    def topic_proportions_(self) -> np.ndarray:
        """Each topic's proportion of the training text, if `recommender_` has topics."""
        return self._get_fitted_recommender().topic_proportions_

    @property
    def words_(self) -> list[str]:
        """The vocabulary of `recommender_`, if it has topics."""
        return self._get_fitted_recommender().words_

    @property
    def vectorizer_(self) -> ReviewVectorizer:
        """The fitted vectorizer of `recommender_`, if it has topics."""
        return self._get_fitted_recommender().vectorizer_
