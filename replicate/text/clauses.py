"""Segmentation of reviews into clauses, each of which tends to express one opinion."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replicate.text.arrow import to_arrow_strings
from replicate.text.languages import parse_language_codes
from replicate.text.normalization import HTML_ENTITY_PATTERN, HTML_TAG_PATTERN, unescape_strings
from replicate.utils.parallel import map_threaded

#: The words that start a new clause. A language without an entry is split only at punctuation.
CONTRASTIVE_CONJUNCTIONS = {
    "en": "but|however|although|whereas|except",
    "da": "men",
    "de": "aber|jedoch|allerdings|obwohl",
    "es": "pero|aunque",
    "fr": "mais|cependant|pourtant",
    "it": "ma|però|tuttavia",
    "nb": "men",
    "nl": "maar|echter|hoewel",
    "pl": "ale|jednak",
    "pt": "mas|porém|embora",
    "ru": "но|однако|хотя",
    "sv": "men",
}
_LINE_BREAK_PATTERN = r"(?i)\r\n?|</?(br|p|div|li)\s*/?>"
#: A terminator before a space (group 1) or a capital (groups 2 and 3), or a non-Latin terminator (group 4).
_SENTENCE_END_PATTERN = r"""([.!?;]["')”]?) |([.!?])(\p{Lu})|([。！？；؟।])"""
_SENTENCE_END_REPLACEMENT = "\\1\\2\\4\n\\3"
_LETTER_OR_SYMBOL_PATTERN = r"[\pL\p{So}]"
#: The maximum number of reviews in one thread's job.
REVIEWS_PER_BATCH = 2000
#: The typical number of clauses in a review, which converts REVIEWS_PER_BATCH to a number of clauses.
CLAUSES_PER_REVIEW = 10
#: Takes clauses and the review index of each, and returns the clauses with line breaks inserted.
BreakInserter = Callable[[pa.LargeStringArray, np.ndarray], pa.LargeStringArray]


class Clauses(NamedTuple):
    """Clauses, and the comma-separated phrases in them. Both index arrays are in ascending order."""

    text: pd.Series  # of each clause
    phrases: pd.Series  # the text of each phrase
    clause: np.ndarray  # the clause index of each phrase
    review: np.ndarray  # the review index of each phrase


class _ClauseBatch(NamedTuple):
    """The fields of `Clauses` for one batch of reviews. The clause indices start at 0 in each batch."""

    clauses: pa.Array
    phrases: pa.Array
    clause_indices: np.ndarray
    review_indices: np.ndarray


def strip_markup(texts: pd.Series) -> pa.Array:
    """Convert HTML to plain text: decode entities, turn block tags into line breaks, and drop other tags."""
    strings = unescape_strings(to_arrow_strings(texts), [HTML_ENTITY_PATTERN])
    strings = pc.replace_substring_regex(strings, _LINE_BREAK_PATTERN, "\n")
    return pc.replace_substring_regex(strings, HTML_TAG_PATTERN, "")


def _split_strings(strings: pa.Array, separator: str) -> tuple[pa.Array, np.ndarray]:
    """Return the segments that contain a letter or a symbol, and the index of each one's source string."""
    segment_lists = pc.split_pattern(strings, separator)
    segments = pc.utf8_trim_whitespace(pc.list_flatten(segment_lists))
    has_content = pc.match_substring_regex(segments, _LETTER_OR_SYMBOL_PATTERN)
    source_indices = pc.list_parent_indices(segment_lists).filter(has_content).to_numpy()
    return segments.filter(has_content), source_indices


def _concatenate_strings(arrays: list[pa.Array]) -> pd.Series:
    return pd.Series(pa.concat_arrays(arrays), dtype="str")


def _list_batch_starts(row_count: int, batch_size: int) -> range:
    """Return the first row of each batch. There is at least one batch, even with no rows."""
    return range(0, row_count + 1, batch_size)


def split_clauses(texts: pd.Series, language: str, insert_breaks: BreakInserter | None = None) -> Clauses:
    """Split texts at line breaks, at sentence ends and before contrastive conjunctions such as "but".

    `insert_breaks` may split the resulting clauses further.
    """
    codes = [code for code in parse_language_codes(language) if code in CONTRASTIVE_CONJUNCTIONS]
    conjunction_pattern = "|".join(CONTRASTIVE_CONJUNCTIONS[code] for code in codes)

    def split_batch(start: int) -> _ClauseBatch:
        strings = strip_markup(texts.iloc[start : start + REVIEWS_PER_BATCH])
        strings = pc.replace_substring_regex(strings, _SENTENCE_END_PATTERN, _SENTENCE_END_REPLACEMENT)
        if conjunction_pattern:
            strings = pc.replace_substring_regex(strings, f" ((?:{conjunction_pattern})[ ,])", "\n\\1")
        clauses, review_indices = _split_strings(strings, "\n")
        if insert_breaks:
            clauses, source_indices = _split_strings(insert_breaks(clauses, review_indices), "\n")
            review_indices = review_indices[source_indices]
        phrases, clause_indices = _split_strings(clauses, ", ")
        return _ClauseBatch(clauses, phrases, clause_indices, start + review_indices[clause_indices])

    batches = map_threaded(split_batch, _list_batch_starts(len(texts), REVIEWS_PER_BATCH))
    clause_count = 0
    clause_indices = []
    for batch in batches:
        clause_indices.append(clause_count + batch.clause_indices)
        clause_count += len(batch.clauses)
    return Clauses(
        text=_concatenate_strings([batch.clauses for batch in batches]),
        phrases=_concatenate_strings([batch.phrases for batch in batches]),
        clause=np.concatenate(clause_indices),
        review=np.concatenate([batch.review_indices for batch in batches]),
    )


def find_capitalized_words(clauses: pd.Series) -> pd.Series:
    """Return the title-case words, except the first word of each clause."""
    batch_size = CLAUSES_PER_REVIEW * REVIEWS_PER_BATCH

    def search_batch(start: int) -> pa.Array:
        word_lists = pc.utf8_split_whitespace(to_arrow_strings(clauses.iloc[start : start + batch_size]))
        words = word_lists.values
        is_not_first = np.diff(pc.list_parent_indices(word_lists), prepend=-1) == 0
        return words.filter(pc.and_(pc.utf8_is_title(words), is_not_first))

    return _concatenate_strings(map_threaded(search_batch, _list_batch_starts(len(clauses), batch_size)))
