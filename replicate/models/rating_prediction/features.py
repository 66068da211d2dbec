"""Observed attributes of users and items, which predict the prior mean of their biases.

This extends the paper, whose "extra features" are latent: see `n_extra` in `LDALFM`.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from replicate.data.cells import to_text
from replicate.data.identifiers import normalize_ids
from replicate.models.rating_prediction.biases import fit_regularized_biases
from replicate.models.rating_prediction.objective import Ratings, predict_ratings, totals

#: The maximum number of one-hot columns per categorical feature. The rarest categories share one.
MAX_CATEGORIES = 300
#: With fewer rated users or items than this, their features have no effect.
MIN_RATED_IDS = 3
#: The ridge penalties that leave-one-out cross-validation compares.
RIDGE_PENALTIES = np.logspace(-1, 5, 13)
#: Effects are rounded to this many decimals: BLAS results differ between machines, and Adam amplifies that.
EFFECT_DECIMALS = 5


def index_features_by_id(table: pd.DataFrame | None, id_column: str) -> pd.DataFrame:
    """Index `table` by normalised ids, from `id_column` ("user" or "item") if present, else its index."""
    if table is None:
        return pd.DataFrame(index=pd.Index([], dtype="str"))
    if id_column in table:
        table = table.set_index(id_column)
    is_user_table = id_column == "user"
    table = table.set_axis(pd.Index(normalize_ids(table.index.to_series(), is_user_table)))
    table = table[table.index != ""]
    if table.index.has_duplicates:
        duplicate_id = table.index[table.index.duplicated()][0]
        raise ValueError(f"`{id_column}_features` has several rows for the id {duplicate_id!r}.")
    return table


def _encode_numeric(column: pd.Series, is_rated: np.ndarray) -> sparse.csr_array:
    """Return two columns: the standardised values, and an indicator of missing values."""
    values = column.astype(float).replace([np.inf, -np.inf], np.nan)
    rated_values = values[is_rated]
    values = values.clip(rated_values.min(), rated_values.max())  # prevents extrapolation
    standardized = (values - rated_values.mean()) / (rated_values.std() or 1)
    return sparse.csr_array(np.column_stack([standardized.fillna(0), values.isna()]))


def _encode_categorical(column: pd.Series, is_rated: np.ndarray) -> sparse.csr_matrix:
    """Return a one-hot encoding of the categories that occur among the rated ids."""
    from sklearn.preprocessing import OneHotEncoder  # slow to import, and not needed for prediction

    labels = to_text(column).to_frame("label")
    encoder = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=MAX_CATEGORIES)
    return encoder.fit(labels[is_rated]).transform(labels)


def _build_design_matrix(table: pd.DataFrame, is_rated: np.ndarray) -> sparse.csr_array:
    """Encode every column of `table`, with statistics from the rows where `is_rated` is true."""
    blocks = []
    for _, column in table.items():
        encode_column = _encode_numeric if pd.api.types.is_numeric_dtype(column) else _encode_categorical
        blocks.append(encode_column(column, is_rated))
    return sparse.hstack(blocks, format="csr")


def _predict_biases(ratings: Ratings, table: pd.DataFrame, indices: np.ndarray, bias_name: str) -> np.ndarray:
    """Predict the bias `bias_name` of each row of `table`. `indices` gives each rating's row.

    This is a ridge regression of each user's or item's mean residual, weighted by that mean's precision.
    """
    from sklearn.linear_model import RidgeCV  # slow to import, and not needed for prediction

    zero_biases = np.zeros(len(table))
    if table.empty:
        return zero_biases
    sample_weight = ratings.get_sample_weight()
    counts = totals(indices, sample_weight, len(table))
    is_rated = counts > 0
    if table[is_rated].isna().all(axis=None):
        parameter = "user_features" if bias_name == "b_u" else "item_features"
        raise ValueError(f"`{parameter}` has values for none of the rated ids. Index the table by id.")
    if is_rated.sum() < MIN_RATED_IDS:
        return zero_biases

    w, penalties = fit_regularized_biases(ratings)
    residuals = ratings.values - predict_ratings(w | {bias_name: zero_biases}, ratings.pairs)
    rated_counts = counts[is_rated]
    mean_residuals = totals(indices, sample_weight * residuals, len(table))[is_rated] / rated_counts
    precisions = rated_counts / (rated_counts + getattr(penalties, bias_name))

    design = _build_design_matrix(table, is_rated)
    ridge = RidgeCV(RIDGE_PENALTIES, scoring="neg_mean_squared_error")
    effects = ridge.fit(design[is_rated], mean_residuals, sample_weight=precisions).predict(design)
    return (effects - np.average(effects[is_rated], weights=precisions)).round(EFFECT_DECIMALS)


def fit_feature_effects(ratings: Ratings, tables: list[pd.DataFrame]) -> list[np.ndarray]:
    """Return the biases that the features predict: for the users, then for the items.

    `tables` holds the user features and the item features, with a row per user index and per item index.
    """
    user_table, item_table = tables
    user_effects = _predict_biases(ratings, user_table, ratings.pairs.rows, "b_u")
    if not user_table.empty:
        padded_effects = np.append(user_effects, 0)  # index -1, an unknown user, selects the 0
        ratings = replace(ratings, values=ratings.values - padded_effects[ratings.pairs.rows])
    item_effects = _predict_biases(ratings, item_table, ratings.pairs.columns, "b_i")
    return [user_effects, item_effects]
