"""Evaluation metrics. Each has a scoring function, a direction and an equivalence margin."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

#: The length of the recommendation lists that the ranking metrics score.
TOP_N = 10
#: The largest absolute difference that counts as "about equal", for R² and for columns of unknown scale.
ABSOLUTE_MARGIN = 0.02
#: The largest difference, in percent, that counts as "about equal" for a ranking metric.
RANKING_MARGIN_PERCENT = 3.0


class Metric(NamedTuple):
    """How to score a model, and how to interpret a difference between two scores.

    Parameters
    ----------
    name
        The metric's column in the results of `compare`.
    function
        A function of (true ratings, predicted ratings) or, with `of_lists`, of one `Lists`.
    higher_is_better
        Whether the metric is maximised.
    margin
        The equivalence margin. Two models are "about equal" if the 95% interval of their difference lies
        within it.
    relative
        Whether differences, and so the margin, are in percent of the reference model's mean.
    of_lists
        Whether the metric scores top-N recommendations instead of predicted ratings.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(60, 150, 8)
    >>> max_error = rp.Metric("max_error", lambda ratings, predictions: abs(ratings - predictions).max())
    >>> results = rp.compare(reviews, {"Biases": rp.Biases()}, seeds=2, metric=max_error, n_jobs=1)
    >>> results["max_error"].round(1).tolist()
    [2.1, 2.1]
    """

    name: str
    function: Callable[..., float] | None
    higher_is_better: bool = False
    margin: float = 1.0
    relative: bool = True
    of_lists: bool = False


class Lists(NamedTuple):
    """The top-10 recommendations of the users who have a relevant held-out item, as a metric receives them.

    Parameters
    ----------
    hits
        Whether each recommended item is relevant, with a row for each user and a column for each rank.
    relevant
        The number of relevant held-out items of each user.
    listed
        The fraction of the training items that occur in at least one list.

    Examples
    --------
    >>> import replicate as rp
    >>> def compute_hit_rate(lists):
    ...     return lists.hits.any(axis=1).mean()
    >>> hit_rate = rp.Metric("hit_rate", compute_hit_rate, higher_is_better=True, of_lists=True)
    >>> reviews, _ = rp.simulate(60, 150, 8, choosiness=2)
    >>> results = rp.compare(reviews, {"EASE": rp.EASE()}, seeds=2, metric=hit_rate, n_jobs=1)
    >>> results["hit_rate"].round(1).tolist()
    [0.4, 0.4]
    """

    hits: pd.DataFrame
    relevant: pd.Series
    listed: float


def compute_ndcg(lists: Lists) -> float:
    """Return the normalised discounted cumulative gain at `TOP_N`, averaged over users."""
    ranks = np.arange(1, TOP_N + 1)
    discounts = 1 / np.log2(ranks + 1)
    ideal_dcg = discounts.cumsum()[np.minimum(lists.relevant, TOP_N) - 1]
    return float(np.mean(lists.hits.to_numpy() @ discounts / ideal_dcg))


def compute_recall(lists: Lists) -> float:
    """Return the fraction of each user's relevant items that are recommended, averaged over users."""
    return float((lists.hits.sum(axis=1) / lists.relevant).mean())


def get_coverage(lists: Lists) -> float:
    """Return the fraction of the training items that are recommended to at least one user."""
    return lists.listed


def compute_mse(ratings: np.ndarray, predictions: np.ndarray) -> float:
    """Return the mean squared error."""
    return float(np.mean((predictions - ratings) ** 2))


def compute_rmse(ratings: np.ndarray, predictions: np.ndarray) -> float:
    """Return the root mean squared error."""
    return compute_mse(ratings, predictions) ** 0.5


def compute_mae(ratings: np.ndarray, predictions: np.ndarray) -> float:
    """Return the mean absolute error."""
    return float(np.mean(np.abs(predictions - ratings)))


def compute_r2(ratings: np.ndarray, predictions: np.ndarray) -> float:
    """Return the coefficient of determination, or NaN if `ratings` is constant."""
    if np.ptp(ratings) == 0:
        return np.nan
    return 1 - compute_mse(ratings, predictions) / np.var(ratings)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("mse", compute_mse),
        Metric("rmse", compute_rmse),
        Metric("mae", compute_mae),
        Metric("r2", compute_r2, higher_is_better=True, margin=ABSOLUTE_MARGIN, relative=False),
        Metric("ndcg", compute_ndcg, higher_is_better=True, margin=RANKING_MARGIN_PERCENT, of_lists=True),
        Metric("recall", compute_recall, higher_is_better=True, margin=RANKING_MARGIN_PERCENT, of_lists=True),
        Metric("coverage", get_coverage, higher_is_better=True, margin=RANKING_MARGIN_PERCENT, of_lists=True),
    )
}


def get_metric(metric: str | Metric) -> Metric:
    """Return `metric` itself, or the built-in metric with that name."""
    if isinstance(metric, Metric):
        return metric
    if isinstance(metric, str) and metric in METRICS:
        return METRICS[metric]
    raise ValueError(f"`metric` must be a Metric or one of {list(METRICS)}; got {metric!r}.")


def infer_metric(column: str) -> Metric | None:
    """Return the metric whose name is a word of `column`, as in "valid_mse" or "ndcg, new users"."""
    for word in re.split(r"[\W_]+", column.lower()):
        if word in METRICS:
            return METRICS[word]._replace(name=column)
    return None
