"""The fit of the polarity weights that a table's own ratings supervise."""

from typing import TypedDict

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from replicate.models.aspects import sentiment
from replicate.models.aspects.agreement import is_significant, measure_agreement
from replicate.models.aspects.phrases import Phrases, mark_terms
from replicate.numerics.sparse import build_group_matrix
from replicate.text.languages import get_word_list
from replicate.text.token_array import TokenArray
from replicate.text.vectorizer import ReviewVectorizer

MAX_SENTIMENT_TERMS = 6000


class Adaptation(TypedDict):
    """Weights for terms and for encoded phrases, each as features by folds by repeats."""

    vectorizer: ReviewVectorizer
    fold_keys: np.ndarray
    term_weights: np.ndarray
    vector_weights: np.ndarray


def compute_term_features(vectorizer: ReviewVectorizer, tokens: TokenArray) -> sparse.csr_matrix:
    """Return phrases by terms, in rows of unit length."""
    terms = mark_terms(vectorizer, tokens)
    return normalize(terms, copy=False) if len(tokens) else terms


def score_phrases(phrases: Phrases, adaptation: Adaptation) -> np.ndarray:
    """Return each phrase's polarity score, from the prior and the adaptation."""
    folds = sentiment.assign_folds(phrases.review_hashes, adaptation["fold_keys"])
    terms = compute_term_features(adaptation["vectorizer"], phrases.tokens)
    scores = sentiment.score_out_of_fold(terms, adaptation["term_weights"], folds)
    if phrases.vectors.size:
        scores += sentiment.score_out_of_fold(phrases.vectors, adaptation["vector_weights"], folds)
    return sentiment.combine_scores(phrases.prior_scores, scores)


def _build_empty_adaptation(phrases: Phrases, language: str) -> Adaptation:
    """Return an adaptation that adds nothing to the prior."""
    vectorizer = ReviewVectorizer(language=language)
    vectorizer.words_ = [""]
    shape = (sentiment.FOLD_COUNT, len(sentiment.FOLD_KEYS))
    return Adaptation(
        vectorizer=vectorizer,
        fold_keys=sentiment.FOLD_KEYS,
        term_weights=np.zeros((1, *shape)),
        vector_weights=np.zeros((phrases.vectors.shape[1], *shape)),
    )


def _fit_vectorizer(tokens: TokenArray, language: str) -> ReviewVectorizer:
    """Select the terms. Each also has a negated form, so that "not rude" never takes the weight of "rude"."""
    vectorizer = ReviewVectorizer(MAX_SENTIMENT_TERMS, language, join_negations=True).fit(tokens)
    negation = get_word_list("negations", language)[0]
    negated_terms = [f"{negation} {term}" for term in vectorizer.words_ if " " not in term]
    vectorizer.words_ = list(dict.fromkeys(vectorizer.words_ + negated_terms))
    return vectorizer


def fit_adaptation(phrases: Phrases, ratings: np.ndarray, language: str) -> Adaptation:
    """Fit the weights to `ratings`, one for each review of `phrases`.

    They are scaled by how much they add to the prior's prediction of the ratings, out of fold.
    """
    if np.isnan(ratings).any():
        return _build_empty_adaptation(phrases, language)
    vectorizer = _fit_vectorizer(phrases.tokens, language)
    terms = compute_term_features(vectorizer, phrases.tokens)
    phrase_folds = sentiment.assign_folds(phrases.review_hashes, sentiment.FOLD_KEYS)
    review_folds = phrase_folds[np.diff(phrases.review_indices, prepend=-1) > 0]
    by_review = build_group_matrix(phrases.review_indices)
    review_terms = (by_review @ terms).sign()
    review_vectors = normalize(by_review, "l1") @ phrases.vectors
    term_weights = sentiment.cross_fit_weights(
        sentiment.fit_term_weights, review_terms, ratings, review_folds
    )
    vector_weights = sentiment.cross_fit_weights(
        sentiment.fit_vector_weights, review_vectors, ratings, review_folds
    )

    scores = np.zeros(len(phrase_folds))
    for features, weights in ((terms, term_weights), (phrases.vectors, vector_weights)):
        part_scores = sentiment.score_out_of_fold(features, weights, phrase_folds)
        part_std = part_scores.std() + sentiment.MIN_STD
        weights /= part_std
        scores += part_scores / part_std
    std = scores.std() + sentiment.MIN_STD
    review_scores = sentiment.pool_review_scores(scores / std, phrases.review_indices)
    if not is_significant(measure_agreement(review_scores, ratings), len(ratings)):
        return _build_empty_adaptation(phrases, language)
    prior_scores = sentiment.pool_review_scores(phrases.prior_scores, phrases.review_indices)
    scale = sentiment.fit_adaptation_scale(prior_scores, review_scores, ratings) / std
    return Adaptation(
        vectorizer=vectorizer,
        fold_keys=sentiment.FOLD_KEYS,
        term_weights=scale * term_weights,
        vector_weights=scale * vector_weights,
    )
