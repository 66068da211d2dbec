"""Ridge-penalized regression on the words' TF-IDF weights, with the same responses as JBNMF."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import autograd.numpy as anp
import numpy as np
import pandas as pd
from autograd import value_and_grad
from scipy import sparse
from scipy.optimize import minimize

from replicate.data.scales import Scale
from replicate.models.text_regression.base import TextRater
from replicate.models.text_regression.holdout import build_validation_masks
from replicate.models.text_regression.regression import Targets
from replicate.numerics.adam import Weights
from replicate.numerics.sparse import RowBlocks, multiply_sparse

TOLERANCE = 1e-13  # L-BFGS stops when a step decreases the objective by at most this fraction
VALIDATION_TOLERANCE = 1e-4  # the same, for the fits that select ρ
INITIAL_RHO = 1.0  # the start of the search for ρ, and its result if no row can be held out
MIN_RHO = 1 / 64  # the lower bound of that search
MAX_RHO = 1024  # its upper bound

Objective = Callable[[Weights, RowBlocks, Targets, float], float]


def word_loss(w: Weights, X: RowBlocks, targets: Targets, rho: float) -> float:
    """L_rating + ½ρ‖coef‖², where L_rating is the loss of the scores intercept + X coef."""
    negative_log_likelihood = targets.compute_loss(w["intercept"] + multiply_sparse(X, w["coef"]))
    return negative_log_likelihood + rho / 2 * (w["coef"] @ w["coef"])


def fit_word_model(
    objective: Objective,
    X: RowBlocks,
    targets: Targets,
    rho: float,
    warm_start: Weights | None = None,
    tolerance: float = TOLERANCE,
) -> Weights:
    """Minimize `objective` by L-BFGS, from `warm_start` or from zero.

    L-BFGS optimizes a preconditioned displacement from the start, for which the columns of X are centered and
    each parameter is scaled by its approximate curvature. That takes about a third of the steps.
    """
    row_count, word_count = X.shape
    start = warm_start or {"intercept": np.zeros(()), "coef": np.zeros(word_count)}
    column_sums = X.multiply_transposed(np.ones(row_count))
    word_curvatures = column_sums * X.squared_norm / column_sums.sum() + 2 * rho
    step_scales = np.append(row_count, word_curvatures) ** -0.5  # the intercept's scale is first

    def apply_displacement(displacement: np.ndarray) -> Weights:
        step = step_scales * displacement
        coef_step = step[1:]
        intercept_step = step[0] - anp.dot(column_sums, coef_step) / row_count
        return {"intercept": start["intercept"] + intercept_step, "coef": start["coef"] + coef_step}

    def compute_loss(displacement: np.ndarray) -> float:
        return objective(apply_displacement(displacement), X, targets, rho)

    initial_displacement = np.zeros(1 + word_count)
    options = {"ftol": tolerance}
    result = minimize(
        value_and_grad(compute_loss), initial_displacement, method="L-BFGS-B", jac=True, options=options
    )
    return apply_displacement(result.x)


def select_rho(
    objective: Objective,
    X: RowBlocks,
    targets: Targets,
    validation_masks: list[np.ndarray],
    fixed_rho: float | None = None,
) -> tuple[float, np.ndarray | None]:
    """Halve or double ρ while the validation error decreases, unless `fixed_rho` is set.

    Returns ρ and the validation scores at that ρ, with NaN for the rows that are in no fold. Without any
    fold, the scores are None.
    """
    initial_rho = fixed_rho or INITIAL_RHO
    if not validation_masks:
        return initial_rho, None
    warm_starts: dict[int, Weights] = {}  # each fold's latest fit

    def compute_validation_scores(rho: float) -> np.ndarray:
        scores = np.full(X.shape[0], np.nan)
        for fold, is_held_out in enumerate(validation_masks):
            train_targets = targets._replace(weights=np.where(is_held_out, 0.0, targets.weights))
            w = fit_word_model(objective, X, train_targets, rho, warm_starts.get(fold), VALIDATION_TOLERANCE)
            warm_starts[fold] = w
            scores[is_held_out] = w["intercept"] + multiply_sparse(X, w["coef"])[is_held_out]
        return scores

    scores_by_rho = {initial_rho: compute_validation_scores(initial_rho)}
    if fixed_rho:
        return fixed_rho, scores_by_rho[fixed_rho]

    def compute_validation_error(rho: float) -> float:
        return np.nansum(targets.response.compute_validation_error(scores_by_rho[rho], targets.values))

    best_rho = initial_rho
    for factor in (0.5, 2.0):
        while MIN_RHO < best_rho < MAX_RHO:
            candidate_rho = best_rho * factor
            if candidate_rho in scores_by_rho:  # it was evaluated, and is no better
                break
            scores_by_rho[candidate_rho] = compute_validation_scores(candidate_rho)
            best_rho = min(scores_by_rho, key=compute_validation_error)
    return best_rho, scores_by_rho[best_rho]


@dataclass(eq=False, repr=False)
class BinomialRidge(TextRater):
    """Ridge-penalized binomial regression, or that of another response, with a coefficient for each word.

    The objective is L_rating + ½ρ‖coef‖²; override `compute_loss` to change it.

    Parameters
    ----------
    rho
        ρ, the ridge penalty. None selects it on held-out rows, and then refits on all rows.
    response
        "rating", "binomial", "ordinal", "count" or "continuous", as in `JBNMF`.
    max_words
        The maximum vocabulary size, as in `JBNMF`.
    language
        The language of the texts, as in `ReviewVectorizer`.
    scale
        The lowest and the highest target. None infers them, as in `JBNMF`.
    random_state
        The random seed of the validation folds.

    Examples
    --------
    >>> import pandas as pd
    >>> import replicate as rp
    >>> reviews = pd.DataFrame({"text": ["great room", "awful room"] * 10, "rating": [5, 1] * 10})
    >>> model = rp.BinomialRidge().fit(reviews)
    >>> model.predict(["great room", "awful room"]).round(1)
    array([4.7, 1.3])
    >>> model.explain(["great"])["great"].round(1).tolist()
    [2.8]
    """

    rho: float | None = None
    _: KW_ONLY
    response: str = "rating"
    max_words: int = 5000
    language: str = "en"
    scale: Scale | None = None
    random_state: int | None = 0

    def compute_loss(self, w: Weights, X: RowBlocks, targets: Targets, rho: float) -> float:
        """Compute the objective, `word_loss`, which the final fit and the fits that select ρ minimize.

        An override must be written with `autograd.numpy`. The fit passes all arguments positionally.

        Parameters
        ----------
        w
            The parameters: "coef", with an entry for each word, and "intercept".
        X
            The TF-IDF matrix.
        targets
            The targets' `values` and `weights`, and their loss L_rating. A held-out row has weight 0.
        rho
            ρ.

        Returns
        -------
        float
            The value of the objective.
        """
        return word_loss(w, X, targets, rho)

    def _learn(self, X: sparse.csr_matrix, targets: Targets) -> np.ndarray | None:
        blocks = RowBlocks(X)
        validation_masks = build_validation_masks(X, targets.weights > 0, self.random_state)
        self.rho_, validation_scores = select_rho(
            self.compute_loss, blocks, targets, validation_masks, self.rho
        )
        w = fit_word_model(self.compute_loss, blocks, targets, self.rho_)
        self.intercept_ = float(w["intercept"])
        self.coef_ = w["coef"]
        return validation_scores

    def _scores(self, X: sparse.csr_matrix) -> np.ndarray:
        return self.intercept_ + X @ self.coef_

    def explain(self, X: pd.DataFrame) -> pd.DataFrame:
        """Decompose each text's raw score into the contributions of its words.

        Parameters
        ----------
        X
            Reviews with a `text` column, or a list of texts.

        Returns
        -------
        pandas.DataFrame
            A row for each text, which sums to its raw score. The first column, `(offset)`, is the intercept,
            or the mean's score for a text without known words.
            There is a column for each word that occurs in `X`.
        """
        features = self.features(X)
        return self._build_word_contributions(X, features, self.coef_[features.indices], self.intercept_)
