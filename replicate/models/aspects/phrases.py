"""The phrases of reviews, in the forms that the polarity and aspect models read."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from replicate.models.aspects.encoders import Encoder
from replicate.models.aspects.prior import Prior, score_texts
from replicate.models.aspects.segmentation import insert_clause_breaks
from replicate.models.aspects.sentiment import apply_contrast
from replicate.text.clauses import CONTRASTIVE_CONJUNCTIONS, split_clauses
from replicate.text.hashing import hash_texts
from replicate.text.token_array import TokenArray
from replicate.text.tokenization import tokenize_texts
from replicate.text.vectorizer import ReviewVectorizer

_CONTRAST_PATTERN = rf"(?i)(?:{CONTRASTIVE_CONJUNCTIONS['en']})\b"


class Phrases(NamedTuple):
    """The comma-separated parts of clauses. Each field has a row for each phrase, in the reviews' order."""

    texts: pd.api.extensions.ExtensionArray
    tokens: TokenArray
    vectors: np.ndarray  # from the encoder, with no columns if there is none
    prior_scores: np.ndarray  # 0 without a prior
    is_continuation: np.ndarray  # of the previous phrase's sentence; False without a prior
    review_hashes: np.ndarray
    clause_indices: np.ndarray
    review_indices: np.ndarray

    def select_rows(self, rows: np.ndarray) -> "Phrases":
        """Return the phrases at `rows`, with their clauses and reviews numbered from 0."""
        selection = Phrases(*(field[rows] for field in self))
        return selection._replace(
            clause_indices=pd.factorize(selection.clause_indices)[0],
            review_indices=pd.factorize(selection.review_indices)[0],
        )


def split_phrases(
    texts: pd.Series, language: str, prior: Prior | None, encoder: Encoder | None
) -> tuple[pd.Series, Phrases]:
    """Return the text of each clause, and the phrases."""
    clauses = split_clauses(texts, language, partial(insert_clause_breaks, prior=prior) if prior else None)
    phrase_count = len(clauses.phrases)
    prior_scores = np.zeros(phrase_count)
    is_continuation = np.zeros(phrase_count, bool)
    if prior:
        follows_phrase = np.diff(clauses.review, prepend=-1) == 0
        is_contrast = follows_phrase & clauses.phrases.str.match(_CONTRAST_PATTERN).to_numpy()
        prior_scores = apply_contrast(score_texts(clauses.phrases, prior), np.flatnonzero(is_contrast))
        follows_comma = np.diff(clauses.clause, prepend=-1) == 0
        is_continuation = (
            is_contrast | follows_comma | (follows_phrase & clauses.phrases.str.startswith("and ").to_numpy())
        )
    phrases = Phrases(
        texts=clauses.phrases.array,
        tokens=tokenize_texts(clauses.phrases, language),
        vectors=encoder.encode_texts(clauses.phrases.tolist()) if encoder else np.empty((phrase_count, 0)),
        prior_scores=prior_scores,
        is_continuation=is_continuation,
        review_hashes=hash_texts(texts)[clauses.review],
        clause_indices=clauses.clause,
        review_indices=clauses.review,
    )
    return clauses.text, phrases


def mark_terms(vectorizer: ReviewVectorizer, tokens: TokenArray) -> sparse.csr_matrix:
    """Return phrases by terms, with 1 where the phrase has the term."""
    counts = vectorizer.transform(tokens)
    counts.data = np.ones(counts.nnz)  # `sign` would sort the matrix first
    return counts
