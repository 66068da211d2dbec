"""LDA-LFM (Aslanyan and Frasincar 2021): a latent factor model whose item factors also generate the text.

Besides the rating model's parameters, `w` holds "psi" (ψ), of shape (n_topics, n_words), and "kappa" (κ).
A document is all reviews of one item, and `documents` holds word counts, of shape (n_items, n_words).
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import ClassVar, NamedTuple, cast

import numpy as np
import pandas as pd
from scipy import sparse

from replicate.data.scales import Scale
from replicate.models.base import TopicModelMixin
from replicate.models.lda import INITIALIZATION_ROUNDS, corpus_log_likelihood, fit_lda
from replicate.models.rating_prediction import lfm, objective, optimization, paper_protocol, tuning
from replicate.models.rating_prediction.base import Recommender
from replicate.models.rating_prediction.objective import RATING_PARAMETERS, Penalties, Ratings
from replicate.models.rating_prediction.optimization import FitResult, TextTerm, TrainingProblem
from replicate.numerics.adam import Adam, Weights
from replicate.numerics.reductions import compute_softmax
from replicate.numerics.sampling import TopicCounts, sample_topic_counts
from replicate.text.tokenization import tokenize_texts
from replicate.text.vectorizer import ReviewVectorizer
from replicate.utils.progress import track_progress

JointLoss = Callable[[Weights, Ratings, Penalties, TopicCounts, float], float]

#: The λ at which the default protocol's search starts, for the topic factors.
INITIAL_PENALTY = 16.0
#: The standard deviation of the default protocol's Gaussian prior on the topic columns of q.
Q_PRIOR_STD = 2.0
#: Added to LDA's θ before its logarithm initialises q, which bounds q from below.
THETA_SMOOTHING = 0.01


def compute_topic_logits(w: Weights) -> tuple[np.ndarray, np.ndarray]:
    """Eqs. 12 and 13: the logits of θ = softmax(κq) and φ = softmax(ψ). θ omits q's K* extra columns."""
    n_topics = len(w["psi"])
    return w["kappa"] * w["q"][:, :n_topics], w["psi"]


def joint_loss(w: Weights, ratings: Ratings, penalties: Penalties, counts: TopicCounts, mu: float) -> float:
    """Eq. 14: Σ (r − r̂)² + λ (‖b_u‖² + ‖b_i‖² + ‖p‖²) − μ ℓ. In the paper, `penalties.q` is 0."""
    rating_term = objective.rating_loss(w, ratings, penalties)
    theta_logits, phi_logits = compute_topic_logits(w)
    return rating_term - mu * corpus_log_likelihood(counts, theta_logits, phi_logits)


def sample_topics(w: Weights, documents: sparse.csr_array, seed: int, iteration: int) -> TopicCounts:
    """Sample each word's topic z with probability proportional to θ[d, k] φ[k, word], and count them."""
    theta_logits, phi_logits = compute_topic_logits(w)
    theta = compute_softmax(theta_logits)
    phi = compute_softmax(phi_logits)
    return sample_topic_counts(documents, theta, phi, seed, iteration)


def initialize_topics(n_topics: int, n_words: int, kappa: float, seed: int) -> Weights:
    """Return the initial κ and a random ψ, for the paper's protocol."""
    psi = np.random.default_rng(seed).normal(scale=paper_protocol.INITIAL_STD, size=(n_topics, n_words))
    return {"kappa": np.array([float(kappa)]), "psi": psi}


def fit_with_paper_protocol(
    compute_loss: JointLoss,
    w: Weights,
    ratings: Ratings,
    documents: sparse.csr_array,
    options: paper_protocol.PaperOptions,
    *,
    mu: float,
    seed: int,
) -> FitResult:
    """Eq. 16: in each of 35 iterations, sample z, then run Adam on Eq. 14. Return the last iterate."""
    penalties = Penalties(b_u=options.penalty, b_i=options.penalty, p=options.penalty, q=0.0)

    def evaluate_objective(counts: TopicCounts, w: Weights) -> float:
        return compute_loss(w, ratings, penalties, counts, mu)

    adam = Adam(w, (*RATING_PARAMETERS, "kappa", "psi"))
    loss_history = []
    for iteration in track_progress(range(1, paper_protocol.N_ITERATIONS + 1), "Fitting"):
        counts = sample_topics(w, documents, seed, iteration)
        for _ in range(options.steps_per_iteration):
            loss_history.append(adam.step(partial(evaluate_objective, counts), options.learning_rate))
    optimization.check_divergence(w, ratings)
    return FitResult(w, penalties, loss_history, topic_counts=counts)


class DefaultOptions(NamedTuple):
    """The hyperparameters of one fit under the default protocol, as documented in `LDALFM`."""

    n_topics: int
    n_extra: int
    reg: float | None
    reg_extra: float | None
    mu: float
    kappa: float
    learning_rate: float | None


