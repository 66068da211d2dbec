"""The top-N selection, and the argument handling that all recommenders inherit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import replicate as rp
from replicate.models.registry import MODELS, get_model_class
from replicate.models.top_n import BaseTopNRecommender, parse_new_ratings, select_top_items

KNOWN_ITEMS = pd.Index(["a", "7", "b"], dtype="str")


@pytest.fixture(scope="module")
def model(reviews):
    return rp.Biases().fit(reviews)


@given(st.integers(0, 10**6), st.integers(0, 4), st.integers(1, 9))
def test_select_top_items_equals_a_stable_sort(seed, row_count, n):
    scores = np.random.default_rng(seed).choice([-np.inf, -1.0, 0.0, 2.0], size=(row_count, 7))
    expected = [
        (row, item, scores[row, item])
        for row in range(row_count)
        for item in np.argsort(-scores[row], kind="stable")[:n]
        if np.isfinite(scores[row, item])
    ]
    assert list(zip(*select_top_items(scores, n), strict=True)) == expected


def test_parse_new_ratings_indexes_known_items_and_averages_equal_ids():
    new_ratings = parse_new_ratings({"b": None, 7: 2, "7.0": 5, "unknown": 1}, KNOWN_ITEMS, (1, 5))
    pd.testing.assert_series_equal(new_ratings, pd.Series({1: 3.5, 2: np.nan}), check_index_type=False)


def test_parse_new_ratings_accepts_1_to_5_on_a_narrower_scale():
    assert parse_new_ratings({"a": 1, "b": 5}, KNOWN_ITEMS, (3, 4)).tolist() == [1, 5]


def test_all_recommenders_share_one_implementation():
    for model_class in map(get_model_class, MODELS):
        if hasattr(model_class, "recommend"):
            assert model_class.recommend is BaseTopNRecommender.recommend
            assert model_class.recommend_many is BaseTopNRecommender.recommend_many


def test_recommend_treats_a_string_as_one_candidate(model):
    assert list(model.recommend(among="i10")["item"]) == ["i10"]


def test_recommend_treats_no_user_as_an_unknown_user(model):
    pd.testing.assert_frame_equal(model.recommend(), model.recommend("unknown user"))


def test_recommend_breaks_rating_ties_by_item_order(reviews):
    model = rp.Offset().fit(reviews)
    assert list(model.recommend(n=5)["item"]) == list(model.items_[:5])


def test_recommend_rejects_both_user_and_ratings(model):
    with pytest.raises(ValueError, match="either `user` or `ratings`"):
        model.recommend("u1", ratings={"i1": 5})


def test_recommend_rejects_a_non_positive_n(model):
    with pytest.raises(ValueError, match="n == 0"):
        model.recommend("u1", n=0)


def test_recommend_many_accepts_an_iterator(model):
    expected = model.recommend_many(["u2", "u1"])
    pd.testing.assert_frame_equal(model.recommend_many(iter(["u2", "u1"])), expected)


def test_recommend_many_rejects_one_string(model):
    with pytest.raises(ValueError, match="not one string"):
        model.recommend_many("u1")
