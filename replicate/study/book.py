"""Display of tables, source code and quoted values in the chapters. Importing this sets the plot style."""

import ast
import inspect
import os
import textwrap
from collections.abc import Callable
from typing import cast

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display

from replicate.evaluate.tables import format_interval, format_number, spread
from replicate.study.figures import STYLE_PATH

__all__ = ["format_interval", "format_number", "judged", "show", "spread"]

plt.style.use(STYLE_PATH)
os.environ["REPLICATE_QUIET"] = "1"  # progress bars would differ from run to run


def format_gain(row: pd.Series) -> str:
    """Format a row of `differences` as a signed percentage with its interval."""
    return format_interval(row, digits=1, unit="%", signed=True)


def judged(row: pd.Series) -> str:
    """Format a row of `differences` as a signed percentage with its interval and its verdict.

    Parameters
    ----------
    row
        The `mean`, `low` and `high` of a gain in percent, and its `verdict`.

    Returns
    -------
    str
        Text such as "+2.0% (+1.5 to +2.5), better".

    Examples
    --------
    >>> import pandas as pd
    >>> from replicate.study.book import judged
    >>> row = pd.Series({"mean": 2.0, "low": 1.5, "high": 2.5, "verdict": "better"})
    >>> judged(row).split()
    ['+2.0%', '(+1.5', 'to', '+2.5),', 'better']
    """
    return f"{format_gain(row)}, {row['verdict']}"


def _format_cell(value: object, digits: int) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    if isinstance(value, float):
        return "" if pd.isna(value) else format_number(value, digits)
    if isinstance(value, int):
        return f"{value:,}"
    return str(value)


def show(table: pd.DataFrame, digits: int = 3) -> None:
    """Display every row and column in a notebook, in markup that does not vary with the version of pandas.

    Parameters
    ----------
    table
        The table to display. A list of words is joined by commas, and NaN is an empty cell.
    digits
        The number of decimal places of each float.

    Examples
    --------
    >>> import pandas as pd
    >>> from replicate.study.book import show
    >>> show(pd.DataFrame({"MSE": [0.8123]}, index=["LFM"]), digits=2)  # doctest: +SKIP
         MSE
    LFM  0.81
    """
    cells = table.astype(object).map(_format_cell, digits=digits)
    cells = cells.rename_axis(index=[None] * table.index.nlevels)
    cells.columns.names = [None] * table.columns.nlevels
    with pd.option_context("display.max_colwidth", None):
        html = cells.to_html(border=0, justify="left", classes="tex2jax_ignore")
    plain_text = cells.to_csv(sep="\t", lineterminator="\n")
    display({"text/html": html, "text/plain": plain_text}, raw=True)


def _get_unannotated_source(function: Callable[..., object]) -> str:
    """Return a function's source code, with a signature that lists only the parameter names."""
    source = textwrap.dedent(inspect.getsource(function))
    definition = cast(ast.FunctionDef, ast.parse(source).body[0])
    body_start = definition.body[0].lineno - 1
    parameter_names = ", ".join(inspect.signature(function).parameters)
    signature = f"def {function.__name__}({parameter_names}):"
    return "\n".join([signature, *source.splitlines()[body_start:]])


def display_source(*functions: Callable[..., object]) -> None:
    """Display the source of `functions` without type annotations, so that the book matches the package."""
    source = "\n\n\n".join(_get_unannotated_source(function) for function in functions)
    display({"text/markdown": f"```python\n{source}\n```"}, raw=True)


def store_values(**values: str) -> None:
    """Store values under names that the prose cites. nbval checks them, and book/fill.py copies them in."""
    for name, value in values.items():
        display({"text/plain": value}, raw=True, metadata={"quote": name})
