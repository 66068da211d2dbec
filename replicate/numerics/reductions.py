"""Sums of squares and the softmax log-likelihood, as autograd primitives.

They allocate few full-size temporaries, and their results are bitwise identical on every CPU.
"""

from collections.abc import Callable, Sequence

import numpy as np
from autograd.extend import defvjp, defvjp_argnum, primitive
from autograd.tracer import getval

from replicate.utils.compilation import compile_kernel
from replicate.utils.parallel import map_threaded

BLOCK_ROWS = 50_000  # maximum number of softmax rows in one thread's task


@compile_kernel
def _sum_flat_squares(x: np.ndarray) -> float:
    """Sum x² in four independent accumulators, whose additions the CPU can pipeline."""
    sum_0 = sum_1 = sum_2 = sum_3 = 0.0
    for j in range(0, len(x) - 3, 4):
        sum_0 += x[j] ** 2
        sum_1 += x[j + 1] ** 2
        sum_2 += x[j + 2] ** 2
        sum_3 += x[j + 3] ** 2
    for j in range(len(x) - len(x) % 4, len(x)):
        sum_0 += x[j] ** 2
    return (sum_0 + sum_1) + (sum_2 + sum_3)


def _sum_weighted_squares(x: np.ndarray, weight: float | np.ndarray) -> float:
    if np.ndim(weight):
        return _sum_flat_squares((x * np.sqrt(weight)).ravel())
    return weight * _sum_flat_squares(x.ravel())


@primitive
def sum_squares(*arrays: np.ndarray, weights: Sequence[float | np.ndarray]) -> float:
    """Compute Σ weight · x² over `arrays`. Each weight is a scalar, or broadcasts against its array.

    One primitive for the whole sum keeps autograd's graph small. Tracing it dominates a small fit's time.
    """
    return sum(_sum_weighted_squares(x, weight) for x, weight in zip(arrays, weights, strict=True))


def _make_sum_squares_vjp(
    argnum: int,
    result: float,
    arrays: tuple[np.ndarray, ...],
    kwargs: dict[str, Sequence[float | np.ndarray]],
) -> Callable[[float], np.ndarray]:
    weight = kwargs["weights"][argnum]
    return lambda output_gradient: (2 * output_gradient * weight) * arrays[argnum]


defvjp_argnum(sum_squares, _make_sum_squares_vjp)


@compile_kernel
def _fill_softmax(logits: np.ndarray, counts: np.ndarray, out: np.ndarray) -> float:
    """Write each row's softmax to `out`, and return 0.

    If `counts` is not empty, return its log-likelihood instead, and write the gradient of that to `out`.
    """
    log_likelihood = 0.0
    for n in range(len(logits)):
        max_logit = logits[n, 0]
        normalizer = 0.0
        for k in range(logits.shape[1]):
            max_logit = max(max_logit, logits[n, k])
        for k in range(logits.shape[1]):
            out[n, k] = np.exp(logits[n, k] - max_logit)
            normalizer += out[n, k]
        for k in range(logits.shape[1]):
            out[n, k] /= normalizer
        if len(counts):
            log_normalizer = max_logit + np.log(normalizer)
            total_count = 0.0
            for k in range(logits.shape[1]):
                log_likelihood += counts[n, k] * (logits[n, k] - log_normalizer)
                total_count += counts[n, k]
            for k in range(logits.shape[1]):
                out[n, k] = counts[n, k] - total_count * out[n, k]
    return log_likelihood


def _run_softmax_blocks(logits: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
    """Run `_fill_softmax` on blocks of rows in threads. Return the log-likelihood and the output array."""
    logits = np.ascontiguousarray(logits)
    out = np.empty(logits.shape)
    blocks = [slice(start, start + BLOCK_ROWS) for start in range(0, len(logits), BLOCK_ROWS)]
    log_likelihoods = map_threaded(
        lambda block: _fill_softmax(logits[block], counts[block], out[block]), blocks
    )
    return sum(log_likelihoods), out


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Compute the softmax of each row of `logits`."""
    _, probabilities = _run_softmax_blocks(logits, counts=np.zeros((0, 0)))
    return probabilities


@primitive
def _attach_gradient(x: np.ndarray, value: float, gradient: np.ndarray) -> float:
    """Return `value` as a traced function of `x`, with a precomputed `gradient`."""
    return value


defvjp(
    _attach_gradient, lambda result, x, value, gradient: lambda output_gradient: output_gradient * gradient
)


def compute_log_likelihood(counts: np.ndarray, logits: np.ndarray) -> float:
    """Compute Σ counts · log softmax(logits), with the softmax by row. Differentiable in `logits`.

    One pass of exponentials gives both the value and the gradient.
    """
    log_likelihood, gradient = _run_softmax_blocks(getval(logits), counts)
    return _attach_gradient(logits, log_likelihood, gradient)
