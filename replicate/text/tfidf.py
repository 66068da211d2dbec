"""Sublinear TF-IDF weights."""

import numpy as np
from scipy import sparse


def apply_sublinear_tfidf(counts: sparse.csr_matrix, idf: np.ndarray) -> None:
    """Replace each stored count with (1 + log count) × its word's `idf`, in place and without sorting."""
    weights = np.log(counts.data, dtype=float)
    weights += 1
    weights *= idf[counts.indices]
    counts.data = weights