def _center_topic_factors(w: Weights) -> None:
    """Centre each row of q's topic columns in place. Its mean would be a factor that θ does not constrain."""
    topic_factors = w["q"][:, : len(w["psi"])]
    topic_factors -= topic_factors.mean(axis=1, keepdims=True)


def _initialize_from_lda(documents: sparse.csr_array, options: DefaultOptions, seed: int) -> Weights:
    """Return q, κ and ψ such that θ and φ approximate those of LDA. The extra columns of q are zero."""
    lda = fit_lda(documents, options.n_topics, seed, max_rounds=INITIALIZATION_ROUNDS)
    q = np.zeros((documents.shape[0], options.n_topics + options.n_extra))
    q[:, : options.n_topics] = np.log(lda.theta + THETA_SMOOTHING) / options.kappa
    w = {"q": q, "kappa": np.array([float(options.kappa)]), "psi": np.log(lda.phi)}
    _center_topic_factors(w)
    return w


def fit_with_default_protocol(
    compute_loss: JointLoss,
    tuning_data: tuning.TuningData,
    options: DefaultOptions,
    *,
    train_documents: sparse.csr_array,
    full_documents: sparse.csr_array,
    seed: int,
) -> FitResult:
    """Initialise from LDA, select λ for the K topic factors and then for the K* extra factors, and refit.

    Eq. 14 has no minimum: scaling q by c, and p and κ by 1/c, lowers the penalty on p and changes nothing
    else. This protocol runs to convergence, so it fixes κ, and centres and penalises q.
    """
    topic_columns = slice(0, options.n_topics)
    extra_columns = slice(options.n_topics, None)

    def build_penalties(factor_penalties: np.ndarray) -> Penalties:
        q_penalties = factor_penalties.copy()
        q_penalties[topic_columns] = options.mu / (2 * Q_PRIOR_STD**2)
        return tuning_data.bias_penalties._replace(p=factor_penalties, q=q_penalties)

    def build_text_term(documents: sparse.csr_array) -> TextTerm:
        def center_and_sample(w: Weights, iteration: int) -> TopicCounts:
            _center_topic_factors(w)
            return sample_topics(w, documents, seed + 1, iteration)

        return TextTerm(options.mu, center_and_sample)

    problem = TrainingProblem(
        compute_loss=compute_loss,
        ratings=tuning_data.train,
        build_penalties=build_penalties,
        trainable=(*RATING_PARAMETERS, "psi"),
        learning_rate=options.learning_rate or optimization.LEARNING_RATE,
        text_term=build_text_term(train_documents),
    )
    search = partial(tuning.search_penalty, problem, validation=tuning_data.validation)
    fit = tuning.fit_biases_only(problem, tuning_data, _initialize_from_lda(train_documents, options, seed))
    fit = search(fit, columns=topic_columns, reg=options.reg, initial_penalty=INITIAL_PENALTY)
    if options.n_extra:
        fit.w["q"][:, extra_columns] = lfm.initialize_item_factors(
            fit.w, tuning_data.train, options.n_extra, seed
        )
        fit = search(fit, columns=extra_columns, reg=options.reg_extra, initial_penalty=lfm.INITIAL_PENALTY)
    full_problem = replace(problem, text_term=build_text_term(full_documents))
    return tuning.refit_on_all_ratings(full_problem, fit, tuning_data)


