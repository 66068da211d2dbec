"""Validation folds that keep identical TF-IDF rows together.

`data.duplicates` and `data.splitting` compare the raw texts and users of a table. The functions here have
only the TF-IDF matrix, in which texts with the same word counts are identical.
"""

import numpy as np
import pandas as pd
from scipy import sparse

FOLD_COUNT = 5
MIN_DISTINCT_ROWS = 4 * FOLD_COUNT  # with fewer distinct rated rows, no row is held out
SUFFICIENT_VALIDATION_ROWS = 2000  # folds are added until they hold about this many rows
PROJECTION_DECIMALS = 10  # rows are identical if their projections agree to this many decimals


def factorize_rows(X: sparse.csr_matrix) -> np.ndarray:
    """Return an integer id for each row, in order of first appearance. Identical rows share an id."""
    # Distinct rows almost surely have distinct projections on a fixed pseudo-random direction.
    direction = np.sin(np.arange(1, X.shape[1] + 1))
    projections = (X @ direction).round(PROJECTION_DECIMALS)
    row_ids, _ = pd.factorize(projections)
    return row_ids


def build_validation_masks(X: sparse.csr_matrix, is_rated: np.ndarray, seed: int | None) -> list[np.ndarray]:
    """Return a boolean row mask for each validation fold. Identical rows are in the same fold.

    A large `X` gets only the first folds, and one with too few distinct rated rows gets none.
    """
    rated_row_ids = factorize_rows(X)[is_rated]
    row_ids, distinct_ids = pd.factorize(rated_row_ids)  # consecutive from 0
    if len(distinct_ids) < MIN_DISTINCT_ROWS:
        return []
    shuffled_ids = np.random.default_rng(seed).permutation(len(distinct_ids))
    fold_indices = np.full(len(is_rated), -1)
    fold_indices[is_rated] = shuffled_ids[row_ids] % FOLD_COUNT
    fold_size = is_rated.sum() / FOLD_COUNT
    return [
        fold_indices == fold for fold in range(FOLD_COUNT) if fold * fold_size < SUFFICIENT_VALIDATION_ROWS
    ]
