"""The effect of each aspect's complaints and praise on the rating, from one regression on all aspects."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from replicate.numerics.sparse import build_group_matrix

#: A sentiment beyond this, either way, is a complaint or praise. Within it, the aspect is only mentioned.
POLARITY_THRESHOLD = 0.2
#: A sentiment beyond this is taken to be classified correctly.
CERTAIN_SENTIMENT = 0.35
#: The candidates for the probability that a sentiment just beyond POLARITY_THRESHOLD is classified correctly.
THRESHOLD_PRECISIONS = (1.0, 0.7, 0.4)
MIN_SUPPORT = 5  # distinct texts behind an effect, and items behind an interval that is clustered by item
MIN_POOLED_EFFECTS = 3
SIGNIFICANCE_LEVEL = 0.05  # for the whole table
CONFIDENCE_QUANTILE = 0.975
MAX_ITEM_CORRELATION = 0.9
#: Added to the diagonal of the Gram matrix, so that collinear columns get a vast variance and no error.
RIDGE_PENALTY = 1e-6
MIN_STANDARD_ERROR = 1e-9


class RatedReviews(NamedTuple):
    """The inputs of the regression besides the aspects' sentiments, with a row for each review."""

    ratings: np.ndarray
    other_sentiments: np.ndarray  # about the subjects that no aspect covers
    item_indices: np.ndarray
    text_indices: np.ndarray  # equal for copies, which have the same text and rating


def build_design_matrix(
    sentiments: np.ndarray, other_sentiments: np.ndarray, threshold_precision: float
) -> np.ndarray:
    """Return columns for each aspect's complaint, its praise and its neutral mention, then two controls.

    A complaint or praise enters with the probability that it is classified correctly, which rises linearly
    from `threshold_precision` to 1 (regression calibration). The remainder counts as a neutral mention.
    """
    precisions = np.interp(
        np.abs(sentiments), [POLARITY_THRESHOLD, CERTAIN_SENTIMENT], [threshold_precision, 1]
    )
    complaints = np.where(sentiments < -POLARITY_THRESHOLD, precisions, 0)
    praise = np.where(sentiments > POLARITY_THRESHOLD, precisions, 0)
    neutral = ~np.isnan(sentiments) - complaints - praise
    return np.column_stack([complaints, praise, neutral, other_sentiments, np.ones(len(sentiments))])


