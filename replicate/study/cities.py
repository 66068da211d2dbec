"""Baselines and metrics that test how much of the text's gain in ranking hotels is due to their city."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator

from replicate.evaluate.metrics import compute_ndcg
from replicate.evaluate.scoring import compute_ranking_results
from replicate.models.ranking.base import BaseRanker
from replicate.models.ranking.ranker import Ranker
from replicate.study.ranking import measure_ndcg_by_history
from replicate.text.vectorizer import ReviewVectorizer

#: One entry a city, with its keywords separated by "/". The LARA corpus gives no address, so a hotel's city
#: is inferred from its reviews. The list is model-labelled.
CITY_KEYWORDS = (
    "amsterdam",
    "angeles/hollywood",
    "bali/ubud/kuta",
    "barcelona",
    "beijing",
    "berlin",
    "boston",
    "cana/punta",
    "chicago",
    "dallas",
    "diego",
    "florence",
    "francisco",
    "frankfurt",
    "hong/kong/hk",
    "juan/rico",
    "london",
    "madrid",
    "mexico",
    "miami",
    "nyc/york/manhattan",
    "orleans",
    "paris",
    "phoenix",
    "seattle",
    "singapore",
    "sydney",
    "tokyo",
    "toronto",
    "venice",
    "waikiki/honolulu",
)
#: The minimum number of a user's top items that `CityBoostedRanker` reranks.
MIN_CANDIDATES = 100


def infer_cities(reviews: pd.DataFrame) -> pd.Series:
    """Return each hotel's most mentioned entry of `CITY_KEYWORDS`, or its own id if none is mentioned."""
    item_indices, item_ids = pd.factorize(reviews["item"])
    vectorizer = ReviewVectorizer().fit(reviews)
    word_counts = vectorizer.transform(reviews, item_indices, len(item_ids))
    vocabulary = pd.Index(vectorizer.words_)
    mention_counts = pd.DataFrame(index=item_ids)
    for city in CITY_KEYWORDS:
        is_keyword = vocabulary.isin(city.split("/"))
        mention_counts[city] = word_counts @ is_keyword.astype(int)
    has_mention = mention_counts.any(axis=1)
    return mention_counts.idxmax(axis=1).where(has_mention, mention_counts.index)


def _build_user_city_pairs(rows: pd.DataFrame, item_cities: pd.Series) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([rows["user"], rows["item"].map(item_cities)])


def measure_ndcg_by_city(model: BaseRanker, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """Return NDCG inside and outside the cities that the user has visited, as a `measure` for `compare`.

    "same city" is the fraction of test rows in a visited city. The columns of `measure_ndcg_by_history`
    are included.
    """
    item_cities = infer_cities(train)
    visited_pairs = _build_user_city_pairs(train, item_cities)
    is_visited = _build_user_city_pairs(test, item_cities).isin(visited_pairs)
    city_metrics = {
        "ndcg, same city": compute_ndcg(compute_ranking_results(model, train, test[is_visited])),
        "ndcg, other city": compute_ndcg(compute_ranking_results(model, train, test[~is_visited])),
        "same city": is_visited.mean(),
    }
    return measure_ndcg_by_history(model, train, test) | city_metrics


@dataclass(eq=False, repr=False)
class CityBoostedPopularity(BaseRanker):
    """Popularity, multiplied by `boost` in the cities that the user has visited."""

    boost: float = 10.0

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """Count each hotel's reviews, and find the pairs of hotels that are in one city."""
        super().fit(X)
        item_cities = infer_cities(X)[self.items_].to_numpy()
        self.same_city_ = (item_cities == item_cities[:, None]).astype(float)
        return self

    def _compute_scores(self, history: sparse.csr_array) -> np.ndarray:
        is_visited = history @ self.same_city_ > 0
        return self.popularity_ * np.where(is_visited, self.boost, 1)


@dataclass(eq=False, repr=False)
class CityBoostedRanker(BaseEstimator):
    """`Ranker` without text, whose top scores are multiplied by `boost` in the user's visited cities."""

    boost: float = 2.0
    random_state: int = 0

    def fit(self, X: pd.DataFrame) -> Self:
        """Fit the ranker without text, and infer each hotel's city from the text."""
        self.ranker_ = Ranker(random_state=self.random_state).fit(X.drop(columns="text"))
        self.item_cities_ = infer_cities(X)
        self.visited_pairs_ = _build_user_city_pairs(X, self.item_cities_)
        return self

    def recommend_many(self, users: Iterable[Hashable], n: int) -> pd.DataFrame:
        """Return each user's top `n` hotels after the boost."""
        candidates = self.ranker_.recommend_many(users, max(n, MIN_CANDIDATES))
        is_visited = _build_user_city_pairs(candidates, self.item_cities_).isin(self.visited_pairs_)
        candidates["score"] *= np.where(is_visited, self.boost, 1)
        reranked = candidates.sort_values("score", ascending=False, kind="stable")
        return reranked.groupby("user").head(n)
