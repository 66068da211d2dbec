import numpy as np
import pandas as pd
import pytest

from replicate.evaluate.held_out import HIT_RATE, SQUARED_ERROR, summarize_scores


@pytest.fixture
def scores():
    """Scores of 50 rows: 1 throughout for the baseline, and 0 in all rows but one for the model."""
    return pd.DataFrame({"baseline": np.ones(50), "model": np.eye(50)[0]})


def test_summarize_scores_keeps_interval_within_attainable_range(scores):
    row = summarize_scores(scores, SQUARED_ERROR, scores.index).loc["model"]
    assert row["low"] == 0
    assert row["mean"] == 0.02


@pytest.mark.parametrize(("measure", "expected_verdict"), [(SQUARED_ERROR, "better"), (HIT_RATE, "worse")])
def test_summarize_scores_follows_direction_of_measure(scores, measure, expected_verdict):
    assert summarize_scores(scores, measure, scores.index)["verdict"].tolist() == ["", expected_verdict]


def test_summarize_scores_resamples_whole_groups(scores):
    repeated_scores = pd.concat([scores] * 10)
    expected = summarize_scores(scores, SQUARED_ERROR, scores.index)
    actual = summarize_scores(repeated_scores, SQUARED_ERROR, repeated_scores.index)
    pd.testing.assert_frame_equal(actual[["low", "high"]], expected[["low", "high"]])
