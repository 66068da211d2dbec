import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from replicate.models.ranking.interactions import build_interactions, is_relevant


@given(st.integers(0, 10**6))
def test_build_interactions_keeps_the_latest_rated_or_else_unrated_review(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "user": rng.integers(-1, 3, 40),
            "item": rng.integers(-1, 3, 40),
            "rating": rng.choice([np.nan, np.nan, 4], 40),
            "time": rng.integers(3, size=40),
        }
    )
    table["is_rated"] = table["rating"].notna()
    with_item = table.query("item >= 0")
    by_precedence = with_item.query("user >= 0").sort_values(["is_rated", "time"], kind="stable")
    latest_rows = by_precedence.drop_duplicates(["user", "item"], keep="last").index
    anonymous_rows = with_item.query("user < 0 and is_rated").index
    interactions = build_interactions(table, table["user"].to_numpy(), table["item"].to_numpy(), (1, 5))
    assert interactions.rows.tolist() == sorted([*latest_rows, *anonymous_rows])


def test_build_interactions_gives_an_unknown_time_the_median():
    table = pd.DataFrame({"rating": 5.0, "time": pd.to_datetime(["1970-01-02", None, "1970-01-06"])})
    interactions = build_interactions(table, np.arange(3), np.arange(3), (1, 5))
    np.testing.assert_allclose(interactions.days, [1, 3, 5])
    np.testing.assert_allclose(interactions.time_quantiles, [1 / 6, 1 / 2, 5 / 6])


def test_is_relevant_starts_at_4_of_5_even_without_low_training_ratings():
    train = pd.DataFrame({"rating": [3.0, 5.0]})
    assert is_relevant(pd.Series([3, 4, 5, np.nan]), train).tolist() == [False, True, True, False]


def test_is_relevant_accepts_every_row_without_training_ratings():
    assert is_relevant(pd.Series([1, np.nan]), pd.DataFrame({"user": ["a"]})).all()
