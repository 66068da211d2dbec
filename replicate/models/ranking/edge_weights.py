"""The coefficients δ of the path features: a Poisson regression on validation interactions.

The intensity of a relevant interaction of user u with item j is Σ exp(δ·features) over the paths from u to j.
"""

from typing import Any, NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd import value_and_grad
from scipy import sparse

from replicate.models.ranking.meta_paths import EdgeSet, MetaPath
from replicate.numerics.sparse import RowBlocks, multiply_sparse
from replicate.numerics.top_k import keep_top_k
from replicate.utils.parallel import limit_blas_threads
from replicate.utils.progress import track_progress

Coefficients = dict[str, float]  # by the name of the path feature
#: The prior mean of δ, which is also its initial value, and its value with too few validation interactions.
PRIOR = {
    "items": {
        **{"base": -7.0, "reviewed together": 0.2, "near in time": 0.1, "two steps away": 0.25},
        **{"alike in words": 0.6, "together with the alike": 0.1, "alike to the together": 0.1},
        **{"popularity": 0.3, "popularity of the source": -0.2},
        **{"stars given": 0.5, "reviews written": -0.6, "share of good ratings": 1.0},
    },
    "popular": {"base": -8.0, "popularity": 1.0, "share of good ratings": 1.0},
    "popular lately": {"base": -8.0, "popularity lately": 1.0, "share of good ratings": 1.0},
    "own words": {"base": -8.0},
}
PRIOR_STRENGTH = 40.0  # the L2 penalty on δ − PRIOR, for standardised path features
SAMPLE = {"items": 30_000, "popular": 6000, "popular lately": 6000, "own words": 6000}  # paths


class Paths(NamedTuple):
    """A meta-path's features, one row per path: of paths to validation items, and of a sample of all."""

    taken: np.ndarray
    choice: RowBlocks  # validation interactions by rows of `taken`: 1 where the path ends at the item
    sample: np.ndarray
    weights: np.ndarray  # the importance weight of each sampled path


def rate_loss(deltas: list[np.ndarray], routes: list[Paths]) -> float:
    """The Poisson loss: Σ intensity over all items, minus Σ log(intensity) over the validation items."""
    total, chosen = 0.0, 1e-30
    for delta, paths in zip(deltas, routes, strict=True):
        total = total + anp.dot(paths.weights, anp.exp(anp.dot(paths.sample, delta)))
        chosen = chosen + multiply_sparse(paths.choice, anp.exp(anp.dot(paths.taken, delta)))
    return total - anp.sum(anp.log(chosen))


def _numbered(pairs: Any) -> Any:
    return sparse.csr_array((np.arange(pairs.nnz) + 1, pairs.indices, pairs.indptr), pairs.shape)


def find_paths(
    route: MetaPath, users: np.ndarray, items: np.ndarray, seen: Any, size: int, rng: np.random.Generator
) -> tuple[list[str], Paths]:
    """Return a meta-path's feature names, and its paths for the interactions of `users` with `items`."""
    starts = _numbered(route.first.pairs)[users].tocoo()
    sources, source = np.unique(starts.col, return_inverse=True)
    second, entry = route.second(sources), starts.data - 1

    def evidence(at: np.ndarray, links: np.ndarray) -> np.ndarray:
        first = [values[entry[at]] for values in route.first.evidence.values()]
        return np.column_stack(
            [np.ones(len(at)), *first, *(values[links] for values in second.evidence.values())]
        )

    link = np.asarray(_numbered(second.pairs)[source, items[starts.row]]) - 1 if len(source) else source
    hit = np.flatnonzero(link >= 0)
    choice = sparse.csr_array(
        (np.ones(len(hit)), (starts.row[hit], np.arange(len(hit)))), (len(users), len(hit))
    )

    # Importance sampling: popular items have most of the intensity, and active users have the most paths.
    mass, shares = np.exp(second.evidence["popularity"] / 2), 1 / np.bincount(starts.row)[starts.row]
    edges = np.append(0, mass.cumsum())
    low, room = edges[second.pairs.indptr[source]], np.diff(edges[second.pairs.indptr])[source]
    total = (room * shares).sum()
    at = rng.choice(len(source), size, p=room * shares / total) if total else hit
    links = np.searchsorted(edges, low[at] + rng.random(len(at)) * room[at], "right").clip(1, len(mass)) - 1
    unseen = seen[users[starts.row[at]], second.pairs.indices[links]] == 0 if total else 0
    weights = unseen * total / (size * shares[at] * mass[links])
    names = ["base", *route.first.evidence, *second.evidence]
    return names, Paths(evidence(hit, link[hit]), RowBlocks(choice), evidence(at, links), weights)


