"""The rating model: its data, its prediction (Eq. 2) and its objective (Eq. 3).

Throughout the package, `w` maps the paper's symbols to arrays:

- "alpha", shape (1,): the global offset α.
- "b_u", shape (n_users,), and "b_i", shape (n_items,): the user and item biases.
- "p", shape (n_users, n_factors), and "q", shape (n_items, n_factors): the user and item factors.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from replicate.numerics.adam import Weights
from replicate.numerics.pairs import Pairs, compute_dot_plus_biases
from replicate.numerics.reductions import sum_squares

BIAS_PARAMETERS = ("alpha", "b_u", "b_i")
RATING_PARAMETERS = (*BIAS_PARAMETERS, "p", "q")


@dataclass(frozen=True)
class Ratings:
    """The observed entries of the user-by-item rating matrix, sorted by user.

    Attributes
    ----------
    pairs
        Each rating's user index (`pairs.rows`) and item index (`pairs.columns`). -1 means unknown.
    values
        The ratings r.
    shape
        (n_users, n_items).
    review_indices
        Each rating's row index in the table of reviews.
    sample_weight
        Each rating's weight in the squared error. None means 1 for all.
    """

    pairs: Pairs
    values: np.ndarray
    shape: tuple[int, int]
    review_indices: np.ndarray
    sample_weight: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.values)

    def compute_std(self) -> float:
        """Return the standard deviation by which to standardise the ratings, or 1 if they are constant."""
        return float(self.values.std()) if np.ptp(self.values) else 1.0

    def get_sample_weight(self) -> np.ndarray:
        """Return `sample_weight`, or ones if it is None."""
        return np.ones(len(self)) if self.sample_weight is None else self.sample_weight

    def compute_mean(self) -> float:
        """Return the weighted mean rating."""
        return np.average(self.values, weights=self.sample_weight)

    def sum_by_user(self, values: np.ndarray | None) -> np.ndarray:
        """Sum `values`, one per rating, for each user. If `values` is None, count the ratings."""
        return totals(self.pairs.rows, values, self.shape[0])

    def sum_by_item(self, values: np.ndarray | None) -> np.ndarray:
        """Sum `values`, one per rating, for each item. If `values` is None, count the ratings."""
        return totals(self.pairs.columns, values, self.shape[1])

    def build_matrix(self, values: np.ndarray) -> sparse.csr_array:
        """Return the user-by-item matrix of `values`, one per rating, omitting unknown users and items."""
        is_known = (self.pairs.rows >= 0) & (self.pairs.columns >= 0)
        row_lengths = totals(self.pairs.rows[is_known], None, self.shape[0])
        indptr = np.append(0, row_lengths.cumsum())
        return sparse.csr_array((values[is_known], self.pairs.columns[is_known], indptr), self.shape)

    def select_subset(self, mask: np.ndarray) -> Self:
        """Return the ratings where `mask` is true, with the same user and item indices."""
        return type(self)(
            pairs=Pairs(self.pairs.rows[mask], self.pairs.columns[mask]),
            values=self.values[mask],
            shape=self.shape,
            review_indices=self.review_indices[mask],
            sample_weight=None if self.sample_weight is None else self.sample_weight[mask],
        )


class Penalties(NamedTuple):
    """The L2 regularisation coefficient λ of each parameter block.

    Parameters
    ----------
    b_u
        λ for the user biases.
    b_i
        λ for the item biases.
    p
        λ for the user factors: one number, or an array with one per factor.
    q
        λ for the item factors: one number, or an array with one per factor.

    Examples
    --------
    >>> import replicate as rp
    >>> rp.Penalties(b_u=10.0, b_i=5.0)
    Penalties(b_u=10.0, b_i=5.0, p=0.0, q=0.0)
    """

    b_u: float
    b_i: float
    p: float | np.ndarray = 0.0
    q: float | np.ndarray = 0.0


def predict_ratings(w: Weights, pairs: Pairs) -> np.ndarray:
    """Eq. 2: r̂ = α + b_u + b_i + p_u·q_i, for each (user, item) pair."""
    return w["alpha"] + compute_dot_plus_biases(w["b_u"], w["b_i"], w["p"], w["q"], pairs)


def rating_loss(w: Weights, ratings: Ratings, penalties: Penalties) -> float:
    """Eq. 3, as a sum: Σ (r − r̂)² + λ (‖b_u‖² + ‖b_i‖² + ‖p‖² + ‖q‖²), with one λ per block."""
    errors = predict_ratings(w, ratings.pairs) - ratings.values
    sample_weight = 1.0 if ratings.sample_weight is None else ratings.sample_weight
    coefficients = (sample_weight, penalties.b_u, penalties.b_i, penalties.p, penalties.q)
    return sum_squares(errors, w["b_u"], w["b_i"], w["p"], w["q"], weights=coefficients)


def compute_squared_errors(w: Weights, ratings: Ratings) -> np.ndarray:
    """Return (r − r̂)² for each rating, multiplied by its sample weight."""
    return ratings.get_sample_weight() * (predict_ratings(w, ratings.pairs) - ratings.values) ** 2


def without_factors(alpha: float, b_u: np.ndarray, b_i: np.ndarray) -> Weights:
    """Build the parameters of a model that has only an offset and biases: r̂ = α + b_u + b_i.

    Parameters
    ----------
    alpha
        The global offset α.
    b_u
        The user biases, of shape (n_users,).
    b_i
        The item biases, of shape (n_items,).

    Returns
    -------
    dict
        The arrays "alpha", "b_u", "b_i", "p" and "q". The last two have no columns.

    Examples
    --------
    >>> import numpy as np
    >>> import replicate as rp
    >>> w = rp.without_factors(3.5, b_u=np.zeros(2), b_i=np.array([0.5, 0.0, -0.5]))
    >>> {name: array.shape for name, array in w.items()}
    {'alpha': (1,), 'b_u': (2,), 'b_i': (3,), 'p': (2, 0), 'q': (3, 0)}
    """
    return {
        "alpha": np.array([alpha]),
        "b_u": b_u,
        "b_i": b_i,
        "p": np.zeros((len(b_u), 0)),
        "q": np.zeros((len(b_i), 0)),
    }


def totals(codes: np.ndarray, values: np.ndarray | None, size: int) -> np.ndarray:
    """Sum values by group, such as by user or by item.

    Parameters
    ----------
    codes
        The group index of each value. Values with index -1, an unknown user or item, are ignored.
    values
        The numbers to sum. None counts the members of each group.
    size
        The number of groups.

    Returns
    -------
    numpy.ndarray
        The sum for each group, of shape (size,).

    Examples
    --------
    >>> import numpy as np
    >>> import replicate as rp
    >>> items = np.array([0, 2, 0, -1])
    >>> rp.totals(items, np.array([5.0, 3.0, 4.0, 1.0]), size=3)
    array([9., 0., 3.])
    >>> rp.totals(items, None, size=3)
    array([2, 0, 1])
    """
    return np.bincount(codes + 1, weights=values, minlength=size + 1)[1:]
