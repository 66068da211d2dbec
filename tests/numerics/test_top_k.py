"""The sparse top-k kernels with which Ranker and Popularity select items."""

import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from replicate.numerics.top_k import find_largest_terms, find_top_products, keep_top_k


def draw_matrices(seed):
    """Draw the factors A and B, with many ties and zeros, and a mask of excluded entries of A @ B."""
    rng = np.random.default_rng(seed)
    shapes = [(5, 4), (4, 7), (5, 7)]
    A, B, C = (rng.integers(3, size=shape) * (rng.random(shape) < 0.6) for shape in shapes)
    return A, B, C > 1


@given(st.integers(0, 10**6), st.integers(1, 9))
def test_find_top_products_equals_a_dense_sort(seed, k):
    A, B, is_excluded = draw_matrices(seed)
    columns, values = find_top_products(
        sparse.csr_array(A), sparse.csr_array(B), k, sparse.csr_array(is_excluded)
    )
    for row, scores in enumerate(np.where(is_excluded, 0, A @ B)):
        expected = [column for column in np.argsort(-scores, kind="stable")[:k] if scores[column]]
        assert list(columns[row]) == expected + [-1] * (k - len(expected))
        np.testing.assert_allclose(values[row, : len(expected)], scores[expected])


@given(st.integers(0, 10**6), st.integers(1, 9))
def test_find_largest_terms_equals_a_dense_argmax(seed, k):
    A, B, _ = draw_matrices(seed)
    term_count = 3
    columns, _ = find_top_products(sparse.csr_array(A), sparse.csr_array(B), k)
    term_indices = find_largest_terms(sparse.csr_array(A), sparse.csr_array(B), columns, term_count)
    for row, rank in np.argwhere(columns >= 0):
        terms = (A[row] * B[:, columns[row, rank]])[:term_count]
        assert term_indices[row, rank] == (terms.argmax() if terms.any() else -1)


def test_keep_top_k_does_not_allocate_k_entries_for_short_rows():
    row_count = 100_000
    k = 200
    bytes_per_entry = 12
    matrix = keep_top_k(sparse.eye_array(row_count, 50, format="csr"), 1)
    tracemalloc.start()
    assert (keep_top_k(matrix, k) != matrix).nnz == 0
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < row_count * k * bytes_per_entry / 4
