"""Text hashes for duplicate detection. Model files store these values, so they must never change."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from replicate.text.arrow import get_string_buffers, to_arrow_strings
from replicate.text.token_array import TokenArray
from replicate.utils.compilation import compile_kernel

#: The minimum length of a long text, in bytes other than whitespace. Shorter texts can be equal by chance.
MIN_LONG_TEXT_BYTES = 40
_FNV_PRIME = 0x100000001B3
_SPACE = ord(" ")  # this byte and all lower ones count as whitespace
_NO_LIMIT = -1


@compile_kernel
def _hash_buffers(offsets: np.ndarray, data: np.ndarray, max_bytes: int) -> np.ndarray:
    """Compute FNV-1a, with offset basis 0, of each text's first `max_bytes` bytes other than whitespace."""
    hashes = np.zeros(len(offsets) - 1, np.uint64)
    for text_index in range(len(hashes)):
        state = np.uint64(0)
        byte_count = 0
        for byte in data[offsets[text_index] : offsets[text_index + 1]]:
            # Branchless: for whitespace, the update is an XOR with 0 and a multiplication by 1.
            is_hashed = np.uint64(byte > _SPACE)
            multiplier = np.uint64(1) + np.uint64(_FNV_PRIME - 1) * is_hashed
            state = (state ^ np.uint64(byte) * is_hashed) * multiplier
            byte_count += byte > _SPACE
            if byte_count == max_bytes:
                break
        hashes[text_index] = state << np.uint64(1) | np.uint64(byte_count >= MIN_LONG_TEXT_BYTES)
    return hashes


def hash_strings(strings: pa.LargeStringArray, max_bytes: int = _NO_LIMIT) -> np.ndarray:
    """Hash each Arrow string, or only its first `max_bytes` bytes other than whitespace."""
    offsets, data = get_string_buffers(strings)
    return _hash_buffers(offsets, data, max_bytes)


def hash_texts(texts: Iterable[object], prefix_only: bool = False) -> np.ndarray:
    """Return a 64-bit hash of each text, ignoring whitespace. A blank text's hash is 0.

    The low bit is the flag that `is_long_text` reads. With `prefix_only`, only a prefix is hashed unless
    another text shares it, so the hashes are comparable only within one call.
    """
    tokens = getattr(texts, "array", texts)
    if isinstance(tokens, TokenArray):
        return tokens.corpus.text_hashes[tokens.rows]
    strings = to_arrow_strings(texts)
    if not prefix_only:
        return hash_strings(strings)
    hashes = hash_strings(strings, max_bytes=MIN_LONG_TEXT_BYTES)
    shares_prefix = pd.Index(hashes).duplicated(keep=False)
    if shares_prefix.any():
        hashes[shares_prefix] = hash_strings(strings.filter(shares_prefix))
    return hashes


def is_long_text(hashes: np.ndarray) -> np.ndarray:
    """Return whether each hash is of a text with at least MIN_LONG_TEXT_BYTES bytes other than whitespace."""
    return hashes % 2 == 1
