"""Fitting and scoring of one model on one split. The model never receives a held-out rating."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from replicate.data.identifiers import normalize_ids
from replicate.evaluate.metrics import METRICS, TOP_N, Lists, Metric
from replicate.io.reviews import ORIGINAL_COLUMN_PREFIX
from replicate.models.base import BaseReviewEstimator
from replicate.models.ranking.interactions import is_relevant

ID_COLUMNS = ("user", "item")
#: Users with more excluded items than this get their lists in a second batch, so that a few very active
#: users do not lengthen every list.
MAX_EXCLUDED_IN_FIRST_BATCH = 2


class RatingPredictor(Protocol):
    """A fitted model that predicts ratings."""

    def predict(self, X: pd.DataFrame, /) -> ArrayLike:
        """Return a rating for each row of `X`."""


class TopNRecommender(Protocol):
    """A fitted model that recommends items."""

    @property
    def recommend_many(self) -> Callable[..., pd.DataFrame]:
        """The method from (users, n) to `user` and `item` columns, with each user's best item first."""


def get_package_name(value: object) -> str:
    """Return the top-level package that defines `value`, or else its type."""
    module_name = getattr(value, "__module__", None) or type(value).__module__
    return module_name.split(".")[0]


def _starts_with_vectorizer(model: object) -> bool:
    """Whether the innermost first step of a pipeline or meta-estimator is a text vectorizer."""
    if hasattr(model, "steps"):
        _, first_step = model.steps[0]
        return _starts_with_vectorizer(first_step)
    if hasattr(model, "estimator"):
        return _starts_with_vectorizer(model.estimator)
    return hasattr(model, "build_analyzer")


def _select_features(model: object, rows: pd.DataFrame) -> pd.DataFrame | pd.Series:
    """Return `rows` without their ratings, or only the texts if `model` starts with a vectorizer."""
    if _starts_with_vectorizer(model):
        return rows["text"]
    original_columns = rows.filter(like=ORIGINAL_COLUMN_PREFIX).columns
    return rows.drop(columns=["rating", *original_columns], errors="ignore")


def fit_clone(model: object, train: pd.DataFrame, seed: int) -> Any:
    """Fit and return a copy of `model`, with `seed` as every `random_state` in it."""
    estimator = clone(model, safe=False)
    if hasattr(estimator, "get_params"):
        seed_params = {name: seed for name in estimator.get_params() if name.endswith("random_state")}
        estimator.set_params(**seed_params)
    if isinstance(estimator, BaseReviewEstimator) or len(inspect.signature(estimator.fit).parameters) == 1:
        estimator.fit(train)
    else:
        rated = train[train["rating"].notna()]
        X = _select_features(estimator, rated) if get_package_name(estimator) == "sklearn" else rated
        estimator.fit(X, rated["rating"])
    return estimator


def _normalize_id_column(rows: pd.DataFrame, column: str) -> pd.Series:
    return normalize_ids(rows[column], column == "user")


