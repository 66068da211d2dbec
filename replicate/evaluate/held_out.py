"""Fast model comparisons on one split of a sample. `compare` uses repeated splits."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

import replicate as rp
from replicate.data.splitting import split
from replicate.evaluate.bootstrap import compute_bootstrap_interval
from replicate.models.base import BaseRatingRegressor
from replicate.models.factory import find_recurring_rows, has_tokens
from replicate.models.ranking.interactions import is_relevant

#: The least number of usable reviews for a comparison, and the least number of its test rows.
MIN_REVIEWS = 200
MIN_TEST_ROWS = 20
#: The least number of training texts for LDA-LFM to be compared in place of LFM.
MIN_LDA_LFM_TEXTS = 50
#: The largest samples for the text models and for the recommenders, which bound the fitting time.
MAX_TEXTS = 3000
MAX_RATINGS = 20_000
#: The number of bootstrap resamples. The draw counts take 16 MB for the 4,000 test rows of `MAX_RATINGS`.
RESAMPLE_COUNT = 500
#: The fractions of training, validation and test rows.
SPLIT_FRACTIONS = (0.8, 0, 0.2)

SQUARED_ERROR = "squared error"
HIT_RATE = "share of liked items in the top ten"
MEAN_BASELINE = "Always the mean rating"


def summarize_scores(scores: pd.DataFrame, measure: str, groups: pd.Series | pd.Index) -> pd.DataFrame:
    """Return each model's mean score with a 95% interval, and a verdict against the first model.

    `scores` has a row for each test row and a column for each model. `measure` is `SQUARED_ERROR` or
    `HIT_RATE`. The intervals are from a paired bootstrap that resamples `groups` of rows.
    """
    grouped_scores = scores.groupby(groups)
    group_sums = grouped_scores.sum().to_numpy(float)
    group_sizes = grouped_scores.size().to_numpy()
    sign = 1 if measure == HIT_RATE else -1

    def compute_means_and_gains(draw_counts: np.ndarray) -> np.ndarray:
        means = draw_counts @ group_sums / (draw_counts @ group_sizes)[:, np.newaxis]
        gains = sign * (means - means[:, :1])
        return np.stack([means, gains], axis=1)

    lows, highs = compute_bootstrap_interval(compute_means_and_gains, len(group_sums), RESAMPLE_COUNT)
    mean_low, gain_low = lows
    mean_high, gain_high = highs
    verdicts = np.select([gain_low > 0, gain_high < 0], ["better", "worse"], "no clear difference")
    verdicts[0] = ""
    table = pd.DataFrame(
        {
            "measure": measure,
            "held_out": len(scores),
            "mean": scores.mean(),
            "low": mean_low,
            "high": mean_high,
            "verdict": verdicts,
        }
    )
    return table.rename_axis("model")


def _is_usable_split(train: pd.DataFrame, test: pd.DataFrame) -> bool:
    return len(test) >= MIN_TEST_ROWS and train["rating"].nunique() > 1


def _compute_squared_errors(
    models: Mapping[str, BaseRatingRegressor], train: pd.DataFrame, test: pd.DataFrame
) -> pd.DataFrame:
    errors = {label: model.fit(train).predict(test) - test["rating"] for label, model in models.items()}
    return pd.DataFrame(errors) ** 2


def _compare_text_models(
    rated: pd.DataFrame, topic_model: rp.ConstrainedJBNMF, language: str
) -> pd.DataFrame | None:
    """Compare predictions of a rating from its text, or return None if there are too few texts."""
    texts = rated.loc[has_tokens(rated), ["rating", "text"]]
    if len(texts) < MIN_REVIEWS:
        return None
    sample = texts.sample(min(len(texts), MAX_TEXTS), random_state=0)
    train, _, test = split(sample, shares=SPLIT_FRACTIONS)
    if not _is_usable_split(train, test):
        return None
    models = {
        "Topics": rp.ConstrainedJBNMF(topic_model.n_topics, rho=topic_model.rho_, language=language),
        "All words": rp.BinomialRidge(topic_model.rho_, language=language),
    }
    squared_errors = _compute_squared_errors(models, train, test)
    squared_errors.insert(0, MEAN_BASELINE, (test["rating"] - train["rating"].mean()) ** 2)
    return summarize_scores(squared_errors, SQUARED_ERROR, test.index)


def _split_interactions(rated: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """Split the ratings of a sample of recurring users, or return None if there are too few."""
    if "user" not in rated or "item" not in rated:
        return None
    recurring = rated[find_recurring_rows(rated)]
    if len(recurring) < MIN_REVIEWS:
        return None
    cumulative_counts = recurring["user"].value_counts().sample(frac=1, random_state=0).cumsum()
    sampled_users = cumulative_counts.index[cumulative_counts <= MAX_RATINGS]
    train, _, test = split(recurring[recurring["user"].isin(sampled_users)], shares=SPLIT_FRACTIONS)
    return (train, test) if _is_usable_split(train, test) else None


def _compare_rating_models(train: pd.DataFrame, test: pd.DataFrame, language: str) -> pd.DataFrame:
    """Compare predictions of a rating from its user and item."""
    models: dict[str, BaseRatingRegressor] = {MEAN_BASELINE: rp.Offset(), "User and item biases": rp.Biases()}
    if has_tokens(train).sum() >= MIN_LDA_LFM_TEXTS:
        models["LDA-LFM"] = rp.LDALFM(language=language)
    else:
        models["LFM"] = rp.LFM()
    return summarize_scores(_compute_squared_errors(models, train, test), SQUARED_ERROR, test["user"])


def _compare_rankers(train: pd.DataFrame, test: pd.DataFrame, language: str) -> pd.DataFrame | None:
    """Compare the hit rates of top-10 recommendations, or return None if too few test rows are relevant."""
    relevant = test[is_relevant(test["rating"], train)]
    if len(relevant) < MIN_TEST_ROWS:
        return None
    relevant_pairs = relevant.set_index(["user", "item"]).index
    models = {"The most popular items": rp.Popularity(), "Ranker": rp.Ranker(language=language)}
    hits = {}
    for label, model in models.items():
        recommendations = model.fit(train).recommend_many(relevant["user"])
        hits[label] = relevant_pairs.isin(recommendations.set_index(["user", "item"]).index)
    return summarize_scores(pd.DataFrame(hits, index=relevant.index), HIT_RATE, relevant["user"])


def held_out(
    table: pd.DataFrame, topics: rp.ConstrainedJBNMF | None, language: str
) -> dict[str, pd.DataFrame]:
    """Compare text models, rating predictors and rankers with their baselines, on one split of a sample.

    Parameters
    ----------
    table
        Reviews, from `tokenize`.
    topics
        A `ConstrainedJBNMF` fitted to `table`, whose hyperparameters the text models use. With None, the
        text models are not compared.
    language
        The language of the texts.

    Returns
    -------
    dict
        A table for each comparison that has enough reviews, by title. It has a row for each model, with the
        `measure`, the number of `held_out` rows, the `mean` score, its 95% bootstrap interval, `low` to
        `high`, and a `verdict` against the first row.

    Examples
    --------
    >>> import replicate as rp
    >>> from replicate.evaluate.held_out import held_out
    >>> reviews, _ = rp.simulate_aspects(600)
    >>> table = rp.tokenize(reviews)
    >>> comparisons = held_out(table, rp.ConstrainedJBNMF(6).fit(table), "en")
    >>> comparisons["Stars from the text"][["held_out", "verdict"]]
                            held_out verdict
    model
    Always the mean rating       120
    Topics                       120  better
    All words                    120  better
    """
    rated = table[table["rating"].notna()]
    comparisons = {}
    if topics is not None:
        comparisons["Stars from the text"] = _compare_text_models(rated, topics, language)
    interactions = _split_interactions(rated)
    if interactions is not None:
        train, test = interactions
        comparisons["Stars before the review is written"] = _compare_rating_models(train, test, language)
        comparisons["Lists of items"] = _compare_rankers(train, test, language)
    return {title: comparison for title, comparison in comparisons.items() if comparison is not None}
