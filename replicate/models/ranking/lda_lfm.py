"""LDA-LFM for implicit feedback: Eq. 14, with a weighted loss on interactions instead of the rating loss."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from itertools import pairwise
from typing import ClassVar

import autograd.numpy as anp
import numpy as np
import pandas as pd
from scipy import sparse

from replicate.models.base import TopicModelMixin
from replicate.models.lda import corpus_log_likelihood, fit_lda
from replicate.models.ranking.base import BaseRanker
from replicate.models.ranking.interactions import Interactions
from replicate.models.rating_prediction.lda_lfm import compute_topic_logits, sample_topics
from replicate.numerics.adam import Adam, Weights
from replicate.numerics.pairs import Pairs, compute_dot_plus_biases
from replicate.numerics.reductions import compute_softmax, sum_squares
from replicate.numerics.sampling import TopicCounts
from replicate.text.tokenization import tokenize_texts
from replicate.text.vectorizer import ReviewVectorizer
from replicate.utils.parallel import limit_blas_threads
from replicate.utils.progress import track_progress

CONFIDENCE = 30.0  # c: the weight of an observed user-item pair, where an unobserved pair has weight 1
KAPPA = 10.0  # κ, which is fixed
MAX_LDA_ROUNDS = 20  # of the LDA fit that initialises q and ψ
EXTRA_FACTOR_STD = 0.01  # of the initial values of q's extra columns
SAMPLING_ROUNDS = 8  # how many times the topic assignments z are sampled
STEPS_PER_ROUND = 5  # Adam steps with z fixed
INITIAL_LEARNING_RATE = 0.03  # decays linearly over the rounds
MOMENTUM = 0.7  # Adam's β₁


def choice_loss(w: Weights, observed: Pairs, counts: TopicCounts, lam: float, mu: float) -> float:
    """Σ_observed c (1 − p·q)² + Σ_unobserved (p·q)² + λ (‖p‖² + ‖q‖²) − μ ℓ."""
    p = w["p"]
    q = w["q"]
    scores = compute_dot_plus_biases(np.zeros(len(p)), np.zeros(len(q)), p, q, observed)
    all_pairs_loss = anp.sum(anp.dot(p.T, p) * anp.dot(q.T, q))  # Σ (p·q)², from the two Gram matrices
    loss = all_pairs_loss + sum_squares(1 - scores, scores, p, q, weights=(CONFIDENCE, -1.0, lam, lam))
    return loss - mu * corpus_log_likelihood(counts, *compute_topic_logits(w))


def initialize_weights(
    n_users: int, documents: sparse.csr_matrix, n_topics: int, n_extra: int, seed: int
) -> Weights:
    """Initialise q and ψ from an LDA fit to `documents`, which is items by words, and p at zero."""
    theta, phi, _, _ = fit_lda(documents, n_topics, seed, max_rounds=MAX_LDA_ROUNDS)
    topic_factors = np.log1p(theta * n_topics) / KAPPA
    extra_factors = np.random.default_rng(seed).normal(scale=EXTRA_FACTOR_STD, size=(len(theta), n_extra))
    return {
        "p": np.zeros((n_users, n_topics + n_extra)),
        "q": np.column_stack([topic_factors, extra_factors]),
        "psi": np.log(phi),
        "kappa": np.array([KAPPA]),
    }


def optimize_weights(
    w: Weights, objective: Callable[..., float], documents: sparse.csr_matrix, seed: int
) -> TopicCounts:
    """Eq. 16: alternately sample z, and update `w` in place by Adam on `objective(w, counts=counts)`.

    Returns the topic counts of the last sample.
    """
    adam = Adam(w, ["p", "q", "psi"], momentum=MOMENTUM)
    for round_index in track_progress(range(SAMPLING_ROUNDS), "Fitting"):
        counts = sample_topics(w, documents, seed, round_index)
        learning_rate = INITIAL_LEARNING_RATE * (1 - round_index / SAMPLING_ROUNDS)
        for _ in range(STEPS_PER_ROUND):
            adam.step(partial(objective, counts=counts), learning_rate)
    return counts


def solve_user_factors(history: sparse.csr_array, q: np.ndarray, lam: float) -> np.ndarray:
    """Minimise `choice_loss` over p with q fixed, which is one ridge regression per row of `history`."""
    n_factors = q.shape[1]
    shared_gram_matrix = q.T @ q + lam * np.eye(n_factors)
    p = np.zeros((history.shape[0], n_factors))
    for row, (start, stop) in enumerate(pairwise(history.indptr)):
        observed_factors = q[history.indices[start:stop]]
        gram_matrix = shared_gram_matrix + (CONFIDENCE - 1) * observed_factors.T @ observed_factors
        p[row] = np.linalg.solve(gram_matrix, CONFIDENCE * observed_factors.sum(axis=0))
    return p


@dataclass(eq=False, repr=False)
class ChoiceLDALFM(TopicModelMixin, BaseRanker):
    """LDA-LFM for implicit feedback: the score is p_u·q_i, and softmax(κ q_i) is item i's topic proportions.

    It is closely related to the collaborative topic regression of Wang and Blei (2011). `compute_loss` is
    its objective. No hyperparameter is tuned during `fit`. An unknown user gets the most popular items.

    Parameters
    ----------
    n_topics
        K, the number of factors that are topics.
    n_extra
        K*, the number of additional factors, which the corpus likelihood does not depend on.
    reg
        λ, the regularisation strength of p and q.
    mu
        μ, the weight of the corpus log-likelihood.
    max_words
        The maximum vocabulary size.
    language
        The language of the texts, as in `ReviewVectorizer`.
    random_state
        The seed of the initialisation and of the topic sampling.

    Attributes
    ----------
    item_factors_
        q, items by factors.
    components_
        φ, topics by `words_`.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(60, 100, 6, choosiness=3)
    >>> model = rp.ChoiceLDALFM(n_topics=5, n_extra=2).fit(reviews)
    >>> len(model.topics())
    5
    >>> model.recommend("u1", n=3).columns.tolist()
    ['item', 'score']
    """

    fit_columns: ClassVar[tuple[str, ...]] = ("user", "item", "text")

    n_topics: int = 50
    n_extra: int = 14
    _: KW_ONLY
    reg: float = 100.0
    mu: float = 0.03
    max_words: int = 5000
    language: str = "en"
    random_state: int | None = 0

    def compute_loss(self, w: Weights, observed: Pairs, counts: TopicCounts, lam: float, mu: float) -> float:
        """Compute the objective that `fit` minimises. Override it, using `autograd.numpy`, to add a penalty.

        Recommendation solves for p under the unmodified objective, so a penalty acts through q and ψ.

        Parameters
        ----------
        w
            The parameters by name: p, q, psi and kappa.
        observed
            The user index and item index of each interaction.
        counts
            The sampled topic assignments, counted by item and by word.
        lam
            λ, the value of `reg`.
        mu
            μ, the value of `mu`.

        Returns
        -------
        float
            Σ_observed c (1 − p·q)² + Σ_unobserved (p·q)² + λ (‖p‖² + ‖q‖²) − μ ℓ, where c is 30 and ℓ is the
            corpus log-likelihood.
        """
        return choice_loss(w, observed, counts, lam, mu)

    def _learn(
        self, interactions: Interactions, X: pd.DataFrame, user_indices: np.ndarray, item_indices: np.ndarray
    ) -> None:
        n_users, n_items = self.interactions_.shape
        tokens = tokenize_texts(X, self.language)
        seed = int(np.random.default_rng(self.random_state).integers(2**32))
        self.vectorizer_ = ReviewVectorizer(self.max_words, self.language).fit(tokens)
        documents = self.vectorizer_.transform(tokens, item_indices, n_items)
        observed = Pairs(*self.interactions_.nonzero())

        def compute_objective(w: Weights, counts: TopicCounts) -> float:
            return self.compute_loss(w, observed, counts, self.reg, self.mu)

        with limit_blas_threads():
            w = initialize_weights(n_users, documents, self.n_topics, self.n_extra, seed)
            counts = optimize_weights(w, compute_objective, documents, seed + 1)
        self.item_factors_ = w["q"]
        self.components_ = compute_softmax(w["psi"])
        self.topic_proportions_ = counts.by_word.sum(axis=1) / counts.by_word.sum()

    def _compute_scores(self, history: sparse.csr_array) -> np.ndarray:
        return solve_user_factors(history, self.item_factors_, self.reg) @ self.item_factors_.T
