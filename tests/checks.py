"""Assertions and reference computations that several test modules share."""

import numpy as np
from autograd import grad


def assert_gradient(function, x, step=1e-6):
    """Assert that autograd's gradient of `function` at `x` matches central differences in each coordinate."""
    expected = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        perturbation = np.zeros(x.shape)
        perturbation[index] = step
        expected[index] = (function(x + perturbation) - function(x - perturbation)) / (2 * step)
    np.testing.assert_allclose(grad(function)(x), expected, rtol=1e-4, atol=1e-5)


def compute_mse(model, rows):
    """Compute the mean squared error of the predictions of `model` for `rows`."""
    return ((model.predict(rows) - rows["rating"]) ** 2).mean()
