"""Selection and construction of a default model for a tokenized table of reviews."""

import numpy as np
import pandas as pd

from replicate.data.identifiers import encode_id_column
from replicate.models.base import BaseReviewEstimator
from replicate.models.registry import get_model_class
from replicate.text.vectorizer import ReviewVectorizer

MAX_TOPICS = 14  # the default topic count of a text model, if the corpus is large enough
MIN_TEXTS_PER_TOPIC = 40  # bounds the topic count by the number of texts
MIN_TOPICS_FOR_FEW_TEXTS = 2  # the number of texts never bounds the topic count below this
MIN_WORDS_PER_TOPIC = 4  # bounds the topic count by the vocabulary size
MIN_RECURRING_FRACTION = 0.1  # of the rows of a table with text, for Ranker to be the default model
MIN_RATED_TEXTS_TO_IMPUTE = 100  # for StarsFromText to be the default rating model
EXTRA_FACTOR_COUNT = 5  # factors for preferences that the text does not show; tuning disables useless ones


def has_tokens(table: pd.DataFrame) -> np.ndarray:
    """Return whether each row of a tokenized table has at least one token."""
    return table["text"].array.lengths > 0


def find_recurring_rows(table: pd.DataFrame) -> np.ndarray:
    """Return whether each row's user has at least two items, and its item at least two users."""
    pairs = pd.DataFrame({column: encode_id_column(table, column) for column in ("user", "item")})
    distinct_pairs = pairs[(pairs >= 0).all(axis=1)].drop_duplicates()
    is_recurring = np.ones(len(table), bool)
    for column, indices in distinct_pairs.items():
        repeated_indices = indices[indices.duplicated()]
        is_recurring &= pairs[column].isin(repeated_indices).to_numpy()
    return is_recurring


def choose_topic_count(table: pd.DataFrame, language: str) -> int:
    """Return `MAX_TOPICS`, or fewer if the table has few texts or a small vocabulary."""
    vocabulary_size = len(ReviewVectorizer(language=language).fit(table).words_)
    vocabulary_limit = vocabulary_size // MIN_WORDS_PER_TOPIC
    text_limit = max(has_tokens(table).sum() // MIN_TEXTS_PER_TOPIC, MIN_TOPICS_FOR_FEW_TEXTS)
    return int(np.clip(min(text_limit, vocabulary_limit), 1, MAX_TOPICS))


def choose_model_name(table: pd.DataFrame) -> str:
    """Choose Ranker if users and items recur or there is no text, and otherwise a text model."""
    if "user" not in table or "item" not in table:
        return "ConstrainedJBNMF"
    if not has_tokens(table).any() or find_recurring_rows(table).mean() >= MIN_RECURRING_FRACTION:
        return "Ranker"
    return "ConstrainedJBNMF"


def choose_rating_model_name(table: pd.DataFrame) -> str:
    """Choose the model that predicts ratings inside Ranker."""
    has_text = has_tokens(table)
    if not has_text.any():
        return "LFM"
    is_rated = table["rating"].notna().to_numpy()
    has_unrated_texts = (has_text & ~is_rated).any()
    has_enough_rated_texts = (has_text & is_rated).sum() >= MIN_RATED_TEXTS_TO_IMPUTE
    if has_unrated_texts and has_enough_rated_texts and table["rating"].nunique() > 1:
        return "StarsFromText"
    return "LDALFM"


def build_model(
    table: pd.DataFrame, name: str | None, language: str, **params: object
) -> BaseReviewEstimator:
    """Build an unfitted model for a tokenized table.

    Parameters
    ----------
    table
        The tokenized reviews.
    name
        The name of a registered model class. None chooses one from the table.
    language
        The language of the texts.
    **params
        Hyperparameters for the model and its nested models. Each model ignores those that are None or that
        it does not have. `n_topics` also sets `n_factors`.
    """
    name = name or choose_model_name(table)
    model = get_model_class(name)()
    if name == "Ranker":
        rating_model_name = choose_rating_model_name(table)
        params["recommender"] = build_model(
            table, rating_model_name, language, n_extra=EXTRA_FACTOR_COUNT, **params
        )
    elif name == "StarsFromText":
        params["recommender"] = build_model(table, "LDALFM", language, **params)
        params["reader"] = get_model_class("BinomialRidge")(language=language)
    elif "n_topics" in model.get_params() and "user" not in model.fit_columns:  # a topic model of texts alone
        model.set_params(n_topics=choose_topic_count(table, language))

    params["language"] = language
    params["n_factors"] = params.get("n_topics")
    accepted_names = model.get_params()
    accepted_params = {key: value for key, value in params.items() if key in accepted_names}
    return model.set_params(**{key: value for key, value in accepted_params.items() if value is not None})
