"""The polarity of phrases: a prior's score, adapted with weights that the table's own ratings supervise.

The adaptation uses repeated two-fold cross-fitting. Each repeat assigns every possible text to one of two
folds, and scores a fold with the other fold's weights, so that no review's rating affects its own polarity.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from scipy.sparse.linalg import lsqr
from sklearn.preprocessing import normalize

from replicate.utils.parallel import map_threaded

#: The proportion of counted complaints that were right in the aspects chapter's model-labelled sample.
COMPLAINT_PRECISION = 0.49
#: The odd multipliers that hash a text to a fold, one for each repeat.
FOLD_KEYS = np.random.default_rng(0).integers(2**63, size=3, dtype=np.uint64) * 2 + 1
FOLD_COUNT = 2
#: A word's scale is its reviews' mean centred rating, shrunk by this many reviews, plus a minimum.
SCALE_PRIOR_COUNT = 10
MIN_WORD_SCALE = 0.05
RIDGE_DAMPING = 0.6
SOLVER_TOLERANCE = 1e-4
MIN_STD = 1e-12  # below which scores count as constant
#: The prior score at which the adaptation's weight has fallen to 1/e.
CONFIDENT_PRIOR_SCORE = 0.5
CONTRAST_WEIGHT = 0.6


def assign_folds(text_hashes: np.ndarray, fold_keys: np.ndarray) -> np.ndarray:
    """Return texts by repeats: each text's fold, 0 or 1. Copies of a text share it, in any table."""
    return ((text_hashes[:, None] * fold_keys) >> np.uint64(63)).astype(np.int8)


def fit_term_weights(review_terms: sparse.csr_matrix, ratings: np.ndarray) -> np.ndarray:
    """Fit a ridge regression of centred ratings on terms, each scaled by its reviews' mean rating."""
    mean_ratings = review_terms.T @ ratings / (review_terms.getnnz(axis=0) + SCALE_PRIOR_COUNT)
    scales = np.abs(mean_ratings) + MIN_WORD_SCALE
    scaled_terms = normalize(review_terms @ sparse.diags(scales), copy=False)
    design = sparse.hstack([scaled_terms, sparse.csr_matrix(np.ones((len(ratings), 1)))], "csr")
    solution = lsqr(design, ratings, damp=RIDGE_DAMPING, atol=SOLVER_TOLERANCE, btol=SOLVER_TOLERANCE)[0]
    return scales * solution[:-1]


def fit_vector_weights(review_vectors: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    """Fit a ridge regression of centred ratings on the mean of each review's encoded phrases."""
    gram = review_vectors.T @ review_vectors
    return np.linalg.solve(gram + np.eye(len(gram)), review_vectors.T @ ratings)


def cross_fit_weights(
    fit_weights: Callable[[Any, np.ndarray], np.ndarray],
    features: sparse.csr_matrix | np.ndarray,
    ratings: np.ndarray,
    folds: np.ndarray,
) -> np.ndarray:
    """Return weights as features by folds by repeats. A fold's weights are fitted to the other fold."""

    def fit_other_fold(task: tuple[int, int]) -> np.ndarray:
        fold, repeat = task
        rows = folds[:, repeat] != fold
        if not rows.any():
            return np.zeros(features.shape[1])
        return fit_weights(features[rows], (ratings[rows] - ratings[rows].mean()) / ratings.std())

    shape = (FOLD_COUNT, folds.shape[1])
    return np.column_stack(map_threaded(fit_other_fold, list(np.ndindex(shape)))).reshape(-1, *shape)


def score_out_of_fold(
    features: sparse.csr_matrix | np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Return each row's score under its own fold's weights, averaged over the repeats."""
    return np.where(folds, features @ weights[:, 1], features @ weights[:, 0]).mean(axis=1)


def pool_review_scores(scores: np.ndarray, review_indices: np.ndarray) -> np.ndarray:
    """Return the sum of each review's phrase scores, divided by the square root of their number."""
    return np.bincount(review_indices, scores) / np.sqrt(np.bincount(review_indices))


def fit_adaptation_scale(
    prior_scores: np.ndarray, adaptation_scores: np.ndarray, ratings: np.ndarray
) -> float:
    """Return the adaptation's share, from 0 to 1, of a non-negative regression of ratings on both scores."""
    design = np.column_stack([prior_scores, adaptation_scores])
    coefficients, _ = nnls(design - design.mean(axis=0), ratings - ratings.mean())
    return float(coefficients[1] / (coefficients.sum() + MIN_STD))


def combine_scores(prior_scores: np.ndarray, adaptation_scores: np.ndarray) -> np.ndarray:
    """Add the adaptation where the prior is unsure. Ratings cannot reverse what the words plainly say."""
    return prior_scores + adaptation_scores * np.exp(-((prior_scores / CONFIDENT_PRIOR_SCORE) ** 2))


def apply_contrast(scores: np.ndarray, second_indices: np.ndarray) -> np.ndarray:
    """Move each unsure side of a contrast, as in "clean but small", away from the other side's polarity."""
    shifts = np.zeros(len(scores))
    shifts[second_indices] -= np.tanh(scores[second_indices - 1])
    shifts[second_indices - 1] -= np.tanh(scores[second_indices])
    return combine_scores(scores, CONTRAST_WEIGHT * shifts)


def convert_to_sentiment(scores: np.ndarray) -> np.ndarray:
    """Map a sum of scores to a sentiment from −1 to 1."""
    return np.tanh(scores / 2)


def aggregate_by_review(
    mentions: sparse.csr_matrix, scores: np.ndarray, review_indices: np.ndarray, review_count: int
) -> np.ndarray:
    """Return reviews by aspects: the sentiment of the phrases that mention each, or NaN if none does."""
    phrase_indices, aspect_indices = mentions.nonzero()
    cells = review_indices[phrase_indices] * mentions.shape[1] + aspect_indices
    sentiments = np.full(review_count * mentions.shape[1], np.nan)
    sentiments[cells] = convert_to_sentiment(np.bincount(cells, scores[phrase_indices])[cells])
    return sentiments.reshape(review_count, mentions.shape[1])
