"""Measurement of run time and peak memory, on Linux, and storage of the results."""

import multiprocessing
import statistics
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

import pandas as pd

Result = TypeVar("Result")

TIMINGS_DIRECTORY = Path(__file__).parents[1] / "book" / "timings"
BYTES_PER_KILOBYTE = 2**10
BYTES_PER_MEGABYTE = 2**20
RUN_COUNT = 5  # number of runs whose median is reported
SINGLE_RUN_SECONDS = 5  # a function whose first run takes at least this long is not run again
CLEAR_PEAK_COMMAND = "5"  # resets VmHWM when written to /proc/self/clear_refs


def get_peak_megabytes() -> float:
    """Return the peak resident set size of this process, in units of 2²⁰ bytes."""
    status = Path("/proc/self/status").read_text()
    kilobytes = int(status.partition("VmHWM:")[2].split()[0])
    return kilobytes * BYTES_PER_KILOBYTE / BYTES_PER_MEGABYTE


def reset_peak_memory() -> None:
    """Reset the peak resident set size of this process to its current value."""
    Path("/proc/self/clear_refs").write_text(CLEAR_PEAK_COMMAND)


def time_call(function: Callable[[], Result]) -> tuple[float, Result]:
    """Call `function` once, and return the wall-clock seconds and its result."""
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def time_repeated_calls(function: Callable[[], Result]) -> tuple[float, Result]:
    """Reset peak memory, then return the median wall-clock seconds of `function` and its last result."""
    reset_peak_memory()
    seconds, result = time_call(function)
    durations = [seconds]
    if seconds < SINGLE_RUN_SECONDS:
        for _ in range(RUN_COUNT - 1):
            del result  # so that peak memory never includes two results
            seconds, result = time_call(function)
            durations.append(seconds)
    return statistics.median(durations), result


def _call_without_warnings(function: Callable[..., Result], *arguments: object) -> Result:
    warnings.simplefilter("ignore")
    return function(*arguments)


def run_in_subprocess(function: Callable[..., Result], *arguments: object) -> Result:
    """Call `function` in a newly spawned process, with warnings suppressed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(_call_without_warnings, function, *arguments).result()


def save_table(table: pd.DataFrame | pd.Series, name: str, index: bool = True) -> None:
    """Print `table`, and write it to `name`.csv in `TIMINGS_DIRECTORY`."""
    print(table.to_string(index=index), flush=True)
    table.to_csv(TIMINGS_DIRECTORY / f"{name}.csv", index=index)
