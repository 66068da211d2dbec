import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from replicate.text.hashing import hash_texts, is_long_text

PREFIXES = st.sampled_from(["", "x" * 38, "x" * 40])
TEXT_LISTS = st.lists(st.tuples(PREFIXES, st.text("ab é\n", max_size=4)).map("".join), max_size=12)


def compute_reference_hash(text):
    """Compute the hash that model files store."""
    hashed_bytes = [byte for byte in text.encode() if byte > 32]
    state = 0
    for byte in hashed_bytes:
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return (state << 1) % 2**64 | (len(hashed_bytes) >= 40)


@given(TEXT_LISTS)
def test_hash_texts_matches_reference(texts):
    assert hash_texts(texts).tolist() == [compute_reference_hash(text) for text in texts]


@given(TEXT_LISTS)
def test_quick_hashes_classify_texts_like_full_hashes(texts):
    full_hashes = hash_texts(texts)
    quick_hashes = hash_texts(texts, prefix_only=True)
    np.testing.assert_array_equal(pd.factorize(quick_hashes)[0], pd.factorize(full_hashes)[0])
    np.testing.assert_array_equal(is_long_text(quick_hashes), is_long_text(full_hashes))
    np.testing.assert_array_equal(quick_hashes == 0, full_hashes == 0)


def test_is_long_text_requires_40_bytes_other_than_whitespace():
    hashes = hash_texts(["", "x " * 39, "x" * 40, "é" * 20])
    assert is_long_text(hashes).tolist() == [False, False, True, True]
