"""What a fitted model keeps of its reviews, so that it can estimate the effects again after a merge."""

from typing import TypedDict

import numpy as np
import pandas as pd
from scipy import sparse

from replicate.models.aspects.effects import RatedReviews, estimate_effects
from replicate.models.aspects.phrases import Phrases
from replicate.models.aspects.sentiment import aggregate_by_review, convert_to_sentiment


class TrainingMentions(TypedDict):
    """A row for each phrase that mentions a cluster, and for each counted review. It has no text or id."""

    mentions: sparse.csr_array  # phrases by selected clusters
    scores: np.ndarray
    review_indices: np.ndarray
    reviews: dict[str, np.ndarray]  # the fields of `RatedReviews`


def collect_training_mentions(
    phrases: Phrases,
    scores: np.ndarray,
    mentions: sparse.csr_matrix,
    is_other_subject: np.ndarray,
    reviews: pd.DataFrame,
) -> TrainingMentions:
    """Collect the mentions in the counted `reviews`: their `rating` and `item` index, by row number."""
    review_indices = reviews.index.get_indexer(phrases.review_indices)
    is_counted = review_indices >= 0
    rows = is_counted & (mentions.getnnz(axis=1) > 0)
    other_rows = is_counted & ~rows & is_other_subject
    hashes = np.zeros(len(reviews), np.uint64)
    hashes[review_indices[is_counted]] = phrases.review_hashes[is_counted]
    rated_reviews = RatedReviews(
        ratings=reviews["rating"].to_numpy(),
        other_sentiments=convert_to_sentiment(
            np.bincount(review_indices[other_rows], scores[other_rows], len(reviews))
        ),
        item_indices=pd.factorize(reviews["item"])[0],
        text_indices=reviews.groupby([hashes, "rating"], dropna=False).ngroup().to_numpy(),
    )
    return TrainingMentions(
        mentions=sparse.csr_array(mentions[rows], dtype=bool),
        scores=scores[rows],
        review_indices=review_indices[rows].astype(np.int32),
        reviews=rated_reviews._asdict(),
    )


def summarize_mentions(
    training: TrainingMentions, cluster_aspects: sparse.csr_matrix, has_signal: bool
) -> dict[str, np.ndarray]:
    """Return the numeric columns of `Aspects.aspects`, for a mask of the selected clusters by aspects."""
    reviews = RatedReviews(**training["reviews"])
    mentions = training["mentions"] @ cluster_aspects
    sentiments = aggregate_by_review(
        mentions, training["scores"], training["review_indices"], len(reviews.ratings)
    )
    return estimate_effects(sentiments, reviews if has_signal else None)
