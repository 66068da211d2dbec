"""Names and top words of aspects, taken from what the reviewers wrote."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from replicate.models.aspects.effects import POLARITY_THRESHOLD
from replicate.models.aspects.phrases import Phrases
from replicate.models.aspects.prior import Prior, score_texts
from replicate.models.aspects.sentiment import convert_to_sentiment
from replicate.text.cleaning import build_cleaner
from replicate.text.generic_terms import get_generic_terms
from replicate.text.languages import UNSEGMENTED_PATTERNS, get_word_list, parse_language_codes

MAX_NAMING_PHRASES = 400  # of one aspect and polarity
MAX_NAME_WORDS = 4
#: A name must be in this many of those phrases, and in this fraction of them.
MIN_NAME_COUNT = 3
MIN_NAME_FRACTION = 0.015
#: A candidate's merit is its count to this power, times the factors below that apply.
COUNT_EXPONENT = 0.5
PHRASE_BONUS = 2.2  # if it has several words
LENGTH_BONUS = 1.1  # for each of those words
POLARITY_BONUS = 2.0  # if the prior finds it of the right polarity by itself, as "too small" is
WORD_POLARITY_BONUS = 1.4  # the same for a single word
GENERIC_EDGE_PENALTY = 0.5  # if its first or last word is a generic term; it must then be polar too
STOP_WORD_PENALTY = 0.7  # for each inner stop word other than a copula
MAX_DOUBTFUL_FRACTION = 0.45  # of the uses of a name for complaints that may be in positive reviews
#: A negated word whose own score has the expected sign and this size is reversed, as in "no noise".
MIN_REVERSED_SCORE = 0.1
MAX_CANDIDATES = 50  # that the prior scores
TOP_WORD_COUNT = 10
MIN_MAIN_TERM_RATIO = 0.5  # of the top term's count, at which a term can be the core of a name
MIN_TERM_SHARE = 0.25  # of its uses that a top word has in the aspect
PRAISE_NAME_TERMS = 2  # the best terms, one of which a name for praise must have
#: An aspect with a smaller fraction of complaints is named after its other mentions.
MIN_COMPLAINT_FRACTION = 0.03
STEM_LENGTH = 4  # letters that two forms of one word share
MAX_CACHED_WORDS = 100_000
#: Uninformative words that can start a name, as in "too small".
_LEADING_MODIFIERS = ("too", "stopped")
_AUXILIARIES = ("do", "does", "did", "will", "would", "can", "could")
_COPULAS = ("is", "are", "was", "were")
NEGATION_SCOPE = 3  # words
_WORD_REGEX = re.compile(r"[^\W\d_](?:[^\W\d_]|[\u0300-\u1fff]|['’-](?=\w))*")
#: A token is a run of non-spaces that starts and ends with a word character, or any other single character.
_TOKEN_REGEX = re.compile(r"\w(?:[^\s,.!?;:/()]*[\w\u0300-\u1fff])?|\S")


class WrittenWord(NamedTuple):
    """A lower-case word as it was written, and its lemmas. A stop word has none."""

    text: str
    lemmas: tuple[str, ...] = ()
    is_word: bool = False  # False for punctuation, numbers and censored words
    is_negation: bool = False
    is_specific: bool = False  # True unless it is a stop word or a generic term


@lru_cache(MAX_CACHED_WORDS)
def _parse_word(text: str, language: str) -> WrittenWord:
    if not _WORD_REGEX.fullmatch(text):
        return WrittenWord(text)
    clean_raw_token = build_cleaner(language)
    lemmas = tuple(lemma for part in text.split("-") for lemma in clean_raw_token(part))
    is_negation = any(lemma in get_word_list("negations", language) for lemma in lemmas)
    return WrittenWord(text, lemmas, True, is_negation, not get_generic_terms(language).issuperset(lemmas))


def parse_phrases(phrases: Phrases, rows: np.ndarray, language: str) -> list[list[WrittenWord]]:
    """Return the words of at most MAX_NAMING_PHRASES of `rows`."""
    is_unsegmented = any(code in UNSEGMENTED_PATTERNS for code in parse_language_codes(language))
    texts = (phrases.tokens if is_unsegmented else phrases.texts)[rows[:MAX_NAMING_PHRASES]]
    return [
        [_parse_word(word, language) for word in _TOKEN_REGEX.findall(text.lower())]
        for text in texts.tolist()
    ]


def find_written_forms(terms: list[str], phrases: list[list[WrittenWord]]) -> list[str]:
    """Return the most frequent written form of each of `terms` that occurs in `phrases`."""
    word_counts = Counter(word for phrase in phrases for word in phrase)
    forms = defaultdict(list)
    for word, _ in word_counts.most_common():
        for lemma in word.lemmas:
            forms[lemma].append(word.text)
    return list(dict.fromkeys(forms[term][0] for term in terms if term in forms))


def _can_start_name(phrase: list[WrittenWord], index: int) -> bool:
    """Return whether a span from `index` keeps its negation, and the auxiliary verb of that negation."""
    if any(word.is_negation for word in phrase[max(index - NEGATION_SCOPE, 0) : index]):
        return False
    return not (index and phrase[index].is_negation and phrase[index - 1].text in _AUXILIARIES)


def _list_spans(phrase: list[WrittenWord], terms: Collection[str]) -> Iterator[tuple[WrittenWord, ...]]:
    """Yield each span of at most MAX_NAME_WORDS words that has one of `terms`."""
    for index, word in enumerate(phrase):
        if any(lemma in terms for lemma in word.lemmas):
            starts = range(max(index - MAX_NAME_WORDS + 1, 0), index + 1)
            for start in filter(partial(_can_start_name, phrase), starts):
                for stop in range(index + 1, min(start + MAX_NAME_WORDS, len(phrase)) + 1):
                    yield tuple(phrase[start:stop])


def _starts_with_modifier(span: tuple[WrittenWord, ...]) -> bool:
    first = span[0]
    has_auxiliary = first.text in _AUXILIARIES and any(word.is_negation for word in span[1:2])
    return first.is_negation or first.text in _LEADING_MODIFIERS or has_auxiliary


def _has_generic_edge(span: tuple[WrittenWord, ...]) -> bool:
    return not ((span[0].is_specific or _starts_with_modifier(span)) and span[-1].is_specific)


def _weigh_span(span: tuple[WrittenWord, ...], count: int) -> float:
    """Return the span's merit as a name: 0 unless it starts and ends with an informative word."""
    last = span[-1]
    starts_well = span[0].lemmas or _starts_with_modifier(span)
    ends_well = last.lemmas and not last.is_negation and last.text not in _LEADING_MODIFIERS
    if not (starts_well and ends_well and all(word.is_word for word in span)):
        return 0.0
    prefixes = [word.text[:STEM_LENGTH] for word in span if word.is_specific]
    if len(set(prefixes)) < len(prefixes):  # a tautology, such as "noise was noisy"
        return 0.0
    merit = count**COUNT_EXPONENT
    if len(span) > 1:
        merit *= PHRASE_BONUS * LENGTH_BONUS ** len(span)
    merit *= STOP_WORD_PENALTY ** sum(not word.lemmas and word.text not in _COPULAS for word in span[1:])
    return merit * GENERIC_EDGE_PENALTY if _has_generic_edge(span) else merit


