import numpy as np
import pytest
from scipy import stats

from replicate.evaluate.bootstrap import compute_bootstrap_interval


def test_compute_bootstrap_interval_matches_scipy():
    values = np.random.default_rng(1).exponential(size=200)
    expected = stats.bootstrap((values,), np.mean, method="percentile", rng=2).confidence_interval
    interval = compute_bootstrap_interval(lambda counts: counts @ values / len(values), len(values))
    assert interval == pytest.approx(expected, abs=0.015)
