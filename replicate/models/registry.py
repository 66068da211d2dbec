"""Every model class that a file may hold, with the schema of its fitted attributes.

Persistence, the command line and the contract tests all read `MODELS`. This module imports no model, so
that `replicate --help` is fast. A change to a schema needs a new format and a function in `migrations`.
"""

from types import NoneType
from typing import Any, NamedTuple

import replicate
from replicate.models.schema import Array, Estimator, Record, SparseMatrix, Spec, Strings


class ModelSpec(NamedTuple):
    """The schema of one class, and whether `replicate fit --model` offers it."""

    schema: Record
    in_fit_command: bool = True


_Attributes = dict[str, Spec]

_IDS: _Attributes = {"scale_": tuple, "users_": Strings("users"), "items_": Strings("items")}
_LOSS_HISTORY: _Attributes = {"loss_history_": Array("f", "steps")}
_TOPICS: _Attributes = {
    "vectorizer_": Estimator(),
    "components_": Array("f", "topics words"),
    "topic_proportions_": Array("f", "topics"),
}

_RATING_WEIGHTS: _Attributes = {
    "alpha": Array("f", "scalars"),
    "b_u": Array("f", "users"),
    "b_i": Array("f", "items"),
    "p": Array("f", "users factors"),
    "q": Array("f", "items factors"),
}
_TOPIC_WEIGHTS: _Attributes = {"kappa": Array("f", "scalars"), "psi": Array("f", "topics words")}
_FACTOR_PENALTY: Spec = (float, Array("f", "factors"))
_RATING_MODEL: _Attributes = _IDS | {
    "interaction_keys_": Array("i", "reviews"),
    "rating_counts_": Record({"user": Array("i", "users"), "item": Array("i", "items")}),
    "feature_effects_": Record(optional={"user": Array("f", "users"), "item": Array("f", "items")}),
    "weights_": Record(_RATING_WEIGHTS),
    "penalties_": Record({"b_u": float, "b_i": float, "p": _FACTOR_PENALTY, "q": _FACTOR_PENALTY}),
}
_LDA_FIRST: _Attributes = _RATING_MODEL | _TOPICS | _LOSS_HISTORY
_LDA_LFM: _Attributes = _LDA_FIRST | {"weights_": Record(_RATING_WEIGHTS | _TOPIC_WEIGHTS)}

_DISTRIBUTION_PARAMS: _Attributes = {
    "mean": float,
    "std": float,
    "noise_std": float,
    "dispersion": float,
    "word_weights": Array("f", "words"),
    "level_weights": Array("f", "level_weights"),
    "marginal_probabilities": Array("f", "levels"),
}
_TEXT_MODEL: _Attributes = {
    "scale_": tuple,
    "vectorizer_": Estimator(),
    "idf_": Array("f", "words"),
    "response_": str,
    "levels_": Array("f", "levels"),
    "distribution_params_": Record(optional=_DISTRIBUTION_PARAMS),
    "mean_score_": float,
    "intercept_": float,
}
_WORD_MODEL: _Attributes = _TEXT_MODEL | {"coef_": Array("f", "words"), "rho_": float}
_TOPIC_COEFFICIENTS: _Attributes = {"coef_": Array("f", "topics"), "topic_std_": Array("f", "topics")}
_NMF_MODEL: _Attributes = _TEXT_MODEL | _TOPICS | _LOSS_HISTORY | _TOPIC_COEFFICIENTS

_RANKING_MODEL: _Attributes = _IDS | {
    "interactions_": SparseMatrix("users_and_unknown items"),
    "popularity_": Array("f", "items"),
}
_PATH_FEATURES = (
    *("stars given", "reviews written", "how long ago", "new user", "active lately"),
    *("reviewed together", "near in time", "alike in words", "two steps away"),
    *("together with the alike", "alike to the together", "popularity of the source", "gap in era"),
    *("popularity", "popularity lately", "share of good ratings", "era"),
)
_PATH_COEFFICIENTS = Record({"base": float}, optional=dict.fromkeys(_PATH_FEATURES, float))
_META_PATHS = ("items", "popular", "popular lately", "own words")
_RANKER: _Attributes = _RANKING_MODEL | {
    "vocabulary_": Strings("words"),
    "evidence_": Record(dict.fromkeys(_META_PATHS, _PATH_COEFFICIENTS)),
    "latest_time_quantile_": float,
    "user_edges_": SparseMatrix("users_and_unknown sources"),
    "item_edges_": SparseMatrix("sources items"),
    "item_words_": Array("i", "items top_words"),
    "recommender_": (Estimator(), NoneType),
}

