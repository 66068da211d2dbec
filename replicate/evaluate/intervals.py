"""Means and paired differences over repeated splits, with intervals corrected for the splits' overlap."""

import numpy as np
import pandas as pd
from scipy import stats

from replicate.evaluate.metrics import ABSOLUTE_MARGIN, Metric, infer_metric

#: The quantile at the upper end of a two-sided 95% interval.
UPPER_QUANTILE = 0.975


def compute_interval(values: pd.Series, overlap: float = 0.0) -> pd.Series:
    """Return the `mean` of `values` with its 95% t interval, `low` to `high`.

    `overlap` is the number of test rows divided by the number of training rows. Splits of one data set are
    not independent, and Nadeau and Bengio (2003) correct for that by replacing 1/n with 1/n + overlap in
    the variance of the mean. Use 0 for independent samples.
    """
    count = values.count()
    mean = values.mean()
    half_width = np.nan
    if count > 1:
        half_width = stats.t.ppf(UPPER_QUANTILE, count - 1) * values.std() * np.sqrt(1 / count + overlap)
    return pd.Series({"mean": mean, "low": mean - half_width, "high": mean + half_width})


def _compute_overlap(results: pd.DataFrame) -> float:
    if "n_test" not in results:
        return 0.0
    return (results["n_test"] / results["n_train"]).mean()


def _get_metric_column(results: pd.DataFrame, metric: str | Metric) -> str:
    column = metric if isinstance(metric, str) else metric.name
    if column not in results:
        raise ValueError(f"`results` has no column {column!r}. Pass that `metric` to `compare` too.")
    return column


def summarize(results: pd.DataFrame, metric: str | Metric = "mse") -> pd.DataFrame:
    """Average a metric over the splits, for each data set and model.

    Parameters
    ----------
    results
        A table from `compare`.
    metric
        A `Metric`, or the name of a column of `results`.

    Returns
    -------
    pandas.DataFrame
        A row for each data set and model, with the `mean` and its 95% interval, `low` to `high`. The
        interval is corrected for the overlap of the splits (Nadeau and Bengio 2003).

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(60, 150, 8)
    >>> results = rp.compare(reviews, {"Offset": rp.Offset(), "Biases": rp.Biases()}, seeds=5, n_jobs=1)
    >>> rp.summarize(results).round(2)
                    mean   low  high
    dataset model
    reviews Offset  0.70  0.55  0.86
            Biases  0.65  0.50  0.79
    """
    column = _get_metric_column(results, metric)
    groups = results.groupby(["dataset", "model"], sort=False)
    return groups.apply(lambda rows: compute_interval(rows[column], _compute_overlap(rows)))


def _classify_gain(low: float, high: float, margin: float) -> str:
    """Return the verdict on a gain whose interval is `low` to `high`."""
    if -margin < low and high < margin:
        return "about equal"
    if low > 0:
        return "better"
    if high < 0:
        return "worse"
    return "inconclusive"


def _compute_paired_gains(results: pd.DataFrame, reference: str, metric: Metric) -> pd.DataFrame:
    """Return the other models' rows, with their `gain` over `reference` on the same data set and seed."""
    split_keys = ["dataset", "seed"]
    is_reference = results["model"] == reference
    reference_scores = results[is_reference].set_index(split_keys)[metric.name].rename("reference_score")
    paired = results[~is_reference].join(reference_scores, on=split_keys)
    sign = 1 if metric.higher_is_better else -1
    paired["gain"] = (paired[metric.name] - paired["reference_score"]) * sign
    if metric.relative:
        paired["gain"] *= 100 / paired.groupby("dataset")["reference_score"].transform("mean").abs()
    return paired


def differences(results: pd.DataFrame, reference: str, metric: str | Metric = "mse") -> pd.DataFrame:
    """Compute each model's gain over a reference model, paired by split.

    A positive gain is an improvement. It is in percent of the reference's mean, except for R².

    Parameters
    ----------
    results
        A table from `compare`.
    reference
        The label of the model that the others are compared with.
    metric
        A `Metric`, or the name of a column of `results`. A column that is not named after a built-in metric
        has no known direction, so its gain is its increase, and the verdicts are "higher" and "lower".

    Returns
    -------
    pandas.DataFrame
        A row for each data set and other model, with the `mean` gain, its 95% interval, `low` to `high`,
        and a `verdict`: "better", "worse", "about equal" or "inconclusive".

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(60, 150, 8)
    >>> results = rp.compare(reviews, {"Offset": rp.Offset(), "Biases": rp.Biases()}, seeds=5, n_jobs=1)
    >>> rp.differences(results, "Offset").round()
                    mean  low  high verdict
    dataset model
    reviews Biases   8.0  2.0  14.0  better
    """
    labels = list(results["model"].unique())
    if reference not in labels or labels == [reference]:
        raise ValueError(
            f"`results` must have the `reference` model {reference!r} and another; got {labels}."
        )
    column = _get_metric_column(results, metric)
    known_metric = infer_metric(column) if isinstance(metric, str) else metric
    metric = known_metric or Metric(
        column, None, higher_is_better=True, margin=ABSOLUTE_MARGIN, relative=False
    )

    table = summarize(_compute_paired_gains(results, reference, metric), "gain")
    table["verdict"] = table.apply(lambda row: _classify_gain(row["low"], row["high"], metric.margin), axis=1)
    if known_metric is None:
        table["verdict"] = table["verdict"].replace({"better": "higher", "worse": "lower"})
    table.attrs["unit"] = "%" if metric.relative else ""
    return table


def compute_gain_fraction(
    results: pd.DataFrame, reference: str, part: str, whole: str, metric: str
) -> pd.DataFrame:
    """For each data set, return the gain of model `part` in percent of the gain of model `whole`.

    Both gains are over the model `reference`. The interval of their ratio is by the delta method.
    """

    def compute_ratio_interval(rows: pd.DataFrame) -> pd.Series:
        scores = rows.pivot_table(metric, index="seed", columns="model")
        numerators = scores[part] - scores[reference]
        denominators = scores[whole] - scores[reference]
        ratio = numerators.mean() / denominators.mean()
        linearized_ratios = ratio + (numerators - ratio * denominators) / denominators.mean()
        return 100 * compute_interval(linearized_ratios, _compute_overlap(rows))

    return results.groupby("dataset", sort=False).apply(compute_ratio_interval)
