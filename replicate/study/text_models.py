"""Experiments on the text regression models with real reviews."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from replicate.data.splitting import split
from replicate.datasets.download import fetch_dataset
from replicate.datasets.loading import load_dataset
from replicate.datasets.registry import get_dataset_source
from replicate.evaluate.bootstrap import compute_bootstrap_interval
from replicate.evaluate.intervals import compute_interval
from replicate.evaluate.metrics import Metric
from replicate.evaluate.topic_metrics import coherence, diversity, stability
from replicate.io.reviews import read_reviews
from replicate.models.base import BaseRatingRegressor
from replicate.models.text_regression.base import TextRater
from replicate.models.text_regression.nmf import BaseNMFRegressor
from replicate.text.tokenization import tokenize
from replicate.text.vectorizer import ReviewVectorizer

SHORT_TEXT_LENGTH = 100  # characters; only a shorter text is checked for having no word
REPORT_SPLIT_COUNT = 5  # splits of the corpus that a timed report scored
KAGGLE_VOCABULARY_SIZE = 20_000
COMMON_WORD_COUNT = 500  # the most frequent words, which do not identify a review
MIN_DUPLICATE_COSINE = 0.7  # at which a review counts as a row of the Kaggle file
MIN_PREDICTED_VOTES = 0.5  # since a prediction of 0 has infinite deviance


def measure_topic_quality(model: TextRater, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """A `measure`: training R², test R² without the rows marked `stub`, and the topics' quality."""
    scores = {"train_r2": model.score(train), "joint_r2": getattr(model, "joint_r2_", np.nan)}
    if "stub" in test:
        scores["whole_r2"] = model.score(test[~test["stub"]])
    if isinstance(model, BaseNMFRegressor):
        scores |= {"coherence": coherence(model, test), "diversity": diversity(model)}
    return scores


def compute_split_half_stability(model: BaseNMFRegressor, reviews: pd.DataFrame, seed: int) -> float:
    """Return the topics' similarity between two halves of a split's training rows, initialised at random."""
    train, _, _ = split(reviews, seed)
    shuffled = train.sample(frac=1, random_state=seed)
    fits = [
        clone(model).set_params(init="random", random_state=2 * seed + half).fit(shuffled[half::2])
        for half in (0, 1)
    ]
    return stability(fits)


