"""The objectives against their dense forms and finite differences, and the effect of editing them."""

from functools import partial

import autograd.numpy as anp
import numpy as np
import pytest
from autograd import grad
from checks import assert_gradient
from scipy import optimize, sparse
from scipy.special import expit

import replicate as rp
from replicate.models.text_regression import binomial_ridge, constrained_jbnmf, jbnmf
from replicate.models.text_regression.reconstruction import DocumentTermMatrix, reconstruction_loss
from replicate.models.text_regression.regression import Targets
from replicate.models.text_regression.responses import Binomial

rng = np.random.default_rng(0)
X = rng.random((8, 6)) * (rng.random((8, 6)) < 0.7)
Y = rng.integers(5, size=8)
W = rng.random((8, 3))
H = rng.random((3, 6))
BETA = np.array([1.0, -2.0, 0.5])
ALPHA = 0.3
MATRIX = DocumentTermMatrix(sparse.csr_array(X))
TARGETS = Targets(Binomial.from_values(Y, (0, 4)), Y, np.ones(8))
PARAMETERS = {"W": W, "H": H, "beta": BETA, "intercept": np.array(0.2)}
WORD_PARAMETERS = {"coef": np.linspace(-1, 1, 6), "intercept": np.array(-1.0)}


@pytest.fixture(scope="module")
def reviews():
    return rp.tokenize(rp.simulate_aspects(300, seed=5)[0])


def compute_eq_a3(scores):
    return -(Y * np.log(expit(scores)) + (4 - Y) * np.log(1 - expit(scores))).sum()


def compute_joint_loss(w):
    return jbnmf.joint_loss(w, MATRIX, TARGETS, ALPHA)


def compute_profile_loss(H):
    objective = constrained_jbnmf.constrained_loss
    return constrained_jbnmf.compute_profile_loss(H, objective, MATRIX, TARGETS, ALPHA, rho=2)[0]


def compute_word_loss(w):
    return binomial_ridge.word_loss(w, MATRIX.blocks, TARGETS, rho=3)


def compute_block_gradient(compute_loss, w, name):
    return grad(lambda block: compute_loss(w | {name: block}))(w[name])


def assert_block_gradient(compute_loss, w, name):
    assert_gradient(lambda block: compute_loss(w | {name: block}), w[name])


def test_joint_loss_equals_its_dense_form():
    rating_term = compute_eq_a3(0.2 + W @ BETA) + jbnmf.RHO / 2 * BETA @ BETA
    expected = ((X - W @ H) ** 2).sum() / 2 + ALPHA * rating_term
    assert compute_joint_loss(PARAMETERS) == pytest.approx(expected)


@pytest.mark.parametrize("name", PARAMETERS)
def test_joint_loss_gradient_matches_finite_differences(name):
    assert_block_gradient(compute_joint_loss, PARAMETERS, name)


@pytest.mark.parametrize(("name", "update"), [("W", jbnmf.update_topic_weights), ("H", jbnmf.update_topics)])
def test_multiplicative_update_splits_the_gradient_into_non_negative_parts(name, update, monkeypatch):
    monkeypatch.setattr(jbnmf, "apply_damped_update", lambda _, *arguments, max_loss: arguments[:2])
    positive_part, negative_part = update(jbnmf.joint_loss, PARAMETERS, MATRIX, TARGETS, ALPHA)
    assert positive_part.min() >= 0
    assert negative_part.min() >= 0
    expected = compute_block_gradient(compute_joint_loss, PARAMETERS, name)
    np.testing.assert_allclose(positive_part - negative_part, expected)


@pytest.mark.parametrize("name", ["beta", "intercept"])
@pytest.mark.parametrize("penalty", [0, 0.1, 1000])
def test_update_beta_reaches_a_stationary_point_of_an_edited_objective(name, penalty):
    def penalized_loss(w, *arguments):
        return jbnmf.joint_loss(w, *arguments) + penalty * anp.sum((w["beta"] - 1) ** 2)

    w = jbnmf.update_beta(penalized_loss, PARAMETERS, MATRIX, TARGETS, ALPHA)
    gradient = compute_block_gradient(lambda w: penalized_loss(w, MATRIX, TARGETS, ALPHA), w, name)
    np.testing.assert_allclose(gradient, 0, atol=1e-4)


def test_fit_jbnmf_stays_finite_with_an_empty_row_and_a_zero_topic():
    matrix = DocumentTermMatrix(sparse.csr_array([[0.0, 0], [1, 2]]))
    targets = Targets(TARGETS.response, np.array([0.0, 4]), np.ones(2))
    initial_topics = np.array([[1.0, 0], [0, 0]])
    w, _ = jbnmf.fit_jbnmf(jbnmf.joint_loss, matrix, targets, initial_topics, alpha=0.1, max_rounds=20)
    for factor in (w["W"], w["H"]):
        assert np.isfinite(factor).all()
        assert factor.min() >= 0


