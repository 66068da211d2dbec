"""Each response distribution against SciPy, scikit-learn and simulated ground truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import PoissonRegressor

import replicate as rp
from replicate.evaluate.topic_metrics import match_topics
from replicate.models.text_regression.base import RESPONSES
from replicate.models.text_regression.regression import Targets
from replicate.study.text_simulations import (
    compute_true_effects,
    compute_true_scores,
    evaluate_recovery,
    simulate_effect_intervals,
    simulate_responses,
)

RAW_REVIEWS, TRUTH = rp.simulate_aspects(3000, seed=2)
REVIEWS = rp.tokenize(RAW_REVIEWS[["text"]])
TARGETS = simulate_responses(TRUTH)
TRUE_SCORES = compute_true_scores(TRUTH)
TRAIN = slice(0, 1500)
TEST = slice(1500, None)
NOISE = np.random.default_rng(0).normal(size=len(REVIEWS))
SMALL_Y = np.array([0.0, 1, 4, 2, 2])
SMALL_SCORES = np.array([-1, 0.3, 0.5, -0.2, 0])


def fit_model(response, y, model=None):
    return clone(model or rp.BinomialRidge()).set_params(response=response).fit(REVIEWS[TRAIN], y[TRAIN])


@pytest.mark.parametrize(
    ("name", "log_likelihood", "loss_scale"),
    [
        ("binomial", lambda y, mean: stats.binom.logpmf(y, 4, mean / 4), 1),
        ("count", stats.poisson.logpmf, SMALL_Y.mean()),
        ("continuous", stats.norm.logpdf, SMALL_Y.var()),
    ],
)
def test_response_loss_is_the_negative_log_likelihood(name, log_likelihood, loss_scale):
    response = RESPONSES[name].from_values(SMALL_Y, (0, 4))
    zeros = np.zeros(5)
    expected = log_likelihood(SMALL_Y, response.compute_mean(zeros))
    expected -= log_likelihood(SMALL_Y, response.compute_mean(SMALL_SCORES))
    loss_difference = response.compute_loss(SMALL_SCORES, SMALL_Y) - response.compute_loss(zeros, SMALL_Y)
    np.testing.assert_allclose(loss_scale * loss_difference, expected)


@pytest.mark.parametrize("name", ["binomial", "count", "continuous"])
def test_response_mean_inverts_the_link(name):
    response = RESPONSES[name].from_values(SMALL_Y, (0, 4))
    assert response.compute_mean(response.apply_link(2.5)) == pytest.approx(2.5)


@pytest.mark.parametrize("name", ["binomial", "count", "continuous"])
def test_targets_derivatives_match_finite_differences(name):
    response = RESPONSES[name].from_values(SMALL_Y, (0, 4))
    targets = Targets(response, SMALL_Y, np.ones(5))
    lower, central, upper = (response.compute_loss(SMALL_SCORES + step, SMALL_Y) for step in (-1e-4, 0, 1e-4))
    np.testing.assert_allclose(targets.compute_gradient(SMALL_SCORES), (upper - lower) / 2e-4, atol=1e-6)
    expected_curvature = (upper - 2 * central + lower) / 1e-8
    np.testing.assert_allclose(targets.compute_curvature(SMALL_SCORES), expected_curvature, atol=1e-5)


@pytest.mark.parametrize("model_class", [rp.JBNMF, rp.ConstrainedJBNMF])
@pytest.mark.parametrize("response", TARGETS)
def test_fit_recovers_the_true_topics_and_their_signs(model_class, response):
    matches = evaluate_recovery(model_class(6, response=response), REVIEWS, TRUTH, TARGETS[response])
    has_effect = TRUTH.effects != 0
    assert matches["cosine"].min() >= 0.95
    np.testing.assert_array_equal(np.sign(matches["beta"][has_effect]), np.sign(TRUTH.effects[has_effect]))


def test_count_response_matches_scikit_learn_poisson_regression():
    y = TARGETS["count"]
    model = fit_model("count", y)
    reference = PoissonRegressor(alpha=model.rho_ * y[TRAIN].mean() / 1500, tol=1e-9, max_iter=1000)
    reference.fit(model.features(REVIEWS[TRAIN]), y[TRAIN])
    np.testing.assert_allclose(model.predict(REVIEWS), reference.predict(model.features(REVIEWS)), rtol=1e-3)


def test_count_response_recovers_the_dispersion():
    model = fit_model("count", TARGETS["count"])
    # The simulated rates have gamma noise of shape 2.
    assert model.distribution_params_["dispersion"] == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("model", [rp.BinomialRidge(), rp.ConstrainedJBNMF(6), rp.JBNMF(6)], ids=repr)
@pytest.mark.parametrize("response", ["rating", "ordinal"])
def test_rating_probabilities_are_calibrated_for_uneven_thresholds(model, response):
    y = TARGETS["ordinal"]
    probabilities = fit_model(response, y, model).rating_probabilities(REVIEWS[TEST])
    expected = np.diff(expit(np.array([-1.5, -1, 0, 2.5]) - TRUE_SCORES[TEST, None]), prepend=0, append=1)
    np.testing.assert_allclose(probabilities.mean(), expected.mean(axis=0), atol=0.02)
    assert (expected * np.log(expected / probabilities.to_numpy())).sum(axis=1).mean() < 0.06


@pytest.mark.parametrize(
    ("response", "y"),
    [
        ("rating", (50 + 5 * TRUE_SCORES + 20 * NOISE).round().clip(0, 100)),
        ("rating", (50 + 5 * TRUE_SCORES + 3 * NOISE).round().clip(0, 100)),
        ("count", TARGETS["count"]),
        ("continuous", TARGETS["continuous"]),
    ],
)
def test_rating_probabilities_imply_the_test_rmse(response, y):
    model = fit_model(response, y, rp.ConstrainedJBNMF(6))
    probabilities = model.rating_probabilities(REVIEWS[TEST])
    predictions = model.predict(REVIEWS[TEST])
    variances = (probabilities * (model.levels_ - predictions[:, None]) ** 2).sum(axis=1)
    rmse = np.mean((y[TEST] - predictions) ** 2) ** 0.5
    assert variances.mean() ** 0.5 == pytest.approx(rmse, rel=0.15)


def test_rating_response_predicts_the_same_as_binomial():
    expected = fit_model("binomial", TARGETS["binomial"]).predict(REVIEWS)
    np.testing.assert_array_equal(fit_model("rating", TARGETS["binomial"]).predict(REVIEWS), expected)


def test_binomial_response_has_binomial_probabilities():
    model = fit_model("binomial", TARGETS["binomial"])
    expected = stats.binom.pmf(range(5), 4, expit(model.decision_function(REVIEWS))[:, None])
    np.testing.assert_allclose(model.rating_probabilities(REVIEWS), expected)


def test_rating_probabilities_use_words_that_indicate_a_middle_rating():
    rng = np.random.default_rng(0)
    is_middle = rng.random(1500) < 0.5
    extreme_ratings = rng.choice([1, 5], 1500)
    table = RAW_REVIEWS[TRAIN].assign(
        text=RAW_REVIEWS["text"][TRAIN] + np.where(is_middle, " adequate" * 5, " extreme" * 5)
    )
    probabilities = (
        rp.BinomialRidge().fit(table, np.where(is_middle, 3, extreme_ratings)).rating_probabilities(table)
    )
    assert probabilities[3][is_middle].mean() > 0.9
    assert probabilities[3][~is_middle].mean() < 0.1


@pytest.mark.parametrize("response", TARGETS)
def test_load_model_restores_the_response(response, tmp_path):
    y = np.where(np.arange(len(REVIEWS)) % 7, TARGETS[response], np.nan)
    model = fit_model(response, y)
    model.save(tmp_path / "model")
    loaded = rp.load_model(tmp_path / "model")
    rows = pd.DataFrame({"text": ["", *RAW_REVIEWS["text"][:3]]})
    pd.testing.assert_frame_equal(loaded.rating_probabilities(rows), model.rating_probabilities(rows))
    np.testing.assert_allclose(loaded.rating_probabilities(rows).sum(axis=1), 1)
    assert loaded.predict(rows)[0] == pytest.approx(np.nanmean(y[TRAIN]))
    assert len(loaded.predict(rows[:0])) == len(loaded.rating_probabilities(rows[:0])) == 0


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_continuous_response_is_invariant_to_the_unit(unit):
    y = TARGETS["continuous"]
    model = rp.ConstrainedJBNMF(6)
    expected = fit_model("continuous", y, model).predict(REVIEWS)
    scaled_predictions = fit_model("continuous", y * unit, model).predict(REVIEWS)
    np.testing.assert_allclose(scaled_predictions / unit, expected, rtol=1e-6)


@pytest.mark.parametrize("model", [rp.BinomialRidge(), rp.ConstrainedJBNMF(6), rp.JBNMF(6)], ids=repr)
def test_count_predictions_stay_in_range_with_an_outlier(model):
    predictions = fit_model("count", np.append(10**7, TARGETS["count"][1:]), model).predict(REVIEWS)
    assert predictions.min() >= 0
    assert predictions.max() <= 10**7


@pytest.mark.parametrize(
    ("response", "values", "message"),
    [
        ("count", [3, -1], "non-negative integers; got -1"),
        ("count", [3, 0.5], "got 0.5"),
        ("count", [0, 0], "all values are 0"),
        ("continuous", [9.5, 9.5], "all values are 9.5"),
        ("continuous", [1, np.inf], "row 1 is infinite"),
        ("continuous", [np.nan, np.nan], "no rated"),
        ("ordinal", [1, np.inf], "row 1 is infinite"),
        ("poisson", [1, 2], "must be one of"),
    ],
)
def test_fit_rejects_invalid_targets(response, values, message):
    with pytest.raises(ValueError, match=message):
        fit_model(response, np.resize(values, len(REVIEWS)))


def test_topic_effect_intervals_cover_the_true_effects():
    model = rp.ConstrainedJBNMF(6, response="binomial")
    effects = compute_true_effects(model, *rp.simulate_aspects(10_000, seed=9))
    table = simulate_effect_intervals(model, seed=0, n_resamples=8)
    assert effects.between(table["low"], table["high"]).sum() >= 5
    assert (table["high"] - table["low"]).max() < 0.6


def test_topic_effects_rate_a_surplus_topic_as_less_stable():
    y = TARGETS["continuous"]
    model = fit_model("continuous", y, rp.ConstrainedJBNMF(9))
    stability = rp.topic_effects(model, REVIEWS[TRAIN], y[TRAIN], n_resamples=3)["stability"]
    assert stability.min() < 0.8 < stability[match_topics(TRUTH.topics, model)["topic"]].median()
