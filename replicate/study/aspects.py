"""Evaluation of `Aspects` against human labels and simulations, and its keywords-and-VADER baseline."""

import re
import warnings
from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import f1_score
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from replicate.datasets.cebab import ASPECTS
from replicate.datasets.simulate_hotels import simulate_hotels
from replicate.evaluate.bootstrap import compute_bootstrap_interval
from replicate.io.lara import SUB_RATINGS
from replicate.models.aspects.estimator import Aspects
from replicate.study.figures import BLUE, ORANGE
from replicate.text.clauses import split_clauses
from replicate.text.vectorizer import ReviewVectorizer

HOTEL_SEED_WORDS = {
    "value": ["value", "price", "worth", "expensive", "overpriced"],
    "rooms": ["room", "bed", "bathroom", "spacious", "decor"],
    "location": ["location", "located", "walk", "central", "far"],
    "cleanliness": ["clean", "dirty", "stain", "spotless", "cleanliness"],
    "check-in": ["check", "reception", "desk", "receptionist", "staff"],
    "service": ["service", "staff", "helpful", "friendly", "rude"],
}
RESTAURANT_SEED_WORDS = {
    "food": ["food", "dish", "meal", "taste", "menu"],
    "service": ["service", "waiter", "staff", "server", "waitress"],
    "ambiance": ["ambiance", "atmosphere", "decor", "ambience", "setting"],
    "noise": ["noise", "loud", "noisy", "quiet", "hear"],
}
MIN_HOTEL_REVIEWS = 50  # for a hotel's means to be compared
NORMAL_QUANTILE = 1.96  # of a 95% interval
SIMULATION_SIZE = 400  # reviews
SHUFFLED_SAMPLE_SIZE = 200  # reviews
TOP_WORD_COUNT = 5  # of an aspect, that identify it with a simulated problem
MIN_SHARED_WORDS = 3  # for the aspects of two fits to match
SHARED_WORD_WEIGHT = 0.01  # so that shared words only break ties between equally many matches


