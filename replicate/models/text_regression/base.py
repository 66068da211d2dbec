"""The base class of text regression models: TF-IDF features, the response and its calibration."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from replicate.models.base import BaseRatingRegressor
from replicate.models.text_regression.calibration import CalibratedBinomial, Ordinal
from replicate.models.text_regression.regression import Targets
from replicate.models.text_regression.responses import Binomial, CalibrationData, Continuous, Count, Response
from replicate.text.tfidf import apply_sublinear_tfidf
from replicate.text.vectorizer import ReviewVectorizer
from replicate.utils.parallel import limit_blas_threads

RESPONSES: dict[str, type[Response]] = {
    "rating": CalibratedBinomial,
    "binomial": Binomial,
    "ordinal": Ordinal,
    "count": Count,
    "continuous": Continuous,
}


def get_row_index(X: object) -> pd.Index | None:
    """Return the index of a pandas object, or None for any other input."""
    return X.index if isinstance(X, pd.DataFrame | pd.Series) else None


def _find_nonempty_rows(matrix: sparse.csr_matrix) -> np.ndarray:
    return np.diff(matrix.indptr) > 0


def _is_table(X: object) -> bool:
    """Return whether `X` is a table of any type, as opposed to a sequence of texts."""
    is_record_list = isinstance(X, list | tuple) and any(isinstance(row, Mapping) for row in X)
    return is_record_list or isinstance(X, Mapping) or hasattr(X, "columns")


class TextRater(BaseRatingRegressor):
    """The base class of text regression models, which predict from the `text` column alone.

    A text with no word in the vocabulary gets the mean rating.

    To add a model, subclass this and implement `_learn` and `_scores`. The subclass must have the
    hyperparameters `max_words`, `language` and `scale`, and may have `response`; see `JBNMF` for each.

    Attributes
    ----------
    levels_
        The target values that get a probability: for ratings, the whole or half steps of the scale.

    Examples
    --------
    Ridge regression on the standardized ratings:

    >>> import pandas as pd
    >>> import replicate as rp
    >>> from sklearn.linear_model import Ridge
    >>> class RidgeRater(rp.TextRater):
    ...     max_words = 1000
    ...     language = "en"
    ...     scale = None
    ...     response = "continuous"
    ...
    ...     def _learn(self, X, targets):
    ...         ratings = targets.values[targets.weights > 0]
    ...         standardized = (targets.values - ratings.mean()) / ratings.std()
    ...         self.ridge_ = Ridge().fit(X, standardized, sample_weight=targets.weights)
    ...
    ...     def _scores(self, X):
    ...         return self.ridge_.predict(X)
    >>> reviews = pd.DataFrame({"text": ["great", "awful"] * 10, "rating": [5, 1] * 10})
    >>> RidgeRater().fit(reviews).predict(["great", "awful", "unseen"]).round(1)
    array([4.8, 1.2, 3. ])
    """

    fit_columns: ClassVar[tuple[str, ...]] = ("text",)
    max_words: int
    language: str
    response = "rating"

    def _learn(self, X: sparse.csr_matrix, targets: Targets) -> np.ndarray | None:
        """Fit the model's parameters.

        Parameters
        ----------
        X
            TF-IDF rows, of shape (texts, words). No row is empty.
        targets
            `targets.values` holds each row's rating or other target. `targets.weights` is 1 for a rated row,
            and 0 for an unrated row, whose value is a placeholder.

        Returns
        -------
        numpy.ndarray or None
            The scores on which the probabilities are calibrated. A model that overfits returns the scores of
            rows that it held out, with NaN for the other rows. None selects the training scores.
        """
        raise NotImplementedError

    def _scores(self, X: sparse.csr_matrix) -> np.ndarray:
        """Compute raw scores with the fitted parameters.

        Parameters
        ----------
        X
            TF-IDF rows, of shape (texts, words).

        Returns
        -------
        numpy.ndarray
            The score of each row, as `decision_function` defines it.
        """
        raise NotImplementedError

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """Fit the model to texts and their targets.

        Parameters
        ----------
        X
            Reviews with a `text` column. Unrated texts contribute to the vocabulary and the topics.
        y
            The target of each row, or NaN for an unrated row. None uses the `rating` column.

        Returns
        -------
        TextRater
            The fitted model.
        """
        if self.response not in RESPONSES:
            raise ValueError(f"`response` must be one of {list(RESPONSES)}; got {self.response!r}.")
        response_class = RESPONSES[self.response]
        bounds = None if response_class.is_rating else (-np.inf, np.inf)
        values = self._validate_fit_input(X, y, bounds)
        self.vectorizer_ = ReviewVectorizer(self.max_words, self.language, join_negations=True)
        counts = self.vectorizer_.fit_transform(X)
        self.idf_ = TfidfTransformer().fit(counts).idf_

        is_rated = ~np.isnan(values)
        has_words = _find_nonempty_rows(counts)
        rated_values = values[is_rated]
        if not (is_rated & has_words).any():
            raise ValueError(f"None of the {len(rated_values)} rated reviews has a word in the vocabulary.")
        if np.ptp(rated_values) == 0:
            raise ValueError(
                f"The target is constant (all values are {rated_values[0]:g}); "
                "at least 2 distinct values are required."
            )

        # An unrated row gets a valid placeholder, because a weight of 0 would not cancel a NaN.
        filled_values = np.where(is_rated, values, rated_values[0])
        targets = Targets(
            response=response_class.from_values(rated_values, self.scale_),
            values=filled_values[has_words],
            weights=is_rated[has_words].astype(float),
        )
        features = self._convert_to_tfidf(counts if has_words.all() else counts[has_words])
        with limit_blas_threads():
            validation_scores = self._learn(features, targets)
            response = self._calibrate_response(features, targets, validation_scores)
        self.response_ = self.response
        self.levels_ = response.levels
        self.distribution_params_ = response.distribution_params
        self.mean_score_ = float(response.apply_link(rated_values.mean()))
        return self

    def features(self, X: pd.DataFrame) -> sparse.csr_matrix:
        """Compute the model's input: (1 + log count) × idf, with each row scaled to unit length.

        Parameters
        ----------
        X
            Reviews with a `text` column, or a list of texts.

        Returns
        -------
        scipy.sparse.csr_matrix
            TF-IDF rows, of shape (texts, words).
        """
        check_is_fitted(self, "mean_score_")
        if _is_table(X):
            self._check_columns(X, self.fit_columns)
        return self._convert_to_tfidf(self.vectorizer_.transform(X))

    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        """Compute the raw scores, to which the response's inverse link function is applied.

        Parameters
        ----------
        X
            Reviews with a `text` column, or a list of texts.

        Returns
        -------
        numpy.ndarray
            The score of each text. For ratings it is the log-odds of the binomial's success probability.
            For counts it is log(prediction / training mean), and for a continuous response the standardised
            prediction.
        """
        return self._score_features(self.features(X))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Predict the rating, or other target, of each text.

        Parameters
        ----------
        X
            Reviews with a `text` column, or a list of texts.

        Returns
        -------
        numpy.ndarray
            The expected target of each text.
        """
        features = self.features(X)
        return self._build_response().predict(self._score_features(features), features)

    def rating_probabilities(self, X: pd.DataFrame) -> pd.DataFrame:
        """Predict the distribution of each text's rating, or other target.

        Parameters
        ----------
        X
            Reviews with a `text` column, or a list of texts.

        Returns
        -------
        pandas.DataFrame
            Probabilities, with a row for each text and a column for each of `levels_`.
        """
        features = self.features(X)
        probabilities = self._build_response().predict_probabilities(self._score_features(features), features)
        return pd.DataFrame(probabilities, index=get_row_index(X), columns=self.levels_)

    def _build_response(self) -> Response:
        return RESPONSES[self.response_](self.scale_, self.levels_, self.distribution_params_)

    def _calibrate_response(
        self, features: sparse.csr_matrix, targets: Targets, validation_scores: np.ndarray | None
    ) -> Response:
        scores = self._scores(features)
        if validation_scores is None:
            validation_scores = scores
        data = CalibrationData(features, targets.values, scores, validation_scores)
        is_rated = targets.weights > 0
        return targets.response.fit_distribution(data if is_rated.all() else data.select_rows(is_rated))

    def _convert_to_tfidf(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        """Convert `counts` in place to sublinear TF-IDF rows of unit length."""
        apply_sublinear_tfidf(counts, self.idf_)
        return normalize(counts, copy=False) if counts.shape[0] > 0 else counts

    def _score_features(self, features: sparse.csr_matrix) -> np.ndarray:
        """Return the score of each row. An empty row gets `mean_score_`."""
        return np.where(_find_nonempty_rows(features), self._scores(features), self.mean_score_)

    def _insert_offset(
        self, contributions: pd.DataFrame, features: sparse.csr_matrix, intercept: float
    ) -> None:
        """Insert the first column of an explanation: `intercept`, or `mean_score_` for an empty row."""
        offsets = np.where(_find_nonempty_rows(features), intercept, self.mean_score_)
        contributions.insert(0, "(offset)", offsets)

    def _build_word_contributions(
        self, X: pd.DataFrame, features: sparse.csr_matrix, entry_coefficients: np.ndarray, intercept: float
    ) -> pd.DataFrame:
        """Return an explanation by word, given a weight for each stored entry of `features`."""
        weighted_features = features.copy()
        weighted_features.data *= entry_coefficients
        word_indices = np.unique(features.indices)
        contributions = pd.DataFrame(
            weighted_features[:, word_indices].toarray(),
            index=get_row_index(X),
            columns=self.vectorizer_.get_feature_names_out()[word_indices],
        )
        self._insert_offset(contributions, features, intercept)
        return contributions
