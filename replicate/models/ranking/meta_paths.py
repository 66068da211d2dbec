"""The meta-paths from a user to an item, and their path features.

A meta-path has two edge sets: from users to sources, such as reviewed items, and from sources to items.
"""

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from replicate.models.ranking.interactions import RELEVANCE_THRESHOLD, Interactions
from replicate.models.ranking.profiles import Profiles
from replicate.numerics.top_k import keep_top_k, multiply_top_k, normalize_sparse_rows

LATELY = 0.05  # the fraction of the interactions over which recent popularity decays by a factor of e
IN_A_ROW = 5  # how many of a user's next reviews count as near in time
MOST_POPULAR = 200
WORD_VISITS = 10**9


class EdgeSet(NamedTuple):
    """A sparse matrix of edges, and named path features with one value per stored entry."""

    pairs: Any
    evidence: dict[str, np.ndarray]


class MetaPath(NamedTuple):
    """The edges from users to sources, and a function that builds those from sources to items."""

    first: EdgeSet  # users by sources
    second: Callable[[np.ndarray], EdgeSet]  # some sources by items, built on demand to bound the memory


def _rows(pairs: Any) -> np.ndarray:
    return np.repeat(np.arange(pairs.shape[0]), np.diff(pairs.indptr))


def _near_in_time(choices: Interactions) -> Any:
    """Build the items-by-items temporal proximity of interactions by the same user."""
    order = np.lexsort((np.random.default_rng(0).random(len(choices.days)), choices.days, choices.users))
    users, items, days = choices.users[order], choices.items[order].astype(np.int32), choices.days[order]
    links = sparse.csr_array((choices.shape[1],) * 2)
    for gap in range(1, IN_A_ROW + 1):
        at = np.flatnonzero((users[gap:] == users[:-gap]) & (users[gap:] >= 0))
        closeness = 1 / (gap * np.sqrt(1 + (days[at + gap] - days[at]) / 10))
        links += sparse.csr_array((closeness, (items[at], items[at + gap])), links.shape)
    return links + links.T


