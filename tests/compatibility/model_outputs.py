"""The calls whose outputs are recorded, and their JSON form. The recorder and the tests share this module.

It uses only public names. An output keeps the name under which it was first recorded.
"""

import inspect
import json
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

import replicate as rp

SIGNIFICANT_DIGITS = 10
ATTRIBUTES = [
    *("users_", "items_", "weights_", "penalties_", "loss_history_", "components_", "words_"),
    *("evidence_", "levels_", "joint_r2_", "signal_", "agreement_", "predicts_from"),
]
RENAMED_ATTRIBUTES = {"predicts_from": "predict_columns"}  # recorded name to current name
REVIEW_METHODS = [
    *("predict", "score", "explain", "history", "transform", "perplexity", "decision_function"),
    *("features", "rating_probabilities", "mentions"),
]


def build_calls(inputs):
    """Map each output name to a method name and its keyword arguments."""
    reviews = pd.DataFrame(**inputs["reviews"]).astype({"rating": float})
    user = inputs["user"]
    users = [user, "unknown user", inputs["other_user"]]
    ratings = inputs["ratings"]
    among = inputs["among"]
    calls = {method: (method, {"X": reviews}) for method in REVIEW_METHODS}
    return calls | {
        "effects_on": ("estimate_effects", {"reviews": reviews}),
        "all_stars": ("predict_all_items", {"user": 1}),
        "explain(by=word)": ("explain", {"X": reviews.head(3), "by": "word"}),
        "transform(groups)": ("transform", {"X": reviews.head(3), "groups": np.r_[1, -1, 1], "n_groups": 2}),
        "recommend(known user)": ("recommend", {"user": user, "n": 4}),
        "recommend(unknown user)": ("recommend", {"user": "unknown user", "n": 4}),
        "recommend(ratings)": ("recommend", {"ratings": ratings, "n": 4}),
        "recommend(among)": ("recommend", {"user": user, "n": 4, "among": among}),
        "recommend_many": ("recommend_many", {"users": users, "n": 3}),
        "recommend_many(among)": ("recommend_many", {"users": users, "n": 3, "among": among}),
        "topics": ("topics", {}),
        "topics(n_words)": ("topics", {"n_words": 3}),
        "aspects": ("aspects", {}),
        "get_feature_names_out": ("get_feature_names_out", {}),
        "get_params": ("get_params", {}),
    }


def list_output_names(model, inputs):
    """Return the names of the outputs that `model` supports. Only the recorder calls this."""
    names = [name for name in ATTRIBUTES if hasattr(model, RENAMED_ATTRIBUTES.get(name, name))]
    for name, (method, arguments) in build_calls(inputs).items():
        if hasattr(model, method):
            parameters = inspect.signature(getattr(model, method)).parameters
            if set(arguments) <= set(parameters):
                names.append(name)
    return names


def compute_output(model, name, calls):
    """Return the JSON form of one attribute, or of the result of one of `calls`."""
    if name in ATTRIBUTES:
        return encode_value(getattr(model, RENAMED_ATTRIBUTES.get(name, name)))
    method, arguments = calls[name]
    if isinstance(model, rp.ReviewVectorizer) and "X" in arguments:
        arguments = arguments | {"X": arguments["X"]["text"]}
    return encode_value(getattr(model, method)(**arguments))


def encode_value(value):
    """Convert `value` to strict JSON types. NaN and infinities become strings."""
    match value:
        case BaseEstimator():
            return "estimator"  # get_params also lists its parameters, as in recommender__n_topics
        case pd.DataFrame():
            return {
                "index": encode_value(value.index),
                "columns": encode_value(value.columns),
                "column_values": [encode_value(column) for _, column in value.items()],
            }
        case np.ndarray() | np.generic() | pd.Index() | pd.Series():
            return encode_value(value.tolist())
        case dict():
            return {key: encode_value(item) for key, item in value.items()}
        case list() | tuple():
            return [encode_value(item) for item in value]
        case float():
            return float(f"{value:.{SIGNIFICANT_DIGITS}g}") if np.isfinite(value) else str(value)
        case None | int() | str():
            return value
    if sparse.issparse(value):
        entries = sparse.coo_array(value.toarray())
        return encode_value({"shape": entries.shape, "coordinates": entries.coords, "data": entries.data})
    raise TypeError(f"`value` has the unsupported type {type(value).__name__}.")


def save_model(model, path):
    """Save any model. ReviewVectorizer has no `save`, so it uses the other classes' method."""
    if isinstance(model, rp.ReviewVectorizer):
        rp.Offset.save(model, path)
    else:
        model.save(path)


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def write_json(path, mapping):
    """Write `mapping` with one key per line. Fail if `path` exists."""
    serialize = partial(json.dumps, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    lines = [f"{serialize(key)}:{serialize(value)}" for key, value in mapping.items()]
    with path.open("x", encoding="utf-8") as file:
        file.write("{\n" + ",\n".join(lines) + "\n}\n")
