"""Topic quality: agreement with reference topics, stability across fits, coherence and diversity."""

from collections.abc import Sequence
from itertools import combinations
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, stats
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.utils.validation import check_scalar

from replicate.data.duplicates import find_duplicate_groups
from replicate.data.splitting import assign_splits
from replicate.evaluate.intervals import UPPER_QUANTILE
from replicate.models.base import TopicModelMixin
from replicate.models.text_regression.nmf import BaseNMFRegressor
from replicate.text.tokenization import tokenize
from replicate.utils.progress import track_progress

#: The exclusive upper bound of a resample's seed.
SEED_LIMIT = 2**32


def _get_topic_word_table(model: TopicModelMixin) -> pd.DataFrame:
    return pd.DataFrame(model.components_, columns=model.words_)


def match_topics(reference: pd.DataFrame, model: TopicModelMixin) -> pd.DataFrame:
    """Assign a distinct fitted `topic` to each row of `reference`, maximising the total `cosine`.

    `reference` has a row for each topic and a column for each word. An unmatched row gets topic -1 and
    cosine 0.
    """
    reference_weights, model_weights = reference.align(_get_topic_word_table(model), axis=1, fill_value=0.0)
    cosines = cosine_similarity(reference_weights, model_weights)
    rows, columns = linear_sum_assignment(cosines, maximize=True)
    matches = pd.DataFrame({"topic": columns, "cosine": cosines[rows, columns]}, index=reference.index[rows])
    return matches.reindex(reference.index).fillna({"topic": -1, "cosine": 0}).astype({"topic": int})


def stability(models: Sequence[TopicModelMixin]) -> float:
    """Measure how closely the topics of several fits agree.

    Parameters
    ----------
    models
        Two or more fitted topic models, such as fits with different seeds or on different samples.

    Returns
    -------
    float
        The mean cosine similarity of optimally matched topics, averaged over all pairs of models.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(60, 150, 8)
    >>> models = [rp.LDA(5, random_state=seed).fit(reviews) for seed in range(3)]
    >>> round(rp.stability(models), 1)
    1.0
    """
    mean_cosines = [
        match_topics(_get_topic_word_table(first), second)["cosine"].mean()
        for first, second in combinations(models, 2)
    ]
    return float(np.mean(mean_cosines))


