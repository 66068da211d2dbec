import pytest
from hypothesis import given
from hypothesis import strategies as st

from replicate.text import tokenization
from replicate.text.hashing import hash_texts
from replicate.text.tokenization import tokenize_texts


@given(st.lists(st.text(), max_size=5))
def test_tokenize_texts_is_independent_of_other_texts(texts):
    assert list(tokenize_texts(texts, "en")) == [tokenize_texts([text], "en")[0] for text in texts]


def test_tokenize_texts_is_independent_of_block_size(reviews, monkeypatch):
    expected_texts = list(tokenize_texts(reviews, "en"))
    monkeypatch.setattr(tokenization, "MIN_BLOCK_BYTES", 1000)
    monkeypatch.setattr(tokenization, "MAX_BLOCK_BYTES", 10_000)
    assert reviews["text"].str.len().sum() > tokenization.BLOCKS_PER_BATCH * tokenization.MAX_BLOCK_BYTES
    tokens = tokenize_texts(reviews, "en")
    assert list(tokens) == expected_texts
    assert hash_texts(tokens).tolist() == hash_texts(reviews["text"]).tolist()


def test_tokenize_texts_rejects_tokens_of_another_language():
    with pytest.raises(ValueError, match="tokenized as 'en'"):
        tokenize_texts(tokenize_texts(["haus"], "en"), "de")