def split_hotels(reviews: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the development half and the held-out half: every other hotel, in the order of their ids."""
    is_development = reviews["item"].isin(sorted(reviews["item"].unique())[::2])
    return reviews[is_development], reviews[~is_development]


def _compute_vader_scores(clauses: pd.Series) -> pd.Series:
    analyzer = SentimentIntensityAnalyzer()
    return clauses.map(lambda text: analyzer.polarity_scores(text)["compound"])


def score_with_vader(reviews: pd.DataFrame, seeds: Mapping[str, list[str]], n_jobs: int = 1) -> pd.DataFrame:
    """Return reviews by aspects: the mean VADER score of the clauses in which a word starts with a seed."""
    clauses = split_clauses(reviews["text"], "en")
    patterns = {name: rf"(?i)\b(?:{'|'.join(map(re.escape, words))})" for name, words in seeds.items()}
    has_seed = pd.DataFrame({name: clauses.text.str.contains(pattern) for name, pattern in patterns.items()})
    matching_clauses = clauses.text[has_seed.any(axis=1)]
    jobs = (delayed(_compute_vader_scores)(matching_clauses.iloc[job::n_jobs]) for job in range(n_jobs))
    scores = pd.concat(Parallel(n_jobs)(jobs))
    aspect_scores = has_seed.where(has_seed).astype(float).mul(scores, axis=0)
    review_indices = pd.Series(clauses.review).groupby(clauses.clause).first()
    means = aspect_scores.groupby(review_indices).mean()
    return means.reindex(range(len(reviews))).set_axis(reviews.index)


def _compute_hotel_residuals(reviews: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Return each hotel's mean `values`, less their regression on its mean rating and the square of that."""
    review_counts = reviews.groupby("item")["item"].transform("size")
    hotels = reviews["item"].where(review_counts >= MIN_HOTEL_REVIEWS)
    means = values.groupby(hotels).mean()
    means = means.fillna(means.mean())
    design = np.vander(reviews["rating"].groupby(hotels).mean(), 3)
    return means - design @ np.linalg.lstsq(design, means)[0]


def correlate_with_sub_ratings(reviews: pd.DataFrame, sentiments: pd.DataFrame) -> pd.Series:
    """Return the correlation over hotels with each sub-rating, and their mean with a bootstrap interval."""
    predicted = _compute_hotel_residuals(reviews, sentiments[SUB_RATINGS])
    actual = _compute_hotel_residuals(reviews, reviews[SUB_RATINGS])

    def compute_mean_correlations(draw_counts: np.ndarray) -> list[float]:
        resamples = (np.repeat(np.arange(len(actual)), counts) for counts in draw_counts)
        matrices = (np.corrcoef(predicted.values[rows].T, actual.values[rows].T) for rows in resamples)
        return [matrix.diagonal(len(SUB_RATINGS)).mean() for matrix in matrices]

    correlations = predicted.corrwith(actual)
    low, high = compute_bootstrap_interval(compute_mean_correlations, len(actual))
    return pd.concat([correlations, pd.Series({"mean": correlations.mean(), "low": low, "high": high})])


def select_best_topics(reviews: pd.DataFrame, topic_weights: np.ndarray) -> pd.DataFrame:
    """Return, for each sub-rating, the topic and sign that match it best. This choice favours the topics."""
    topics = pd.DataFrame(np.hstack([topic_weights, -topic_weights]), reviews.index)
    predicted = _compute_hotel_residuals(reviews, topics)
    actual = _compute_hotel_residuals(reviews, reviews[SUB_RATINGS])
    return pd.DataFrame({name: topics[predicted.corrwith(actual[name]).idxmax()] for name in SUB_RATINGS})


def estimate_contrast(aspects: pd.DataFrame, polarity: str, reference: str) -> pd.Series:
    """Return an `aspects()` table's estimate of what `compute_edit_effects` measures."""
    effects = {"Positive": aspects["praise_effect"], "Negative": aspects["complaint_effect"], "unknown": 0}
    return effects[polarity] - effects[reference]


def compute_edit_effects(cebab: pd.DataFrame, polarity: str, reference: str) -> pd.DataFrame:
    """Return the rating of a CEBaB version labelled `polarity`, less that of the `reference` version."""
    rows = {}
    for aspect in ASPECTS:
        versions = cebab[cebab["edited"].isin(["", aspect])].pivot_table("rating", "original", aspect)
        differences = versions[polarity] - versions[reference]
        mean = differences.mean()
        half_width = NORMAL_QUANTILE * differences.sem()
        rows[aspect] = {"mean": mean, "low": mean - half_width, "high": mean + half_width}
    return pd.DataFrame(rows).T


def score_aspect_labels(cebab: pd.DataFrame, sentiments: pd.DataFrame) -> pd.Series:
    """Return macro-F1 over praise, complaint and no mention, on the texts with a majority label."""
    scores = {}
    for aspect in ASPECTS:
        conditions = [sentiments[aspect] > 0, sentiments[aspect] <= 0]
        predicted = np.select(conditions, ["Positive", "Negative"], "unknown")
        has_majority = cebab[aspect].isin(["Positive", "Negative", "unknown"])
        scores[aspect] = f1_score(cebab[aspect][has_majority], predicted[has_majority], average="macro")
    return pd.Series(scores | {"mean": np.mean(list(scores.values()))})


def evaluate_simulation(seed: int) -> pd.DataFrame:
    """Return whether each simulated problem is `found`, and whether its interval `covers` the true effect.

    Found means that a significant complaint has most of its top words from that problem.
    """
    reviews, truth = simulate_hotels(SIMULATION_SIZE, seed)
    aspects = Aspects().fit(reviews).aspects()
    top_words = [set(words[:TOP_WORD_COUNT]) for words in aspects["words"]]
    rows = {}
    for problem, (true_effect, true_words) in truth[truth["complaint_effect"] < 0].iterrows():
        lemmas = set(ReviewVectorizer().fit(list(true_words)).words_)
        match = aspects[[len(lemmas & words) > len(words) / 2 for words in top_words]].head(1)
        covers = (match["complaint_low"] <= true_effect) & (true_effect <= match["complaint_high"])
        error = (match["complaint_effect"] - true_effect).mean()
        rows[problem] = {"found": match["complaint_clear"].any(), "covers": covers.any(), "error": error}
    return pd.DataFrame.from_dict(rows, orient="index")


def _has_false_positive(sample: pd.DataFrame, duplicate_count: int, seed: int) -> bool:
    shuffled = sample.assign(rating=np.random.default_rng(seed).permutation(sample["rating"]))
    with warnings.catch_warnings(action="ignore"):
        model = Aspects().fit(pd.concat([shuffled] * duplicate_count))
    return bool(model.aspects()["complaint_effect"].notna().any())


def count_false_positives(reviews: pd.DataFrame, duplicate_count: int, sample_count: int) -> int:
    """Count the samples with shuffled ratings that get any effect. Rows recur `duplicate_count` times."""
    samples = [reviews.sample(SHUFFLED_SAMPLE_SIZE, random_state=seed) for seed in range(sample_count)]
    jobs = (
        delayed(_has_false_positive)(sample, duplicate_count, seed) for seed, sample in enumerate(samples)
    )
    return sum(Parallel(2)(jobs))


def plot_effects(aspects: pd.DataFrame) -> None:
    """Plot the effects of a complaint and of praise, for each row of an `aspects()` table."""
    figure, ax = plt.subplots(figsize=(7.5, 1 + 0.25 * len(aspects)))
    for polarity, color, marker in (("complaint", ORANGE, "o"), ("praise", BLUE, "s")):
        effects = aspects[f"{polarity}_effect"]
        half_widths = [abs(aspects[f"{polarity}_{end}"] - effects) for end in ("low", "high")]
        ax.errorbar(
            effects, aspects.index, xerr=half_widths, fmt=marker, color=color, markersize=4, label=polarity
        )
    ax.axvline(0, color="0.5", linewidth=0.8)
    ax.set(xlabel="Stars, against a like review that does not mention it", ylim=(len(aspects) - 0.5, -0.5))
    figure.legend(loc="outside upper right", ncols=2)


def match_aspects(first: pd.DataFrame, second: pd.DataFrame) -> pd.Series:
    """Pair the aspects of two `aspects()` tables one to one, where they share `MIN_SHARED_WORDS` words."""
    shared_counts = np.array([[len({*a} & {*b}) for b in second["words"]] for a in first["words"]])
    is_match = shared_counts >= MIN_SHARED_WORDS
    rows, columns = linear_sum_assignment(-(is_match + SHARED_WORD_WEIGHT * shared_counts))
    return pd.Series(second.index[columns], first.index[rows]).where(is_match[rows, columns])
