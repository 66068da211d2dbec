import numpy as np
import pandas as pd
import pytest

import replicate as rp
from replicate.models.ranking import base


class ConstantScores(base.BaseRanker):
    def _compute_scores(self, history):
        return np.zeros(history.shape)


def test_recommend_breaks_score_ties_by_popularity(train):
    expected = rp.Popularity().fit(train).recommend("u1", 50)["item"]
    pd.testing.assert_series_equal(ConstantScores().fit(train).recommend("u1", 50)["item"], expected)


def test_recommend_many_is_independent_of_the_batch_size(train, monkeypatch):
    model = rp.EASE().fit(train)
    expected = model.recommend_many(model.users_)
    monkeypatch.setattr(base, "MAX_BATCH_SCORES", 3000)
    pd.testing.assert_frame_equal(model.recommend_many(model.users_), expected)


def test_recommend_rejects_an_id_without_its_leading_zeros():
    model = rp.Popularity().fit(pd.DataFrame({"user": ["007", "8"], "item": ["a", "b"]}))
    with pytest.raises(ValueError, match="leading zeros"):
        model.recommend(7)


@pytest.mark.parametrize("model_class", [rp.Popularity, rp.EASE, rp.ChoiceLDALFM, rp.Ranker])
def test_fit_rejects_a_table_without_known_users(model_class, train):
    with pytest.raises(ValueError, match="both a user and an item"):
        model_class().fit(train.assign(user=""))