def _find_warm_rows(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """Return a mask of the test rows whose user and item both have a rating in `train`."""
    is_warm = np.ones(len(test), bool)
    is_rated = train["rating"].notna()
    for column in train.columns.intersection(ID_COLUMNS):
        train_ids = pd.Index(normalize_ids(train[column][is_rated]).unique())
        test_ids = _normalize_id_column(test, column)
        is_warm &= (test_ids != "").to_numpy() & (train_ids.get_indexer(test_ids) >= 0)
    return is_warm


def _predict_ratings(model: RatingPredictor, rows: pd.DataFrame) -> np.ndarray:
    predictions = model.predict(_select_features(model, rows))
    return np.asarray(predictions, float).reshape(len(rows))


def _apply_metric(metric: Metric, arguments: tuple[object, ...]) -> float:
    if metric.function is None:
        raise ValueError(f"The metric {metric.name!r} cannot score a model, because its `function` is None.")
    return metric.function(*arguments)


def _compute_scores(
    metric: Metric, valid_arguments: tuple[object, ...], test_arguments: tuple[object, ...]
) -> dict[str, float]:
    """Score the validation rows by `metric`, and the test rows also by each built-in metric of its kind."""
    test_metrics = {name: builtin for name, builtin in METRICS.items() if builtin.of_lists == metric.of_lists}
    test_metrics[metric.name] = metric
    test_scores = {
        name: _apply_metric(test_metric, test_arguments) for name, test_metric in test_metrics.items()
    }
    return {f"valid_{metric.name}": _apply_metric(metric, valid_arguments)} | test_scores


def score_ratings(
    model: RatingPredictor, metric: Metric, train: pd.DataFrame, valid: pd.DataFrame, test: pd.DataFrame
) -> dict[str, float]:
    """Return the rating metrics, and the test MSE of warm and of cold rows."""
    valid_ratings = valid["rating"].to_numpy()
    test_ratings = test["rating"].to_numpy()
    valid_predictions = _predict_ratings(model, valid)
    test_predictions = _predict_ratings(model, test)
    squared_errors = pd.Series(test_predictions - test_ratings) ** 2
    is_warm = _find_warm_rows(train, test)
    return _compute_scores(metric, (valid_ratings, valid_predictions), (test_ratings, test_predictions)) | {
        "warm_mse": squared_errors[is_warm].mean(),
        "cold_mse": squared_errors[~is_warm].mean(),
        "warm_share": is_warm.mean(),
    }


def _extract_pairs(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the distinct (user, item) pairs in which both ids are known."""
    pairs = pd.DataFrame({column: _normalize_id_column(rows, column) for column in ID_COLUMNS})
    return pairs[(pairs != "").all(axis=1)].drop_duplicates()


def _match_pairs(pairs: pd.DataFrame, other_pairs: pd.DataFrame) -> np.ndarray:
    """Return a mask of the `pairs` that occur in `other_pairs`."""
    merged = pairs.merge(other_pairs, how="left", on=list(ID_COLUMNS), indicator=True)
    return merged["_merge"].eq("both").to_numpy()


def _recommend_top_n(
    model: TopNRecommender, users: pd.Index, excluded_pairs: pd.DataFrame, **options: object
) -> pd.DataFrame:
    """Return each user's `TOP_N` best (user, item) pairs that are not in `excluded_pairs`."""
    excluded_counts = excluded_pairs.groupby("user").size().reindex(users, fill_value=0)
    batches = excluded_counts.groupby(excluded_counts > MAX_EXCLUDED_IN_FIRST_BATCH)
    recommendations = pd.concat(
        model.recommend_many(batch.index, TOP_N + int(batch.max()), **options) for _, batch in batches
    )
    pairs = recommendations[list(ID_COLUMNS)].astype("str").drop_duplicates()
    return pairs[~_match_pairs(pairs, excluded_pairs)].groupby("user").head(TOP_N)


def compute_ranking_results(
    model: TopNRecommender,
    train: pd.DataFrame,
    test: pd.DataFrame,
    excluded: pd.DataFrame | None = None,
    **options: object,
) -> Lists:
    """Match each user's top-N recommendations against their relevant items in `test`.

    The candidates are all items that the user has reviewed neither in `train` nor in `excluded`.
    `options` go to the model's `recommend_many`.
    """
    relevant_pairs = _extract_pairs(test[is_relevant(test["rating"], train)])
    if relevant_pairs.empty:
        raise ValueError(
            "A ranking metric requires a held-out review with a user, an item and a relevant rating; "
            f"got none among {len(test)} held-out rows."
        )
    relevant_counts = relevant_pairs.groupby("user").size()
    users = relevant_counts.index
    excluded_pairs = _extract_pairs(test[:0] if excluded is None else excluded)
    recommendations = _recommend_top_n(model, users, excluded_pairs, **options)

    user_indices = users.get_indexer(recommendations["user"])
    rank_indices = recommendations.groupby("user").cumcount()
    hits = np.zeros((len(users), TOP_N), bool)
    hits[user_indices, rank_indices] = _match_pairs(recommendations, relevant_pairs)
    coverage = recommendations["item"].nunique() / train["item"].nunique()
    return Lists(hits=pd.DataFrame(hits, index=users), relevant=relevant_counts, listed=coverage)


def score_rankings(
    model: TopNRecommender, metric: Metric, train: pd.DataFrame, valid: pd.DataFrame, test: pd.DataFrame
) -> dict[str, float]:
    """Return the ranking metrics. A user's validation items are excluded from their test list."""
    if not hasattr(model, "recommend_many"):
        raise ValueError(
            f"{type(model).__name__} has no `recommend_many`, which metric={metric.name!r} requires."
        )
    valid_lists = compute_ranking_results(model, train, valid)
    test_lists = compute_ranking_results(model, train, test, excluded=valid)
    return _compute_scores(metric, (valid_lists,), (test_lists,))
