"""The English prior: linear models of a phrase's polarity and of clause boundaries, over words and bigrams.

`replicate.study.prior_training` learns the weights from public reviews, with one polarity model a domain.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import TypedDict

import numpy as np
import pandas as pd

from replicate.text.arrow import to_arrow_strings
from replicate.text.languages import get_word_list
from replicate.text.surface_words import SurfaceWords, split_surface_words
from replicate.utils.compilation import compile_kernel
from replicate.utils.parallel import map_threaded

PRIOR_FILE = files("replicate.models.aspects") / "english_prior.npz"
PRIOR_DOMAINS = ("hotels", "restaurants", "boxes", "products")
#: The file stores each weight as a one-byte multiple of this step.
QUANTIZATION_STEP = 1 / 32
#: A text's score is divided by the square root of its length, or of this if it is shorter.
MIN_NORMALIZING_LENGTH = 3
#: Word 0 stands for every word outside the vocabulary, and word 1 for a position outside the text.
UNKNOWN_ID = 0
PADDING_ID = 1
#: A word has a separate polarity weight in each of these contexts.
PLAIN, NEGATED, MODAL = CONTEXTS = range(3)
#: The number of words after a negation, and after a modal, that are in its context.
NEGATION_SCOPE = 5
MODAL_SCOPE = 6
NEGATIONS = (*get_word_list("negations", "en"), "hardly", "barely")
#: Words that start a hypothetical or a comparison, whose content is not asserted of the product.
MODALS = (
    *("could", "would", "should", "wish", "wished", "hoped", "hoping", "expected", "supposed"),
    *("if", "unless", "than", "instead", "other"),
)
#: The positions of the words that predict a boundary before word 0.
BOUNDARY_WINDOW = range(-2, 4)
TEXTS_PER_BATCH = 40_000


class Prior(TypedDict):
    """A vocabulary and its weights. A term is a word in one of `CONTEXTS`, or a bigram."""

    words: pd.Index
    bigram_keys: np.ndarray  # of `compute_bigram_keys`
    polarity_weights: np.ndarray  # of each context's words, then of the bigrams, then 0 for any other bigram
    boundary_weights: np.ndarray  # window positions by words
    pair_word_ids: np.ndarray  # the words whose adjacent pairs have boundary weights, learned from one table
    pair_weights: np.ndarray  # first words by second words


@cache
def _read_prior_file() -> dict[str, np.ndarray]:
    with PRIOR_FILE.open("rb") as file:
        return dict(np.load(file))


def load_prior(domains: Sequence[str]) -> Prior:
    """Load the prior, with the mean of the polarity models of `domains`."""
    arrays = _read_prior_file()
    domain_weights = arrays["polarity_weights"][[PRIOR_DOMAINS.index(domain) for domain in domains]]
    return Prior(
        words=pd.Index(arrays["words"].tobytes().decode().split("\n"), dtype="str"),
        bigram_keys=arrays["bigram_key_differences"].cumsum(dtype=np.int64),
        polarity_weights=(domain_weights.mean(axis=0) * QUANTIZATION_STEP).astype(np.float32),
        boundary_weights=(arrays["boundary_weights"] * QUANTIZATION_STEP).astype(np.float32),
        pair_word_ids=np.zeros(0, np.int64),
        pair_weights=np.zeros((0, 0), np.float32),
    )


def look_up_words(words: SurfaceWords, vocabulary: pd.Index) -> np.ndarray:
    """Return the index of each word in `vocabulary`, or UNKNOWN_ID."""
    return np.maximum(vocabulary.get_indexer(words.vocabulary), UNKNOWN_ID)[words.ids]


def shift_word_ids(word_ids: np.ndarray, text_indices: np.ndarray, distance: int) -> np.ndarray:
    """Return the id of the word at `distance` from each word, or PADDING_ID if that is outside its text."""
    margin = abs(distance)
    window = slice(margin + distance, margin + distance + len(word_ids))
    is_in_text = np.pad(text_indices, margin, constant_values=-1)[window] == text_indices
    return np.where(is_in_text, np.pad(word_ids, margin)[window], PADDING_ID)


def compute_bigram_keys(word_ids: np.ndarray, text_indices: np.ndarray, word_count: int) -> np.ndarray:
    """Return one integer for each word and its predecessor."""
    return shift_word_ids(word_ids, text_indices, -1) * word_count + word_ids


@compile_kernel
def _assign_contexts(is_negation: np.ndarray, is_modal: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the context of each word. A negation has precedence over a modal."""
    contexts = np.full(len(is_negation), PLAIN)
    for text_index in range(len(offsets) - 1):
        last_negated = -1
        last_modal = -1
        for index in range(offsets[text_index], offsets[text_index + 1]):
            if is_negation[index]:
                last_negated = index + NEGATION_SCOPE
            elif index <= last_negated:
                contexts[index] = NEGATED
            elif is_modal[index]:
                last_modal = index + MODAL_SCOPE
            elif index <= last_modal:
                contexts[index] = MODAL
    return contexts


