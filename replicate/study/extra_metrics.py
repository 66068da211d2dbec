"""Functions for the `measure` parameter of `compare`, in the chapters on rating prediction."""

import numpy as np
import pandas as pd

from replicate.evaluate.topic_metrics import coherence, diversity
from replicate.models.lda import LDA
from replicate.models.rating_prediction.base import Recommender
from replicate.models.rating_prediction.lda_lfm import LDALFM
from replicate.study.scenarios import get_hidden_item_mask

#: For users and for items, each bin's label and its maximum number of training ratings.
RATING_COUNT_BINS = {
    "user": {"0": 0, "1": 1, "2–4": 4, "5+": np.inf},
    "item": {"0–4": 4, "5–19": 19, "20+": np.inf},
}
#: The minimum number of test rows in a bin for which MSE is reported.
MIN_BIN_ROWS = 10


def compute_squared_errors(model: Recommender, reviews: pd.DataFrame) -> pd.Series:
    """Return the squared error of the predicted rating of each row of `reviews`."""
    return (model.predict(reviews) - reviews["rating"]) ** 2


def measure_interaction_std(model: Recommender, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """Return the standard deviation of the interaction term p·q over the test rows, in rating units."""
    factor_terms = model.explain(test).filter(regex="topic|factor")
    return {"p·q": factor_terms.sum(axis=1).std()}


def measure_topic_quality(model: LDALFM, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """Return the standard deviation of p·q, the topics' coherence beside plain LDA's, and their diversity."""
    lda = LDA(random_state=model.random_state).fit(train)
    topic_metrics = {
        "Coherence": coherence(model, test),
        "LDA's coherence": coherence(lda, test),
        "Diversity": diversity(model),
    }
    return measure_interaction_std(model, train, test) | topic_metrics


def measure_mse_by_rating_count(
    model: Recommender, train: pd.DataFrame, test: pd.DataFrame
) -> dict[str, float]:
    """Return the test MSE in each of `RATING_COUNT_BINS` that has at least `MIN_BIN_ROWS` rows."""
    squared_errors = compute_squared_errors(model, test)
    metrics = {}
    for column, upper_bounds in RATING_COUNT_BINS.items():
        rating_counts = test[column].map(train[column].value_counts()).fillna(0)
        bin_labels = pd.cut(rating_counts, [-1, *upper_bounds.values()], labels=list(upper_bounds))
        for label, bin_errors in squared_errors.groupby(bin_labels, observed=True):
            if len(bin_errors) >= MIN_BIN_ROWS:
                metrics[f"mse, {column} with {label}"] = bin_errors.mean()
    return metrics


def measure_hidden_item_mse(model: Recommender, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """Return the test MSE on the items whose training ratings `hide_item_ratings` removes."""
    hidden_test = test[get_hidden_item_mask(test, model.random_state)]
    return {"hidden_mse": compute_squared_errors(model, hidden_test).mean()}


def measure_released_split(model: object, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """Return statistics of the released code's split, whose training rows contain every user."""
    training_fraction = train.attrs["share"]
    return {
        "Reviews per user": len(train) / training_fraction / train["user"].nunique(),
        "Held out at first": train.attrs["held_out_fraction"],
        "Training share": training_fraction,
    }
