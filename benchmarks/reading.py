"""Benchmark `read_reviews` against pyarrow's reader on a large CSV file: `python -m benchmarks.reading`."""

import tempfile
import time
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.measurement import (
    BYTES_PER_MEGABYTE,
    RUN_COUNT,
    get_peak_megabytes,
    run_in_subprocess,
    save_table,
    time_call,
)
from replicate import load_dataset, read_reviews


def read_with_pyarrow(path: Path) -> pa.Table:
    """Read a CSV file whose cells may contain newlines, with no validation."""
    return csv.read_csv(path, parse_options=csv.ParseOptions(newlines_in_values=True))


READERS = {"read_reviews": read_reviews, "pyarrow": read_with_pyarrow}


def write_hotel_reviews(path: Path) -> None:
    """Write all hotel reviews to `path` as CSV."""
    load_dataset("tripadvisor/all").to_csv(path, index=False)


def measure_reader(reader_name: str, path: Path) -> dict[str, float]:
    """Read `path` once. "Peak MB" is the increase in the peak memory of this process."""
    initial_megabytes = get_peak_megabytes()
    initial_cpu_seconds = time.process_time()
    seconds, table = time_call(lambda: READERS[reader_name](path))
    cpu_seconds = time.process_time() - initial_cpu_seconds
    peak_megabytes = get_peak_megabytes() - initial_megabytes
    result_bytes = table.nbytes if isinstance(table, pa.Table) else table.memory_usage().sum()
    return {
        "Seconds": seconds,
        "CPU seconds": cpu_seconds,
        "Peak MB": peak_megabytes,
        "Result MB": result_bytes / BYTES_PER_MEGABYTE,
    }


def benchmark_readers(path: Path) -> pd.DataFrame:
    """Return each reader's median measurements. The readers alternate, and each run is a new process."""
    runs = [
        {"Reader": reader_name, **run_in_subprocess(measure_reader, reader_name, path)}
        for _ in range(RUN_COUNT)
        for reader_name in READERS
    ]
    return pd.DataFrame(runs).groupby("Reader", sort=False).median().round(2)


def main() -> None:
    """Run the benchmark and save the table."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "reviews.csv")
        run_in_subprocess(write_hotel_reviews, path)
        save_table(benchmark_readers(path), "reading")


if __name__ == "__main__":
    main()
