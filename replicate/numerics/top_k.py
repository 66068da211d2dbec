"""The k largest entries in each row of a product of sparse matrices, without materialising the product."""

import numpy as np
from scipy import sparse

from replicate.utils.compilation import compile_kernel
from replicate.utils.parallel import map_threaded, partition_rows

_CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices, data

MIN_TERM = 1e-300  # added to each term of a product, so that a visited column's sum is never 0
MIN_BLOCK_ENTRIES = 5000  # minimum number of entries of the left factor in one thread's task
MAX_BATCH_CELLS = 2_000_000  # bounds rows × k, the size of the dense result of one batch in `keep_top_k`


def _get_csr_arrays(matrix: sparse.csr_array) -> _CsrArrays:
    """Return the arrays of `matrix` in fixed dtypes, so that each kernel is compiled once."""
    return (
        matrix.indptr.astype(np.int64),
        np.asarray(matrix.indices, np.int32),
        np.asarray(matrix.data, float),
    )


@compile_kernel
def _ranks_lower(column: int, value: float, other_column: int, other_value: float) -> bool:
    """Test whether an entry has the lower value or, in a tie, the higher column index.

    Bitwise operators avoid branches, which the CPU would mispredict.
    """
    return (value < other_value) | ((value == other_value) & (column > other_column))


@compile_kernel
def _replace_heap_root(columns: np.ndarray, values: np.ndarray, size: int, column: int, value: float) -> None:
    """Replace the root of the min-heap in `columns[:size]` and `values[:size]`, and sift it down."""
    parent = 0
    child = 1
    while child < size:
        sibling = min(child + 1, size - 1)
        # Select the lower-ranked child without a branch.
        child += _ranks_lower(columns[sibling], values[sibling], columns[child], values[child])
        if not _ranks_lower(columns[child], values[child], column, value):
            break
        columns[parent] = columns[child]
        values[parent] = values[child]
        parent = child
        child = 2 * child + 1
    columns[parent] = column
    values[parent] = value


@compile_kernel
def _fill_top_products(
    A: _CsrArrays,
    B: _CsrArrays,
    excluded: _CsrArrays,
    column_count: int,
    first_row: int,
    top_columns: np.ndarray,
    top_values: np.ndarray,
) -> None:
    """Fill `top_columns` and `top_values` for the rows of A @ B that start at `first_row`."""
    a_indptr, a_indices, a_data = A
    b_indptr, b_indices, b_data = B
    excluded_indptr, excluded_indices, _ = excluded
    sums = np.zeros(column_count)
    visited = np.empty(column_count + 1, np.uint32)
    for offset in range(len(top_columns)):
        row = first_row + offset

        # Accumulate one row of the product (Gustavson 1978).
        visited_count = 0
        for a_entry in range(a_indptr[row], a_indptr[row + 1]):
            inner = a_indices[a_entry]
            weight = a_data[a_entry]
            for b_entry in range(np.uint64(b_indptr[inner]), np.uint64(b_indptr[inner + 1])):
                column = np.uint32(b_indices[b_entry])
                visited[visited_count] = column
                visited_count += sums[column] == 0  # branchless append
                sums[column] += weight * b_data[b_entry] + MIN_TERM
        for excluded_column in excluded_indices[excluded_indptr[row] : excluded_indptr[row + 1]]:
            sums[excluded_column] = 0

        # Select the largest sums with a min-heap, and reset the accumulator.
        heap_columns = top_columns[offset]
        heap_values = top_values[offset]
        heap_size = min(visited_count, len(heap_columns))
        for column in visited[:visited_count]:
            if _ranks_lower(heap_columns[0], heap_values[0], np.int64(column), sums[column]):
                _replace_heap_root(heap_columns, heap_values, heap_size, np.int64(column), sums[column])
            sums[column] = 0

        # Heapsort into descending order.
        for last in range(heap_size - 1, 0, -1):
            last_column = heap_columns[last]
            last_value = heap_values[last]
            heap_columns[last] = heap_columns[0]
            heap_values[last] = heap_values[0]
            _replace_heap_root(heap_columns, heap_values, last, np.int64(last_column), last_value)


