"""The tables of sentiments and of mentions that `Aspects` returns."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from replicate.models.aspects.phrases import Phrases
from replicate.models.aspects.sentiment import convert_to_sentiment


class AspectPredictions(NamedTuple):
    """What `transform` and `mentions` return, and a mask of the reviews that `aspects` counts."""

    sentiments: pd.DataFrame
    mentions: pd.DataFrame
    counted: np.ndarray


def build_mention_table(
    clause_texts: pd.Series,
    phrases: Phrases,
    scores: np.ndarray,
    mentions: sparse.csr_matrix,
    review_labels: pd.Index,
    aspect_names: pd.Index,
) -> pd.DataFrame:
    """Return a row for each clause and aspect, from `mentions`, a matrix of phrases by aspects."""
    phrase_indices, aspect_indices = mentions.nonzero()
    pair_keys = phrases.clause_indices[phrase_indices] * len(aspect_names) + aspect_indices
    _, first_indices, pair_indices = np.unique(pair_keys, return_index=True, return_inverse=True)
    first_phrases = phrase_indices[first_indices]
    columns = {
        "review": review_labels[phrases.review_indices[first_phrases]],
        "aspect": aspect_names[aspect_indices[first_indices]],
        "sentiment": convert_to_sentiment(np.bincount(pair_indices, scores[phrase_indices])),
        "quote": clause_texts.array[phrases.clause_indices[first_phrases]],
    }
    return pd.DataFrame(columns)
