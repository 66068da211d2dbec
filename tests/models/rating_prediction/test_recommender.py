"""The `Recommender` base class: fold-in, memory use and id handling."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import replicate as rp

USER = "u1"


def predict_unrated_items(model, **user_or_ratings):
    """Return the predicted rating of every item that the user has not rated, indexed by item id."""
    recommendations = model.recommend(n=len(model.items_), **user_or_ratings)
    return recommendations.set_index("item")["rating"].sort_index()


@pytest.fixture(scope="module")
def user_ratings(sparse_data):
    return sparse_data.train[sparse_data.train["user"] == USER].set_index("item")["rating"]


@pytest.fixture(scope="module")
def model_with_user(sparse_data):
    return rp.LDALFM().fit(sparse_data.train)


@pytest.fixture(scope="module")
def model_without_user(sparse_data):
    """A model fitted to USER's texts but not to USER's id or ratings."""
    train = sparse_data.train
    is_other_user = train["user"] != USER
    anonymized = train.assign(
        user=train["user"].where(is_other_user, ""), rating=train["rating"].where(is_other_user)
    )
    return rp.LDALFM().fit(anonymized)


def test_fold_in_of_training_ratings_matches_fitted_user(model_with_user, user_ratings):
    predictions = predict_unrated_items(model_with_user, ratings=user_ratings.to_dict())
    expected = predict_unrated_items(model_with_user, user=USER)
    assert predictions.index.equals(expected.index)
    assert (predictions - expected).abs().mean() < 0.03
    assert (predictions - predict_unrated_items(model_with_user)).abs().mean() > 0.03


def test_fold_in_of_new_user_approximates_refit(model_with_user, model_without_user, user_ratings):
    assert USER not in model_without_user.users_
    expected = predict_unrated_items(model_with_user, user=USER)
    predictions = predict_unrated_items(model_without_user, ratings=user_ratings.to_dict())
    unpersonalized = predict_unrated_items(model_without_user)
    assert (predictions - expected).abs().mean() < 0.5 * (unpersonalized - expected).abs().mean()


def test_fold_in_equals_ridge_regression_with_items_fixed(model_without_user, user_ratings):
    model = model_without_user
    w = model.weights_
    penalties = np.append(model.penalties_["b_u"], model.penalties_["p"])
    features = np.column_stack([np.ones(len(model.items_)), w["q"]]) / np.sqrt(penalties)
    design = pd.DataFrame(features, model.items_)
    item_terms = pd.Series(w["alpha"] + w["b_i"], model.items_)
    rated_items = user_ratings.index
    ridge = Ridge(1.0, fit_intercept=False).fit(
        design.loc[rated_items], user_ratings - item_terms[rated_items]
    )
    expected = (item_terms + ridge.predict(design)).clip(1, 5).drop(rated_items).sort_index()
    np.testing.assert_allclose(predict_unrated_items(model, ratings=user_ratings.to_dict()), expected)


def test_fold_in_rejects_ratings_of_only_unknown_items(model_with_user):
    with pytest.raises(ValueError, match="none of the rated items"):
        model_with_user.recommend(ratings={"unknown item": 5})


@pytest.mark.parametrize("model_class", [rp.LFM, rp.LDAFirst, rp.LDALFM])
def test_fold_in_with_disabled_factors_changes_only_user_bias(shuffled_reviews, model_class):
    model = model_class().fit(shuffled_reviews)
    assert np.isinf(model.penalties_["p"]).all()
    after_high_ratings = model.recommend(ratings={"i1": 5, "i2": 5})
    after_low_ratings = model.recommend(ratings={"i1": 1, "i2": 1})
    assert after_high_ratings["item"].equals(after_low_ratings["item"])
    differences = after_high_ratings["rating"] - after_low_ratings["rating"]
    assert (differences > 0).all()
    np.testing.assert_allclose(differences, differences.mean())


def test_recommend_memory_is_linear_in_item_count():
    ids = np.arange(100_000)
    reviews = pd.DataFrame({"user": ids, "item": ids, "rating": 1 + ids % 5})
    model = rp.LFM(protocol="paper-steps").fit(reviews)
    model.recommend(0)  # excludes one-time allocations from the measurement
    tracemalloc.start()
    model.recommend(1)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 10 * np.zeros(len(ids)).nbytes


@pytest.fixture
def model_with_string_ids():
    return rp.Biases().fit(pd.DataFrame({"user": ["007", "8"], "item": ["1", "2"], "rating": [1, 5]}))


def test_predict_matches_integer_ids_to_string_ids(model_with_string_ids):
    integer_ids = pd.DataFrame({"user": [8, 9], "item": [1, 3]})
    expected = model_with_string_ids.predict(integer_ids.astype(str))
    np.testing.assert_array_equal(model_with_string_ids.predict(integer_ids), expected)


def test_predict_rejects_ids_without_their_leading_zeros(model_with_string_ids):
    with pytest.raises(ValueError, match="leading zeros"):
        model_with_string_ids.predict(pd.DataFrame({"user": [7], "item": [1]}))
