"""Selection of the terms that can identify an aspect."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from replicate.models.aspects.effects import POLARITY_THRESHOLD
from replicate.models.aspects.phrases import Phrases, mark_terms
from replicate.models.aspects.prior import Prior, score_texts
from replicate.models.aspects.sentiment import convert_to_sentiment
from replicate.numerics.sparse import build_group_matrix
from replicate.text.arrow import to_arrow_strings
from replicate.text.clauses import find_capitalized_words
from replicate.text.generic_terms import get_generic_terms
from replicate.text.languages import parse_language_codes
from replicate.text.vectorizer import ReviewVectorizer

MAX_CANDIDATE_TERMS = 2500
MIN_TERM_COUNT = 2  # phrases that a term must occur in
MAX_ITEM_CORRELATION = 0.25  # above which a term is specific to a few items
MAX_PROPER_NOUN_FRACTION = 0.15  # of the tokens, above which capitals do not mark proper nouns, as in German
#: A term is ubiquitous, as "hotel" is, if it has this many uses for each review and for each phrase.
UBIQUITOUS_USES_PER_REVIEW = 0.75
UBIQUITOUS_USES_PER_PHRASE = 0.07
#: The fraction of its uses after "this" or "these" at which a term names the product. The lower fraction
#: applies to a term that has FREQUENT_USES_PER_REVIEW.
MIN_DEMONSTRATIVE_FRACTION = 0.09
MIN_FREQUENT_DEMONSTRATIVE_FRACTION = 0.015
FREQUENT_USES_PER_REVIEW = 0.4
#: The fractions of its uses at which a term is a subject, as in "X was", or is negated, as in "too X".
MIN_SUBJECT_FRACTION = 0.06
MIN_NEGATED_FRACTION = 0.03
MIN_PATTERN_COUNT = 3
MISREAD_Z = 1.64  # of a one-sided test at 5%
#: A complaint term has this fraction of its phrases among the complaints, not counting one of them.
MIN_COMPLAINT_FRACTION = 0.5
MIN_PRAISE_FRACTION = 0.75
#: A singular after "this", or a plural after "these", which excludes most verbs, as in "this works".
_DEMONSTRATIVE_PATTERNS = (
    r"(?i)\bthis (?P<term>\w*(?:[^\Wsd]|ss|[^\We]d))\b",
    r"(?i)\bthese (?P<term>\w+s)\b",
)
_SUBJECT_PATTERN = r"(?i)(?P<term>\w+) (?:is|are|was|were|seems?|seemed|feels?|felt)\b"
_NEGATED_PATTERN = r"(?i)(?:\bnot|\bno|\btoo|\bstopped|n ?['’] ?t) (?P<term>\w+)"


def compute_item_correlations(review_terms: sparse.csr_matrix, item_indices: np.ndarray) -> np.ndarray:
    """Return, for each term, the correlation between its presence in two reviews of one item."""
    review_counts = np.bincount(item_indices)
    has_pairs = review_counts > 1
    item_terms = (build_group_matrix(item_indices) @ review_terms)[has_pairs]
    recurrences = (item_terms.multiply(item_terms) - item_terms).T @ (1 / (review_counts[has_pairs] - 1))
    totals = np.asarray(item_terms.sum(axis=0)).ravel()
    frequencies = totals / (review_counts[has_pairs].sum() + 1)
    return (recurrences / np.maximum(totals, 1) - frequencies) / (1 - frequencies)


def _find_proper_nouns(texts: pd.Series, vectorizer: ReviewVectorizer, use_counts: np.ndarray) -> np.ndarray:
    word_counts = find_capitalized_words(texts).value_counts().head(MAX_CANDIDATE_TERMS)
    is_capitalized = word_counts.to_numpy() @ vectorizer.transform(word_counts.index) > use_counts / 2
    return is_capitalized & (use_counts @ is_capitalized < MAX_PROPER_NOUN_FRACTION * use_counts.sum())


def _measure_pattern(
    texts: pd.Series, pattern: str, vectorizer: ReviewVectorizer, use_counts: np.ndarray
) -> np.ndarray:
    """Return the fraction of each term's uses as the group `term` of `pattern`, or 0 if those are too few."""
    matches = pc.extract_regex(to_arrow_strings(texts), pattern).drop_null().field("term")
    counts = vectorizer.transform(pd.Series(matches, dtype="str")).getnnz(axis=0)
    return np.where(counts >= MIN_PATTERN_COUNT, counts / np.maximum(use_counts, 1), 0)


