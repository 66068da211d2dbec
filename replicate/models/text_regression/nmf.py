"""The base class of the NMF models: initialization, topic weights, topic tables and explanations."""

import warnings
from typing import ClassVar

import autograd.numpy as anp
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from replicate.models.base import TopicModelMixin
from replicate.models.text_regression.base import TextRater, get_row_index
from replicate.models.text_regression.reconstruction import DocumentTermMatrix, compute_gram_matrix
from replicate.models.text_regression.regression import Targets, fit_coefficients, initialize_coefficients
from replicate.numerics.adam import Weights
from replicate.numerics.nnls import solve_nnls, solve_on_support

MIN_SQUARED_NORM = 1e-30  # added to a topic's squared norm, so that a zero topic can be normalized
MAX_INITIALIZATION_ROWS = 6000  # bounds the sample on which the initial NMF is fitted
INITIALIZATION_ITERATIONS = 20  # of the initial NMF
EFFECT_RIDGE = 1e-3  # the penalty on β in `estimate_effects`; it only keeps β finite


def compute_topic_norms(H: np.ndarray) -> np.ndarray:
    """Return the Euclidean norm of each row of H."""
    return anp.sqrt(anp.sum(H * H, axis=1) + MIN_SQUARED_NORM)


def normalize_topics(H: np.ndarray) -> np.ndarray:
    """Return H with rows of unit length."""
    return H / compute_topic_norms(H)[:, None]


def infer_topic_weights(
    X: DocumentTermMatrix, H: np.ndarray, support: np.ndarray | None = None
) -> np.ndarray:
    """Return W from the text alone: the non-negative least-squares solution of X ≈ WH.

    `support` marks the entries of W that are expected to be positive. It affects only the running time.
    """
    return solve_nnls(compute_gram_matrix(H), X.multiply_topics(H), support)


def fit_nmf(
    X: sparse.csr_matrix, n_topics: int, init: str, max_iterations: int, seed: int | None
) -> np.ndarray:
    """Return H from scikit-learn's unsupervised NMF, with rows of unit length."""
    from sklearn.decomposition import NMF  # imported lazily: prediction does not need it

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), np.errstate(all="ignore"):
        H = NMF(n_topics, init=init, max_iter=max_iterations, random_state=seed).fit(X).components_
    return normalize_topics(np.ascontiguousarray(np.nan_to_num(H)))


