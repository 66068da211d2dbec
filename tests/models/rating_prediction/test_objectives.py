"""Each objective against its equation written as loops, and its gradient against finite differences."""

import numpy as np
import pytest
from checks import assert_gradient
from scipy.special import softmax

from replicate.models.rating_prediction.lda_lfm import joint_loss
from replicate.models.rating_prediction.objective import Penalties, Ratings, rating_loss
from replicate.numerics.pairs import Pairs
from replicate.numerics.sampling import TopicCounts

rng = np.random.default_rng(0)
SHAPES = {"alpha": 1, "b_u": 4, "b_i": 3, "p": (4, 3), "q": (3, 3), "psi": (2, 5), "kappa": 1}
WEIGHTS = {name: rng.normal(size=shape) for name, shape in SHAPES.items()}
USERS = np.sort(rng.integers(4, size=9))
ITEMS = rng.integers(3, size=9)
RATINGS = Ratings(Pairs(USERS, ITEMS), rng.uniform(1, 5, 9), (4, 3), np.arange(9), rng.random(9))
PAPER_PENALTIES = Penalties(b_u=3, b_i=3, p=3, q=0)
MU = 0.6
TOKENS = rng.integers([3, 2, 5], size=(30, 3))  # each token's document, topic and word
DOCUMENTS, TOPICS, WORDS = TOKENS.T
COUNTS = TopicCounts(by_document=np.zeros((3, 2)), by_word=np.zeros((2, 5)))
np.add.at(COUNTS.by_document, (DOCUMENTS, TOPICS), 1)
np.add.at(COUNTS.by_word, (TOPICS, WORDS), 1)


def sum_squared_errors(w):
    total = 0.0
    for u, i, rating, sample_weight in zip(USERS, ITEMS, RATINGS.values, RATINGS.sample_weight, strict=True):
        prediction = w["alpha"][0] + w["b_u"][u] + w["b_i"][i] + w["p"][u] @ w["q"][i]
        total += sample_weight * (rating - prediction) ** 2
    return total


def test_rating_loss_equals_eq_3():
    penalties = Penalties(b_u=0.3, b_i=0.7, p=np.array([1.0, 1.0, 4.0]), q=0.2)
    expected = sum_squared_errors(WEIGHTS)
    for name, penalty in penalties._asdict().items():
        expected += (penalty * WEIGHTS[name] ** 2).sum()
    assert rating_loss(WEIGHTS, RATINGS, penalties) == pytest.approx(expected)


def test_joint_loss_equals_eq_14():
    theta = softmax(WEIGHTS["kappa"] * WEIGHTS["q"][:, :2], axis=1)
    phi = softmax(WEIGHTS["psi"], axis=1)
    log_likelihood = sum(np.log(theta[document, z] * phi[z, word]) for document, z, word in TOKENS)
    squared_norm = sum((WEIGHTS[name] ** 2).sum() for name in ("b_u", "b_i", "p"))
    expected = sum_squared_errors(WEIGHTS) + 3 * squared_norm - MU * log_likelihood
    assert joint_loss(WEIGHTS, RATINGS, PAPER_PENALTIES, COUNTS, MU) == pytest.approx(expected)


@pytest.mark.parametrize("name", SHAPES)
def test_joint_loss_gradient_equals_finite_differences(name):
    def compute_loss(array):
        return joint_loss(WEIGHTS | {name: array}, RATINGS, PAPER_PENALTIES, COUNTS, MU)

    assert_gradient(compute_loss, WEIGHTS[name])
