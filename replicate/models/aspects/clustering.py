"""Clusters of terms that occur in similar clauses, and the assignment of phrases to them."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

#: The mean cosine distance at which two clusters of terms stay separate.
CLUSTER_DISTANCE_THRESHOLD = 0.6
#: A cluster is merged into a larger one that has this fraction of its rows beyond those expected by chance,
#: if the shared rows also exceed the expected number by this many standard errors, and by this factor.
MIN_SHARED_FRACTION = 0.25
MIN_SHARED_Z = 4
MIN_SHARED_LIFT = 2.5
#: The number of dimensions is the square root of the number of clauses over this, within these bounds.
DIMENSION_DIVISOR = 3
DIMENSION_BOUNDS = (40, 80)
POWER_ITERATIONS = 4
#: A term with fewer co-occurrences has no meaningful vector. The most frequent get a dimension of their own.
MIN_COOCCURRENCES_PER_USE = 0.25
MAX_ISOLATED_TERMS = 20
#: A term's weight in its cluster's centroid is its frequency to this power.
FREQUENCY_EXPONENT = 0.35
EPSILON = 1e-12


def compute_term_vectors(clause_terms: sparse.csr_matrix) -> np.ndarray:
    """Return centred unit vectors from a truncated SVD of the PPMI of co-occurrence within clauses."""
    cooccurrences = (clause_terms.T @ clause_terms).toarray()
    np.fill_diagonal(cooccurrences, 0)
    totals = cooccurrences.sum(axis=1) + EPSILON
    expected_counts = np.outer(totals, totals) / totals.sum()
    discounts = cooccurrences / (cooccurrences + 1)  # PMI overrates rare pairs
    ppmi = np.log(np.maximum(cooccurrences / expected_counts, 1)) * discounts
    dimension_count = int(np.clip(clause_terms.shape[0] ** 0.5 / DIMENSION_DIVISOR, *DIMENSION_BOUNDS))
    U, S, Vt = randomized_svd(ppmi, dimension_count, n_iter=POWER_ITERATIONS, random_state=0)
    # A negative eigenvalue separates terms from those that they occur with, as nouns from their adjectives.
    is_positive = (U * Vt.T).sum(axis=0) > 0
    vectors = normalize(U * np.sqrt(S) * is_positive)
    vectors = normalize(vectors - np.average(vectors, axis=0, weights=np.sqrt(totals)))
    is_isolated = totals < MIN_COOCCURRENCES_PER_USE * clause_terms.getnnz(axis=0)
    own_dimensions = np.arange(len(vectors))[:, None] == np.flatnonzero(is_isolated)[:MAX_ISOLATED_TERMS]
    return np.hstack([vectors * ~is_isolated[:, None], own_dimensions])


def compute_encoded_term_vectors(
    phrase_terms: sparse.csr_matrix, phrase_vectors: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Return the mean vector of each term's phrases, without the direction of polarity, at unit length."""
    vectors = phrase_terms.T @ phrase_vectors
    polarity_direction = normalize([scores @ phrase_vectors])
    return normalize(vectors - vectors @ polarity_direction.T @ polarity_direction)


def cluster_terms(vectors: np.ndarray, term_indices: np.ndarray) -> np.ndarray:
    """Return a mask of terms by clusters, from average linkage of the terms at `term_indices`."""
    if len(term_indices) <= 1:
        return np.arange(len(vectors))[:, None] == term_indices
    cosines = vectors[term_indices] @ vectors[term_indices].T
    distances = np.clip(1 - cosines, 0, 2)[np.triu_indices(len(term_indices), 1)]
    labels = np.full(len(vectors), -1)
    tree = linkage(distances, "average")
    labels[term_indices] = pd.factorize(fcluster(tree, CLUSTER_DISTANCE_THRESHOLD, "distance"))[0]
    return labels[:, None] == np.arange(labels.max() + 1)


def merge_overlapping_clusters(row_terms: sparse.csr_matrix, membership: np.ndarray) -> np.ndarray:
    """Merge each cluster into a larger one that shares many of its rows, and far more than by chance."""
    row_clusters = (row_terms @ sparse.csr_matrix(membership)).sign()
    overlaps = (row_clusters.T @ row_clusters).toarray()
    counts = overlaps.diagonal()
    targets = np.arange(membership.shape[1])
    order = np.argsort(-counts, kind="stable")
    for rank, cluster in enumerate(order[1:], 1):
        larger_clusters = order[:rank]
        shared_counts = overlaps[cluster, larger_clusters]
        chance_counts = counts[cluster] * counts[larger_clusters] / row_terms.shape[0]
        excess_counts = shared_counts - chance_counts
        is_candidate = excess_counts > MIN_SHARED_FRACTION * (counts[cluster] - chance_counts)
        is_candidate &= shared_counts >= MIN_SHARED_LIFT * chance_counts
        is_candidate &= excess_counts >= MIN_SHARED_Z * np.sqrt(chance_counts + 1)
        if is_candidate.any():
            targets[cluster] = targets[larger_clusters[np.argmax(excess_counts * is_candidate)]]
    return membership @ (targets[:, None] == np.unique(targets))


def compute_centroids(vectors: np.ndarray, membership: np.ndarray, use_counts: np.ndarray) -> np.ndarray:
    """Return a unit vector for each cluster."""
    sums = (membership.T * use_counts**FREQUENCY_EXPONENT) @ vectors
    return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + EPSILON)


def assign_phrases(
    phrase_vectors: np.ndarray,
    centroids: np.ndarray,
    has_member: np.ndarray,
    seeded_count: int,
    min_cosines: tuple[float, float, float],
) -> np.ndarray:
    """Return a mask of phrases by clusters.

    A seed word is sufficient. Any other member term also requires a cosine between phrase and centroid above
    the first of `min_cosines`, and above the second times the phrase's highest cosine. A phrase that is still
    unassigned joins the nearest cluster, if their cosine is above the third.
    """
    min_member_cosine, min_relative_cosine, min_nearest_cosine = min_cosines
    cosines = phrase_vectors @ centroids.T / (np.linalg.norm(phrase_vectors, axis=1, keepdims=True) + EPSILON)
    is_seeded = np.arange(len(centroids)) < seeded_count
    max_cosines = cosines.max(axis=1, keepdims=True, initial=0)
    is_near = cosines > np.maximum(min_member_cosine, min_relative_cosine * max_cosines)
    is_assigned = has_member & (is_near | is_seeded)
    is_nearest = (cosines > min_nearest_cosine) & (cosines == max_cosines)
    return is_assigned | (is_nearest & ~is_assigned.any(axis=1, keepdims=True))
