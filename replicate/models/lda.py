"""Latent Dirichlet allocation (LDA), fitted with the same topic sampler as LDA-LFM.

`documents` holds word counts, of shape (n_documents, n_words). θ, of shape (n_documents, n_topics), holds
each document's topic proportions, and φ, of shape (n_topics, n_words), each topic's word probabilities.
"""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from replicate.data.identifiers import encode_ids
from replicate.models.base import BaseReviewEstimator, TopicModelMixin
from replicate.numerics.pairs import Pairs, compute_dot_plus_biases
from replicate.numerics.reductions import compute_log_likelihood
from replicate.numerics.sampling import TopicCounts, sample_topic_counts
from replicate.text.tokenization import tokenize_texts
from replicate.text.vectorizer import ReviewVectorizer
from replicate.utils.progress import track_progress

PRIOR = 0.1  # the paper's Dirichlet parameters γ and ν
INITIALIZATION_ROUNDS = 60  # `max_rounds` where only θ matters; later iterations mostly refine rare words
INITIAL_SMOOTHING = 0.1  # added to each document's one-hot initial θ
MIN_SURPLUS_TOPICS = 5  # the minimum number of topics beyond `n_topics` before the merge
MAX_MERGE_ITERATION = 20  # the iteration at which surplus topics are merged, at the latest
MERGE_PRIOR = 1e-9  # avoids division by zero for an empty topic
MERGE_COST_DECIMALS = 6  # merge costs are rounded, so that near ties resolve identically on every machine
MOMENTUM = 0.8  # the fraction of the counts' last change by which they are extrapolated
LOSS_INTERVAL = 5  # iterations between evaluations of the loss, −ℓ per word
CONVERGENCE_LAG = 2  # the loss is compared with its value this many evaluations earlier
TOLERANCE = 0.004  # the fit has converged when the loss has fallen by less than this
MAX_AVERAGED_ITERATIONS = 10  # the maximum number of final samples that are averaged
INFERENCE_ITERATIONS = 30  # to infer θ for new documents


def corpus_log_likelihood(counts: TopicCounts, theta_logits: np.ndarray, phi_logits: np.ndarray) -> float:
    """Eq. 11: ℓ = Σ_d Σ_j log(θ[d, z_dj] φ[z_dj, w_dj]), which depends on z only through its counts."""
    theta_term = compute_log_likelihood(counts.by_document, theta_logits)
    phi_term = compute_log_likelihood(counts.by_word, phi_logits)
    return theta_term + phi_term


class LDAResult(NamedTuple):
    """The result of `fit_lda`."""

    theta: np.ndarray
    phi: np.ndarray
    topic_proportions: np.ndarray  # the fraction of all words that is assigned to each topic
    loss_history: np.ndarray