def select_name(
    phrases: list[list[WrittenWord]],
    is_doubtful: Iterable[bool],
    terms: Collection[str],
    sign: int,
    prior: Prior | None,
) -> str:
    """Return the best span of `phrases` that has one of `terms`, or "" if there is none.

    `sign` is −1 for complaints and 1 for praise. A span with the opposite polarity is never selected.
    Nor is one that occurs mostly in the phrases that `is_doubtful` marks.
    """
    span_sets = [dict.fromkeys(_list_spans(phrase, terms)) for phrase in phrases]
    counts = Counter(chain.from_iterable(span_sets))
    doubtful_counts = Counter(chain.from_iterable(compress(span_sets, is_doubtful)))
    min_count = max(MIN_NAME_COUNT, MIN_NAME_FRACTION * len(phrases))
    merits = Counter(
        {
            span: _weigh_span(span, count)
            for span, count in counts.items()
            if count >= min_count and doubtful_counts[span] <= MAX_DOUBTFUL_FRACTION * count
        }
    )
    spans = [span for span, _ in merits.most_common(MAX_CANDIDATES)]
    names = pd.Series([" ".join(word.text for word in span) for span in spans], dtype="str")
    candidates = pd.Series([merits[span] for span in spans], names, dtype=float)
    sentiments = sign * convert_to_sentiment(score_texts(names, prior)) if prior else np.zeros(len(names))
    is_polar = sentiments > POLARITY_THRESHOLD
    is_neutral = np.abs(sentiments) <= POLARITY_THRESHOLD
    bonuses = np.array([POLARITY_BONUS if len(span) > 1 else WORD_POLARITY_BONUS for span in spans])
    has_generic_edge = np.array([_has_generic_edge(span) for span in spans], bool)
    candidates *= np.where(is_polar, bonuses, is_neutral & ~has_generic_edge)
    if prior:
        last_word_scores = score_texts(pd.Series([span[-1].text for span in spans]), prior)
        is_negated = np.array([any(word.is_negation for word in span) for span in spans], bool)
        candidates *= ~(is_negated & (sign * last_word_scores > MIN_REVERSED_SCORE))
    return str(candidates.idxmax()) if candidates.any() else ""