def _find_product_names(
    texts: pd.Series, vectorizer: ReviewVectorizer, use_counts: np.ndarray, review_count: int
) -> np.ndarray:
    """Return whether each term is what reviewers call the product itself, as in "this course"."""
    fractions = sum(
        _measure_pattern(texts, pattern, vectorizer, use_counts) for pattern in _DEMONSTRATIVE_PATTERNS
    )
    is_frequent = use_counts >= FREQUENT_USES_PER_REVIEW * review_count
    return fractions >= np.where(is_frequent, MIN_FREQUENT_DEMONSTRATIVE_FRACTION, MIN_DEMONSTRATIVE_FRACTION)


def _find_complaint_terms(phrase_terms: sparse.csr_matrix, sentiments: np.ndarray) -> np.ndarray:
    complaint_counts = phrase_terms.T @ (sentiments < -POLARITY_THRESHOLD)
    return complaint_counts - 1 >= MIN_COMPLAINT_FRACTION * phrase_terms.getnnz(axis=0)


def _find_misread_terms(
    phrases: Phrases, phrase_terms: sparse.csr_matrix, sentiments: np.ndarray
) -> np.ndarray:
    """Return whether each term's complaints are in significantly more positive reviews than others."""
    review_indices = phrases.review_indices
    other_sums = np.bincount(review_indices, sentiments)[review_indices] - sentiments
    contexts = other_sums / np.bincount(review_indices)[review_indices]
    is_complaint = sentiments < -POLARITY_THRESHOLD
    if not is_complaint.any():
        return np.zeros(phrase_terms.shape[1], bool)
    deviations = contexts[is_complaint] - contexts[is_complaint].mean()
    complaint_terms = phrase_terms[is_complaint]
    return complaint_terms.T @ deviations > MISREAD_Z * deviations.std() * np.sqrt(
        complaint_terms.getnnz(axis=0)
    )


def find_opinion_targets(
    phrases: Phrases,
    vectorizer: ReviewVectorizer,
    phrase_terms: sparse.csr_matrix,
    sentiments: np.ndarray,
    prior: Prior,
) -> np.ndarray:
    """Return whether opinions are about each term, as opposed to merely near it.

    Such a term is often a subject, or often negated, or mostly in complaints or praise. A negative word
    that this domain seems to use in another sense, as musicians use "delay", is not one.
    """
    texts = pd.Series(phrases.texts)
    use_counts = phrase_terms.getnnz(axis=0)
    is_subject = _measure_pattern(texts, _SUBJECT_PATTERN, vectorizer, use_counts) >= MIN_SUBJECT_FRACTION
    is_negated = _measure_pattern(texts, _NEGATED_PATTERN, vectorizer, use_counts) >= MIN_NEGATED_FRACTION
    word_sentiments = convert_to_sentiment(score_texts(pd.Series(vectorizer.words_), prior))
    is_praised = phrase_terms.T @ (sentiments > POLARITY_THRESHOLD) > MIN_PRAISE_FRACTION * use_counts
    is_praised &= word_sentiments < POLARITY_THRESHOLD
    is_misread = (word_sentiments < -POLARITY_THRESHOLD) & _find_misread_terms(
        phrases, phrase_terms, sentiments
    )
    return (
        is_subject | is_negated | is_praised | _find_complaint_terms(phrase_terms, sentiments)
    ) & ~is_misread


def select_aspect_terms(
    phrases: Phrases, sentiments: np.ndarray, item_indices: np.ndarray, language: str
) -> list[str]:
    """Return the terms that can identify an aspect, the most frequent first.

    Generic terms, consequences, proper nouns and the product's own name are left out. So are the terms of a
    few items and those of every review, unless they occur mostly in complaints.
    """
    vectorizer = ReviewVectorizer(MAX_CANDIDATE_TERMS, language).fit(phrases.tokens)
    terms = pd.Index(vectorizer.words_)
    phrase_terms = mark_terms(vectorizer, phrases.tokens)
    use_counts = phrase_terms.getnnz(axis=0)
    texts = pd.Series(phrases.texts)
    is_excluded = (use_counts < MIN_TERM_COUNT) | terms.isin(get_generic_terms(language))
    is_excluded |= _find_proper_nouns(texts, vectorizer, use_counts)
    if "en" in parse_language_codes(language):
        is_excluded |= _find_product_names(texts, vectorizer, use_counts, len(item_indices))

    review_terms = (build_group_matrix(phrases.review_indices) @ phrase_terms).sign()
    is_item_specific = compute_item_correlations(review_terms, item_indices) > MAX_ITEM_CORRELATION
    is_ubiquitous = use_counts > max(
        UBIQUITOUS_USES_PER_REVIEW * len(item_indices), UBIQUITOUS_USES_PER_PHRASE * len(texts)
    )
    is_excluded |= (is_item_specific | is_ubiquitous) & ~_find_complaint_terms(phrase_terms, sentiments)
    return terms[~is_excluded].tolist()
