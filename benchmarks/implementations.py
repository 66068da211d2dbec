"""The implementations that `benchmarks.baselines` compares: this package's and the baselines'.

An `Implementation` fits on the raw training table, and returns a `Scorer` for held-out rows.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import replicate as rp
from replicate.models.lda import compute_completion_perplexity

if TYPE_CHECKING:
    from surprise import AlgoBase

Scorer = Callable[[pd.DataFrame], float]  # returns MSE or perplexity, so lower is better
Implementation = Callable[[pd.DataFrame], Scorer]

RATING_SCALE = (1, 5)
STOP_WORDS = ENGLISH_STOP_WORDS - {"not", "no", "never"}
VOCABULARY_SIZE = 5000  # maximum number of terms for the text baselines
FACTOR_COUNT = 5  # number of factors in Surprise's SVD
TOPIC_COUNT = 14  # number of topics in the text regression baselines
SLDA_ITERATIONS = 200  # number of Gibbs sweeps in tomotopy's sLDA
WORKER_COUNT = 2  # number of threads for tomotopy


def _make_mse_scorer(predict: Callable[[pd.DataFrame], ArrayLike]) -> Scorer:
    def compute_mse(test: pd.DataFrame) -> float:
        predictions = np.clip(predict(test), *RATING_SCALE)
        return float(((predictions - test["rating"]) ** 2).mean())

    return compute_mse


def fit_replicate(train: pd.DataFrame, model_name: str, **params: object) -> Scorer:
    """Fit the estimator that this package exports as `model_name`."""
    model = getattr(rp, model_name)(**params).fit(train)
    return model.perplexity if model_name == "LDA" else _make_mse_scorer(model.predict)


def fit_surprise_model(train: pd.DataFrame, model_name: str, **params: object) -> "AlgoBase":
    """Fit and return Surprise's "SVD" or "BaselineOnly"."""
    import surprise

    reader = surprise.Reader(rating_scale=RATING_SCALE)
    dataset = surprise.Dataset.load_from_df(train[["user", "item", "rating"]], reader)
    if model_name == "SVD":
        model = surprise.SVD(n_factors=FACTOR_COUNT, random_state=0, **params)
    else:
        model = surprise.BaselineOnly(params, verbose=False)
    return model.fit(dataset.build_full_trainset())


def predict_with_surprise(model: "AlgoBase", pairs: pd.DataFrame) -> list[float]:
    """Predict one pair at a time, since Surprise has no batch interface."""
    users = pairs["user"].tolist()
    items = pairs["item"].tolist()
    return [model.predict(user, item).est for user, item in zip(users, items, strict=True)]


def fit_surprise(train: pd.DataFrame, model_name: str, **params: object) -> Scorer:
    """Fit Surprise's "SVD" or "BaselineOnly"."""
    model = fit_surprise_model(train, model_name, **params)
    return _make_mse_scorer(partial(predict_with_surprise, model))


def fit_tomotopy_lda(train: pd.DataFrame, n_topics: int, max_rounds: int) -> Scorer:
    """Fit tomotopy's LDA on this package's tokens and vocabulary, so that perplexities are comparable."""
    import tomotopy

    tokens = rp.tokenize(train)
    vectorizer = rp.ReviewVectorizer().fit(tokens)
    vocabulary = vectorizer.get_feature_names_out()

    def build_item_documents(reviews: pd.DataFrame) -> sparse.csr_matrix:
        item_indices, item_ids = pd.factorize(reviews["item"])
        return vectorizer.transform(reviews, item_indices, len(item_ids))

    model = tomotopy.LDAModel(k=n_topics, alpha=0.1, eta=0.1, seed=0)
    for document in build_item_documents(tokens):
        if document.nnz:
            model.add_doc(vocabulary[document.indices.repeat(document.data)].tolist())
    model.train(max_rounds, workers=WORKER_COUNT)

    def compute_perplexity(test: pd.DataFrame) -> float:
        distributions = [model.get_topic_word_dist(topic) for topic in range(n_topics)]
        phi = pd.DataFrame(distributions, columns=list(model.used_vocabs))
        return compute_completion_perplexity(build_item_documents(test), phi[vocabulary].to_numpy(float))

    return compute_perplexity


def _tokenize_texts(texts: pd.Series) -> list[list[str]]:
    return [
        [word for word in re.findall("[a-z]{2,}", text.lower()) if word not in STOP_WORDS] for text in texts
    ]


def fit_tomotopy_slda(train: pd.DataFrame) -> Scorer:
    """Fit tomotopy's supervised LDA. A text with no word in the vocabulary gets the mean rating."""
    import tomotopy

    train_tokens = _tokenize_texts(train["text"])
    mean_rating = train["rating"].mean()
    word_counts = Counter(word for tokens in train_tokens for word in tokens)
    vocabulary = {word for word, _ in word_counts.most_common(VOCABULARY_SIZE)}
    model = tomotopy.SLDAModel(k=TOPIC_COUNT, vars="l", seed=0)
    for tokens, rating in zip(train_tokens, train["rating"], strict=True):
        known_words = [word for word in tokens if word in vocabulary]
        if known_words:
            model.add_doc(known_words, [rating])
    model.train(SLDA_ITERATIONS, workers=WORKER_COUNT)

    def predict(test: pd.DataFrame) -> list[float]:
        test_tokens = [
            [word for word in tokens if word in vocabulary] for tokens in _tokenize_texts(test["text"])
        ]
        documents = [model.make_doc(tokens) for tokens in test_tokens if tokens]
        model.infer(documents, workers=WORKER_COUNT)
        estimates = (model.estimate(document)[0] for document in documents)
        return [next(estimates) if tokens else mean_rating for tokens in test_tokens]

    return _make_mse_scorer(predict)


def fit_sklearn_nmf(train: pd.DataFrame) -> Scorer:
    """Fit TF-IDF, NMF and least squares, configured for speed: float32, NNDSVD and a loose tolerance."""
    tfidf = TfidfVectorizer(
        max_features=VOCABULARY_SIZE, sublinear_tf=True, dtype=np.float32, stop_words=list(STOP_WORDS)
    )
    nmf = NMF(TOPIC_COUNT, init="nndsvd", tol=1e-2, random_state=0)
    model = make_pipeline(tfidf, nmf, LinearRegression()).fit(train["text"], train["rating"])
    return _make_mse_scorer(lambda test: model.predict(test["text"]))


def fit_review_vectorizer(train: pd.DataFrame) -> Scorer:
    """Build a document-term matrix with this package. There is no error to measure, so the score is NaN."""
    rp.ReviewVectorizer().fit_transform(train["text"])
    return lambda test: np.nan


def fit_count_vectorizer(train: pd.DataFrame) -> Scorer:
    """Build a document-term matrix with scikit-learn. There is no error to measure, so the score is NaN."""
    CountVectorizer(max_features=VOCABULARY_SIZE, stop_words="english").fit_transform(train["text"])
    return lambda test: np.nan
