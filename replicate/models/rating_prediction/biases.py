"""The minimiser of Eq. 3 without factors, by alternating least squares, with λ by empirical Bayes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from replicate.models.rating_prediction.objective import Penalties, Ratings, without_factors
from replicate.numerics.adam import Weights

MAX_ITERATIONS = 500
#: The solver stops when no bias changes by more than this many standard deviations of the ratings.
BIAS_TOLERANCE = 1e-3
#: The values of λ that empirical Bayes compares: 1024 down to 1/8, with eight values per halving.
PENALTY_GRID = 2 ** np.arange(10, -3.01, -0.125)
#: Empirical Bayes rounds weighted rating counts to multiples of 1 / BINS_PER_COUNT, and groups equal ones.
BINS_PER_COUNT = 4
#: Likelihoods are rounded to this many decimals, so that near ties resolve identically on every machine.
LIKELIHOOD_DECIMALS = 6
#: The lower bound of divisors and of arguments of logarithms.
EPSILON = 1e-12
#: Below this curvature per unit of sample weight, α is not identifiable (λ = 0) and stays at the mean.
MIN_OFFSET_CURVATURE = 1e-9


class _RatingSummary(NamedTuple):
    """Totals over all ratings."""

    n_ratings: int
    total_weight: float
    sum_of_squares: float  # weighted, about the mean rating


@dataclass
class _BiasBlock:
    """The biases of all users, or of all items, with their sufficient statistics."""

    counts: np.ndarray  # the weighted number of ratings of each user or item
    rating_sums: np.ndarray  # the weighted sum of its mean-centred ratings
    weight_matrix: sparse.sparray  # sample weights: a row per bias here, a column per bias of the other block
    biases: np.ndarray
    penalty: float
    is_penalty_fixed: bool


def fit_regularized_biases(
    ratings: Ratings, reg_user: float | None = None, reg_item: float | None = None
) -> tuple[Weights, Penalties]:
    """Minimise Σ (r − α − b_u − b_i)² + reg_user ‖b_u‖² + reg_item ‖b_i‖².

    Each iteration solves exactly for the item biases, then for the user biases. A penalty that is None is
    re-estimated by empirical Bayes before each solve.
    """
    mean = ratings.compute_mean()
    sample_weight = ratings.get_sample_weight()
    centered = ratings.values - mean
    summary = _RatingSummary(len(ratings), sample_weight.sum(), (sample_weight * centered**2).sum())
    users, items = _build_blocks(ratings, centered, reg_user, reg_item)
    tolerance = BIAS_TOLERANCE * np.sqrt(summary.sum_of_squares / summary.total_weight)

    centered_alpha = 0.0  # α minus the mean rating
    for _ in range(MAX_ITERATIONS):
        max_change = 0.0
        for block, fixed_block in ((items, users), (users, items)):
            residual_sums = block.rating_sums - block.weight_matrix @ fixed_block.biases
            if not block.is_penalty_fixed:
                block.penalty = _estimate_penalty(
                    block.counts, residual_sums, fixed_block, centered_alpha, summary
                )
            centered_alpha, biases = _solve_block(block, residual_sums, fixed_block, summary.total_weight)
            max_change = max(max_change, np.abs(biases - block.biases).max(initial=0))
            block.biases = biases
        if max_change <= tolerance:
            break
    w = without_factors(mean + centered_alpha, users.biases, items.biases)
    return w, Penalties(b_u=users.penalty, b_i=items.penalty)


def _build_blocks(
    ratings: Ratings, centered: np.ndarray, reg_user: float | None, reg_item: float | None
) -> tuple[_BiasBlock, _BiasBlock]:
    """Return the user block and the item block, with zero biases, given the mean-centred ratings."""
    sample_weight = ratings.get_sample_weight()
    weighted_ratings = sample_weight * centered
    weight_matrix = ratings.build_matrix(sample_weight)
    n_users, n_items = ratings.shape
    users = _BiasBlock(
        counts=ratings.sum_by_user(sample_weight),
        rating_sums=ratings.sum_by_user(weighted_ratings),
        weight_matrix=weight_matrix,
        biases=np.zeros(n_users),
        penalty=float(reg_user or 0),
        is_penalty_fixed=reg_user is not None,
    )
    items = _BiasBlock(
        counts=ratings.sum_by_item(sample_weight),
        rating_sums=ratings.sum_by_item(weighted_ratings),
        weight_matrix=weight_matrix.T,
        biases=np.zeros(n_items),
        penalty=float(reg_item or 0),
        is_penalty_fixed=reg_item is not None,
    )
    return users, items


def _solve_block(
    block: _BiasBlock, residual_sums: np.ndarray, fixed_block: _BiasBlock, total_weight: float
) -> tuple[float, np.ndarray]:
    """Return the optimal α and biases of `block`, given the biases of `fixed_block`.

    Each bias is (residual sum − α · count) / (count + λ). Substituting that into the loss leaves a
    quadratic in α alone. Alternating between α and the biases would converge very slowly.
    """
    shrinkage = 1 / np.maximum(block.counts + block.penalty, EPSILON)
    curvature = total_weight - (block.counts**2 * shrinkage).sum()
    centered_alpha = 0.0
    if curvature > MIN_OFFSET_CURVATURE * total_weight:
        fixed_bias_sum = (fixed_block.counts * fixed_block.biases).sum()
        centered_alpha = -(fixed_bias_sum + (block.counts * shrinkage * residual_sums).sum()) / curvature
    return centered_alpha, (residual_sums - centered_alpha * block.counts) * shrinkage


def _estimate_penalty(
    counts: np.ndarray,
    residual_sums: np.ndarray,
    fixed_block: _BiasBlock,
    centered_alpha: float,
    summary: _RatingSummary,
) -> float:
    """Return the λ in PENALTY_GRID that maximises one block's marginal likelihood.

    With biases drawn from N(0, σ²/λ) and the noise variance σ² profiled out, −2 log-likelihood is about
    n log(minimum loss) + Σ log(1 + count / λ) + fixed_dof · log(1 − dof / n), where n is the number of
    ratings, and dof and fixed_dof are the effective degrees of freedom of this block and of `fixed_block`.
    """
    bin_indices = np.rint(counts * BINS_PER_COUNT).astype(int)
    histogram = np.bincount(bin_indices)
    occupied_bins = np.flatnonzero(histogram)
    multiplicities = histogram[occupied_bins]
    distinct_counts = occupied_bins / BINS_PER_COUNT
    squared_sums = np.bincount(bin_indices, (residual_sums - centered_alpha * counts) ** 2)[occupied_bins]

    penalties = PENALTY_GRID[:, None]
    loss_reduction = (squared_sums / (distinct_counts + penalties)).sum(axis=1)
    minimum_loss = np.maximum(
        _compute_block_loss(fixed_block, centered_alpha, summary) - loss_reduction, EPSILON
    )
    log_determinant = (multiplicities * np.log1p(distinct_counts / penalties)).sum(axis=1)
    dof = (multiplicities * distinct_counts / (distinct_counts + penalties)).sum(axis=1)
    dof_correction = _compute_degrees_of_freedom(fixed_block) * np.log1p(-dof / summary.n_ratings)
    deviance = summary.n_ratings * np.log(minimum_loss) + log_determinant + dof_correction
    return float(PENALTY_GRID[np.argmin(deviance.round(LIKELIHOOD_DECIMALS))])


def _compute_block_loss(block: _BiasBlock, centered_alpha: float, summary: _RatingSummary) -> float:
    """Return Σ (r − α − b)² + λ ‖b‖² for the biases b of `block` alone, from sufficient statistics."""
    bias_sum = (block.counts * block.biases).sum()
    offset_terms = centered_alpha * (centered_alpha * summary.total_weight + 2 * bias_sum)
    bias_terms = block.biases * ((block.counts + block.penalty) * block.biases - 2 * block.rating_sums)
    return summary.sum_of_squares + offset_terms + bias_terms.sum()


def _compute_degrees_of_freedom(block: _BiasBlock) -> float:
    """Return the effective degrees of freedom Σ count / (count + λ), or 0 before the block is fitted."""
    if not block.biases.any():
        return 0.0
    return (block.counts / (block.counts + block.penalty + EPSILON)).sum()
