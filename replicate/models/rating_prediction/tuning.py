"""The default protocol's model selection: hold out ratings, select λ on them, and refit on all ratings."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from replicate.data.duplicates import find_duplicate_groups
from replicate.data.splitting import assign_splits
from replicate.models.rating_prediction.biases import fit_regularized_biases
from replicate.models.rating_prediction.objective import (
    BIAS_PARAMETERS,
    Penalties,
    Ratings,
    compute_squared_errors,
)
from replicate.models.rating_prediction.optimization import (
    DISABLED,
    FitResult,
    TrainingProblem,
    optimize_biases,
    optimize_until_converged,
)
from replicate.numerics.adam import Weights

#: The fractions of the ratings for training and for validation.
SPLIT_FRACTIONS = (0.9, 0.1)
#: With fewer ratings there is no validation set, and factors whose λ is None stay disabled.
MIN_RATINGS_FOR_VALIDATION = 100
#: Two fits tie unless one's validation error is lower by more than this fraction.
MIN_RELATIVE_IMPROVEMENT = 2e-3
#: Factors stay disabled unless they lower the validation error by more than this many standard errors.
MIN_Z_SCORE = 2
#: The search stops once λ has passed this ratio to its initial value, in either direction.
MAX_PENALTY_RATIO = 32
#: While the factors have no effect, λ is lowered by at most this ratio.
MAX_INITIAL_PENALTY_DIVISOR = 8
#: If the factors overfit at the initial λ, it is multiplied by this.
OVERFITTING_MULTIPLIER = 3


class TuningData(NamedTuple):
    """Standardised ratings, their split, and the least-squares biases that initialise a fit."""

    rating_std: float  # the original ratings were divided by this
    full: Ratings
    train: Ratings
    validation: Ratings  # may be empty
    full_biases: Weights  # fitted to `full`
    train_biases: Weights  # fitted to `train`
    bias_penalties: Penalties  # estimated on `full`, by empirical Bayes

    def mask_validation_items(self, items: np.ndarray) -> np.ndarray:
        """Set each validation review's item index to -1, which excludes its text from the documents."""
        train_items = items.copy()
        train_items[self.validation.review_indices] = -1
        return train_items


def build_tuning_data(
    ratings: Ratings, reviews: pd.DataFrame, *, needs_validation: bool, seed: int
) -> TuningData:
    """Standardise and split the ratings, keeping duplicate reviews together, and fit their biases."""
    rating_std = ratings.compute_std()
    full = replace(ratings, values=ratings.values / rating_std)
    is_validation = np.zeros(len(full), bool)
    if needs_validation and len(full) >= MIN_RATINGS_FOR_VALIDATION:
        duplicate_groups = find_duplicate_groups(reviews, full.review_indices, full.pairs.rows)
        is_train = assign_splits(duplicate_groups, SPLIT_FRACTIONS, seed) == 0
        if is_train.any():
            is_validation = ~is_train
    train = full.select_subset(~is_validation)
    validation = full.select_subset(is_validation)

    full_biases, penalties = fit_regularized_biases(full)
    train_biases = full_biases
    if len(validation):
        train_biases, _ = fit_regularized_biases(train, reg_user=penalties.b_u, reg_item=penalties.b_i)
    return TuningData(rating_std, full, train, validation, full_biases, train_biases, penalties)


def fit_biases_only(problem: TrainingProblem, tuning_data: TuningData, initial_weights: Weights) -> FitResult:
    """Fit the model with all factors disabled, which the search for λ starts from and has to outperform.

    `initial_weights` holds q and, for LDA-LFM, ψ and κ.
    """
    n_users = tuning_data.train.shape[0]
    n_factors = initial_weights["q"].shape[1]
    w = tuning_data.train_biases | {"p": np.zeros((n_users, n_factors))} | initial_weights
    return optimize_biases(problem, w)


class _Candidate(NamedTuple):
    """A fit at one value of λ."""

    penalty: float
    fit: FitResult
    validation_error: float

    def is_better_than(self, other: "_Candidate") -> bool:
        return self.validation_error < other.validation_error * (1 - MIN_RELATIVE_IMPROVEMENT)

    def is_tied_with(self, other: "_Candidate") -> bool:
        return not self.is_better_than(other) and not other.is_better_than(self)


