"""The deviations of the LDA-LFM authors' released code from their paper, as arguments to our objectives."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from autograd.scipy.special import expit
from scipy import sparse
from sklearn.base import BaseEstimator

from replicate.data.duplicates import keep_latest_ratings
from replicate.models.lda import INITIALIZATION_ROUNDS, fit_lda
from replicate.models.rating_prediction import lda_lfm, objective, paper_protocol
from replicate.models.rating_prediction.objective import Penalties, Ratings, predict_ratings, without_factors
from replicate.numerics.adam import Adam, Weights
from replicate.numerics.pairs import Pairs, compute_dot_plus_biases
from replicate.text.vectorizer import ReviewVectorizer

MEAN_MODELS = ("Offset", "Baseline")
FACTOR_MODELS = ("LFM", "LDAFirst", "LDA-LFM")
MODELS = (*MEAN_MODELS, *FACTOR_MODELS)
#: Each deviation, and the models that it applies to. The split is one more: see `split_as_released`.
DEPARTURES = {
    "no text gradient": ("LDA-LFM",),
    "unequal learning rates": ("LFM", "LDAFirst"),
    "low fixed offset": MODELS,
    "sigmoid": FACTOR_MODELS,
    "penalty on q": ("LDA-LFM",),
    "halved error": FACTOR_MODELS,
    "renumbered ids": MODELS,
    "no clipping": MODELS,
    "users' means for items": ("Baseline",),
    "scrambled topics": ("LDAFirst",),
}
N_FACTORS = 5  # the paper's K
INITIAL_KAPPA = 1.0
LOW_LEARNING_RATE = 0.001  # under "unequal learning rates"
RATING_SCALE = (1, 5)
TRAINING_SHARE = 0.8  # the fraction of the ratings in the training set, in the paper and in `split`
HELD_OUT_STEP = 0.0005  # the step size of the search for the held-out fraction


def _find_training_rows(reviews: pd.DataFrame, seed: int, training_share: float) -> list[np.ndarray]:
    """Return three masks: rows never held out, rows of unseen users, and then rows of unseen items."""
    ranks = np.random.default_rng(seed).permutation(len(reviews))
    id_codes = [pd.factorize(reviews[column])[0] for column in ("user", "item")]
    for held_out_fraction in np.arange(1 - training_share, 1, HELD_OUT_STEP):
        is_training = ranks >= int(held_out_fraction * len(reviews))
        masks = [is_training]
        for codes in id_codes:
            is_unseen = ~np.isin(codes, codes[is_training], kind="table")
            masks.append(is_unseen)
            is_training = is_training | is_unseen
        if is_training.mean() <= training_share:
            return masks
    raise ValueError(f"No held-out fraction gives training_share={training_share}: too few users recur.")


def split_as_released(
    reviews: pd.DataFrame, seed: int, training_share: float = TRAINING_SHARE
) -> tuple[pd.DataFrame, ...]:
    """Hold out rows, move back those of unseen users, then of unseen items, and halve the rest in order.

    The authors set the held-out fraction for each data set. Here it is the least that gives `training_share`.
    """
    reviews = keep_latest_ratings(reviews)
    masks = _find_training_rows(reviews, seed, training_share)
    train = pd.concat([reviews[mask] for mask in masks])
    train.attrs["share"] = len(train) / len(reviews)
    train.attrs["held_out_fraction"] = 1 - masks[0].mean()
    held_out = reviews[~np.any(masks, axis=0)]
    test_size = round(len(held_out) / 2)
    return train, held_out[test_size:], held_out[:test_size]


def _compute_sigmoid_shift(w: Weights, pairs: Pairs) -> np.ndarray:
    """Return σ(p·q) − p·q, which turns Eq. 2 into the released prediction α + b_u + b_i + σ(p·q)."""
    product = compute_dot_plus_biases(np.zeros(len(w["p"])), np.zeros(len(w["q"])), w["p"], w["q"], pairs)
    return expit(product) - product


def _fit_mean_model(model: str, ratings: Ratings, offset: float, departures: Collection[str]) -> Weights:
    """Fit Offset, or Baseline, whose biases are each user's and item's mean rating minus `offset`."""
    n_users, n_items = ratings.shape
    if model == "Offset":
        return without_factors(offset, np.zeros(n_users), np.zeros(n_items))
    b_u = ratings.sum_by_user(ratings.values) / ratings.sum_by_user(None) - offset
    b_i = ratings.sum_by_item(ratings.values) / ratings.sum_by_item(None) - offset
    if "users' means for items" in departures:
        b_i = b_u[:n_items]
    return without_factors(offset, b_u, b_i)


def _scramble_topics(theta: np.ndarray, item_ids: pd.Index) -> np.ndarray:
    """Sort θ's rows by item id, transpose it, and reshape it to its former shape."""
    return theta[item_ids.argsort()].T.reshape(theta.shape)


