"""Complaint rates by group and over time, with significance tests."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import hypergeom

from replicate.evaluate.group_rates import estimate_group_rates

KeyT = TypeVar("KeyT", bound=Hashable)

#: The family-wise error rate: the probability of any false verdict in one table.
SIGNIFICANCE_LEVEL = 0.05
#: Pandas' period frequencies, finest first: day, month, quarter and year.
PERIOD_FREQUENCIES = ("D", "M", "Q", "Y")
#: The largest number of periods before a coarser frequency is used.
MAX_PERIODS = 16
#: The least number of reviews with a complaint, and without one, for the trend test's normal approximation.
MIN_CLASS_COUNT = 5
#: A trend has a plotted point for each this many reviews, within the bounds below.
REVIEWS_PER_POINT = 30
MIN_POINTS = 2
MAX_POINTS = 8
#: The relative size below which a singular value counts as zero.
RANK_TOLERANCE = 1e-9
#: The decimals of an adjusted rate, beyond which there is only rounding error.
RATE_DECIMALS = 12
#: The verdict where no test could be run.
TOO_FEW_REVIEWS = "too few reviews"


def classify_changes(p_values: pd.Series, increases: pd.Series, default: str, level: float) -> np.ndarray:
    """Return "worse" or "better" for each change that is significant after Bonferroni's correction."""
    is_significant = p_values * p_values.count() < level
    conditions = [p_values.isna(), ~is_significant, increases > 0]
    return np.select(conditions, [TOO_FEW_REVIEWS, default, "worse"], "better")


def compute_fisher_p_values(
    counts: pd.Series, size: int, other_counts: pd.Series, other_size: int
) -> pd.Series:
    """Return the p-values of Fisher's exact test, as twice the smaller tail, for two samples' counts."""
    null_distribution = hypergeom(size + other_size, counts + other_counts, size)
    tail_probabilities = np.minimum(null_distribution.cdf(counts), null_distribution.sf(counts - 1))
    return pd.Series(2 * tail_probabilities, index=counts.index)


def by_group(
    complaints: pd.DataFrame,
    groups: pd.Series,
    review_ids: pd.Series | None = None,
    level: float = SIGNIFICANCE_LEVEL,
) -> pd.DataFrame:
    """Estimate each group's complaint rate for each aspect, by empirical Bayes.

    The estimate is shrunk toward the overall rate by a beta prior fitted to the groups, so that a group with
    few reviews does not rank first by chance.

    Parameters
    ----------
    complaints
        Whether each review (row) complains of each aspect (column).
    groups
        The group of each review, such as its item.
    review_ids
        An id for each row, if a review has a row for each of several groups. It then counts in each of them,
        and once in the test.
    level
        The probability of any false verdict in the table, if there is no true difference.

    Returns
    -------
    pandas.DataFrame
        A row for each aspect and group, worst first, with the counts `reviews` and `complaints`, their ratio
        `share`, and the shrunk `estimate` with its 95% interval, `low` to `high`. The `verdict` is "worse" or
        "better" if the groups differ significantly, and both the interval and an exact binomial test exclude
        the overall rate. If the groups are equal but for a few outliers, only those get such a verdict.

    Examples
    --------
    >>> import pandas as pd
    >>> from replicate.evaluate.trends import by_group
    >>> complaints = pd.DataFrame({"noise": [True] * 30 + [False] * 70})
    >>> hotels = pd.Series(["Elm"] * 40 + ["Oak"] * 60)
    >>> by_group(complaints, hotels)[["reviews", "share", "estimate", "verdict"]].round(2)
                  reviews  share  estimate verdict
    aspect group
    noise  Elm         40   0.75      0.73   worse
           Oak         60   0.00      0.01  better
    """
    first_groups = groups if review_ids is None else groups.groupby(review_ids).transform("first")
    aspect_level = level / len(complaints.columns)
    tables = {
        aspect: estimate_group_rates(is_complaint, groups, first_groups, aspect_level)
        for aspect, is_complaint in complaints.items()
    }
    return pd.concat(tables, names=["aspect", "group"])


