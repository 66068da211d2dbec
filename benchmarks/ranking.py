"""Benchmark `Ranker` against EASE and implicit: `python -m benchmarks.ranking accuracy`, or `speed`.

A baseline's hyperparameters are selected on the validation rows of one split, and reused for the others.
"""

import sys
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

import replicate as rp
from benchmarks.measurement import run_in_subprocess, save_table, time_repeated_calls
from replicate.evaluate.datasets import SplitSpec
from replicate.evaluate.metrics import compute_ndcg
from replicate.evaluate.scoring import compute_ranking_results
from replicate.evaluate.tables import format_interval
from replicate.models.ranking.base import BaseRanker
from replicate.models.ranking.interactions import Interactions
from replicate.study.corpora import CORPORA
from replicate.utils.parallel import get_thread_count, limit_blas_threads

DATASET_LABELS = ["Instruments", "TripAdvisor", "Digital Music", "Toys"]
BASELINE_NAMES = ["EASE", "ALS", "BPR", "Item neighbours"]
SPLIT_COUNT = 5
LIST_LENGTH = 10  # number of recommendations for each user in the speed benchmark
WARM_UP_ROWS = 2000  # size of the untimed first fit
MIN_RATING_WEIGHT = 0.2  # weight of the lowest rating, so that weights are ratings divided by 5

# ALS is searched over (regularization, alpha) at a fixed number of factors, and then over that number.
ALS_PENALTY_GRID = [(30, 10), (100, 10), (100, 30), (300, 30), (300, 100), (1000, 100), (1000, 300)]
ALS_FACTOR_GRID = (32, 256, 512)
ALS_SHORT_FACTOR_GRID = (32, 256)


def build_interaction_matrix(interactions: Interactions, weight_by_rating: bool) -> sparse.csr_array:
    """Build the user-item matrix, with entries of 1 or, with `weight_by_rating`, the rating divided by 5."""
    if not weight_by_rating:
        return interactions.build_matrix()
    return interactions.build_matrix(
        MIN_RATING_WEIGHT + (1 - MIN_RATING_WEIGHT) * interactions.normalized_ratings
    )


@dataclass(eq=False, repr=False)
class WeightedEASE(rp.EASE):
    """EASE, optionally with interactions weighted by their ratings."""

    weight_by_rating: bool = False

    def _learn(
        self, interactions: Interactions, X: pd.DataFrame, users: np.ndarray, items: np.ndarray
    ) -> None:
        self.interactions_ = build_interaction_matrix(interactions, self.weight_by_rating)
        super()._learn(interactions, X, users, items)


@dataclass(eq=False, repr=False)
class Implicit(BaseRanker):
    """A model from the implicit library. An unknown user gets the most popular items.

    `algorithm` is "als", "bpr" or the name of a class in `implicit.nearest_neighbours`.
    """

    algorithm: str = "als"
    params: dict[str, float] = field(default_factory=dict)
    weight_by_rating: bool = False

    def _learn(
        self, interactions: Interactions, X: pd.DataFrame, users: np.ndarray, items: np.ndarray
    ) -> None:
        from implicit import als, bpr, nearest_neighbours

        self.interactions_ = build_interaction_matrix(interactions, self.weight_by_rating)
        factor_models = {"als": als.AlternatingLeastSquares, "bpr": bpr.BayesianPersonalizedRanking}
        if self.algorithm in factor_models:
            create_model = partial(factor_models[self.algorithm], random_state=0)
        else:
            create_model = getattr(nearest_neighbours, self.algorithm)
        with limit_blas_threads():  # as implicit's documentation recommends
            self.model_ = create_model(num_threads=get_thread_count(), **self.params)
            self.model_.fit(sparse.csr_matrix(self.interactions_), show_progress=False)

    def _rank_items(
        self, users: np.ndarray, new_ratings: pd.Series | None, n: int, allowed: np.ndarray
    ) -> dict[str, np.ndarray]:
        popular_items = np.argsort(-self.popularity_)[:n]
        top_items = np.tile(popular_items, (len(users), 1))
        is_known = users >= 0
        if is_known.any():
            user_items = sparse.csr_matrix(self.interactions_[users[is_known]])
            top_items[is_known], _ = self.model_.recommend(users[is_known], user_items, n)
        is_filled = top_items >= 0
        row_indices, _ = np.nonzero(is_filled)
        return {"row": row_indices, "item": top_items[is_filled]}


class Trial(NamedTuple):
    """An unfitted model and its validation NDCG."""

    model: WeightedEASE | Implicit
    ndcg: float


def build_initial_grid(baseline_name: str) -> list[WeightedEASE | Implicit]:
    """List the candidates for the first stage of a baseline's hyperparameter search."""
    if baseline_name == "EASE":
        return [WeightedEASE(reg=reg) for reg in (30, 100, 300, 1000)]
    if baseline_name == "ALS":
        return [
            Implicit("als", {"factors": 128, "regularization": regularization, "alpha": alpha})
            for regularization, alpha in ALS_PENALTY_GRID
        ]
    if baseline_name == "BPR":
        fixed_params = {"factors": 128, "iterations": 200}
        return [
            Implicit(
                "bpr", {**fixed_params, "regularization": regularization, "learning_rate": learning_rate}
            )
            for regularization in (0.01, 0.03, 0.1)
            for learning_rate in (0.01, 0.05)
        ]
    weightings: list[tuple[str, dict[str, float]]] = [("CosineRecommender", {}), ("TFIDFRecommender", {})]
    weightings += [("BM25Recommender", {"K1": k1, "B": b}) for k1 in (1.2, 100) for b in (0.25, 0.75)]
    return [
        Implicit(algorithm, params | {"K": neighbor_count})
        for algorithm, params in weightings
        for neighbor_count in (50, 500)
    ]


