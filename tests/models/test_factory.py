"""The choice of a default model and of its hyperparameters."""

import numpy as np
import pandas as pd
import pytest

import replicate as rp
from replicate.models.factory import build_model, choose_topic_count, find_recurring_rows


@pytest.fixture(scope="module")
def table(reviews):
    return rp.tokenize(reviews)


def keep_first_ratings(table, rating_count):
    return table.assign(rating=table["rating"].where(np.arange(len(table)) < rating_count))


def test_find_recurring_rows_requires_other_partners_for_both_ids():
    pairs = [("a", "x"), ("a", "y"), ("b", "x"), ("c", "z"), ("c", "z"), ("", "x"), ("", "y")]
    is_recurring = find_recurring_rows(pd.DataFrame(pairs, columns=["user", "item"]))
    assert np.flatnonzero(is_recurring).tolist() == [0]


@pytest.mark.parametrize(("text_count", "expected"), [(30, 2), (200, 5), (1000, 14)])
def test_choose_topic_count_is_bounded_by_the_text_count(table, text_count, expected):
    assert choose_topic_count(table.head(text_count), "en") == expected


def test_choose_topic_count_is_bounded_by_the_vocabulary():
    table = rp.tokenize(pd.DataFrame({"text": ["guitar pedal"] * 1000}))
    assert choose_topic_count(table, "en") == 1


def test_build_model_chooses_a_text_model_without_recurring_ids(table):
    assert type(build_model(table[["text", "rating"]], None, "en")) is rp.ConstrainedJBNMF
    assert type(build_model(table.assign(user=table.index), None, "en")) is rp.ConstrainedJBNMF


def test_build_model_chooses_lda_lfm_with_extra_factors_inside_ranker(table):
    assert repr(build_model(table, None, "en")) == repr(rp.Ranker(rp.LDALFM(n_extra=5)))


def test_build_model_chooses_lfm_inside_ranker_without_text(reviews):
    table = rp.tokenize(reviews.assign(text=""))
    assert repr(build_model(table, None, "en", n_topics=3)) == repr(rp.Ranker(rp.LFM(3)))


@pytest.mark.parametrize(("rating_count", "expected"), [(99, rp.LDALFM), (100, rp.StarsFromText)])
def test_build_model_imputes_ratings_given_enough_rated_texts(table, rating_count, expected):
    model = build_model(keep_first_ratings(table, rating_count), None, "en")
    assert type(model.recommender) is expected


def test_build_model_passes_hyperparameters_to_nested_models(table):
    params = build_model(keep_first_ratings(table, 100), None, "de", n_topics=3, random_state=7).get_params()
    assert params["language"] == params["recommender__reader__language"] == "de"
    assert params["recommender__recommender__language"] == "de"
    assert params["recommender__recommender__n_topics"] == 3
    assert params["random_state"] == params["recommender__random_state"] == 7


@pytest.mark.parametrize(
    ("name", "expected"), [("JBNMF", 3), ("ConstrainedJBNMF", 3), ("LDALFM", 5), ("ChoiceLDALFM", 50)]
)
def test_build_model_adapts_the_topic_count_of_text_models_only(table, name, expected):
    assert build_model(table.head(120), name, "en", n_topics=None).n_topics == expected


def test_build_model_prefers_an_explicit_topic_count(table):
    assert build_model(table, "JBNMF", "en", n_topics=20).n_topics == 20


def test_build_model_rejects_an_unregistered_name(table):
    with pytest.raises(ValueError, match="got 'split'"):
        build_model(table, "split", "en")