_EFFECT_COLUMNS = (
    *("complaints", "complaint_effect", "complaint_low", "complaint_high", "stars_lost"),
    *("praise", "praise_effect", "praise_low", "praise_high", "stars_earned"),
)
_EFFECTS: _Attributes = {
    **dict.fromkeys(_EFFECT_COLUMNS, Array("f", "aspects")),
    "complaint_clear": Array("b", "aspects"),
    "praise_clear": Array("b", "aspects"),
}
_PRIOR: _Attributes = {
    "words": Strings("prior_words"),
    "bigram_keys": Array("i", "bigrams"),
    "polarity_weights": Array("f", "prior_terms"),
    "boundary_weights": Array("f", "window_positions prior_words"),
    "pair_word_ids": Array("i", "pair_words"),
    "pair_weights": Array("f", "pair_words pair_words"),
}
_ADAPTATION: _Attributes = {
    "vectorizer": Estimator(),
    "fold_keys": Array("u", "repeats"),
    "term_weights": Array("f", "sentiment_terms folds repeats"),
    "vector_weights": Array("f", "encoder_dimensions folds repeats"),
}
_TERM_CLUSTERS: _Attributes = {
    "vectorizer": Estimator(),
    "membership": Array("b", "words clusters"),
    "centroids": Array("f", "clusters vector_dimensions"),
    "seeded_count": int,
    "min_cosines": tuple,
}
_RATED_REVIEWS: _Attributes = {
    **dict.fromkeys(["ratings", "other_sentiments"], Array("f", "reviews")),
    **dict.fromkeys(["item_indices", "text_indices"], Array("i", "reviews")),
}
_TRAINING_MENTIONS: _Attributes = {
    "mentions": SparseMatrix("phrases selected_clusters"),
    "scores": Array("f", "phrases"),
    "review_indices": Array("i", "phrases"),
    "reviews": Record(_RATED_REVIEWS),
}
_ASPECTS: _Attributes = {
    "prior_": (Record(_PRIOR), NoneType),
    "encoder_identity_": (tuple, NoneType),
    "embedding_mean_": Array("f", "encoder_dimensions"),
    "adaptation_": Record(_ADAPTATION),
    "agreement_": float,
    "signal_": bool,
    "clusters_": Record(_TERM_CLUSTERS, optional={"term_vectors": Array("f", "words vector_dimensions")}),
    "selected_clusters_": Array("i", "selected_clusters"),
    "cluster_names_": Strings("selected_clusters"),
    "words_": dict,
    "praise_names_": dict,
    "training_mentions_": (Record(_TRAINING_MENTIONS), NoneType),
    "effects_": Record(_EFFECTS),
}

MODELS = {
    "Offset": ModelSpec(Record(_RATING_MODEL)),
    "Baseline": ModelSpec(Record(_RATING_MODEL)),
    "Biases": ModelSpec(Record(_RATING_MODEL)),
    "LFM": ModelSpec(Record(_RATING_MODEL | _LOSS_HISTORY)),
    "LDAFirst": ModelSpec(Record(_LDA_FIRST)),
    "LDALFM": ModelSpec(Record(_LDA_LFM)),
    "StarsFromText": ModelSpec(Record({"scale_": tuple, "correlation_": float, "recommender_": Estimator()})),
    "LDA": ModelSpec(Record(_TOPICS | _LOSS_HISTORY), in_fit_command=False),
    "JBNMF": ModelSpec(Record(_NMF_MODEL | {"joint_r2_": float})),
    "ConstrainedJBNMF": ModelSpec(Record(_NMF_MODEL | {"rho_": float})),
    "BinomialRidge": ModelSpec(Record(_WORD_MODEL)),
    "WordRidge": ModelSpec(Record(_WORD_MODEL), in_fit_command=False),
    "Ranker": ModelSpec(Record(_RANKER)),
    "Popularity": ModelSpec(Record(_RANKING_MODEL)),
    "EASE": ModelSpec(Record(_RANKING_MODEL | {"coef_": Array("f", "items items")})),
    "ChoiceLDALFM": ModelSpec(
        Record(_RANKING_MODEL | _TOPICS | {"item_factors_": Array("f", "items factors")})
    ),
    "Aspects": ModelSpec(Record(_ASPECTS)),
    "ReviewVectorizer": ModelSpec(Record({"words_": Strings("words")}), in_fit_command=False),
}


def get_model_class(name: str) -> type[Any]:
    """Import and return the registered class with this name."""
    if name not in MODELS:
        raise ValueError(f"The model class must be one of {list(MODELS)}; got {name!r}")
    return getattr(replicate, name)