def find_term_indices(words: SurfaceWords, vocabulary: pd.Index, bigram_keys: np.ndarray) -> np.ndarray:
    """Return two rows of indices into the polarity weights: each word in its context, and its bigram."""
    word_ids = look_up_words(words, vocabulary)
    is_negation = vocabulary.isin(NEGATIONS)[word_ids]
    is_modal = vocabulary.isin(MODALS)[word_ids]
    contexts = _assign_contexts(is_negation, is_modal, words.offsets)
    keys = compute_bigram_keys(word_ids, words.get_text_indices(), len(vocabulary))
    bigram_indices = pd.Index(bigram_keys).get_indexer(keys)
    bigram_indices[bigram_indices < 0] = len(bigram_keys)
    return np.array([contexts * len(vocabulary) + word_ids, len(CONTEXTS) * len(vocabulary) + bigram_indices])


def score_word_polarity(words: SurfaceWords, prior: Prior) -> np.ndarray:
    """Return each word's contribution to the polarity score of its text, before length normalisation."""
    term_indices = find_term_indices(words, prior["words"], prior["bigram_keys"])
    return prior["polarity_weights"][term_indices].sum(axis=0, dtype=float)


def score_texts(texts: pd.Series, prior: Prior) -> np.ndarray:
    """Return each text's polarity score: positive for praise, and negative for a complaint."""
    strings = to_arrow_strings(texts)

    def score_batch(start: int) -> np.ndarray:
        words = split_surface_words(strings[start : start + TEXTS_PER_BATCH])
        lengths = np.diff(words.offsets)
        sums = np.bincount(words.get_text_indices(), score_word_polarity(words, prior), len(lengths))
        return sums / np.sqrt(np.maximum(lengths, MIN_NORMALIZING_LENGTH))

    return np.concatenate(map_threaded(score_batch, range(0, len(strings) + 1, TEXTS_PER_BATCH)))


def find_window_ids(word_ids: np.ndarray, text_indices: np.ndarray) -> np.ndarray:
    """Return the ids of the words in each word's BOUNDARY_WINDOW, as window positions by words."""
    return np.array([shift_word_ids(word_ids, text_indices, distance) for distance in BOUNDARY_WINDOW])


def find_word_pairs(
    word_ids: np.ndarray, text_indices: np.ndarray, pair_word_ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find adjacent words in `pair_word_ids`. Return the second's position, and each one's index there."""
    indices = pd.Index(pair_word_ids).get_indexer(word_ids)
    rows = 1 + np.flatnonzero((indices[:-1] >= 0) & (indices[1:] >= 0) & (np.diff(text_indices) == 0))
    return rows, indices[rows - 1], indices[rows]


def score_boundaries(word_ids: np.ndarray, text_indices: np.ndarray, prior: Prior) -> np.ndarray:
    """Return the log-odds that each word starts a sentence, given the words around it and no punctuation."""
    window_ids = find_window_ids(word_ids, text_indices)
    log_odds = np.take_along_axis(prior["boundary_weights"], window_ids, axis=1).sum(axis=0, dtype=float)
    rows, first_indices, second_indices = find_word_pairs(word_ids, text_indices, prior["pair_word_ids"])
    log_odds[rows] += prior["pair_weights"][first_indices, second_indices]
    return log_odds
