"""Base classes of all estimators: input validation, scoring, topic tables and saving."""

import os
from numbers import Integral, Real
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_scalar

from replicate.data.scales import Scale, find_scale
from replicate.models import persistence
from replicate.text.vectorizer import ReviewVectorizer

MIN_WORD_FREQUENCY = 1e-12  # lower bound of the divisor in a word's relevance


class NumericConstraint(NamedTuple):
    """The type and the inclusive minimum of a numeric hyperparameter."""

    number_type: type
    minimum: float


POSITIVE_INTEGER = NumericConstraint(Integral, 1)
NON_NEGATIVE_INTEGER = NumericConstraint(Integral, 0)
POSITIVE_REAL = NumericConstraint(Real, 1e-12)
NON_NEGATIVE_REAL = NumericConstraint(Real, 0)

#: A hyperparameter name has the same constraint in every estimator that has it. None is always accepted.
HYPERPARAMETER_CONSTRAINTS = {
    "alpha": NON_NEGATIVE_REAL,
    "kappa": POSITIVE_REAL,
    "learning_rate": POSITIVE_REAL,
    "max_aspects": POSITIVE_INTEGER,
    "max_rounds": POSITIVE_INTEGER,
    "max_words": POSITIVE_INTEGER,
    "mu": NON_NEGATIVE_REAL,
    "n_extra": NON_NEGATIVE_INTEGER,
    "n_factors": NON_NEGATIVE_INTEGER,
    "n_topics": POSITIVE_INTEGER,
    "random_state": NON_NEGATIVE_INTEGER,
    "reg": NON_NEGATIVE_REAL,
    "reg_extra": NON_NEGATIVE_REAL,
    "reg_item": NON_NEGATIVE_REAL,
    "reg_user": NON_NEGATIVE_REAL,
    "rho": POSITIVE_REAL,
    "topic_prior": POSITIVE_REAL,
    "weight": NON_NEGATIVE_REAL,
    "word_prior": POSITIVE_REAL,
}


