"""Simulators that draw reviews from each paper's generative model, and return the ground truth.

The book's stored outputs depend on the order of the random draws.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from replicate.datasets import wordlists
from replicate.datasets.simulate_text import build_topic_table, draw_words, format_texts
from replicate.io.reviews import finalize_table

MIN_RATING = 1.0
MAX_RATING = 5.0

# LDA-LFM
MIN_TOPICS = 2  # with one topic, the centred item factors would all be 0
GLOBAL_MEAN = 3.2  # α, before ratings are rounded and clipped
BIAS_STD = 0.25  # of the user biases, and of the item biases apart from their features
INTERACTION_STD = 0.7  # of p·q over the topic factors
LDA_LFM_BACKGROUND_PROPORTION = 0.15  # of each topic's probability, on words that all topics share
POPULARITY_SHAPE = 4  # of the gamma distribution of an item's expected number of ratings
BRANDS = tuple("ABCDEFGH")
PRICE_RANGE = (5, 95)
MEAN_PRICE = 50
MISSING_FEATURE_PROBABILITY = 0.1
START_DATE = np.datetime64("2022-01-01", "ms")
DURATION_DAYS = 3 * 365

# JBNMF
JBNMF_BACKGROUND_PROPORTION = 0.1
JBNMF_INTERCEPT = 0.3  # of the log-odds
ASPECT_WEIGHT_SHAPE = 2.0  # of the gamma distribution of an aspect's weight, before normalization
BINOMIAL_TRIALS = 4  # a rating is MIN_RATING plus the number of successes


@dataclass(frozen=True)
class GroundTruth:
    """The parameters that generated a simulated data set. Tables are indexed by topic name, user or item."""

    topics: pd.DataFrame  # topics by words: φ, or H up to scale
    weights: pd.DataFrame  # a column for each topic: θ for each item, or W for each review
    expected: np.ndarray  # each review's rating before noise
    effects: pd.Series | None = None  # β, or the part of each item's bias that its features explain
    intercept: float = 0.0  # of the log-odds, with β
    user_factors: pd.DataFrame | None = None
    item_factors: pd.DataFrame | None = None
    item_features: pd.DataFrame | None = None


def _draw_factors(
    rng: np.random.Generator, n_users: int, n_items: int, n_topics: int, n_extra: int
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the user factors and the item factors. The first `n_topics` columns are the topic factors."""
    item_factors = rng.normal(size=(n_items, n_topics + n_extra))
    # Softmax is invariant to a common shift, so the text could not identify one.
    item_factors[:, :n_topics] -= item_factors[:, :n_topics].mean(axis=1, keepdims=True)
    user_factor_std = INTERACTION_STD / np.sqrt(n_topics - 1)
    user_factors = rng.normal(scale=user_factor_std, size=(n_users, n_topics + n_extra))
    return user_factors, item_factors


def _draw_item_features(
    rng: np.random.Generator, items: pd.Index, feature_effect: float
) -> tuple[pd.DataFrame, np.ndarray]:
    """Draw each item's brand and price. Return them, and their effect on the item's bias."""
    brand_indices = rng.integers(len(BRANDS), size=len(items))
    prices = rng.uniform(*PRICE_RANGE, len(items)).round()
    effects = np.linspace(-1, 1, len(BRANDS))[brand_indices] + (prices - MEAN_PRICE) / MEAN_PRICE
    features = pd.DataFrame({"brand": np.array(BRANDS)[brand_indices], "price": prices}, index=items)
    return features, feature_effect * effects / effects.std()