def against_rest(
    complaints: pd.DataFrame, chosen: pd.Series, level: float = SIGNIFICANCE_LEVEL
) -> pd.DataFrame:
    """Compare the complaint rates of selected reviews with those of the others, by Fisher's exact test.

    Parameters
    ----------
    complaints
        Whether each review (row) complains of each aspect (column).
    chosen
        Whether each review is selected.
    level
        The probability of any false verdict in the table, if there is no true difference.

    Returns
    -------
    pandas.DataFrame
        A row for each aspect, worst first, with the number of `complaints` in the selected reviews, their
        `share`, the rate in the `rest`, and a `verdict` after Bonferroni's correction for all the aspects.

    Examples
    --------
    >>> import pandas as pd
    >>> from replicate.evaluate.trends import against_rest
    >>> complaints = pd.DataFrame({"noise": [True] * 30 + [False] * 70, "staff": [True, False] * 50})
    >>> hotels = pd.Series(["Elm"] * 40 + ["Oak"] * 60)
    >>> against_rest(complaints, hotels == "Elm")
           complaints  share  rest              verdict
    noise          30   0.75   0.0                worse
    staff          20   0.50   0.5  no clear difference
    """
    counts = complaints[chosen].sum()
    p_values = compute_fisher_p_values(counts, chosen.sum(), complaints[~chosen].sum(), (~chosen).sum())
    table = pd.DataFrame(
        {"complaints": counts, "share": counts / chosen.sum(), "rest": complaints[~chosen].mean()}
    )
    increases = table["share"] - table["rest"]
    table["verdict"] = classify_changes(p_values, increases, "no clear difference", level)
    return table.loc[increases.sort_values(ascending=False, kind="stable").index]


