"""Comparison of models on repeated splits, with hyperparameters selected on the validation rows."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias, TypeVar

import joblib
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid

from replicate.datasets.loading import hash_source_code
from replicate.evaluate.datasets import (
    DatasetSpec,
    Source,
    SplitFunction,
    SplitSpec,
    describe_source,
    load_cached_split,
)
from replicate.evaluate.metrics import Metric, get_metric
from replicate.evaluate.result_cache import cache_results
from replicate.evaluate.scoring import fit_clone, get_package_name, score_rankings, score_ratings
from replicate.utils.parallel import exit_with_parent
from replicate.utils.progress import track_progress

#: A function from (fitted model, training rows, test rows) to extra columns of the results.
Measure: TypeAlias = Callable[[Any, pd.DataFrame, pd.DataFrame], Mapping[str, object]]
EstimatorT = TypeVar("EstimatorT", bound=BaseEstimator)

#: Validation scores that agree to this many decimals are tied, and the first candidate is selected.
SELECTION_DECIMALS = 10


class _Trial(NamedTuple):
    """One candidate model on one split."""

    split_spec: SplitSpec
    model_label: Hashable
    model: object
    varied_params: dict[str, object]  #: the hyperparameters that distinguish it from the other candidates


def grid(model: EstimatorT, **values: Iterable[object]) -> list[EstimatorT]:
    """Copy a model with every combination of hyperparameter values, for `compare` to select among.

    Parameters
    ----------
    model
        The estimator to copy.
    **values
        For each hyperparameter, the values to try.

    Returns
    -------
    list
        An unfitted copy of `model` for each combination.

    Examples
    --------
    >>> import replicate as rp
    >>> candidates = rp.grid(rp.Biases(), reg_user=[1, 10], reg_item=[3, 30])
    >>> [(model.reg_user, model.reg_item) for model in candidates]
    [(1, 3), (10, 3), (1, 30), (10, 30)]
    """
    combinations = ParameterGrid({name: list(options) for name, options in values.items()})
    return [clone(model).set_params(**params) for params in combinations]


def evaluate_model(
    dataset: DatasetSpec,
    split_spec: SplitSpec,
    model: object,
    metric: Metric,
    measure: Measure | None,
    source_code_hash: str,
) -> dict[str, object]:
    """Fit a copy of `model` on one split and return its scores. `source_code_hash` is only a cache key."""
    exit_with_parent()
    train, valid, test = load_cached_split(dataset, split_spec)
    if not metric.of_lists:
        valid = valid[valid["rating"].notna()]
        test = test[test["rating"].notna()]
    if len(valid) == 0 or len(test) == 0:
        raise ValueError(
            "There are too few rated reviews: a split requires at least 1 validation row and 1 test row; "
            f"got {len(valid)} and {len(test)}."
        )
    fitted_model = fit_clone(model, train.copy(deep=False), split_spec.seed)
    if metric.of_lists:
        scores = score_rankings(fitted_model, metric, train, valid, test)
    else:
        scores = score_ratings(fitted_model, metric, train, valid, test)
    extra_columns = measure(fitted_model, train, test) if measure else {}
    return {**scores, "n_train": len(train), "n_test": len(test), **extra_columns}


def _label_datasets(datasets: Source | Iterable[Source] | Mapping[Any, Source]) -> Mapping[Hashable, Source]:
    """Convert each accepted form of `datasets` to a mapping from label to source."""
    if isinstance(datasets, pd.DataFrame):
        return {"reviews": datasets}
    if isinstance(datasets, Mapping):
        return datasets
    if isinstance(datasets, str | os.PathLike):
        return {str(datasets): datasets}
    return {str(source): source for source in datasets}


def _get_params(model: object) -> dict[str, object]:
    return model.get_params() if hasattr(model, "get_params") else vars(model)


def _find_varied_params(candidates: list[object]) -> list[dict[str, object]]:
    """For each candidate, return its values of the hyperparameters in which the candidates differ."""
    candidate_params = [_get_params(candidate) for candidate in candidates]
    first_params, *other_params = candidate_params
    varied_names = [
        name
        for name, value in first_params.items()
        if any(repr(params.get(name)) != repr(value) for params in other_params)
    ]
    return [{name: params.get(name) for name in varied_names} for params in candidate_params]


def _list_trials(models: Mapping[Hashable, object], split_specs: list[SplitSpec]) -> list[_Trial]:
    """Return a trial for each split, model label and candidate, in that order."""
    trials = []
    for split_spec in split_specs:
        for label, model in models.items():
            candidates = model if isinstance(model, list) else [model]
            for candidate, varied_params in zip(candidates, _find_varied_params(candidates), strict=True):
                trials.append(_Trial(split_spec, label, candidate, varied_params))
    return trials


def _describe_inputs(
    source: Source, trials: list[_Trial], language: str, read_options: Mapping[str, object] | None
) -> list[DatasetSpec]:
    """Return each trial's data set. This package's models share one tokenization, and others get raw text."""
    languages = [language if get_package_name(trial.model) == "replicate" else None for trial in trials]
    datasets = {code: describe_source(source, code, read_options) for code in set(languages)}
    return [datasets[code] for code in languages]


def _run_trials(
    trials: list[_Trial],
    inputs: list[DatasetSpec],
    *,
    metric: Metric,
    measure: Measure | None,
    cache_directory: str | os.PathLike[str] | None,
    n_jobs: int,
    progress_label: str,
) -> list[dict[str, object]]:
    """Run each trial on its input in parallel, and return the scores in the order of `trials`."""
    # A worker caches one data set, so all trials on tokenized text run before those on raw text.
    run_order = sorted(range(len(trials)), key=lambda index: inputs[index].language is None)
    tasks = []
    for index in run_order:
        trial = trials[index]
        params = _get_params(trial.model).values()
        dependencies = (trial.model, *params, metric.function, measure, trial.split_spec.by)
        evaluate = joblib.delayed(cache_results(evaluate_model, cache_directory, *dependencies))
        tasks.append(
            evaluate(inputs[index], trial.split_spec, trial.model, metric, measure, hash_source_code())
        )

    with warnings.catch_warnings():
        # joblib mistakes a cached data set for a memory leak, and restarts the worker with a warning.
        warnings.filterwarnings("ignore", "A worker stopped while")
        outputs = joblib.Parallel(n_jobs, return_as="generator")(tasks)
        scores = dict(zip(run_order, track_progress(outputs, progress_label, total=len(tasks)), strict=True))
    return [scores[index] for index in range(len(trials))]


def _select_best_candidates(results: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Keep the row with the best validation score for each data set, seed and model."""
    scores = results[f"valid_{metric.name}"].round(SELECTION_DECIMALS)
    losses = -scores if metric.higher_is_better else scores
    keys = [results["dataset"], results["seed"], results["model"]]
    best_indices = losses.fillna(float("inf")).groupby(keys, sort=False).idxmin()
    return results.loc[best_indices].reset_index(drop=True)


