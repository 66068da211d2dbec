"""Every protocol minimises `compute_loss`, which calls the module's objective."""

import autograd.numpy as anp
import numpy as np
import pandas as pd
import pytest

import replicate as rp
from replicate.models.rating_prediction import lda_lfm, objective, optimization

MODEL_CLASSES = [rp.LFM, rp.LDAFirst, rp.LDALFM]
#: Estimator parameters for each way to fit. On shuffled ratings, the search for λ disables the factors.
FIT_PARAMS = {
    "disabled factors": {},
    "enabled factors": {"reg": 1},
    "paper-steps": {"reg": 1, "protocol": "paper-steps"},
    "paper-rounds": {"reg": 1, "protocol": "paper-rounds"},
}
EXTRA_PENALTY = 100


def add_penalty(model_class, block, coefficient=EXTRA_PENALTY, center=0.0):
    """Return a subclass whose objective also has the term coefficient · ‖w[block] − center‖²."""

    class Penalized(model_class):
        def compute_loss(self, w, *args):
            return super().compute_loss(w, *args) + coefficient * anp.sum((w[block] - center) ** 2)

    return Penalized


def compute_block_norm(model, block):
    return np.linalg.norm(model.weights_[block])


def has_disabled_factors(model):
    return isinstance(model, rp.Biases) or np.isinf(model.penalties_["p"]).all()


def solve_penalized_least_squares(model, reviews, center):
    """Return the minimiser's predictions, for q fixed and a penalty on b_i − center (in standard units)."""
    users = pd.get_dummies(reviews["user"])[model.users_].to_numpy(float)
    items = pd.get_dummies(reviews["item"])[model.items_].to_numpy(float)
    blocks = [np.ones((len(reviews), 1)), items, users]
    penalties = [0.0, model.penalties_["b_i"] + EXTRA_PENALTY, model.penalties_["b_u"]]
    if not has_disabled_factors(model):
        blocks += [users * column[:, None] for column in (items @ model.weights_["q"]).T]
        penalties += list(model.penalties_["p"])
    design = np.hstack(blocks)
    diagonal = np.repeat(penalties, [block.shape[1] for block in blocks])
    right_hand_side = design.T @ reviews["rating"]
    right_hand_side[1 : 1 + len(model.items_)] += EXTRA_PENALTY * center * reviews["rating"].std(ddof=0)
    return design @ np.linalg.solve(design.T @ design + np.diag(diagonal), right_hand_side)


@pytest.mark.parametrize("case", FIT_PARAMS)
@pytest.mark.parametrize("model_class", MODEL_CLASSES)
@pytest.mark.parametrize("block", ["b_u", "b_i"])
def test_added_penalty_shrinks_biases(shuffled_reviews, model_class, case, block):
    model = model_class(**FIT_PARAMS[case]).fit(shuffled_reviews)
    penalized = add_penalty(model_class, block, coefficient=3000)(**FIT_PARAMS[case]).fit(shuffled_reviews)
    assert has_disabled_factors(model) == has_disabled_factors(penalized) == (case == "disabled factors")
    assert compute_block_norm(penalized, block) < 0.5 * compute_block_norm(model, block)


@pytest.mark.parametrize("protocol", ["default", "paper-steps", "paper-rounds"])
@pytest.mark.parametrize("model_class", MODEL_CLASSES)
def test_added_penalty_shrinks_user_factors(reviews, model_class, protocol):
    model = model_class(reg=1, protocol=protocol).fit(reviews)
    penalized = add_penalty(model_class, "p")(reg=1, protocol=protocol).fit(reviews)
    assert compute_block_norm(penalized, "p") < 0.5 * compute_block_norm(model, "p")


@pytest.mark.parametrize("case", FIT_PARAMS)
@pytest.mark.parametrize("block", ["q", "psi"])
def test_added_penalty_shrinks_topic_parameters(shuffled_reviews, case, block):
    model = rp.LDALFM(**FIT_PARAMS[case]).fit(shuffled_reviews)
    penalized = add_penalty(rp.LDALFM, block, coefficient=3000)(**FIT_PARAMS[case]).fit(shuffled_reviews)
    assert compute_block_norm(penalized, block) < 0.5 * compute_block_norm(model, block)


