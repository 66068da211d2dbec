"""Tokenization of a whole table of texts into lemma ids, at four bytes a token.

Texts are split into raw tokens, each distinct raw token is cleaned once, and each occurrence is then
replaced with the ids of its lemmas.
"""

import re
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replicate.text.arrow import get_string_buffers, to_arrow_strings
from replicate.text.cleaning import build_cleaner
from replicate.text.hashing import hash_strings
from replicate.text.normalization import (
    BACKSLASH_ESCAPE_PATTERN,
    HTML_ENTITY_PATTERN,
    HTML_TAG_PATTERN,
    unescape_strings,
)
from replicate.text.token_array import Corpus, TokenArray
from replicate.utils.compilation import compile_kernel
from replicate.utils.parallel import map_threaded, partition_rows

#: The minimum size of a block of texts, below which another thread saves no time.
MIN_BLOCK_BYTES = 500_000
#: The approximate maximum size of a block of texts. With BLOCKS_PER_BATCH, it bounds temporary memory.
MAX_BLOCK_BYTES = 32 * 2**20
#: The maximum number of blocks whose raw tokens are in memory at once.
BLOCKS_PER_BATCH = 8

_SPACE = ord(" ")
#: A translation table that lower-cases ASCII letters, and maps a backtick to an apostrophe and all other
#: ASCII characters but the apostrophe to a space.
_BYTE_TABLE = np.frombuffer(
    re.sub(rb"[^a-z'\x80-\xff]", b" ", bytes(range(256)).lower().replace(b"`", b"'")), np.uint8
)


class RawTokenBlock(NamedTuple):
    """A block of texts. Text d consists of `raw_tokens[text_offsets[d] : text_offsets[d + 1]]`."""

    text_offsets: np.ndarray
    raw_tokens: pa.DictionaryArray


@compile_kernel
def _split_bytes(
    byte_offsets: np.ndarray,
    data: np.ndarray,
    byte_table: np.ndarray,
    token_offsets: np.ndarray,
    token_data: np.ndarray,
) -> np.ndarray:
    """Write the raw tokens to the Arrow buffers `token_offsets` and `token_data`.

    Returns the index of each text's first raw token, followed by the number of raw tokens.
    """
    text_offsets = np.zeros(len(byte_offsets), np.int64)
    byte_count = np.uint64(0)
    token_count = np.uint64(0)
    for text_index in range(len(byte_offsets) - 1):
        in_token = False
        for byte in data[byte_offsets[text_index] : byte_offsets[text_index + 1]]:
            # Branchless, because token boundaries are unpredictable: a space is written, then overwritten.
            translated_byte = byte_table[byte]
            is_letter = translated_byte != _SPACE
            token_data[byte_count] = translated_byte
            token_count += np.uint64(is_letter & (not in_token))
            byte_count += np.uint64(is_letter)
            token_offsets[token_count] = byte_count
            in_token = is_letter
        text_offsets[text_index + 1] = token_count
    return text_offsets


