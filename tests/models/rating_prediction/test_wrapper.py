"""Delegation from Ranker and StarsFromText to the fitted recommender."""

import numpy as np
import pandas as pd
import pytest

import replicate as rp

WRAPPER_CLASSES = [rp.Ranker, rp.StarsFromText]
TOPIC_ATTRIBUTES = ["components_", "topic_proportions_", "words_", "vectorizer_"]


@pytest.fixture(scope="module", params=WRAPPER_CLASSES)
def wrapper(request, reviews):
    return request.param(rp.LDALFM(protocol="paper-steps")).fit(reviews)


@pytest.mark.parametrize("name", ["weights_", "penalties_", "loss_history_", *TOPIC_ATTRIBUTES])
def test_wrapper_exposes_the_fitted_attribute(wrapper, name):
    assert getattr(wrapper, name) is getattr(wrapper.recommender_, name)


def test_wrapper_has_the_ids_of_its_recommender(wrapper):
    pd.testing.assert_index_equal(wrapper.users_, wrapper.recommender_.users_)
    pd.testing.assert_index_equal(wrapper.items_, wrapper.recommender_.items_)


def test_wrapper_delegates_methods(wrapper, reviews):
    recommender = wrapper.recommender_
    np.testing.assert_array_equal(wrapper.predict(reviews), recommender.predict(reviews))
    pd.testing.assert_frame_equal(wrapper.explain(reviews), recommender.explain(reviews))
    pd.testing.assert_frame_equal(wrapper.history(reviews), recommender.history(reviews))
    pd.testing.assert_frame_equal(wrapper.topics(3), recommender.topics(3))


def test_wrapper_supports_the_topic_metrics(wrapper, reviews):
    assert rp.coherence(wrapper, reviews) == rp.coherence(wrapper.recommender_, reviews)
    assert rp.diversity(wrapper) == rp.diversity(wrapper.recommender_)
    assert rp.stability([wrapper, wrapper.recommender_]) == pytest.approx(1)


@pytest.mark.parametrize("wrapper_class", WRAPPER_CLASSES)
def test_wrapper_has_no_topics_if_its_recommender_has_none(wrapper_class, reviews):
    model = wrapper_class(rp.Biases()).fit(reviews)
    assert not any(hasattr(model, name) for name in ["topics", *TOPIC_ATTRIBUTES])


def test_unfitted_wrapper_has_topics_if_its_innermost_recommender_does():
    assert hasattr(rp.Ranker(rp.StarsFromText(rp.LDALFM())), "topics")
    assert not hasattr(rp.Ranker(rp.StarsFromText()), "topics")


def test_ranker_fitted_without_ratings_has_no_rating_model(reviews):
    model = rp.Ranker(rp.LDALFM()).fit(reviews[["user", "item"]])
    assert not hasattr(model, "topics")
    assert not hasattr(model, "weights_")
    for method in (model.predict, model.explain, model.history):
        with pytest.raises(ValueError, match="without ratings"):
            method(reviews)
