"""What the phrases are about: clusters of terms, either seeded or discovered, and their names."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, zip_longest
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd
from scipy import sparse
from snowballstemmer.english_stemmer import EnglishStemmer

from replicate.models.aspects import clustering
from replicate.models.aspects.effects import POLARITY_THRESHOLD
from replicate.models.aspects.naming import AspectLabels, label_aspect
from replicate.models.aspects.phrases import Phrases, mark_terms
from replicate.models.aspects.prior import Prior
from replicate.models.aspects.sentiment import convert_to_sentiment
from replicate.models.aspects.terms import find_opinion_targets, select_aspect_terms
from replicate.numerics.sparse import build_group_matrix
from replicate.text.tokenization import tokenize_texts
from replicate.text.vectorizer import ReviewVectorizer
from replicate.utils.parallel import map_threaded

#: The cosine at which a term belongs to a seeded aspect, and joins no discovered one.
MIN_SEED_COSINE = 0.5
#: The number of clustered terms is that of the clauses over this, within these bounds.
CLAUSES_PER_CLUSTERED_TERM = 25
CLUSTERED_TERM_BOUNDS = (200, 800)
MIN_CLUSTERED_TERM_COUNT = 6
MIN_MENTION_COUNT = 10
MIN_DISCOVERED_ASPECTS = 8  # that a small table may have
COMPLAINT_WEIGHT = 3  # relative to praise, in the selection of clusters
#: The `min_cosines` of `assign_phrases`, without and with an encoder.
MIN_COSINES = (0.3, 0.6, 0.6)
MIN_ENCODER_COSINES = (0.135, 0.6, 0.18)
PHRASES_PER_BATCH = 20_000


class TermClusters(TypedDict):
    """The model of what a phrase is about. The seeded clusters come first."""

    vectorizer: ReviewVectorizer
    term_vectors: NotRequired[np.ndarray]  # weighted by inverse document frequency; absent with an encoder
    membership: np.ndarray  # a mask of terms by clusters
    centroids: np.ndarray
    seeded_count: int
    min_cosines: tuple[float, float, float]  # as in `assign_phrases`


def lemmatize_seeds(
    seeds: Mapping[str, Sequence[str]] | None, known_terms: Iterable[str], language: str
) -> dict[str, list[str]]:
    """Return each aspect's seed lemmas that are among `known_terms`. With no seed word, its name is used."""
    if not isinstance(seeds or {}, Mapping):
        raise ValueError(
            f"`seeds` must map each name to its words, as in {{'noise': ['loud']}}; got {seeds!r}."
        )
    known_term_set = set(known_terms)
    seed_terms = {}
    for name, words in (seeds or {}).items():
        text = words if isinstance(words, str) else " ".join(words)
        lemmas = tokenize_texts([text or name], language)[0].split()
        seed_terms[str(name)] = [lemma for lemma in lemmas if lemma in known_term_set]
        if not seed_terms[str(name)]:
            warnings.warn(f"No review has a seed word of {name!r}, or all are stop words.", stacklevel=2)
    return seed_terms


