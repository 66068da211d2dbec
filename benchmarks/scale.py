"""Measure reading and fitting up to the size of the paper's largest category: `make scale`.

`python -m benchmarks.scale FRACTION...` runs other fractions of that size, and writes no file.
"""

import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.base import clone

import replicate as rp
from benchmarks.measurement import (
    TIMINGS_DIRECTORY,
    get_peak_megabytes,
    reset_peak_memory,
    run_in_subprocess,
    save_table,
    time_call,
)
from benchmarks.synthetic import write_reviews
from replicate.study.figures import STYLE_PATH
from replicate.study.protocol import published

DEFAULT_FRACTIONS = (0.03, 0.1, 1.0)  # of the reviews, users and items in the paper's Electronics category


def measure_pipeline(path: Path) -> dict[str, float]:
    """Measure reading `path` and fitting each model. Each memory peak includes reading, and its result."""
    models = {"LDA-LFM": rp.LDALFM(protocol="paper-steps"), "Ranker": rp.Ranker()}
    for model in models.values():
        clone(model).fit(rp.simulate(50, 100)[0])  # compiles the kernels
    read_seconds, reviews = time_call(lambda: rp.read_reviews(path, tokenize="en"))
    read_megabytes = get_peak_megabytes()
    row = {"Reviews": len(reviews), "Read (s)": read_seconds}
    for name, model in models.items():
        reset_peak_memory()
        # The fitted model is discarded, so that it does not count towards the next one's peak.
        row[f"{name} (s)"] = time_call(partial(clone(model).fit, reviews))[0]
        row[f"{name} (MB)"] = max(read_megabytes, get_peak_megabytes())
    return row


def benchmark_scaling(fractions: Sequence[float]) -> pd.DataFrame:
    """Return a row of measurements for each of `fractions`, on simulated reviews."""
    full_shape = published(1).loc["Electronics", ["reviews", "users", "items"]]
    rows = []
    for fraction in fractions:
        n_reviews, n_users, n_items = (full_shape * fraction).astype(int).tolist()
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "reviews.json.gz")
            run_in_subprocess(write_reviews, path, n_reviews, n_users, n_items)
            rows.append(run_in_subprocess(measure_pipeline, path))
        print(pd.DataFrame(rows).round().astype(int), flush=True)
    return pd.DataFrame(rows)


def save_results(table: pd.DataFrame) -> None:
    """Write `table` as scale.csv, and plot it as scale.png."""
    save_table(table.round().astype(int).map("{:,}".format), "scale", index=False)
    plt.style.use(STYLE_PATH)
    figure, (time_axes, memory_axes) = plt.subplots(1, 2)
    curves = table.set_index(table["Reviews"] / 1e6).rename_axis("Millions of reviews")
    curves.filter(like="(s)").plot(ax=time_axes, marker="o", ylabel="Seconds", xlim=0, ylim=0)
    curves.filter(like="(MB)").plot(ax=memory_axes, marker="o", ylabel="Peak memory (MB)", xlim=0, ylim=0)
    figure.savefig(TIMINGS_DIRECTORY / "scale.png")


if __name__ == "__main__":
    if sys.argv[1:]:
        benchmark_scaling([float(argument) for argument in sys.argv[1:]])
    else:
        save_results(benchmark_scaling(DEFAULT_FRACTIONS))
