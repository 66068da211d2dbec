from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

import replicate as rp
from replicate.text.tokenization import tokenize_texts

WORDS = st.sampled_from(["guitar", "Guitars", "the", "not", "pan", "é", "42", ",", ""])
TEXT_LISTS = st.lists(st.lists(WORDS, max_size=8).map(" ".join), max_size=8)


@pytest.fixture(scope="module")
def long_corpus():
    """Enough texts for tokenization and counting to use several blocks."""
    reviews, _ = rp.simulate(50, 3000, 4)
    return reviews["text"]


def count_reference_terms(lemmas, vocabulary):
    counts = Counter()
    for previous_lemma, lemma in pairwise(["", *lemmas]):
        is_joined = previous_lemma == "not" and f"not {lemma}" in vocabulary
        counts[f"not {lemma}" if is_joined else lemma] += 1
    return [counts[term] for term in vocabulary]


@given(TEXT_LISTS, st.booleans(), st.integers(1, 6))
def test_vectorizer_counts_match_reference(texts, join_negations, max_words):
    texts = [*texts, "pan"]
    vectorizer = rp.ReviewVectorizer(max_words, join_negations=join_negations)
    counts = vectorizer.fit_transform(texts).toarray()
    for row, text in zip(counts, tokenize_texts(texts, "en"), strict=True):
        assert list(row) == count_reference_terms(text.split(), vectorizer.words_)


def test_vectorizer_counts_match_scikit_learn(long_corpus):
    vectorizer = rp.ReviewVectorizer()
    counts = vectorizer.fit_transform(long_corpus)
    expected_counts = CountVectorizer(vocabulary=vectorizer.words_).transform(long_corpus)
    assert (counts != expected_counts).nnz == 0


def test_vectorizer_sums_counts_by_group(long_corpus):
    vectorizer = rp.ReviewVectorizer()
    counts = vectorizer.fit_transform(long_corpus).toarray()
    groups = np.arange(len(long_corpus)) % 4 - 1  # -1 is excluded, and group 3 is empty
    expected_counts = [counts[groups == group].sum(axis=0) for group in range(4)]
    np.testing.assert_array_equal(vectorizer.transform(long_corpus, groups, 4).toarray(), expected_counts)


def test_vectorizer_selects_vocabulary_from_fitted_rows_only():
    table = rp.tokenize(pd.DataFrame({"text": ["zebra zebra zebra", "pear apple", "pear zebra"]}))
    assert rp.ReviewVectorizer(2).fit(table[1:]).words_ == ["pear", "apple"]


def test_vectorizer_rejects_texts_without_words():
    with pytest.raises(ValueError, match="no words"):
        rp.ReviewVectorizer().fit(["the", ""])