def measure_calibration(model: TextRater, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """A `measure`: the log-loss, and each rating's mean probability less its frequency."""
    probabilities = np.asarray(model.rating_probabilities(test))
    is_true_rating = test["rating"].to_numpy()[:, None] == np.unique(train["rating"])
    biases = (probabilities - is_true_rating).mean(axis=0)
    scores = {"log_loss": -np.log(probabilities[is_true_rating]).mean()}
    return scores | {f"{rating} ★": bias for rating, bias in enumerate(biases, 1)}


def compare_gains(results: pd.DataFrame, first: Hashable, second: Hashable) -> pd.Series:
    """Return JBNMF's gain in R² over ridge in the `second` data set less that in the `first`."""
    rows = results.set_index(["model", "dataset", "seed"])
    gains = rows["r2"]["JBNMF"] - rows["r2"]["Tuned ridge"]
    return compute_interval(gains[second] - gains[first], (rows["n_test"] / rows["n_train"]).mean())


def _find_unscored_rows(corpus: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows that are in no subset of the book, and that no timed run held out."""
    is_unscored = pd.Series(True, corpus.index)
    for subset in ("sample-20k", "repeat-authors"):
        is_unscored &= ~corpus["text"].isin(load_dataset(f"tripadvisor/{subset}")["text"])
    benchmark_train, _, _ = split(corpus)
    is_unscored &= corpus.index.isin(benchmark_train.index)
    short_reviews = tokenize(corpus[corpus["text"].str.len() < SHORT_TEXT_LENGTH])
    empty_rows = short_reviews.index[short_reviews["text"].array.lengths == 0]
    report_reviews = corpus.drop(index=empty_rows, columns="item")
    for seed in range(REPORT_SPLIT_COUNT):
        report_train, _, _ = split(report_reviews, seed)
        is_unscored &= corpus.index.isin(report_train.index)
    return is_unscored


def sample_unscored_reviews(size: int) -> pd.DataFrame:
    """Sample reviews of the LARA corpus that are in none of the parts that the book studies or holds out."""
    corpus = load_dataset("tripadvisor/all")
    sample = tokenize(corpus[_find_unscored_rows(corpus)].sample(size, random_state=0))
    # The Kaggle file's text is cleaned, so its reviews are matched by their rarer words.
    kaggle = load_dataset("tripadvisor/kaggle-first-2561", tokenize="en")
    vectorizer = ReviewVectorizer(KAGGLE_VOCABULARY_SIZE).fit(kaggle)
    sample_vectors = normalize(vectorizer.transform(sample)[:, COMMON_WORD_COUNT:])
    kaggle_vectors = normalize(vectorizer.transform(kaggle)[:, COMMON_WORD_COUNT:])
    largest_cosines = (sample_vectors @ kaggle_vectors.T).max(axis=1).toarray().ravel()
    return sample[largest_cosines < MIN_DUPLICATE_COSINE]


def compute_r2_intervals(
    predictions: Mapping[str, np.ndarray], test: pd.DataFrame, reference: str
) -> pd.DataFrame:
    """Return each model's R² and its gain over `reference`, with intervals from resampling whole items."""
    ratings = test["rating"]
    squared_errors = pd.DataFrame({name: (values - ratings) ** 2 for name, values in predictions.items()})
    residual_sums = squared_errors.groupby(test["item"]).sum()
    total_sums = ((ratings - ratings.mean()) ** 2).groupby(test["item"]).sum()

    def compute_scores(draw_counts: np.ndarray) -> pd.DataFrame:
        weights = pd.DataFrame(draw_counts, columns=residual_sums.index)
        r2 = 1 - (weights @ residual_sums).div(weights @ total_sums, axis=0)
        return pd.concat({"R²": r2, "Gain": r2.sub(r2[reference], axis=0)}, axis=1)

    item_count = len(total_sums)
    means = compute_scores(np.ones((1, item_count))).iloc[0]
    low, high = compute_bootstrap_interval(compute_scores, item_count)
    return pd.DataFrame({"mean": means, "low": low, "high": high})


def compute_deviance(votes: np.ndarray, means: np.ndarray) -> float:
    """Return the Poisson deviance, with each mean raised to at least `MIN_PREDICTED_VOTES`."""
    return mean_poisson_deviance(votes, np.maximum(means, MIN_PREDICTED_VOTES))


DEVIANCE = Metric("deviance", compute_deviance, margin=2)
LOG_LOSS = Metric("log_loss", None)


def load_helpful_votes() -> pd.DataFrame:
    """Load Subscription Boxes with its helpful votes as `rating`, and the logs of `length` and `age`."""
    path = fetch_dataset(get_dataset_source("amazon2023/Subscription_Boxes"))
    reviews = read_reviews(path, rating="helpful_vote", scale=(-np.inf, np.inf))
    word_counts = reviews["text"].str.split().str.len()
    ages_in_days = (reviews["time"].max() - reviews["time"]).dt.days
    return tokenize(reviews.assign(length=np.log1p(word_counts), age=np.log1p(ages_in_days)))


@dataclass(eq=False, repr=False)
class TfidfRegressor(BaseRatingRegressor):
    """A scikit-learn estimator on the TF-IDF rows that the package's text models see."""

    baseline: BaseEstimator

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """Fit `baseline` to the ratings."""
        steps = [
            ReviewVectorizer(join_negations=True),
            TfidfTransformer(sublinear_tf=True),
            clone(self.baseline),
        ]
        self.pipeline_ = make_pipeline(*steps).fit(X, X["rating"])
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Return the baseline's predictions."""
        return self.pipeline_.predict(X)

    def rating_probabilities(self, X: pd.DataFrame) -> np.ndarray:
        """Return the baseline's class probabilities."""
        return self.pipeline_.predict_proba(X)


@dataclass(eq=False, repr=False)
class LengthAndAgeRegressor(BaseRatingRegressor):
    """Poisson regression on a review's `length` and `age` and, optionally, on a text model's prediction."""

    text_model: TextRater | None = None

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """Fit the regression, on out-of-fold predictions of `text_model`."""
        features = X[["length", "age"]]
        if self.text_model:
            folds = KFold(3, shuffle=True, random_state=0)
            features["text"] = np.log(cross_val_predict(self.text_model, X, cv=folds))
            self.text_model_ = clone(self.text_model).fit(X)
        self.regression_ = PoissonRegressor(alpha=0, solver="newton-cholesky").fit(features, X["rating"])
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Return each review's expected count."""
        features = X[["length", "age"]]
        if self.text_model:
            features["text"] = np.log(self.text_model_.predict(X))
        return self.regression_.predict(features)