def tune_baseline(
    baseline_name: str, train: pd.DataFrame, valid: pd.DataFrame, full_search: bool = True
) -> WeightedEASE | Implicit:
    """Return the unfitted baseline with the best validation NDCG.

    The speed benchmark disables `full_search`, since a longer search would inflate `Ranker`'s speed-up.
    """
    trials = []

    def run_trial(model: WeightedEASE | Implicit) -> None:
        results = compute_ranking_results(clone(model).fit(train), train, valid)
        trials.append(Trial(model, compute_ndcg(results)))

    def get_best_model() -> WeightedEASE | Implicit:
        return max(trials, key=lambda trial: trial.ndcg).model

    for model in build_initial_grid(baseline_name):
        run_trial(model)
    if baseline_name == "ALS":
        best_params = get_best_model().get_params()["params"]
        for factor_count in ALS_FACTOR_GRID if full_search else ALS_SHORT_FACTOR_GRID:
            run_trial(Implicit("als", best_params | {"factors": factor_count}))
    if full_search and baseline_name != "BPR":  # BPR ignores weights
        run_trial(clone(get_best_model()).set_params(weight_by_rating=True))
    return get_best_model()


def split_for_tuning(reviews: pd.DataFrame, by: str) -> tuple[pd.DataFrame, ...]:
    """Return the first random split, or the earliest by time, whose validation rows precede all test rows."""
    index = SPLIT_COUNT - 1 if by == "time" else 0
    return SplitSpec(seed=index, index=index, by=by, drop_cold=False).split_reviews(reviews)


def measure_accuracy(label: str, by: str) -> dict[str, str]:
    """Compute each model's mean test NDCG@10, and `Ranker`'s relative improvement on the best baseline."""
    dataset = CORPORA[label][0]
    train, valid, _ = split_for_tuning(rp.load_dataset(dataset), by)
    baselines: dict[str, BaseRanker] = {"Popularity": rp.Popularity()}
    baselines |= {name: tune_baseline(name, train, valid) for name in BASELINE_NAMES}
    print(label, by, baselines, flush=True)
    models = baselines | {"Ranker": rp.Ranker()}
    results = rp.compare({label: dataset}, models, SPLIT_COUNT, metric="ndcg", by=by, n_jobs=1)
    mean_ndcg = results.groupby("model", sort=False)["ndcg"].mean()
    best_baseline = mean_ndcg[list(baselines)].idxmax()
    improvement = rp.differences(results, best_baseline, "ndcg").loc[label, "Ranker"]
    row = dict(mean_ndcg.map("{:.4f}".format))
    row["Gain over the best peer"] = format_interval(improvement, digits=0, unit="%", signed=True)
    print(row, flush=True)
    return row


def benchmark_accuracy() -> pd.DataFrame:
    """Measure accuracy on each data set, under random and temporal splits."""
    rows = {
        (by.capitalize(), label): measure_accuracy(label, by)
        for by in ("random", "time")
        for label in DATASET_LABELS
    }
    return pd.DataFrame(rows).T.rename_axis(["Split", "Data"])


def time_implicit_recommend(model: Implicit) -> float:
    """Time implicit's batch call for all users: the faster of one BLAS thread and the default."""
    users = np.arange(len(model.users_))
    user_items = sparse.csr_matrix(model.interactions_[:-1])  # the last row is the unknown user's
    recommend_all = partial(model.model_.recommend, users, user_items, LIST_LENGTH)
    with limit_blas_threads():
        limited_seconds, _ = time_repeated_calls(recommend_all)
    default_seconds, _ = time_repeated_calls(recommend_all)
    return min(limited_seconds, default_seconds)


def measure_speed(label: str) -> dict[str, str]:
    """Time `Ranker` from raw text against ALS with its search, and then recommendations for all users."""
    train, valid, _ = rp.split(rp.load_dataset(CORPORA[label][0]))
    rp.Ranker().fit(train.head(WARM_UP_ROWS)).recommend("")  # compiles the kernels
    fit_seconds, ranker = time_repeated_calls(lambda: rp.Ranker().fit(train))
    als_fit_seconds, als = time_repeated_calls(
        lambda: tune_baseline("ALS", train, valid, full_search=False).fit(train)
    )
    assert isinstance(als, Implicit)
    recommend_seconds, _ = time_repeated_calls(lambda: ranker.recommend_many(ranker.users_, LIST_LENGTH))
    als_recommend_seconds = time_implicit_recommend(als)
    return {
        "Fit (s)": f"{fit_seconds:.2f} / {als_fit_seconds:.2f}",
        "Fit ratio": f"{als_fit_seconds / fit_seconds:.1f}",
        "All top tens (s)": f"{recommend_seconds:.3f} / {als_recommend_seconds:.3f}",
        "Top tens ratio": f"{als_recommend_seconds / recommend_seconds:.1f}",
    }


def benchmark_speed() -> pd.DataFrame:
    """Measure speed on each data set, in a new process for each."""
    rows = {label: run_in_subprocess(measure_speed, label) for label in DATASET_LABELS}
    return pd.DataFrame(rows).T.rename_axis("Data")


BENCHMARKS = {"accuracy": benchmark_accuracy, "speed": benchmark_speed}

if __name__ == "__main__":
    for benchmark_name in sys.argv[1:]:
        save_table(BENCHMARKS[benchmark_name](), f"ranking-{benchmark_name}")
