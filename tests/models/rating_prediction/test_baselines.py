import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import replicate as rp


def test_baseline_equals_group_means(reviews):
    ratings = reviews["rating"]
    user_means = ratings.groupby(reviews["user"]).transform("mean")
    item_means = ratings.groupby(reviews["item"]).transform("mean")
    expected = (user_means + item_means - ratings.mean()).clip(1, 5)
    np.testing.assert_allclose(rp.Baseline().fit(reviews).predict(reviews), expected)


def test_biases_equal_weighted_ridge_regression(reviews):
    table = reviews.assign(user=reviews["user"].mask(reviews.index % 7 == 0, ""))
    sample_weight = np.random.default_rng(0).uniform(0.2, 2, len(table))
    # Dividing a column by √λ is equivalent to penalising its coefficient by λ.
    user_columns = pd.get_dummies(table["user"]).drop(columns="") / np.sqrt(4)
    item_columns = pd.get_dummies(table["item"]) / np.sqrt(9)
    design = np.hstack([user_columns, item_columns])
    expected = Ridge(1.0).fit(design, table["rating"], sample_weight / sample_weight.mean()).predict(design)
    model = rp.Biases(reg_user=4, reg_item=9).fit(table, sample_weight=sample_weight)
    np.testing.assert_allclose(model.predict(table), expected, atol=2e-3)


@pytest.mark.parametrize("n_users", [500, 15_000])
def test_empirical_bayes_recovers_true_penalties(n_users):
    rng = np.random.default_rng(0)
    users = rng.integers(n_users, size=20_000)
    items = rng.integers(800, size=20_000)
    user_biases = rng.normal(0, np.sqrt(1 / 2), n_users)
    item_biases = rng.normal(0, np.sqrt(1 / 10), 800)
    ratings = user_biases[users] + item_biases[items] + rng.normal(size=20_000)
    model = rp.Biases(scale=(-9, 9)).fit(pd.DataFrame({"user": users, "item": items, "rating": ratings}))
    assert model.penalties_["b_u"] == pytest.approx(2, rel=0.25)
    assert model.penalties_["b_i"] == pytest.approx(10, rel=0.25)
