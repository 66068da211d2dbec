"""Benchmark the speed of `Aspects` and of the report: `python -m benchmarks.aspects`.

With the argument `encoder`, compare the accuracy of a sentence encoder and of word features instead.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

import replicate as rp
from benchmarks.measurement import save_table, time_repeated_calls
from replicate.models.aspects.encoders import load_encoder
from replicate.study import aspects as study

ENCODER = "Xenova/all-MiniLM-L6-v2"
WARM_UP_ROWS = 500  # size of the untimed first call
ASPECT_SAMPLE_SIZES = (12_000, 49_000)
REPORT_SAMPLE_SIZES = (500, 500, 20_000)  # the repeat replaces a run that fills the compilation cache
SMALL_TRAINING_SIZE = 300  # number of texts in the smallest training set of the encoder comparison
RIDGE_PENALTIES = np.logspace(-2, 2, 9)

SEEDED_COLUMN = "Aspects, six seeded (s)"
BASELINE_COLUMN = "Keywords and VADER (s)"


def benchmark_aspects(reviews: pd.DataFrame, sample_sizes: Sequence[int]) -> pd.DataFrame:
    """Time raw text to sentiments, fitting included, on `sample_sizes` rows and then on all `reviews`.

    The baseline is not run on all the reviews.
    """
    implementations: dict[str, Callable[[pd.DataFrame], object]] = {
        SEEDED_COLUMN: rp.Aspects(study.HOTEL_SEED_WORDS).fit_read,
        "Aspects, no seeds (s)": rp.Aspects().fit_read,
        BASELINE_COLUMN: partial(study.score_with_vader, seeds=study.HOTEL_SEED_WORDS, n_jobs=2),
    }
    for implementation in implementations.values():  # compiles kernels, and starts the baseline's workers
        implementation(reviews[:WARM_UP_ROWS])
    rows = {}
    for size in (*sample_sizes, len(reviews)):
        rows[f"{size:,}"] = {
            column: time_repeated_calls(partial(implementation, reviews[:size]))[0]
            for column, implementation in implementations.items()
            if size < len(reviews) or column != BASELINE_COLUMN
        }
    table = pd.DataFrame(rows).T.rename_axis("Reviews")
    table["Times as fast, seeded"] = table[BASELINE_COLUMN] / table[SEEDED_COLUMN]
    return table.round(1)


def time_report_command(input_path: str, output_path: str) -> float:
    """Return the wall-clock seconds of `replicate report`."""
    command = [sys.executable, "-m", "replicate", "report", input_path, "-o", output_path]
    seconds, _ = time_repeated_calls(partial(subprocess.run, command, check=True))
    return seconds


def benchmark_report(reviews: pd.DataFrame, sample_sizes: Sequence[int]) -> pd.DataFrame:
    """Time the HTML and Excel reports on CSV files of `sample_sizes` rows, and then of all `reviews`."""
    rows = {}
    with tempfile.TemporaryDirectory() as directory:
        input_path = f"{directory}/reviews.csv"
        for size in (*sample_sizes, len(reviews)):
            reviews.sample(size, random_state=0).to_csv(input_path, index=False)
            rows[f"{size:,}"] = {
                "Page (s)": time_report_command(input_path, f"{directory}/report.html"),
                "Workbook (s)": time_report_command(input_path, f"{directory}/report.xlsx"),
            }
    return pd.DataFrame(rows).T.rename_axis("Reviews").round(1)


def select_rated_originals(cebab: pd.DataFrame) -> pd.DataFrame:
    """Select the CEBaB texts that have a rating and are not counterfactual edits."""
    return cebab[cebab["edited"] == ""].dropna(subset="rating")


def score_encoder(train: pd.DataFrame, held_out: pd.DataFrame, encoder: str) -> dict[str, float]:
    """Compute the F1 of aspect labels and the R² of original texts' ratings, with and without `encoder`."""
    scores = {}
    for label, encoder_name in {"words": None, "encoder": encoder}.items():
        model = rp.Aspects(study.RESTAURANT_SEED_WORDS, encoder=encoder_name).fit(train)
        scores[f"Aspect F1, {label}"] = study.score_aspect_labels(held_out, model.transform(held_out))["mean"]
    test = select_rated_originals(held_out)
    ridge = RidgeCV(RIDGE_PENALTIES).fit(
        load_encoder(encoder).encode(train["text"].tolist()), train["rating"]
    )
    scores["Stars R², words"] = rp.BinomialRidge().fit(train).score(test)
    scores["Stars R², encoder"] = ridge.score(
        load_encoder(encoder).encode(test["text"].tolist()), test["rating"]
    )
    return scores


def benchmark_encoder(cebab: pd.DataFrame, encoder: str) -> pd.DataFrame:
    """Score `encoder` on CEBaB's held-out texts, for three sizes of training set."""
    train = cebab[cebab["part"] == "train"]
    held_out = cebab[cebab["part"] != "train"]
    originals = select_rated_originals(train)
    subsets = [
        originals.sample(SMALL_TRAINING_SIZE, random_state=0),
        originals,
        train.dropna(subset="rating"),
    ]
    rows = {f"{len(subset):,}": score_encoder(subset, held_out, encoder) for subset in subsets}
    return pd.DataFrame(rows).T.rename_axis("Rated texts").round(2)


if __name__ == "__main__":
    if sys.argv[1:] == ["encoder"]:
        save_table(benchmark_encoder(rp.load_dataset("cebab"), ENCODER), "encoder")
    else:
        hotel_reviews = rp.load_dataset("tripadvisor/all")
        save_table(benchmark_aspects(hotel_reviews, ASPECT_SAMPLE_SIZES), "aspects")
        save_table(benchmark_report(hotel_reviews, REPORT_SAMPLE_SIZES), "report")
