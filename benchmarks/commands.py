"""Time whole commands and the default LDA-LFM on small inputs: `python -m benchmarks.commands`."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial

import pandas as pd

import replicate as rp
from benchmarks.baselines import REPEAT_AUTHORS, measure_default_model
from benchmarks.measurement import save_table, time_call

INSTRUMENTS = "amazon2014/Musical_Instruments_5"
RUN_COUNT = 3  # number of runs of a command whose median is reported
PREDICTED_ROWS = 500  # size of the input to `predict`


def time_command(command: str, directory: str, **environment: str) -> float:
    """Return the wall-clock seconds of `replicate COMMAND`, run in `directory`."""
    arguments = [sys.executable, "-m", "replicate", *command.split()]
    run_command = partial(
        subprocess.run,
        arguments,
        env=os.environ | environment,
        cwd=directory,
        check=True,
        capture_output=True,
    )
    seconds, _ = time_call(run_command)
    return seconds


def time_commands(reviews: pd.DataFrame) -> dict[str, float]:
    """Return the seconds of each command on `reviews`, by label."""
    fit_command = "fit all.csv -o ranker"
    commands = {
        "`--help`": "--help",
        "`fit`, Musical Instruments": fit_command,
        "`fit --model ConstrainedJBNMF`": "fit all.csv -o text --model ConstrainedJBNMF",
        "`predict`, 500 users and items": "predict ranker new.csv -o out.csv",
        "`predict`, 500 texts": "predict text new.csv -o out.csv",
        "`recommend`, one user": f"recommend ranker {reviews['user'][0]}",
        "`recommend --all`, 1,429 users": "recommend ranker --all -o out.csv",
    }
    seconds = {}
    with tempfile.TemporaryDirectory() as directory:
        reviews.to_csv(f"{directory}/all.csv", index=False)
        reviews.head(PREDICTED_ROWS).to_csv(f"{directory}/new.csv", index=False)
        for label, command in commands.items():
            seconds[label] = statistics.median(time_command(command, directory) for _ in range(RUN_COUNT))
        seconds["The first `fit`, which compiles"] = time_command(
            fit_command, directory, NUMBA_CACHE_DIR=directory
        )
    return seconds


def main() -> None:
    """Run the benchmarks and save the table."""
    seconds = time_commands(rp.load_dataset(INSTRUMENTS))
    for label, dataset in {"Musical Instruments": INSTRUMENTS, "TripAdvisor": REPEAT_AUTHORS}.items():
        seconds[f"`LDALFM().fit` from raw text, {label}"] = measure_default_model(dataset, "LDALFM").seconds
    save_table(pd.Series(seconds, name="Seconds").rename_axis("Job").round(2), "commands")


if __name__ == "__main__":
    main()