def item_products(
    choices: Interactions, words: Profiles | None, width: int
) -> dict[str, tuple[Any, Any, float]]:
    """Return each item-item similarity, as a product A @ B or as B alone, and its scale."""
    X, same = choices.build_matrix(), sparse.eye_array(choices.shape[1], format="csr")
    together = multiply_top_k(X.T.tocsr(), keep_top_k(normalize_sparse_rows(X, 2), 200), width, same)
    links, step = {"reviewed together": (None, together, 0.1)}, normalize_sparse_rows(together)
    if np.ptp(choices.days):
        near = keep_top_k(_near_in_time(choices), width)
        links["near in time"], step = (None, near, 0.1), step + normalize_sparse_rows(near)
    if words:
        # Items per word in the inverted index. A small catalogue keeps all, so its cosines are exact.
        reach = min(max(WORD_VISITS // max(words.items.nnz, 1), 2 * width), choices.shape[1])
        alike = multiply_top_k(words.items, keep_top_k(words.items.T.tocsr(), reach), width, same)
        if (new := choices.sum_by_item() == 0).any():  # only text links to these items
            postings = keep_top_k((sparse.diags_array(1.0 * new) @ words.items).T.tocsr(), reach)
            alike = alike.maximum(multiply_top_k(words.items, postings, width, same))
        closest, often = (
            normalize_sparse_rows(keep_top_k(alike, 20).power(2)),
            keep_top_k(together, width // 2),
        )
        links["alike in words"], step = (None, alike, 0.02), step + normalize_sparse_rows(alike.power(2))
        links["together with the alike"] = (closest, often, 0.01)
        links["alike to the together"] = (normalize_sparse_rows(often), closest, 0.002)
    step = normalize_sparse_rows(keep_top_k(step, 30))
    return links | {"two steps away": (step, step, 0.001)}


def build_history_edges(choices: Interactions) -> EdgeSet:
    """Build the edges from each user to the items that they reviewed."""
    pairs = choices.build_matrix(np.arange(len(choices.users)) + 1)
    at, users, last = (
        pairs.data - 1,
        _rows(pairs),
        choices.build_matrix(choices.time_quantiles).max(axis=1).toarray(),
    )
    evidence = {
        "stars given": 2 * (choices.normalized_ratings[at] - RELEVANCE_THRESHOLD),
        "reviews written": np.log(np.diff(pairs.indptr)[users]),
        "how long ago": last[users] - choices.time_quantiles[at],
    }
    return EdgeSet(pairs, evidence)


def build_user_edges(choices: Interactions, own: bool = False) -> EdgeSet:
    """Build one edge per user: to a source of their own if `own`, and otherwise to a shared source."""
    pairs = choices.build_matrix(choices.time_quantiles)
    n, last = np.diff(pairs.indptr), pairs.max(axis=1).toarray()
    pairs = sparse.eye_array(len(n), format="csr") if own else sparse.csr_array(np.ones((len(n), 1)))
    active = -np.log(1.05 - last) / 2 * (n > 0)
    return EdgeSet(
        pairs, {"reviews written": np.log1p(n), "new user": 1.0 * (n == 0), "active lately": active}
    )


def build_meta_paths(choices: Interactions, words: Profiles | None) -> dict[str, MetaPath]:
    """Build the meta-paths through the user's items, popularity, recent popularity and the user's words."""
    width = int(np.clip(5_000_000 // choices.shape[1], 30, 100))  # edges per item and similarity
    count, lately = choices.sum_by_item(), choices.sum_by_item(np.exp((choices.time_quantiles - 1) / LATELY))
    good = choices.normalized_ratings >= RELEVANCE_THRESHOLD
    traits = {
        "popularity": np.log((count + 1) / (count.mean() + 1)),
        "popularity lately": np.log((lately + 0.1) / (lately.mean() + 0.1)),
        "share of good ratings": (choices.sum_by_item(good) + 5 * good.mean()) / (count + 5) - good.mean(),
        "era": (choices.sum_by_item(choices.time_quantiles) + 0.5) / (count + 1) - 0.5,
    }
    products, same = item_products(choices, words, width), sparse.eye_array(len(count), format="csr")

    def leg(pairs: Any, evidence: dict[str, np.ndarray]) -> EdgeSet:
        return EdgeSet(pairs, evidence | {name: values[pairs.indices] for name, values in traits.items()})

    def from_items(sources: np.ndarray) -> EdgeSet:
        links = {
            name: (B[sources] if A is None else multiply_top_k(A[sources], B, width, same[sources])) / weak
            for name, (A, B, weak) in products.items()
        }
        for link in links.values():
            link.sort_indices()
        pairs = reduce(add, links.values()).sign()
        evidence = {name: np.log((link + pairs).data) for name, link in links.items()}  # log(1 + link)
        start = sources[_rows(pairs)]
        evidence["popularity of the source"] = traits["popularity"][start]
        return leg(
            pairs, evidence | {"gap in era": np.abs(traits["era"][start] - traits["era"][pairs.indices])}
        )

    def from_words(own: Any, postings: Any, seen: Any, sources: np.ndarray) -> EdgeSet:
        pairs = multiply_top_k(own[sources], postings, width // 10, seen[sources])
        return leg(pairs, {"alike in words": np.log1p(pairs.data / 0.01)})

    def from_everyone(counts: np.ndarray, sources: np.ndarray) -> EdgeSet:
        return leg(keep_top_k(sparse.csr_array(counts[None]), MOST_POPULAR)[sources], {})

    everyone = build_user_edges(choices)
    found = {
        "items": MetaPath(build_history_edges(choices), from_items),
        "popular": MetaPath(everyone, partial(from_everyone, count)),
        "popular lately": MetaPath(everyone, partial(from_everyone, lately)),
    }
    if words:
        second = partial(
            from_words, words.users, keep_top_k(words.items.T.tocsr(), 50), choices.build_matrix()
        )
        found["own words"] = MetaPath(build_user_edges(choices, own=True), second)
    return found
