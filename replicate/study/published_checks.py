"""Consistency checks on the LDA-LFM paper that need only its published tables."""

import pandas as pd

from replicate.study.protocol import published


def find_variance_bound_violations() -> pd.DataFrame:
    """Return the categories whose Offset MSE exceeds the maximum variance of 1-5 ratings with their mean."""
    mean_rating = published(1)["mean_rating"]
    offset_mse = published(2)["offset"]
    max_variance = (mean_rating - 1) * (5 - mean_rating)  # the Bhatia-Davis inequality
    # With the test mean t, predicting m has an MSE of at most (t − 1)(5 − t) + (t − m)², which is linear
    # in t. This is the t at which that bound equals the published MSE.
    required_test_mean = (offset_mse + 5 - mean_rating**2) / (6 - 2 * mean_rating)
    table = pd.DataFrame(
        {
            "Mean rating": mean_rating,
            "Largest variance": max_variance,
            "Offset's error": offset_mse,
            "Fall in the mean needed": mean_rating - required_test_mean,
        }
    )
    return table[offset_mse > max_variance]


def compute_offset_gaps(training_fraction: float) -> pd.DataFrame:
    """Return Offset's MSE minus the LFM's in each category, as published and as expected.

    The expected gap is that between two constant predictions: `training_fraction` × the mean rating, and the
    same plus ½. With a bias of b in the first, it is b² − (b − ½)² = b − ¼.
    """
    published_mse = published(2)
    offset_bias = (1 - training_fraction) * published(1)["mean_rating"]
    published_gap = published_mse["offset"] - published_mse["lfm"]
    return pd.DataFrame({"Printed": published_gap, "Expected": offset_bias - 0.25})
