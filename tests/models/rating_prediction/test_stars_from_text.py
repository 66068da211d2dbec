import numpy as np
import pandas as pd
from checks import compute_mse

import replicate as rp
from replicate.study.scenarios import get_hidden_item_mask, hide_item_ratings


def test_stars_from_text_predicts_items_with_only_unrated_reviews():
    reviews, _ = rp.simulate(200, 300, 15, feature_effect=0.6, opinions=0.3)
    train, _, test = rp.split(reviews)
    partly_unrated = hide_item_ratings(train, 0)
    test = test[get_hidden_item_mask(test, 0)]
    baseline_mse = compute_mse(rp.Biases().fit(partly_unrated), test)
    imputed_mse = compute_mse(rp.StarsFromText(rp.Biases()).fit(partly_unrated), test)
    oracle_mse = compute_mse(rp.Biases().fit(train), test)
    assert baseline_mse - imputed_mse > 0.7 * (baseline_mse - oracle_mse) > 0


def test_stars_from_text_keeps_observed_rating_over_later_unrated_review(reviews):
    unrated = reviews.head(100).assign(rating=np.nan, text="awful", time=pd.Timestamp("2030"))
    model = rp.StarsFromText(rp.Biases()).fit(pd.concat([reviews, unrated]))
    np.testing.assert_allclose(model.predict(reviews), rp.Biases().fit(reviews).predict(reviews))
