"""Benchmark the package against baselines: `python -m benchmarks.baselines [PATTERN]`.

With a regular expression, only the matching benchmarks run, and no file is written. Each implementation runs
in a new process on the same split, after a warm-up that excludes imports and compilation from the timing.
"""

import math
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import pandas as pd
from sklearn.model_selection import ParameterGrid

import replicate as rp
from benchmarks import implementations, synthetic
from benchmarks.implementations import Implementation
from benchmarks.measurement import get_peak_megabytes, run_in_subprocess, save_table, time_repeated_calls

REPEAT_AUTHORS = "tripadvisor/repeat-authors"
HOTEL_SAMPLE = "tripadvisor/sample-20k"
ALL_HOTELS = "tripadvisor/all"
SMALL_SYNTHETIC = "synthetic/50k"
LARGE_SYNTHETIC = "synthetic/2m"
# The numbers of ratings, users and items. A name gives the size of the training set, which is 80%.
SYNTHETIC_SHAPES = {SMALL_SYNTHETIC: (62_500, 1_500, 1_000), LARGE_SYNTHETIC: (2_500_000, 50_000, 5_000)}

WARM_UP_ROWS = 500  # size of the untimed first fit
PREDICTED_PAIRS = 1_000_000  # size of the prediction benchmark
MAX_ERROR_RATIO = 1.005  # an error up to this multiple of the baseline's counts as equal accuracy
LDA_ROUND_GRID = (20, 30, 50, 80, 120, 200)

SVD_GRID = {"lr_all": (0.01, 0.02, 0.04), "reg_all": (0.02, 0.05, 0.1), "n_epochs": (20, 40)}
BASELINE_ONLY_GRID = {"reg_u": (2, 4, 8, 15), "reg_i": (3, 6, 10), "n_epochs": (3, 10)}
# Each Surprise model's tuning data set and hyperparameter grid.
SURPRISE_SEARCHES = {"SVD": (SMALL_SYNTHETIC, SVD_GRID), "BaselineOnly": (REPEAT_AUTHORS, BASELINE_ONLY_GRID)}


class Measurement(NamedTuple):
    """The cost and the test error of one implementation."""

    seconds: float
    peak_megabytes: float
    error: float


class Comparison(NamedTuple):
    """The measurements of this package and of a baseline."""

    package: Measurement
    baseline: Measurement


class Benchmark(NamedTuple):
    """One row of the results table."""

    task: str
    baseline: str
    target_speedup: int
    run: Callable[[], Comparison]


def load_splits(dataset: str) -> tuple[pd.DataFrame, ...]:
    """Return the training, validation and test rows of `dataset`."""
    if dataset in SYNTHETIC_SHAPES:
        reviews = synthetic.simulate_ratings(*SYNTHETIC_SHAPES[dataset])
    else:
        reviews = rp.load_dataset(dataset)
    return rp.split(reviews, drop_cold=dataset not in (HOTEL_SAMPLE, ALL_HOTELS))


def measure_fit(dataset: str, implementation: Implementation, use_all_rows: bool = False) -> Measurement:
    """Measure `implementation` on the training rows of `dataset`, or on all of its rows."""
    if use_all_rows:
        train = test = rp.load_dataset(dataset)
    else:
        train, _, test = load_splits(dataset)
    implementation(train.head(WARM_UP_ROWS))
    seconds, scorer = time_repeated_calls(lambda: implementation(train))
    peak_megabytes = get_peak_megabytes()
    return Measurement(seconds, peak_megabytes, scorer(test))


