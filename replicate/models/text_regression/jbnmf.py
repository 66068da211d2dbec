"""JBNMF (Jiang, Powell and MacKay 2026), reconstructed from the parts of the paper that are available."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import autograd.numpy as anp
import numpy as np
from autograd import value_and_grad
from scipy import sparse

from replicate.data.scales import Scale
from replicate.models.text_regression.nmf import (
    BaseNMFRegressor,
    compute_topic_norms,
    infer_topic_weights,
    normalize_topics,
)
from replicate.models.text_regression.reconstruction import DocumentTermMatrix, reconstruction_loss
from replicate.models.text_regression.regression import (
    MAX_NEWTON_STEPS,
    Targets,
    fit_coefficients,
    initialize_coefficients,
)
from replicate.models.text_regression.responses import TRIAL_COUNT
from replicate.numerics.adam import Weights
from replicate.utils.progress import track_progress

RHO = 0.1  # ρ, the ridge penalty on β
TOLERANCE = 1e-5  # the fit stops when an iteration decreases the objective by at most this fraction
INITIAL_SMOOTHING = 0.05  # the fraction of its mean that is added to every entry of the initial W and H
RATIO_EPSILON = 1e-12  # added to both terms of an update's ratio, so that 0 / 0 is 1
MAX_DAMPING_STEPS = 12  # in the line search of one multiplicative update

Objective = Callable[[Weights, DocumentTermMatrix, Targets, float], float]


def joint_loss(w: Weights, X: DocumentTermMatrix, targets: Targets, alpha: float) -> float:
    """½‖X − WH‖² + α (L_rating + ½ρ‖β‖²), where L_rating is the loss of the scores intercept + Wβ."""
    negative_log_likelihood = targets.compute_loss(w["intercept"] + anp.dot(w["W"], w["beta"]))
    penalty = RHO / 2 * anp.sum(w["beta"] ** 2)
    return reconstruction_loss(X, w["W"], w["H"]) + alpha * (negative_log_likelihood + penalty)


def fit_jbnmf(
    objective: Objective,
    X: DocumentTermMatrix,
    targets: Targets,
    H: np.ndarray,
    alpha: float,
    max_rounds: int,
) -> tuple[Weights, list[float]]:
    """Minimize `objective` by block coordinate descent from the topics H. No update increases it.

    Returns the parameters, and the value of `objective` at the start and after each iteration.
    """
    # A multiplicative update cannot change a zero, so every entry starts positive.
    H = normalize_topics(H + INITIAL_SMOOTHING * H.mean())
    W = infer_topic_weights(X, H)
    w = {"W": W + INITIAL_SMOOTHING * W.mean(), "H": H} | initialize_coefficients(len(H))
    w = update_beta(objective, w, X, targets, alpha)
    loss_history = [objective(w, X, targets, alpha)]
    for _ in track_progress(range(max_rounds), "Fitting"):
        w = update_topic_weights(objective, w, X, targets, alpha)
        w = update_topics(objective, w, X, targets, alpha)
        w = update_beta(objective, w, X, targets, alpha, max_steps=1)
        loss_history.append(objective(w, X, targets, alpha))
        if loss_history[-2] - loss_history[-1] <= TOLERANCE * loss_history[-1]:
            break
    return w, loss_history


def update_topic_weights(
    objective: Objective, w: Weights, X: DocumentTermMatrix, targets: Targets, alpha: float
) -> Weights:
    """Apply one multiplicative update to W."""

    def compute_loss(candidate: Weights) -> float:
        return objective(candidate, X, targets, alpha)

    def apply_ratio(ratio: np.ndarray) -> Weights:
        return w | {"W": w["W"] * ratio}

    loss, gradient = value_and_grad(lambda W: compute_loss(w | {"W": W}))(w["W"])
    negative_part = X.multiply_topics(w["H"]) + alpha * compute_rating_negative_part(w, targets)
    positive_part = np.maximum(gradient + negative_part, 0)
    return apply_damped_update(apply_ratio, positive_part, negative_part, compute_loss, max_loss=loss)


def compute_rating_negative_part(w: Weights, targets: Targets) -> np.ndarray:
    """Return the negative part of the gradient of L_rating with respect to W.

    For the binomial that gradient is (4p − Y) βᵀ. With β = β⁺ − β⁻, its negative part is Y β⁺ᵀ + 4p β⁻ᵀ.
    """
    score_gradient = targets.compute_gradient(w["intercept"] + w["W"] @ w["beta"])
    Y = TRIAL_COUNT * targets.weights * targets.response.normalize_target(targets.values)
    # For other responses, the maximum keeps both parts of the score gradient non-negative.
    score_negative_part = np.maximum(Y, -score_gradient)
    score_positive_part = score_gradient + score_negative_part
    beta_parts = np.array([np.maximum(w["beta"], 0), np.maximum(-w["beta"], 0)])
    return np.column_stack([score_negative_part, score_positive_part]) @ beta_parts


def update_topics(
    objective: Objective, w: Weights, X: DocumentTermMatrix, targets: Targets, alpha: float
) -> Weights:
    """Apply one multiplicative update to H, and restore its rows to unit length."""
    products = X.compute_weight_products(w["W"])
    X.weight_products = products

    def compute_loss(candidate: Weights) -> float:
        return objective(candidate, X, targets, alpha)

    def apply_ratio(ratio: np.ndarray) -> Weights:
        H = w["H"] * ratio
        norms = compute_topic_norms(H)
        # W and β are rescaled with H, so that the normalization changes neither WH nor Wβ.
        X.weight_products = products.scale_topics(norms)
        return w | {"H": H / norms[:, None], "W": X.weight_products.W, "beta": w["beta"] / norms}

    loss, gradient = value_and_grad(lambda H: compute_loss(w | {"H": H}))(w["H"])
    positive_part = products.WtW @ w["H"]
    negative_part = np.maximum(positive_part - gradient, 0)
    return apply_damped_update(apply_ratio, positive_part, negative_part, compute_loss, max_loss=loss)


def apply_damped_update(
    apply_ratio: Callable[[np.ndarray], Weights],
    positive_part: np.ndarray,
    negative_part: np.ndarray,
    compute_loss: Callable[[Weights], float],
    max_loss: float,
) -> Weights:
    """Multiply a factor by negative_part / positive_part; its gradient is positive_part − negative_part.

    While the loss of the result exceeds `max_loss`, the ratio is damped by taking its square root.
    """
    ratio = (negative_part + RATIO_EPSILON) / (positive_part + RATIO_EPSILON)
    for _ in range(MAX_DAMPING_STEPS):
        with np.errstate(all="ignore"):
            candidate = apply_ratio(ratio)
            if compute_loss(candidate) <= max_loss:
                return candidate
        ratio = np.sqrt(ratio)
    return apply_ratio(np.ones_like(ratio))


def update_beta(
    objective: Objective,
    w: Weights,
    X: DocumentTermMatrix,
    targets: Targets,
    alpha: float,
    max_steps: int = MAX_NEWTON_STEPS,
) -> Weights:
    """Apply Newton steps to the intercept and β."""
    # At α = 0 the objective does not depend on β, so β is fitted as for α = 1.
    alpha = alpha or 1.0
    ridge = RHO * np.eye(len(w["H"]))
    return fit_coefficients(lambda w: objective(w, X, targets, alpha) / alpha, w, targets, ridge, max_steps)


@dataclass(eq=False, repr=False)
class JBNMF(BaseNMFRegressor):
    """Non-negative matrix factorization and a binomial regression on its topics, fitted jointly.

    The objective is ½‖X − WH‖² + α (L_rating + ½ρ‖β‖²) with ρ = 0.1; override `compute_loss` to change it.
    During the fit, W depends on the ratings. Every prediction, including one for a training row, infers W
    from the text alone.

    Parameters
    ----------
    n_topics
        K, the number of topics.
    alpha
        α, the weight of the rating loss. At 0 the model is NMF followed by binomial regression.
    refit
        Whether to refit the intercept and β at the end, on the W that is inferred from the text alone.
    max_rounds
        The maximum number of iterations, each of which updates W, H and β.
    init
        The initialization of the short unsupervised NMF from which the fit starts: "svd" or "random".
    response
        The distribution of the target. "binomial" is the paper's. "rating" gives the same predictions, with
        calibrated probabilities. "ordinal" predicts the mean of calibrated probabilities, which also depend
        directly on the words. "count" and "continuous" are for targets that are not ratings.
    max_words
        The maximum vocabulary size, as in `ReviewVectorizer`. A negation is joined to the word after it, and
        the counts are weighted by sublinear TF-IDF.
    language
        The language of the texts, as in `ReviewVectorizer`.
    scale
        The lowest and the highest target. None uses `X.attrs["scale"]`, or else infers
        it from the observed range.
    random_state
        The random seed.

    Attributes
    ----------
    joint_r2_
        The training R² with the jointly fitted W. That W depends on the ratings, so this does not measure
        predictive accuracy.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, truth = rp.simulate_aspects(1000, seed=0)
    >>> model = rp.JBNMF(n_topics=6).fit(reviews[:800])
    >>> round(model.score(reviews[800:]), 1)
    0.6
    >>> list(model.topics())
    ['share', 'beta', 'effect', 'words']

    A penalty that is added to the objective shrinks β:

    >>> import autograd.numpy as anp
    >>> class Penalized(rp.JBNMF):
    ...     def compute_loss(self, w, *args):
    ...         return super().compute_loss(w, *args) + 10 * anp.sum(w["beta"] ** 2)
    >>> penalized = Penalized(n_topics=6).fit(reviews[:800])
    >>> bool(abs(penalized.coef_).max() < abs(model.coef_).max())
    True
    """

    n_topics: int = 14
    _: KW_ONLY
    alpha: float = 0.05
    refit: bool = True
    max_rounds: int = 60
    init: str = "svd"
    response: str = "rating"
    max_words: int = 5000
    language: str = "en"
    scale: Scale | None = None
    random_state: int | None = 0

    def compute_loss(self, w: Weights, X: DocumentTermMatrix, targets: Targets, alpha: float) -> float:
        """Compute the objective, `joint_loss`, which every update of W, H and β minimizes.

        An override must be written with `autograd.numpy`. The fit passes all arguments positionally. The
        initial NMF does not call it, nor does inferring W from a text, for the refit or for a prediction.

        Parameters
        ----------
        w
            The parameters: "W" (texts, topics), "H" (topics, words), "beta" (topics) and "intercept". The
            rows of H have unit length.
        X
            The TF-IDF matrix.
        targets
            The targets' `values` and `weights`, and their loss L_rating.
        alpha
            α. If the model's `alpha` is 0, the updates of the intercept and β pass 1.

        Returns
        -------
        float
            The value of the objective.
        """
        return joint_loss(w, X, targets, alpha)

    def _learn(self, X: sparse.csr_matrix, targets: Targets) -> None:
        matrix = DocumentTermMatrix(X)
        H = self._initialize_topics(X)
        w, loss_history = fit_jbnmf(self.compute_loss, matrix, targets, H, self.alpha, self.max_rounds)
        self.loss_history_ = np.array(loss_history)
        self.joint_r2_ = _compute_r2(w, targets)
        w = w | {"W": infer_topic_weights(matrix, w["H"])}
        if self.refit:
            w = w | initialize_coefficients(self.n_topics)
            w = update_beta(self.compute_loss, w, matrix, targets, self.alpha)
        self._store_parameters(w)


def _compute_r2(w: Weights, targets: Targets) -> float:
    """Return R² on the rated rows, or NaN if their targets are constant."""
    is_rated = targets.weights > 0
    errors = targets.response.compute_mean(w["intercept"] + w["W"] @ w["beta"]) - targets.values
    variance = targets.values[is_rated].var() or np.nan
    return float(1 - np.mean(errors[is_rated] ** 2) / variance)
