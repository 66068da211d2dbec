"""Large synthetic inputs with power-law popularity, ground-truth factors and Zipfian words."""

import gzip
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

FACTOR_COUNT = 5  # also the number of topics
USER_EXPONENT = 0.6  # of the power law of ratings per user
ITEM_EXPONENT = 0.8  # of the power law of ratings per item
ID_RANK_OFFSET = 10  # rank of the most frequent id, which limits its share of the ratings
MEAN_RATING = 3.6
USER_STD = 0.25  # of user factors and biases
ITEM_BIAS_STD = 0.4
NOISE_STD = 0.6

VOCABULARY_SIZE = 200_000
WORD_EXPONENT = 1.2  # of the Zipf-Mandelbrot law of word frequencies
WORD_RANK_OFFSET = 3  # rank of the most frequent word in that law
WORD_POOL_SIZE = 2**24  # number of words drawn from that law once, and then resampled uniformly
MEAN_WORD_COUNT = 43  # content words in a review, as in the paper's largest category
LENGTH_SHAPE = 2  # of the gamma distribution of a review's expected length
ON_TOPIC_PROBABILITY = 0.5  # that a word is replaced by a word of the review's topic
STOP_WORDS = ["the", "and", "a", "it", "is", "to", "of", "for"]

TIME_RANGE = (1_000_000_000, 1_400_000_000)  # Unix seconds
SECONDS_PER_DAY = 86_400
BATCH_SIZE = 100_000  # maximum number of reviews whose text is in memory
AMAZON_COLUMNS = {"user": "reviewerID", "item": "asin", "rating": "overall"}


def _compute_power_law(size: int, rank_offset: int, exponent: float) -> np.ndarray:
    weights = 1 / np.arange(rank_offset, size + rank_offset) ** exponent
    return weights / weights.sum()


def _sample_indices(rng: np.random.Generator, id_count: int, size: int, exponent: float) -> np.ndarray:
    """Sample `size` indices below `id_count`: each index once, and the remainder from a power law."""
    probabilities = _compute_power_law(id_count, ID_RANK_OFFSET, exponent)
    repeats = rng.choice(id_count, size - id_count, p=probabilities)
    return rng.permutation(np.concatenate([np.arange(id_count), repeats]))


def _format_ids(indices: np.ndarray, prefix: str, digit_count: int) -> pd.Series:
    """Format `indices` as fixed-width ids, like Amazon's."""
    return prefix + pd.Series(indices + 10 ** (digit_count - 1)).astype("str")


def _simulate_ratings_and_factors(
    n_ratings: int, n_users: int, n_items: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return ratings sorted by item, as in review files, and the item factors of each row."""
    rng = np.random.default_rng(0)
    users = _sample_indices(rng, n_users, n_ratings, USER_EXPONENT)
    items = np.sort(_sample_indices(rng, n_items, n_ratings, ITEM_EXPONENT))
    # The last column holds the bias.
    user_weights = rng.normal(0, USER_STD, (n_users, FACTOR_COUNT + 1))[users]
    item_weights = rng.normal(0, 1, (n_items, FACTOR_COUNT + 1))[items]
    item_factors = item_weights[:, :-1]
    dot_products = (user_weights[:, :-1] * item_factors).sum(axis=1)
    noise = rng.normal(0, NOISE_STD, n_ratings)
    scores = MEAN_RATING + user_weights[:, -1] + ITEM_BIAS_STD * item_weights[:, -1] + dot_products + noise
    columns = {
        "user": _format_ids(users, "A0", digit_count=12),
        "item": _format_ids(items, "B0", digit_count=8),
        "rating": scores.round().clip(1, 5),
    }
    return pd.DataFrame(columns), item_factors


def simulate_ratings(n_ratings: int, n_users: int, n_items: int) -> pd.DataFrame:
    """Simulate a table with the columns `user`, `item` and `rating` from a latent factor model."""
    ratings, _ = _simulate_ratings_and_factors(n_ratings, n_users, n_items)
    return ratings


def _sample_vocabulary(rng: np.random.Generator) -> pa.Array:
    """Sample distinct pseudo-words of three syllables."""
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["".join(triple) + "x" for triple in product(syllables, repeat=3)]
    return pa.array(rng.permutation(words)[:VOCABULARY_SIZE])


def _sample_texts(
    rng: np.random.Generator, item_factors: np.ndarray, vocabulary: pa.Array, word_pool: np.ndarray
) -> list[str]:
    """Sample a text for each row of `item_factors`, with a stop word before each content word.

    A text's topic is drawn from the softmax of its row. A word's topic is its index modulo `FACTOR_COUNT`.
    """
    lengths = rng.poisson(rng.gamma(LENGTH_SHAPE, MEAN_WORD_COUNT / LENGTH_SHAPE, len(item_factors)))
    text_topics = (item_factors + rng.gumbel(size=item_factors.shape)).argmax(axis=1)
    token_topics = text_topics.repeat(lengths)
    token_count = len(token_topics)
    words = word_pool[rng.integers(len(word_pool), size=token_count)]
    is_on_topic = rng.random(token_count) < ON_TOPIC_PROBABILITY
    words = np.where(is_on_topic, words - words % FACTOR_COUNT + token_topics, words)
    stop_words = pa.array(STOP_WORDS).take(rng.integers(len(STOP_WORDS), size=token_count))
    bigrams = pc.binary_join_element_wise(stop_words, vocabulary.take(words), " ")
    offsets = np.append(0, lengths.cumsum())
    return pc.binary_join(pa.ListArray.from_arrays(offsets, bigrams), " ").to_pylist()


def write_reviews(path: Path, n_reviews: int, n_users: int, n_items: int) -> None:
    """Write simulated reviews to `path` as gzipped JSON Lines, with Amazon's field names."""
    ratings, item_factors = _simulate_ratings_and_factors(n_reviews, n_users, n_items)
    rng = np.random.default_rng(1)
    vocabulary = _sample_vocabulary(rng)
    word_probabilities = _compute_power_law(VOCABULARY_SIZE, WORD_RANK_OFFSET, WORD_EXPONENT)
    word_pool = rng.choice(VOCABULARY_SIZE, WORD_POOL_SIZE, p=word_probabilities)
    with gzip.open(path, "wt", compresslevel=1) as file:
        for start in range(0, n_reviews, BATCH_SIZE):
            rows = slice(start, start + BATCH_SIZE)
            texts = _sample_texts(rng, item_factors[rows], vocabulary, word_pool)
            days = rng.integers(*TIME_RANGE, len(texts)) // SECONDS_PER_DAY
            batch = ratings[rows].assign(reviewText=texts, unixReviewTime=days * SECONDS_PER_DAY)
            file.write(batch.rename(columns=AMAZON_COLUMNS).to_json(orient="records", lines=True))