def measure_prediction(svd_params: dict[str, float] | None = None) -> Measurement:
    """Measure batch prediction by `LFM` or, given `svd_params`, by Surprise's SVD."""
    train, _, test = load_splits(SMALL_SYNTHETIC)
    predict: Callable[[pd.DataFrame], object]
    if svd_params is None:
        predict = rp.LFM().fit(train).predict
    else:
        model = implementations.fit_surprise_model(train, "SVD", **svd_params)
        predict = partial(implementations.predict_with_surprise, model)
    pairs = test.sample(PREDICTED_PAIRS, replace=True, random_state=0)
    seconds, _ = time_repeated_calls(lambda: predict(pairs))
    peak_megabytes = get_peak_megabytes()
    mse = ((predict(test) - test["rating"]) ** 2).mean()
    return Measurement(seconds, peak_megabytes, mse)


@cache
def measure_default_model(dataset: str, model_name: str) -> Measurement:
    """Measure one of this package's estimators with default hyperparameters, in a new process."""
    implementation = partial(implementations.fit_replicate, model_name=model_name)
    return run_in_subprocess(measure_fit, dataset, implementation)


@cache
def tune_surprise(model_name: str) -> dict[str, float]:
    """Select hyperparameters by validation MSE. This search is not timed, whereas the package's own is."""
    dataset, grid = SURPRISE_SEARCHES[model_name]
    train, valid, _ = load_splits(dataset)

    def compute_validation_mse(params: dict[str, float]) -> float:
        scorer = implementations.fit_surprise(train, model_name, **params)
        return scorer(valid)

    return min(ParameterGrid(grid), key=compute_validation_mse)


def tune_lda_rounds(n_topics: int) -> tuple[Implementation, Implementation]:
    """Return this package's LDA and tomotopy's, each with the fewest rounds that reach a target perplexity.

    The target is `MAX_ERROR_RATIO` times tomotopy's validation perplexity after the most rounds.
    """
    train, valid, _ = load_splits(REPEAT_AUTHORS)
    reference_scorer = implementations.fit_tomotopy_lda(train, n_topics, LDA_ROUND_GRID[-1])
    target_perplexity = MAX_ERROR_RATIO * reference_scorer(valid)

    def select_rounds(fit: Callable[..., implementations.Scorer]) -> Implementation:
        for max_rounds in LDA_ROUND_GRID:
            implementation = partial(fit, n_topics=n_topics, max_rounds=max_rounds)
            scorer = implementation(train)
            if scorer(valid) <= target_perplexity:
                break
        return implementation

    fit_lda = partial(implementations.fit_replicate, model_name="LDA")
    return select_rounds(fit_lda), select_rounds(implementations.fit_tomotopy_lda)


def compare_fits(dataset: str, model_name: str, baseline: Implementation) -> Comparison:
    """Compare an estimator with default hyperparameters against `baseline`."""
    return Comparison(
        measure_default_model(dataset, model_name), run_in_subprocess(measure_fit, dataset, baseline)
    )


def compare_with_surprise(dataset: str, model_name: str, surprise_name: str) -> Comparison:
    """Compare an estimator with default hyperparameters against a tuned Surprise model."""
    baseline = partial(implementations.fit_surprise, model_name=surprise_name, **tune_surprise(surprise_name))
    return compare_fits(dataset, model_name, baseline)


def compare_prediction() -> Comparison:
    """Compare batch prediction by `LFM` against Surprise's SVD."""
    return Comparison(
        run_in_subprocess(measure_prediction), run_in_subprocess(measure_prediction, tune_surprise("SVD"))
    )


def compare_lda(n_topics: int) -> Comparison:
    """Compare `LDA` against tomotopy at equal validation perplexity."""
    package, baseline = run_in_subprocess(tune_lda_rounds, n_topics)
    return Comparison(
        run_in_subprocess(measure_fit, REPEAT_AUTHORS, package),
        run_in_subprocess(measure_fit, REPEAT_AUTHORS, baseline),
    )


def compare_vectorizers() -> Comparison:
    """Compare `ReviewVectorizer` against `CountVectorizer` on all hotel reviews."""
    measure_all_rows = partial(measure_fit, ALL_HOTELS, use_all_rows=True)
    return Comparison(
        run_in_subprocess(measure_all_rows, implementations.fit_review_vectorizer),
        run_in_subprocess(measure_all_rows, implementations.fit_count_vectorizer),
    )


