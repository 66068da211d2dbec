"""The report as one self-contained HTML page."""

from pathlib import Path

import jinja2
import pandas as pd

from replicate import __version__
from replicate.evaluate.aspect_ranking import has_effects
from replicate.evaluate.report_tables import ReportTables
from replicate.models.aspects.agreement import MIN_RELIABLE_TEXTS
from replicate.models.aspects.sentiment import COMPLAINT_PRECISION
from replicate.report import formatting
from replicate.text.languages import parse_language_codes

#: The largest number of items or groups that have a row on the page. The workbook has them all.
MAX_LOOKUP_ROWS = 2000
_FILTERS = (
    formatting.format_count,
    formatting.format_percent,
    formatting.format_value,
    formatting.isolate_text,
    formatting.mark_clause,
    formatting.strip_bidi_controls,
)


def _build_lookup_rows(group_table: pd.DataFrame, problems: list[str]) -> list[dict[str, object]]:
    """Return a row for each of the most reviewed groups in a table of `by_group`, in alphabetical order."""
    review_counts = group_table.loc[problems[0], "reviews"].nlargest(MAX_LOOKUP_ROWS)
    review_counts = review_counts.sort_index(key=lambda names: names.str.casefold())
    cells = [
        group_table.loc[aspect]
        .loc[review_counts.index, ["complaints", "share", "verdict"]]
        .to_dict("records")
        for aspect in problems
    ]
    return [
        {"name": name, "reviews": review_count, "cells": row_cells}
        for (name, review_count), *row_cells in zip(review_counts.items(), *cells, strict=True)
    ]


def render_report(tables: ReportTables, title: str = "Reviews") -> str:
    """Return the report as HTML with no script and no external resource."""
    findings = tables.findings
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {function.__name__: function for function in _FILTERS}
    lookups = {
        column: _build_lookup_rows(table, findings.problems) for column, table in findings.groups.items()
    }
    return environment.get_template("page.html").render(
        vars(tables),
        title=title,
        has_effects=has_effects(findings.aspects),
        lookups=lookups,
        is_english=parse_language_codes(tables.language) == ["en"],
        complaint_precision=COMPLAINT_PRECISION,
        min_reliable_texts=MIN_RELIABLE_TEXTS,
        version=__version__,
    )
