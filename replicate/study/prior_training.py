"""Training of the English prior that `Aspects` ships with: `make prior`.

Polarity is learned by multiple-instance learning from the ratings of whole reviews, separately in each
domain. Clause boundaries are learned from the reviews' own punctuation. In both models a word's weight is a
linear function of its features plus a term of its own, which gives a weight to words that no review has.
"""

import json
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import autograd.numpy as anp
import numpy as np
import pandas as pd
from autograd import value_and_grad
from scipy import sparse
from scipy.optimize import minimize
from sklearn.preprocessing import normalize
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from replicate.datasets.loading import load_dataset
from replicate.models.aspects import prior
from replicate.models.aspects.encoders import TOKENIZER_FILE, load_encoder, locate_encoder_file
from replicate.numerics.sparse import RowBlocks, build_group_matrix, multiply_sparse
from replicate.study.aspect_labels import drop_oats_hotels
from replicate.text.arrow import to_arrow_strings
from replicate.text.clauses import split_clauses
from replicate.text.surface_words import SurfaceWords, split_surface_words

#: The static embedding whose dimensions are word features. Its vectors are not stored in the prior.
EMBEDDING = "minishlab/potion-base-32M"
DATASET_NAMES = {
    "hotels": ["tripadvisor/all"],
    "restaurants": ["cebab"],
    "boxes": ["amazon2023/Subscription_Boxes"],
    "products": [
        "amazon2014/Musical_Instruments_5",
        "amazon2018/Magazine_Subscriptions_5",
        "amazon2018/Gift_Cards_5",
    ],
}
#: The public reviews have too few emoji to learn from, so these get a fixed weight.
POSITIVE_EMOJI = "👍👌👏🙌💯😀😃😄😁😊☺🙂😍🥰😘🤩😋😎🥳🎉❤♥💕💖💗💙💚💛💜🧡"
NEGATIVE_EMOJI = "👎😠😡🤬😤😒🙄😞😔😟😕🙁☹😣😖😩😫😢🤢🤮💩💔❌🚫"
EMOJI_WEIGHT = 3.0

MAX_REVIEWS_PER_RATING = 8000  # in one domain
MIN_WORD_COUNT = 3
MAX_EMBEDDING_WORDS = 30_000  # the embedding's first words join the vocabulary
MIN_BIGRAM_COUNT = 10
#: Each rating's reviews have this total weight, unless a review's weight would exceed MAX_REVIEW_WEIGHT.
RATING_WEIGHT = 2000
MAX_REVIEW_WEIGHT = 2
#: The L2 penalty, and the scale of the word features relative to a word's own term.
PENALTY = 10.0
FEATURE_SCALE = 3.0
#: The scale of a bigram's weight relative to a word's, and how much of a word's weight a negation reverses.
BIGRAM_SCALE = 2.0
NEGATION_REVERSAL = 0.5
MAX_ITERATIONS = 60
BOUNDARY_REVIEWS = 4000  # from each domain
#: One of so many reviews is also learned from without its articles and copulas, as short reviews are written.
TELEGRAPHIC_STRIDE = 3
_OMISSIBLE_PATTERN = r"(?i)\b(the|an?|is|are|was|were) "
#: Scales the curvature that preconditions L-BFGS. It affects only the speed of convergence.
CURVATURE_SCALE = 0.02
SHARED_STEP_SCALE = 0.05


class Phrases(NamedTuple):
    """One domain's phrases, and the ratings of its reviews."""

    words: SurfaceWords
    review_indices: np.ndarray
    ratings: np.ndarray


def load_domain(domain: str) -> pd.DataFrame:
    """Load a domain's distinct rated reviews, in a seeded random order."""
    reviews = pd.concat(map(load_dataset, DATASET_NAMES[domain])).dropna(subset="rating")
    reviews = drop_oats_hotels(reviews.drop_duplicates("text")).sample(frac=1, random_state=0)
    return reviews.groupby("rating").head(MAX_REVIEWS_PER_RATING)


def split_phrases(reviews: pd.DataFrame) -> Phrases:
    """Split reviews into phrases at their punctuation, and those into words."""
    clauses = split_clauses(reviews["text"], "en")
    words = split_surface_words(to_arrow_strings(clauses.phrases))
    return Phrases(words, clauses.review, reviews["rating"].to_numpy())


