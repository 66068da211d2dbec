"""Fold-in: a new user's parameters from their ratings, without refitting the model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd


def fold_in_user(
    ratings: pd.Series,
    nonpersonalized_predictions: np.ndarray,
    item_factors: np.ndarray,
    penalties: Mapping[str, float | np.ndarray],
) -> tuple[float, np.ndarray]:
    """Minimise the rating loss over one user's b_u and p_u, which is a ridge regression.

    Parameters
    ----------
    ratings
        The user's ratings, indexed by item index.
    nonpersonalized_predictions
        The non-personalised prediction for every item.
    item_factors
        q, items by factors.
    penalties
        λ for "b_u" and for "p". A parameter whose λ is infinite is disabled, and stays at zero.

    Returns
    -------
    user_bias, user_factors
        b_u and p_u.
    """
    factor_penalties = np.broadcast_to(penalties["p"], item_factors.shape[1])
    coefficient_penalties = np.append(penalties["b_u"], factor_penalties)
    is_enabled = np.isfinite(coefficient_penalties)
    design_matrix = np.column_stack([np.ones(len(ratings)), item_factors[ratings.index]]) * is_enabled
    penalty_matrix = np.diag(np.where(is_enabled, coefficient_penalties, 1))
    residuals = ratings.to_numpy() - nonpersonalized_predictions[ratings.index]
    gram_matrix = design_matrix.T @ design_matrix + penalty_matrix
    coefficients = np.linalg.lstsq(gram_matrix, design_matrix.T @ residuals)[0]
    return coefficients[0], coefficients[1:]