def _discover_clusters(
    phrase_terms: sparse.csr_matrix,
    vectors: np.ndarray,
    seed_membership: np.ndarray,
    is_target: np.ndarray,
    clause_count: int,
) -> np.ndarray:
    """Return a mask of terms by clusters, for the terms that no seeded cluster covers."""
    use_counts = phrase_terms.getnnz(axis=0)
    seed_cosines = vectors @ clustering.compute_centroids(vectors, seed_membership, use_counts).T
    is_seeded = (seed_membership | (seed_cosines > MIN_SEED_COSINE)).any(axis=1)
    max_term_count = np.clip(clause_count // CLAUSES_PER_CLUSTERED_TERM, *CLUSTERED_TERM_BOUNDS)
    term_indices = np.flatnonzero((use_counts >= MIN_CLUSTERED_TERM_COUNT) & is_target & ~is_seeded)[
        :max_term_count
    ]
    return clustering.merge_overlapping_clusters(
        phrase_terms, clustering.cluster_terms(vectors, term_indices)
    )


def fit_term_clusters(
    phrases: Phrases,
    scores: np.ndarray,
    item_indices: np.ndarray,
    seed_terms: Mapping[str, list[str]],
    discover: bool,
    prior: Prior | None,
) -> TermClusters:
    """Learn a vector for each aspect term, and a cluster for each seeded and each discovered aspect."""
    language = phrases.tokens.corpus.language
    sentiments = convert_to_sentiment(scores)
    aspect_terms = select_aspect_terms(phrases, sentiments, item_indices, excludes_names=discover)
    vectorizer = ReviewVectorizer(language=language)
    vectorizer.words_ = list(dict.fromkeys(chain(aspect_terms, *seed_terms.values()))) or [""]
    terms = pd.Index(vectorizer.words_)
    phrase_terms = mark_terms(vectorizer, phrases.tokens)
    use_counts = phrase_terms.getnnz(axis=0)
    clause_terms = (build_group_matrix(phrases.clause_indices) @ phrase_terms).sign()
    if phrases.vectors.size:
        vectors = clustering.compute_encoded_term_vectors(phrase_terms, phrases.vectors, scores)
    else:
        stem_indices = pd.factorize(pd.Index(EnglishStemmer().stemWords(terms)) if prior else terms)[0]
        clause_stems = (clause_terms @ build_group_matrix(stem_indices).T).sign()
        vectors = clustering.compute_term_vectors(clause_stems)[stem_indices]
    membership = (
        np.array([terms.isin(seeds) for seeds in seed_terms.values()], bool).reshape(-1, len(terms)).T
    )
    if discover:
        is_target = np.ones(len(terms), bool)
        if prior:
            is_target = find_opinion_targets(phrases, vectorizer, phrase_terms, sentiments, prior)
        discovered = _discover_clusters(phrase_terms, vectors, membership, is_target, clause_terms.shape[0])
        complaint_terms = phrase_terms.multiply(sentiments[:, None] < -POLARITY_THRESHOLD)
        review_terms = build_group_matrix(phrases.review_indices) @ complaint_terms.tocsr()
        discovered = clustering.merge_overlapping_clusters(
            review_terms[review_terms.getnnz(axis=1) > 0], discovered
        )
        membership = np.hstack([membership, discovered])
    clusters = TermClusters(
        vectorizer=vectorizer,
        membership=membership,
        centroids=clustering.compute_centroids(vectors, membership, use_counts),
        seeded_count=len(seed_terms),
        min_cosines=MIN_ENCODER_COSINES if phrases.vectors.size else MIN_COSINES,
    )
    if not phrases.vectors.size:
        clusters["term_vectors"] = vectors * np.log(len(scores) / np.maximum(use_counts, 1))[:, None]
    return clusters


def _inherit_seeded_mentions(
    mentions: sparse.csr_matrix, is_continuation: np.ndarray, seeded_count: int
) -> sparse.csr_matrix:
    """Give a continuation with no aspect, such as "but small", the previous phrase's seeded aspects."""
    inherits = is_continuation & (mentions.getnnz(axis=1) == 0)
    source_rows = np.maximum.accumulate(np.where(inherits, 0, np.arange(len(inherits))))
    is_seeded = np.arange(mentions.shape[1]) < seeded_count
    inherited = mentions[source_rows].multiply(inherits[:, None]).multiply(is_seeded).tocsr()
    inherited.eliminate_zeros()
    return inherited


def find_cluster_mentions(
    phrases: Phrases, phrase_terms: sparse.csr_matrix, clusters: TermClusters
) -> sparse.csr_matrix:
    """Return phrases by clusters, with 1 for a mention."""
    membership = sparse.csr_matrix(clusters["membership"])

    def assign_batch(start: int) -> sparse.csr_matrix:
        rows = slice(start, start + PHRASES_PER_BATCH)
        terms = phrase_terms[rows]
        vectors = terms @ clusters["term_vectors"] if "term_vectors" in clusters else phrases.vectors[rows]
        has_member = (terms @ membership).toarray() > 0
        is_assigned = clustering.assign_phrases(
            vectors, clusters["centroids"], has_member, clusters["seeded_count"], clusters["min_cosines"]
        )
        return sparse.csr_matrix(is_assigned)

    batches = map_threaded(assign_batch, range(0, phrase_terms.shape[0] + 1, PHRASES_PER_BATCH))
    mentions = sparse.vstack(batches, "csr", dtype=float)
    return mentions + _inherit_seeded_mentions(mentions, phrases.is_continuation, clusters["seeded_count"])


def _rank_clusters(mentions: sparse.csc_matrix, sentiments: np.ndarray) -> np.ndarray:
    """Return the indices of the clusters that are mentioned often enough, the most opinionated first."""
    mention_counts = mentions.getnnz(axis=0)
    weights = np.abs(sentiments) * np.where(sentiments < -POLARITY_THRESHOLD, COMPLAINT_WEIGHT, 1)
    order = np.lexsort([-mention_counts, -(mentions.T @ weights)])
    return order[mention_counts[order] >= MIN_MENTION_COUNT]


def select_aspects(
    phrases: Phrases,
    scores: np.ndarray,
    clusters: TermClusters,
    seed_names: list[str],
    max_aspects: int,
    prior: Prior | None,
) -> dict[int, AspectLabels]:
    """Select and name the seeded clusters and the best discovered ones, which are more for a larger table.

    Clusters whose labels are duplicates get the same name, and so form one aspect.
    """
    phrase_terms = mark_terms(clusters["vectorizer"], phrases.tokens)
    mentions = find_cluster_mentions(phrases, phrase_terms, clusters).tocsc()
    sentiments = convert_to_sentiment(scores)
    review_count = phrases.review_indices[-1] + 1
    discovered_count = min(max_aspects, max(round(review_count**0.5 / 2), MIN_DISCOVERED_ASPECTS))
    ranking = len(seed_names) + _rank_clusters(mentions[:, len(seed_names) :], sentiments)
    selection: dict[int, AspectLabels] = {}
    for cluster, seed_name in zip_longest([*range(len(seed_names)), *ranking[:discovered_count]], seed_names):
        is_member = pd.Series(clusters["membership"][:, cluster], clusters["vectorizer"].words_)
        rows = mentions[:, cluster].indices
        labels = label_aspect(phrases, phrase_terms, sentiments, rows, is_member, prior, seed_name)
        if seed_name is not None:
            selection[cluster] = labels
        elif labels.words and labels.name not in seed_names:
            others = list(selection.values())[len(seed_names) :]
            selection[cluster] = next(filter(labels.is_duplicate_of, others), labels)._replace(
                words=labels.words
            )
    return selection