def select_vocabulary(corpora: list[SurfaceWords], lexicon: dict[str, float]) -> pd.Index:
    """Select the frequent words of the reviews, of the embedding and of the sentiment lexicon."""
    counts = Counter(corpus.vocabulary[word_id] for corpus in corpora for word_id in corpus.ids)
    tokenizer = json.loads(locate_encoder_file(EMBEDDING, TOKENIZER_FILE).read_text("utf-8"))
    embedding_words = [token for token in tokenizer["model"]["vocab"] if token.isalpha() and token.isascii()]
    frequent_words = [word for word, count in counts.items() if count >= MIN_WORD_COUNT]
    candidates = {*frequent_words, *embedding_words[:MAX_EMBEDDING_WORDS], *lexicon}
    words = sorted(word for word in candidates if word.isalpha() and word.isascii())
    return pd.Index(["<unknown>", "<padding>", *words, *POSITIVE_EMOJI, *NEGATIVE_EMOJI], dtype="str")


def select_bigrams(corpora: list[SurfaceWords], vocabulary: pd.Index) -> np.ndarray:
    """Return the sorted keys of the frequent bigrams."""
    keys = [
        prior.compute_bigram_keys(
            prior.look_up_words(corpus, vocabulary), corpus.get_text_indices(), len(vocabulary)
        )
        for corpus in corpora
    ]
    distinct_keys, counts = np.unique(np.concatenate(keys), return_counts=True)
    return distinct_keys[counts >= MIN_BIGRAM_COUNT]


def build_word_features(vocabulary: pd.Index, lexicon: dict[str, float]) -> np.ndarray:
    """Return words by features: the embedding, the lexicon's valence, and its absolute value."""
    vectors = load_encoder(EMBEDDING).sum_token_vectors(vocabulary.tolist())
    vectors /= np.median(np.linalg.norm(vectors, axis=1))
    valences = np.array([lexicon.get(word, 0.0) for word in vocabulary])
    features = FEATURE_SCALE * np.column_stack([vectors, valences, np.abs(valences)])
    return features * vocabulary.str.isalpha()[:, None]


def fit_weights(
    counts: sparse.csr_matrix,
    word_features: np.ndarray,
    block_count: int,
    compute_data_loss: Callable[[np.ndarray, float], float],
) -> tuple[np.ndarray, float]:
    """Return the weights and the intercept that minimise `compute_data_loss` plus an L2 penalty.

    The loss takes `counts @ weights` and the intercept. The first columns of `counts` are `block_count`
    blocks of words, each with its own coefficients for `word_features`.
    """
    term_count = counts.shape[1]
    other_term_count = term_count - block_count * len(word_features)
    matrix = RowBlocks(counts)
    own_scales = 1 / np.sqrt(PENALTY + CURVATURE_SCALE * counts.getnnz(axis=0))
    shared_scales = np.full(block_count * word_features.shape[1] + 1, SHARED_STEP_SCALE)
    scales = np.concatenate([own_scales, shared_scales])

    def compute_weights(parameters: np.ndarray) -> np.ndarray:
        coefficients = parameters[term_count:-1].reshape(block_count, -1)
        shared_weights = anp.ravel(anp.dot(coefficients, word_features.T))
        return parameters[:term_count] + anp.concatenate([shared_weights, np.zeros(other_term_count)])

    def compute_loss(scaled_parameters: np.ndarray) -> float:
        parameters = scales * scaled_parameters
        scores = multiply_sparse(matrix, compute_weights(parameters))
        return compute_data_loss(scores, parameters[-1]) + PENALTY / 2 * anp.sum(parameters[:-1] ** 2)

    options = {"maxiter": MAX_ITERATIONS}
    result = minimize(value_and_grad(compute_loss), 0 * scales, jac=True, method="L-BFGS-B", options=options)
    return compute_weights(scales * result.x), scales[-1] * result.x[-1]