def compare(
    datasets: Source | Iterable[Source] | Mapping[Any, Source],
    models: Mapping[Any, object],
    seeds: int | Iterable[int] = 10,
    *,
    metric: str | Metric = "mse",
    by: str | SplitFunction = "random",
    drop_cold: bool = False,
    measure: Measure | None = None,
    language: str = "en",
    reading: Mapping[str, object] | None = None,
    store: str | os.PathLike[str] | None = None,
    n_jobs: int = -1,
) -> pd.DataFrame:
    """Fit every model on the same splits, and score it on their test rows.

    Parameters
    ----------
    datasets
        A table, one or more data set names or paths, or a mapping from labels to any of those.
    models
        A mapping from labels to models: this package's estimators, scikit-learn pipelines, or any object
        with `fit` and `predict`. From a list of candidates, such as `grid` returns, each split selects the
        best on its validation rows, and the `setting` column gives its hyperparameters.
    seeds
        The number of splits, or their seeds. A split's seed is also every `random_state` in its models.
    metric
        The metric that selects among candidates: a `Metric`, or one of "mse", "rmse", "mae" and "r2", which
        are all reported. With "ndcg", "recall" or "coverage", those three are reported instead, for each
        model's top-10 recommendations.
    by
        "random", "time", or a function from (reviews, seed) to the training, validation and test rows. By
        time, each split ends where the test rows of the previous split begin.
    drop_cold
        Whether to apply the paper's split rule, as in `split`.
    measure
        A function from (fitted model, training rows, test rows) to a mapping of extra columns.
    language
        The language of the texts.
    reading
        Keyword arguments of `read_reviews`, for the files.
    store
        A directory that caches each finished fit's scores as JSON, keyed by the data, the hyperparameters and
        the package's source code. A fit that runs a model or function from outside the package is never
        cached.
    n_jobs
        The number of processes. Inside `joblib.parallel_config("dask")` the fits run on the cluster instead.

    Returns
    -------
    pandas.DataFrame
        A row for each `dataset`, `seed` and `model`, with the selected `setting`, its validation score, its
        test scores, `n_train` and `n_test`.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(60, 150, 8)
    >>> models = {"Offset": rp.Offset(), "Biases": rp.grid(rp.Biases(), reg_item=[3, 300])}
    >>> results = rp.compare(reviews, models, seeds=2, n_jobs=1)
    >>> results[["seed", "model", "setting", "mse"]].round(2)
       seed   model            setting   mse
    0     0  Offset                 {}  0.76
    1     0  Biases    {'reg_item': 3}  0.70
    2     1  Offset                 {}  0.72
    3     1  Biases  {'reg_item': 300}  0.71
    """
    sources = _label_datasets(datasets)
    metric = get_metric(metric)
    seeds = range(seeds) if isinstance(seeds, int) else seeds
    split_specs = [SplitSpec(seed, index, by, drop_cold) for index, seed in enumerate(seeds)]
    trials = _list_trials(models, split_specs)
    if not trials or not sources:
        raise ValueError(
            "`compare` requires at least one data set, one model and one seed; "
            f"got {len(sources)}, {len(models)} and {len(split_specs)}."
        )

    rows = []
    for label, source in sources.items():  # sequentially, so that a worker loads each data set only once
        trial_scores = _run_trials(
            trials,
            _describe_inputs(source, trials, language, reading),
            metric=metric,
            measure=measure,
            cache_directory=store,
            n_jobs=n_jobs,
            progress_label=str(label) or "Comparing",
        )
        for trial, scores in zip(trials, trial_scores, strict=True):
            keys = {"dataset": label, "seed": trial.split_spec.seed, "model": trial.model_label}
            rows.append({**keys, "setting": trial.varied_params, **scores})
    return _select_best_candidates(pd.DataFrame(rows), metric)
