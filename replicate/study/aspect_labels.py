"""Evaluation of `Aspects` against the sentence labels of OATS."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from replicate.datasets.loading import load_dataset
from replicate.models.aspects.prior import PRIOR_DOMAINS

HOTEL_SEED_WORDS = {
    "price": ["price", "value", "expensive"],
    "cleanliness": ["clean", "dirty", "stain"],
    "service": ["staff", "service", "reception"],
    "location": ["location", "walk", "neighborhood"],
    "food": ["food", "breakfast", "restaurant"],
    "room": ["room", "bed", "bathroom"],
}
#: A hotel category belongs to the first aspect whose pattern it matches.
HOTEL_CATEGORY_PATTERNS = {
    "price": "#PRICES",
    "cleanliness": "#CLEANLINESS",
    "service": "^SERVICE",
    "location": "^LOCATION",
    "food": "^FOOD_DRINKS",
    "room": "^ROOM",
}
#: The number of final letters by which a review is recognised in another corpus.
MATCHING_SUFFIX_LENGTH = 60
#: The number of final characters that are searched for those letters.
_SEARCHED_SUFFIX_LENGTH = 200


def _extract_suffixes(texts: pd.Series) -> pd.Series:
    letters = texts.str[-_SEARCHED_SUFFIX_LENGTH:].str.lower().str.replace("[^a-z]", "", regex=True)
    return letters.str[-MATCHING_SUFFIX_LENGTH:]


def drop_oats_hotels(reviews: pd.DataFrame) -> pd.DataFrame:
    """Drop the reviews that are also among the labelled hotel reviews of OATS."""
    oats_suffixes = _extract_suffixes(load_dataset("oats/hotels")["text"])
    return reviews[~_extract_suffixes(reviews["text"]).isin(oats_suffixes)]


def exclude_domain(domain: str) -> list[str]:
    """Return the `prior_domains` of a prior that has not seen `domain`."""
    return [other for other in PRIOR_DOMAINS if other != domain]


def split_halves(reviews: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the development half and the test half, which have alternate rows."""
    return reviews.iloc[::2], reviews.iloc[1::2]


def list_sentences(oats_reviews: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each sentence, with its `text` and its `opinions`."""
    rows = [
        {"text": sentence, "opinions": [opinion for opinion in opinions if opinion["sentence"] == index]}
        for text, opinions in zip(oats_reviews["text"], oats_reviews["opinions"], strict=True)
        for index, sentence in enumerate(text.split("\n"))
    ]
    return pd.DataFrame(rows)


def compute_polarity_auc(sentences: pd.DataFrame, scores: pd.Series) -> float:
    """Return the AUC of `scores` on the sentences that have positive or negative opinions, but not both."""
    polarities = sentences["opinions"].map(lambda opinions: {opinion["polarity"] for opinion in opinions})
    is_positive = polarities.map(lambda labels: "Positive" in labels)
    is_negative = polarities.map(lambda labels: "Negative" in labels)
    is_scored = is_positive != is_negative
    return float(roc_auc_score(is_positive[is_scored], scores[is_scored]))


def score_hotel_complaints(sentences: pd.DataFrame, is_complaint: pd.DataFrame) -> pd.Series:
    """Return the micro-averaged precision, recall and F1 of a mask of sentences by hotel aspects."""
    opinions = sentences["opinions"].explode().dropna()
    categories = opinions.str["category"][opinions.str["polarity"] == "Negative"]
    matches = [categories.str.contains(pattern) for pattern in HOTEL_CATEGORY_PATTERNS.values()]
    aspects = np.select(matches, list(HOTEL_CATEGORY_PATTERNS), "other")
    labels = pd.crosstab(categories.index, aspects).reindex_like(is_complaint) > 0
    scores = precision_recall_fscore_support(labels, is_complaint, average="micro")
    return pd.Series(scores[:3], ["Precision", "Recall", "F1"])
