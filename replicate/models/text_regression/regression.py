"""The targets of a text regression model, and Newton's method for its intercept and β."""

from collections.abc import Callable
from typing import NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd import elementwise_grad, hessian, value_and_grad

from replicate.models.text_regression.responses import Response
from replicate.numerics.adam import Weights

MAX_NEWTON_STEPS = 50  # of a fit to convergence
NEWTON_TOLERANCE = 1e-8  # on the squared Newton decrement, which is the inner product of step and gradient
SUFFICIENT_DECREASE = 0.25  # the Armijo constant; on a quadratic loss an exact Newton step achieves 0.5
MAX_STEP_HALVINGS = 200  # in one line search
HESSIAN_JITTER = 1e-9  # added to the diagonal of a Hessian to keep it invertible


class Targets(NamedTuple):
    """The values that a model is fitted to, one for each row of the TF-IDF matrix."""

    response: Response
    values: np.ndarray
    weights: np.ndarray  # sample weights: 1, or 0 for a row that is unrated or held out

    def compute_loss(self, scores: np.ndarray) -> float:
        """Return L_rating: the response's negative log-likelihood, summed over the weighted rows."""
        return anp.sum(self.weights * self.response.compute_loss(scores, self.values))

    def compute_gradient(self, scores: np.ndarray) -> np.ndarray:
        """Return the first derivative of L_rating with respect to each score."""
        return elementwise_grad(self.compute_loss)(scores)

    def compute_curvature(self, scores: np.ndarray) -> np.ndarray:
        """Return the second derivative of L_rating with respect to each score."""
        return elementwise_grad(self.compute_gradient)(scores)


def initialize_coefficients(topic_count: int) -> Weights:
    """Return a zero intercept and a zero β."""
    return {"intercept": np.zeros(()), "beta": np.zeros(topic_count)}


def fit_coefficients(
    objective: Callable[[Weights], float],
    w: Weights,
    targets: Targets,
    ridge: np.ndarray,
    max_steps: int = MAX_NEWTON_STEPS,
) -> Weights:
    """Return `w` with the intercept and β that minimize `objective`, by Newton's method from their values.

    The gradient and the line search use `objective` itself. Each step first tries the closed-form Hessian of
    L_rating + ½ βᵀ ridge β, which is cheap, and exact for the package's objectives. If that step decreases
    `objective` too little, it is recomputed with autograd's Hessian. No step increases `objective`.
    """
    design = np.column_stack([np.ones(len(w["W"])), w["W"]])
    ridge_hessian = np.pad(ridge, (1, 0))  # the intercept is not penalized

    def unpack_coefficients(coefficients: np.ndarray) -> Weights:
        return w | {"intercept": coefficients[0], "beta": coefficients[1:]}

    def compute_loss(coefficients: np.ndarray) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            return objective(unpack_coefficients(coefficients))

    coefficients = np.append(w["intercept"], w["beta"])
    for _ in range(max_steps):
        loss, gradient = value_and_grad(compute_loss)(coefficients)
        curvature = targets.compute_curvature(design @ coefficients)
        step = _solve_newton_step((design.T * curvature) @ design + ridge_hessian, gradient)
        decrement = step @ gradient
        if decrement < NEWTON_TOLERANCE:
            break
        is_sufficient = compute_loss(coefficients - step) <= loss - SUFFICIENT_DECREASE * decrement
        if not is_sufficient:
            step = _solve_newton_step(hessian(compute_loss)(coefficients), gradient)
            step = _backtrack_step(compute_loss, coefficients, step, loss)
        coefficients = coefficients - step
    return unpack_coefficients(coefficients)


def _solve_newton_step(hessian_matrix: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return np.linalg.solve(hessian_matrix + HESSIAN_JITTER * np.eye(len(gradient)), gradient)


def _backtrack_step(
    compute_loss: Callable[[np.ndarray], float], coefficients: np.ndarray, step: np.ndarray, max_loss: float
) -> np.ndarray:
    """Halve `step` until the loss at `coefficients - step` is at most `max_loss`."""
    for _ in range(MAX_STEP_HALVINGS):
        if compute_loss(coefficients - step) <= max_loss:
            return step
        step = step / 2
    return np.zeros_like(step)
