"""`replicate report`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

import replicate as rp
from replicate.cli.aspect_options import (
    add_aspect_options,
    build_aspect_model,
    print_warnings,
    read_aspect_input,
    read_new_names,
)
from replicate.cli.options import add_read_options, check_output, language_option, print_status

if TYPE_CHECKING:
    from replicate.models.aspects.estimator import Aspects

PAGE_SUFFIXES = ("", ".html", ".htm")
WORKBOOK_SUFFIX = ".xlsx"


def _check_output_format(output: Path) -> None:
    if output.suffix.lower() not in (*PAGE_SUFFIXES, WORKBOOK_SUFFIX):
        raise ValueError(
            f"--output must end in .html or .xlsx; got {output}. For a PDF, print the page from a browser."
        )


def _load_aspect_model(path: str) -> "Aspects":
    """Load the model of --model, and reject the options that only a new fit could use."""
    context = click.get_current_context()
    for name in ("aspects", "discover", "encoder"):
        if context.params[name]:
            raise ValueError(
                f"--model is already fitted, so it takes no --{name}. Pass that to `replicate fit`."
            )
    model = rp.load_model(path)
    if not isinstance(model, rp.Aspects):
        raise ValueError(
            f"{path} holds {type(model).__name__}. Make one with `replicate fit --model Aspects`."
        )
    has_language = context.get_parameter_source("language") is ParameterSource.COMMANDLINE
    if has_language and context.params["language"] != model.language:
        raise ValueError(
            f"{path} was fitted with --language {model.language}; got {context.params['language']}."
        )
    context.params["language"] = model.language  # for the summary of what was read
    return model


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "-o",
    "--output",
    default="report.html",
    type=click.Path(path_type=Path),
    help="The page (report.html), or a workbook if it ends in .xlsx.",
)
@click.option(
    "--focus",
    metavar="ITEM",
    multiple=True,
    help="Compare one item, or one group of --by, with the others. Give it twice to compare two.",
)
@click.option("--by", metavar="COLUMN", help="Also group by this column, such as branch or version.")
@click.option(
    "--model", "model_path", metavar="FILE", help="Use the aspects that `fit --model Aspects` saved."
)
@add_aspect_options
@language_option
@add_read_options
def report(
    files: tuple[str, ...],
    output: Path,
    focus: tuple[str, ...],
    by: str | None,
    model_path: str | None,
    aspects: str | None,
    discover: bool,
    relabel: str | None,
    encoder: str | None,
    language: str,
    **read_options: object,
) -> None:
    """Report which complaints in FILE lower the ratings, by item and over time, as HTML or Excel."""
    from replicate.evaluate.report_tables import compute_report_tables
    from replicate.io.export import write_text
    from replicate.report.excel_report import write_workbook
    from replicate.report.html_report import render_report

    check_output(output, *files, *filter(None, [model_path, aspects, relabel]))
    _check_output_format(output)
    new_names = read_new_names(relabel)
    if model_path:
        model = _load_aspect_model(model_path)
    else:
        model = build_aspect_model(aspects, discover, encoder, language)
    reviews, by = read_aspect_input(files, by, **read_options)
    with print_warnings():
        tables = compute_report_tables(
            reviews, model, by=by, focus=focus, refit=not model_path, relabel=new_names
        )
    if output.suffix.lower() == WORKBOOK_SUFFIX:
        write_workbook(tables, output)
    else:
        title = ", ".join(Path(file).name for file in files)
        write_text(render_report(tables, title), output)
    print_status(f"Wrote {output}.")
