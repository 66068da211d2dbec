"""Ranking baselines that use only the interactions, and no text, rating or time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import lapack

from replicate.models.ranking.base import BaseRanker
from replicate.models.ranking.interactions import Interactions
from replicate.numerics.top_k import find_top_products, keep_top_k

MAX_EASE_ITEMS = 20_000  # bounds EASE's dense items-by-items matrix at about 3 GB


class Popularity(BaseRanker):
    """Rank items by their number of interactions, which is their `score`.

    Examples
    --------
    >>> import pandas as pd
    >>> import replicate as rp
    >>> reviews = pd.DataFrame({"user": ["ann", "bob", "bob", "cy"], "item": ["amp", "amp", "mic", "drum"]})
    >>> rp.Popularity().fit(reviews).recommend("cy")
      item  score
    0  amp    2.0
    1  mic    1.0
    """

    def _rank_items(
        self, user_indices: np.ndarray, new_ratings: pd.Series | None, n: int, candidate_mask: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Rank only as many of the most popular items as the user with the longest history needs."""
        history = self._get_history(user_indices, new_ratings)
        max_history_length = np.diff(history.indptr).max(initial=0)
        # The offset of 1 keeps candidates without interactions in the sparse row.
        offset_counts = np.where(candidate_mask, 1 + self.popularity_, 0)
        shortlist = keep_top_k(sparse.csr_array(offset_counts[np.newaxis]), n + max_history_length)
        all_users = sparse.csr_array(np.ones((history.shape[0], 1)))
        top_items, top_counts = find_top_products(all_users, shortlist, n, history)
        is_filled = top_items >= 0
        rows, _ = np.nonzero(is_filled)
        return {"row": rows, "item": top_items[is_filled], "score": top_counts[is_filled] - 1}


def fit_ease(X: sparse.csr_array, reg: float) -> np.ndarray:
    """Minimise ‖X − XB‖² + λ‖B‖² over B with a zero diagonal: B = −P / diag P, for P = (XᵀX + λI)⁻¹.

    All steps overwrite one items-by-items array.
    """
    gram_matrix = (X.T @ X).toarray(order="F")
    gram_matrix[np.diag_indices_from(gram_matrix)] += reg
    cholesky_factor, _ = lapack.dpotrf(gram_matrix, overwrite_a=True)
    P, _ = lapack.dpotri(cholesky_factor, overwrite_c=True)
    for row in range(len(P)):  # dpotri fills only the upper triangle
        P[row + 1 :, row] = P[row, row + 1 :]
    B = P.T
    B /= -B.diagonal().copy()
    np.fill_diagonal(B, 0)
    return B


@dataclass(eq=False, repr=False)
class EASE(BaseRanker):
    """A ridge regression of each item's interactions on those of all other items (Steck 2019).

    It supports at most 20,000 items. An unknown user gets the most popular items.

    Parameters
    ----------
    reg
        λ, the regularisation strength, which must be positive. Tune it with `grid`.

    Attributes
    ----------
    coef_
        The regression coefficients, items by items, with a zero diagonal.

    Examples
    --------
    >>> import pandas as pd
    >>> import replicate as rp
    >>> reviews = pd.DataFrame({"user": ["ann", "bob", "bob", "cy"], "item": ["amp", "amp", "mic", "drum"]})
    >>> rp.EASE(reg=1).fit(reviews).recommend("ann").round(2)
       item  score
    0   mic   0.33
    1  drum   0.00
    """

    reg: float = 100.0

    def _learn(
        self, interactions: Interactions, X: pd.DataFrame, user_indices: np.ndarray, item_indices: np.ndarray
    ) -> None:
        if not self.reg:
            raise ValueError(f"EASE requires a positive `reg`; got {self.reg}.")
        _, n_items = interactions.shape
        if n_items > MAX_EASE_ITEMS:
            raise ValueError(
                f"EASE supports at most {MAX_EASE_ITEMS:,} items; got {n_items:,}. `Ranker` has no limit."
            )
        self.coef_ = fit_ease(self.interactions_, self.reg)

    def _compute_scores(self, history: sparse.csr_array) -> np.ndarray:
        return history @ self.coef_
