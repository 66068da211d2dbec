"""Experiments on the text regression models where the ground truth is known."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import clone
from sklearn.preprocessing import normalize

from replicate.datasets.simulate import GroundTruth, simulate_aspects
from replicate.evaluate.topic_metrics import match_topics, topic_effects
from replicate.models.text_regression.nmf import BaseNMFRegressor
from replicate.text.tokenization import tokenize

ORDINAL_THRESHOLDS = (-1.5, -1, 0, 2.5)  # unevenly spaced, which a binomial cannot fit


def compute_true_scores(truth: GroundTruth) -> np.ndarray:
    """Return each simulated review's true log-odds."""
    return (truth.intercept + truth.weights @ truth.effects).to_numpy()


def simulate_responses(truth: GroundTruth, seed: int = 0) -> dict[str, np.ndarray]:
    """Draw each kind of response from the true scores: ratings, overdispersed counts and prices."""
    rng = np.random.default_rng(seed)
    scores = compute_true_scores(truth)
    return {
        "binomial": 1 + rng.binomial(4, expit(scores)),
        "ordinal": 1 + np.searchsorted(ORDINAL_THRESHOLDS, rng.logistic(scores)),
        "count": rng.poisson(rng.gamma(shape=2, scale=np.exp(scores / 2))),
        "continuous": rng.normal(loc=200 + 20 * scores, scale=30),
    }


def evaluate_recovery(
    model: BaseNMFRegressor, reviews: pd.DataFrame, truth: GroundTruth, y: ArrayLike | None = None
) -> pd.DataFrame:
    """Fit, and return each true topic's match and the `effect` of its true proportion on the fitted score.

    The model sees words weighted by their IDF, so the true topics are weighted likewise.
    """
    model = clone(model).fit(reviews, y)
    table = match_topics(truth.topics * pd.Series(model.idf_, model.words_), model)
    table["unweighted"] = match_topics(truth.topics, model)["cosine"]
    table["effect"] = np.linalg.lstsq(truth.weights, model.decision_function(reviews) - truth.intercept)[0]
    return table.join(model.topics()["beta"], on="topic")


def compute_true_effects(model: BaseNMFRegressor, reviews: pd.DataFrame, truth: GroundTruth) -> pd.Series:
    """Return the true topics' effects on the model's own scale. They are exact if the reviews are many."""
    model = clone(model).set_params(max_rounds=1).fit(reviews)
    topics = truth.topics.reindex(columns=model.words_, fill_value=0.0) * model.idf_
    model.components_ = normalize(topics.to_numpy())
    return pd.Series(model.estimate_effects(reviews), topics.index)


def simulate_effect_intervals(
    model: BaseNMFRegressor, seed: int, n_reviews: int = 1000, n_resamples: int = 10
) -> pd.DataFrame:
    """Return `topic_effects` for one simulation, with a row for each true topic."""
    reviews, truth = simulate_aspects(n_reviews, seed=seed)
    reviews = tokenize(reviews)
    model = clone(model).fit(reviews)
    table = topic_effects(model, reviews, n_resamples=n_resamples)
    return table.loc[match_topics(truth.topics, model)["topic"]].set_axis(truth.topics.index)
