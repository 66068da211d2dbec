import autograd.numpy as anp
import numpy as np
import pytest
from checks import assert_gradient
from scipy import sparse

from replicate.numerics.sparse import RowBlocks, multiply_sparse


@pytest.fixture(scope="module")
def matrix():
    """A matrix with enough entries to be partitioned into several blocks."""
    matrix = sparse.random_array((90_000, 6), density=0.5, rng=np.random.default_rng(0)).tocsr()
    assert len(RowBlocks(matrix).blocks) > 1
    return matrix


@pytest.fixture
def dense():
    return np.random.default_rng(1).normal(size=(6, 2))


def test_multiply_sparse_matches_dense_product(matrix, dense):
    actual = multiply_sparse(RowBlocks(matrix), dense)
    np.testing.assert_allclose(actual, matrix.toarray() @ dense, atol=1e-12)


def test_multiply_sparse_gradient_matches_finite_differences(matrix, dense):
    row_blocks = RowBlocks(matrix)
    assert_gradient(lambda x: anp.sin(multiply_sparse(row_blocks, x)).mean(), dense)
