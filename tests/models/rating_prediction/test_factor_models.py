"""LFM, LDAFirst and LDA-LFM, under the default protocol and the paper's."""

import numpy as np
import pandas as pd
import pytest
from checks import compute_mse
from sklearn.base import clone

import replicate as rp
from replicate.evaluate.topic_metrics import match_topics
from replicate.study.scenarios import shuffle_item_texts

#: For each parameter of LDALFM that is not tested separately, a value other than the reference model's.
PARAMETER_CHANGES = {
    "n_topics": 3,
    "n_extra": 2,
    "reg": 9,
    "reg_extra": 5,
    "mu": 0.1,
    "kappa": 2,
    "protocol": "paper-rounds",
    "learning_rate": 0.03,
    "max_words": 20,
    "language": "de",
    "user_features": pd.DataFrame({"age": np.arange(60)}, [f"u{index}" for index in range(60)]),
    "item_features": pd.DataFrame({"price": np.arange(150) % 7}, [f"i{index}" for index in range(150)]),
    "random_state": 1,
}


@pytest.fixture(scope="module")
def lda_lfm(sparse_data):
    return rp.LDALFM().fit(sparse_data.train)


@pytest.fixture(scope="module")
def lfm_test_mse(sparse_data):
    """The test MSE of the LFM whose λ has the lowest validation MSE."""
    models = [rp.LFM(reg=reg).fit(sparse_data.train) for reg in (1, 2, 4, 8, 16)]
    best_model = min(models, key=lambda model: compute_mse(model, sparse_data.validation))
    return compute_mse(best_model, sparse_data.test)


def test_lda_lfm_recovers_true_topics(lda_lfm, sparse_data):
    assert match_topics(sparse_data.truth.topics, lda_lfm)["cosine"].min() > 0.9


def test_lda_lfm_outperforms_lfm_on_sparse_ratings(lda_lfm, lfm_test_mse, sparse_data):
    assert compute_mse(lda_lfm, sparse_data.test) < 0.9 * lfm_test_mse


def test_lda_lfm_with_shuffled_texts_does_not_outperform_lfm(lfm_test_mse, sparse_data):
    model = rp.LDALFM().fit(shuffle_item_texts(sparse_data.train, 0))
    assert compute_mse(model, sparse_data.test) > 0.98 * lfm_test_mse


def test_paper_protocol_recovers_true_topics_from_random_initialization():
    reviews, truth = rp.simulate(100, 200, 10, n_topics=3)
    model = rp.LDALFM(n_topics=3, protocol="paper-rounds").fit(reviews)
    assert match_topics(truth.topics, model)["cosine"].min() > 0.9


@pytest.mark.parametrize("model", [rp.LFM(), rp.LDAFirst(), rp.LDALFM(n_extra=2)], ids=repr)
def test_default_protocol_equals_biases_on_shuffled_ratings(model, shuffled_reviews):
    expected = rp.Biases().fit(shuffled_reviews).predict(shuffled_reviews)
    np.testing.assert_allclose(model.fit(shuffled_reviews).predict(shuffled_reviews), expected, atol=1e-9)


def test_default_protocol_is_equivariant_to_rating_scale(lda_lfm, sparse_data):
    percentages = 25 * (sparse_data.train["rating"] - 1)
    rescaled_model = rp.LDALFM(scale=(0, 100)).fit(sparse_data.train, percentages)
    predictions = 1 + rescaled_model.predict(sparse_data.test) / 25
    np.testing.assert_allclose(predictions, lda_lfm.predict(sparse_data.test), atol=0.02)


def test_parameter_changes_cover_every_lda_lfm_parameter():
    assert {*PARAMETER_CHANGES, "scale"} == set(rp.LDALFM().get_params())


def test_lda_lfm_scale_parameter_overrides_declared_scale(reviews):
    assert rp.LDALFM(scale=(0, 9), protocol="paper-steps").fit(reviews).scale_ == (0, 9)


@pytest.mark.parametrize("name", PARAMETER_CHANGES)
@pytest.mark.parametrize("protocol", ["default", "paper-steps"])
def test_lda_lfm_predictions_depend_on_parameter(reviews, protocol, name):
    reviews = reviews.assign(text=reviews["text"] + " the")  # a stop word in English, but not in German
    model = rp.LDALFM(n_extra=1, reg=3, reg_extra=1, protocol=protocol)
    changed_model = clone(model).set_params(**{name: PARAMETER_CHANGES[name]})
    predictions = model.fit(reviews).predict(reviews)
    difference = np.abs(changed_model.fit(reviews).predict(reviews) - predictions).max()
    if name == "reg_extra" and protocol != "default":  # the paper's protocol has a single λ
        assert difference == 0
    else:
        assert difference > 1e-6


@pytest.mark.parametrize("model_class", [rp.LFM, rp.LDAFirst, rp.LDALFM])
@pytest.mark.parametrize(("protocol", "expected_steps"), [("paper-steps", 35), ("paper-rounds", 700)])
def test_paper_protocol_takes_documented_number_of_steps(reviews, model_class, protocol, expected_steps):
    assert len(model_class(protocol=protocol).fit(reviews).loss_history_) == expected_steps


@pytest.mark.parametrize(
    "model", [rp.LFM(learning_rate=1e3), rp.LDALFM(learning_rate=1e9, protocol="paper-steps")], ids=repr
)
def test_divergence_error_names_learning_rate(reviews, model):
    with pytest.raises(ValueError, match="learning_rate"):
        model.fit(reviews)


@pytest.mark.parametrize(
    ("name", "value"), [("n_topics", 0), ("reg", -1), ("mu", np.nan), ("protocol", "paper")]
)
def test_invalid_parameter_error_names_parameter(reviews, name, value):
    with pytest.raises(ValueError, match=name):
        rp.LDALFM(**{name: value}).fit(reviews)


def test_uniform_sample_weight_equals_no_sample_weight(reviews):
    model = rp.LDALFM().fit(reviews, sample_weight=np.full(len(reviews), 1 / len(reviews)))
    np.testing.assert_allclose(model.predict(reviews), rp.LDALFM().fit(reviews).predict(reviews))


def test_fit_depends_only_on_ratios_of_sample_weight(reviews):
    sample_weight = np.random.default_rng(0).uniform(0.2, 2, len(reviews))
    expected = rp.LDALFM().fit(reviews, sample_weight=sample_weight).predict(reviews)
    scaled_model = rp.LDALFM().fit(reviews, sample_weight=1000 * sample_weight)
    np.testing.assert_allclose(scaled_model.predict(reviews), expected)
    assert not np.allclose(rp.LDALFM().fit(reviews).predict(reviews), expected)


def test_fit_with_inverse_frequency_weights_does_not_report_divergence(reviews):
    ratings = pd.Series(np.random.default_rng(0).choice([1, 2, 5], len(reviews), p=[0.03, 0.03, 0.94]))
    sample_weight = 1 / ratings.map(ratings.value_counts())
    model = rp.LFM(reg=1000).fit(reviews, ratings, sample_weight=sample_weight)
    expected = rp.Biases().fit(reviews, ratings, sample_weight=sample_weight).predict(reviews)
    assert np.corrcoef(model.predict(reviews), expected)[0, 1] > 0.95