def by_period(values: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    """Average each column by day, month, quarter or year: the finest that gives at most 16 periods.

    Parameters
    ----------
    values
        Numeric or boolean columns, with a row for each review.
    times
        The time of each review. Missing times form the period "No date".

    Returns
    -------
    pandas.DataFrame
        A row for each period, with the number of `reviews` and the mean of each column.

    Examples
    --------
    >>> import pandas as pd
    >>> from replicate.evaluate.trends import by_period
    >>> times = pd.Series(pd.date_range("2024-01-01", "2024-02-29"))
    >>> by_period(pd.DataFrame({"rating": [5] * 31 + [3] * 29}), times)
             reviews  rating
    period
    2024-01       31     5.0
    2024-02       29     3.0
    """
    for frequency in PERIOD_FREQUENCIES:
        periods = times.dt.to_period(frequency)
        if periods.nunique() <= MAX_PERIODS:
            break
    groups = values.groupby(periods.astype("str").fillna("No date").rename("period"))
    return pd.concat([groups.size().rename("reviews"), groups.mean()], axis=1)


def _center_within_strata(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    return values - (np.bincount(strata, values) / np.bincount(strata))[strata]


def _compute_trend_statistic(indicators: np.ndarray, time_ranks: np.ndarray, strata: np.ndarray) -> float:
    """Return the stratified Cochran-Armitage z statistic, or NaN if too few reviews are informative."""
    residuals = _center_within_strata(indicators, strata)
    centered_ranks = _center_within_strata(time_ranks, strata)
    sizes = np.bincount(strata)
    complaint_counts = np.bincount(strata, indicators)
    rank_squares = np.bincount(strata, centered_ranks**2)
    is_informative = rank_squares > 0
    minority_counts = np.minimum(complaint_counts, sizes - complaint_counts)
    if minority_counts[is_informative].sum() < MIN_CLASS_COUNT:
        return np.nan
    variances = np.bincount(strata, residuals**2) * rank_squares / np.maximum(sizes - 1, 1)
    return residuals @ centered_ranks / np.sqrt(variances.sum())


def _estimate_bin_rates(indicators: np.ndarray, bins: np.ndarray, strata: np.ndarray) -> dict[int, float]:
    """Return each bin's rate at a constant mix of strata, by least squares with a fixed effect for each."""
    if not len(bins):
        return {}
    bin_labels = np.unique(bins)
    dummies = (bins[:, np.newaxis] == bin_labels).astype(float)
    design = np.column_stack([_center_within_strata(column, strata) for column in dummies.T])
    effects, *_ = np.linalg.lstsq(design.T @ design, design.T @ indicators, rcond=RANK_TOLERANCE)
    rates = indicators.mean() + effects - dummies.mean(axis=0) @ effects
    return dict(zip(bin_labels.tolist(), rates.clip(0, 1).round(RATE_DECIMALS).tolist(), strict=True))


def _summarize_trend(is_complaint: pd.Series, times: pd.Series, items: pd.Series) -> dict[str, object]:
    """Return one row of `trends`, without its verdict."""
    known_times = times[is_complaint.index].dropna()
    indicators = is_complaint[known_times.index].to_numpy(float)
    strata, _ = pd.factorize(items[known_times.index], use_na_sentinel=False)
    time_ranks = known_times.rank().to_numpy()
    review_count = len(indicators)
    bin_count = np.clip(review_count // REVIEWS_PER_POINT, MIN_POINTS, MAX_POINTS)
    bin_indices = (time_ranks - 1) * bin_count // max(review_count, 1)
    half_rates = _estimate_bin_rates(indicators, time_ranks > (review_count + 1) / 2, strata)
    return {
        "reviews": review_count,
        "start": known_times.min(),
        "end": known_times.max(),
        "earlier": half_rates.get(False, np.nan),
        "later": half_rates.get(True, np.nan),
        "z": _compute_trend_statistic(indicators, time_ranks, strata),
        "points": list(_estimate_bin_rates(indicators, bin_indices, strata).values()),
    }


def trends(
    series: Mapping[KeyT, pd.Series],
    times: pd.Series,
    items: pd.Series | None = None,
    level: float = SIGNIFICANCE_LEVEL,
) -> pd.DataFrame:
    """Test each series of complaints for a trend over time.

    The test is the Cochran-Armitage test on the ranks of the times, stratified by item, with Bonferroni's
    correction for the number of series.

    Parameters
    ----------
    series
        A mapping from labels to boolean series, which say whether each review complains.
    times
        The time of each review, with an index that covers those of all the series.
    items
        The item of each review, with the index of `times`. A review is then compared only with others of its
        item, and the rates are adjusted to a constant mix of items.
    level
        The probability of any false verdict in the table, if there is no true difference.

    Returns
    -------
    pandas.DataFrame
        A row for each series, with the number of dated `reviews`, their `start` and `end`, the complaint
        rates in the `earlier` and `later` half, the statistic `z` and a `verdict`: "worse", "better",
        "no clear change", or "too few reviews" if no test was run. `points` holds the rates in up to eight
        bins of about equal size, oldest first.

    Examples
    --------
    >>> import pandas as pd
    >>> from replicate.evaluate.trends import trends
    >>> times = pd.Series(pd.date_range("2024-01-01", periods=100))
    >>> noise = pd.Series([False] * 70 + [True] * 30)
    >>> staff = pd.Series([True, False] * 50)
    >>> trends({"noise": noise, "staff": staff}, times)[["earlier", "later", "verdict"]]
           earlier  later          verdict
    noise      0.0    0.6            worse
    staff      0.5    0.5  no clear change
    """
    if items is None:
        items = pd.Series(0, index=times.index)
    rows = [_summarize_trend(is_complaint, times, items) for is_complaint in series.values()]
    table = pd.DataFrame(rows, index=pd.Index(list(series)))
    p_values = 2 * ndtr(-table["z"].abs())
    return table.assign(verdict=classify_changes(p_values, table["z"], "no clear change", level))
