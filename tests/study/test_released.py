"""Each deviation of the released code, against plain NumPy with hand-derived gradients."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import replicate as rp
from replicate.models.rating_prediction import lda_lfm, objective
from replicate.study.released import DEPARTURES, FACTOR_MODELS, MODELS, AsReleased, split_as_released

TRAIN, _, TEST = rp.split(rp.tokenize(rp.simulate(80, 40, 12, seed=2)[0]), drop_cold=True)
PENALTY = 10


def encode_by_first_appearance(reviews, reference):
    """Return the user and item indices of `reviews`, numbered in order of appearance in `reference`."""
    return [pd.Index(reference[column].unique()).get_indexer(reviews[column]) for column in ("user", "item")]


USERS, ITEMS = encode_by_first_appearance(TRAIN, TRAIN)
RATINGS = TRAIN["rating"].to_numpy()


def initialize_reference(model, departures):
    """Return the initial parameters, which are final for Offset and Baseline."""
    alpha = RATINGS.sum() / (len(RATINGS) / 0.8) if "low fixed offset" in departures else RATINGS.mean()
    n_users = USERS.max() + 1
    n_items = ITEMS.max() + 1
    shapes = {"b_u": n_users, "b_i": n_items, "p": (n_users, 5), "q": (n_items, 5)}
    rng = np.random.default_rng(0)
    initial_std = 0.01 if model in FACTOR_MODELS else 0
    w = {name: rng.normal(0, initial_std, shape) for name, shape in shapes.items()}
    w["alpha"] = np.array(alpha)
    if model == "Baseline":
        w["b_u"] = np.bincount(USERS, RATINGS) / np.bincount(USERS) - alpha
        w["b_i"] = np.bincount(ITEMS, RATINGS) / np.bincount(ITEMS) - alpha
        if "users' means for items" in departures:
            w["b_i"] = w["b_u"]
    if model == "LDAFirst":
        w["q"] = rp.LDAFirst(protocol="paper-steps").fit(TRAIN).weights_["q"]
        if "scrambled topics" in departures:
            sorted_theta = pd.DataFrame(w["q"], TRAIN["item"].unique()).sort_index()
            w["q"] = np.concatenate([sorted_theta[topic] for topic in range(5)]).reshape(-1, 5)
    return w


def predict_reference(w, users, items, model, departures):
    products = (w["p"][users] * w["q"][items]).sum(axis=1)
    if "sigmoid" in departures and model in FACTOR_MODELS:
        products = expit(products)
    return w["alpha"] + w["b_u"][users] + w["b_i"][items] + products


def compute_reference_gradients(w, model, departures):
    errors = predict_reference(w, USERS, ITEMS, model, departures) - RATINGS
    prediction_gradients = errors if "halved error" in departures else 2 * errors
    product_gradients = prediction_gradients
    if "sigmoid" in departures:
        sigmoids = expit((w["p"][USERS] * w["q"][ITEMS]).sum(axis=1))
        product_gradients = prediction_gradients * sigmoids * (1 - sigmoids)

    gradients = {name: 2 * PENALTY * array for name, array in w.items()}
    if model != "LFM" and "penalty on q" not in departures:
        gradients["q"] = np.zeros_like(w["q"])
    gradients["alpha"] = prediction_gradients.sum()
    np.add.at(gradients["b_u"], USERS, prediction_gradients)
    np.add.at(gradients["b_i"], ITEMS, prediction_gradients)
    np.add.at(gradients["p"], USERS, product_gradients[:, None] * w["q"][ITEMS])
    np.add.at(gradients["q"], ITEMS, product_gradients[:, None] * w["p"][USERS])
    return gradients


def run_reference_adam(w, model, departures):
    """Take 35 Adam steps on `w`, in place."""
    learning_rate = 0.001 if "unequal learning rates" in departures and model != "LDA-LFM" else 0.01
    trainable = set(w)
    if "low fixed offset" in departures:
        trainable.remove("alpha")
    if model == "LDAFirst":
        trainable.remove("q")
    first_moments = dict.fromkeys(w, 0)
    second_moments = dict.fromkeys(w, 0)
    for step in range(1, 36):
        gradients = compute_reference_gradients(w, model, departures)
        for name in trainable:
            first_moments[name] = 0.9 * first_moments[name] + 0.1 * gradients[name]
            second_moments[name] = 0.999 * second_moments[name] + 0.001 * gradients[name] ** 2
            numerator = first_moments[name] / (1 - 0.9**step)
            denominator = np.sqrt(second_moments[name] / (1 - 0.999**step)) + 1e-8
            w[name] = w[name] - learning_rate * numerator / denominator


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("departures", [*((name,) for name in DEPARTURES), tuple(DEPARTURES)], ids=",".join)
def test_as_released_equals_numpy_reference(model, departures):
    w = initialize_reference(model, departures)
    if model in FACTOR_MODELS:
        run_reference_adam(w, model, departures)
    users, items = encode_by_first_appearance(TEST, TEST if "renumbered ids" in departures else TRAIN)
    expected = predict_reference(w, users, items, model, departures)
    if "no clipping" not in departures:
        expected = expected.clip(1, 5)
    estimator = AsReleased(model, ("no text gradient", *departures), reg=PENALTY)
    np.testing.assert_allclose(estimator.fit(TRAIN).predict(TEST), expected, atol=1e-7)


@pytest.mark.parametrize(("departures", "expected"), [((), 5), (("no clipping",), 6)])
def test_as_released_exceeds_scale_only_without_clipping(departures, expected):
    reviews = pd.DataFrame({"user": list("aabb"), "item": list("xyxz"), "rating": [5.0, 5, 5, 1]})
    assert AsReleased("Baseline", departures).fit(reviews).predict(reviews)[0] == expected


@pytest.mark.parametrize(
    ("model", "estimator"), [("LFM", rp.LFM()), ("LDAFirst", rp.LDAFirst()), ("LDA-LFM", rp.LDALFM(mu=100))]
)
def test_as_released_without_departures_equals_paper_protocol(model, estimator):
    expected = estimator.set_params(protocol="paper-steps").fit(TRAIN).predict(TEST)
    np.testing.assert_allclose(AsReleased(model, ()).fit(TRAIN).predict(TEST), expected)


@pytest.mark.parametrize(
    ("estimator", "module", "name"),
    [
        *((AsReleased(model), objective, "rating_loss") for model in FACTOR_MODELS),
        (AsReleased("LDA-LFM", ("sigmoid", "halved error")), lda_lfm, "joint_loss"),
    ],
)
def test_as_released_minimizes_package_objective(monkeypatch, estimator, module, name):
    unmodified_norm = np.linalg.norm(estimator.fit(TRAIN).weights_["b_i"])
    original_loss = getattr(module, name)
    monkeypatch.setattr(module, name, lambda w, *args: original_loss(w, *args) + 1e4 * (w["b_i"] ** 2).sum())
    assert np.linalg.norm(estimator.fit(TRAIN).weights_["b_i"]) < 0.5 * unmodified_norm


@pytest.mark.parametrize("training_share", [0.8, 0.9])
def test_released_split_equals_loop_and_reaches_training_share(training_share):
    reviews, _ = rp.simulate(200, 150, 5)
    train, validation, test = split_as_released(reviews, 3, training_share)
    held_out_count = round(train.attrs["held_out_fraction"] * len(reviews))
    is_held_out = np.random.default_rng(3).permutation(len(reviews)) < held_out_count
    train_rows = list(np.flatnonzero(~is_held_out))
    held_out_rows = list(np.flatnonzero(is_held_out))
    for ids in (reviews["user"], reviews["item"]):
        train_ids = set(ids[train_rows])
        train_rows += [row for row in held_out_rows if ids[row] not in train_ids]
        held_out_rows = [row for row in held_out_rows if ids[row] in train_ids]
    test_size = round(len(held_out_rows) / 2)
    assert list(train.index) == train_rows
    assert list(validation.index) == held_out_rows[test_size:]
    assert list(test.index) == held_out_rows[:test_size]
    assert len(train) / len(reviews) == pytest.approx(training_share, abs=0.005)
    assert held_out_count > len(held_out_rows)


@pytest.mark.parametrize("training_share", [0.8, 0.9])
def test_released_offset_divides_training_sum_by_count_of_all_ratings(training_share):
    reviews, _ = rp.simulate(200, 150, 5)
    train, _, test = split_as_released(reviews, 3, training_share)
    expected = train["rating"].sum() / len(reviews)
    np.testing.assert_allclose(AsReleased("Offset").fit(train).predict(test), expected)


def test_released_split_rejects_unreachable_training_share():
    with pytest.raises(ValueError, match=r"training_share=0\.5"):
        split_as_released(rp.simulate(4000, 150, 5)[0], 0, 0.5)
