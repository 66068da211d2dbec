"""Migrations of an older model file's JSON content to the current format, before any object is built."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

#: One model in a file's header: its class under "model", its parameters and its fitted attributes.
ModelContent = dict[str, Any]

_FORMAT_3_ATTRIBUTE_NAMES = {
    "seen_": "interaction_keys_",
    "counts_": "rating_counts_",
    "shares_": "topic_proportions_",
    "spreads_": "topic_std_",
    "shape_": "distribution_params_",
    "chosen_": "interactions_",
    "factors_": "item_factors_",
    "now_": "latest_time_quantile_",
    "to_sources_": "user_edges_",
    "to_items_": "item_edges_",
    "centre_": "embedding_mean_",
    "kept_": "selected_clusters_",
}
_FORMAT_3_ADAPTATION_KEYS = {
    "terms_": "vectorizer",
    "keys_": "fold_keys",
    "term_weights_": "term_weights",
    "vector_weights_": "vector_weights",
}
_FORMAT_3_CLUSTER_KEYS = {
    "vectorizer_": "vectorizer",
    "members_": "membership",
    "centres_": "centroids",
    "word_vectors_": "term_vectors",
}
#: The cosines at which format 2 assigned a phrase to a cluster, without and with an encoder.
_FORMAT_2_MIN_COSINES = (0.3375, 0.0, 0.45)
_FORMAT_2_MIN_ENCODER_COSINES = (0.135, 0.0, 0.18)
_FORMAT_3_DISTRIBUTION_KEYS = {
    "average": "mean",
    "deviation": "std",
    "noise": "noise_std",
    "phi": "dispersion",
    "words": "word_weights",
    "weights": "level_weights",
    "overall": "marginal_probabilities",
}


def _rename_keys(values: Mapping[str, Any], new_names: Mapping[str, str]) -> dict[str, Any]:
    return {new_names.get(name, name): value for name, value in values.items()}


def _normalize_stored_ids(stored_ids: list[str]) -> list[str]:
    """Spell the id "135.0" as "135", as queries are spelled, unless the model also has the id "135"."""
    id_set = set(stored_ids)
    normalized_ids = [re.sub(r"^(\d+)\.0$", r"\1", stored_id) for stored_id in stored_ids]
    return [old if new in id_set else new for old, new in zip(stored_ids, normalized_ids, strict=True)]


def _pop_attributes(attributes: dict[str, Any], new_names: Mapping[str, str]) -> dict[str, Any]:
    return {new_name: attributes.pop(name) for name, new_name in new_names.items() if name in attributes}


def _migrate_aspects_to_format_3(attributes: dict[str, Any], encoder: str | None) -> None:
    """Express a format 2 `Aspects` as a model with no prior, no encoder digest and no stored mentions."""
    clusters = _pop_attributes(attributes, _FORMAT_3_CLUSTER_KEYS)
    clusters["seeded_count"] = len(attributes.pop("seeded_"))
    clusters["min_cosines"] = {"tuple": _FORMAT_2_MIN_ENCODER_COSINES if encoder else _FORMAT_2_MIN_COSINES}
    attributes["clusters_"] = {"dict": clusters}
    attributes["adaptation_"] = {"dict": _pop_attributes(attributes, _FORMAT_3_ADAPTATION_KEYS)}
    attributes["cluster_names_"] = list(attributes["words_"]["dict"])
    attributes["praise_names_"] = {"dict": {}}
    attributes["encoder_identity_"] = {"tuple": [encoder, ""]} if encoder else None
    attributes["prior_"] = None
    attributes["training_mentions_"] = None


def _migrate_to_format_3(model: ModelContent) -> None:
    """Rename attributes, and complete the content of format 1.

    Format 2 has the layout of format 1, and holds that content whenever a format 1 model was saved again.
    """
    model["params"] = model.pop("settings")
    attributes = _rename_keys(model["fitted"]["dict"], _FORMAT_3_ATTRIBUTE_NAMES)
    for name in attributes.keys() & {"users_", "items_"}:
        attributes[name] = {"ids": _normalize_stored_ids(attributes[name]["ids"])}
    if "levels_" in attributes:
        attributes.setdefault("response_", "binomial")  # the only response of format 1
        params = attributes.setdefault("distribution_params_", {"dict": {}})
        params["dict"] = _rename_keys(params["dict"], _FORMAT_3_DISTRIBUTION_KEYS)
    if model["model"] == "Aspects":
        _migrate_aspects_to_format_3(attributes, model["params"]["dict"]["encoder"])
    model["fitted"]["dict"] = attributes


#: For each format that changed the layout, the function that converts one model of the layout before it.
_MIGRATIONS: dict[int, Callable[[ModelContent], None]] = {3: _migrate_to_format_3}
CURRENT_FORMAT = max(_MIGRATIONS)


def _find_models(content: Any) -> Iterator[ModelContent]:
    """Yield every model in `content`, including those among another's parameters and attributes."""
    match content:
        case {"model": _}:
            yield content
            children = content.values()
        case {"dict": values}:
            children = values.values()
        case _:
            return
    for child in children:
        yield from _find_models(child)


def migrate_content(content: ModelContent, file_format: int) -> None:
    """Convert a header's `content` from `file_format` to `CURRENT_FORMAT`, in place."""
    models = list(_find_models(content))
    for target_format, migrate_model in _MIGRATIONS.items():
        if target_format > file_format:
            for model in models:
                migrate_model(model)