@dataclass(frozen=True)
class _PenaltySearch:
    """The steps of a search for the λ of the factors in `columns`."""

    problem: TrainingProblem
    validation: Ratings
    columns: slice
    initial_penalty: float

    def fit_candidate(self, warm_start: _Candidate, penalty: float) -> _Candidate:
        fit = _fit_at_penalty(self.problem, warm_start.fit, self.columns, penalty)
        return _Candidate(penalty, fit, compute_squared_errors(fit.w, self.validation).sum())

    def find_first_candidate(self, reference: _Candidate) -> _Candidate:
        """Fit at the initial λ. Raise λ once if the factors overfit; halve it while they have no effect."""
        candidate = self.fit_candidate(reference, self.initial_penalty)
        if reference.is_better_than(candidate):
            return self.fit_candidate(reference, self.initial_penalty * OVERFITTING_MULTIPLIER)
        min_penalty = self.initial_penalty / MAX_INITIAL_PENALTY_DIVISOR
        while candidate.is_tied_with(reference) and candidate.penalty > min_penalty:
            candidate = self.fit_candidate(reference, candidate.penalty / 2)
        return candidate

    def search_lower_penalties(self, best: _Candidate) -> _Candidate:
        """Halve λ until the validation error rises. After a tie, a lower λ may still improve it."""
        min_penalty = self.initial_penalty / MAX_PENALTY_RATIO
        candidate = best
        while not best.is_better_than(candidate) and candidate.penalty > min_penalty:
            candidate = self.fit_candidate(candidate, candidate.penalty / 2)
            if candidate.is_better_than(best):
                best = candidate
        return best

    def search_higher_penalties(self, best: _Candidate) -> _Candidate:
        """Double λ while the validation error falls."""
        while best.penalty < self.initial_penalty * MAX_PENALTY_RATIO:
            candidate = self.fit_candidate(best, best.penalty * 2)
            if not candidate.is_better_than(best):
                break
            best = candidate
        return best

    def find_best_fit(self, reference_fit: FitResult) -> FitResult:
        """Return the fit of lowest validation error, or `reference_fit` if the gain is insignificant."""
        reference_errors = compute_squared_errors(reference_fit.w, self.validation)
        reference = _Candidate(DISABLED, reference_fit, reference_errors.sum())
        best = self.find_first_candidate(reference)
        if best.is_better_than(reference):
            first_penalty = best.penalty
            best = self.search_lower_penalties(best)
            if best.penalty == first_penalty:
                best = self.search_higher_penalties(best)

        improvements = reference_errors - compute_squared_errors(best.fit.w, self.validation)
        standard_error_of_sum = improvements.std() * np.sqrt(len(improvements))
        return best.fit if improvements.sum() > MIN_Z_SCORE * standard_error_of_sum else reference_fit


def _fit_at_penalty(
    problem: TrainingProblem, warm_start: FitResult, columns: slice, penalty: float
) -> FitResult:
    """Continue `warm_start` with λ = `penalty` for the factors in `columns`. Other factors keep their λ."""
    factor_penalties = np.array(warm_start.penalties.p)
    factor_penalties[columns] = penalty
    return optimize_until_converged(problem, warm_start, factor_penalties)


def search_penalty(
    problem: TrainingProblem,
    reference_fit: FitResult,
    validation: Ratings,
    *,
    reg: float | None,
    initial_penalty: float,
    columns: slice = slice(None),
) -> FitResult:
    """Enable the factors in `columns`, which are disabled in `reference_fit`, and fit them at λ = `reg`.

    If `reg` is None, search for λ from `initial_penalty`. The factors then stay disabled unless they
    significantly lower the error on `validation`.
    """
    if reg is not None:
        return _fit_at_penalty(problem, reference_fit, columns, reg)
    if not len(validation):
        return reference_fit
    return _PenaltySearch(problem, validation, columns, initial_penalty).find_best_fit(reference_fit)


def refit_on_all_ratings(problem: TrainingProblem, fit: FitResult, tuning_data: TuningData) -> FitResult:
    """Continue `fit` on training and validation ratings at the selected λ, and undo the standardisation."""
    problem = replace(problem, ratings=tuning_data.full)
    factor_penalties = np.asarray(fit.penalties.p)
    if (factor_penalties == DISABLED).all():
        biases = {name: tuning_data.full_biases[name] for name in BIAS_PARAMETERS}
        bias_fit = optimize_biases(problem, fit.w | biases)
        fit = bias_fit._replace(n_iterations=fit.n_iterations)
        if problem.text_term is not None:  # the topics still have to be fitted, to the text alone
            fit = optimize_until_converged(replace(problem, trainable=("q", "psi")), fit, factor_penalties)
    elif len(tuning_data.validation):
        fit = optimize_until_converged(problem, fit, factor_penalties)

    w = fit.w | {name: fit.w[name] * tuning_data.rating_std for name in (*BIAS_PARAMETERS, "p")}
    w["q"] = np.where(fit.penalties.q == DISABLED, 0.0, w["q"])
    return fit._replace(w=w)
