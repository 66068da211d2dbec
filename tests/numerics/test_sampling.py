import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from replicate.numerics.sampling import TopicCounts, sample_topic_counts

UINT64_MODULUS = 2**64


def make_corpus(seed, n_documents=6, n_words=5, n_topics=3):
    rng = np.random.default_rng(seed)
    documents = sparse.csr_matrix(rng.poisson(2.0, (n_documents, n_words)).astype(np.int32))
    theta = rng.dirichlet(np.ones(n_topics), n_documents)
    phi = rng.dirichlet(np.ones(n_words), n_topics)
    return documents, theta, phi


def mix_bits(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % UINT64_MODULUS
    x = (x ^ x >> 27) * 0x94D049BB133111EB % UINT64_MODULUS
    return x ^ x >> 31


def sample_with_python_loop(documents, theta, phi, seed, iteration):
    stream_key = int(np.random.SeedSequence([seed, iteration]).generate_state(1, np.uint64)[0])
    counts = TopicCounts(np.zeros(theta.shape), np.zeros(phi.shape))
    for d, row in enumerate(documents):
        state = mix_bits((stream_key + d) % UINT64_MODULUS)
        for w in row.indices.repeat(row.data):
            state = (state * 6364136223846793005 + 1442695040888963407) % UINT64_MODULUS
            weights = theta[d] * phi[:, w]
            z = np.searchsorted(weights.cumsum() / weights.sum(), state / UINT64_MODULUS)
            counts.by_document[d, z] += 1
            counts.by_word[z, w] += 1
    return counts


def assert_counts_equal(actual, expected):
    np.testing.assert_array_equal(actual.by_document, expected.by_document)
    np.testing.assert_array_equal(actual.by_word, expected.by_word)


@given(seed=st.integers(0, 10**6), n_topics=st.sampled_from([1, 3, 5, 20]))
def test_topic_counts_match_python_loop(seed, n_topics):
    corpus = make_corpus(seed, n_topics=n_topics)
    assert_counts_equal(sample_topic_counts(*corpus, seed, 7), sample_with_python_loop(*corpus, seed, 7))


@pytest.mark.parametrize(("n_documents", "word_count"), [(1, 40_000), (40_000, 1)])
def test_topic_counts_are_proportional_to_theta_times_phi(n_documents, word_count):
    _, theta, phi = make_corpus(0, n_documents=1, n_topics=4)
    documents = sparse.csr_matrix(np.full((n_documents, 5), word_count, np.int32))
    observed = sample_topic_counts(documents, theta.repeat(n_documents, axis=0), phi, 0, 1).by_word
    probabilities = theta.T * phi / (theta @ phi)
    expected = n_documents * word_count * probabilities
    assert stats.chisquare(observed, expected).pvalue.min() > 0.001


def test_topic_counts_are_independent_of_thread_count(monkeypatch):
    corpus = make_corpus(0, n_documents=3000, n_words=100)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 4)
    threaded = sample_topic_counts(*corpus, seed=0, iteration=1)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    assert_counts_equal(threaded, sample_topic_counts(*corpus, seed=0, iteration=1))


def test_topic_counts_differ_between_iterations():
    corpus = make_corpus(0, n_documents=3000, n_words=100)
    first = sample_topic_counts(*corpus, seed=0, iteration=1)
    second = sample_topic_counts(*corpus, seed=0, iteration=2)
    assert not np.array_equal(first.by_word, second.by_word)