def test_profile_loss_equals_its_dense_form():
    unit_topics = H / np.linalg.norm(H, axis=1, keepdims=True)
    topic_weights = np.array([optimize.nnls(unit_topics.T, row)[0] for row in X])
    ridge = 2 * np.linalg.inv(unit_topics @ unit_topics.T)

    def compute_rating_term(coefficients):
        beta = coefficients[1:]
        return compute_eq_a3(coefficients[0] + topic_weights @ beta) + beta @ ridge @ beta / 2

    rating_term = optimize.minimize(compute_rating_term, np.zeros(4)).fun
    expected = ((X - topic_weights @ unit_topics) ** 2).sum() / 2 + ALPHA * rating_term
    assert compute_profile_loss(H) == pytest.approx(expected, rel=1e-4)


def test_profile_loss_gradient_matches_finite_differences():
    assert_gradient(compute_profile_loss, H, step=1e-5)


def test_word_loss_equals_its_dense_form():
    coef = WORD_PARAMETERS["coef"]
    assert compute_word_loss(WORD_PARAMETERS) == pytest.approx(
        compute_eq_a3(X @ coef - 1) + 1.5 * coef @ coef
    )


@pytest.mark.parametrize("name", WORD_PARAMETERS)
def test_word_loss_gradient_matches_finite_differences(name):
    assert_block_gradient(compute_word_loss, WORD_PARAMETERS, name)


def measure_block(name, block):
    """Return the L1 norm of H, whose L2 norm is fixed, or the squared L2 norm of any other block."""
    return anp.sum(block) if name == "H" else anp.sum(block**2)


def get_fitted_block(model, name, reviews):
    if name == "W":
        return model.transform(reviews)
    attribute_names = {"H": "components_", "beta": "coef_", "coef": "coef_", "intercept": "intercept_"}
    return getattr(model, attribute_names[name])


@pytest.mark.parametrize(
    ("model_class", "params", "name"),
    [
        *[(rp.JBNMF, {"n_topics": 4}, name) for name in ("H", "beta", "intercept")],
        (rp.JBNMF, {"n_topics": 4, "refit": False}, "beta"),
        *[(rp.ConstrainedJBNMF, {"n_topics": 4}, name) for name in PARAMETERS],
        *[(rp.BinomialRidge, {"rho": 1.0}, name) for name in WORD_PARAMETERS],
    ],
)
def test_compute_loss_override_shrinks_the_penalized_block(model_class, params, name, reviews):
    class Penalized(model_class):
        def compute_loss(self, w, *args):
            return super().compute_loss(w, *args) + 10 * measure_block(name, w[name])

    plain_block = get_fitted_block(model_class(**params).fit(reviews), name, reviews)
    penalized_block = get_fitted_block(Penalized(**params).fit(reviews), name, reviews)
    assert measure_block(name, penalized_block) < 0.8 * measure_block(name, plain_block)


def test_fit_jbnmf_shrinks_penalized_topic_weights():
    def penalized_loss(w, *arguments):
        return jbnmf.joint_loss(w, *arguments) + 10 * measure_block("W", w["W"])

    fit = partial(jbnmf.fit_jbnmf, X=MATRIX, targets=TARGETS, H=H, alpha=ALPHA, max_rounds=20)
    plain_parameters, _ = fit(jbnmf.joint_loss)
    penalized_parameters, _ = fit(penalized_loss)
    assert measure_block("W", penalized_parameters["W"]) < 0.1 * measure_block("W", plain_parameters["W"])


@pytest.mark.parametrize(
    ("model", "module", "objective_name", "name"),
    [
        (rp.JBNMF(4), jbnmf, "joint_loss", "beta"),
        (rp.ConstrainedJBNMF(4), constrained_jbnmf, "constrained_loss", "beta"),
        (rp.BinomialRidge(1.0), binomial_ridge, "word_loss", "coef"),
    ],
)
def test_fit_uses_a_patched_module_objective(model, module, objective_name, name, reviews, monkeypatch):
    plain_norm = np.linalg.norm(model.fit(reviews).coef_)
    objective = getattr(module, objective_name)

    def penalized_loss(w, *arguments):
        return objective(w, *arguments) + 10 * measure_block(name, w[name])

    monkeypatch.setattr(module, objective_name, penalized_loss)
    assert np.linalg.norm(model.fit(reviews).coef_) < 0.5 * plain_norm


@pytest.mark.parametrize("model_class", [rp.JBNMF, rp.ConstrainedJBNMF])
def test_fit_with_zero_alpha_equals_the_limit_of_small_alpha(model_class, reviews):
    expected = model_class(4, alpha=1e-10).fit(reviews).predict(reviews)
    np.testing.assert_allclose(model_class(4, alpha=0).fit(reviews).predict(reviews), expected, atol=1e-4)


def test_reconstruction_loss_with_weight_products_matches_dense_form():
    matrix = DocumentTermMatrix(sparse.csr_array(X))
    matrix.weight_products = matrix.compute_weight_products(W).scale_topics(np.array([0.5, 2, 3]))
    scaled_weights = matrix.weight_products.W
    expected = ((X - scaled_weights @ H) ** 2).sum() / 2
    assert reconstruction_loss(matrix, scaled_weights, H) == pytest.approx(expected)
    assert_gradient(partial(reconstruction_loss, matrix, scaled_weights), H)
