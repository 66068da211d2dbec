"""Top-N experiments: NDCG by the length of a user's history, and on cold-start items."""

import numpy as np
import pandas as pd

from replicate.evaluate.metrics import TOP_N, Lists, compute_ndcg
from replicate.evaluate.scoring import compute_ranking_results
from replicate.models.ranking.base import BaseRanker
from replicate.models.ranking.baselines import Popularity
from replicate.study.scenarios import WithTrainingTransform, get_hidden_item_mask

#: For each bin's label, the minimum and maximum number of a user's training reviews.
HISTORY_LENGTH_BINS = {"0": (0, 0), "1": (1, 1), "2–4": (2, 4), "5+": (5, np.inf)}
#: The minimum number of users in a bin for which NDCG is reported.
MIN_BIN_USERS = 10


def _compute_subset_ndcg(rankings: Lists, user_mask: pd.Series) -> float:
    """Return the NDCG of the users in `user_mask`, or NaN if there are fewer than `MIN_BIN_USERS`."""
    if user_mask.sum() < MIN_BIN_USERS:
        return np.nan
    return compute_ndcg(Lists(rankings.hits[user_mask], rankings.relevant[user_mask], np.nan))


def measure_ndcg_by_history(model: BaseRanker, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """Return NDCG in each of `HISTORY_LENGTH_BINS`, as a `measure` for `compare`."""
    rankings = compute_ranking_results(model, train, test)
    history_lengths = train["user"].value_counts().reindex(rankings.relevant.index, fill_value=0)
    return {
        f"ndcg, {label}": _compute_subset_ndcg(rankings, history_lengths.between(min_length, max_length))
        for label, (min_length, max_length) in HISTORY_LENGTH_BINS.items()
    }


def measure_cold_item_ndcg(
    model: WithTrainingTransform, train: pd.DataFrame, test: pd.DataFrame
) -> dict[str, float]:
    """Return NDCG among the items that `hide_item_interactions` selects, as a `measure` for `compare`.

    `new_ndcg` is the model's, `count_ndcg` is that of a ranking by the number of texts, and `random_ndcg`
    is the expected NDCG of a random ranking.
    """
    cold_train = train[get_hidden_item_mask(train, model.random_state)]
    cold_items = cold_train["item"].unique()
    cold_test = test[test["item"].isin(cold_items)]
    # With a distinct user on each row, an item's popularity is its number of texts.
    text_count_ranker = Popularity().fit(cold_train.assign(user="comment " + cold_train.index.astype(str)))

    model_rankings = compute_ranking_results(model.model_, train, cold_test, among=cold_items)
    text_count_rankings = compute_ranking_results(text_count_ranker, train, cold_test, among=cold_items)
    hit_probabilities = model_rankings.relevant / len(cold_items)
    expected_random_hits = pd.DataFrame(dict.fromkeys(range(TOP_N), hit_probabilities))
    return {
        "new_ndcg": compute_ndcg(model_rankings),
        "count_ndcg": compute_ndcg(text_count_rankings),
        "random_ndcg": compute_ndcg(model_rankings._replace(hits=expected_random_hits)),
    }
