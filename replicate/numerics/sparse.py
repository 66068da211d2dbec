"""Sparse products: sums within groups, and a multithreaded product as an autograd primitive."""

from typing import NamedTuple

import numpy as np
from autograd.extend import defvjp, primitive
from scipy import sparse

from replicate.utils.parallel import map_threaded, partition_rows

MAX_BLOCK_COUNT = 4  # each block allocates its own transposed product, and those are then summed


def build_group_matrix(group_indices: np.ndarray, group_count: int | None = None) -> sparse.csr_matrix:
    """Return the matrix whose product with another sums that one's rows within groups, numbered from 0."""
    row_count = len(group_indices)
    shape = (group_count or int(group_indices.max(initial=-1)) + 1, row_count)
    return sparse.csc_matrix((np.ones(row_count), group_indices, np.arange(row_count + 1)), shape).tocsr()


class _Block(NamedTuple):
    rows: slice
    matrix: sparse.csr_array | sparse.csr_matrix


class RowBlocks:
    """A CSR matrix partitioned into blocks of rows, each of which SciPy multiplies without the GIL.

    `squared_norm` is the squared Frobenius norm of the matrix.
    """

    def __init__(self, matrix: sparse.csr_array | sparse.csr_matrix) -> None:
        self.shape = matrix.shape
        self.squared_norm = float((matrix.data**2).sum())
        row_ranges = partition_rows(matrix.indptr, max_block_count=MAX_BLOCK_COUNT)
        self.blocks = [_Block(slice(start, stop), matrix[start:stop]) for start, stop in row_ranges]

    def multiply_transposed(self, dense: np.ndarray) -> np.ndarray:
        """Compute matrix.T @ dense."""
        products = map_threaded(lambda block: block.matrix.T @ dense[block.rows], self.blocks)
        return np.sum(products, axis=0)


@primitive
def multiply_sparse(matrix: RowBlocks, dense: np.ndarray) -> np.ndarray:
    """Compute matrix @ dense. Differentiable in `dense`."""
    dense = np.ascontiguousarray(dense)
    return np.concatenate(map_threaded(lambda block: block.matrix @ dense, matrix.blocks))


defvjp(multiply_sparse, lambda result, matrix, dense: matrix.multiply_transposed, argnums=[1])
