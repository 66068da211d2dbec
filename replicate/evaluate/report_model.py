"""Fitting or applying an aspect model to the output of `prepare_reviews`."""

import re
from collections.abc import Mapping
from copy import deepcopy
from typing import NamedTuple

import pandas as pd
from sklearn.base import clone

from replicate.evaluate.trends import classify_changes, compute_fisher_p_values
from replicate.models.aspects.estimator import Aspects
from replicate.text.masking import EMAIL_PLACEHOLDER, PHONE_PLACEHOLDER
from replicate.text.plain_text import map_matching_texts
from replicate.text.tokenization import tokenize_texts

#: U+2060 WORD JOINER, which is invisible and is no letter.
_JOINER = "\u2060"
#: What the model reads in place of each string. It would strip the first two as markup, and would learn the
#: placeholders as the words "mail" and "phone".
_ESCAPES = {
    "<": f"<{_JOINER}",
    "&": f"&{_JOINER}",
    EMAIL_PLACEHOLDER: f"[{_JOINER}@]",
    PHONE_PLACEHOLDER: f"[{_JOINER}#]",
}
_PLACEHOLDER_PATTERN = f"{re.escape(EMAIL_PLACEHOLDER)}|{re.escape(PHONE_PLACEHOLDER)}"
_ESCAPE_PREFILTER_PATTERN = rf"</?[a-zA-Z]|&#?\w+;|{_PLACEHOLDER_PATTERN}"
#: A saved model has no item ids, so a change since its fit may come from another mix of items.
_CHANGE_VERDICTS = {"worse": "higher", "better": "lower"}


class ModelOutput(NamedTuple):
    """A fitted model, and its `transform` and `mentions` for the reviews that are counted."""

    model: Aspects
    sentiments: pd.DataFrame
    mentions: pd.DataFrame


def _escape_text(text: str) -> str:
    for original, escaped in _ESCAPES.items():
        text = text.replace(original, escaped)
    return text


def _unescape_text(text: str) -> str:
    for original, escaped in _ESCAPES.items():
        text = text.replace(escaped, original)
    return text


def _escape_reviews(reviews: pd.DataFrame) -> pd.DataFrame:
    return reviews.assign(text=map_matching_texts(reviews["text"], _ESCAPE_PREFILTER_PATTERN, _escape_text))


def _build_output(model: Aspects, sentiments: pd.DataFrame, mentions: pd.DataFrame) -> ModelOutput:
    quotes = map_matching_texts(mentions["quote"], _JOINER, _unescape_text)
    return ModelOutput(model, sentiments, mentions.assign(quote=quotes))


def _read_reviews(model: Aspects, escaped_reviews: pd.DataFrame) -> ModelOutput:
    return _build_output(model, model.transform(escaped_reviews), model.mentions(escaped_reviews))


def fit_model(model: Aspects, reviews: pd.DataFrame, labels: Mapping[str, str | None] | None) -> ModelOutput:
    """Fit a copy of `model` to `reviews`, and relabel its aspects with `labels`."""
    model = clone(model)
    reviews = _escape_reviews(reviews)
    sentiments, mentions, is_counted = model.fit_read(reviews)
    if labels:
        return _read_reviews(model.relabel_aspects(labels), reviews[is_counted])
    return _build_output(model, sentiments[is_counted], mentions)


def apply_model(
    model: Aspects, reviews: pd.DataFrame, labels: Mapping[str, str | None] | None
) -> ModelOutput:
    """Apply the fitted `model`, or a copy relabelled with `labels`, to the reviews that have words."""
    if labels:
        model = deepcopy(model).relabel_aspects(labels)
    reviews = _escape_reviews(reviews)
    has_words = tokenize_texts(reviews["text"], model.language).lengths > 0
    return _read_reviews(model, reviews[has_words])


def compare_with_fit(model: Aspects, complaints: pd.DataFrame, level: float) -> pd.DataFrame:
    """Compare the shares of `complaints` with those in the model's own reviews, by Fisher's exact test."""
    table = pd.DataFrame({"before": model.aspects()["complaints"], "share": complaints.mean()})
    table = table.loc[complaints.columns]
    if model.training_mentions_ is None:  # a model file from before 0.3 does not have its number of reviews
        return table.assign(verdict="not tested")
    fit_review_count = len(model.training_mentions_["reviews"]["ratings"])
    fit_counts = (table["before"] * fit_review_count).round()
    p_values = compute_fisher_p_values(complaints.sum(), len(complaints), fit_counts, fit_review_count)
    table["verdict"] = classify_changes(p_values, table["share"] - table["before"], "no clear change", level)
    table["verdict"] = table["verdict"].replace(_CHANGE_VERDICTS)
    table.attrs["reviews"] = fit_review_count
    return table
