"""Adam (Kingma and Ba 2015), with in-place updates and gradients from autograd."""

from collections.abc import Callable, Iterable

import numpy as np
from autograd import value_and_grad
from autograd.extend import defvjp, primitive

from replicate.utils.compilation import compile_kernel
from replicate.utils.parallel import map_threaded

Weights = dict[str, np.ndarray]

BETA_2 = 0.999  # decay rate of the second moment estimate
EPSILON = 1e-8  # lower bound on the denominator of an update
BLOCK_SIZE = 500_000  # maximum number of parameters that one thread updates in one task


@compile_kernel
def _update_parameters(
    parameters: np.ndarray,
    gradient: np.ndarray,
    magnitude: np.ndarray,
    first_moment: np.ndarray,
    second_moment: np.ndarray,
    step_count: int,
    learning_rate: float,
    beta_1: float,
) -> None:
    """Apply one update to flat arrays. The second moment is a moving average of `magnitude` squared."""
    step_size = learning_rate / (1 - beta_1**step_count)
    bias_correction = 1 / (1 - BETA_2**step_count)
    for j in range(len(parameters)):
        first_moment[j] = beta_1 * first_moment[j] + (1 - beta_1) * gradient[j]
        second_moment[j] = BETA_2 * second_moment[j] + (1 - BETA_2) * magnitude[j] * magnitude[j]
        parameters[j] -= step_size * first_moment[j] / (np.sqrt(second_moment[j] * bias_correction) + EPSILON)


@primitive
def _trace_parameter(root: float, value: np.ndarray, name: str, gradients: Weights) -> np.ndarray:
    """Return `value` as a traced function of `root`. The backward pass sets `gradients[name]`.

    Differentiating with respect to one of autograd's containers would copy every array.
    """
    return value


def _make_recording_vjp(
    result: np.ndarray, root: float, value: np.ndarray, name: str, gradients: Weights
) -> Callable[[np.ndarray], float]:
    def record_gradient(gradient: np.ndarray) -> float:
        gradients[name] = gradient
        return 0.0

    return record_gradient


defvjp(_trace_parameter, _make_recording_vjp)


class Adam:
    """The Adam optimiser.

    Parameters
    ----------
    weights
        C-contiguous float64 arrays by name. They are updated in place.
    free
        The names of the arrays to optimise. The others are constants.
    momentum
        β₁, the decay rate of the first moment estimate.
    by_row
        Whether the entries of a row share one second moment, so that an update preserves the direction of
        the row's gradient.
    """

    def __init__(
        self, weights: Weights, free: Iterable[str], momentum: float = 0.9, by_row: bool = False
    ) -> None:
        self.weights = weights
        self.free = list(free)
        self.momentum = momentum
        self.by_row = by_row
        self.moments = {name: np.zeros((2, weights[name].size)) for name in self.free}
        self.step_count = 0

    def step(self, objective: Callable[[Weights], float], learning_rate: float) -> float:
        """Apply one update, and return the value of `objective` before it."""
        gradients: Weights = {}

        def compute_loss(root: float) -> float:
            traced = {name: _trace_parameter(root, self.weights[name], name, gradients) for name in self.free}
            return objective(self.weights | traced)

        with np.errstate(all="ignore"):
            loss, _ = value_and_grad(compute_loss)(0.0)
        if not np.isfinite(loss):
            raise make_divergence_error()
        self.descend(gradients, learning_rate)
        return float(loss)

    def descend(self, gradients: Weights, learning_rate: float) -> None:
        """Apply one update from precomputed `gradients`."""
        self.step_count += 1
        for name, gradient in gradients.items():
            self._update_array(name, gradient, float(learning_rate))

    def _update_array(self, name: str, gradient: np.ndarray, learning_rate: float) -> None:
        parameters = self.weights[name].reshape(-1, copy=False)
        first_moment, second_moment = self.moments[name]
        flat_gradient = gradient.ravel()
        magnitude = flat_gradient
        if self.by_row:
            row_rms = np.sqrt((gradient * gradient).mean(axis=1))
            magnitude = row_rms.repeat(gradient.shape[1])

        def update_block(start: int) -> None:
            block = slice(start, start + BLOCK_SIZE)
            _update_parameters(
                parameters[block],
                flat_gradient[block],
                magnitude[block],
                first_moment[block],
                second_moment[block],
                self.step_count,
                learning_rate,
                self.momentum,
            )

        map_threaded(update_block, range(0, len(parameters), BLOCK_SIZE))


def make_divergence_error() -> ValueError:
    """Create the error to raise when an optimisation diverges."""
    return ValueError("The fit diverged. Lower `learning_rate`.")
