"""Preparation of the reviews for a report: one row for each review, with personal data masked."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from replicate.data.duplicates import keep_latest_ratings
from replicate.data.times import parse_times
from replicate.evaluate.review_copies import BLANK_TEXT_HASH, find_first_copies
from replicate.text.hashing import hash_texts
from replicate.text.masking import mask_labels, mask_personal_data
from replicate.text.plain_text import convert_to_plain_text
from replicate.text.token_array import TokenArray


class PreparedReviews(NamedTuple):
    """The distinct reviews, and the groups that list them."""

    reviews: pd.DataFrame  #: with masked plain text, and the display names of each review's first listing
    #: By column: the `id`, `name` and masked `label` of each group that lists a review, indexed by review.
    listings: dict[str, pd.DataFrame]


def _drop_superseded_reviews(reviews: pd.DataFrame, text_hashes: np.ndarray) -> pd.DataFrame:
    """Drop a user's earlier ratings of an item, unless they have another text."""
    is_latest = reviews.index.isin(keep_latest_ratings(reviews).index)
    hashes = pd.Series(text_hashes, index=reviews.index)
    has_new_text = (hashes != BLANK_TEXT_HASH) & ~hashes.isin(hashes[is_latest]) & ~hashes.duplicated()
    return reviews[is_latest | has_new_text]


def _get_item_names(ids: pd.Series, item_names: pd.Series) -> pd.Series:
    """Return each item's name, or its id if it has none. A name that items share is followed by the id."""
    names = item_names.astype("str").replace("", None).groupby(ids).first().drop("", errors="ignore")
    names = names.mask(names.duplicated(keep=False), names + " (" + names.index + ")")
    return ids.map(names).fillna(ids).astype("str")


def _describe_groups(reviews: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the `id`, the `name` and the masked `label` of each row's group."""
    ids = reviews[column].astype("str").fillna("")
    has_names = column == "item" and "item_name" in reviews
    names = _get_item_names(ids, reviews["item_name"]) if has_names else ids
    return pd.DataFrame({"id": ids, "name": names, "label": mask_labels(names)})


def _normalize_columns(reviews: pd.DataFrame) -> pd.DataFrame:
    """Number the rows, parse the times, and add a `rating` column if there is none."""
    if "text" not in reviews:
        raise ValueError(f"The reviews must have a `text` column; got {list(reviews)}.")
    if isinstance(reviews["text"].array, TokenArray):
        raise ValueError("The reviews must have the text as written, not tokenized.")
    reviews = reviews.reset_index(drop=True)
    if "rating" not in reviews:
        reviews["rating"] = np.nan
    if "time" in reviews and not pd.api.types.is_datetime64_any_dtype(reviews["time"]):
        reviews["time"] = parse_times(reviews["time"])
    return reviews


def prepare_reviews(reviews: pd.DataFrame, by: str | None = None) -> PreparedReviews:
    """Keep one row for each review, and mask its text and the names of its item and its `by` group."""
    if by and by not in reviews:
        raise ValueError(f"`by` must name a column; there is no column {by!r}.")
    group_columns = [column for column in dict.fromkeys(["item", by]) if column and column in reviews]
    rows = _normalize_columns(reviews)
    text_hashes = hash_texts(rows["text"])
    first_copies = find_first_copies(rows, text_hashes, group_columns)
    is_first = first_copies == rows.index
    distinct_reviews = _drop_superseded_reviews(rows[is_first], text_hashes[is_first])

    columns = {"text": mask_personal_data(convert_to_plain_text(distinct_reviews["text"]))}
    listings = {}
    for column in group_columns:
        groups = _describe_groups(rows, column)
        if column not in ("rating", "time", "text"):
            columns[column] = groups["label"]
        groups = groups.assign(review=first_copies).drop_duplicates(["review", "label"]).set_index("review")
        listings[column] = groups[groups.index.isin(distinct_reviews.index) & (groups["label"] != "")]
    return PreparedReviews(distinct_reviews.assign(**columns), listings)