class BaseNMFRegressor(TopicModelMixin, TextRater):
    """A model in which X ≈ WH with W, H ≥ 0, and the scores are intercept + Wβ.

    Attributes
    ----------
    components_
        H, with a unit-length row for each topic and a column for each of `words_`.
    intercept_, coef_
        The intercept and β.
    loss_history_
        The value of the objective at each iteration.
    """

    # Top words are ranked by weight / frequency ** this exponent. TF-IDF already demotes frequent words.
    _frequency_exponent: ClassVar[float] = 0.0
    n_topics: int
    init: str
    random_state: int | None

    def _initialize_topics(self, X: sparse.csr_matrix) -> np.ndarray:
        """Return H from a few iterations of unsupervised NMF on a sample of the rows."""
        if self.init not in ("svd", "random"):
            raise ValueError(f"`init` must be 'svd' or 'random'; got {self.init!r}.")
        text_count, word_count = X.shape
        if self.n_topics > min(X.shape):
            raise ValueError(
                f"n_topics={self.n_topics} exceeds the maximum rank of {text_count} texts with {word_count} "
                f"distinct words. Lower `n_topics` to {min(X.shape)} or less."
            )
        sample_size = max(MAX_INITIALIZATION_ROWS, self.n_topics)
        shuffled_indices = np.random.default_rng(self.random_state).permutation(text_count)
        sample = X[np.sort(shuffled_indices[:sample_size])]
        init = "nndsvd" if self.init == "svd" else "random"
        return fit_nmf(sample, self.n_topics, init, INITIALIZATION_ITERATIONS, self.random_state)

    def _store_parameters(self, w: Weights) -> None:
        """Set the fitted attributes. `w["W"]` must be inferred from the text alone."""
        self.components_ = w["H"]
        self.intercept_ = float(w["intercept"])
        self.coef_ = w["beta"]
        self.topic_proportions_ = w["W"].sum(axis=0) / w["W"].sum()
        self.topic_std_ = w["W"].std(axis=0)

    def _infer_topic_weights(self, features: sparse.csr_matrix) -> np.ndarray:
        return infer_topic_weights(DocumentTermMatrix(features), self.components_)

    def _scores(self, X: sparse.csr_matrix) -> np.ndarray:
        return self.intercept_ + self._infer_topic_weights(X) @ self.coef_

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        """Infer each text's topic weights by non-negative least squares.

        Parameters
        ----------
        X
            Reviews with a `text` column, or a list of texts.

        Returns
        -------
        numpy.ndarray
            W, of shape (texts, topics).
        """
        return self._infer_topic_weights(self.features(X))

    def topics(self, n_words: int = 10) -> pd.DataFrame:
        """Summarize each topic.

        Parameters
        ----------
        n_words
            The number of top words to list for each topic.

        Returns
        -------
        pandas.DataFrame
            A row for each topic. `share` is its proportion of the total weight in W, `beta` its coefficient,
            and `words` its highest-weighted words. `effect` is the change in the score (for ratings, the
            log-odds) when the topic's weight increases by one standard deviation.
        """
        table = super().topics(n_words).assign(beta=self.coef_, effect=self.coef_ * self.topic_std_)
        return table[["share", "beta", "effect", "words"]]

    def estimate_effects(self, reviews: pd.DataFrame) -> np.ndarray:
        """Estimate the topics' effects on other reviews, by an almost unpenalized regression on their W.

        The model is not modified, and its objective is not used.

        Parameters
        ----------
        reviews
            Reviews with `text` and `rating` columns.

        Returns
        -------
        numpy.ndarray
            The change in the score when each topic's weight increases by one standard deviation.
        """
        W = self.transform(reviews)
        ratings = self._get_ratings(reviews, None).to_numpy()
        is_usable = W.any(axis=1) & ~np.isnan(ratings)
        W = W[is_usable]
        targets = Targets(self._build_response(), ratings[is_usable], np.ones(len(W)))

        def compute_regression_loss(w: Weights) -> float:
            scores = w["intercept"] + anp.dot(W, w["beta"])
            return targets.compute_loss(scores) + EFFECT_RIDGE / 2 * anp.sum(w["beta"] ** 2)

        topic_count = W.shape[1]
        w = {"W": W} | initialize_coefficients(topic_count)
        w = fit_coefficients(compute_regression_loss, w, targets, EFFECT_RIDGE * np.eye(topic_count))
        return w["beta"] * W.std(axis=0)

    def explain(self, X: pd.DataFrame, by: str = "topic") -> pd.DataFrame:
        """Decompose each text's raw score into additive contributions.

        Parameters
        ----------
        X
            Reviews with a `text` column, or a list of texts.
        by
            "topic" for a column for each topic, or "word" for a column for each word that occurs in `X`.

        Returns
        -------
        pandas.DataFrame
            A row for each text, which sums to its raw score. The first column, `(offset)`, is the intercept,
            or the mean's score for a text without known words.
        """
        if by not in ("topic", "word"):
            raise ValueError(f"`by` must be 'topic' or 'word'; got {by!r}.")
        features = self.features(X)
        W = self._infer_topic_weights(features)
        if by == "word":
            entry_coefficients = self._compute_entry_coefficients(features, W)
            return self._build_word_contributions(X, features, entry_coefficients, self.intercept_)
        contributions = pd.DataFrame(W * self.coef_, index=get_row_index(X)).add_prefix("topic ")
        self._insert_offset(contributions, features, self.intercept_)
        return contributions

    def _compute_entry_coefficients(self, features: sparse.csr_matrix, W: np.ndarray) -> np.ndarray:
        """Return the coefficient of each stored entry of `features` in the score of its text.

        Restricted to the topics with positive weight, a text's W is linear in its TF-IDF row x, and
        Wβ = xHᵀ(HHᵀ)⁻¹β.
        """
        H = self.components_
        repeated_beta = np.tile(self.coef_, (len(W), 1))
        text_coefficients = solve_on_support(compute_gram_matrix(H), repeated_beta, W > 0)  # (HHᵀ)⁻¹β
        entry_coefficients = text_coefficients.repeat(np.diff(features.indptr), axis=0)
        return (entry_coefficients * H.T[features.indices]).sum(axis=1)
