"""The text regression estimators through their public methods."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge

import replicate as rp
from replicate.evaluate.topic_metrics import match_topics
from replicate.models.text_regression.baselines import NMFRegression

TOPIC_MODELS = [rp.JBNMF(2), rp.ConstrainedJBNMF(2)]
parametrize_all_models = pytest.mark.parametrize("model", [rp.BinomialRidge(), *TOPIC_MODELS], ids=repr)
parametrize_topic_models = pytest.mark.parametrize("model", TOPIC_MODELS, ids=repr)


def build_table(*texts):
    return pd.DataFrame({"text": texts})


def build_polar_reviews(low=1, high=5):
    return build_table(*["great", "awful"] * 10).assign(rating=[high, low] * 10)


@pytest.fixture(scope="module")
def simulation():
    return rp.simulate_aspects(1500, seed=5)


@pytest.fixture(scope="module")
def reviews(simulation):
    return simulation[0]


@pytest.fixture(scope="module")
def truth(simulation):
    return simulation[1]


@pytest.fixture(scope="module", params=[rp.JBNMF, rp.ConstrainedJBNMF])
def fitted_topic_model(request, reviews):
    return request.param(7).fit(reviews)


@parametrize_all_models
def test_predict_separates_two_words(model):
    positive, negative = clone(model).fit(build_polar_reviews()).predict(build_table("great", "awful"))
    assert positive > 4
    assert negative < 2


@parametrize_all_models
def test_predict_returns_the_mean_for_a_text_without_known_words(model):
    assert clone(model).fit(build_polar_reviews()).predict(build_table("the")) == pytest.approx([3])


@parametrize_all_models
def test_predict_distinguishes_negated_words(model):
    table = build_table(*["good", "not good"] * 20).assign(rating=[5, 1] * 20)
    plain, negated, contracted = (
        clone(model).fit(table).predict(build_table("good", "not good", "isn't good"))
    )
    assert plain > 4
    assert contracted == negated < 2


@parametrize_all_models
@pytest.mark.parametrize(
    ("low", "high", "level_count"), [(1, 5, 5), (1, 10, 10), (0.5, 5, 10), (0, 1, 2), (-1, 1, 2)]
)
def test_rating_probabilities_average_to_the_prediction_on_any_scale(model, low, high, level_count):
    table = build_polar_reviews(low, high)
    model = clone(model).fit(table)
    probabilities = model.rating_probabilities(table)
    np.testing.assert_allclose(probabilities.columns, np.linspace(low, high, level_count))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(probabilities @ probabilities.columns.to_numpy(), model.predict(table))
    assert model.score(table) > 0.8


@parametrize_topic_models
def test_fit_rejects_more_topics_than_words(model):
    with pytest.raises(ValueError, match="Lower `n_topics` to 2"):
        clone(model).set_params(n_topics=14).fit(build_polar_reviews())


@parametrize_topic_models
def test_fit_rejects_a_constant_target(model):
    with pytest.raises(ValueError, match="all values are 5"):
        clone(model).fit(build_polar_reviews(5, 5))


@parametrize_topic_models
def test_fit_rejects_empty_texts(model):
    with pytest.raises(ValueError, match="no words"):
        clone(model).fit(build_polar_reviews().assign(text=""))


@parametrize_topic_models
def test_fit_accepts_more_topics_than_distinct_texts(model):
    table = build_polar_reviews().replace({"great": "great lovely superb", "awful": "awful dirty noisy"})
    assert clone(model).set_params(n_topics=5).fit(table).score(table) > 0.8


@pytest.mark.parametrize("alpha", [0, 1e-3, 0.1, 10, 1e6])
def test_jbnmf_loss_decreases_monotonically(reviews, alpha):
    loss_history = rp.JBNMF(6, alpha=alpha, max_rounds=25).fit(reviews.head(300)).loss_history_
    assert np.isfinite(loss_history).all()
    assert (np.diff(loss_history) <= 1e-12 * loss_history[0]).all()
    assert loss_history[-1] < loss_history[0]


def test_fit_recovers_the_true_topics_and_their_signs(fitted_topic_model, truth):
    matches = match_topics(truth.topics, fitted_topic_model)
    assert matches["cosine"].min() > 0.8
    has_effect = truth.effects != 0
    beta = fitted_topic_model.coef_[matches["topic"][has_effect]]
    np.testing.assert_array_equal(np.sign(beta), np.sign(truth.effects[has_effect]))


def test_explain_by_word_sums_to_the_score(fitted_topic_model, reviews):
    table = pd.concat([reviews.head(5), build_table("the")])
    contributions = fitted_topic_model.explain(table, by="word")
    np.testing.assert_allclose(contributions.sum(axis=1), fitted_topic_model.decision_function(table))


def test_binomial_ridge_matches_scikit_learn(reviews):
    model = rp.BinomialRidge(2.0).fit(reviews)
    X = TfidfTransformer(sublinear_tf=True).fit_transform(model.vectorizer_.transform(reviews))
    success_counts = reviews["rating"] - 1
    labels = np.repeat([1, 0], len(reviews))
    sample_weights = np.append(success_counts, 4 - success_counts)
    reference = LogisticRegression(C=1 / 2, tol=1e-10, max_iter=1000)
    reference.fit(np.vstack([X.toarray()] * 2), labels, sample_weights)
    np.testing.assert_allclose(model.decision_function(reviews), reference.decision_function(X), atol=1e-3)


def test_binomial_ridge_selects_a_larger_rho_for_shuffled_ratings(reviews):
    shuffled_ratings = np.random.default_rng(0).permutation(reviews["rating"])
    assert rp.BinomialRidge().fit(reviews, shuffled_ratings).rho_ > 8 * rp.BinomialRidge().fit(reviews).rho_


def test_binomial_ridge_selects_a_large_rho_for_duplicated_noise(reviews):
    noise = reviews.head(300).assign(rating=np.random.default_rng(0).integers(1, 6, 300))
    assert rp.BinomialRidge().fit(pd.concat([noise] * 4)).rho_ >= 64


@pytest.mark.parametrize("rho", [None, 3.0])
def test_word_ridge_matches_scikit_learn(reviews, rho):
    model = rp.WordRidge(rho).fit(reviews)
    X = model.features(reviews)
    reference = Ridge(model.rho_, tol=1e-10).fit(X, reviews["rating"])
    np.testing.assert_allclose(model.predict(reviews), reference.predict(X).clip(1, 5), atol=1e-4)


def test_nmf_regression_predicts_from_scikit_learn_topics(reviews, truth):
    model = NMFRegression(6).fit(reviews)
    H = NMF(6, init="nndsvda", random_state=0).fit(model.features(reviews)).components_
    np.testing.assert_allclose(model.components_, H / np.linalg.norm(H, axis=1, keepdims=True))
    assert np.corrcoef(model.predict(reviews), truth.expected)[0, 1] > 0.95


def test_stability_is_the_mean_matched_cosine_for_any_order_of_topics_and_words():
    def build_model(words, *topics):
        return SimpleNamespace(words_=list(words), components_=np.array(topics, float))

    original = build_model("abc", [1, 0, 0], [0, 1, 0])
    permuted = build_model("cba", [0, 2, 0], [0, 0, 5])
    different = build_model("abd", [3, 0, 4], [0, 1, 0])
    assert rp.stability([original, permuted]) == pytest.approx(1)
    assert rp.stability([original, permuted, different]) == pytest.approx((1 + 0.8 + 0.8) / 3)


def test_prediction_methods_accept_a_sequence_of_texts():
    model = rp.ConstrainedJBNMF(2).fit(build_polar_reviews())
    table = build_table("great", "awful", "great")
    for texts in (list(table["text"]), table["text"], table["text"].array):
        pd.testing.assert_frame_equal(model.rating_probabilities(texts), model.rating_probabilities(table))
        pd.testing.assert_frame_equal(model.explain(texts), model.explain(table))


def test_predict_rejects_a_table_that_is_not_a_dataframe():
    model = rp.ConstrainedJBNMF(2).fit(build_polar_reviews())
    table = build_table("great", "awful", "great")
    for other_table in (table.to_dict("list"), table.to_dict("records"), SimpleNamespace(columns=["text"])):
        with pytest.raises(TypeError, match="takes a DataFrame"):
            model.predict(other_table)


def test_text_rater_subclass_needs_only_learn_and_scores():
    class WordMeans(rp.TextRater):
        max_words = 100
        language = "en"
        scale = None

        def _learn(self, X, targets):
            self.coef_ = X.T @ (targets.weights * (targets.values - 3)) / 20

        def _scores(self, X):
            return X @ self.coef_

    model = WordMeans().fit(build_polar_reviews())
    np.testing.assert_allclose(model.predict(build_table("great", "awful")), 1 + 4 * expit([1, -1]))
