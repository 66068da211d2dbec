"""Selection and validation of the reviews that `Aspects` learns from."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from replicate.data.identifiers import encode_ids
from replicate.models.aspects.phrases import Phrases

MIN_TEXTS = 30  # distinct texts, below which a fit is refused
MAX_TRAINING_TEXTS = 30_000
MIN_DISCOVERY_REVIEWS = 400  # up to which copies of texts also count as evidence for an aspect
#: A text with more phrases than this offset plus this multiple of the median would dominate the fit.
MAX_LENGTH_OFFSET = 100
MAX_LENGTH_MULTIPLE = 50


class InsufficientDataError(ValueError):
    """The reviews are too few, or too alike, to learn aspects from."""


class TrainingSample(NamedTuple):
    """One review for each distinct text, and which reviews are counted."""

    rows: np.ndarray
    ratings: np.ndarray  # the mean over each text's copies, or all NaN if there are too few to learn from
    discovery_rows: np.ndarray  # `rows`, and some copies if the distinct texts are few
    is_counted: np.ndarray  # for each row of the table


def encode_items(reviews: pd.DataFrame) -> np.ndarray:
    """Return an integer for each review's item. Each review of an unknown item gets its own."""
    item_indices = encode_ids(reviews["item"])[0] if "item" in reviews else np.full(len(reviews), -1)
    return np.where(item_indices < 0, -1 - np.arange(len(reviews)), item_indices)


def _group_copies(reviews: pd.DataFrame) -> pd.DataFrame:
    """Return each distinct text's first row and mean rating, in the pseudo-random order of their hashes."""
    return reviews.groupby("hash").agg({"row": "first", "rating": "mean"})


def select_training_sample(phrases: Phrases, ratings: np.ndarray, requires_ratings: bool) -> TrainingSample:
    """Select at most MAX_TRAINING_TEXTS distinct texts: the rated ones, if they are enough to learn from."""
    hashes = np.zeros(len(ratings), np.uint64)
    hashes[phrases.review_indices] = phrases.review_hashes
    reviews = pd.DataFrame({"row": np.arange(len(ratings)), "hash": hashes, "rating": ratings})
    is_counted = np.bincount(phrases.review_indices, phrases.tokens.lengths, len(ratings)) > 0
    texts = _group_copies(reviews[is_counted & ~np.isnan(ratings)])
    if len(texts) >= MIN_TEXTS and texts["rating"].nunique() > 1:
        is_counted &= ~np.isnan(ratings)
    elif requires_ratings:
        raise InsufficientDataError(
            f"Without the English prior, Aspects.fit requires at least {MIN_TEXTS} distinct texts whose "
            f"ratings vary; got {len(texts)}, with {texts['rating'].nunique()} distinct ratings."
        )
    else:
        texts = _group_copies(reviews[is_counted]).assign(rating=np.nan)
    if len(texts) < MIN_TEXTS:
        raise InsufficientDataError(
            f"Aspects.fit requires at least {MIN_TEXTS} distinct texts; got {len(texts)}."
        )
    lengths = np.bincount(phrases.review_indices)[texts["row"]]
    texts = texts[lengths <= MAX_LENGTH_OFFSET + MAX_LENGTH_MULTIPLE * np.median(lengths)]
    texts = texts.head(MAX_TRAINING_TEXTS).sort_values("row")
    copies = reviews[is_counted & np.isin(hashes, texts.index)]
    discovery_rows = (
        copies.groupby("hash").head(max(MIN_DISCOVERY_REVIEWS // len(texts), 1))["row"].to_numpy()
    )
    return TrainingSample(texts["row"].to_numpy(), texts["rating"].to_numpy(), discovery_rows, is_counted)
