from functools import partial

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import replicate as rp
from replicate.study.figures import plot_curves, plot_gains, plot_topics


def test_plot_topics_does_not_parse_words_as_math(reviews):
    topics = rp.LDA(2).fit(reviews).topics().assign(words=[["$x$"], [r"$\broken{$"]])
    axes = plot_topics(topics, "share")
    axes.figure.canvas.draw()
    assert "0: $x$" in [label.get_text() for label in axes.get_yticklabels() if not label.get_parse_math()]
    plt.close()


@pytest.mark.parametrize("plot", [plot_curves, partial(plot_gains, xlabel="Gain")])
def test_interval_plots_do_not_parse_labels_as_math(plot):
    names = ["$x$", r"$\broken{$"]
    plot(pd.DataFrame({"mean": 1, "low": 0, "high": 2}, pd.MultiIndex.from_product([names, names])))
    figure = plt.gcf()
    figure.canvas.draw()
    labels = [text for text in figure.findobj(plt.Text) if text.get_visible() and text.get_text() in names]
    assert labels
    assert not any(label.get_parse_math() for label in labels)
    plt.close()
