import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def build_results():
    """A function that builds a `compare` table in which model "b" has given percent gains over model "a"."""

    def build_results(percent_gains):
        reference_scores = np.array([1.0, 1.2, 0.8, 1.0])
        scores = reference_scores - np.array(percent_gains) / 100
        return pd.DataFrame(
            {
                "dataset": "d",
                "seed": [0, 1, 2, 3] * 2,
                "model": ["a"] * 4 + ["b"] * 4,
                "n_train": 80,
                "n_test": 10,
                "mse": np.append(reference_scores, scores),
            }
        )

    return build_results
