import autograd.numpy as anp
import numpy as np
from checks import assert_gradient
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from replicate.numerics.nnls import solve_nnls


@given(seed=st.integers(0, 10**6), n_variables=st.integers(1, 12))
def test_nnls_matches_scipy_from_any_warm_start(seed, n_variables):
    rng = np.random.default_rng(seed)
    H = rng.random((n_variables, 15))
    X = rng.normal(0.3, size=(6, 15))
    expected = [optimize.nnls(H.T, x)[0] for x in X]
    for guess in (None, rng.random((6, n_variables)) < 0.5):
        np.testing.assert_allclose(solve_nnls(H @ H.T, X @ H.T, guess), expected, atol=1e-8)


def test_nnls_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    H = rng.random((4, 8))
    X = rng.normal(0.5, size=(6, 8))
    positive_fraction = (solve_nnls(H @ H.T, X @ H.T) > 0).mean()
    assert 0 < positive_fraction < 1
    assert_gradient(lambda H: anp.sin(solve_nnls(anp.dot(H, H.T), anp.dot(X, H.T))).sum(), H)
