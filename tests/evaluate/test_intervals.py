import numpy as np
import pandas as pd
import pytest
from scipy import stats

import replicate as rp
from replicate.evaluate.intervals import compute_gain_fraction


def test_differences_applies_nadeau_bengio_correction(build_results):
    gains = [2, 4, 3, 7]
    half_width = stats.t.ppf(0.975, 3) * np.std(gains, ddof=1) * np.sqrt(1 / 4 + 10 / 80)
    row = rp.differences(build_results(gains), "a").iloc[0]
    assert list(row[["mean", "low", "high"]]) == pytest.approx([4, 4 - half_width, 4 + half_width])


@pytest.mark.parametrize(
    ("gains", "expected_verdict"),
    [
        ([5, 6, 5, 6], "better"),
        ([-5, -6, -5, -6], "worse"),
        ([0.3, 0.4, 0.3, 0.4], "about equal"),
        ([-3, 3, 0, 1], "inconclusive"),
    ],
)
def test_differences_classifies_gain(build_results, gains, expected_verdict):
    assert rp.differences(build_results(gains), "a")["verdict"].item() == expected_verdict


def test_differences_requires_second_model(build_results):
    results = build_results([1, 2, 3, 4]).query("model == 'a'")
    with pytest.raises(ValueError, match="'a' and another"):
        rp.differences(results, "a")


def test_compute_gain_fraction_has_nominal_coverage():
    rng = np.random.default_rng(0)
    whole = 1 + 0.2 * rng.normal(size=(200, 8))
    part = 0.6 * whole + 0.1 * rng.normal(size=whole.shape)
    scores = {"reference": np.zeros_like(whole), "part": part, "whole": whole}
    index = pd.MultiIndex.from_product([scores, range(200), range(8)], names=["model", "dataset", "seed"])
    results = pd.DataFrame({"score": np.ravel(list(scores.values()))}, index).reset_index()
    intervals = compute_gain_fraction(results, "reference", "part", "whole", "score")
    covers_truth = (intervals["low"] < 60) & (intervals["high"] > 60)
    assert covers_truth.mean() == pytest.approx(0.95, abs=0.04)