@dataclass(eq=False, repr=False)
class AsReleased(BaseEstimator):
    """One of the paper's five models, after 35 Adam steps at K = 5, with deviations of the released code.

    Parameters
    ----------
    model
        One of MODELS.
    departures
        Keys of DEPARTURES. Those that do not apply to `model` are ignored.
    reg
        λ.
    mu
        μ, the weight of the corpus log-likelihood.
    random_state
        The random seed.
    """

    model: str = "LDA-LFM"
    departures: tuple[str, ...] = tuple(DEPARTURES)
    reg: float = 10.0
    mu: float = 100.0
    random_state: int = 0

    def fit(self, X: pd.DataFrame) -> Self:
        """Fit the model to the reviews `X`, and return it."""
        self.departures_ = [name for name in self.departures if self.model in DEPARTURES[name]]
        users, self.users_ = pd.factorize(X["user"])
        items, self.items_ = pd.factorize(X["item"])
        order = np.argsort(users, kind="stable")
        ratings = Ratings(
            pairs=Pairs(users[order], items[order]),
            values=X["rating"].to_numpy(float)[order],
            shape=(len(self.users_), len(self.items_)),
            review_indices=order,
        )
        offset = ratings.values.mean()
        if "low fixed offset" in self.departures_:  # the sum of training ratings over the count of all
            offset *= X.attrs.get("share", TRAINING_SHARE)
        if self.model in MEAN_MODELS:
            self.weights_ = _fit_mean_model(self.model, ratings, offset, self.departures_)
            return self

        rng = np.random.default_rng(self.random_state)
        w = paper_protocol.initialize_weights(ratings, N_FACTORS, rng) | {"alpha": np.array([offset])}
        seed = int(rng.integers(2**32))
        documents = None
        if self.model == "LDAFirst":
            lda = fit_lda(self._build_documents(X, items), N_FACTORS, seed, max_rounds=INITIALIZATION_ROUNDS)
            is_scrambled = "scrambled topics" in self.departures_
            w["q"] = _scramble_topics(lda.theta, self.items_) if is_scrambled else lda.theta
        elif self.model == "LDA-LFM" and "no text gradient" not in self.departures_:
            documents = self._build_documents(X, items)
            w |= lda_lfm.initialize_topics(N_FACTORS, documents.shape[1], INITIAL_KAPPA, seed)
        self._optimize_weights(w, ratings, documents, seed + 1)
        self.weights_ = w
        return self

    def _build_documents(self, X: pd.DataFrame, items: np.ndarray) -> sparse.csr_array:
        return ReviewVectorizer().fit(X).transform(X, items, len(self.items_))

    def _optimize_weights(
        self, w: Weights, ratings: Ratings, documents: sparse.csr_array | None, seed: int
    ) -> None:
        """Run Adam on `w` in place: on `joint_loss`, or on `rating_loss` if `documents` is None."""
        is_q_penalized = self.model == "LFM" or "penalty on q" in self.departures_
        penalties = Penalties(b_u=self.reg, b_i=self.reg, p=self.reg, q=self.reg if is_q_penalized else 0.0)
        if "halved error" in self.departures_:
            ratings = replace(ratings, sample_weight=np.full(len(ratings), 0.5))
        learning_rate = paper_protocol.LEARNING_RATE
        if "unequal learning rates" in self.departures_:
            learning_rate = LOW_LEARNING_RATE
        trainable = list(w)
        if "low fixed offset" in self.departures_:
            trainable.remove("alpha")
        if self.model == "LDAFirst":
            trainable.remove("q")

        def evaluate_objective(w: Weights) -> float:
            targets = ratings
            if "sigmoid" in self.departures_:  # autograd also differentiates through the shifted targets
                targets = replace(ratings, values=ratings.values - _compute_sigmoid_shift(w, ratings.pairs))
            if counts is None:
                return objective.rating_loss(w, targets, penalties)
            return lda_lfm.joint_loss(w, targets, penalties, counts, self.mu)

        adam = Adam(w, trainable)
        for iteration in range(1, paper_protocol.N_ITERATIONS + 1):
            counts = None if documents is None else lda_lfm.sample_topics(w, documents, seed, iteration)
            adam.step(evaluate_objective, learning_rate)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Return the predicted rating of each row of `X`.

        Under "renumbered ids", the n-th user or item in `X` gets the parameters of the n-th in training.
        """
        if "renumbered ids" in self.departures_:
            users, _ = pd.factorize(X["user"])
            items, _ = pd.factorize(X["item"])
        else:
            users = self.users_.get_indexer(X["user"])
            items = self.items_.get_indexer(X["item"])
        pairs = Pairs(users, items)
        predictions = predict_ratings(self.weights_, pairs)
        if "sigmoid" in self.departures_:
            predictions += _compute_sigmoid_shift(self.weights_, pairs)
        return predictions if "no clipping" in self.departures_ else predictions.clip(*RATING_SCALE)
