import numpy as np
import pandas as pd
import pytest
from checks import compute_mse
from sklearn.base import clone

import replicate as rp
from replicate.study.scenarios import get_hidden_item_mask

REVIEWS, TRUTH = rp.simulate(100, 400, 6, feature_effect=0.6)
TRAIN = REVIEWS[~get_hidden_item_mask(REVIEWS, 0)]
NEW_ITEM_REVIEWS = REVIEWS[get_hidden_item_mask(REVIEWS, 0)]
USER_FEATURES = pd.DataFrame({"is_strict": np.arange(62) % 2 == 0}, [f"u{index}" for index in range(62)])


@pytest.fixture(scope="module", params=[rp.LFM, rp.LDAFirst, rp.LDALFM])
def model(request):
    return request.param(item_features=TRUTH.item_features.reset_index()).fit(TRAIN)


def test_item_features_lower_error_on_new_items(model):
    featureless_model = clone(model).set_params(item_features=None).fit(TRAIN)
    assert compute_mse(model, NEW_ITEM_REVIEWS) < 0.9 * compute_mse(featureless_model, NEW_ITEM_REVIEWS)


def test_saved_model_keeps_feature_effects_and_feature_table(model, tmp_path):
    expected = model.predict(NEW_ITEM_REVIEWS)
    model.save(tmp_path / "model")
    loaded_model = rp.load_model(tmp_path / "model")
    np.testing.assert_allclose(loaded_model.predict(NEW_ITEM_REVIEWS), expected)
    np.testing.assert_allclose(loaded_model.fit(TRAIN).predict(NEW_ITEM_REVIEWS), expected)


def test_explain_with_features_sums_to_prediction(model):
    row_sums = model.explain(NEW_ITEM_REVIEWS).sum(axis=1)
    np.testing.assert_allclose(row_sums.clip(1, 5), model.predict(NEW_ITEM_REVIEWS))


def test_user_features_apply_to_users_without_ratings(reviews):
    is_strict = reviews["user"].map(USER_FEATURES["is_strict"])
    table = reviews.assign(rating=(reviews["rating"] - is_strict).clip(lower=1))
    model = rp.LFM(user_features=USER_FEATURES).fit(table)
    strict_rating, lenient_rating = model.predict(pd.DataFrame({"user": ["u60", "u61"], "item": "i1"}))
    assert lenient_rating - strict_rating == pytest.approx(1, abs=0.25)


def test_fit_rejects_feature_table_without_rated_ids(reviews):
    with pytest.raises(ValueError, match="`item_features` has values for none of the rated ids"):
        rp.LFM(item_features=USER_FEATURES).fit(reviews)