@pytest.mark.parametrize("case", FIT_PARAMS)
@pytest.mark.parametrize(
    ("model_class", "module", "name"),
    [
        (rp.LFM, objective, "rating_loss"),
        (rp.LDAFirst, objective, "rating_loss"),
        (rp.LDALFM, objective, "rating_loss"),
        (rp.LDALFM, lda_lfm, "joint_loss"),
    ],
)
def test_patched_objective_equals_overridden_compute_loss(
    shuffled_reviews, monkeypatch, model_class, module, name, case
):
    unmodified = model_class(**FIT_PARAMS[case]).fit(shuffled_reviews).predict(shuffled_reviews)
    expected = (
        add_penalty(model_class, "b_i")(**FIT_PARAMS[case]).fit(shuffled_reviews).predict(shuffled_reviews)
    )
    original_loss = getattr(module, name)

    def compute_penalized_loss(w, *args):
        return original_loss(w, *args) + EXTRA_PENALTY * anp.sum(w["b_i"] ** 2)

    monkeypatch.setattr(module, name, compute_penalized_loss)
    predictions = model_class(**FIT_PARAMS[case]).fit(shuffled_reviews).predict(shuffled_reviews)
    np.testing.assert_allclose(predictions, expected, atol=1e-6)
    assert np.abs(predictions - unmodified).max() > 0.01


@pytest.mark.parametrize("center", [0.0, 1.0])
@pytest.mark.parametrize("model_class", [rp.Biases, *MODEL_CLASSES])
def test_modified_fit_with_disabled_factors_equals_closed_form(reviews, model_class, center):
    reviews = reviews.head(99)  # too few ratings for a validation set, so the factors stay disabled
    model = add_penalty(model_class, "b_i", center=center)().fit(reviews)
    assert has_disabled_factors(model)
    expected = solve_penalized_least_squares(model, reviews, center)
    np.testing.assert_allclose(model.explain(reviews).sum(axis=1), expected, atol=1e-3)


def test_modified_fit_with_enabled_factors_approaches_closed_form(reviews):
    model = add_penalty(rp.LDAFirst, "b_i")(reg=1).fit(reviews)
    expected = solve_penalized_least_squares(model, reviews, center=0.0).clip(1, 5)
    unmodified_error = np.abs(rp.LDAFirst(reg=1).fit(reviews).predict(reviews) - expected).mean()
    assert np.abs(model.predict(reviews) - expected).mean() < 0.1 * unmodified_error


@pytest.mark.parametrize("model_class", MODEL_CLASSES)
def test_search_compares_factors_with_baseline_of_modified_objective(model_class):
    """The penalty removes the item biases, and only factors can restore them."""
    rng = np.random.default_rng(0)
    reviews, truth = rp.simulate(60, 150, 20, seed=1)
    item_effects = 4 * truth.weights.iloc[:, 0].loc[reviews["item"]].to_numpy()
    reviews = reviews.assign(rating=(1.5 + item_effects + rng.normal(0, 0.3, len(reviews))).clip(1, 5))
    assert has_disabled_factors(model_class().fit(reviews))
    assert not has_disabled_factors(add_penalty(model_class, "b_i", coefficient=1000)().fit(reviews))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "tripadvisor/repeat-authors",
        "amazon2014/Musical_Instruments_5",
        "amazon2018/Gift_Cards_5",
        "amazon2018/Magazine_Subscriptions_5",
    ],
)
def test_least_squares_biases_are_stationary_on_real_data(real, monkeypatch, name, is_weighted):
    reviews = real(name)
    sample_weight = np.random.default_rng(0).lognormal(size=len(reviews)) if is_weighted else None
    monkeypatch.delattr(optimization, "BIAS_LEARNING_RATES")  # running Adam on the biases raises NameError
    for model in (rp.Biases(), rp.Biases(reg_user=0, reg_item=0), rp.Biases(reg_user=0), rp.LFM()):
        model.fit(reviews, sample_weight=sample_weight)
