"""The paper's initialisation and hyperparameters, shared by LFM, LDAFirst and LDA-LFM."""

from typing import NamedTuple

import numpy as np

from replicate.models.rating_prediction.objective import Ratings
from replicate.numerics.adam import Weights

N_ITERATIONS = 35
LEARNING_RATE = 0.01
#: λ when `reg` is None: the largest value in the paper's grid.
PENALTY = 10.0
#: The standard deviation of the initial parameters. The paper omits it; this is the released code's value.
INITIAL_STD = 0.01
#: Adam steps per iteration, by protocol. The released code takes one, whereas Eq. 16 minimises in each.
STEPS_PER_ITERATION = {"paper-steps": 1, "paper-rounds": 20}


class PaperOptions(NamedTuple):
    """The hyperparameters of one fit under the paper's protocol."""

    penalty: float
    steps_per_iteration: int
    learning_rate: float


def resolve_options(protocol: str, reg: float | None, learning_rate: float | None) -> PaperOptions:
    """Validate `protocol`, and replace each None with the paper's value."""
    if protocol not in STEPS_PER_ITERATION:
        raise ValueError(f"`protocol` must be one of {['default', *STEPS_PER_ITERATION]}; got {protocol!r}.")
    return PaperOptions(
        penalty=PENALTY if reg is None else float(reg),
        steps_per_iteration=STEPS_PER_ITERATION[protocol],
        learning_rate=learning_rate or LEARNING_RATE,
    )


def initialize_weights(ratings: Ratings, n_factors: int, rng: np.random.Generator) -> Weights:
    """Set α to the mean rating, and draw the biases and factors from N(0, INITIAL_STD²)."""
    n_users, n_items = ratings.shape
    return {
        "b_u": rng.normal(scale=INITIAL_STD, size=n_users),
        "b_i": rng.normal(scale=INITIAL_STD, size=n_items),
        "p": rng.normal(scale=INITIAL_STD, size=(n_users, n_factors)),
        "q": rng.normal(scale=INITIAL_STD, size=(n_items, n_factors)),
        "alpha": np.array([ratings.compute_mean()]),
    }
