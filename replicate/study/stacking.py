"""Stacking: a second learner corrects the regularised bias model with profiles of the user and the item."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import KFold, cross_val_predict

from replicate.models.lda import LDA
from replicate.models.rating_prediction.baselines import Biases
from replicate.models.text_regression.binomial_ridge import BinomialRidge

#: The number of folds for the second learner's out-of-fold features.
N_FOLDS = 10
#: The number of folds for the "sentiment" signal's out-of-fold predictions.
N_SENTIMENT_FOLDS = 3
#: The number of topics in the "topics" signal.
N_TOPICS = 8
#: The "habits" signal marks the ratings equal to `TOP_RATING`, and those of at most `MAX_LOW_RATING`.
TOP_RATING = 5
MAX_LOW_RATING = 2
#: The pseudo-count of reviews that shrinks a profile toward the global mean.
PROFILE_PRIOR_STRENGTH = 4


def _compute_signal(signal: str, reviews: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return the values that each review contributes to its user's and its item's profile."""
    if signal == "sentiment":
        folds = KFold(N_SENTIMENT_FOLDS, shuffle=True, random_state=seed)
        predicted_ratings = cross_val_predict(BinomialRidge(1.0), reviews, cv=folds)
        return pd.DataFrame({"predicted_rating": predicted_ratings})
    if signal == "topics":
        lda = LDA(N_TOPICS, random_state=seed).fit(reviews.drop(columns="item"))
        return lda.explain(reviews).reset_index(drop=True)
    if signal == "habits":
        ratings = reviews["rating"].to_numpy()
        return pd.DataFrame(
            {"is_top": ratings == TOP_RATING, "is_low": ratings <= MAX_LOW_RATING}, dtype=float
        )
    raise ValueError(f"Each of signals must be 'habits', 'sentiment' or 'topics'; got {signal!r}.")


def _compute_profiles(signals: pd.DataFrame, train_ids: pd.Series, query_ids: pd.Series) -> np.ndarray:
    """Return the regularised mean of `signals` for each of `query_ids`, and zeros for an unknown id."""
    groups = signals.groupby(train_ids)
    profiles = groups.sum().div(groups.size() + PROFILE_PRIOR_STRENGTH, axis=0)
    return profiles.reindex(query_ids, fill_value=0).to_numpy()


@dataclass(eq=False, repr=False)
class StackedBiases(BaseEstimator):
    """`Biases`, plus a `learner` of its residuals from out-of-fold profiles of the user and the item.

    The `signals` are "habits" (the fractions of top and low ratings, without text), "sentiment" (ratings
    predicted from the text) and "topics" (LDA's topic proportions).
    """

    signals: tuple[str, ...]
    learner: BaseEstimator
    random_state: int = 0

    def _build_features(self, train_mask: np.ndarray, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return the bias model's predictions for `rows` and their features, from rows in `train_mask`."""
        train = self.ratings_[train_mask]
        centered_signals = self.signals_[train_mask] - self.signals_.mean()
        bias_model = Biases().fit(train)
        terms = bias_model.explain(rows).to_numpy()
        _, user_biases, item_biases = terms.T
        user_profiles = _compute_profiles(centered_signals, train["user"], rows["user"])
        item_profiles = _compute_profiles(centered_signals, train["item"], rows["item"])
        features = [
            user_biases,
            item_biases,
            user_biases * item_biases,
            np.log1p(bias_model.history(rows)),
            user_profiles,
            item_profiles,
            user_profiles * item_profiles,
        ]
        return terms.sum(axis=1), np.column_stack(features)

    def fit(self, X: pd.DataFrame) -> Self:
        """Fit `learner` to the bias model's out-of-fold residuals."""
        self.ratings_ = X[["user", "item", "rating"]].reset_index(drop=True)
        signal_tables = [_compute_signal(signal, X, self.random_state) for signal in self.signals]
        self.signals_ = pd.concat(signal_tables, axis=1)

        fold_indices = np.random.default_rng(self.random_state).permutation(len(X)) % N_FOLDS
        fold_features = []
        fold_residuals = []
        for fold in range(N_FOLDS):
            is_held_out = fold_indices == fold
            held_out = self.ratings_[is_held_out]
            bias_predictions, features = self._build_features(~is_held_out, held_out)
            fold_features.append(features)
            fold_residuals.append(held_out["rating"].to_numpy() - bias_predictions)
        self.learner_ = clone(self.learner).fit(np.concatenate(fold_features), np.concatenate(fold_residuals))
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Return the corrected predictions, clipped to the range of the training ratings."""
        all_rows = np.ones(len(self.ratings_), dtype=bool)
        bias_predictions, features = self._build_features(all_rows, X)
        predictions = bias_predictions + self.learner_.predict(features)
        train_ratings = self.ratings_["rating"]
        return np.clip(predictions, train_ratings.min(), train_ratings.max())
