"""The beta-binomial model of groups' complaint rates, and the test of which groups differ."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv, chdtrc
from scipy.stats import binom

from replicate.evaluate.bootstrap import INTERVAL_QUANTILES

#: The least distance of a pooled rate from 0 and 1, which keeps its variance positive.
RATE_EPSILON = 1e-9
#: The least weight of the beta prior, in reviews.
MIN_PRIOR_STRENGTH = 2
#: The prior's weight where the groups do not differ, which pools them completely.
POOLED_PRIOR_STRENGTH = 1e7
#: The largest number of outliers that are removed in the search for otherwise equal groups.
MAX_OUTLIERS = 5
#: The least number of complaints of a group that is called worse. Fewer occur by chance among small groups.
MIN_WORSE_COMPLAINTS = 5
#: An outlier's variants are the groups that share more than this fraction of their reviews with it.
MIN_SHARED_FRACTION = 0.5


def _count_complaints(is_complaint: pd.Series, groups: pd.Series) -> pd.DataFrame:
    return is_complaint.groupby(groups).agg(reviews="size", complaints="sum")


def _compute_pooled_rate(counts: pd.DataFrame) -> float:
    return np.clip(counts["complaints"].sum() / counts["reviews"].sum(), RATE_EPSILON, 1 - RATE_EPSILON)


def _compute_pearson_terms(counts: pd.DataFrame) -> pd.Series:
    pooled_rate = _compute_pooled_rate(counts)
    expected_counts = counts["reviews"] * pooled_rate
    return (counts["complaints"] - expected_counts) ** 2 / (expected_counts * (1 - pooled_rate))


def _is_heterogeneous(counts: pd.DataFrame, level: float) -> bool:
    """Test whether the groups' rates differ, by Pearson's statistic.

    The reference chi-square distribution is scaled to the variance that groups with few complaints cause.
    """
    degrees_of_freedom = len(counts) - 1
    if degrees_of_freedom <= 0:
        return False
    pooled_rate = _compute_pooled_rate(counts)
    excess_kurtosis = 1 / (pooled_rate * (1 - pooled_rate)) - 6  # of a Bernoulli variable
    variance_inflation = max(1, 1 + excess_kurtosis * (1 / counts["reviews"]).mean() / 2)
    pearson = _compute_pearson_terms(counts).sum()
    return chdtrc(degrees_of_freedom / variance_inflation, pearson / variance_inflation) < level


def _find_differing_groups(counts: pd.DataFrame, level: float) -> pd.Index:
    """Return the few outliers without which the groups are equal, or else all the groups.

    An outlier shifts the pooled rate, from which the equal groups would otherwise appear to differ.
    """
    remaining_counts = counts
    for _ in range(MAX_OUTLIERS + 1):
        if not _is_heterogeneous(remaining_counts, level):
            return counts.index.drop(remaining_counts.index)
        remaining_counts = remaining_counts.drop(_compute_pearson_terms(remaining_counts).idxmax())
        if len(remaining_counts) == 1:
            break
    return counts.index


def _estimate_prior_strength(counts: pd.DataFrame) -> float:
    """Fit the beta prior's weight to heterogeneous groups, by the method of moments."""
    review_counts = counts["reviews"]
    degrees_of_freedom = len(counts) - 1
    total_count = review_counts.sum()
    effective_count = total_count - review_counts @ review_counts / total_count - degrees_of_freedom
    excess_dispersion = _compute_pearson_terms(counts).sum() - degrees_of_freedom
    return max(effective_count / excess_dispersion - 1, MIN_PRIOR_STRENGTH)


def estimate_group_rates(
    is_complaint: pd.Series, groups: pd.Series, first_groups: pd.Series, level: float
) -> pd.DataFrame:
    """Return one aspect's rows of `by_group`, from the beta-binomial posterior of each group's rate.

    `first_groups` is the first group of each row's review. The test and the prior use only those rows.
    """
    is_first = groups == first_groups
    independent_counts = _count_complaints(is_complaint[is_first], groups[is_first])
    pooled_rate = _compute_pooled_rate(independent_counts)
    differing_groups = _find_differing_groups(independent_counts, level)
    prior_strength = POOLED_PRIOR_STRENGTH
    if len(differing_groups):
        prior_strength = _estimate_prior_strength(independent_counts)
    may_differ = first_groups.isin(differing_groups).groupby(groups).mean() > MIN_SHARED_FRACTION

    table = _count_complaints(is_complaint, groups)
    alpha = table["complaints"] + prior_strength * pooled_rate
    beta = table["reviews"] - table["complaints"] + prior_strength * (1 - pooled_rate)
    low, high = (betaincinv(alpha, beta, quantile) for quantile in INTERVAL_QUANTILES)
    # Under a skewed prior, the posterior alone can exclude the pooled rate for an unremarkable count of 0.
    null_distribution = binom(table["reviews"], pooled_rate)
    tail_probability = INTERVAL_QUANTILES[0]
    has_many = null_distribution.sf(table["complaints"] - 1) < tail_probability
    has_few = null_distribution.cdf(table["complaints"]) < tail_probability
    has_many &= table["complaints"] >= MIN_WORSE_COMPLAINTS
    is_worse = may_differ & has_many & (low > pooled_rate)
    is_better = may_differ & has_few & (high < pooled_rate)
    table = table.assign(
        share=table["complaints"] / table["reviews"],
        estimate=alpha / (alpha + beta),
        low=low,
        high=high,
        verdict=np.select([is_worse, is_better], ["worse", "better"], "no clear difference"),
    )
    return table.sort_values(["estimate", "share"], ascending=False, kind="stable")
