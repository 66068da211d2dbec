"""Every table that the HTML page and the workbook show."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_predict

from replicate.evaluate.aspect_ranking import has_effects
from replicate.evaluate.findings import Findings, findings
from replicate.models.aspects.estimator import Aspects
from replicate.utils.parallel import limit_blas_threads

#: The range of the number of rated reviews on which the rating errors are measured.
MIN_ERROR_REVIEWS = 30
MAX_ERROR_REVIEWS = 20_000
FOLD_COUNT = 5


class RatingErrors(NamedTuple):
    """Cross-validated root mean squared errors, in the rating's unit."""

    from_aspects: float
    from_mean: float


@dataclass(frozen=True)
class ReportTables:
    """The content of a report, before formatting."""

    findings: Findings
    rating_errors: RatingErrors | None  #: None without effects, or with too few ratings
    row_counts: dict[str, int]  #: the number of input rows of each kind, by description
    source_attrs: Mapping[Hashable, object]  #: the input table's `attrs`, such as `columns` and `scale`
    language: str


def measure_rating_errors(sentiments: pd.DataFrame, ratings: pd.Series) -> RatingErrors | None:
    """Measure how well a review's sentiments about the aspects predict its rating, beside the mean rating."""
    ratings = ratings[sentiments.index].dropna()
    if len(ratings) < MIN_ERROR_REVIEWS:
        return None
    ratings = ratings.sample(min(len(ratings), MAX_ERROR_REVIEWS), random_state=0)
    values = sentiments.loc[ratings.index].fillna(0).to_numpy()
    features = np.hstack([values.clip(max=0), values.clip(min=0)])
    errors = []
    with limit_blas_threads():
        for regressor in (Ridge(), DummyRegressor()):
            predictions = cross_val_predict(regressor, features, ratings, cv=KFold(FOLD_COUNT))
            errors.append(root_mean_squared_error(ratings, predictions.clip(ratings.min(), ratings.max())))
    return RatingErrors(*errors)


def _count_rows(reviews: pd.DataFrame, result: Findings) -> dict[str, int]:
    """Account for every input row."""
    uncounted_ratings = result.reviews["rating"].drop(result.sentiments.index)
    has_ratings = result.reviews["rating"].notna().any()
    unrated_count = int(uncounted_ratings.isna().sum()) if has_ratings else 0
    row_counts = {"Rows read": len(reviews), "Repeats, which count once": len(reviews) - len(result.reviews)}
    if not result.lacking:
        row_counts["Not counted: no rating"] = unrated_count
        row_counts["Not counted: no words"] = len(uncounted_ratings) - unrated_count
        row_counts["Reviews counted"] = len(result.sentiments)
    for reason, count in reviews.attrs.get("set_aside", {}).items():
        row_counts[f"Set aside before that: {reason}"] = count
    return row_counts


def compute_report_tables(
    reviews: pd.DataFrame, model: Aspects | None = None, **options: Any
) -> ReportTables:
    """Compute the report on `reviews`. `model` and `options` are those of `findings`."""
    result = findings(reviews, model, **options)
    rating_errors = None
    if has_effects(result.aspects):
        rating_errors = measure_rating_errors(result.sentiments, result.reviews["rating"])
    language = (model or Aspects()).language
    return ReportTables(result, rating_errors, _count_rows(reviews, result), reviews.attrs, language)