def solve_least_squares(design: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients, and the inverse of the Gram matrix."""
    inverse = np.linalg.inv(design.T @ design + RIDGE_PENALTY * np.eye(design.shape[1]))
    return inverse @ (design.T @ targets), inverse


def _compute_residuals(design: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return targets - design @ solve_least_squares(design, targets)[0]


def _select_design_matrix(sentiments: np.ndarray, reviews: RatedReviews) -> np.ndarray:
    """Return the design matrix of the precision in THRESHOLD_PRECISIONS that fits the ratings best."""
    designs = (
        build_design_matrix(sentiments, reviews.other_sentiments, precision)
        for precision in THRESHOLD_PRECISIONS
    )
    return min(designs, key=lambda design: _compute_residuals(design, reviews.ratings).var())


def _demean_by_item(columns: np.ndarray, residuals: np.ndarray, item_indices: np.ndarray) -> np.ndarray:
    """Subtract the part of each item's means that a random intercept for the item explains."""
    counts = np.bincount(item_indices)
    sums = np.bincount(item_indices, residuals)
    covariance = (sums @ sums - residuals @ residuals) / max(counts @ (counts - 1), 1)
    correlation = np.clip(covariance / (residuals.var() + MIN_STANDARD_ERROR), 0, MAX_ITEM_CORRELATION)
    fractions = 1 - 1 / np.sqrt(1 + counts * correlation / (1 - correlation))
    subtracted_means = (build_group_matrix(item_indices) @ columns) * (fractions / counts)[:, None]
    return columns - subtracted_means[item_indices]


def _fit_regression(
    sentiments: np.ndarray, reviews: RatedReviews
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each coefficient, the half-width of its 95% interval, and its p-value.

    The interval is the widest of three: unclustered, clustered by copies of a text, and clustered by item.
    """
    raw_design = _select_design_matrix(sentiments, reviews)
    raw_residuals = _compute_residuals(raw_design, reviews.ratings)
    columns = _demean_by_item(
        np.column_stack([raw_design, reviews.ratings]), raw_residuals, reviews.item_indices
    )
    design = columns[:, :-1]
    targets = columns[:, -1]
    coefficients, inverse = solve_least_squares(design, targets)
    degrees_of_freedom = max(len(targets) - raw_design.any(axis=0).sum(), 1)
    residuals = (targets - design @ coefficients) * np.sqrt(len(targets) / degrees_of_freedom)
    influences = design @ inverse * residuals[:, None]

    clusterings = [build_group_matrix(reviews.text_indices), build_group_matrix(reviews.item_indices)]
    text_support, item_support = [(clusters @ raw_design > 0).sum(axis=0) for clusters in clusterings]
    support = np.array([text_support, text_support, item_support])
    variances = [np.diag(inverse) * np.mean(residuals**2)]
    variances += [((clusters @ influences) ** 2).sum(axis=0) for clusters in clusterings]
    errors = np.where(support >= MIN_SUPPORT, np.sqrt(variances) + MIN_STANDARD_ERROR, np.nan)
    half_widths = np.fmax.reduce(stdtrit(support - 1, CONFIDENCE_QUANTILE) * errors)
    p_values = np.fmax.reduce(2 * stdtr(support - 1, -np.abs(coefficients) / errors))
    return np.where(text_support >= MIN_SUPPORT, coefficients, np.nan), half_widths, p_values


def shrink_effects(effects: np.ndarray, half_widths: np.ndarray) -> np.ndarray:
    """Return empirical Bayes estimates, each within its interval, with DerSimonian and Laird's variance."""
    is_known = np.isfinite(effects + half_widths)
    if is_known.sum() < MIN_POOLED_EFFECTS:
        return effects
    estimates = effects[is_known]
    variances = (half_widths[is_known] / ndtri(CONFIDENCE_QUANTILE)) ** 2
    weights = 1 / variances
    heterogeneity = weights @ (estimates - np.average(estimates, weights=weights)) ** 2
    excess = max(heterogeneity - (len(estimates) - 1), 0)
    between_variance = excess / (weights.sum() - weights @ weights / weights.sum())
    mean = np.average(estimates, weights=1 / (variances + between_variance))
    shifts = np.zeros(len(effects))
    shifts[is_known] = (mean - estimates) * variances / (variances + between_variance)
    return effects + np.clip(shifts, -half_widths, half_widths)


def estimate_effects(sentiments: np.ndarray, reviews: RatedReviews | None) -> dict[str, np.ndarray]:
    """Return the numeric columns of `Aspects.aspects`. Without `reviews`, every effect is NaN."""
    aspect_count = sentiments.shape[1]
    estimates = np.full((3, 2 * aspect_count), np.nan)
    if reviews is not None:
        estimates = np.array(_fit_regression(sentiments, reviews))[:, : 2 * aspect_count]
    coefficients, half_widths, p_values = estimates.reshape(3, 2, aspect_count)
    is_significant = p_values * np.isfinite(p_values).sum() < SIGNIFICANCE_LEVEL  # Bonferroni's correction
    table = {
        "complaints": (sentiments < -POLARITY_THRESHOLD).mean(axis=0),
        "praise": (sentiments > POLARITY_THRESHOLD).mean(axis=0),
    }
    for row, (polarity, sign) in enumerate([("complaint", -1), ("praise", 1)]):
        table[f"{polarity}_effect"] = shrink_effects(coefficients[row], half_widths[row])
        table[f"{polarity}_low"] = coefficients[row] - half_widths[row]
        table[f"{polarity}_high"] = coefficients[row] + half_widths[row]
        table[f"{polarity}_clear"] = is_significant[row] & (sign * coefficients[row] > 0)
    table["stars_lost"] = -table["complaints"] * table["complaint_effect"]
    table["stars_earned"] = table["praise"] * table["praise_effect"]
    return table
