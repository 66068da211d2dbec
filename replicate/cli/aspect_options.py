"""What `report` and `fit --model Aspects` share: the options of the model, and how they read their files."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from replicate.cli.options import CommandFunction, print_status, read_input
from replicate.utils.errors import OptionError

if TYPE_CHECKING:
    import pandas as pd

    from replicate.models.aspects.estimator import Aspects

RELABEL_SEPARATOR = "->"
_ASPECT_OPTIONS = [
    click.option("--aspects", metavar="FILE", help="Your own aspects, one per line, as  noise: loud, noisy"),
    click.option("--discover", is_flag=True, help="Discover more aspects in addition to your own."),
    click.option(
        "--relabel", metavar="FILE", help="New names of aspects, one per line, as  too loud -> noise"
    ),
    click.option("--encoder", metavar="NAME", help="A sentence encoder, by name or directory."),
]


def add_aspect_options(command: CommandFunction) -> CommandFunction:
    """Add the options that define the aspects to a command."""
    for add_option in reversed(_ASPECT_OPTIONS):
        command = add_option(command)
    return command


def _read_pairs(path: str, separator: str, requirement: str) -> dict[str, str]:
    """Parse a UTF-8 file with one name, `separator` and value on each line. `requirement` starts an error."""
    try:
        lines = Path(path).read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{requirement}; the file is not UTF-8 text.") from None
    pairs: dict[str, str] = {}
    for line in filter(str.strip, lines):
        name, found_separator, value = (part.strip() for part in line.partition(separator))
        if not name or not found_separator:
            raise ValueError(f"{requirement}; got {line!r}.")
        if name in pairs:
            raise ValueError(f"{requirement}; got a second line for {name!r}.")
        pairs[name] = value
    if not pairs:
        raise ValueError(f"{requirement}; the file is empty.")
    return pairs


def read_new_names(path: str | None) -> dict[str, str | None]:
    """Parse the lines "old -> new" of --relabel. An aspect with no new name maps to None, which drops it."""
    if not path:
        return {}
    requirement = (
        f"--relabel {path} must have one line for each aspect to change, such as 'too loud -> noise'"
    )
    pairs = _read_pairs(path, RELABEL_SEPARATOR, requirement)
    return {name: new_name or None for name, new_name in pairs.items()}


def build_aspect_model(
    seed_path: str | None, discover: bool, encoder: str | None, language: str
) -> "Aspects":
    """Build an unfitted model. `seed_path` is a file of lines "aspect: word, word"."""
    from replicate.models.aspects.estimator import Aspects

    requirement = (
        f"--aspects {seed_path} must have one line for each aspect, such as 'noise: loud, noisy, traffic'"
    )
    seed_words = _read_pairs(seed_path, ":", requirement) if seed_path else None
    return Aspects(seed_words, discover=discover, encoder=encoder, language=language)


def _read_with_optional_ratings(source: str | tuple[str, ...], **options: Any) -> "pd.DataFrame":
    """Read `source` as rated reviews or, if it has no rating column, as texts alone."""
    try:
        return read_input(source, **options)
    except OptionError:
        if source == "-":  # standard input cannot be read again
            raise
        reviews = read_input(source, needs=["text"], **options)
        if "rating" in reviews.attrs["columns"]:
            raise
    print_status("No column looks like a rating, so there are shares and no effects. --rating names one.")
    return reviews


def read_aspect_input(
    files: tuple[str, ...], by: str | None, **options: Any
) -> tuple["pd.DataFrame", str | None]:
    """Read reviews with their review ids and the column `by`. Return them and that column's name in them."""
    from replicate.evaluate.review_copies import is_review_id_column
    from replicate.io.reviews import ORIGINAL_COLUMN_PREFIX

    reviews = _read_with_optional_ratings(files[0] if len(files) == 1 else files, originals=True, **options)
    is_original = reviews.columns.str.startswith(ORIGINAL_COLUMN_PREFIX)
    original_columns = {
        name.removeprefix(ORIGINAL_COLUMN_PREFIX): cells
        for name, cells in reviews.loc[:, is_original].items()
    }
    reviews = reviews.loc[:, ~is_original]
    if id_column := next(filter(is_review_id_column, original_columns), None):
        reviews["review_id"] = original_columns[id_column]
    if by in original_columns:
        labels = original_columns[by].str.strip()
        by = f"{by} column" if by in reviews else by  # a canonical column must not be overwritten
        reviews[by] = labels
    return reviews, by


@contextmanager
def print_warnings() -> Iterator[None]:
    """Print each `UserWarning` of the block as a status message, without its source line."""
    with warnings.catch_warnings(record=True) as caught_warnings:
        yield
    for warning in caught_warnings:
        if warning.category is UserWarning:
            print_status(str(warning.message))