def _draw_interactions(
    rng: np.random.Generator,
    user_factors: np.ndarray,
    item_factors: np.ndarray,
    ratings_per_item: int,
    choosiness: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the distinct users who rate each item. Return the user index and item index of each review."""
    n_users = len(user_factors)
    n_items = len(item_factors)
    rating_counts = np.full(n_items, ratings_per_item)
    if choosiness:
        popularities = rng.gamma(POPULARITY_SHAPE, ratings_per_item / POPULARITY_SHAPE, n_items)
        rating_counts = rng.poisson(popularities).clip(max=n_users)
    users_by_item = []
    for rating_count, factors in zip(rating_counts, item_factors, strict=True):
        probabilities = softmax(choosiness * user_factors @ factors) if choosiness else None
        users_by_item.append(rng.choice(n_users, rating_count, replace=False, p=probabilities))
    return np.concatenate(users_by_item), np.repeat(np.arange(n_items), rating_counts)


def _draw_texts(
    rng: np.random.Generator,
    topic_weights: np.ndarray,
    topics: pd.DataFrame,
    ratings: np.ndarray,
    words_per_review: int,
    opinion_proportion: float,
) -> list[str]:
    """Draw each review's text from its topic weights, with opinion words that depend on its rating."""
    text_lengths = rng.poisson(words_per_review, len(ratings))
    topic_words = draw_words(rng, topic_weights, topics, text_lengths)
    opinion_topics = build_topic_table(
        {"positive": wordlists.POSITIVE_WORDS, "negative": wordlists.NEGATIVE_WORDS}, background_proportion=0
    )
    positive_probabilities = (ratings - 0.5) / MAX_RATING  # from 0.1 to 0.9
    opinion_weights = np.column_stack([positive_probabilities, 1 - positive_probabilities])
    opinion_words = draw_words(rng, opinion_weights, opinion_topics, text_lengths)
    is_opinion = rng.random(len(topic_words)) < opinion_proportion
    return format_texts(rng, np.where(is_opinion, opinion_words, topic_words), text_lengths)


def simulate(
    n_users: int = 300,
    n_items: int = 2000,
    ratings_per_item: int = 4,
    *,
    n_topics: int = 5,
    n_extra: int = 0,
    words_per_review: int = 30,
    kappa: float = 1.5,
    noise: float = 0.4,
    feature_effect: float = 0.0,
    opinions: float = 0.0,
    choosiness: float = 0.0,
    seed: int = 0,
) -> tuple[pd.DataFrame, GroundTruth]:
    """Draw reviews from LDA-LFM: an item's factors determine both its ratings and the topics of its text.

    Parameters
    ----------
    n_users
        The number of users.
    n_items
        The number of items.
    ratings_per_item
        The number of reviews of each item, from 1 to `n_users`. With `choosiness`, their mean number.
    n_topics
        The number of topics, from 2 to 8. Each has one latent factor.
    n_extra
        The number of additional factors, which affect the ratings but not the text.
    words_per_review
        The mean of a review's Poisson-distributed length, without stop words.
    kappa
        κ in θ = softmax(κq).
    noise
        The standard deviation of the noise added before a rating is rounded to an integer from 1 to 5.
    feature_effect
        The standard deviation of the part of an item's bias that its brand and price explain.
    opinions
        The proportion of words replaced by positive or negative words that depend on the rating.
        LDA-LFM has none.
    choosiness
        The strength of users' preferences in selecting items. Above 0, items vary in popularity, and a
        user reviews one with probability proportional to exp(choosiness × p·q).
    seed
        The random seed.

    Returns
    -------
    reviews : pandas.DataFrame
        The columns `user`, `item`, `rating`, `text` and `time`.
    truth : GroundTruth
        `topics` (φ), `weights` (each item's θ), `expected` (each rating before noise), `user_factors`,
        `item_factors`, `item_features` (about 10% missing) and their `effects` on each item's bias.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, truth = rp.simulate(n_users=20, n_items=50, ratings_per_item=4, n_topics=3)
    >>> reviews.shape
    (200, 5)
    >>> truth.topics.idxmax(axis=1).to_dict()
    {'music': 'guitar', 'kitchen': 'pan', 'garden': 'soil'}
    """
    max_topics = len(wordlists.TOPIC_WORDS)
    if not MIN_TOPICS <= n_topics <= max_topics:
        raise ValueError(f"n_topics must be from {MIN_TOPICS} to {max_topics}; got {n_topics}.")
    if not 1 <= ratings_per_item <= n_users:
        raise ValueError(f"ratings_per_item must be from 1 to {n_users=}; got {ratings_per_item}.")
    rng = np.random.default_rng(seed)
    users = pd.Index([f"u{index}" for index in range(n_users)], name="user")
    items = pd.Index([f"i{index}" for index in range(n_items)], name="item")

    p, q = _draw_factors(rng, n_users, n_items, n_topics, n_extra)
    features, feature_effects = _draw_item_features(rng, items, feature_effect)
    b_i = rng.normal(scale=BIAS_STD, size=n_items) + feature_effects
    b_u = rng.normal(scale=BIAS_STD, size=n_users)
    u, i = _draw_interactions(rng, p, q, ratings_per_item, choosiness)
    expected_ratings = GLOBAL_MEAN + b_u[u] + b_i[i] + (p[u] * q[i]).sum(axis=1)
    noisy_ratings = expected_ratings + rng.normal(scale=noise, size=len(u))
    ratings = np.clip(np.round(noisy_ratings), MIN_RATING, MAX_RATING)

    words_by_topic = dict(list(wordlists.TOPIC_WORDS.items())[:n_topics])
    topics = build_topic_table(words_by_topic, LDA_LFM_BACKGROUND_PROPORTION)
    theta = softmax(kappa * q[:, :n_topics], axis=1)
    texts = _draw_texts(rng, theta[i], topics, ratings, words_per_review, opinions)
    times = START_DATE + rng.integers(DURATION_DAYS, size=len(u)) * np.timedelta64(1, "D")

    reviews = pd.DataFrame(
        {"user": users[u], "item": items[i], "rating": ratings, "text": texts, "time": times}
    )
    truth = GroundTruth(
        topics=topics,
        weights=pd.DataFrame(theta, index=items, columns=topics.index),
        expected=expected_ratings,
        effects=pd.Series(feature_effects, index=items),
        user_factors=pd.DataFrame(p, index=users),
        item_factors=pd.DataFrame(q, index=items),
        item_features=features.mask(rng.random(features.shape) < MISSING_FEATURE_PROBABILITY),
    )
    return finalize_table(reviews, scale=(MIN_RATING, MAX_RATING)), truth


def simulate_aspects(
    n_reviews: int = 2000, *, words_per_review: int = 50, seed: int = 0
) -> tuple[pd.DataFrame, GroundTruth]:
    """Draw hotel reviews from JBNMF: a mixture of six aspects determines the words and a binomial rating.

    Two aspects raise the rating, two lower it and two have no effect. The strongest is in about one
    review in 25.

    Parameters
    ----------
    n_reviews
        The number of reviews.
    words_per_review
        The mean of a review's Poisson-distributed length, without stop words.
    seed
        The random seed.

    Returns
    -------
    reviews : pandas.DataFrame
        The columns `rating` and `text`.
    truth : GroundTruth
        `topics` (H up to scale), `weights` (W), `expected` (each review's mean rating), and the
        `effects` (β) and `intercept` of the log-odds.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, truth = rp.simulate_aspects(100)
    >>> reviews.shape
    (100, 2)
    >>> truth.effects.to_dict()
    {'service': 4.0, 'comfort': 2.5, 'noise': -3.0, 'pests': -9.0, 'breakfast': 0.0, 'transport': 0.0}
    """
    rng = np.random.default_rng(seed)
    aspects = wordlists.HOTEL_ASPECTS
    words_by_topic = {name: aspect.words for name, aspect in aspects.items()}
    topics = build_topic_table(words_by_topic, JBNMF_BACKGROUND_PROPORTION)
    effects = np.array([aspect.effect for aspect in aspects.values()])
    aspect_probabilities = [aspect.probability for aspect in aspects.values()]

    has_aspect = rng.random((n_reviews, len(aspects))) < aspect_probabilities
    has_aspect[~has_aspect.any(axis=1), -1] = True  # the default aspect is the last, which has no effect
    weights = np.where(has_aspect, rng.gamma(ASPECT_WEIGHT_SHAPE, size=has_aspect.shape), 0.0)
    weights /= weights.sum(axis=1, keepdims=True)
    text_lengths = rng.poisson(words_per_review, n_reviews)
    words = draw_words(rng, weights, topics, text_lengths)
    texts = format_texts(rng, words, text_lengths)
    success_probabilities = expit(JBNMF_INTERCEPT + weights @ effects)
    ratings = MIN_RATING + rng.binomial(BINOMIAL_TRIALS, success_probabilities)

    reviews = pd.DataFrame({"rating": ratings, "text": texts})
    truth = GroundTruth(
        topics=topics,
        weights=pd.DataFrame(weights, columns=topics.index),
        expected=MIN_RATING + BINOMIAL_TRIALS * success_probabilities,
        effects=pd.Series(effects, index=topics.index),
        intercept=JBNMF_INTERCEPT,
    )
    return finalize_table(reviews, scale=(MIN_RATING, MAX_RATING)), truth
