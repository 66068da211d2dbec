"""Generation of review text from a topic model, for both papers' simulators."""

import numpy as np
import pandas as pd

from replicate.datasets import wordlists


def _build_zipf_distribution(word_list: str) -> pd.Series:
    """Return probabilities proportional to 1 / (rank + 1) for space-separated words."""
    words = word_list.split()
    ranks = np.arange(1, len(words) + 1)
    weights = pd.Series(1 / (ranks + 1), index=words)
    return weights / weights.sum()


def build_topic_table(words_by_topic: dict[str, str], background_proportion: float) -> pd.DataFrame:
    """Build topic-word probabilities: a mixture of each topic's words and of shared background words."""
    background = background_proportion * _build_zipf_distribution(wordlists.BACKGROUND_WORDS)
    distributions = {
        topic: pd.concat([(1 - background_proportion) * _build_zipf_distribution(word_list), background])
        for topic, word_list in words_by_topic.items()
    }
    return pd.DataFrame(distributions).T.fillna(0.0)


def draw_words(
    rng: np.random.Generator, topic_weights: np.ndarray, topics: pd.DataFrame, text_lengths: np.ndarray
) -> np.ndarray:
    """Draw a topic and then a word for every token of every review. Return the words in one flat array."""
    review_indices = np.repeat(np.arange(len(topic_weights)), text_lengths)
    # Inverse transform sampling: a token's topic is the number of cumulative weights below a uniform draw.
    cumulative_weights = topic_weights.cumsum(axis=1)[review_indices, :-1]
    token_topics = (rng.random((len(review_indices), 1)) > cumulative_weights).sum(axis=1)
    vocabulary = topics.columns.to_numpy(object)
    words = np.empty(len(review_indices), object)
    for topic, word_probabilities in enumerate(topics.to_numpy()):
        has_topic = token_topics == topic
        words[has_topic] = rng.choice(vocabulary, has_topic.sum(), p=word_probabilities)
    return words


def format_texts(rng: np.random.Generator, words: np.ndarray, text_lengths: np.ndarray) -> list[str]:
    """Join each review's words into a sentence, with capitals, punctuation and stop words to be cleaned."""
    separators = np.array([" ", ", ", *(f" {word} " for word in wordlists.STOP_WORDS.split())], object)
    prefixed_words = (rng.choice(separators, len(words)) + words).tolist()
    texts = []
    for stop, length in zip(text_lengths.cumsum(), text_lengths, strict=True):
        sentence = "".join(prefixed_words[stop - length : stop]).lstrip(", ").capitalize()
        texts.append(f"{sentence}." if sentence else "")
    return texts