class BaseReviewEstimator(BaseEstimator):
    """Base class of the estimators whose input is a DataFrame of reviews.

    Examples
    --------
    >>> import replicate as rp
    >>> model = rp.LDALFM()
    >>> isinstance(model, rp.BaseReviewEstimator)
    True
    >>> model.fit_columns, model.predict_columns
    (('user', 'item', 'text'), ('user', 'item'))
    """

    #: The columns that `fit` requires, besides `rating`.
    fit_columns: ClassVar[tuple[str, ...]] = ()

    @property
    def predict_columns(self) -> tuple[str, ...]:
        """The columns that `predict` requires. A recommender predicts before the review text exists."""
        return ("user", "item") if "user" in self.fit_columns else self.fit_columns

    def _validate_params(self) -> None:
        """Check the numeric hyperparameters against `HYPERPARAMETER_CONSTRAINTS`."""
        for name, value in self.get_params(deep=False).items():
            constraint = HYPERPARAMETER_CONSTRAINTS.get(name)
            if constraint is None or value is None:
                continue
            check_scalar(value, name, constraint.number_type, min_val=constraint.minimum)
            if not np.isfinite(value):
                raise ValueError(f"`{name}` must be finite; got {value}.")

    def _check_columns(self, X: object, columns: tuple[str, ...]) -> None:
        """Check that `X` is a DataFrame that has all of `columns`."""
        class_name = type(self).__name__
        if not isinstance(X, pd.DataFrame):
            raise TypeError(f"{class_name} takes a DataFrame of reviews; got {type(X).__name__}.")
        missing_columns = [column for column in columns if column not in X]
        if missing_columns:
            raise ValueError(f"{class_name} requires the columns {missing_columns}; got {list(X)}.")

    def _get_ratings(self, X: pd.DataFrame, y: ArrayLike | None) -> pd.Series:
        """Return `y`, or the `rating` column if `y` is None, as floats with the index of `X`."""
        if y is None:
            self._check_columns(X, ("rating",))
            y = X["rating"]
        try:
            ratings = pd.Series(np.asarray(y, float), X.index)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The ratings must be one number per row: {error}") from None
        is_infinite = np.isinf(ratings)
        if is_infinite.any():
            raise ValueError(f"A rating must be finite or NaN; row {is_infinite.idxmax()} is infinite.")
        return ratings

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which `load_model` reads.

        Parameters
        ----------
        path
            The output file, conventionally with the suffix ``.npz``. An existing file is replaced.
        """
        check_is_fitted(self)
        persistence.save_model(self, path)


class BaseRatingRegressor(RegressorMixin, BaseReviewEstimator):
    """Base class of the estimators that predict a rating for each row.

    Examples
    --------
    >>> import replicate as rp
    >>> isinstance(rp.Biases(), rp.BaseRatingRegressor), isinstance(rp.EASE(), rp.BaseRatingRegressor)
    (True, False)
    """

    scale: Scale | None = None

    def _validate_fit_input(
        self, X: pd.DataFrame, y: ArrayLike | None, default_scale: Scale | None = None
    ) -> np.ndarray:
        """Validate the hyperparameters and the input, set `scale_`, and return the ratings.

        The order of precedence is `self.scale`, `default_scale`, `X.attrs["scale"]`, then the observed range.
        """
        self._validate_params()
        self._check_columns(X, self.fit_columns)
        ratings = self._get_ratings(X, y)
        if ratings.isna().all():
            raise ValueError(
                f"{type(self).__name__} requires a rating; got no rated review in {len(X)} rows."
            )
        table_scale = X.attrs.get("scale") if "rating" in X else None
        self.scale_ = find_scale(ratings, self.scale or default_scale or table_scale)
        return ratings.to_numpy()

    def score(
        self, X: pd.DataFrame, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Compute the coefficient of determination, R², of `predict` on the rated rows.

        Parameters
        ----------
        X
            Reviews, with the columns that `predict` requires.
        y
            The true rating of each row. None uses the `rating` column. Rows with NaN are ignored.
        sample_weight
            The weight of each row. None weights all rows equally.

        Returns
        -------
        float
            R², which is 1 for exact predictions and 0 for predicting the mean of the true ratings.
        """
        ratings = self._get_ratings(X, y).to_numpy()
        is_rated = ~np.isnan(ratings)
        if sample_weight is not None:
            sample_weight = np.asarray(sample_weight)[is_rated]
        return float(super().score(X[is_rated], ratings[is_rated], sample_weight))


class TopicModelMixin:
    """Mixin for estimators with `components_` (topics by words), `topic_proportions_` and `vectorizer_`."""

    #: Words are ranked by weight / frequency ** this exponent, the relevance of Sievert and Shirley (2014),
    #: which demotes words that are frequent in all topics. Models of TF-IDF features set it to 0.
    _frequency_exponent: ClassVar[float] = 0.6
    components_: np.ndarray
    topic_proportions_: np.ndarray
    vectorizer_: ReviewVectorizer

    @property
    def words_(self) -> list[str]:
        """The vocabulary, in the order of the columns of `components_`."""
        return self.vectorizer_.words_

    def topics(self, n_words: int = 10) -> pd.DataFrame:
        """List each topic's proportion of the training text and its top words.

        Parameters
        ----------
        n_words
            The maximum number of words per topic.

        Returns
        -------
        DataFrame
            One row per topic, with the proportion as `share`, and `words` in descending order of relevance.
            The index is the topic's number in every table, figure and explanation.
        """
        check_is_fitted(self)
        word_frequencies = np.maximum(self.topic_proportions_ @ self.components_, MIN_WORD_FREQUENCY)
        relevance = self.components_ / word_frequencies**self._frequency_exponent
        top_indices = np.argsort(-relevance, axis=1, kind="stable")[:, :n_words]
        top_words = [
            [self.words_[index] for index in word_indices if word_weights[index] > 0]
            for word_indices, word_weights in zip(top_indices, self.components_, strict=True)
        ]
        return pd.DataFrame({"share": self.topic_proportions_, "words": top_words}).rename_axis("topic")
