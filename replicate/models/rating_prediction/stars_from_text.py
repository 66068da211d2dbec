"""Rating imputation: a recommender trained on observed ratings and on ratings predicted from text."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from replicate.data.duplicates import find_duplicate_groups
from replicate.data.identifiers import encode_id_column, encode_pairs
from replicate.data.scales import Scale
from replicate.data.splitting import assign_splits
from replicate.models.rating_prediction.base import Recommender
from replicate.models.rating_prediction.lfm import LFM
from replicate.models.rating_prediction.wrapper import RecommenderWrapperMixin
from replicate.models.text_regression.base import TextRater
from replicate.models.text_regression.binomial_ridge import BinomialRidge
from replicate.models.top_n import BaseTopNRecommender
from replicate.text.tokenization import tokenize

MIN_RATED_TEXTS = 20  # to train and validate the text model
TRAIN_VALIDATION_FRACTIONS = (0.8, 0.2)  # of the rated texts, to estimate the correlation
MIN_RESCALING_CORRELATION = 0.4  # bounds the rescaling factor 1/c at 2.5
SCALE_MARGIN = 2  # how far an imputed rating may lie outside the rating scale, in widths of the scale


def estimate_correlation(
    text_model: TextRater, rated_reviews: pd.DataFrame, duplicate_groups: np.ndarray, seed: int | None
) -> float:
    """Return the correlation of predicted and observed validation ratings, or 0 if negative or undefined."""
    is_validation = assign_splits(duplicate_groups, TRAIN_VALIDATION_FRACTIONS, seed) == 1
    validation_reviews = rated_reviews[is_validation]
    predictions = text_model.fit(rated_reviews[~is_validation]).predict(validation_reviews)
    with np.errstate(all="ignore"):
        correlation = np.corrcoef(predictions, validation_reviews["rating"])[0, 1]
    return float(np.fmax(correlation, 0))


@dataclass(eq=False, repr=False)
class StarsFromText(RecommenderWrapperMixin, BaseTopNRecommender):
    """Impute the ratings of unrated reviews from their text, and fit a recommender to all the ratings.

    A text regression model is trained on the rated reviews. Let c be the correlation of its predictions
    with held-out ratings. Predictions are shrunk towards the mean, so their deviations from the mean are
    multiplied by 1/c, and by at most 2.5. Each imputed rating has the sample weight c, and each observed
    rating 1. Prediction, explanation, recommendation and topics are those of the fitted recommender.

    Parameters
    ----------
    recommender
        The rating prediction model, a `Recommender`. None means `LFM()`.
    reader
        The text regression model, a `TextRater`. None means `BinomialRidge()`.
    weight
        The sample weight of an imputed rating. None means c.
    scale
        The lowest and highest rating. None uses `X.attrs["scale"]`, or else the observed range.
    random_state
        The seed of the validation split, and of the default `recommender` and `reader`.

    Attributes
    ----------
    recommender_
        The fitted clone of `recommender`.
    correlation_
        c, or NaN if there was no rating to impute.

    Examples
    --------
    Remove the ratings of one item, which leaves only its texts. `opinions` is the proportion of simulated
    words that are praise or complaint.

    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(n_users=60, n_items=150, ratings_per_item=8, opinions=0.2)
    >>> reviews["rating"] = reviews["rating"].mask(reviews["item"] == "i1")
    >>> unrated_review = reviews[reviews["item"] == "i1"].head(1)
    >>> rp.Biases().fit(reviews).history(unrated_review)["item"].item()
    0
    >>> rp.StarsFromText(rp.Biases()).fit(reviews).history(unrated_review)["item"].item()
    8
    """

    fit_columns: ClassVar[tuple[str, ...]] = ("user", "item", "text")

    recommender: Recommender | None = None
    reader: TextRater | None = None
    _: KW_ONLY
    weight: float | None = None
    scale: Scale | None = None
    random_state: int | None = 0

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """Impute the missing ratings, and fit the recommender.

        Parameters
        ----------
        X
            Reviews, with `user`, `item` and `text` columns.
        y
            The rating of each row. None uses the `rating` column. A NaN is imputed if the row has text,
            unless its user rated its item in another row.

        Returns
        -------
        self
            The fitted model.
        """
        observed_ratings = self._validate_fit_input(X, y)
        text_model = clone(self.reader or BinomialRidge(random_state=self.random_state))
        text_model.set_params(scale=self.scale_)
        reviews = tokenize(X.assign(rating=observed_ratings), text_model.language)
        ratings, is_imputed = self._impute_ratings(reviews, text_model)
        imputed_weight = self.correlation_ if self.weight is None else self.weight
        sample_weights = np.where(is_imputed, imputed_weight, 1.0)

        # Rescaled imputed ratings can lie outside the rating scale, but predictions are clipped to it.
        lowest_rating, highest_rating = self.scale_
        margin = SCALE_MARGIN * (highest_rating - lowest_rating)
        recommender = clone(self.recommender or LFM(random_state=self.random_state))
        recommender.set_params(scale=(lowest_rating - margin, highest_rating + margin))
        self.recommender_ = recommender.fit(reviews, ratings, sample_weights)
        self.recommender_.scale_ = self.scale_
        return self

    def _impute_ratings(self, reviews: pd.DataFrame, text_model: TextRater) -> tuple[np.ndarray, np.ndarray]:
        """Set `correlation_`, and return each row's observed or imputed rating and whether it is imputed."""
        ratings = reviews["rating"].to_numpy(copy=True)
        is_rated = ~np.isnan(ratings)
        has_text = reviews["text"].array.lengths > 0
        user_indices = encode_id_column(reviews, "user")
        pair_keys = encode_pairs(user_indices, encode_id_column(reviews, "item"))
        is_rated_pair = np.isin(pair_keys, pair_keys[is_rated & (pair_keys >= 0)])
        is_imputed = has_text & ~is_rated & ~is_rated_pair
        self.correlation_ = float("nan")
        if not is_imputed.any():
            return ratings, is_imputed

        is_rated_text = is_rated & has_text
        rated_reviews = reviews[is_rated_text]
        if len(rated_reviews) < MIN_RATED_TEXTS:
            raise ValueError(
                f"StarsFromText requires at least {MIN_RATED_TEXTS} rated texts; got {len(rated_reviews)}."
            )
        duplicate_groups = find_duplicate_groups(reviews, is_rated_text, user_indices[is_rated_text])
        self.correlation_ = estimate_correlation(
            text_model, rated_reviews, duplicate_groups, self.random_state
        )
        mean_rating = rated_reviews["rating"].mean()
        deviations = text_model.fit(rated_reviews).predict(reviews[is_imputed]) - mean_rating
        ratings[is_imputed] = mean_rating + deviations / max(self.correlation_, MIN_RESCALING_CORRELATION)
        return ratings, is_imputed

    @property
    def users_(self) -> pd.Index:
        """The user ids of `recommender_`."""
        return self._get_fitted_recommender().users_

    @property
    def items_(self) -> pd.Index:
        """The item ids of `recommender_`."""
        return self._get_fitted_recommender().items_

    def _rank_items(
        self, user_indices: np.ndarray, new_ratings: pd.Series | None, n: int, candidate_mask: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Rank the candidate items as `recommender_` does."""
        return self.recommender_._rank_items(user_indices, new_ratings, n, candidate_mask)
