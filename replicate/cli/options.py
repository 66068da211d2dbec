"""What the commands share: the options for reading a file, status messages, and checks on the output."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from replicate.text.normalization import escape_control_characters
from replicate.utils.errors import OptionError

if TYPE_CHECKING:
    import pandas as pd

CommandFunction = Callable[..., None]

language_option = click.option(
    "--language", default="en", show_default=True, help="Code for lemmas and stop words, or several: en+es."
)


class _ReadOption(click.Option):
    """An option of `read_reviews`, which applies to a file and not to a named data set."""


_make_option = partial(click.option, cls=_ReadOption)
_READ_OPTIONS = [
    *(
        _make_option(
            f"--{field}", metavar="COLUMN", help=f'The {field} column, if not detected; "" for none.'
        )
        for field in ("user", "item", "item-name", "rating", "text", "time")
    ),
    _make_option("--scale", type=(float, float), metavar="WORST BEST", help="The worst and the best rating."),
    _make_option("--rating-map", metavar="PAIRS", help='Numbers for words, or none: "Good=5,Poor=1,0=".'),
    _make_option("--dayfirst/--monthfirst", default=None, help="How to read a date such as 01/02/2024."),
    _make_option("--time-format", metavar="FORMAT", help='The format of the dates, such as "%b-%y".'),
    _make_option("--encoding", metavar="NAME", help="The text encoding, if it is detected wrongly."),
    _make_option("--header", type=click.IntRange(0), metavar="ROW", help="The header row; 0 for none."),
    _make_option("--quotes", type=click.Choice(["double", "backslash", "none"]), help="CSV's quoting rule."),
    _make_option("--skip-bad", is_flag=True, help="Set aside malformed lines of CSV or JSON Lines."),
    _make_option("--sheet", metavar="NAME", help='The sheet of a workbook, or "*" to join them.'),
    _make_option("--member", metavar="PATTERN", help="The files to read in a zip archive."),
]


def add_read_options(command: CommandFunction) -> CommandFunction:
    """Add the options of `read_reviews` to a command."""
    for add_option in reversed(_READ_OPTIONS):
        command = add_option(command)
    return command


def output_option(help_text: str) -> Callable[[CommandFunction], CommandFunction]:
    """Return a decorator that adds a required --output option to a command."""
    return click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help=help_text)


def format_flag(option_name: str) -> str:
    """Spell a keyword argument, such as "rating_map", as its command-line flag."""
    return "--" + option_name.replace("_", "-")


def format_error(error: BaseException) -> str:
    """Return the message of `error` on one line, with each option spelled as its flag."""
    message = error.format_message(format_flag) if isinstance(error, OptionError) else str(error)
    return " ".join(message.split())


def print_status(message: str) -> None:
    """Print a message to standard error, with control characters escaped."""
    click.echo(escape_control_characters(message), err=True)


def check_output(output: Path, *sources: str) -> None:
    """Raise, before any work is done, if `output` is not writable or is one of the input `sources`."""
    from replicate.datasets.loading import resolve_local_path
    from replicate.io.reviews import expand_paths
    from replicate.utils.filesystem import check_writable

    if str(output) == "-":
        return
    check_writable(output)
    source_paths = [path for path in map(resolve_local_path, sources) if path]
    for input_path in map(Path, expand_paths(source_paths)):
        if output.exists() and input_path.exists() and output.samefile(input_path):
            raise ValueError(f"The output {output} is also an input. Choose another name.")


def _reject_read_options(context: click.Context, dataset_name: str) -> None:
    """Raise if the command line has an option that applies only to files."""
    for option in context.command.params:
        is_set = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if is_set and isinstance(option, _ReadOption):
            raise ValueError(f"{dataset_name} is a data set, so it takes no {option.opts[0]}. Name its file.")


def _format_read_summary(reviews: "pd.DataFrame", language: str | None) -> str:
    """Describe the row count, the columns, the scale, the language and any encoding other than UTF-8."""
    column_map = reviews.attrs.get("columns", {})
    details = [f"{field.replace('_', ' ')} from {name!r}" for field, name in column_map.items()]
    if reviews["rating"].notna().any():
        low, high = reviews.attrs["scale"]
        details.append(f"scale {low:g} to {high:g}")
    if language is not None:
        details.append(f"language {language}")
    encoding = reviews.attrs.get("encoding", "")
    if encoding.lower() not in ("", "utf-8", "utf-8-sig"):
        details.append(f"encoding {encoding}")
    return f"Read {len(reviews):,} reviews: {', '.join(details)}."


def _format_row_counts(reviews: "pd.DataFrame", is_training: bool, has_stated_scale: bool) -> str:
    """Describe the rows that were skipped or treated specially, or return "" if there are none."""
    from replicate.data.duplicates import keep_latest_ratings

    skipped_counts = reviews.attrs.get("set_aside", {})
    counts = {f"Set aside {reason}": count for reason, count in skipped_counts.items()}
    shared_name_count = reviews.attrs.get("shared_names", 0)
    counts["Kept with an unknown user, as several people bear the name"] = shared_name_count
    if is_training:
        ratings = reviews["rating"]
        counts["Kept as unrated"] = ratings.isna().sum()
        interactions = reviews.loc[:, reviews.columns.isin(["user", "item", "rating"])]
        superseded_count = len(interactions) - len(keep_latest_ratings(interactions))
        counts["Replaced, for recommenders, by the user's later rating"] = superseded_count
        if not has_stated_scale and ratings.max() > 1 and ratings.min() == 0:
            counts['Took 0 as the lowest rating (--rating-map "0=" makes it none)'] = (ratings == 0).sum()
    return " ".join(f"{description}: {count:,}." for description, count in counts.items() if count)


def read_input(source: str | tuple[str, ...], **options: Any) -> "pd.DataFrame":
    """Read one or more files or a named data set with the `options` of `read_reviews`; print a summary."""
    from replicate.datasets.loading import is_file_name, load_reviews

    context = click.get_current_context()
    if isinstance(source, str) and not is_file_name(source):
        _reject_read_options(context, source)
    reviews = load_reviews(source, **options)
    print_status(_format_read_summary(reviews, context.params.get("language")))
    is_training = "rating" in options.get("needs", ["rating"])
    if row_counts := _format_row_counts(reviews, is_training, has_stated_scale=bool(options.get("scale"))):
        print_status(row_counts)
    return reviews
