"""The subsets of the LARA corpus that the book studies."""

import numpy as np
import pandas as pd

from replicate.data.duplicates import keep_latest_ratings

#: The counts of ratings 1 to 5 in Kaggle's "TripAdvisor hotel reviews 20k", which the JBNMF paper uses.
KAGGLE_RATING_COUNTS = (1421, 1793, 2184, 6039, 9054)


def sample_like_kaggle(reviews: pd.DataFrame) -> pd.DataFrame:
    """Draw a seeded sample, stratified to have the Kaggle file's count of each rating."""
    shuffled = reviews.iloc[np.random.default_rng(0).permutation(len(reviews))]
    target_counts = shuffled["rating"].map(dict(enumerate(KAGGLE_RATING_COUNTS, start=1)))
    is_selected = shuffled.groupby("rating").cumcount() < target_counts
    return shuffled[is_selected].sort_index().reset_index(drop=True)


def select_named_authors(reviews: pd.DataFrame) -> pd.DataFrame:
    """Select each named author's latest review of each hotel."""
    return keep_latest_ratings(reviews[reviews["user"] != ""]).reset_index(drop=True)


def select_repeat_authors(reviews: pd.DataFrame) -> pd.DataFrame:
    """Select the reviews by named authors who rated two hotels or more."""
    named_reviews = select_named_authors(reviews)
    return named_reviews[named_reviews["user"].duplicated(keep=False)].reset_index(drop=True)
