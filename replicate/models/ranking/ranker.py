"""The default recommender: top-N recommendation by weighted meta-paths, with explanations."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy import sparse
from sklearn.base import clone

from replicate.data.scales import Scale
from replicate.models.base import BaseRatingRegressor
from replicate.models.ranking import meta_paths
from replicate.models.ranking.base import BaseRanker
from replicate.models.ranking.edge_weights import (
    PRIOR,
    Coefficients,
    compute_edge_weights,
    compute_item_edge_weights,
    fit_coefficients,
)
from replicate.models.ranking.explanations import format_explanations
from replicate.models.ranking.interactions import RELEVANCE_THRESHOLD, Interactions, normalize_ratings
from replicate.models.ranking.profiles import Profiles, build_profiles
from replicate.models.rating_prediction.baselines import Biases
from replicate.models.rating_prediction.wrapper import RecommenderWrapperMixin
from replicate.numerics.pairs import Pairs
from replicate.numerics.top_k import find_largest_terms, find_top_products
from replicate.text.tokenization import tokenize_texts
from replicate.text.vectorizer import ReviewVectorizer

MIN_TARGETS = 20  # with fewer relevant validation interactions, the coefficients are the prior
SUFFICIENT_TARGETS = 2000  # no further validation split is drawn after this many in total
MAX_TARGETS = 6000  # relevant validation interactions used per split
MAX_VALIDATION_SPLITS = 3
VALIDATION_FRACTION = 0.1  # of the interactions, drawn at random
VALIDATION_TIME_QUANTILE = 0.98  # later interactions are always in the validation set
FALLBACK_SCORE = 1e-200  # the score, per interaction, of an item that no path reaches
MIN_PATH_SCORE = FALLBACK_SCORE**0.5  # separates the scores of paths from fallback scores
POPULARITY_SOURCE_COUNT = 2  # the rows of `item_edges_` for "popular" and "popular lately", after the items


def tune(
    choices: Interactions, profiles: Callable[[np.ndarray], Any], rng: np.random.Generator
) -> dict[str, Coefficients]:
    """Fit the coefficients δ on validation interactions, averaged over several splits if one is too small.

    Recommendations predict future interactions, so the validation set always includes the latest ones.
    """
    fits: list[dict[str, Coefficients]] = []
    seen = 0
    while len(fits) < MAX_VALIDATION_SPLITS and seen < SUFFICIENT_TARGETS:
        held = (rng.random(len(choices.rows)) < VALIDATION_FRACTION) | (
            choices.time_quantiles > VALIDATION_TIME_QUANTILE
        )
        targets = rng.permutation(
            np.flatnonzero(held & (choices.normalized_ratings >= RELEVANCE_THRESHOLD) & (choices.users >= 0))
        )
        if len(targets) < MIN_TARGETS:
            return PRIOR
        rest, chosen = choices.select_subset(~held), choices.select_subset(targets[:MAX_TARGETS])
        found = meta_paths.build_meta_paths(rest, profiles(choices.rows[held]))
        fits.append(fit_coefficients(found, chosen.users, chosen.items, rest.build_matrix(), rng))
        seen += len(targets)
    return {name: pd.DataFrame([fit[name] for fit in fits]).fillna(0).mean().to_dict() for name in PRIOR}


@dataclass(eq=False, repr=False)
class Ranker(BaseRanker, RecommenderWrapperMixin):
    """Top-N recommendation from interactions, and from ratings, texts and times where the table has them.

    An item's `score` is the Poisson intensity with which the user interacts with it and rates it highly.
    It is a sum over paths to the item: from each item that the user reviewed, from the user's own words, and
    from popularity. The coefficients of the path features are fitted on validation interactions. The column
    `why` names the user's item with the strongest path, and words that the two items share. An unknown user
    gets popular items.

    Parameters
    ----------
    recommender
        The rating prediction model behind the `rating` column, `predict`, `explain`, `history` and
        `topics`. None means `Biases()`.
    max_words
        The maximum vocabulary size.
    language
        The language of the texts, as in `ReviewVectorizer`.
    scale
        The lowest and highest rating. None uses `X.attrs["scale"]`, or else the observed range.
    random_state
        The seed of the validation splits and of the path sampling.

    Attributes
    ----------
    evidence_
        For each meta-path, the coefficient of each path feature in the logarithm of a path's intensity.
    recommender_
        The fitted clone of `recommender`, or None if the table had no ratings.

    Examples
    --------
    >>> import pandas as pd
    >>> import replicate as rp
    >>> reviews = pd.DataFrame(
    ...     [
    ...         ("ann", "amp", 5, "A loud valve amp for guitar"),
    ...         ("bob", "pedal", 5, "A guitar pedal with a valve"),
    ...         ("cy", "pan", 4, "Steel, and safe in the oven"),
    ...         ("di", "pot", 2, "The steel lid warped in the oven"),
    ...     ],
    ...     columns=["user", "item", "rating", "text"],
    ... )
    >>> rp.Ranker().fit(reviews).recommend("ann", n=1)[["item", "why"]]
        item                                why
    0  pedal  reviewed amp; both: guitar, valve
    """

    recommender: BaseRatingRegressor | None = None
    _: KW_ONLY
    max_words: int = 20_000
    language: str = "en"
    scale: Scale | None = None
    random_state: int | None = 0

    def _learn(self, choices: Interactions, X: pd.DataFrame, users: np.ndarray, items: np.ndarray) -> None:
        tokens = tokenize_texts(X, self.language) if "text" in X else None
        vectorizer = ReviewVectorizer(self.max_words, self.language)
        self.vocabulary_ = pd.Index(
            vectorizer.fit(tokens).words_ if tokens and tokens.lengths.any() else [], "str"
        )

        def profiles(hidden: np.ndarray) -> Profiles | None:
            if tokens is None or self.vocabulary_.empty:
                return None
            shown = np.ones(len(X), bool)
            shown[hidden] = False  # the text of a validation interaction is excluded too
            return build_profiles(
                vectorizer, tokens, np.where(shown, users, -1), np.where(shown, items, -1), choices.shape
            )

        self.evidence_ = tune(choices, profiles, np.random.default_rng(self.random_state))
        self.latest_time_quantile_ = float(choices.time_quantiles.max())
        whole = profiles(choices.rows[:0])
        found, most = (
            meta_paths.build_meta_paths(choices, whole),
            int(np.clip(10_000_000 // len(self.items_), 50, 150)),
        )
        self.user_edges_ = sparse.hstack(
            [compute_edge_weights(r.first, self.evidence_[n]) for n, r in found.items()], format="csr"
        )
        seconds = [
            compute_item_edge_weights(r, self.evidence_[n], most, self.popularity_ == 0)
            for n, r in found.items()
        ]
        each = sparse.eye_array(len(self.items_), format="csr")
        self.item_words_ = find_top_products(each, whole.items if whole else each[:, :0], 30)[0]
        del found, whole  # lowers the peak memory on a large table
        self.item_edges_ = sparse.vstack(seconds, format="csr")
        del seconds
        self.recommender_ = None
        if X["rating"].notna().any():
            self.recommender_ = clone(self.recommender or Biases()).set_params(scale=self.scale_)
            self.recommender_.fit(X.assign(text=tokens) if tokens else X)

    def _build_new_user_edges(self, new_ratings: pd.Series) -> sparse.csr_array:
        """Build a row of `user_edges_` for a user who has just given `new_ratings`, without text."""
        zeros = np.zeros(len(new_ratings), int)
        latest_times = np.full(len(new_ratings), self.latest_time_quantile_)
        interactions = Interactions(
            users=zeros,
            items=new_ratings.index.to_numpy(),
            normalized_ratings=normalize_ratings(new_ratings, self.scale_),
            time_quantiles=latest_times,
            days=latest_times,
            rows=zeros,
            shape=(1, len(self.items_)),
        )
        popularity_edges = meta_paths.build_user_edges(interactions)
        edge_sets = {
            "items": meta_paths.build_history_edges(interactions),
            "popular": popularity_edges,
            "popular lately": popularity_edges,
        }
        weights = [compute_edge_weights(edges, self.evidence_[name]) for name, edges in edge_sets.items()]
        row = sparse.hstack(weights, "csr")[:1]
        row.resize(1, self.item_edges_.shape[0])
        return row

    def _rank_items(
        self, user_indices: np.ndarray, new_ratings: pd.Series | None, n: int, candidate_mask: np.ndarray
    ) -> dict[str, Any]:
        """Rank the candidate items by the sparse product of the user edges and the item edges."""
        if new_ratings is None:
            user_edges = self.user_edges_[user_indices]
        else:
            user_edges = self._build_new_user_edges(new_ratings)
        item_edges = self.item_edges_
        if not candidate_mask.all():
            item_edges = item_edges @ sparse.diags_array(candidate_mask.astype(float))
        history = self._get_history(user_indices, new_ratings)
        top_items, top_scores = find_top_products(user_edges, item_edges, n, history)

        # Users whose paths reach fewer than n items get one more source, which links to every candidate.
        short_rows = np.flatnonzero(top_items[:, -1] < 0)
        if len(short_rows):
            fallback_scores = np.where(candidate_mask, (1 + self.popularity_) * FALLBACK_SCORE, 0)
            top_items[short_rows], top_scores[short_rows] = find_top_products(
                sparse.hstack([user_edges[short_rows], np.ones((len(short_rows), 1))], "csr"),
                sparse.vstack([item_edges, sparse.csr_array(fallback_scores[np.newaxis])], "csr"),
                n,
                history[short_rows],
            )

        is_filled = top_items >= 0
        rows, _ = np.nonzero(is_filled)
        items = top_items[is_filled]
        scores = top_scores[is_filled]
        source_items = find_largest_terms(user_edges, item_edges, top_items, len(self.items_))[is_filled]
        return {
            "row": rows,
            "item": items,
            "rating": self._predict_ratings(user_indices[rows], new_ratings, items),
            "score": scores,
            "why": self._build_explanations(source_items, items, scores),
        }

    def _predict_ratings(
        self, user_indices: np.ndarray, new_ratings: pd.Series | None, item_indices: np.ndarray
    ) -> np.ndarray:
        """Predict the rating of each recommendation. `recommender_` has the same user and item indices."""
        if self.recommender_ is None:
            return np.full(len(item_indices), np.nan)
        if new_ratings is None:
            return self.predict_pairs(Pairs(user_indices, item_indices))
        return self.predict_all_items(None, new_ratings)[item_indices].clip(*self.scale_)

    def _build_explanations(
        self, source_items: np.ndarray, items: np.ndarray, scores: np.ndarray
    ) -> ExtensionArray:
        """Build the `why` column. `source_items` has the user's item with the strongest path, or -1."""
        n_items = len(self.items_)
        popular_items = self.item_edges_[n_items : n_items + POPULARITY_SOURCE_COUNT].indices
        matches_user_words = (scores > MIN_PATH_SCORE) & ~np.isin(items, popular_items, kind="table")
        return format_explanations(
            source_items, items, matches_user_words, self.items_, self.item_words_, self.vocabulary_
        )
