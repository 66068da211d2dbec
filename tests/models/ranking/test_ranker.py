import numpy as np
import pandas as pd
import pytest

import replicate as rp


@pytest.fixture(scope="module")
def shop_ranker():
    """A Ranker for four items, of which "pedal" has a text but no user or rating."""
    rows = [
        ("u0", "amp", 5.0, "guitar loud valve"),
        ("u1", "pan", 5.0, "oven steel"),
        ("u2", "pan", 5.0, "oven steel"),
        ("u3", "pot", 5.0, "oven steel lid"),
        ("", "pedal", np.nan, "guitar valve"),
    ]
    return rp.Ranker().fit(pd.DataFrame(rows, columns=["user", "item", "rating", "text"]))


@pytest.mark.parametrize("arguments", [{"user": "u0"}, {"ratings": {"amp": 5}}], ids=str)
def test_recommend_finds_and_explains_an_item_with_only_text(shop_ranker, arguments):
    recommendations = shop_ranker.recommend(**arguments)
    assert list(recommendations) == ["item", "rating", "score", "why"]
    assert list(recommendations["item"]) == ["pedal", "pan", "pot"]
    assert list(recommendations["why"]) == ["reviewed amp; both: guitar, valve", "popular", "popular"]


def test_recommend_lowers_the_score_after_a_low_rating(shop_ranker):
    score_after_low_rating = shop_ranker.recommend(ratings={"amp": 1})["score"][0]
    score_after_high_rating = shop_ranker.recommend(ratings={"amp": 5})["score"][0]
    assert score_after_low_rating < score_after_high_rating / 2


def test_recommend_scores_a_new_user_as_a_known_user_with_the_same_ratings(train):
    model = rp.Ranker().fit(train.drop(columns=["text", "time"]))
    ratings = train[train["user"] == "u1"].set_index("item")["rating"].to_dict()
    pd.testing.assert_frame_equal(model.recommend(ratings=ratings), model.recommend("u1"), atol=2e-3)


def test_recommend_many_takes_ratings_from_the_recommender(train):
    recommendations = rp.Ranker(rp.LDALFM()).fit(train).recommend_many(["u1", "u2"])
    np.testing.assert_allclose(recommendations["rating"], rp.LDALFM().fit(train).predict(recommendations))


def test_recommend_gives_nan_ratings_without_training_ratings(train):
    ratings = rp.Ranker().fit(train[["user", "item"]]).recommend("u1")["rating"]
    assert ratings.isna().sum() == 10


def test_recommend_many_prefers_highly_rated_items_to_equally_popular_ones():
    items = np.random.default_rng(0).integers(40, size=4000)
    table = pd.DataFrame({"user": np.arange(4000) // 4, "item": items, "rating": np.where(items % 2, 5, 1)})
    recommended_items = rp.Ranker().fit(table).recommend_many(range(50))["item"].astype(int)
    assert len(recommended_items) == 500
    assert (recommended_items % 2 == 1).all()


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_fit_treats_unix_times_as_dates(ranker, train, unit):
    unix_times = train["time"].dt.as_unit(unit).astype(int)
    model = rp.Ranker().fit(train.assign(time=unix_times))
    pd.testing.assert_frame_equal(model.recommend("u1"), ranker.recommend("u1"))