BENCHMARKS = [
    Benchmark(
        "LFM, 50,000 ratings with planted factors",
        "Surprise SVD",
        target_speedup=10,
        run=partial(compare_with_surprise, SMALL_SYNTHETIC, "LFM", "SVD"),
    ),
    Benchmark(
        "LFM, 2 million such ratings",
        "Surprise SVD",
        target_speedup=10,
        run=partial(compare_with_surprise, LARGE_SYNTHETIC, "LFM", "SVD"),
    ),
    Benchmark(
        "Biases, TripAdvisor",
        "Surprise BaselineOnly",
        target_speedup=2,
        run=partial(compare_with_surprise, REPEAT_AUTHORS, "Biases", "BaselineOnly"),
    ),
    Benchmark(
        "LFM, TripAdvisor, where factors do not help",
        "Surprise BaselineOnly",
        target_speedup=2,
        run=partial(compare_with_surprise, REPEAT_AUTHORS, "LFM", "BaselineOnly"),
    ),
    Benchmark("Predict 1 million pairs", "Surprise SVD", target_speedup=20, run=compare_prediction),
    Benchmark("LDA, K = 5, TripAdvisor", "tomotopy LDA", target_speedup=2, run=partial(compare_lda, 5)),
    Benchmark("LDA, K = 20, TripAdvisor", "tomotopy LDA", target_speedup=2, run=partial(compare_lda, 20)),
    Benchmark(
        "ConstrainedJBNMF, 20,491 reviews",
        "tomotopy sLDA",
        target_speedup=10,
        run=partial(compare_fits, HOTEL_SAMPLE, "ConstrainedJBNMF", implementations.fit_tomotopy_slda),
    ),
    Benchmark(
        "ConstrainedJBNMF, 20,491 reviews",
        "scikit-learn NMF",
        target_speedup=2,
        run=partial(compare_fits, HOTEL_SAMPLE, "ConstrainedJBNMF", implementations.fit_sklearn_nmf),
    ),
    Benchmark(
        "ConstrainedJBNMF, 196,268 reviews",
        "scikit-learn NMF",
        target_speedup=2,
        run=partial(compare_fits, ALL_HOTELS, "ConstrainedJBNMF", implementations.fit_sklearn_nmf),
    ),
    Benchmark("Text to counts, 202 MB", "CountVectorizer", target_speedup=5, run=compare_vectorizers),
]


def format_row(benchmark: Benchmark, comparison: Comparison) -> dict[str, object]:
    """Format cells as "package / baseline". A speed-up is reported only at equal or better accuracy."""
    package, baseline = comparison
    is_less_accurate = package.error > MAX_ERROR_RATIO * baseline.error
    has_no_error = math.isnan(package.error) and math.isnan(baseline.error)
    return {
        "Job": benchmark.task,
        "Peer": benchmark.baseline,
        "Seconds": f"{package.seconds:.2f} / {baseline.seconds:.2f}",
        "Peak MB": f"{package.peak_megabytes:.0f} / {baseline.peak_megabytes:.0f}",
        "Error": "–" if has_no_error else f"{package.error:.4g} / {baseline.error:.4g}",
        "Ratio": "less accurate" if is_less_accurate else f"{baseline.seconds / package.seconds:.1f}",
        "Goal": benchmark.target_speedup,
    }


def main(pattern: str) -> None:
    """Run the benchmarks that match `pattern`. If it is empty, run them all and save the table."""
    rows = []
    for benchmark in BENCHMARKS:
        if re.search(pattern, f"{benchmark.task} {benchmark.baseline}"):
            row = format_row(benchmark, benchmark.run())
            print(*row.values(), sep=" | ", flush=True)
            rows.append(row)
    if not pattern:
        save_table(pd.DataFrame(rows), "peers", index=False)


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
