"""The biased product b_u + b_i + p_u·q_i at given (user, item) pairs, as an autograd primitive."""

from collections.abc import Callable, Sized
from functools import cached_property

import numpy as np
from autograd.extend import defvjp_argnums, primitive

from replicate.utils.compilation import specialize_kernel
from replicate.utils.parallel import map_threaded, partition_rows

MAX_BLOCK_COUNT = 4  # each block allocates its own item gradients, which are then summed


class Pairs:
    """Row and column indices of entries of a matrix. Index -1 is an unknown id, which has no parameters."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray) -> None:
        self.rows = rows.astype(np.int32, copy=False)
        self.columns = columns.astype(np.int32, copy=False)

    @cached_property
    def blocks(self) -> list[slice]:
        """Slices with disjoint row indices, so that no two threads write to a row. One slice if unsorted."""
        if not len(self.rows) or (self.rows[1:] < self.rows[:-1]).any():
            return [slice(None)]
        indptr = np.append(0, np.bincount(self.rows + 1).cumsum())
        row_ranges = partition_rows(indptr, max_block_count=MAX_BLOCK_COUNT)
        return [slice(indptr[start], indptr[stop]) for start, stop in row_ranges]


def _compute_products(
    factors: Sized,
    rows: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
    b_u: np.ndarray,
    b_i: np.ndarray,
    p: np.ndarray,
    q: np.ndarray,
) -> None:
    """Write the biased product of each pair to `out`. `specialize_kernel` supplies `factors`."""
    for n in range(len(rows)):
        u = np.uint32(rows[n])
        i = np.uint32(columns[n])
        dot_product = 0.0
        if rows[n] >= 0 and columns[n] >= 0:
            for k in range(len(factors)):
                dot_product += p[u, k] * q[i, k]
        user_bias = b_u[u] if rows[n] >= 0 else 0.0
        item_bias = b_i[i] if columns[n] >= 0 else 0.0
        out[n] = dot_product + user_bias + item_bias


def _accumulate_gradients(
    factors: Sized,
    rows: np.ndarray,
    columns: np.ndarray,
    output_gradient: np.ndarray,
    p: np.ndarray,
    q: np.ndarray,
    d_bu: np.ndarray,
    d_p: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Add the user gradients to the shared `d_bu` and `d_p`, and return this block's item gradients."""
    d_bi = np.zeros(len(q))
    d_q = np.zeros(q.shape)
    for n in range(len(rows)):
        u = np.uint32(rows[n])
        i = np.uint32(columns[n])
        weight = output_gradient[n]
        if rows[n] >= 0:
            d_bu[u] += weight
        if columns[n] >= 0:
            d_bi[i] += weight
        if rows[n] >= 0 and columns[n] >= 0:
            for k in range(len(factors)):
                d_p[u, k] += weight * q[i, k]
                d_q[i, k] += weight * p[u, k]
    return d_bi, d_q


@primitive
def compute_dot_plus_biases(
    b_u: np.ndarray, b_i: np.ndarray, p: np.ndarray, q: np.ndarray, pairs: Pairs
) -> np.ndarray:
    """Compute b_u[u] + b_i[i] + p[u]·q[i] for each pair (u, i), without copying a row of `p` or `q`."""
    kernel = specialize_kernel(_compute_products, p.shape[1])
    out = np.empty(len(pairs.rows))

    def compute_block(block: slice) -> None:
        kernel(pairs.rows[block], pairs.columns[block], out[block], b_u, b_i, p, q)

    map_threaded(compute_block, pairs.blocks)
    return out


def _make_biased_product_vjp(
    argnums: list[int],
    result: np.ndarray,
    args: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Pairs],
    kwargs: object,
) -> Callable[[np.ndarray], list[np.ndarray]]:
    _, _, p, q, pairs = args
    kernel = specialize_kernel(_accumulate_gradients, p.shape[1])

    def compute_vjp(output_gradient: np.ndarray) -> list[np.ndarray]:
        output_gradient = np.ascontiguousarray(output_gradient)
        d_bu = np.zeros(len(p))
        d_p = np.zeros(p.shape)

        def accumulate_block(block: slice) -> tuple[np.ndarray, np.ndarray]:
            return kernel(pairs.rows[block], pairs.columns[block], output_gradient[block], p, q, d_bu, d_p)

        item_gradients = map_threaded(accumulate_block, pairs.blocks)
        d_bi, d_q = item_gradients[0]
        for block_d_bi, block_d_q in item_gradients[1:]:
            d_bi += block_d_bi
            d_q += block_d_q
        gradients = (d_bu, d_bi, d_p, d_q)
        return [gradients[argnum] for argnum in argnums]

    return compute_vjp


defvjp_argnums(compute_dot_plus_biases, _make_biased_product_vjp)
