"""The `replicate` command. Each command imports its libraries lazily, so that --help is instant."""

import atexit
import gc
import sys

import click

import replicate as rp
from replicate.cli import models, report, study
from replicate.cli.options import format_error, print_status

#: Allocations between garbage collections. Python's default collects so often that it slows imports.
_GC_THRESHOLD = 100_000


@click.group(
    commands=[report.report, models.fit, models.predict, models.recommend, study.study],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(rp.__version__)
def cli() -> None:
    """Learn from review text and star ratings together.

    FILE is CSV, TSV, JSON, JSON Lines, Parquet or xlsx, compressed or not, or the name of a data set.
    Try: replicate report simulated/hotels -o report.html
    """


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and report an input error as one line and exit code 1.

    `arguments` defaults to those of the process.
    """
    if arguments is None:
        # The process runs only this command, so its garbage collector can be tuned for a short life.
        gc.set_threshold(_GC_THRESHOLD)
        atexit.register(gc.freeze)  # skips the collection at exit
    try:
        cli(arguments, prog_name="replicate")
    except (ValueError, OSError, MemoryError) as error:
        print_status(f"Error: {format_error(error) or type(error).__name__}")
        sys.exit(1)
