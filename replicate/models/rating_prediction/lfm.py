"""The latent factor model (LFM). Its objective is `objective.rating_loss` (Eq. 3)."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from replicate.data.scales import Scale
from replicate.models.rating_prediction import objective, optimization, paper_protocol, tuning
from replicate.models.rating_prediction.base import Recommender
from replicate.models.rating_prediction.objective import (
    RATING_PARAMETERS,
    Penalties,
    Ratings,
    predict_ratings,
)
from replicate.models.rating_prediction.optimization import FitResult, TrainingProblem, check_divergence
from replicate.numerics.adam import Adam, Weights
from replicate.utils.parallel import limit_blas_threads
from replicate.utils.progress import track_progress

RatingLoss = Callable[[Weights, Ratings, Penalties], float]

#: The λ at which the default protocol's search starts.
INITIAL_PENALTY = 6.0
#: Added to each user's and item's rating count before the residuals are normalised by those counts.
SVD_PSEUDOCOUNT = 3.0
#: The approximate root mean square of each initial column of q.
SVD_SCALE = 0.2
#: The initial q is rounded to this many decimals, because BLAS results differ between machines.
SVD_DECIMALS = 3


def fit_with_paper_protocol(
    compute_loss: RatingLoss,
    w: Weights,
    ratings: Ratings,
    penalties: Penalties,
    options: paper_protocol.PaperOptions,
    *,
    trainable: tuple[str, ...] = RATING_PARAMETERS,
) -> FitResult:
    """Run the paper's 35 iterations of Adam on `w`, in place, and return the last iterate."""
    adam = Adam(w, trainable)
    n_steps = paper_protocol.N_ITERATIONS * options.steps_per_iteration
    loss_history = [
        adam.step(lambda w: compute_loss(w, ratings, penalties), options.learning_rate)
        for _ in track_progress(range(n_steps), "Fitting")
    ]
    check_divergence(w, ratings)
    return FitResult(w, penalties, loss_history)


def initialize_item_factors(w: Weights, ratings: Ratings, n_factors: int, seed: int) -> np.ndarray:
    """Return an initial q: the leading right singular vectors of the normalised residuals of `w`.

    Randomly initialised factors often converge to a local minimum that fits noise.
    """
    from sklearn.utils.extmath import randomized_svd  # slow to import, and not needed for prediction

    q = np.zeros((ratings.shape[1], n_factors))
    rank = min(n_factors, *ratings.shape)
    if rank == 0:
        return q
    user_counts = ratings.sum_by_user(None) + SVD_PSEUDOCOUNT
    item_counts = ratings.sum_by_item(None) + SVD_PSEUDOCOUNT
    residuals = ratings.build_matrix(ratings.values - predict_ratings(w, ratings.pairs))
    row_lengths = np.diff(residuals.indptr)
    residuals.data /= np.sqrt(user_counts.repeat(row_lengths) * item_counts[residuals.indices])
    with limit_blas_threads():
        _, _, right_vectors = randomized_svd(residuals, rank, n_oversamples=3, n_iter=4, random_state=seed)
    q[:, :rank] = SVD_SCALE * right_vectors.T * np.sqrt(item_counts.sum() / item_counts)[:, None]
    return q.round(SVD_DECIMALS)


def fit_with_default_protocol(
    compute_loss: RatingLoss,
    tuning_data: tuning.TuningData,
    *,
    n_factors: int,
    reg: float | None,
    learning_rate: float | None,
    seed: int,
) -> FitResult:
    """Fit the biases, add factors at λ = `reg` or at a λ selected on validation ratings, and refit."""

    def build_penalties(factor_penalties: np.ndarray) -> Penalties:
        return tuning_data.bias_penalties._replace(p=factor_penalties, q=factor_penalties)

    problem = TrainingProblem(
        compute_loss=compute_loss,
        ratings=tuning_data.train,
        build_penalties=build_penalties,
        trainable=RATING_PARAMETERS,
        learning_rate=learning_rate or optimization.LEARNING_RATE,
    )
    n_items = tuning_data.train.shape[1]
    fit = tuning.fit_biases_only(problem, tuning_data, {"q": np.zeros((n_items, n_factors))})
    fit.w["q"] = initialize_item_factors(fit.w, tuning_data.train, n_factors, seed)
    fit = tuning.search_penalty(
        problem, fit, tuning_data.validation, reg=reg, initial_penalty=INITIAL_PENALTY
    )
    return tuning.refit_on_all_ratings(problem, fit, tuning_data)


