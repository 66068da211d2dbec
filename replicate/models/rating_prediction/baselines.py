"""Models without factors: the paper's Offset and Baseline, and the stronger regularised bias model."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from replicate.data.scales import Scale
from replicate.models.rating_prediction import objective
from replicate.models.rating_prediction.base import Recommender
from replicate.models.rating_prediction.biases import EPSILON, fit_regularized_biases
from replicate.models.rating_prediction.objective import BIAS_PARAMETERS, Penalties, Ratings, without_factors
from replicate.models.rating_prediction.optimization import TrainingProblem, optimize_biases
from replicate.numerics.adam import Weights

#: A λ large enough to keep a new user's bias at zero.
ZERO_BIAS_PENALTY = 1e12


@dataclass(eq=False, repr=False)
class Offset(Recommender):
    """Predict the mean training rating: r̂ = α.

    Parameters
    ----------
    scale
        The lowest and highest rating. None uses `X.attrs["scale"]`, or else the observed range.

    Examples
    --------
    >>> import pandas as pd
    >>> import replicate as rp
    >>> reviews = pd.DataFrame({"user": list("aabb"), "item": list("xyxy"), "rating": [5, 4, 3, 2]})
    >>> rp.Offset().fit(reviews).predict(reviews)
    array([3.5, 3.5, 3.5, 3.5])
    """

    fit_columns: ClassVar[tuple[str, ...]] = ()

    scale: Scale | None = None

    def _learn(self, ratings: Ratings, X: pd.DataFrame, items: np.ndarray) -> tuple[Weights, Penalties]:
        n_users, n_items = ratings.shape
        w = without_factors(ratings.compute_mean(), b_u=np.zeros(n_users), b_i=np.zeros(n_items))
        return w, Penalties(b_u=ZERO_BIAS_PENALTY, b_i=ZERO_BIAS_PENALTY)


class Baseline(Offset):
    """Predict r̂ = α + the user's mean deviation from α + the item's, without regularisation.

    Parameters
    ----------
    scale
        The lowest and highest rating. None uses `X.attrs["scale"]`, or else the observed range.

    Examples
    --------
    >>> import pandas as pd
    >>> import replicate as rp
    >>> reviews = pd.DataFrame({"user": list("aabb"), "item": list("xyxy"), "rating": [5, 4, 3, 2]})
    >>> rp.Baseline().fit(reviews).predict(reviews)
    array([5., 4., 3., 2.])
    """

    fit_columns: ClassVar[tuple[str, ...]] = ("user", "item")

    def _learn(self, ratings: Ratings, X: pd.DataFrame, items: np.ndarray) -> tuple[Weights, Penalties]:
        alpha = ratings.compute_mean()
        sample_weight = ratings.get_sample_weight()
        deviations = sample_weight * (ratings.values - alpha)
        b_u = ratings.sum_by_user(deviations) / np.maximum(ratings.sum_by_user(sample_weight), EPSILON)
        b_i = ratings.sum_by_item(deviations) / np.maximum(ratings.sum_by_item(sample_weight), EPSILON)
        return without_factors(alpha, b_u, b_i), Penalties(b_u=0.0, b_i=0.0)


@dataclass(eq=False, repr=False)
class Biases(Recommender):
    """The regularised bias model: r̂ = α + b_u + b_i.

    It minimises Σ (r − r̂)² + λ_user ‖b_u‖² + λ_item ‖b_i‖², by alternating least squares.

    Parameters
    ----------
    reg_user
        λ_user. None estimates it by empirical Bayes.
    reg_item
        λ_item. None estimates it by empirical Bayes.
    scale
        The lowest and highest rating. None uses `X.attrs["scale"]`, or else the observed range.

    Examples
    --------
    >>> import pandas as pd
    >>> import replicate as rp
    >>> reviews = pd.DataFrame({"user": list("aabb"), "item": list("xyxy"), "rating": [5, 4, 3, 2]})
    >>> rp.Biases(reg_user=2, reg_item=2).fit(reviews).predict(reviews).round(2)
    array([4.25, 3.75, 3.25, 2.75])
    """

    reg_user: float | None = None
    reg_item: float | None = None
    scale: Scale | None = None

    def compute_loss(self, w: Weights, ratings: Ratings, penalties: Penalties) -> float:
        """Evaluate the objective, `rating_loss` (Eq. 3).

        A subclass can override this method, using `autograd.numpy`: Adam then continues from the
        least-squares solution. `ratings`, α and the biases are divided by the ratings' standard deviation
        here. Folding in a new user, in `recommend`, remains a ridge regression with `penalties_`.

        Parameters
        ----------
        w
            The parameters by name: "alpha", "b_u", "b_i", "p" and "q". The last two have no columns.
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
        w, penalties = fit_regularized_biases(ratings, self.reg_user, self.reg_item)
        rating_std = ratings.compute_std()
        problem = TrainingProblem(
            compute_loss=self.compute_loss,
            ratings=replace(ratings, values=ratings.values / rating_std),
            build_penalties=lambda _: penalties,
            trainable=BIAS_PARAMETERS,
        )
        standardized = {name: array / rating_std for name, array in w.items()}
        fit = optimize_biases(problem, standardized)
        for name in BIAS_PARAMETERS:  # adding only the change keeps a stationary solution exact
            w[name] += (fit.w[name] - standardized[name]) * rating_std
        return w, penalties
