"""Clause boundaries that punctuation does not mark, found with the English prior."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replicate.models.aspects.prior import (
    UNKNOWN_ID,
    Prior,
    find_word_pairs,
    look_up_words,
    score_boundaries,
    score_word_polarity,
)
from replicate.text.arrow import get_string_buffers, to_arrow_strings
from replicate.text.clauses import CONTRASTIVE_CONJUNCTIONS
from replicate.text.languages import get_stop_words
from replicate.text.surface_words import SurfaceWords, split_surface_words

#: The log-odds above which a word starts a clause. A missed boundary costs more than a false one.
MIN_BOUNDARY_LOG_ODDS = -1.0
#: Added for a capitalised word after a lower-case one: some sites export text with only its capitals intact.
CAPITAL_LOG_ODDS = 2.5
#: The polarity score that both sides of "and" must exceed, with opposite signs, to be two opinions.
MIN_OPPOSED_SCORE = 0.6
#: The length in bytes from which a clause counts as unpunctuated, even in a review that has punctuation.
MIN_RUN_ON_BYTES = 250
#: The number of frequent content words whose adjacent pairs get boundary weights from the fitted table.
MAX_PAIR_WORDS = 200
#: A pair's weight is PAIR_WEIGHT_SCALE times the log of NEUTRAL_LIFT over its lift, within the maximum.
NEUTRAL_LIFT = 7.0
PAIR_WEIGHT_SCALE = 4.0
MAX_PAIR_WEIGHT = 5.0
#: Added to a pair's observed and expected counts, so that a rare pair has a weight near 0.
PAIR_SMOOTHING = 5
_TERMINATOR_PATTERN = r"[.!?](\W|$)"
_CONJUNCTION_PATTERN = f"(?i) (and|{CONTRASTIVE_CONJUNCTIONS['en']})[ ,]"
_CONTRASTIVE_WORDS = CONTRASTIVE_CONJUNCTIONS["en"].split("|")


def _match_words(words: SurfaceWords, targets: list[str]) -> np.ndarray:
    return np.array([word in targets for word in words.vocabulary])[words.ids]


def _find_unpunctuated_clauses(clauses: pa.LargeStringArray, review_indices: np.ndarray) -> np.ndarray:
    has_terminator = np.asarray(pc.match_substring_regex(clauses, _TERMINATOR_PATTERN))
    is_punctuated_review = np.bincount(review_indices, has_terminator) > 0
    return ~is_punctuated_review[review_indices] | (np.asarray(pc.binary_length(clauses)) >= MIN_RUN_ON_BYTES)


def _find_opposed_conjunctions(scores: np.ndarray, is_start: np.ndarray, is_and: np.ndarray) -> np.ndarray:
    """Return whether each word is an "and" between two spans of opposite polarity."""
    span_starts = np.flatnonzero(is_start | is_and)
    span_scores = np.add.reduceat(scores, span_starts)
    signs = np.sign(span_scores) * (np.abs(span_scores) > MIN_OPPOSED_SCORE)
    is_opposed = np.zeros(len(scores), bool)
    is_opposed[span_starts[1:]] = signs[1:] * signs[:-1] < 0
    return is_opposed & is_and


def _insert_line_breaks(clauses: pa.LargeStringArray, is_unpunctuated: np.ndarray, prior: Prior) -> pa.Array:
    """Replace the space before the first word of each new clause with a line break."""
    words = split_surface_words(clauses)
    if not len(words.ids):
        return clauses
    clause_indices = words.get_text_indices()
    byte_offsets, data = get_string_buffers(clauses)
    word_starts = words.find_byte_offsets(clauses)
    is_start = np.diff(clause_indices, prepend=-1) > 0
    is_and = _match_words(words, ["and"])

    # The boundary model reads the text without "and", which takes the log-odds of the word after it.
    rows = np.flatnonzero(~is_and | is_start)
    log_odds = np.zeros(len(is_and))
    log_odds[rows] = score_boundaries(look_up_words(words, prior["words"])[rows], clause_indices[rows], prior)
    log_odds[is_and] = np.append(log_odds[1:], -np.inf)[is_and]
    log_odds[1:][is_and[:-1]] = -np.inf

    is_capital = (data[word_starts] >= ord("A")) & (data[word_starts] <= ord("Z"))
    log_odds[1:] += CAPITAL_LOG_ODDS * (is_capital & ~_match_words(words, ["i"]))[1:] * ~is_capital[:-1]
    is_boundary = (log_odds > MIN_BOUNDARY_LOG_ODDS) & (is_and | is_unpunctuated[clause_indices])
    is_boundary |= _match_words(words, _CONTRASTIVE_WORDS)
    is_boundary |= _find_opposed_conjunctions(
        score_word_polarity(words, prior), is_start | is_boundary, is_and
    )

    break_offsets = word_starts[is_boundary & ~is_start] - 1
    data = data.copy()
    data[break_offsets[data[break_offsets] == ord(" ")]] = ord("\n")
    return pa.LargeStringArray.from_buffers(len(clauses), pa.py_buffer(byte_offsets), pa.py_buffer(data))


def insert_clause_breaks(clauses: pa.LargeStringArray, review_indices: np.ndarray, prior: Prior) -> pa.Array:
    """Insert a line break between two opinions that are joined by a conjunction, or by nothing."""
    is_unpunctuated = _find_unpunctuated_clauses(clauses, review_indices)
    is_candidate = is_unpunctuated | np.asarray(pc.match_substring_regex(clauses, _CONJUNCTION_PATTERN))
    if not is_candidate.any():
        return clauses
    replacements = _insert_line_breaks(clauses.filter(is_candidate), is_unpunctuated[is_candidate], prior)
    return pc.replace_with_mask(clauses, pa.array(is_candidate), replacements)


def fit_pair_weights(texts: pd.Series, vocabulary: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Return the `pair_word_ids` and `pair_weights` of a prior, from the reviews that have no punctuation.

    In a list of fragments, two words that are adjacent little more often than by chance span a boundary.
    """
    strings = to_arrow_strings(texts)
    words = split_surface_words(
        strings.filter(pc.invert(pc.match_substring_regex(strings, _TERMINATOR_PATTERN)))
    )
    word_ids = look_up_words(words, vocabulary)
    word_counts = np.bincount(word_ids, minlength=len(vocabulary)) * ~vocabulary.isin(get_stop_words("en"))
    word_counts[UNKNOWN_ID] = 0
    pair_word_count = min(int((word_counts >= PAIR_SMOOTHING).sum()), MAX_PAIR_WORDS)
    pair_word_ids = np.argsort(-word_counts, kind="stable")[:pair_word_count]
    rows, first_indices, second_indices = find_word_pairs(word_ids, words.get_text_indices(), pair_word_ids)
    counts = np.zeros((pair_word_count, pair_word_count))
    np.add.at(counts, (first_indices, second_indices), 1)
    chance_counts = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(len(rows), 1)
    log_ratios = np.log((NEUTRAL_LIFT * chance_counts + PAIR_SMOOTHING) / (counts + PAIR_SMOOTHING))
    weights = np.clip(PAIR_WEIGHT_SCALE * log_ratios, -MAX_PAIR_WEIGHT, MAX_PAIR_WEIGHT)
    return pair_word_ids, weights.astype(np.float32)
