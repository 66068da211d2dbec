"""The book's figures. Labels that come from the data are never parsed as mathtext."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

STYLE_PATH = Path(__file__).with_name("book.mplstyle")
BLUE = "#0072B2"
ORANGE = "#D55E00"
MARKERS = "os^Dvx"
#: The width of a figure, in inches.
FIGURE_WIDTH = 7.5
#: The height of one labelled row of a horizontal chart, in inches.
ROW_HEIGHT = 0.3
#: The maximum number of words in a topic's label.
MAX_LABEL_WORDS = 6


def _compute_figure_size(row_count: int, padding: float) -> tuple[float, float]:
    """Return the size in inches of a chart of `row_count` rows, with `padding` for its axis and title."""
    return FIGURE_WIDTH, padding + ROW_HEIGHT * row_count


def plot_curves(table: pd.DataFrame, ax: Axes | None = None, **axes_properties: object) -> Axes:
    """Plot a line and an interval a model, from a `summarize` table whose data sets are the x values."""
    ax = ax or plt.gca()
    markers = cycle(MARKERS)
    for model, rows in table.groupby(level=1, sort=False):
        x = rows.index.get_level_values(0)
        (line,) = ax.plot(x, rows["mean"], marker=next(markers), markersize=4, label=model)
        ax.fill_between(x, rows["low"], rows["high"], color=line.get_color(), alpha=0.15, linewidth=0)
    ax.set(**axes_properties)
    ticks = table.index.unique(0)
    if pd.api.types.is_numeric_dtype(ticks):
        ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
        ax.minorticks_off()
    legend = ax.legend()
    plt.setp([*legend.get_texts(), *ax.get_xticklabels()], parse_math=False)
    return ax


def plot_gains(table: pd.DataFrame, xlabel: str, margin: float = 1.0) -> Figure:
    """Plot a panel for each data set of a `differences` table. The band of ± `margin` is "about equal"."""
    by_dataset = table.groupby(level=0, sort=False)
    figure_size = _compute_figure_size(len(table.index.unique(1)), padding=1.1)
    figure, axes = plt.subplots(1, len(by_dataset), sharey=True, squeeze=False, figsize=figure_size)
    for ax, (dataset, rows) in zip(axes[0], by_dataset, strict=True):
        model_names = rows.index.get_level_values(1)
        error_bars = [rows["mean"] - rows["low"], rows["high"] - rows["mean"]]
        ax.axvspan(-margin, margin, color="0.9")
        ax.axvline(0, color="0.5", linewidth=0.8)
        ax.errorbar(rows["mean"], model_names, xerr=error_bars, fmt="o", color=BLUE, markersize=4)
        ax.set_title(dataset, parse_math=False)
    first_ax = axes[0, 0]
    first_ax.invert_yaxis()
    plt.setp(first_ax.get_yticklabels(), parse_math=False)
    figure.supxlabel(xlabel, fontsize="medium")
    return figure


def plot_published_gains(published_gains: pd.Series, gains_by_method: Mapping[str, pd.DataFrame]) -> Axes:
    """Plot the paper's gain in each category, above each method's gain and interval on each data set."""
    gains = pd.concat(gains_by_method)
    labels = [f"{method}: {dataset}" for method, dataset in gains.index]
    published_labels = [f"Published: {len(published_gains)} Amazon categories"] * len(published_gains)
    _, ax = plt.subplots(figsize=_compute_figure_size(len(gains), padding=1.3))
    ax.axvline(0, color="0.5", linewidth=0.8)
    ax.plot(published_gains, published_labels, "o", color=ORANGE, alpha=0.5, markersize=5)
    ax.errorbar(gains["mean"], labels, xerr=gains["high"] - gains["mean"], fmt="o", color=BLUE, markersize=5)
    ax.invert_yaxis()
    ax.set_xlabel("Gain of LDA-LFM over the LFM in test MSE (%)")
    return ax


def plot_topics(topics: pd.DataFrame, column: str = "effect", n: int = 8, xlabel: str | None = None) -> Axes:
    """Plot the `n` rows of a `topics()` table with the largest absolute `column`, labelled by their words."""
    top_index = topics[column].abs().nlargest(n).index
    top_topics = topics.loc[top_index].sort_values(column)
    values = top_topics[column]
    labels = [
        f"{topic}: {', '.join(words[:MAX_LABEL_WORDS])}" for topic, words in top_topics["words"].items()
    ]
    positions = range(len(top_topics))
    _, ax = plt.subplots(figsize=_compute_figure_size(len(top_topics), padding=0.8))
    ax.barh(positions, values, color=np.where(values > 0, BLUE, ORANGE))
    ax.set_yticks(positions, labels, parse_math=False)
    ax.set_xlabel(xlabel or column)
    return ax
