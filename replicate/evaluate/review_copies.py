"""Detection of rows that list the same review, such as under several variants or countries."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from replicate.data.identifiers import encode_id_column, encode_ids
from replicate.io.fields import normalize_name
from replicate.text.hashing import is_long_text

#: The normalized names of a review id's column. A plain "id" is often the product's.
REVIEW_ID_NAMES = ("reviewid", "reviewsid", "commentid", "feedbackid", "responseid")
#: The hash of a text that has only white space.
BLANK_TEXT_HASH = 0
#: A repeat count is systematic if more than this fraction of at least this many distinct reviews have it.
MIN_SYSTEMATIC_FRACTION = 0.5
MIN_SYSTEMATIC_REVIEWS = 5
_CONTENT_KEY = ["text", "rating", "time", "user"]


def is_review_id_column(name: object) -> bool:
    """Return whether `name` is a conventional name for the column of review ids."""
    return normalize_name(str(name)) in REVIEW_ID_NAMES


def _encode_fields(reviews: pd.DataFrame, text_hashes: np.ndarray) -> pd.DataFrame:
    """Return integer codes of the fields that identify a review, with -1 for a missing value."""
    fields = pd.DataFrame(-1, index=reviews.index, columns=["id", "rating", "time"])
    fields["text"] = pd.factorize(text_hashes)[0]
    for column in ("user", "item"):
        fields[column] = encode_id_column(reviews, column)
    for column, values in reviews.filter(["rating", "time"]).items():
        fields[column] = pd.factorize(values)[0]
    if id_column := next(filter(is_review_id_column, reviews), None):
        fields["id"] = encode_ids(reviews[id_column])[0]
    return fields


def _estimate_repeat_counts(fields: pd.DataFrame) -> pd.Series:
    """Return how often the file lists most reviews of each row's item, or else most of all its reviews."""
    sizes = fields.groupby(_CONTENT_KEY)["item"].transform("size")
    distinct_rows = fields.assign(size=sizes).drop_duplicates([*_CONTENT_KEY, "item"])
    file_fractions = distinct_rows["size"].value_counts(normalize=True)
    is_systematic = (
        len(distinct_rows) >= MIN_SYSTEMATIC_REVIEWS and file_fractions.max() > MIN_SYSTEMATIC_FRACTION
    )
    file_count = file_fractions.idxmax() if is_systematic else 1

    frequencies = distinct_rows.groupby(["item", "size"]).size()
    totals = frequencies.groupby("item").transform("sum")
    modes = frequencies[(totals >= MIN_SYSTEMATIC_REVIEWS) & (frequencies > MIN_SYSTEMATIC_FRACTION * totals)]
    item_counts = modes.reset_index("size")["size"]
    return fields["item"].map(item_counts).fillna(file_count).astype(int)


def _build_repeat_keys(fields: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Divide equal rows into sets of the file's repeat count. A short text can also be equal by chance."""
    keys = fields[_CONTENT_KEY].assign(repeat_count=_estimate_repeat_counts(fields))
    keys = keys[keys["repeat_count"] > 1]
    listing_columns = [values for _, values in pd.concat([keys, labels.loc[keys.index]], axis=1).items()]
    occurrences = keys.groupby(listing_columns, dropna=False).cumcount()
    order = pd.DataFrame({"occurrence": occurrences, "item": fields.loc[keys.index, "item"]})
    keys = keys.loc[order.sort_values(["occurrence", "item"]).index]
    return keys.assign(number=keys.groupby(list(keys)).cumcount() // keys["repeat_count"])


def find_first_copies(reviews: pd.DataFrame, text_hashes: np.ndarray, group_columns: list[str]) -> np.ndarray:
    """Return, for each row, the index of the first row of the same review. `reviews` has a `RangeIndex`.

    Rows are the same review if they share:

    - a review id, and the text or the time;
    - a long text and the rating, and the item or the time;
    - a user, a text, the rating and the time; or
    - a text, the rating and the time, up to the number of times that the file repeats most reviews.
    """
    if reviews.empty:
        return np.arange(0)
    fields = _encode_fields(reviews, text_hashes)
    has_id = fields["id"] >= 0
    is_long = is_long_text(text_hashes)
    key_tables = [
        fields.loc[has_id, ["id", "text"]],
        fields.loc[has_id & (fields["time"] >= 0), ["id", "time", "rating"]],
        fields.loc[is_long, ["text", "rating", "item"]],
        fields.loc[is_long, ["text", "rating", "time"]],
        fields.loc[(fields["user"] >= 0) & (text_hashes != BLANK_TEXT_HASH), _CONTENT_KEY],
        _build_repeat_keys(fields, reviews[group_columns]),
    ]
    first_rows = pd.concat(
        keys.assign(row=keys.index).groupby(list(keys))["row"].transform("first") for keys in key_tables
    )
    edges = (first_rows.index.to_numpy(), first_rows.to_numpy())
    graph = sparse.coo_array((np.ones(len(first_rows)), edges), shape=(len(reviews), len(reviews)))
    _, components = connected_components(graph, directed=False)
    _, component_starts = np.unique(components, return_index=True)
    return component_starts[components]
