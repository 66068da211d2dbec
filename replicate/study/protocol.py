"""The LDA-LFM paper's experiment: its models, its grid, and its three tables beside the published ones."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from replicate.data.identifiers import encode_ids
from replicate.datasets.loading import hash_source_code
from replicate.evaluate.comparison import compare, grid
from replicate.evaluate.datasets import DatasetSpec, describe_source, load_cached_dataset
from replicate.evaluate.result_cache import cache_results
from replicate.models.ranking.baselines import EASE, Popularity
from replicate.models.ranking.ranker import Ranker
from replicate.models.rating_prediction.baselines import Baseline, Biases, Offset
from replicate.models.rating_prediction.lda_first import LDAFirst
from replicate.models.rating_prediction.lda_lfm import LDALFM
from replicate.models.rating_prediction.lfm import LFM

#: For each label, a model or a grid of candidates, as `compare` takes them.
ModelGrids = dict[str, BaseEstimator | list[BaseEstimator]]

#: The paper's grids of the regularisation weight λ and the corpus likelihood's weight μ.
LAMBDA_GRID = (0, 0.001, 0.01, 1, 10)
MU_GRID = (1, 10, 100, 1000, 10000)
#: The numbers of extra factors K* in Table 3, beside K* = 0.
EXTRA_FACTOR_COUNTS = (1, 2, 3, 4)
#: The maximum number of items for which the study fits EASE, which takes minutes on a larger catalogue.
MAX_EASE_ITEMS = 5000
#: For each model's label, its column in Table 2.
MODEL_COLUMNS = {
    "Offset": "offset",
    "Baseline": "baseline",
    "LFM": "lfm",
    "LDAFirst": "lda_first",
    "LDA-LFM": "lda_lfm",
}
#: The names of the tables that `run_study` returns.
TABLE_NAMES = ("results", "table1", "table2", "table3", "ranking")
_PUBLISHED_FILES = {1: "table1-datasets.csv", 2: "table2-mse.csv", 3: "table3-extra-factors.csv"}


def published(number: int) -> pd.DataFrame:
    """Load a table of Aslanyan and Frasincar (2021), as printed.

    Parameters
    ----------
    number
        1 for the data sets' statistics, 2 for the five models' MSE, or 3 for the MSE with extra factors.

    Returns
    -------
    pandas.DataFrame
        A row for each of the 23 Amazon categories, indexed by category.

    Examples
    --------
    >>> from replicate.study.protocol import published
    >>> mse = published(2)
    >>> int((mse["lda_lfm"] < mse["lfm"]).sum()), len(mse)
    (20, 23)
    """
    return pd.read_csv(Path(__file__).parent / "published" / _PUBLISHED_FILES[number], index_col="category")


def _get_category_dataset_name(category: str) -> str:
    file_stem = re.sub(",? ", "_", category).replace("_improvement", "_Improvement")
    return f"amazon2014/{file_stem}"


def get_paper_datasets() -> dict[str, str]:
    """Map the data set name of each of the paper's 23 full categories to its printed name, smallest first."""
    categories = published(1).index[::-1]
    return {_get_category_dataset_name(category): category for category in categories}


def build_bias_grid() -> list[Biases]:
    """Return regularised bias models on a grid with as many points as the paper's grid for LDA-LFM."""
    return grid(Biases(), reg_user=(1, 2, 4, 8, 16), reg_item=(1, 3, 10, 30, 100))


def build_paper_models(
    protocol: str = "paper-steps",
    n_topics: int = 5,
    lambdas: Sequence[float] = LAMBDA_GRID,
    mus: Sequence[float] = MU_GRID,
) -> ModelGrids:
    """Return the paper's five models with their grids, for `compare`."""
    return {
        "Offset": Offset(),
        "Baseline": Baseline(),
        "LFM": grid(LFM(n_topics, protocol=protocol), reg=lambdas),
        "LDAFirst": grid(LDAFirst(n_topics, protocol=protocol), reg=lambdas),
        "LDA-LFM": grid(LDALFM(n_topics, protocol=protocol), reg=lambdas, mu=mus),
    }


def build_ranking_models(item_count: float, language: str) -> ModelGrids:
    """Return `Ranker` and its baselines. EASE is omitted if `item_count` exceeds `MAX_EASE_ITEMS`."""
    models: ModelGrids = {"Popularity": Popularity()}
    if item_count <= MAX_EASE_ITEMS:
        models["EASE"] = grid(EASE(), reg=(30, 100, 300, 1000))
    models["Ranker"] = Ranker(language=language)
    return models


def build_extra_factor_models(protocol: str, n_topics: int = 5) -> dict[str, LDALFM]:
    """Return Table 3's models, with K* from 1 to 4."""
    return {f"K*={n_extra}": LDALFM(n_topics, n_extra, protocol=protocol) for n_extra in EXTRA_FACTOR_COUNTS}


def evaluate_at_selected_params(
    results: pd.DataFrame, source: str, variants: Mapping[str, LDALFM], **compare_options: Any
) -> pd.DataFrame:
    """Evaluate `variants` of LDA-LFM on one data set, with the hyperparameters that each split selected.

    A hyperparameter that the grid did not vary is not in `results`, so the variants must set it themselves.
    """
    selected = results[results["model"] == "LDA-LFM"]
    variant_results = []
    for _, rows in selected.groupby(selected["setting"].map(repr), sort=False):
        first_row = rows.iloc[0]
        param_grid = {name: [value] for name, value in first_row["setting"].items()}
        models = {label: grid(model, **param_grid) for label, model in variants.items()}
        datasets = {first_row["dataset"]: source}
        seeds = rows["seed"].tolist()
        variant_results.append(compare(datasets, models, seeds, drop_cold=True, **compare_options))
    return pd.concat(variant_results, ignore_index=True).sort_values(["seed", "model"])


