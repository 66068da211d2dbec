"""`replicate study`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from replicate.cli.options import (
    add_read_options,
    check_output,
    format_error,
    language_option,
    output_option,
    print_status,
)

if TYPE_CHECKING:
    import pandas as pd

#: The keys of `rating_prediction.lfm.PROTOCOLS`, whose module is too slow to import for `--help`.
PROTOCOL_NAMES = ("paper-steps", "paper-rounds")
#: The number of decimals in the written tables.
TABLE_DECIMALS = 6
#: The number of hexadecimal digits of the content hash in a backup's file name.
BACKUP_HASH_LENGTH = 8


@contextmanager
def _use_scheduler(address: str | None) -> Iterator[None]:
    """Send joblib's tasks to the Dask scheduler at `address`. Without one, they run in local processes."""
    if not address:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: install this package with its [dask] extra.") from None
    with Client(address), joblib.parallel_config("dask"):
        yield


def _write_table(table: "pd.DataFrame", path: Path) -> None:
    """Write `table` as CSV. An existing file with other content moves to the subdirectory `earlier`."""
    import joblib

    from replicate.io.export import format_csv, write_text

    text = format_csv(table.reset_index().round(TABLE_DECIMALS))
    previous_content = path.read_bytes() if path.exists() else None
    if previous_content is not None and previous_content != text.encode():
        backup_directory = path.parent / "earlier"
        backup_directory.mkdir(exist_ok=True)
        content_hash = joblib.hash(previous_content)[:BACKUP_HASH_LENGTH]
        backup_path = path.replace(backup_directory / f"{path.stem}-{content_hash}.csv")
        print_status(f"Kept the earlier table as {backup_path}.")
    write_text(text, path)
    print_status(f"Wrote {path}.")


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@output_option("The directory for the tables and the cached fits.")
@click.option("--all-categories", is_flag=True, help="Add the paper's 23 Amazon categories, at full size.")
@click.option("--seeds", default=1, show_default=True, type=click.IntRange(1), help="The number of splits.")
@click.option("--protocol", default="paper-steps", show_default=True, type=click.Choice(PROTOCOL_NAMES))
@click.option(
    "--topics", default=5, show_default=True, type=click.IntRange(1), help="The number of topics, K."
)
@click.option(
    "--jobs", type=click.IntRange(1), help="Local processes, each holding a data set. Default: one per core."
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@language_option
@add_read_options
def study(
    files: tuple[str, ...],
    output: Path,
    all_categories: bool,
    seeds: int,
    protocol: str,
    topics: int,
    jobs: int | None,
    scheduler: str | None,
    language: str,
    **read_options: object,
) -> None:
    """Run the LDA-LFM paper's protocol and the ranking comparison. Run it again to resume."""
    from replicate.study.protocol import TABLE_NAMES, get_paper_datasets, run_study

    sources = list(files)
    if all_categories:
        sources.extend(get_paper_datasets())
    if not sources:
        raise click.UsageError("Name at least one file or data set, or use --all-categories.")
    if "-" in files:
        raise ValueError("FILE cannot be '-' (standard input), because a study reads each file many times.")
    output.mkdir(parents=True, exist_ok=True)
    for name in TABLE_NAMES:
        check_output(output / f"{name}.csv", *files)

    with _use_scheduler(scheduler):
        tables, failures = run_study(
            sources,
            seeds,
            protocol,
            topics,
            language=language,
            reading=read_options,
            store=output / "fits",
            n_jobs=jobs or -1,
        )
    for name, table in tables.items():
        _write_table(table, output / f"{name}.csv")
    for source, error in failures.items():
        print_status(f"Failed: {source}: {type(error).__name__}: {format_error(error)}")
    if failures:
        raise ValueError(f"{len(failures)} of {len(set(sources))} data sets failed.")
