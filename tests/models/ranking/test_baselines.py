import numpy as np
import pytest
from sklearn.linear_model import Ridge

import replicate as rp
from replicate.models.ranking import baselines


def test_popularity_scores_are_interaction_counts(train):
    scores = rp.Popularity().fit(train).recommend(n=10**6).set_index("item")["score"]
    assert scores.to_dict() == train.groupby("item")["user"].nunique().to_dict()


def test_ease_equals_a_ridge_regression_on_the_other_items(train):
    model = rp.EASE(5).fit(train)
    X = model.interactions_.toarray()
    expected = Ridge(5, fit_intercept=False).fit(np.delete(X, 3, axis=1), X[:, 3]).coef_
    np.testing.assert_allclose(model.coef_[:, 3], np.insert(expected, 3, 0), atol=1e-10)


def test_ease_rejects_a_zero_penalty(train):
    with pytest.raises(ValueError, match="positive `reg`; got 0"):
        rp.EASE(0).fit(train)


def test_ease_rejects_too_many_items(train, monkeypatch):
    monkeypatch.setattr(baselines, "MAX_EASE_ITEMS", 10)
    with pytest.raises(ValueError, match="at most 10 items"):
        rp.EASE().fit(train)
