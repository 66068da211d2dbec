"""The optimisers of the default protocol and of `Biases`, for ratings with a standard deviation of 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from autograd import value_and_grad

from replicate.models.rating_prediction.biases import BIAS_TOLERANCE
from replicate.models.rating_prediction.objective import (
    BIAS_PARAMETERS,
    Penalties,
    Ratings,
    compute_squared_errors,
)
from replicate.numerics.adam import Adam, Weights, make_divergence_error
from replicate.numerics.sampling import TopicCounts
from replicate.utils.progress import track_progress

#: The λ of a disabled factor, whose column of p is fixed at zero.
DISABLED = np.inf

LEARNING_RATE = 0.1  # the initial value, when `learning_rate` is None
MOMENTUM = 0.6  # Adam's β₁
STEPS_PER_ITERATION = 4
MAX_ITERATIONS = 200
#: An iteration is a plateau if it lowers the loss per rating by at most this fraction of the rating variance.
PLATEAU_TOLERANCE = 4e-3
#: Each plateau divides the learning rate by this.
LEARNING_RATE_DIVISOR = 4
#: The optimisation stops at this many plateaus.
MAX_PLATEAUS = 3

#: The biases are stationary if no coordinate's Newton step exceeds this. After the least-squares solver
#: has solved for the item biases, it still changes the user biases and α by up to BIAS_TOLERANCE each.
STATIONARITY_TOLERANCE = 2 * BIAS_TOLERANCE
#: The learning rate of each Adam step of `optimize_biases`.
BIAS_LEARNING_RATES = np.geomspace(LEARNING_RATE, BIAS_TOLERANCE / 10, num=1000)

#: A fit has diverged if its training MSE exceeds MAX_MSE_RATIO times that of the mean, plus MSE_MARGIN.
MAX_MSE_RATIO = 2
MSE_MARGIN = 0.1


class FitResult(NamedTuple):
    """The fitted parameters `w`, and the state of the optimisation that produced them."""

    w: Weights
    penalties: Penalties
    loss_history: list[float]  # the objective before each Adam step
    n_iterations: int = 0  # including warm starts; it seeds the next topic sample
    topic_counts: TopicCounts | None = None  # of the last topic sample


class TextTerm(NamedTuple):
    """What LDA-LFM needs for the term −μ ℓ of Eq. 14."""

    mu: float
    sample_topics: Callable[[Weights, int], TopicCounts]  # samples z, given `w` and the iteration number


@dataclass(frozen=True, kw_only=True)
class TrainingProblem:
    """An objective, its data, and the parameters to minimise it over.

    Attributes
    ----------
    compute_loss
        The objective. It has the signature of `rating_loss` or, with a `text_term`, of `joint_loss`.
    ratings
        The training ratings.
    build_penalties
        Maps an array with each factor's λ to the penalties of all parameter blocks.
    trainable
        The keys of `w` to optimise.
    learning_rate
        Adam's initial learning rate.
    text_term
        None, except for LDA-LFM.
    """

    compute_loss: Callable[..., float]
    ratings: Ratings
    build_penalties: Callable[[np.ndarray], Penalties]
    trainable: tuple[str, ...]
    learning_rate: float = LEARNING_RATE
    text_term: TextTerm | None = None

    def build_objective(
        self, factor_penalties: np.ndarray, counts: TopicCounts | None = None
    ) -> Callable[[Weights], float]:
        """Return the objective as a function of `w` alone. Without topic `counts`, ℓ is 0."""
        penalties = self.build_penalties(factor_penalties)
        penalties = penalties._replace(p=_make_finite(penalties.p), q=_make_finite(penalties.q))
        is_enabled = factor_penalties != DISABLED

        def evaluate_objective(w: Weights) -> float:
            if not is_enabled.all():
                w = w | {"p": w["p"] * is_enabled}  # so that disabled factors get no gradient
            if self.text_term is None:
                return self.compute_loss(w, self.ratings, penalties)
            topic_counts = _build_zero_counts(w) if counts is None else counts
            return self.compute_loss(w, self.ratings, penalties, topic_counts, self.text_term.mu)

        return evaluate_objective


def _make_finite(penalty: float | np.ndarray) -> float | np.ndarray:
    """Replace DISABLED with 0. Return a scalar if all values are equal, which makes the loss faster."""
    values = np.where(penalty == DISABLED, 0.0, penalty)
    first_value = float(values.flat[0])
    return first_value if (values == first_value).all() else values


def _build_zero_counts(w: Weights) -> TopicCounts:
    """Return the topic counts of a corpus without words."""
    n_topics, n_words = w["psi"].shape
    return TopicCounts(by_document=np.zeros((len(w["q"]), n_topics)), by_word=np.zeros((n_topics, n_words)))


def optimize_until_converged(
    problem: TrainingProblem, initial_fit: FitResult, factor_penalties: np.ndarray
) -> FitResult:
    """Run Adam from `initial_fit`, reducing the learning rate at each plateau, until MAX_PLATEAUS.

    With a text term, each iteration first resamples the topic assignments z (Eq. 16). Plateaus are detected
    on the objective without ℓ, because ℓ improves in every iteration by fitting the latest sample's noise.
    """
    w = {name: array.copy() for name, array in initial_fit.w.items()}
    adam = Adam(w, problem.trainable, momentum=MOMENTUM)
    compute_monitored_loss = problem.build_objective(factor_penalties)
    min_improvement = PLATEAU_TOLERANCE * problem.ratings.get_sample_weight().sum()

    loss = compute_monitored_loss(w)
    loss_history = []
    plateau_count = 0
    first_iteration = initial_fit.n_iterations + 1
    for iteration in track_progress(range(first_iteration, first_iteration + MAX_ITERATIONS), "Fitting"):
        counts = None if problem.text_term is None else problem.text_term.sample_topics(w, iteration)
        objective = problem.build_objective(factor_penalties, counts)
        learning_rate = problem.learning_rate / LEARNING_RATE_DIVISOR**plateau_count
        loss_history += [adam.step(objective, learning_rate) for _ in range(STEPS_PER_ITERATION)]

        previous_loss = loss
        loss = compute_monitored_loss(w)
        if previous_loss - loss <= min_improvement:
            plateau_count += 1
        if plateau_count == MAX_PLATEAUS:
            break
    check_divergence(w, problem.ratings)
    penalties = problem.build_penalties(factor_penalties)
    return FitResult(w, penalties, loss_history, n_iterations=iteration, topic_counts=counts)


def optimize_biases(problem: TrainingProblem, initial_weights: Weights) -> FitResult:
    """Minimise the objective over α, b_u and b_i, with all factors disabled.

    The biases in `initial_weights` are the least-squares solution, which is a stationary point of Eqs. 3
    and 14. Adam therefore runs only if the objective has been modified.
    """
    factor_penalties = np.full(initial_weights["p"].shape[1], DISABLED)
    penalties = problem.build_penalties(factor_penalties)
    objective = problem.build_objective(factor_penalties)

    biases = {name: initial_weights[name].copy() for name in BIAS_PARAMETERS}
    w = initial_weights | biases
    loss, gradients = value_and_grad(lambda variables: objective(w | dict(variables)))(biases)
    if _is_stationary(gradients, problem.ratings, penalties):
        return FitResult(w, penalties, [float(loss)])

    adam = Adam(w, BIAS_PARAMETERS)
    loss_history = [adam.step(objective, rate) for rate in track_progress(BIAS_LEARNING_RATES, "Fitting")]
    return FitResult(w, penalties, loss_history)


def _is_stationary(gradients: Weights, ratings: Ratings, penalties: Penalties) -> bool:
    """Return whether each bias's Newton step, gradient / second derivative of Eq. 3, is within tolerance."""
    sample_weight = ratings.get_sample_weight()
    second_derivatives = {
        "alpha": 2 * sample_weight.sum(),
        "b_u": 2 * (ratings.sum_by_user(sample_weight) + penalties.b_u),
        "b_i": 2 * (ratings.sum_by_item(sample_weight) + penalties.b_i),
    }
    return all(
        (np.abs(gradient) <= STATIONARITY_TOLERANCE * second_derivatives[name]).all()
        for name, gradient in gradients.items()
    )


def check_divergence(w: Weights, ratings: Ratings) -> None:
    """Raise ValueError if the training error is far above that of predicting the mean.

    Adam's steps are bounded, so a fit can diverge and still have a finite loss.
    """
    mse = compute_squared_errors(w, ratings).mean()
    mean_predictor_errors = ratings.get_sample_weight() * (ratings.values - ratings.compute_mean()) ** 2
    max_mse = MAX_MSE_RATIO * mean_predictor_errors.mean() + MSE_MARGIN
    if np.isnan(mse) or mse > max_mse:
        raise make_divergence_error()
