import autograd.numpy as anp
import numpy as np
import pytest
from autograd import grad
from autograd.misc.optimizers import adam as autograd_adam

from replicate.numerics.adam import BLOCK_SIZE, Adam


def compute_loss(x):
    return anp.sum((x - 2) ** 4 + anp.sin(x))


@pytest.mark.parametrize("shape", [(3, 2), (BLOCK_SIZE + 100_001,)])
def test_adam_matches_autograd_adam(shape):
    initial = np.random.default_rng(0).normal(size=shape)
    weights = {"x": initial.copy()}
    optimizer = Adam(weights, ["x"])
    for _ in range(5):
        optimizer.step(lambda w: compute_loss(w["x"]), 0.05)
    expected = autograd_adam(lambda x, _: grad(compute_loss)(x), initial, num_iters=5, step_size=0.05)
    np.testing.assert_allclose(weights["x"], expected)


def test_adam_updates_only_free_weights():
    weights = {"x": np.zeros(1), "fixed": np.ones(1)}
    Adam(weights, ["x"]).step(lambda w: compute_loss(w["x"]) * w["fixed"][0], 0.05)
    assert weights["x"] != 0
    assert weights["fixed"] == 1


def test_adam_by_row_preserves_gradient_direction():
    weights = {"x": np.zeros((2, 2))}
    gradient = np.array([[3.0, 4.0], [100.0, 0.0]])
    Adam(weights, ["x"], by_row=True).step(lambda w: anp.sum(gradient * w["x"]), 1 / np.sqrt(2))
    np.testing.assert_allclose(weights["x"], [[-0.6, -0.8], [-1, 0]], atol=1e-6)


def test_adam_names_learning_rate_on_non_finite_loss():
    optimizer = Adam({"x": -np.ones(1)}, ["x"])
    with pytest.raises(ValueError, match="learning_rate"):
        optimizer.step(lambda w: anp.log(w["x"][0]), 0.1)