def split_raw_tokens(strings: pa.LargeStringArray) -> RawTokenBlock:
    """Split at ASCII whitespace, digits and punctuation, and dictionary-encode the result."""
    byte_offsets, data = get_string_buffers(strings)
    # Every raw token but a text's last takes at least two bytes, with its separator.
    token_offsets = np.zeros(len(data) // 2 + len(byte_offsets), np.int64)
    token_data = np.empty_like(data)
    text_offsets = _split_bytes(byte_offsets, data, _BYTE_TABLE, token_offsets, token_data)
    raw_tokens = pa.LargeStringArray.from_buffers(
        text_offsets[-1], pa.py_buffer(token_offsets), pa.py_buffer(token_data)
    )
    return RawTokenBlock(text_offsets, raw_tokens.dictionary_encode())


def find_raw_token_starts(strings: pa.LargeStringArray) -> np.ndarray:
    """Return the offset of each raw token's first byte in the data buffer of `strings`."""
    byte_offsets, data = get_string_buffers(strings)
    is_letter = _BYTE_TABLE[data] != _SPACE
    follows_letter = np.append(False, is_letter)
    follows_letter[byte_offsets] = False
    return np.flatnonzero(is_letter & ~follows_letter[:-1])


def _split_marked_up_text(strings: pa.LargeStringArray) -> RawTokenBlock:
    """Remove HTML markup and escape sequences, and split the result into raw tokens."""
    if pc.any(pc.match_substring_regex(strings, HTML_TAG_PATTERN)).as_py():
        strings = pc.replace_substring_regex(strings, HTML_TAG_PATTERN, " ")
    strings = unescape_strings(strings, [HTML_ENTITY_PATTERN, BACKSLASH_ESCAPE_PATTERN], tag_replacement=" ")
    return split_raw_tokens(strings)


@compile_kernel
def expand_raw_tokens(
    text_offsets: np.ndarray, raw_token_ids: np.ndarray, lemma_offsets: np.ndarray, lemma_table: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Replace raw token j with `lemma_table[lemma_offsets[j] : lemma_offsets[j + 1]]`.

    Returns the lemma ids of all texts, and the number of lemmas in each text.
    """
    text_lengths = np.zeros(len(text_offsets) - 1, np.int64)
    for text_index in range(len(text_lengths)):
        for raw_token_id in raw_token_ids[text_offsets[text_index] : text_offsets[text_index + 1]]:
            text_lengths[text_index] += lemma_offsets[raw_token_id + 1] - lemma_offsets[raw_token_id]
    # The first lemma is copied without a branch, even for a stop word, which has none. The next raw token
    # overwrites that value, and both arrays have one element of padding for it.
    lemma_ids = np.empty(text_lengths.sum() + 1, np.int32)
    padded_table = np.append(lemma_table, np.int32(0))
    output_size = 0
    for raw_token_id in raw_token_ids:
        start = lemma_offsets[raw_token_id]
        lemma_count = lemma_offsets[raw_token_id + 1] - start
        lemma_ids[output_size] = padded_table[start]
        for index in range(1, lemma_count):
            lemma_ids[output_size + index] = padded_table[start + index]
        output_size += lemma_count
    return lemma_ids[:output_size], text_lengths


class CorpusBuilder:
    """Build a corpus incrementally from batches of texts, cleaning each distinct raw token once."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._clean_raw_token = build_cleaner(language)
        self._ids_by_lemma: dict[str, int] = {}
        # The values are tuples: as many lists would trigger full garbage collections.
        self._ids_by_raw_token: dict[str, tuple[int, ...]] = {}
        # These buffers grow in place. Concatenating arrays at the end would double the peak memory.
        self._lemma_id_buffer = bytearray()
        self._length_buffer = bytearray(np.int64(0).tobytes())  # so that the cumulative sum starts at 0
        self._hash_buffer = bytearray()

    def add_texts(self, texts: Iterable[object]) -> None:
        """Tokenize `texts` and append them to the corpus."""
        strings = to_arrow_strings(texts)
        byte_offsets, _ = get_string_buffers(strings)
        block_pair_count = 1 + int(byte_offsets[-1]) // (2 * MAX_BLOCK_BYTES)
        row_ranges = partition_rows(byte_offsets, MIN_BLOCK_BYTES, 2 * block_pair_count)
        string_blocks = [strings[start:stop] for start, stop in row_ranges]
        for start in range(0, len(string_blocks), BLOCKS_PER_BATCH):
            self._add_blocks(string_blocks[start : start + BLOCKS_PER_BATCH])

    def _add_blocks(self, string_blocks: list[pa.LargeStringArray]) -> None:
        """Split and expand the blocks in threads. Cleaning is serial, so lemma ids are deterministic."""
        blocks = map_threaded(_split_marked_up_text, string_blocks)
        kernel_arguments = []
        for block in blocks:
            lemma_offsets, lemma_table = self._build_lemma_table(block.raw_tokens.dictionary)
            raw_token_ids = block.raw_tokens.indices.to_numpy()
            kernel_arguments.append((block.text_offsets, raw_token_ids, lemma_offsets, lemma_table))
        expansions = map_threaded(lambda arguments: expand_raw_tokens(*arguments), kernel_arguments)
        hash_blocks = map_threaded(hash_strings, string_blocks)
        for text_hashes, (lemma_ids, text_lengths) in zip(hash_blocks, expansions, strict=True):
            self._lemma_id_buffer += lemma_ids.data
            self._length_buffer += text_lengths.data
            self._hash_buffer += text_hashes.data

    def _build_lemma_table(self, raw_tokens: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
        """Return each raw token's offset into a table of lemma ids, and that table."""
        ids_by_lemma = self._ids_by_lemma
        ids_by_raw_token = self._ids_by_raw_token
        table_rows = []
        for raw_token in raw_tokens.to_pylist():
            lemma_ids = ids_by_raw_token.get(raw_token)
            if lemma_ids is None:
                lemmas = self._clean_raw_token(raw_token)
                lemma_ids = tuple([ids_by_lemma.setdefault(lemma, len(ids_by_lemma)) for lemma in lemmas])
                ids_by_raw_token[raw_token] = lemma_ids
            table_rows.append(lemma_ids)
        lemma_offsets = np.cumsum([0, *map(len, table_rows)])
        return lemma_offsets, np.fromiter(chain.from_iterable(table_rows), np.int32)

    def build_token_array(self) -> TokenArray:
        """Return all the texts that were added, in order."""
        zero = np.int64(0).tobytes()  # the length and the hash of the final, empty document
        corpus = Corpus(
            lemma_ids=np.frombuffer(self._lemma_id_buffer, np.int32),
            offsets=np.frombuffer(self._length_buffer + zero, np.int64).cumsum(),
            lemmas=np.array(list(self._ids_by_lemma), object),
            language=self._language,
            text_hashes=np.frombuffer(self._hash_buffer + zero, np.uint64),
        )
        return TokenArray(corpus, np.arange(len(corpus.text_hashes) - 1))


def tokenize_texts(texts: Iterable[str], language: str) -> TokenArray:
    """Tokenize texts, or a table's `text` column. Texts that are already tokenized are returned unchanged."""
    if isinstance(texts, pd.DataFrame):
        if "text" not in texts:
            raise ValueError(f"A 'text' column is required, but the table has {list(texts.columns)}.")
        texts = texts["text"]
    if isinstance(texts, str):
        raise ValueError("Expected a list of texts, not one string.")
    tokens = getattr(texts, "array", texts)
    if isinstance(tokens, TokenArray):
        if tokens.corpus.language != language:
            raise ValueError(f"The text was tokenized as {tokens.corpus.language!r}, not {language=}.")
        return tokens
    builder = CorpusBuilder(language)
    builder.add_texts(texts)
    return builder.build_token_array()


def tokenize(reviews: pd.DataFrame, language: str = "en") -> pd.DataFrame:
    """Clean and lemmatize a table's text once, so that later fits do not repeat that work.

    Each word is cleaned independently of all others, so tokenizing before a split leaks no information.

    Parameters
    ----------
    reviews
        A table with a `text` column.
    language
        The code that selects the lemmas and the stop words, such as "de", or "en+es" for mixed texts.
        A model that is fitted on the result must have the same `language`.

    Returns
    -------
    pandas.DataFrame
        A copy of `reviews` whose `text` column holds the lemmas, with the dtype "tokens".

    Examples
    --------
    >>> import pandas as pd
    >>> import replicate as rp
    >>> reviews = pd.DataFrame({"text": ["The rooms weren't clean.", "Loved the <b>beds</b>!"]})
    >>> list(rp.tokenize(reviews)["text"])
    ['room not clean', 'love bed']
    """
    return reviews.assign(text=tokenize_texts(reviews, language))
