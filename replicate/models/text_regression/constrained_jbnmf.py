"""Constrained JBNMF, in which W is inferred from the text alone in training as well as in prediction."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd import grad_and_aux
from autograd.tracer import getval
from scipy import sparse

from replicate.data.scales import Scale
from replicate.models.text_regression.binomial_ridge import select_rho, word_loss
from replicate.models.text_regression.holdout import build_validation_masks
from replicate.models.text_regression.nmf import BaseNMFRegressor, infer_topic_weights, normalize_topics
from replicate.models.text_regression.reconstruction import (
    GRAM_JITTER,
    DocumentTermMatrix,
    compute_gram_matrix,
    reconstruction_loss,
)
from replicate.models.text_regression.regression import (
    MAX_NEWTON_STEPS,
    Targets,
    fit_coefficients,
    initialize_coefficients,
)
from replicate.numerics.adam import Adam, Weights
from replicate.utils.parallel import map_threaded
from replicate.utils.progress import track_progress

ADAM_MOMENTUM = 0.6  # the decay rate of the first moment; it is low because the fit takes few steps

Objective = Callable[[Weights, DocumentTermMatrix, Targets, float, float], float]


def constrained_loss(w: Weights, X: DocumentTermMatrix, targets: Targets, alpha: float, rho: float) -> float:
    """½‖X − WH‖² + α (L_rating + ½ρ βᵀ(HHᵀ)⁻¹β), subject to W = argmin ‖X − WH‖² over W ≥ 0."""
    negative_log_likelihood = targets.compute_loss(w["intercept"] + anp.dot(w["W"], w["beta"]))
    inverse_gram = anp.linalg.inv(compute_gram_matrix(w["H"]))
    penalty = rho / 2 * anp.dot(w["beta"], anp.dot(inverse_gram, w["beta"]))
    return reconstruction_loss(X, w["W"], w["H"], GRAM_JITTER) + alpha * (negative_log_likelihood + penalty)


def fit_constrained_jbnmf(
    objective: Objective,
    X: DocumentTermMatrix,
    targets: Targets,
    H: np.ndarray,
    alpha: float,
    rho: float,
    max_rounds: int,
    learning_rate: float,
) -> tuple[Weights, list[float]]:
    """Minimize `objective` from the topics H by projected Adam, with a linearly decaying learning rate.

    Returns the parameters, and the value of `objective` at the start and after each step.
    """
    compute_loss = partial(
        compute_profile_loss, objective=objective, X=X, targets=targets, alpha=alpha, rho=rho
    )
    H = H.copy()
    optimizer = Adam({"H": H}, ["H"], momentum=ADAM_MOMENTUM, by_row=True)
    # Adam moves each entry by about its rate, so each row of H moves a distance of about `learning_rate`.
    initial_rate = learning_rate / np.sqrt(H.shape[1])
    w = None
    loss_history = []
    for iteration in track_progress(range(max_rounds), "Fitting"):
        gradient, (w, loss) = grad_and_aux(compute_loss)(H, warm_start=w)
        loss_history.append(loss)
        optimizer.descend({"H": gradient}, initial_rate * (1 - iteration / max_rounds))
        H[:] = normalize_topics(np.maximum(H, 0))  # the projection onto non-negative unit vectors
    _, (w, loss) = compute_loss(H)
    return w, [*loss_history, loss]


def compute_profile_loss(
    H: np.ndarray,
    objective: Objective,
    X: DocumentTermMatrix,
    targets: Targets,
    alpha: float,
    rho: float,
    warm_start: Weights | None = None,
) -> tuple[float, tuple[Weights, float]]:
    """Return `objective` as a function of H alone: W satisfies the constraint, and β is optimal.

    Autograd differentiates through W. By the envelope theorem, the optimal intercept and β are constants in
    the gradient. From `warm_start`, the parameters for a nearby H, they take a single Newton step.

    The second result is autograd's auxiliary output: the parameters and the loss, as plain values.
    """
    H = normalize_topics(H)
    if warm_start is None:
        W = infer_topic_weights(X, H)
        w = initialize_coefficients(len(H))
        max_steps = MAX_NEWTON_STEPS
    else:
        W = infer_topic_weights(X, H, support=warm_start["W"] > 0)
        w = warm_start
        max_steps = 1
    w = w | {"W": getval(W), "H": getval(H)}

    # At α = 0 the objective does not depend on β, so β is fitted as for α = 1.
    positive_alpha = alpha or 1.0

    def compute_scaled_loss(candidate: Weights) -> float:
        return objective(candidate, X, targets, positive_alpha, rho) / positive_alpha

    ridge = rho * np.linalg.inv(compute_gram_matrix(w["H"]))
    w = fit_coefficients(compute_scaled_loss, w, targets, ridge, max_steps)
    loss = objective(w | {"W": W, "H": H}, X, targets, alpha, rho)
    return loss, (w, getval(loss))


@dataclass(eq=False, repr=False)
class ConstrainedJBNMF(BaseNMFRegressor):
    """JBNMF with prediction-constrained training (after Hughes et al. 2018).

    In training, as in prediction, W is the non-negative least-squares solution of X ≈ WH, so it does not
    depend on a text's own rating. The objective is ½‖X − WH‖² + α (L_rating + ½ρ βᵀ(HHᵀ)⁻¹β); override
    `compute_loss` to change it. The penalty bounds the squared norm of the implied word weights.

    Parameters
    ----------
    n_topics
        K, the number of topics.
    alpha
        α, the weight of the rating loss.
    rho
        ρ, the weight of the penalty. None uses the value that `BinomialRidge` selects on held-out rows.
    max_rounds
        The number of Adam steps.
    learning_rate
        The length of the first Adam step of each topic, which is a unit vector.
    init
        The initialization of the short unsupervised NMF from which the fit starts: "svd" or "random".
    response
        "rating", "binomial", "ordinal", "count" or "continuous", as in `JBNMF`.
    max_words
        The maximum vocabulary size, as in `JBNMF`.
    language
        The language of the texts, as in `ReviewVectorizer`.
    scale
        The lowest and the highest target. None infers them, as in `JBNMF`.
    random_state
        The random seed.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, truth = rp.simulate_aspects(1000, seed=0)
    >>> model = rp.ConstrainedJBNMF(n_topics=6).fit(reviews[:800])
    >>> round(model.score(reviews[800:]), 1)
    0.6
    >>> list(model.explain(reviews[800:]))
    ['(offset)', 'topic 0', 'topic 1', 'topic 2', 'topic 3', 'topic 4', 'topic 5']
    """

    n_topics: int = 14
    _: KW_ONLY
    alpha: float = 0.05
    rho: float | None = None
    max_rounds: int = 10
    learning_rate: float = 0.7
    init: str = "svd"
    response: str = "rating"
    max_words: int = 5000
    language: str = "en"
    scale: Scale | None = None
    random_state: int | None = 0

    def compute_loss(
        self, w: Weights, X: DocumentTermMatrix, targets: Targets, alpha: float, rho: float
    ) -> float:
        """Compute the objective, `constrained_loss`, which the fit minimizes over H, β and the intercept.

        An override must be written with `autograd.numpy`. The fit passes all arguments positionally. The
        selection of ρ and the calibration of the probabilities use `BinomialRidge`'s objective instead.

        Parameters
        ----------
        w
            The parameters: "W" (texts, topics), "H" (topics, words), "beta" (topics) and "intercept". The
            rows of H have unit length. W is a function of H, so a penalty on W acts through H.
        X
            The TF-IDF matrix.
        targets
            The targets' `values` and `weights`, and their loss L_rating.
        alpha
            α. If the model's `alpha` is 0, the updates of the intercept and β pass 1.
        rho
            ρ.

        Returns
        -------
        float
            The value of the objective.
        """
        return constrained_loss(w, X, targets, alpha, rho)

    def _learn(self, X: sparse.csr_matrix, targets: Targets) -> np.ndarray | None:
        matrix = DocumentTermMatrix(X)
        validation_masks = build_validation_masks(X, targets.weights > 0, self.random_state)
        independent_jobs: list[Callable[[], Any]] = [
            partial(self._initialize_topics, X),
            partial(select_rho, word_loss, matrix.blocks, targets, validation_masks, self.rho),
        ]
        H, rho_selection = map_threaded(lambda job: job(), independent_jobs)
        self.rho_, validation_scores = rho_selection
        w, loss_history = fit_constrained_jbnmf(
            self.compute_loss, matrix, targets, H, self.alpha, self.rho_, self.max_rounds, self.learning_rate
        )
        self.loss_history_ = np.array(loss_history)
        self._store_parameters(w)
        # The word model is about as accurate as this one, so its validation scores serve for calibration.
        return validation_scores