def _resample_effects(
    model: BaseNMFRegressor, reviews: pd.DataFrame, n_resamples: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Refit on random halves. Return the matched topics' effects and cosines, with a row for each refit."""
    reference = _get_topic_word_table(model)
    refitted_model = clone(model).set_params(scale=model.scale_)
    all_rows = np.ones(len(reviews), bool)
    unknown_pairs = np.full(len(reviews), -1)
    duplicate_groups = find_duplicate_groups(reviews, all_rows, unknown_pairs)
    resample_seeds = np.random.default_rng(seed).integers(SEED_LIMIT, size=n_resamples)
    effects = []
    cosines = []
    for resample_seed in track_progress(resample_seeds, "Refitting"):
        is_train = assign_splits(duplicate_groups, (0.5, 0.5), resample_seed) == 0
        matches = match_topics(reference, refitted_model.fit(reviews[is_train]))
        effects.append(refitted_model.estimate_effects(reviews[~is_train])[matches["topic"]])
        cosines.append(matches["cosine"])
    return np.array(effects), np.array(cosines)


def topic_effects(
    model: BaseNMFRegressor,
    reviews: pd.DataFrame,
    y: ArrayLike | None = None,
    n_resamples: int = 20,
    seed: int = 0,
) -> pd.DataFrame:
    """Estimate the effect of each topic of a fitted JBNMF, with a 95% interval and a stability score.

    The model is refitted on random halves of its training reviews, and each refit's topics are matched to
    the model's. Their effects are estimated on the other half without a penalty, so they are neither
    overfitted nor shrunk, and can differ from those of `topics()`. The estimates vary across halves about as
    much as they would across independent full samples, which gives the interval.

    Parameters
    ----------
    model
        A fitted `JBNMF` or `ConstrainedJBNMF`.
    reviews
        The reviews that it was fitted on.
    y
        The response that it was fitted on, if not the `rating` column.
    n_resamples
        The number of refits, at least 2.
    seed
        The random seed of the halves.

    Returns
    -------
    pandas.DataFrame
        A row for each topic, with its `share`, its `effect`, the interval `low` to `high`, its `stability`
        and its `words`. `stability` is the mean cosine similarity of the matches: below about 0.8, another
        sample would not give the same topic.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate_aspects(600)
    >>> model = rp.ConstrainedJBNMF(6).fit(reviews)
    >>> effects = rp.topic_effects(model, reviews, n_resamples=5)
    >>> list(effects.columns)
    ['share', 'effect', 'low', 'high', 'stability', 'words']
    >>> most_positive = effects.loc[effects["effect"].idxmax()]
    >>> print(most_positive["low"] > 0)
    True
    """
    check_scalar(n_resamples, "n_resamples", Integral, min_val=2)
    if not isinstance(model, BaseNMFRegressor):
        raise ValueError(
            f"`model` must be a JBNMF or ConstrainedJBNMF; {type(model).__name__} has no topics with effects."
        )
    topics = model.topics()
    if y is not None:
        reviews = reviews.assign(rating=np.asarray(y))
    effects, cosines = _resample_effects(model, tokenize(reviews, model.language), n_resamples, seed)

    mean_effects = effects.mean(axis=0)
    standard_errors = effects.std(axis=0, ddof=1) * np.sqrt(1 + 1 / n_resamples)
    half_widths = stats.t.ppf(UPPER_QUANTILE, n_resamples - 1) * standard_errors
    topics = topics.assign(
        effect=mean_effects,
        low=mean_effects - half_widths,
        high=mean_effects + half_widths,
        stability=cosines.mean(axis=0),
    )
    return topics[["share", "effect", "low", "high", "stability", "words"]]


def _compute_mean_npmi(occurrences: sparse.csc_array) -> float:
    """Return the mean NPMI over the pairs of columns of a binary document-word matrix, or -1 with no pair."""
    document_count, word_count = occurrences.shape
    first, second = np.triu_indices(word_count, k=1)
    if len(first) == 0:
        return -1
    probabilities = (occurrences.T @ occurrences).toarray() / document_count
    marginals = probabilities.diagonal()
    joint = probabilities[first, second]
    with np.errstate(all="ignore"):
        npmi = np.log(joint / (marginals[first] * marginals[second])) / -np.log(joint)
    npmi[joint == 0] = -1
    npmi[joint == 1] = 1
    return npmi.mean()


def coherence(model: TopicModelMixin, reviews: pd.DataFrame, n_words: int = 10) -> float:
    """Compute the mean normalised pointwise mutual information (NPMI) between each topic's top words.

    Parameters
    ----------
    model
        A fitted topic model.
    reviews
        Held-out reviews, in which co-occurrence is counted.
    n_words
        The number of top words of each topic.

    Returns
    -------
    float
        The mean over topics: 1 if the words only occur together, 0 if they are independent, and -1 if they
        never co-occur.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(60, 150, 8)
    >>> train, _, test = rp.split(reviews)
    >>> round(rp.coherence(rp.LDA(5).fit(train), test), 1)
    0.2
    """
    occurrences = (model.vectorizer_.transform(reviews) > 0).astype(float).tocsc()
    vocabulary = pd.Index(model.words_)
    topic_scores = [
        _compute_mean_npmi(occurrences[:, vocabulary.get_indexer(top_words)])
        for top_words in model.topics(n_words)["words"]
    ]
    return float(np.mean(topic_scores))


def diversity(model: TopicModelMixin, n_words: int = 10) -> float:
    """Compute the fraction of distinct words among the topics' top words.

    Parameters
    ----------
    model
        A fitted topic model.
    n_words
        The number of top words of each topic.

    Returns
    -------
    float
        1 if no two topics share a top word, and less as they overlap.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(60, 150, 8)
    >>> round(rp.diversity(rp.LDA(5).fit(reviews)), 1)
    1.0
    """
    top_words = model.topics(n_words)["words"].explode()
    return top_words.nunique() / len(top_words)
