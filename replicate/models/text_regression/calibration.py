"""Calibrated rating probabilities: a multinomial logit on a text's score and its centrality score.

The score determines the mean rating, but not whether the ratings concentrate in the middle of the scale or
at its ends. A second ridge regression on the words predicts that. Its output is the centrality score:
it is high where the rating is nearer to the middle of the scale than the binomial implies.
"""

from dataclasses import replace
from typing import Self

import autograd.numpy as anp
import numpy as np
from autograd import value_and_grad
from scipy import sparse
from scipy.optimize import minimize
from scipy.optimize.elementwise import find_root
from scipy.sparse.linalg import lsqr
from scipy.special import expit

from replicate.models.text_regression.holdout import factorize_rows
from replicate.models.text_regression.responses import Binomial, CalibrationData
from replicate.numerics.reductions import compute_log_likelihood, compute_softmax

CENTRALITY_RIDGE = 10.0  # the penalty on the word weights of the centrality regression
CENTRALITY_ITERATIONS = 8  # of LSQR, in the centrality regression
MAX_CALIBRATION_ROWS = 10_000  # in the fit of the multinomial logit
MAX_CALIBRATION_CELLS = 1_000_000  # bounds rows × levels in that fit
COVARIATE_COUNT = 5  # the columns of `build_level_covariates`
COVARIATE_PRIOR_PRECISION = 0.01  # of the normal prior on the weights of those covariates
INTERCEPT_PRIOR_PRECISION = 0.25  # of the normal prior on each level's intercept
LBFGS_MEMORY = 40  # the number of past gradients that L-BFGS stores
INTERCEPT_CORRECTIONS = 3  # iterations that match each level's predicted count to its observed count
TILT_BRACKET = (-15, 15)  # bounds arcsinh of the tilt
TILT_TOLERANCE = 1e-10  # on the error of the tilted mean