def fit_lda(
    documents: sparse.csr_array,
    n_topics: int,
    seed: int,
    *,
    topic_prior: float = PRIOR,
    word_prior: float = PRIOR,
    max_rounds: int = 300,
) -> LDAResult:
    """Alternate between sampling the topic assignments z and setting θ and φ to their posterior means.

    The first iterations have surplus topics, which are then merged: starting with exactly `n_topics` often
    leaves two true topics in one. Momentum on the counts saves most of the iterations. After convergence,
    a few samples without momentum are averaged.
    """
    n_tokens = max(documents.data.sum(), 1)
    n_averaged = min(MAX_AVERAGED_ITERATIONS, max(max_rounds // 4, 1))
    merge_iteration = min(MAX_MERGE_ITERATION, max_rounds // 3 + 1)
    burn_in_end = max_rounds - n_averaged

    counts = _sample_initial_counts(documents, n_topics + max(MIN_SURPLUS_TOPICS, n_topics // 2), seed)
    extrapolated = counts
    document_sums = np.zeros((documents.shape[0], n_topics))
    word_sums = np.zeros((n_topics, documents.shape[1]))
    loss_history = []
    for iteration in track_progress(range(1, max_rounds + 1), "Sampling topics"):
        if iteration == merge_iteration:
            counts = _merge_topics(counts, n_topics)
            extrapolated = counts
        theta = _compute_posterior_mean(extrapolated.by_document, topic_prior)
        phi = _compute_posterior_mean(extrapolated.by_word, word_prior)
        previous_counts = counts
        counts = sample_topic_counts(documents, theta, phi, seed, iteration)

        if iteration >= merge_iteration and iteration % LOSS_INTERVAL == 0:
            loss_history.append(-corpus_log_likelihood(counts, np.log(theta), np.log(phi)) / n_tokens)
            if _has_converged(loss_history):
                burn_in_end = min(burn_in_end, iteration)
        if iteration <= burn_in_end:
            extrapolated = _extrapolate_counts(counts, previous_counts)
        else:
            extrapolated = counts
            document_sums += counts.by_document
            word_sums += counts.by_word
        if iteration == burn_in_end + n_averaged:
            break
    return LDAResult(
        theta=_compute_posterior_mean(document_sums / n_averaged, topic_prior),
        phi=_compute_posterior_mean(word_sums / n_averaged, word_prior),
        topic_proportions=word_sums.sum(axis=1) / n_averaged / n_tokens,
        loss_history=np.array(loss_history),
    )


def _sample_initial_counts(documents: sparse.csr_array, n_topics: int, seed: int) -> TopicCounts:
    """Sample z with a uniform φ and one random dominant topic per document."""
    n_documents, n_words = documents.shape
    dominant_topics = np.random.default_rng(seed).permutation(n_documents) % n_topics
    theta = np.eye(n_topics)[dominant_topics] + INITIAL_SMOOTHING
    return sample_topic_counts(documents, theta, np.ones((n_topics, n_words)), seed, 0)


def _compute_posterior_mean(counts: np.ndarray, prior: float) -> np.ndarray:
    """Return each row's posterior mean under a symmetric Dirichlet prior."""
    smoothed = counts + prior
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def _merge_topics(counts: TopicCounts, n_topics: int) -> TopicCounts:
    """Merge pairs of topics by Ward's criterion on the Hellinger distance, until `n_topics` remain."""
    by_document, by_word = counts
    while len(by_word) > n_topics:
        sizes = by_word.sum(axis=1) + 1
        sqrt_phi = np.sqrt(_compute_posterior_mean(by_word, MERGE_PRIOR))
        costs = (1 - sqrt_phi @ sqrt_phi.T) / (1 / sizes + 1 / sizes[:, None])
        costs[np.tril_indices(len(costs))] = np.inf  # consider each pair once
        target, source = np.unravel_index(costs.round(MERGE_COST_DECIMALS).argmin(), costs.shape)
        by_word[target] += by_word[source]
        by_document[:, target] += by_document[:, source]
        by_word = np.delete(by_word, source, axis=0)
        by_document = np.delete(by_document, source, axis=1)
    return TopicCounts(np.ascontiguousarray(by_document), by_word)


def _extrapolate_counts(counts: TopicCounts, previous: TopicCounts) -> TopicCounts:
    """Apply momentum to both count tables, keeping them non-negative."""
    by_document = counts.by_document + MOMENTUM * (counts.by_document - previous.by_document)
    by_word = counts.by_word + MOMENTUM * (counts.by_word - previous.by_word)
    return TopicCounts(np.maximum(by_document, 0), np.maximum(by_word, 0))


def _has_converged(loss_history: list[float]) -> bool:
    if len(loss_history) <= CONVERGENCE_LAG:
        return False
    return loss_history[-1 - CONVERGENCE_LAG] - loss_history[-1] < TOLERANCE


def _compute_word_probabilities(
    documents: sparse.csr_array, theta: np.ndarray, phi: np.ndarray
) -> np.ndarray:
    """Return (θφ)[d, w] for each stored entry of `documents`."""
    n_documents, n_words = documents.shape
    document_indices = np.repeat(np.arange(n_documents), np.diff(documents.indptr))
    pairs = Pairs(document_indices, documents.indices)
    return compute_dot_plus_biases(np.zeros(n_documents), np.zeros(n_words), theta, phi.T.copy(), pairs)


def infer_topic_proportions(documents: sparse.csr_array, phi: np.ndarray, prior: float = PRIOR) -> np.ndarray:
    """Infer θ for new documents by the iteration of `fit_lda`, with φ fixed and with expected counts."""
    n_topics = len(phi)
    theta = np.full((documents.shape[0], n_topics), 1 / n_topics)
    ratios = documents.copy()
    for _ in range(INFERENCE_ITERATIONS):
        ratios.data = documents.data / _compute_word_probabilities(documents, theta, phi)
        theta = _compute_posterior_mean(theta * (ratios @ phi.T), prior)
    return theta


def compute_completion_perplexity(
    documents: sparse.csr_array, phi: np.ndarray, prior: float = PRIOR
) -> float:
    """Infer θ from a random half of each document's words, and return the perplexity of the other half."""
    observed = documents.copy()
    observed.data = np.random.default_rng(0).binomial(documents.data, 0.5)
    held_out_counts = documents.data - observed.data
    if not held_out_counts.any():
        raise ValueError(f"The texts have too few known words for perplexity; got {documents.data.sum()}.")
    theta = infer_topic_proportions(observed, phi, prior)
    log_probabilities = np.log(_compute_word_probabilities(documents, theta, phi))
    return float(np.exp(-np.average(log_probabilities, weights=held_out_counts)))


def _assign_documents(X: pd.DataFrame) -> tuple[np.ndarray, int]:
    """Return each review's document index, and the number of documents."""
    indices = np.full(len(X), -1)
    if "item" in X:
        indices, _ = encode_ids(X["item"])
    n_items = indices.max(initial=-1) + 1
    has_no_item = indices < 0
    n_documents = n_items + has_no_item.sum()
    indices[has_no_item] = np.arange(n_items, n_documents)
    return indices, n_documents


@dataclass(eq=False, repr=False)
class LDA(TransformerMixin, TopicModelMixin, BaseReviewEstimator):
    """Latent Dirichlet allocation: topics from the text alone.

    A document is all reviews of one item. A review without an item is a document by itself.

    Parameters
    ----------
    n_topics
        K, the number of topics.
    topic_prior
        γ, the parameter of the Dirichlet prior on a document's topic proportions θ.
    word_prior
        ν, the parameter of the Dirichlet prior on a topic's word probabilities φ.
    max_rounds
        The maximum number of passes over the corpus. A fit usually converges much earlier.
    max_words
        The vocabulary size: the most frequent words are kept.
    language
        The language of the reviews, as in `ReviewVectorizer`.
    random_state
        The random seed.

    Attributes
    ----------
    components_
        φ, of shape (n_topics, n_words), with columns in the order of `words_`.
    loss_history_
        −ℓ per word, at every fifth pass.

    Examples
    --------
    >>> import pandas as pd
    >>> import replicate as rp
    >>> reviews = pd.DataFrame({"text": ["guitar guitar string", "hotel hotel room"] * 20})
    >>> model = rp.LDA(n_topics=2).fit(reviews)
    >>> sorted(model.topics(n_words=2)["words"])
    [['guitar', 'string'], ['hotel', 'room']]
    """

    fit_columns: ClassVar[tuple[str, ...]] = ("text",)

    n_topics: int = 5
    _: KW_ONLY
    topic_prior: float = PRIOR
    word_prior: float = PRIOR
    max_rounds: int = 300
    max_words: int = 5000
    language: str = "en"
    random_state: int | None = 0

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Learn the vocabulary and the topics.

        Parameters
        ----------
        X
            Reviews, with a `text` column and optionally an `item` column.
        y
            Ignored.

        Returns
        -------
        LDA
            The fitted estimator.
        """
        self._validate_params()
        self._check_columns(X, self.fit_columns)
        tokens = tokenize_texts(X, self.language)
        self.vectorizer_ = ReviewVectorizer(self.max_words, self.language).fit(tokens)
        document_indices, n_documents = _assign_documents(X)
        result = fit_lda(
            self.vectorizer_.transform(tokens, document_indices, n_documents),
            self.n_topics,
            seed=int(np.random.default_rng(self.random_state).integers(2**32)),
            topic_prior=self.topic_prior,
            word_prior=self.word_prior,
            max_rounds=self.max_rounds,
        )
        self.components_ = result.phi
        self.topic_proportions_ = result.topic_proportions
        self.loss_history_ = result.loss_history
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        """Infer the topic proportions θ of each review, from its text alone.

        Parameters
        ----------
        X
            Reviews, with a `text` column.

        Returns
        -------
        numpy.ndarray
            θ, of shape (n_reviews, n_topics). Each row sums to 1.
        """
        check_is_fitted(self)
        return infer_topic_proportions(self.vectorizer_.transform(X), self.components_, self.topic_prior)

    def explain(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return the result of `transform` as a table.

        Parameters
        ----------
        X
            Reviews, with a `text` column.

        Returns
        -------
        pandas.DataFrame
            Each review's topic proportions, with the index of `X` and columns "topic 0", "topic 1", ...
        """
        return pd.DataFrame(self.transform(X), X.index).add_prefix("topic ")

    def perplexity(self, X: pd.DataFrame) -> float:
        """Compute the perplexity of half of each document's words, given the other half.

        Parameters
        ----------
        X
            Held-out reviews, with a `text` column and optionally an `item` column.

        Returns
        -------
        float
            The document-completion perplexity. Lower is better.
        """
        check_is_fitted(self)
        document_indices, n_documents = _assign_documents(X)
        documents = self.vectorizer_.transform(X, document_indices, n_documents)
        return compute_completion_perplexity(documents, self.components_, self.topic_prior)

    def score(self, X: pd.DataFrame, y: object = None) -> float:
        """Compute the negative logarithm of `perplexity`.

        Parameters
        ----------
        X
            Held-out reviews, with a `text` column and optionally an `item` column.
        y
            Ignored.

        Returns
        -------
        float
            The mean log-likelihood of a held-out word. Higher is better.
        """
        return -float(np.log(self.perplexity(X)))
