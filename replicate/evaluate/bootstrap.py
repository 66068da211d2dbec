"""Percentile bootstrap intervals over independent groups of rows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

INTERVAL_QUANTILES = (0.025, 0.975)


def compute_bootstrap_interval(
    compute_statistic: Callable[[np.ndarray], ArrayLike], group_count: int, resample_count: int = 2000
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper ends of a statistic's 95% interval. The resamples are seeded.

    `compute_statistic` takes how often each group was drawn, with shape (resample_count, group_count), and
    returns one value or one row of values for each resample.
    """
    probabilities = np.full(group_count, 1 / group_count)
    draw_counts = np.random.default_rng(0).multinomial(group_count, probabilities, resample_count)
    statistics = np.asarray(compute_statistic(draw_counts))
    low, high = np.quantile(statistics, INTERVAL_QUANTILES, axis=0)
    return low, high
