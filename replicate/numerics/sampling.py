"""Topic sampling: each token of word w in document d draws topic k with probability ∝ θ[d, k] φ[k, w]."""

from collections.abc import Sized
from typing import NamedTuple

import numpy as np
from scipy import sparse

from replicate.utils.compilation import compile_kernel, specialize_kernel
from replicate.utils.parallel import get_thread_count, map_threaded, partition_rows

# Knuth's MMIX linear congruential generator (LCG).
LCG_MULTIPLIER = np.uint64(6364136223846793005)
LCG_INCREMENT = np.uint64(1442695040888963407)
# The top 53 bits of the 64-bit state, times UNIFORM_SCALE, are a uniform float64 in [0, 1).
DISCARDED_BITS = np.uint64(11)
UNIFORM_SCALE = 2.0**-53

MIN_BLOCK_ENTRIES = 60_000  # minimum number of (document, word) entries in one thread's task


class TopicCounts(NamedTuple):
    """The sufficient statistics of the topic assignments z for the corpus likelihood."""

    by_document: np.ndarray  # shape (n_documents, n_topics)
    by_word: np.ndarray  # shape (n_topics, n_words)


@compile_kernel
def _mix_bits(x: np.uint64) -> np.uint64:
    """Apply the output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def _sample_documents(
    topics: Sized,
    indptr: np.ndarray,
    word_indices: np.ndarray,
    word_counts: np.ndarray,
    theta: np.ndarray,
    phi_transposed: np.ndarray,
    stream_key: np.uint64,
    start: int,
    stop: int,
    by_document: np.ndarray,
) -> np.ndarray:
    """Fill rows `start:stop` of `by_document`, and return their counts of shape (n_words, n_topics).

    Each topic is drawn by inverse transform sampling. `specialize_kernel` supplies `topics`.
    """
    by_word = np.zeros(phi_transposed.shape, np.int32)
    cumulative_weights = np.empty(len(topics))
    document_counts = np.zeros(len(topics), np.int64)
    for d in range(start, stop):
        state = _mix_bits(stream_key + np.uint64(d))
        for entry in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
            w = np.uint32(word_indices[entry])
            total_weight = 0.0
            for k in range(len(topics)):
                total_weight += theta[d, k] * phi_transposed[w, k]
                cumulative_weights[k] = total_weight
            scale = total_weight * UNIFORM_SCALE
            for _ in range(word_counts[entry]):
                state = state * LCG_MULTIPLIER + LCG_INCREMENT
                threshold = np.int64(state >> DISCARDED_BITS) * scale
                z = np.uint64(0)
                for k in range(len(topics) - 1):
                    z += np.uint64(cumulative_weights[k] <= threshold)  # branchless linear search
                document_counts[z] += 1
                by_word[w, z] += 1
        for k in range(len(topics)):
            by_document[d, k] = document_counts[k]
            document_counts[k] = 0
    return by_word


def sample_topic_counts(
    documents: sparse.csr_array | sparse.csr_matrix,
    theta: np.ndarray,
    phi: np.ndarray,
    seed: int,
    iteration: int,
) -> TopicCounts:
    """Sample a topic for each token of the document-term matrix `documents`, and count the assignments.

    Random streams are keyed by `seed`, `iteration` and document, so the thread count has no effect.
    """
    stream_key = np.random.SeedSequence([seed, iteration]).generate_state(1, np.uint64)[0]
    kernel = specialize_kernel(_sample_documents, len(phi))
    indptr = documents.indptr.astype(np.int64)
    theta = np.ascontiguousarray(theta)
    phi_transposed = phi.T.copy()
    by_document = np.zeros(theta.shape)

    def sample_block(row_range: tuple[int, int]) -> np.ndarray:
        start, stop = row_range
        return kernel(
            indptr,
            documents.indices,
            documents.data,
            theta,
            phi_transposed,
            stream_key,
            start,
            stop,
            by_document,
        )

    row_ranges = partition_rows(
        indptr, min_block_entries=MIN_BLOCK_ENTRIES, max_block_count=get_thread_count()
    )
    block_counts = map_threaded(sample_block, row_ranges)
    by_word = sum(block_counts, start=np.zeros(1))  # the start value promotes int32 to float64
    return TopicCounts(by_document, np.ascontiguousarray(by_word.T))