@dataclass(eq=False, repr=False)
class LDALFM(TopicModelMixin, Recommender):
    """LDA-LFM: r̂ = α + b_u + b_i + p_u·q_i, where θ_i = softmax(κ q_i) gives the topics of item i's reviews.

    It minimises Σ (r − r̂)² + λ‖p‖² − μ ℓ plus the penalties on the biases, where ℓ is the corpus
    log-likelihood. The default protocol adds μ‖q‖² / 8 for the topic columns of q and λ‖q‖² for the extra
    columns, which the paper's protocol does not. It initialises the topics by LDA, selects λ as in `LFM`,
    and also holds out the held-out ratings' text. It standardises the ratings, so its μ is relative to their
    variance.

    Parameters
    ----------
    n_topics
        K, the number of factors that are also topics.
    n_extra
        K*, the number of additional factors, which affect only the ratings.
    reg
        λ for the topic factors. None selects it on held-out ratings. Under the paper's protocol it also
        applies to the biases and the extra factors, and None means 10.
    reg_extra
        λ for the extra factors. None selects it on held-out ratings. The paper's protocol ignores it.
    mu
        μ, the weight of the corpus log-likelihood.
    kappa
        κ in θ_i = softmax(κ q_i). It is fixed by default, and an initial value under the paper's protocol.
    protocol
        "default", or the paper's 35 iterations, each interpreted as one Adam step ("paper-steps") or as 20
        ("paper-rounds").
    learning_rate
        Adam's initial learning rate. None means 0.1, or 0.01 under the paper's protocol.
    max_words
        The vocabulary size: the most frequent words are kept.
    language
        The language of the reviews, as in `ReviewVectorizer`.
    user_features, item_features
        Tables of numeric and categorical attributes, indexed by id. They may have missing values, and ids
        without ratings.
    scale
        The lowest and highest rating. None uses `X.attrs["scale"]`, or else the observed range.
    random_state
        The random seed.

    Attributes
    ----------
    components_
        φ, of shape (n_topics, n_words), with columns in the order of `words_`.
    loss_history_
        The objective before each Adam step of the final fit. It jumps whenever z is resampled.

    Examples
    --------
    With four ratings per item, the text improves on a model of the ratings alone:

    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(n_users=150, n_items=1000, ratings_per_item=4)
    >>> train, _, test = rp.split(reviews)
    >>> model = rp.LDALFM().fit(train)
    >>> model.score(test) > rp.LFM().fit(train).score(test)
    True

    To change the objective, override `compute_loss`:

    >>> import autograd.numpy as anp
    >>> class Penalized(rp.LDALFM):
    ...     def compute_loss(self, w, *args):
    ...         return super().compute_loss(w, *args) + 100 * anp.sum(w["b_i"] ** 2)
    >>> penalized = Penalized().fit(train)
    >>> bool(penalized.weights_["b_i"].std() < model.weights_["b_i"].std() / 5)
    True
    """

    fit_columns: ClassVar[tuple[str, ...]] = ("user", "item", "text")

    n_topics: int = 5
    n_extra: int = 0
    _: KW_ONLY
    reg: float | None = None
    reg_extra: float | None = None
    mu: float = 1.0
    kappa: float = 1.0
    protocol: str = "default"
    learning_rate: float | None = None
    max_words: int = 5000
    language: str = "en"
    user_features: pd.DataFrame | None = None
    item_features: pd.DataFrame | None = None
    scale: Scale | None = None
    random_state: int | None = 0

    def compute_loss(
        self, w: Weights, ratings: Ratings, penalties: Penalties, counts: TopicCounts, mu: float
    ) -> float:
        """Evaluate the objective, `joint_loss` (Eq. 14).

        Every protocol minimises this method, so a subclass can override it, using `autograd.numpy`. The
        default protocol divides the ratings by their standard deviation, so `ratings`, α, the biases and p
        are in that unit here. Three steps do not call this method: choosing the penalties, folding in a new
        user, and fitting the effects of observed features, which are subtracted from `ratings` first.

        Parameters
        ----------
        w
            The parameters by name: "alpha", "b_u", "b_i", "p", "q", "psi" and "kappa".
        ratings
            The training ratings.
        penalties
            λ for each parameter block.
        counts
            The topic assignments z, counted by document and by word. They are all zero, so that ℓ = 0, when
            the default protocol tests for convergence or fits the biases alone.
        mu
            μ, the weight of the corpus log-likelihood.

        Returns
        -------
        float
            The value of the objective.
        """
        return joint_loss(w, ratings, penalties, counts, mu)

    def _learn(self, ratings: Ratings, X: pd.DataFrame, items: np.ndarray) -> tuple[Weights, Penalties]:
        tokens = tokenize_texts(X, self.language)
        self.vectorizer_ = ReviewVectorizer(self.max_words, self.language).fit(tokens)
        n_items = ratings.shape[1]
        documents = self.vectorizer_.transform(tokens, items, n_items)
        rng = np.random.default_rng(self.random_state)
        if self.protocol == "default":
            seed = int(rng.integers(2**32))
            needs_validation = self.reg is None or (self.n_extra > 0 and self.reg_extra is None)
            tuning_data = tuning.build_tuning_data(ratings, X, needs_validation=needs_validation, seed=seed)
            train_items = tuning_data.mask_validation_items(items)
            fit = fit_with_default_protocol(
                self.compute_loss,
                tuning_data,
                DefaultOptions(**{name: getattr(self, name) for name in DefaultOptions._fields}),
                train_documents=self.vectorizer_.transform(tokens, train_items, n_items),
                full_documents=documents,
                seed=seed,
            )
        else:
            options = paper_protocol.resolve_options(self.protocol, self.reg, self.learning_rate)
            w = paper_protocol.initialize_weights(ratings, self.n_topics + self.n_extra, rng)
            seed = int(rng.integers(2**32))
            w |= initialize_topics(self.n_topics, documents.shape[1], self.kappa, seed)
            fit = fit_with_paper_protocol(
                self.compute_loss, w, ratings, documents, options, mu=self.mu, seed=seed + 1
            )
        words_per_topic = cast(TopicCounts, fit.topic_counts).by_word.sum(axis=1)
        self.topic_proportions_ = words_per_topic / max(words_per_topic.sum(), 1)
        self.components_ = compute_softmax(fit.w["psi"])
        self.loss_history_ = np.array(fit.loss_history)
        return fit.w, fit.penalties
