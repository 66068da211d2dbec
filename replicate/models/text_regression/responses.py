"""Response distributions. Each relates a text's score to its target by a loss, a mean and probabilities.

Every loss is scaled to about the curvature of the paper's binomial with four trials, so that α and ρ have the
same meaning for all responses.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import autograd.numpy as anp
import numpy as np
from scipy import optimize, sparse, stats
from scipy.special import expit, logit

from replicate.data.scales import Scale

TRIAL_COUNT = 4.0  # of the binomial in Eq. A.3, to which every rating scale is mapped
MAX_LEVEL_INDEX = 1000  # bounds the number of values that get a probability
LOG_DISPERSION_BOUNDS = (-10, 5)  # of the search for the negative binomial's log φ
MIN_RELATIVE_NOISE = 1e-9  # lower bound on the noise's standard deviation, relative to the target's


class CalibrationData(NamedTuple):
    """The rated training rows, with the scores of a fitted model."""

    X: sparse.csr_matrix  # TF-IDF
    y: np.ndarray
    scores: np.ndarray
    validation_scores: np.ndarray  # from a fit that held the row out; NaN if there was no such fit

    def select_rows(self, mask: np.ndarray) -> "CalibrationData":
        """Return the rows where `mask` is true."""
        return CalibrationData(self.X[mask], self.y[mask], self.scores[mask], self.validation_scores[mask])


@dataclass(frozen=True)
class Response:
    """The base class of response distributions. An argument `X` holds the TF-IDF rows that were scored."""

    scale: Scale
    levels: np.ndarray  # the target values that get a probability
    distribution_params: dict[str, Any]  # floats and arrays; the keys depend on the subclass
    #: Whether the targets are ratings, which must lie on a common or an explicitly stated scale.
    is_rating: ClassVar[bool] = False

    @classmethod
    def from_values(cls, y: np.ndarray, scale: Scale) -> Self:
        """Build the response for the training targets `y`."""
        raise NotImplementedError

    def compute_loss(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return each row's negative log-likelihood, up to a constant."""
        raise NotImplementedError

    def compute_mean(self, scores: np.ndarray) -> np.ndarray:
        """Return the mean target for each score: the inverse link function."""
        raise NotImplementedError

    def apply_link(self, mean: float) -> float:
        """Return the score whose mean target is `mean`."""
        raise NotImplementedError

    def predict_probabilities(self, scores: np.ndarray, X: sparse.csr_matrix) -> np.ndarray:
        """Return probabilities with a row for each score and a column for each level."""
        raise NotImplementedError

    def predict(self, scores: np.ndarray, X: sparse.csr_matrix) -> np.ndarray:
        """Return the predicted target for each score."""
        return self.compute_mean(scores)

    def fit_distribution(self, data: CalibrationData) -> Self:
        """Return a copy whose `distribution_params` are calibrated on the validation scores.

        For a model that holds no rows out, such as `JBNMF`, those are its training scores.
        """
        return self

    def compute_validation_error(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return each row's error under the criterion that selects ρ."""
        return (self.compute_mean(scores) - y) ** 2

    def normalize_target(self, y: np.ndarray) -> np.ndarray:
        """Map `y` linearly from `scale` to the interval [0, 1]."""
        low, high = self.scale
        return (y - low) / (high - low)


def _infer_rating_step(y: np.ndarray, scale: Scale) -> float:
    """Return the distance between adjacent ratings: 2 for ratings of ±1, otherwise 1 or 0.5."""
    if scale == (-1, 1) and np.all(y != 0):
        return 2
    is_whole = np.all((y - scale[0]) % 1 == 0)
    return 1 if is_whole else 0.5


class Binomial(Response):
    """The paper's response: each step of the rating scale is a trial with success probability σ(score).

    The loss weights every scale as TRIAL_COUNT trials, so that α and ρ do not depend on the scale.
    """

    is_rating = True

    @classmethod
    def from_values(cls, y: np.ndarray, scale: Scale) -> Self:
        """Build the response with a level for each whole or half step of `scale`."""
        low, high = scale
        step_count = round((high - low) / _infer_rating_step(y, scale))
        step_count = int(np.clip(step_count, 1, MAX_LEVEL_INDEX))
        return cls(scale, np.linspace(low, high, step_count + 1), {})

    def compute_loss(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Eq. A.3: −[Y log p + (4 − Y) log(1 − p)], with p = σ(score) and Y the rating from 0 to 4."""
        return TRIAL_COUNT * (anp.logaddexp(0, scores) - self.normalize_target(y) * scores)

    def compute_mean(self, scores: np.ndarray) -> np.ndarray:
        """Return σ(score), mapped to the rating scale."""
        low, high = self.scale
        return low + (high - low) * expit(scores)

    def apply_link(self, mean: float) -> float:
        """Return the logit of the normalized `mean`."""
        low, high = self.scale
        return logit((mean - low) / (high - low))

    def predict_probabilities(self, scores: np.ndarray, X: sparse.csr_matrix) -> np.ndarray:
        """Return the binomial probability of each level."""
        success_counts = np.arange(len(self.levels))
        return stats.binom.pmf(success_counts, len(self.levels) - 1, expit(scores)[:, None])


class Count(Response):
    """Counts with mean μ = mean(y) × exp(score): a Poisson loss, and negative binomial probabilities.

    The variance is μ + φμ², where φ is the dispersion. The last level includes all greater counts.
    """

    @classmethod
    def from_values(cls, y: np.ndarray, scale: Scale) -> Self:
        """Build the response with a level for each count from 0 to the top of `scale`."""
        is_invalid = (y < 0) | (y % 1 != 0)
        if is_invalid.any():
            raise ValueError(
                f"response='count' requires non-negative integers; got {y[is_invalid][0]:g}. "
                "Use response='continuous' for other numbers."
            )
        max_level = min(scale[1], MAX_LEVEL_INDEX)
        return cls(scale, np.arange(max_level + 1), {"mean": y.mean()})

    def compute_loss(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The Poisson negative log-likelihood, divided by the mean training count."""
        return anp.exp(scores) - y / self.distribution_params["mean"] * scores

    def compute_mean(self, scores: np.ndarray) -> np.ndarray:
        """Return μ, clipped to `scale`."""
        return np.clip(self.distribution_params["mean"] * np.exp(scores), *self.scale)

    def apply_link(self, mean: float) -> float:
        """Return the log of `mean` relative to the mean training count."""
        return np.log(mean / self.distribution_params["mean"])

    def compute_validation_error(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the Poisson loss."""
        return self.compute_loss(scores, y)

    def _build_distribution(self, scores: np.ndarray, dispersion: float) -> stats.distributions.rv_frozen:
        return stats.nbinom(n=1 / dispersion, p=1 / (1 + dispersion * self.compute_mean(scores)))

    def predict_probabilities(self, scores: np.ndarray, X: sparse.csr_matrix) -> np.ndarray:
        """Return the negative binomial probability of each level."""
        distribution = self._build_distribution(scores[:, None], self.distribution_params["dispersion"])
        tail_probabilities = distribution.sf(self.levels[-2])
        return np.hstack([distribution.pmf(self.levels[:-1]), tail_probabilities])

    def fit_distribution(self, data: CalibrationData) -> Self:
        """Return a copy with the maximum-likelihood dispersion."""

        def compute_loss(log_dispersion: float) -> float:
            distribution = self._build_distribution(data.validation_scores, np.exp(log_dispersion))
            return -np.nansum(distribution.logpmf(data.y))

        dispersion = np.exp(optimize.minimize_scalar(compute_loss, bounds=LOG_DISPERSION_BOUNDS).x)
        return replace(self, distribution_params=self.distribution_params | {"dispersion": dispersion})


class Continuous(Response):
    """Real numbers: least squares on the standardized target, with normally distributed errors.

    The levels are the percentiles of the training targets, and each includes the values nearest to it.
    """

    @classmethod
    def from_values(cls, y: np.ndarray, scale: Scale) -> Self:
        """Build the response with a level for each distinct percentile of `y`."""
        levels = np.unique(np.percentile(y, np.arange(101), method="nearest"))
        return cls(scale, levels, {"mean": y.mean(), "std": y.std()})

    def compute_loss(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Half the squared difference between the score and the standardized target."""
        return (scores - (y - self.distribution_params["mean"]) / self.distribution_params["std"]) ** 2 / 2

    def compute_mean(self, scores: np.ndarray) -> np.ndarray:
        """Return the scores in the target's units, clipped to `scale`."""
        means = self.distribution_params["mean"] + self.distribution_params["std"] * scores
        return np.clip(means, *self.scale)

    def apply_link(self, mean: float) -> float:
        """Return the standardized `mean`."""
        return (mean - self.distribution_params["mean"]) / self.distribution_params["std"]

    def predict_probabilities(self, scores: np.ndarray, X: sparse.csr_matrix) -> np.ndarray:
        """Return the normal probability of the interval around each level."""
        midpoints = (self.levels[:-1] + self.levels[1:]) / 2
        means = self.compute_mean(scores)[:, None]
        cumulative_probabilities = stats.norm.cdf(midpoints, means, self.distribution_params["noise_std"])
        return np.diff(cumulative_probabilities, prepend=0, append=1)

    def fit_distribution(self, data: CalibrationData) -> Self:
        """Return a copy whose noise standard deviation is the validation RMSE."""
        rmse = np.sqrt(np.nanmean(self.compute_validation_error(data.validation_scores, data.y)))
        noise_std = max(rmse, MIN_RELATIVE_NOISE * self.distribution_params["std"])
        return replace(self, distribution_params=self.distribution_params | {"noise_std": noise_std})