def build_count_matrix(
    row_indices: np.ndarray, terms: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_matrix:
    """Count `terms`, whose column j holds terms of the row `row_indices[j]`."""
    return sparse.csr_matrix((np.ones(terms.size), (np.tile(row_indices, len(terms)), terms.ravel())), shape)


def build_polarity_basis(word_count: int, bigram_count: int) -> sparse.csr_matrix:
    """Return the matrix that maps the penalised parameters to the polarity weights."""
    scales = np.repeat([1, BIGRAM_SCALE], [len(prior.CONTEXTS) * word_count, bigram_count])
    reversals = np.zeros(len(scales) - word_count)
    reversals[:word_count] = -NEGATION_REVERSAL  # the negated words directly follow the plain ones
    return sparse.diags([scales, reversals], [0, -word_count], format="csr")


def fit_polarity(
    phrases: Phrases, vocabulary: pd.Index, bigram_keys: np.ndarray, word_features: np.ndarray
) -> np.ndarray:
    """Fit a logistic model in which a review's logit is the mean of its phrases' bounded scores."""
    term_count = len(prior.CONTEXTS) * len(vocabulary) + len(bigram_keys) + 1
    term_indices = prior.find_term_indices(phrases.words, vocabulary, bigram_keys)
    shape = (len(phrases.review_indices), term_count)
    counts = build_count_matrix(phrases.words.get_text_indices(), term_indices, shape)[:, :-1]
    review_means = RowBlocks(
        normalize(build_group_matrix(phrases.review_indices, len(phrases.ratings)), "l1")
    )
    targets = (phrases.ratings - phrases.ratings.min()) / np.ptp(phrases.ratings)
    _, rating_indices, rating_counts = np.unique(targets, return_inverse=True, return_counts=True)
    review_weights = np.minimum(RATING_WEIGHT / rating_counts[rating_indices], MAX_REVIEW_WEIGHT)

    def compute_data_loss(scores: np.ndarray, intercept: float) -> float:
        logits = intercept + 2 * multiply_sparse(review_means, anp.tanh(scores / 2))
        return anp.dot(review_weights, anp.logaddexp(0, logits) - targets * logits)

    basis = build_polarity_basis(len(vocabulary), len(bigram_keys))
    weights = basis @ fit_weights(counts @ basis, word_features, len(prior.CONTEXTS), compute_data_loss)[0]
    emoji_signs = vocabulary.isin([*POSITIVE_EMOJI]).astype(float) - vocabulary.isin([*NEGATIVE_EMOJI])
    for word_weights in weights[: len(prior.CONTEXTS) * len(vocabulary)].reshape(len(prior.CONTEXTS), -1):
        word_weights[emoji_signs != 0] = EMOJI_WEIGHT * emoji_signs[emoji_signs != 0]
        word_weights[prior.UNKNOWN_ID] = 0
    return np.append(weights, 0)


def fit_boundaries(texts: pd.Series, vocabulary: pd.Index, word_features: np.ndarray) -> np.ndarray:
    """Fit a logistic regression of whether a word starts a clause, on the words around it."""
    telegraphic_texts = texts.iloc[::TELEGRAPHIC_STRIDE].str.replace(_OMISSIBLE_PATTERN, "", regex=True)
    clauses = split_clauses(pd.concat([texts, telegraphic_texts]), "en")
    words = split_surface_words(to_arrow_strings(clauses.phrases))
    phrase_indices = words.get_text_indices()
    review_indices = clauses.review[phrase_indices]
    is_boundary = np.diff(clauses.clause[phrase_indices], prepend=-1) > 0
    # A review's first word is no test, and a word after a comma may or may not start a new opinion.
    follows_comma = (np.diff(phrase_indices, prepend=-1) > 0) & ~is_boundary
    rows = np.flatnonzero((np.diff(review_indices, prepend=-1) == 0) & ~follows_comma)
    window_ids = prior.find_window_ids(prior.look_up_words(words, vocabulary), review_indices)[:, rows]
    window_size = len(window_ids)
    terms = window_ids + len(vocabulary) * np.arange(window_size)[:, None]
    counts = build_count_matrix(np.arange(len(rows)), terms, (len(rows), window_size * len(vocabulary)))
    targets = is_boundary[rows]

    def compute_data_loss(scores: np.ndarray, intercept: float) -> float:
        logits = intercept + scores
        return anp.sum(anp.logaddexp(0, logits) - targets * logits)

    weights, intercept = fit_weights(counts, word_features, window_size, compute_data_loss)
    return weights.reshape(window_size, -1) + intercept / window_size


def quantize_weights(weights: np.ndarray) -> np.ndarray:
    """Round weights to one-byte multiples of the prior file's step."""
    limit = np.iinfo(np.int8).max
    return np.clip(np.round(weights / prior.QUANTIZATION_STEP), -limit, limit).astype(np.int8)


def main() -> None:
    """Learn the prior, and overwrite the package's file."""
    domains = [load_domain(domain) for domain in prior.PRIOR_DOMAINS]
    domain_phrases = [split_phrases(reviews) for reviews in domains]
    corpora = [phrases.words for phrases in domain_phrases]
    lexicon = SentimentIntensityAnalyzer().lexicon
    vocabulary = select_vocabulary(corpora, lexicon)
    bigram_keys = select_bigrams(corpora, vocabulary)
    features = build_word_features(vocabulary, lexicon)
    polarity_weights = [
        fit_polarity(phrases, vocabulary, bigram_keys, features) for phrases in domain_phrases
    ]
    boundary_texts = pd.concat([reviews["text"].head(BOUNDARY_REVIEWS) for reviews in domains])
    np.savez_compressed(
        str(prior.PRIOR_FILE),
        words=np.frombuffer("\n".join(vocabulary).encode(), np.uint8),
        bigram_key_differences=np.diff(bigram_keys, prepend=0).astype(np.uint32),
        polarity_weights=quantize_weights(np.array(polarity_weights)),
        boundary_weights=quantize_weights(fit_boundaries(boundary_texts, vocabulary, features)),
    )


if __name__ == "__main__":
    main()