def fit_coefficients(
    routes: dict[str, MetaPath], users: np.ndarray, items: np.ndarray, seen: Any, rng: np.random.Generator
) -> dict[str, Coefficients]:
    """Minimise `rate_loss`, plus an L2 penalty on the distance from the prior."""
    from scipy.optimize import minimize  # slow to import, and recommending does not need it

    found = {name: find_paths(route, users, items, seen, SAMPLE[name], rng) for name, route in routes.items()}
    found = {name: pair for name, pair in found.items() if pair[1].weights.any()}
    priors = [np.array([PRIOR[name].get(key, 0.0) for key in names]) for name, (names, _) in found.items()]
    paths, axes = [pair[1] for pair in found.values()], []
    for part in paths:  # a change of basis that standardises the path features
        axis = np.diag(1 / np.append(1, part.sample[:, 1:].std(axis=0).clip(0.1)))
        axis[0, 1:] = -part.sample[:, 1:].mean(axis=0) * axis.diagonal()[1:]
        axes.append(axis)
    ends = np.cumsum([len(prior) for prior in priors])

    pull = np.concatenate(
        [[1.0] + [PRIOR_STRENGTH] * (len(prior) - 1) for prior in priors]
    )  # the intercepts have a weaker penalty

    def deltas(x: np.ndarray) -> list[np.ndarray]:
        return [p + anp.dot(a, x[end - len(p) : end]) for p, a, end in zip(priors, axes, ends, strict=True)]

    def objective(x: np.ndarray) -> float:
        return (rate_loss(deltas(x), paths) + anp.dot(pull, x * x)) / len(users)

    if not found:
        return PRIOR
    with limit_blas_threads(), np.errstate(over="ignore", invalid="ignore"):
        x = minimize(value_and_grad(objective), np.zeros(ends[-1]), method="L-BFGS-B", jac=True, tol=1e-6).x
    fitted = zip(found.items(), deltas(x), strict=True)
    return PRIOR | {
        name: dict(zip(names, t.round(2).tolist(), strict=True)) for (name, (names, _)), t in fitted
    }


def compute_edge_weights(leg: EdgeSet, delta: Coefficients, base: float = 0.0) -> Any:
    """Return the edge set's sparse matrix, with the weights exp(base + δ·features)."""
    logs = sum((delta.get(name, 0.0) * values for name, values in leg.evidence.items()), base)
    return sparse.csr_array((np.exp(logs), leg.pairs.indices, leg.pairs.indptr), leg.pairs.shape)


def compute_item_edge_weights(route: MetaPath, delta: Coefficients, most: int, new: np.ndarray) -> Any:
    """Return the sources-by-items weights: the `most` largest of each source, and all to `new` items."""
    n_sources, parts = route.first.pairs.shape[1], []
    for chunk in track_progress(np.array_split(np.arange(n_sources), 1 + n_sources // 20_000), "Linking"):
        part = compute_edge_weights(route.second(chunk), delta, delta["base"])
        parts.append(keep_top_k(part, most).maximum(part @ sparse.diags_array(1.0 * new)))
    return sparse.vstack(parts, format="csr")
