import autograd.numpy as anp
import numpy as np
import pytest
from checks import assert_gradient
from scipy import sparse
from scipy.special import log_softmax

import replicate as rp
from replicate.models.ranking.lda_lfm import CONFIDENCE, choice_loss, solve_user_factors
from replicate.numerics.pairs import Pairs
from replicate.numerics.sampling import TopicCounts

RNG = np.random.default_rng(0)
SHAPES = {"p": (4, 3), "q": (5, 3), "psi": (2, 6), "kappa": 1}
WEIGHTS = {name: RNG.normal(size=shape) for name, shape in SHAPES.items()}
IS_OBSERVED = RNG.random((4, 5)) < 0.4
OBSERVED = Pairs(*IS_OBSERVED.nonzero())
COUNTS = TopicCounts(RNG.random((5, 2)), RNG.random((2, 6)))
LAMBDA = 2.0
MU = 0.3


def compute_loss(**changed_weights):
    return choice_loss(WEIGHTS | changed_weights, OBSERVED, COUNTS, LAMBDA, MU)


def test_choice_loss_equals_its_dense_form():
    p = WEIGHTS["p"]
    q = WEIGHTS["q"]
    item_counts, word_counts = COUNTS
    log_theta = log_softmax(WEIGHTS["kappa"] * q[:, :2], axis=1)
    log_phi = log_softmax(WEIGHTS["psi"], axis=1)
    log_likelihood = (item_counts * log_theta).sum() + (word_counts * log_phi).sum()
    squared_errors = np.where(IS_OBSERVED, CONFIDENCE, 1) * (IS_OBSERVED - p @ q.T) ** 2
    penalty = LAMBDA * ((p**2).sum() + (q**2).sum())
    assert compute_loss() == pytest.approx(squared_errors.sum() + penalty - MU * log_likelihood)


def test_choice_loss_gradient_equals_finite_differences():
    assert_gradient(lambda q: compute_loss(q=q), WEIGHTS["q"])


def test_solve_user_factors_minimizes_the_loss():
    p = solve_user_factors(sparse.csr_array(IS_OBSERVED), WEIGHTS["q"], LAMBDA)
    perturbations = 1e-3 * np.random.default_rng(1).normal(size=(20, *p.shape))
    assert all(compute_loss(p=p) < compute_loss(p=p + perturbation) for perturbation in perturbations)


def test_compute_loss_equals_choice_loss():
    assert rp.ChoiceLDALFM().compute_loss(WEIGHTS, OBSERVED, COUNTS, LAMBDA, MU) == compute_loss()


def test_fit_minimizes_a_penalty_that_a_subclass_adds(train):
    class PenalizedExtraFactors(rp.ChoiceLDALFM):
        def compute_loss(self, w, *args):
            return super().compute_loss(w, *args) + 1e6 * anp.sum(w["q"][:, self.n_topics :] ** 2)

    unpenalized_factors = rp.ChoiceLDALFM(5, 2, reg=1).fit(train).item_factors_[:, 5:]
    penalized_factors = PenalizedExtraFactors(5, 2, reg=1).fit(train).item_factors_[:, 5:]
    assert np.linalg.norm(penalized_factors) < 0.1 * np.linalg.norm(unpenalized_factors)
