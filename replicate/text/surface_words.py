"""Tokenization of English texts into words as written: lower-cased, with stop words and emoji kept."""

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from replicate.text.cleaning import extract_words, normalize_contraction
from replicate.text.tokenization import expand_raw_tokens, find_raw_token_starts, split_raw_tokens

#: The number of distinct raw tokens whose words are cached.
MAX_CACHED_RAW_TOKENS = 200_000
_EMOJI_REGEX = re.compile("([\u2600-\u27bf\U0001f300-\U0001faff])")
#: The remainder of "don t" or "can ' t".
_DETACHED_NEGATION = "t"


class SurfaceWords(NamedTuple):
    """The words of several texts. Text d is `vocabulary[ids[offsets[d] : offsets[d + 1]]]`."""

    vocabulary: list[str]  # may have repeats
    ids: np.ndarray
    offsets: np.ndarray
    raw_token_indices: np.ndarray  # of each word

    def get_text_indices(self) -> np.ndarray:
        """Return the index of each word's text."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def find_byte_offsets(self, strings: pa.LargeStringArray) -> np.ndarray:
        """Return the offset of each word's raw token in the data buffer of the `strings` that were split."""
        return find_raw_token_starts(strings)[self.raw_token_indices]


@lru_cache(MAX_CACHED_RAW_TOKENS)
def _split_raw_token(raw_token: str) -> tuple[str, ...]:
    """Return a raw token's words and emoji, with "not" for each negative contraction."""
    words: list[str] = []
    for index, part in enumerate(_EMOJI_REGEX.split(raw_token)):
        is_emoji = index % 2 == 1
        words.extend([part] if is_emoji else map(normalize_contraction, extract_words(part)))
    return tuple(words)


def split_surface_words(strings: pa.LargeStringArray) -> SurfaceWords:
    """Split plain texts, which have no markup, into words."""
    block = split_raw_tokens(strings)
    raw_token_ids = block.raw_tokens.indices.to_numpy()
    word_lists = [_split_raw_token(raw_token) for raw_token in block.raw_tokens.dictionary.to_pylist()]
    vocabulary = [*chain.from_iterable(word_lists), "not"]
    word_offsets = np.cumsum([0, *map(len, word_lists)])
    word_table = np.arange(word_offsets[-1], dtype=np.int32)
    ids, text_lengths = expand_raw_tokens(block.text_offsets, raw_token_ids, word_offsets, word_table)

    detached_ids = [index for index, word in enumerate(vocabulary) if word == _DETACHED_NEGATION]
    for index in np.flatnonzero(np.isin(ids[1:], detached_ids)):
        if vocabulary[ids[index]] in ("don", "can", "won", "aren", "haven", "ain"):
            ids[index] = len(vocabulary) - 1
    raw_token_indices = np.repeat(np.arange(len(raw_token_ids)), np.diff(word_offsets)[raw_token_ids])
    return SurfaceWords(vocabulary, ids, np.append(0, text_lengths.cumsum()), raw_token_indices)
