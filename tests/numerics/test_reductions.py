import autograd.numpy as anp
import numpy as np
import pytest
from checks import assert_gradient
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from replicate.numerics.reductions import compute_log_likelihood, compute_softmax, sum_squares

SEEDS = st.integers(0, 10**6)
LOGIT_SCALES = st.sampled_from([1, 1000])  # the larger overflows an unshifted exponential


@given(SEEDS, LOGIT_SCALES)
def test_softmax_matches_scipy(seed, scale):
    logits = scale * np.random.default_rng(seed).normal(size=(5, 4))
    np.testing.assert_allclose(compute_softmax(logits), special.softmax(logits, axis=1), atol=1e-12)


@given(SEEDS, LOGIT_SCALES)
def test_log_likelihood_matches_scipy(seed, scale):
    logits = scale * np.random.default_rng(seed).normal(size=(5, 4))
    counts = np.abs(logits)
    expected = (counts * special.log_softmax(logits, axis=1)).sum()
    assert compute_log_likelihood(counts, logits) == pytest.approx(expected)


def test_log_likelihood_gradient_matches_finite_differences():
    logits = np.random.default_rng(0).normal(size=(3, 4))
    counts = np.arange(12.0).reshape(3, 4)
    assert_gradient(lambda x: anp.sin(compute_log_likelihood(counts, x)), logits)


def test_sum_squares_matches_numpy_on_non_contiguous_input():
    x = np.random.default_rng(0).normal(size=(3, 4))[:, :3]
    assert sum_squares(x, weights=[2]) == pytest.approx(2 * (x**2).sum())


def test_sum_squares_gradient_matches_finite_differences():
    x = np.random.default_rng(0).normal(size=(3, 4))
    assert_gradient(lambda x: 3 * sum_squares(x, x**2, weights=[2, np.arange(4)]), x)
