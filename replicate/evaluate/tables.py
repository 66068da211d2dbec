"""Formatting of numbers and intervals, as text, Markdown and LaTeX."""

import re
from collections.abc import Callable, Iterable

import pandas as pd

MINUS_SIGN = "−"
NO_BREAK_SPACE = "\u00a0"
_MARKDOWN_SPECIAL_CHARACTER = re.compile(r"([\\|*_`<\[$&])")


def format_with_spec(value: float, spec: str) -> str:
    """Format a number with thousands separators, a typographic minus sign and no negative zero.

    `spec` is an optional "+", then a precision and a presentation type, as in "+.2f", ".0%" or "g".
    """
    sign = "+" if spec.startswith("+") else ""
    return f"{value:{sign}z,{spec.removeprefix('+')}}".replace("-", MINUS_SIGN)


def format_number(value: float, digits: int = 3, signed: bool = False) -> str:
    """Format a number to `digits` decimals. With `signed`, it has a sign unless it rounds to zero."""
    sign = "+" if signed and round(value, digits) != 0 else ""
    return format_with_spec(value, f"{sign}.{digits}f")


def format_interval(row: pd.Series, digits: int = 3, unit: str = "", signed: bool = False) -> str:
    """Format a row of `summarize` or `differences` as "mean (low to high)", with no break in the interval."""
    mean = format_number(row["mean"], digits, signed)
    if pd.isna(row["low"]):
        return f"{mean}{unit}"
    low = format_number(row["low"], digits, signed)
    high = format_number(row["high"], digits, signed)
    return f"{mean}{unit} ({low}{NO_BREAK_SPACE}to{NO_BREAK_SPACE}{high})"


def spread(table: pd.DataFrame, cell: Callable[[pd.Series], str] = format_interval) -> pd.DataFrame:
    """Pivot a table of intervals, so that it has a row for each model and a column for each data set.

    Parameters
    ----------
    table
        A table from `summarize` or `differences`.
    cell
        A function that formats one row of `table`. By default it gives "mean (low to high)".

    Returns
    -------
    pandas.DataFrame
        The formatted cells, with models and data sets in their original order.

    Examples
    --------
    >>> import replicate as rp
    >>> from replicate.study.book import spread
    >>> reviews, _ = rp.simulate(60, 150, 8)
    >>> results = rp.compare(reviews, {"Offset": rp.Offset(), "Biases": rp.Biases()}, seeds=5, n_jobs=1)
    >>> spread(rp.summarize(results), lambda row: f"{row['mean']:.2f}")
    dataset reviews
    model
    Offset     0.70
    Biases     0.65
    """
    cells = table.apply(cell, axis=1).unstack(level=0)
    return cells.reindex(index=table.index.unique(level=1), columns=table.index.unique(level=0))


def _format_cells(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Return the pivoted table with strings as its cells and labels."""
    unit = table.attrs.get("unit", "")

    def format_row(row: pd.Series) -> str:
        if "verdict" in row:
            return f"{format_interval(row, digits, unit, signed=True)}, {row['verdict']}"
        return format_interval(row, digits, unit)

    cells = spread(table, format_row).fillna("")
    return cells.rename(index=str, columns=str).rename_axis(index=None, columns=None)


def _format_markdown_row(cells: Iterable[str]) -> str:
    escaped_cells = [_MARKDOWN_SPECIAL_CHARACTER.sub(r"\\\1", cell).replace("\n", " ") for cell in cells]
    return f"| {' | '.join(escaped_cells)} |\n"


def to_markdown(table: pd.DataFrame, digits: int = 3) -> str:
    """Format a table of intervals as Markdown.

    Parameters
    ----------
    table
        A table from `summarize` or `differences`.
    digits
        The number of decimals.

    Returns
    -------
    str
        A table with a row for each model, a column for each data set, and intervals in parentheses.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(60, 150, 8)
    >>> results = rp.compare(reviews, {"Offset": rp.Offset(), "Biases": rp.Biases()}, seeds=5, n_jobs=1)
    >>> markdown = rp.to_markdown(rp.summarize(results), digits=2)
    >>> print(markdown.replace(chr(160), " "))  # the intervals have no-break spaces
    |  | reviews |
    | --- | --- |
    | Offset | 0.70 (0.55 to 0.86) |
    | Biases | 0.65 (0.50 to 0.79) |
    """
    cells = _format_cells(table, digits)
    header = ["", *cells.columns]
    separator = ["---"] * len(header)
    rows = [header, separator, *cells.reset_index().to_numpy()]
    return "".join(map(_format_markdown_row, rows))


def to_latex(table: pd.DataFrame, digits: int = 3) -> str:
    r"""Format a table of intervals as a LaTeX `tabular`, for the booktabs package.

    Parameters
    ----------
    table
        A table from `summarize` or `differences`.
    digits
        The number of decimals.

    Returns
    -------
    str
        A table with a row for each model, a column for each data set, and intervals in parentheses.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(60, 150, 8)
    >>> results = rp.compare(reviews, {"Offset": rp.Offset(), "Biases": rp.Biases()}, seeds=5, n_jobs=1)
    >>> print(rp.to_latex(rp.summarize(results), digits=2))
    \begin{tabular}{ll}
    \toprule
     & reviews \\
    \midrule
    Offset & 0.70 (0.55~to~0.86) \\
    Biases & 0.65 (0.50~to~0.79) \\
    \bottomrule
    \end{tabular}
    """
    styler = _format_cells(table, digits).style.format(escape="latex")
    styler = styler.format_index(escape="latex", axis="index").format_index(escape="latex", axis="columns")
    return styler.to_latex(hrules=True).replace(MINUS_SIGN, "$-$").replace(NO_BREAK_SPACE, "~")
