"""LDAFirst: run LDA, then minimise `objective.rating_loss` (Eq. 3) with each q_i fixed at LDA's θ_i."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from replicate.data.scales import Scale
from replicate.models.base import TopicModelMixin
from replicate.models.lda import INITIALIZATION_ROUNDS, LDAResult, fit_lda
from replicate.models.rating_prediction import objective, optimization, paper_protocol, tuning
from replicate.models.rating_prediction.base import Recommender
from replicate.models.rating_prediction.lfm import RatingLoss, fit_with_paper_protocol
from replicate.models.rating_prediction.objective import BIAS_PARAMETERS, Penalties, Ratings
from replicate.models.rating_prediction.optimization import FitResult, TrainingProblem
from replicate.numerics.adam import Weights
from replicate.text.tokenization import tokenize_texts
from replicate.text.vectorizer import ReviewVectorizer

TRAINABLE_PARAMETERS = (*BIAS_PARAMETERS, "p")
#: The λ at which the default protocol's search starts.
INITIAL_PENALTY = 1.0


def fit_with_default_protocol(
    compute_loss: RatingLoss,
    tuning_data: tuning.TuningData,
    *,
    train_theta: np.ndarray,
    full_theta: np.ndarray,
    reg: float | None,
    learning_rate: float | None,
) -> FitResult:
    """Select λ with q = `train_theta`, from the training reviews, then refit with q = `full_theta`."""

    def build_penalties(factor_penalties: np.ndarray) -> Penalties:
        return tuning_data.bias_penalties._replace(p=factor_penalties, q=0.0)

    problem = TrainingProblem(
        compute_loss=compute_loss,
        ratings=tuning_data.train,
        build_penalties=build_penalties,
        trainable=TRAINABLE_PARAMETERS,
        learning_rate=learning_rate or optimization.LEARNING_RATE,
    )
    fit = tuning.fit_biases_only(problem, tuning_data, {"q": train_theta})
    fit = tuning.search_penalty(
        problem, fit, tuning_data.validation, reg=reg, initial_penalty=INITIAL_PENALTY
    )
    if len(tuning_data.validation):  # the two LDA fits have different topics, so p is reset
        fit.w.update(q=full_theta, p=np.zeros_like(fit.w["p"]))
    return tuning.refit_on_all_ratings(problem, fit, tuning_data)


@dataclass(eq=False, repr=False)
class LDAFirst(TopicModelMixin, Recommender):
    """A latent factor model whose item factors are fixed at LDA's topics: r̂ = α + b_u + b_i + p_u·θ_i.

    θ_i holds the topic proportions of item i's reviews. Only α, the biases and p are learned from the
    ratings. The default protocol selects λ as in `LFM`, and also holds out the held-out ratings' text.

    Parameters
    ----------
    n_topics
        K, the number of topics, which is also the length of p_u.
    reg
        λ for p. None selects it on held-out ratings. Under the paper's protocol it also applies to the
        biases, and None means 10.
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
        The objective before each Adam step of the final fit.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(n_users=60, n_items=150, ratings_per_item=8, n_topics=3)
    >>> model = rp.LDAFirst(n_topics=3).fit(reviews)
    >>> theta = model.weights_["q"]
    >>> theta.shape
    (150, 3)
    >>> theta[:2].sum(axis=1).round(3)
    array([1., 1.])
    """

    fit_columns: ClassVar[tuple[str, ...]] = ("user", "item", "text")

    n_topics: int = 5
    _: KW_ONLY
    reg: float | None = None
    protocol: str = "default"
    learning_rate: float | None = None
    max_words: int = 5000
    language: str = "en"
    user_features: pd.DataFrame | None = None
    item_features: pd.DataFrame | None = None
    scale: Scale | None = None
    random_state: int | None = 0

    def compute_loss(self, w: Weights, ratings: Ratings, penalties: Penalties) -> float:
        """Evaluate the objective, `rating_loss` (Eq. 3).

        Every protocol minimises this method, so a subclass can override it, using `autograd.numpy`. The
        default protocol divides the ratings by their standard deviation, so `ratings`, α, the biases and p
        are in that unit here. Three steps do not call this method: choosing the penalties, folding in a new
        user, and fitting the effects of observed features, which are subtracted from `ratings` first.

        Parameters
        ----------
        w
            The parameters by name: "alpha", "b_u", "b_i", "p" and "q".
        ratings
            The training ratings.
        penalties
            λ for each parameter block.

        Returns
        -------
        float
            The value of the objective.
        """
        return objective.rating_loss(w, ratings, penalties)

    def _learn(self, ratings: Ratings, X: pd.DataFrame, items: np.ndarray) -> tuple[Weights, Penalties]:
        tokens = tokenize_texts(X, self.language)
        self.vectorizer_ = ReviewVectorizer(self.max_words, self.language).fit(tokens)
        rng = np.random.default_rng(self.random_state)

        def fit_topics(review_items: np.ndarray, seed: int) -> LDAResult:
            documents = self.vectorizer_.transform(tokens, review_items, ratings.shape[1])
            return fit_lda(documents, self.n_topics, seed, max_rounds=INITIALIZATION_ROUNDS)

        if self.protocol == "default":
            seed = int(rng.integers(2**32))
            lda = fit_topics(items, seed)
            tuning_data = tuning.build_tuning_data(ratings, X, needs_validation=self.reg is None, seed=seed)
            train_lda = lda
            if len(tuning_data.validation):
                train_lda = fit_topics(tuning_data.mask_validation_items(items), seed)
            fit = fit_with_default_protocol(
                self.compute_loss,
                tuning_data,
                train_theta=train_lda.theta,
                full_theta=lda.theta,
                reg=self.reg,
                learning_rate=self.learning_rate,
            )
        else:
            options = paper_protocol.resolve_options(self.protocol, self.reg, self.learning_rate)
            w = paper_protocol.initialize_weights(ratings, self.n_topics, rng)
            lda = fit_topics(items, seed=int(rng.integers(2**32)))
            w["q"] = lda.theta
            penalties = Penalties(b_u=options.penalty, b_i=options.penalty, p=options.penalty, q=0.0)
            fit = fit_with_paper_protocol(
                self.compute_loss, w, ratings, penalties, options, trainable=TRAINABLE_PARAMETERS
            )
        self.components_ = lda.phi
        self.topic_proportions_ = lda.topic_proportions
        self.loss_history_ = np.array(fit.loss_history)
        return fit.w, fit.penalties