def compute_dataset_statistics(reviews: pd.DataFrame) -> dict[str, float]:
    """Return a tokenized data set's row of Table 1. Words are counted after cleaning."""
    _, user_ids = encode_ids(reviews["user"], is_user=True)
    _, item_ids = encode_ids(reviews["item"])
    return {
        "users": len(user_ids),
        "items": len(item_ids),
        "reviews": len(reviews),
        "mean_words": float(reviews["text"].array.lengths.mean()),
        "mean_rating": float(reviews["rating"].mean()),
        "density_percent": 100 * len(reviews) / (len(user_ids) * len(item_ids)),
    }


def _load_dataset_statistics(dataset: DatasetSpec, code_hash: str) -> dict[str, float]:
    """Load a data set and return its row of Table 1. `code_hash` only keys the cached result."""
    return compute_dataset_statistics(load_cached_dataset(dataset))


def _run_statistics_job(source: str, language: str, compare_options: Mapping[str, Any]) -> dict[str, float]:
    """Compute a data set's row of Table 1 with the workers and the cache that `compare` uses."""
    dataset = describe_source(source, language, compare_options.get("reading"))
    load_statistics = cache_results(_load_dataset_statistics, compare_options.get("store"))
    job = joblib.delayed(load_statistics)(dataset, hash_source_code())
    (statistics,) = joblib.Parallel(compare_options.get("n_jobs", -1))([job])
    return statistics


def run_study(
    sources: Iterable[str], seeds: int, protocol: str, n_topics: int, **compare_options: Any
) -> tuple[dict[str, pd.DataFrame], dict[str, Exception]]:
    """Run the protocol on each data set. Return the tables by name, and the exception of each failed one."""
    language = compare_options.get("language", "en")
    models = build_paper_models(protocol, n_topics) | {"Biases": Biases()}
    variants = build_extra_factor_models(protocol, n_topics)
    for model in (*models["LDAFirst"], *models["LDA-LFM"], *variants.values()):
        model.set_params(language=language)

    rating_results = []
    ranking_results = []
    statistics_by_source = {}
    failures = {}
    for source in dict.fromkeys(sources):
        try:
            model_rows = compare(source, models, seeds, drop_cold=True, **compare_options)
            variant_rows = evaluate_at_selected_params(model_rows, source, variants, **compare_options)
            statistics = _run_statistics_job(source, language, compare_options)
            rankers = build_ranking_models(statistics["items"], language)
            ranking_rows = compare(source, rankers, seeds, metric="ndcg", **compare_options)
        except Exception as error:  # a failure on one data set must not stop the others
            failures[source] = error.with_traceback(None)  # its frames would keep the data set in memory
            continue
        rating_results += [model_rows, variant_rows]
        ranking_results.append(ranking_rows)
        statistics_by_source[source] = statistics
    if not rating_results:
        return {}, failures

    tables = build_paper_tables(pd.concat(rating_results), pd.DataFrame(statistics_by_source).T)
    tables["ranking"] = pd.concat(ranking_results).set_index("dataset")
    return tables, failures


def _build_mse_table(mean_mse: pd.DataFrame) -> pd.DataFrame:
    """Return Table 2, from the mean MSE of each data set (row) and model (column)."""
    columns = MODEL_COLUMNS | {"Biases": "biases"}
    table = mean_mse[list(columns)].rename(columns=columns)
    for baseline in ("lfm", "lda_first"):
        mse_ratio = table["lda_lfm"] / table[baseline].replace(0, np.nan)
        table[f"gain_over_{baseline}_percent"] = 100 * (1 - mse_ratio)
    return table


def _build_extra_factor_table(mean_mse: pd.DataFrame) -> pd.DataFrame:
    """Return Table 3, from the mean MSE of each data set (row) and model (column)."""
    columns = {"LDA-LFM": "extra_0"}
    for n_extra in EXTRA_FACTOR_COUNTS:
        columns[f"K*={n_extra}"] = f"extra_{n_extra}"
    return mean_mse[list(columns)].rename(columns=columns)


def _join_published(table: pd.DataFrame, number: int) -> pd.DataFrame:
    """Add the columns of the paper's table `number` to `table`, with the prefix `published_`."""
    dataset_names = {category: name for name, category in get_paper_datasets().items()}
    published_table = published(number).rename(dataset_names).add_prefix("published_")
    return table.join(published_table).rename_axis("dataset")


def build_paper_tables(results: pd.DataFrame, statistics: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return `results` and Tables 1 to 3, with `published_` columns for the paper's own data sets."""
    mean_mse = results.pivot_table("mse", "dataset", "model", sort=False)
    return {
        "results": results.set_index("dataset"),
        "table1": _join_published(statistics.astype({"users": int, "items": int, "reviews": int}), 1),
        "table2": _join_published(_build_mse_table(mean_mse), 2),
        "table3": _join_published(_build_extra_factor_table(mean_mse), 3),
    }
