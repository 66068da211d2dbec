"""Non-negative least squares for many right-hand sides, as an autograd primitive."""

from collections.abc import Callable

import numpy as np
from autograd.extend import defvjp_argnums, primitive

from replicate.utils.compilation import compile_kernel
from replicate.utils.parallel import map_threaded, partition_rows

MAX_PIVOTS_PER_VARIABLE = 50  # times the number of variables, the iteration limit for one right-hand side
MAX_STALLED_EXCHANGES = 3  # block exchanges allowed without a new minimum count of infeasible variables
GRADIENT_TOLERANCE = 1e-12  # a variable fixed at zero is infeasible if its gradient is below minus this
MIN_BLOCK_ROWS = 1000  # minimum number of right-hand sides in one thread's task


@compile_kernel
def _solve_cholesky(
    G: np.ndarray, b: np.ndarray, in_support: np.ndarray, x: np.ndarray, L: np.ndarray, indices: np.ndarray
) -> None:
    """Solve G x = b for the support variables by Cholesky factorisation, and set the others to 0.

    `L` and `indices` are work arrays with len(b) + 1 rows. Indices are unsigned, so that Numba emits no
    check for negative ones.
    """
    support_count = np.uint64(0)
    for k in range(len(b)):
        x[k] = 0.0
        indices[support_count] = k
        support_count += np.uint64(in_support[k])  # branchless append

    # Factorise G = L Lᵀ, and solve L y = b in the same pass. The diagonal of L stores reciprocals.
    y = L[len(b)]
    for i in range(support_count):
        for j in range(i):
            off_diagonal = G[indices[i], indices[j]]
            for k in range(j):
                off_diagonal -= L[i, k] * L[j, k]
            L[i, j] = off_diagonal * L[j, j]
        diagonal = G[indices[i], indices[i]]
        residual = b[indices[i]]
        for k in range(i):
            diagonal -= L[i, k] * L[i, k]
            residual -= L[i, k] * y[k]
        L[i, i] = 1 / np.sqrt(diagonal)
        y[i] = residual * L[i, i]

    # Solve Lᵀ x = y by back substitution.
    for offset in range(support_count):
        row = support_count - np.uint64(1) - np.uint64(offset)
        value = y[row] * L[row, row]
        x[indices[row]] = value
        for k in range(row):
            y[k] -= L[row, k] * value


@compile_kernel
def _solve_rows(
    G: np.ndarray, B: np.ndarray, initial_support: np.ndarray, W: np.ndarray, pivot: bool
) -> None:
    """Fill `W` by block principal pivoting (Kim and Park 2011), or by one solve a row if not `pivot`."""
    K = len(G)
    L = np.empty((K + 1, K))
    indices = np.empty(K + 1, np.uint64)
    infeasible = np.empty(K, np.uint64)
    in_support = np.empty(K, np.bool_)
    for row in range(len(B)):
        x = W[row]
        b = B[row]
        min_infeasible_count = K + 1
        exchanges_left = MAX_STALLED_EXCHANGES
        for k in range(K):
            in_support[k] = initial_support[row, k]
        for _ in range(MAX_PIVOTS_PER_VARIABLE * K):
            _solve_cholesky(G, b, in_support, x, L, indices)
            if not pivot:
                break
            infeasible_count = _find_infeasible_variables(G, b, in_support, x, infeasible)
            if infeasible_count == 0:
                break
            if infeasible_count < min_infeasible_count:
                min_infeasible_count = infeasible_count
                exchanges_left = MAX_STALLED_EXCHANGES
            else:
                exchanges_left -= 1
            # The backup rule exchanges only the last infeasible variable, which cannot cycle.
            first_exchanged = 0 if exchanges_left >= 0 else infeasible_count - 1
            for j in range(first_exchanged, infeasible_count):
                in_support[infeasible[j]] = not in_support[infeasible[j]]


@compile_kernel
def _find_infeasible_variables(
    G: np.ndarray, b: np.ndarray, in_support: np.ndarray, x: np.ndarray, infeasible: np.ndarray
) -> int:
    """Write the indices that violate the KKT conditions to `infeasible`, and return their count."""
    count = 0
    for k in range(len(G)):
        slack = x[k]
        if not in_support[k]:
            slack = GRADIENT_TOLERANCE - b[k]
            for j in range(len(G)):
                slack += G[k, j] * x[j]
        infeasible[count] = k
        count += slack < 0  # branchless append
    return count


def solve_on_support(G: np.ndarray, B: np.ndarray, support: np.ndarray, pivot: bool = False) -> np.ndarray:
    """Solve G w = b for each row b of `B`, with w = 0 where that row of the mask `support` is False.

    With `pivot`, `support` is only the initial set, and the result is the non-negative solution.
    """
    G = np.ascontiguousarray(G)
    B = np.ascontiguousarray(B)
    W = np.empty(B.shape)
    row_ranges = partition_rows(np.arange(len(B) + 1), min_block_entries=MIN_BLOCK_ROWS)
    blocks = [slice(start, stop) for start, stop in row_ranges]
    map_threaded(lambda block: _solve_rows(G, B[block], support[block], W[block], pivot), blocks)
    return W


@primitive
def solve_nnls(G: np.ndarray, B: np.ndarray, guess: np.ndarray | None = None) -> np.ndarray:
    """For each row b of `B`, find the w ≥ 0 that minimises ½ wᵀGw − bᵀw, for a positive definite `G`.

    `guess` is a warm start: a mask of the entries expected to be positive. It affects only the run time.
    """
    initial_support = B > 0 if guess is None else guess
    return solve_on_support(G, B, np.ascontiguousarray(initial_support), pivot=True)


def _make_nnls_vjp(
    argnums: list[int], W: np.ndarray, args: tuple[np.ndarray, ...], kwargs: object
) -> Callable[[np.ndarray], list[np.ndarray]]:
    """Differentiate w = G⁻¹b on the support, which is locally constant."""
    G = args[0]

    def compute_vjp(output_gradient: np.ndarray) -> list[np.ndarray]:
        d_B = solve_on_support(G, output_gradient, W > 0)
        return [-(d_B.T @ W + W.T @ d_B) / 2 if argnum == 0 else d_B for argnum in argnums]

    return compute_vjp


defvjp_argnums(solve_nnls, _make_nnls_vjp)