@dataclass(eq=False, repr=False)
class LFM(Recommender):
    """The latent factor model: r̂ = α + b_u + b_i + p_u·q_i.

    It minimises Σ (r − r̂)² + λ (‖p‖² + ‖q‖²) plus the penalties on the biases. The default protocol
    standardises the ratings, estimates the biases' penalties by empirical Bayes, selects λ on a held-out
    10% of the ratings, and refits on all of them. It disables the factors unless they lower the held-out
    error, or if there are fewer than 100 ratings.

    Parameters
    ----------
    n_factors
        K, the length of p_u and q_i.
    reg
        λ. None selects it on held-out ratings. Under the paper's protocol it also applies to the biases,
        and None means 10.
    protocol
        "default", or the paper's 35 iterations, each interpreted as one Adam step ("paper-steps") or as 20
        ("paper-rounds").
    learning_rate
        Adam's initial learning rate. None means 0.1, or 0.01 under the paper's protocol.
    user_features, item_features
        Tables of numeric and categorical attributes, indexed by id. They may have missing values, and ids
        without ratings.
    scale
        The lowest and highest rating. None uses `X.attrs["scale"]`, or else the observed range.
    random_state
        The random seed.

    Attributes
    ----------
    loss_history_
        The objective before each Adam step of the final fit.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(n_users=200, n_items=100, ratings_per_item=60)
    >>> train, _, test = rp.split(reviews)
    >>> model = rp.LFM().fit(train)
    >>> model.weights_["q"].shape
    (100, 5)
    >>> model.score(test) > rp.Biases().fit(train).score(test)
    True
    """

    n_factors: int = 5
    _: KW_ONLY
    reg: float | None = None
    protocol: str = "default"
    learning_rate: float | None = None
    user_features: pd.DataFrame | None = None
    item_features: pd.DataFrame | None = None
    scale: Scale | None = None
    random_state: int | None = 0

    def compute_loss(self, w: Weights, ratings: Ratings, penalties: Penalties) -> float:
        """Evaluate the objective, `rating_loss` (Eq. 3).

        Every protocol minimises this method, so a subclass can override it, using `autograd.numpy`. The
        default protocol divides the ratings by their standard deviation, so `ratings`, α, the biases and p
        are in that unit here. Three steps do not call this method: choosing the penalties, folding in a new
        user, and fitting the effects of observed features, which are subtracted from `ratings` first.

        Parameters
        ----------
        w
            The parameters by name: "alpha", "b_u", "b_i", "p" and "q".
        ratings
            The training ratings.
        penalties
            λ for each parameter block.

        Returns
        -------
        float
            The value of the objective.
        """
        return objective.rating_loss(w, ratings, penalties)

    def _learn(self, ratings: Ratings, X: pd.DataFrame, items: np.ndarray) -> tuple[Weights, Penalties]:
        if not self.n_factors:
            raise ValueError(
                f"`n_factors` must be at least 1; got {self.n_factors}. Use `Biases` for no factors."
            )
        rng = np.random.default_rng(self.random_state)
        if self.protocol == "default":
            seed = int(rng.integers(2**32))
            tuning_data = tuning.build_tuning_data(ratings, X, needs_validation=self.reg is None, seed=seed)
            fit = fit_with_default_protocol(
                self.compute_loss,
                tuning_data,
                n_factors=self.n_factors,
                reg=self.reg,
                learning_rate=self.learning_rate,
                seed=seed,
            )
        else:
            options = paper_protocol.resolve_options(self.protocol, self.reg, self.learning_rate)
            w = paper_protocol.initialize_weights(ratings, self.n_factors, rng)
            penalty = options.penalty
            penalties = Penalties(b_u=penalty, b_i=penalty, p=penalty, q=penalty)
            fit = fit_with_paper_protocol(self.compute_loss, w, ratings, penalties, options)
        self.loss_history_ = np.array(fit.loss_history)
        return fit.w, fit.penalties
