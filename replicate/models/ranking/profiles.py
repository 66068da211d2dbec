"""TF-IDF profiles of items and users, and the top words that two items share."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from replicate.numerics.top_k import keep_top_k, normalize_sparse_rows
from replicate.text.tfidf import apply_sublinear_tfidf
from replicate.text.token_array import TokenArray
from replicate.text.vectorizer import ReviewVectorizer
from replicate.utils.compilation import compile_kernel

ITEM_WORDS, USER_WORDS = 240, 30  # words per profile; a quarter as many with more than CHUNK items
CHUNK = 50_000  # documents counted at once
MAX_SHARED_WORDS = 3  # per explanation


class Profiles(NamedTuple):
    """Each item's and each user's top words, by sublinear TF-IDF, in rows of unit length.

    The last row of `users` is empty, and serves an unknown user.
    """

    items: Any
    users: Any


def build_profiles(
    vectorizer: ReviewVectorizer,
    tokens: TokenArray,
    users: np.ndarray,
    items: np.ndarray,
    shape: tuple[int, int],
) -> Profiles:
    """Build the profiles. `users` and `items` have the indices of each text, with -1 to exclude it."""

    def counts(groups: np.ndarray, size: int) -> Iterator[Any]:
        for start in range(0, size, CHUNK):
            rows = np.flatnonzero((groups >= start) & (groups < start + CHUNK))
            yield vectorizer.transform(tokens[rows], groups[rows] - start, min(CHUNK, size - start))

    def weighted(part: Any, weights: np.ndarray, n_words: int) -> Any:
        apply_sublinear_tfidf(part, weights)
        part.eliminate_zeros()
        return normalize_sparse_rows(keep_top_k(part, n_words), 2)

    def whole(chunks: Iterable[Any], weights: np.ndarray, n_words: int) -> Any:
        return sparse.vstack([weighted(part, weights, n_words) for part in chunks], format="csr")

    # The IDF is estimated from the first CHUNK items.
    sample = next(of_items := counts(items, shape[1]))
    spread = np.bincount(sample.indices, minlength=sample.shape[1])
    idf = np.log((sample.shape[0] + 1) / np.maximum(spread, 1)) * (spread > 1)
    cut = 1 if shape[1] <= CHUNK else 4
    return Profiles(
        whole(chain([sample], of_items), idf, ITEM_WORDS // cut),
        whole(counts(users, shape[0] + 1), idf**2, USER_WORDS // cut),
    )


@compile_kernel
def find_shared_words(words: np.ndarray, n_words: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of items, find the first `words` of `second` that `first` also has, padded with -1."""
    shared, marks = np.full((MAX_SHARED_WORDS, len(first)), -1, np.int32), np.full(n_words + 1, -1, np.int32)
    for pair in np.flatnonzero(first >= 0):
        for word in words[first[pair]]:
            marks[word] = pair
        n = 0
        for word in words[second[pair]]:
            if marks[word] == pair and word >= 0 and n < MAX_SHARED_WORDS:
                shared[n, pair] = word
                n += 1
    return shared