def fit_centrality(
    X: sparse.csr_matrix, normalized_ratings: np.ndarray, success_probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Regress the centrality of the ratings on the words, with two-fold cross-fitting.

    Returns the word weights, averaged over the folds, and each row's out-of-fold score. Both are divided by
    the standard deviation of those scores.
    """
    # 4y(1 − y) is 1 in the middle of the scale and 0 at its ends. With four trials its mean is 3p(1 − p).
    observed = 4 * normalized_ratings * (1 - normalized_ratings)
    expected = 3 * success_probabilities * (1 - success_probabilities)
    residuals = observed - expected
    residuals -= residuals.mean()

    def fit_fold(mask: np.ndarray) -> np.ndarray:
        damping = CENTRALITY_RIDGE**0.5
        return lsqr(X[mask], residuals[mask], damping, atol=0, btol=0, iter_lim=CENTRALITY_ITERATIONS)[0]

    in_first_fold = factorize_rows(X) % 2 == 0
    first_weights = fit_fold(in_first_fold)
    second_weights = fit_fold(~in_first_fold)
    scores = np.where(in_first_fold, X @ second_weights, X @ first_weights)
    score_std = scores.std() or np.inf  # constant scores become zero
    return (first_weights + second_weights) / 2 / score_std, scores / score_std


def build_level_covariates(scores: np.ndarray, centrality: np.ndarray) -> np.ndarray:
    """Return the covariates of the multinomial logit, of shape (rows, COVARIATE_COUNT)."""
    return np.column_stack(
        [np.ones(len(scores)), scores, np.tanh(scores / 2), centrality, scores * centrality]
    )


def compute_level_logits(weights: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """Return each level's logit: its intercept, plus a linear and a quadratic term in its position.

    The coefficients of both terms are linear in `covariates`.
    """
    linear_weights = weights[:COVARIATE_COUNT]
    quadratic_weights = weights[COVARIATE_COUNT : 2 * COVARIATE_COUNT]
    intercepts = weights[2 * COVARIATE_COUNT :]
    positions = np.linspace(-1, 1, len(intercepts))
    coefficients = anp.outer(linear_weights, positions) + anp.outer(quadratic_weights, 0.5 - positions**2)
    return intercepts + anp.dot(covariates, coefficients)


def fit_level_weights(one_hot_levels: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """Return the maximum a posteriori weights of `compute_level_logits`, under a weak normal prior."""
    precisions = np.append(
        np.full(2 * COVARIATE_COUNT, COVARIATE_PRIOR_PRECISION),
        np.full(one_hot_levels.shape[1], INTERCEPT_PRIOR_PRECISION),
    )

    def compute_loss(weights: np.ndarray) -> float:
        penalty = anp.dot(precisions, weights**2) / 2
        return penalty - compute_log_likelihood(one_hot_levels, compute_level_logits(weights, covariates))

    initial_weights = np.zeros(len(precisions))
    options = {"maxcor": LBFGS_MEMORY}
    return minimize(
        value_and_grad(compute_loss), initial_weights, method="L-BFGS-B", jac=True, options=options
    ).x


def tilt_to_mean(logits: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Exponentially tilt each row of softmax(logits) to the given mean, with the levels spanning [0, 1].

    Of all distributions with that mean, the result is the nearest in Kullback-Leibler divergence.
    """
    positions = np.linspace(0, 1, logits.shape[1])

    def compute_probabilities(arcsinh_tilts: np.ndarray, row_indices: np.ndarray) -> np.ndarray:
        # On the arcsinh scale, the root finder searches a wide range of tilts in few iterations.
        return compute_softmax(logits[row_indices] + np.outer(np.sinh(arcsinh_tilts), positions))

    def compute_mean_error(arcsinh_tilts: np.ndarray, row_indices: np.ndarray) -> np.ndarray:
        return compute_probabilities(arcsinh_tilts, row_indices) @ positions - means[row_indices]

    row_indices = np.arange(len(means))
    root = find_root(
        compute_mean_error, TILT_BRACKET, args=(row_indices,), tolerances={"fatol": TILT_TOLERANCE}
    )
    return compute_probabilities(root.x, row_indices)


def _select_calibration_rows(validation_scores: np.ndarray, level_count: int) -> np.ndarray:
    """Return evenly spaced indices of the rows that have a validation score."""
    row_indices = np.flatnonzero(~np.isnan(validation_scores))
    max_rows = min(MAX_CALIBRATION_ROWS, MAX_CALIBRATION_CELLS // level_count)
    stride = 1 + len(row_indices) // max_rows
    return row_indices[::stride]


class Ordinal(Binomial):
    """Ratings that are fitted by the binomial loss, and predicted as the mean of calibrated probabilities."""

    def _convert_logits(self, logits: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the level probabilities for the level logits."""
        return compute_softmax(logits)

    def fit_distribution(self, data: CalibrationData) -> Self:
        """Return a copy with the centrality regression and the multinomial logit fitted to `data`."""
        level_count = len(self.levels)
        normalized_ratings = self.normalize_target(data.y)
        level_indices = np.rint(normalized_ratings * (level_count - 1)).astype(int)
        word_weights, centrality = fit_centrality(data.X, normalized_ratings, expit(data.scores))

        row_indices = _select_calibration_rows(data.validation_scores, level_count)
        scores = data.validation_scores[row_indices]
        covariates = build_level_covariates(scores, centrality[row_indices])
        one_hot_levels = np.eye(level_count)[level_indices[row_indices]]
        level_weights = fit_level_weights(one_hot_levels, covariates)

        # Tilting changes the predicted count of each level. The intercepts restore the observed counts.
        observed_counts = one_hot_levels.sum(axis=0)
        for _ in range(INTERCEPT_CORRECTIONS):
            logits = compute_level_logits(level_weights, covariates)
            predicted_counts = self._convert_logits(logits, scores).sum(axis=0)
            level_weights[-level_count:] += np.log((observed_counts + 1) / (predicted_counts + 1))

        distribution_params = {
            "word_weights": word_weights,
            "level_weights": level_weights,
            "marginal_probabilities": np.bincount(level_indices, minlength=level_count) / len(level_indices),
        }
        return replace(self, distribution_params=distribution_params)

    def predict_probabilities(self, scores: np.ndarray, X: sparse.csr_matrix) -> np.ndarray:
        """Return the calibrated probabilities. A row with no words gets the training frequencies."""
        params = self.distribution_params
        covariates = build_level_covariates(scores, X @ params["word_weights"])
        probabilities = self._convert_logits(
            compute_level_logits(params["level_weights"], covariates), scores
        )
        has_words = np.diff(X.indptr) > 0
        return np.where(has_words[:, None], probabilities, params["marginal_probabilities"])

    def predict(self, scores: np.ndarray, X: sparse.csr_matrix) -> np.ndarray:
        """Return the mean of the calibrated probabilities."""
        return self.predict_probabilities(scores, X) @ self.levels


class CalibratedBinomial(Ordinal):
    """Ratings predicted as the binomial's mean, with calibrated probabilities tilted to that mean."""

    def _convert_logits(self, logits: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return tilt_to_mean(logits, expit(scores))

    def predict(self, scores: np.ndarray, X: sparse.csr_matrix) -> np.ndarray:
        """Return the binomial's mean."""
        return self.compute_mean(scores)
