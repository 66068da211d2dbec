import autograd.numpy as anp
import numpy as np
import pytest
from autograd import grad
from checks import assert_gradient
from hypothesis import given
from hypothesis import strategies as st

from replicate.numerics.pairs import Pairs, compute_dot_plus_biases


def sample_weights(rng, n_users, n_items, n_factors):
    shapes = {"b_u": n_users, "b_i": n_items, "p": (n_users, n_factors), "q": (n_items, n_factors)}
    return {name: rng.normal(size=shape) for name, shape in shapes.items()}


def predict_pairs(w, pairs):
    return compute_dot_plus_biases(w["b_u"], w["b_i"], w["p"], w["q"], pairs)


@given(seed=st.integers(0, 10**6), n_factors=st.integers(0, 4))
def test_biased_product_matches_numpy_with_unknown_ids(seed, n_factors):
    rng = np.random.default_rng(seed)
    w = sample_weights(rng, 4, 3, n_factors)
    users = rng.integers(-1, 4, 20)
    items = rng.integers(-1, 3, 20)
    expected = (
        np.where(users >= 0, w["b_u"][users], 0)
        + np.where(items >= 0, w["b_i"][items], 0)
        + np.where((users >= 0) & (items >= 0), (w["p"][users] * w["q"][items]).sum(axis=1), 0)
    )
    np.testing.assert_allclose(predict_pairs(w, Pairs(users, items)), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["b_u", "b_i", "p", "q"])
def test_biased_product_gradient_matches_finite_differences(name):
    rng = np.random.default_rng(0)
    w = sample_weights(rng, 4, 3, 2)
    pairs = Pairs(rng.integers(-1, 4, 20), rng.integers(-1, 3, 20))
    assert_gradient(lambda x: anp.sin(predict_pairs(w | {name: x}, pairs)).sum(), w[name])


def test_biased_product_gradient_matches_numpy_across_blocks():
    rng = np.random.default_rng(0)
    weights = sample_weights(rng, 50, 40, 3)
    users = np.sort(rng.integers(50, size=450_000))
    items = rng.integers(40, size=450_000)
    pairs = Pairs(users, items)
    assert len(pairs.blocks) > 1

    def predict_with_numpy(w):
        return w["b_u"][users] + w["b_i"][items] + (w["p"][users] * w["q"][items]).sum(axis=1)

    actual = grad(lambda w: (predict_pairs(w, pairs) ** 2).sum())(weights)
    expected = grad(lambda w: (predict_with_numpy(w) ** 2).sum())(weights)
    for name in weights:
        np.testing.assert_allclose(actual[name], expected[name])