def find_top_products(
    A: sparse.csr_array, B: sparse.csr_array, k: int, excluded: sparse.csr_array | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Find the columns and values of the `k` largest entries in each row of A @ B, for positive A and B.

    Both results have shape (n_rows, k), in descending order of value with ties broken by the lower column.
    Entries stored in `excluded` are skipped. A row with fewer than `k` entries is padded with column -1.
    """
    row_count = A.shape[0]
    if excluded is None:
        excluded = sparse.csr_array((row_count, 1))
    columns = np.full((row_count, k), -1, np.int32)
    values = np.zeros((row_count, k))
    a_arrays = _get_csr_arrays(A)
    b_arrays = _get_csr_arrays(B)
    excluded_arrays = _get_csr_arrays(excluded)

    def fill_block(row_range: tuple[int, int]) -> None:
        start, stop = row_range
        _fill_top_products(
            a_arrays, b_arrays, excluded_arrays, B.shape[1], start, columns[start:stop], values[start:stop]
        )

    map_threaded(fill_block, partition_rows(A.indptr, min_block_entries=MIN_BLOCK_ENTRIES))
    return columns, values


def multiply_top_k(
    A: sparse.csr_array, B: sparse.csr_array, k: int, excluded: sparse.csr_array | None = None
) -> sparse.csr_array:
    """Return the entries that `find_top_products` selects as a sparse matrix with the shape of A @ B."""
    columns, values = find_top_products(A, B, k, excluded)
    is_stored = columns >= 0
    indptr = np.append(0, is_stored.sum(axis=1).cumsum()).astype(np.int32)
    return sparse.csr_array((values[is_stored], columns[is_stored], indptr), (len(columns), B.shape[1]))


def keep_top_k(A: sparse.csr_array, k: int) -> sparse.csr_array:
    """Keep the `k` largest entries of each row of `A`.

    Rows are processed in batches, since each one allocates `k` cells however few entries it has.
    """
    k = min(k, np.diff(A.indptr).max(initial=1))
    batch_size = 1 + MAX_BATCH_CELLS // k
    pruned_batches = []
    for start in range(0, max(A.shape[0], 1), batch_size):
        batch = A[start : start + batch_size]
        identity = sparse.eye_array(batch.shape[0], format="csr")
        pruned_batches.append(multiply_top_k(identity, batch, k))
    return sparse.vstack(pruned_batches, format="csr")


@compile_kernel
def _find_block_largest_terms(
    A: _CsrArrays, B: _CsrArrays, column_count: int, inner_limit: int, first_row: int, columns: np.ndarray
) -> np.ndarray:
    """Compute `find_largest_terms` for the rows of `A` that start at `first_row`."""
    a_indptr, a_indices, a_data = A
    b_indptr, b_indices, b_data = B
    inner_indices = np.full(columns.shape, -1, np.int32)
    rank_by_column = np.full(column_count + 1, -1, np.int32)  # the padding column -1 maps to the last cell
    for offset in range(len(columns)):
        row = first_row + offset
        largest_terms = np.zeros(columns.shape[1])
        for index, column in enumerate(columns[offset]):
            rank_by_column[column] = index
        for a_entry in range(a_indptr[row], a_indptr[row + 1]):
            inner = a_indices[a_entry]
            if inner >= inner_limit:
                continue
            for b_entry in range(np.uint64(b_indptr[inner]), np.uint64(b_indptr[inner + 1])):
                rank = rank_by_column[np.uint32(b_indices[b_entry])]
                if rank >= 0 and a_data[a_entry] * b_data[b_entry] > largest_terms[rank]:
                    largest_terms[rank] = a_data[a_entry] * b_data[b_entry]
                    inner_indices[offset, rank] = inner
        for column in columns[offset]:
            rank_by_column[column] = -1
    return inner_indices


def find_largest_terms(
    A: sparse.csr_array, B: sparse.csr_array, columns: np.ndarray, inner_limit: int
) -> np.ndarray:
    """For each row r and each j in `columns[r]`, find the m < `inner_limit` that maximises A[r, m] B[m, j].

    The result has the shape of `columns`, with -1 where no such term is positive.
    """
    a_arrays = _get_csr_arrays(A)
    b_arrays = _get_csr_arrays(B)

    def search_block(row_range: tuple[int, int]) -> np.ndarray:
        start, stop = row_range
        return _find_block_largest_terms(
            a_arrays, b_arrays, B.shape[1], inner_limit, start, columns[start:stop]
        )

    return np.concatenate(
        map_threaded(search_block, partition_rows(A.indptr, min_block_entries=MIN_BLOCK_ENTRIES))
    )


def normalize_sparse_rows(A: sparse.csr_array, power: int = 1) -> sparse.csr_array:
    """Scale each row of a non-negative `A` to unit L1 norm, or to unit L2 norm if `power` is 2."""
    norms = (A.power(power) @ np.ones(A.shape[1])) ** (1 / power)
    return sparse.csr_array((A.data / norms.repeat(np.diff(A.indptr)), A.indices, A.indptr), A.shape)