class AspectLabels(NamedTuple):
    """What an aspect is called in its complaints and in its praise, and its top words."""

    name: str
    praise_name: str
    words: list[str]

    def is_duplicate_of(self, other: "AspectLabels") -> bool:
        """Return whether the names are equal, or one has the other's top word, as "pages of ads" has."""
        return (
            self.name == other.name
            or other.words[0] in self.name.split()
            or self.words[0] in other.name.split()
        )


def _rank_terms(phrase_terms: sparse.csr_matrix, sentiments: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the indices of the terms in `rows`, by their weighted count there times their share there."""
    selected_terms = phrase_terms[rows]
    weighted_counts = selected_terms.T @ (POLARITY_THRESHOLD + np.abs(sentiments[rows]))
    counts = selected_terms.getnnz(axis=0)
    shares = counts / np.maximum(phrase_terms.getnnz(axis=0), 1)
    merits = weighted_counts * shares * (counts >= MIN_NAME_COUNT) * (shares >= MIN_TERM_SHARE)
    return np.argsort(-merits, kind="stable")[: np.count_nonzero(merits)]


def _select_main_terms(phrases: list[list[WrittenWord]], terms: list[str]) -> set[str]:
    """Return those of `terms` that are nearly as frequent in `phrases` as the most frequent one."""
    counts = Counter(lemma for phrase in phrases for word in phrase for lemma in word.lemmas)
    max_count = max((counts[term] for term in terms), default=0)
    return {term for term in terms if counts[term] >= MIN_MAIN_TERM_RATIO * max_count}


def _find_positive_reviews(phrases: Phrases, sentiments: np.ndarray) -> np.ndarray:
    """Return whether each review's mean sentiment is positive, and above that of the average review."""
    means = np.bincount(phrases.review_indices, sentiments) / np.bincount(phrases.review_indices)
    return means > max(means.mean(), 0)


def label_aspect(
    phrases: Phrases,
    phrase_terms: sparse.csr_matrix,
    sentiments: np.ndarray,
    rows: np.ndarray,
    is_member: pd.Series,
    prior: Prior | None,
    seed_name: str | None,
) -> AspectLabels:
    """Name the aspect that the phrases at `rows` mention, unless it is seeded. `is_member` is by term."""
    language = phrases.tokens.corpus.language
    is_member = is_member.iloc[_rank_terms(phrase_terms, sentiments, rows)]
    member_terms = is_member.index[is_member].tolist()
    other_terms = is_member.index[~is_member].tolist()
    rows = rows[np.argsort(phrases.review_hashes[rows], kind="stable")]  # a pseudo-random order
    is_complaint = sentiments[rows] < -POLARITY_THRESHOLD
    complaints = parse_phrases(phrases, rows[is_complaint], language)
    other_phrases = parse_phrases(phrases, rows[~is_complaint], language)
    words = find_written_forms([*member_terms, *other_terms], complaints + other_phrases)[:TOP_WORD_COUNT]
    if seed_name is not None:
        return AspectLabels(seed_name, seed_name, words)
    praise_terms = member_terms[:PRAISE_NAME_TERMS]
    praise_name = select_name(other_phrases, [], praise_terms, 1, prior)
    name = praise_name
    if is_complaint.sum() >= max(MIN_NAME_COUNT, MIN_COMPLAINT_FRACTION * len(rows)):
        # A span that occurs mostly in positive reviews, as "works as advertised" does, was misread.
        is_doubtful = _find_positive_reviews(phrases, sentiments)[phrases.review_indices[rows[is_complaint]]]
        name = select_name(complaints, is_doubtful, _select_main_terms(complaints, member_terms), -1, prior)
    top_word = "".join(words[:1])
    return AspectLabels(name or top_word, praise_name or top_word, words)
