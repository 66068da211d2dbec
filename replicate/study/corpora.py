"""The real data sets of the recommender chapters, and comparisons over several of them."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pandas as pd

from replicate.datasets.loading import load_dataset
from replicate.evaluate.comparison import compare
from replicate.evaluate.intervals import differences
from replicate.models.rating_prediction.lda_lfm import LDALFM
from replicate.study.protocol import evaluate_at_selected_params

#: For each corpus label, the data set's name and its number of splits.
CORPORA = {
    "Instruments": ("amazon2014/Musical_Instruments_5", 10),
    "Magazines": ("amazon2018/Magazine_Subscriptions_5", 10),
    "Gift Cards": ("amazon2018/Gift_Cards_5", 10),
    "TripAdvisor": ("tripadvisor/repeat-authors", 5),
    "Digital Music": ("ratings/Digital_Music", 5),
    "Toys": ("ratings/Toys", 5),
}
#: The labels of the two largest corpora that have review text.
MAIN_CORPORA = ["Instruments", "TripAdvisor"]


def get_dataset_name(label: str) -> str:
    """Return the `load_dataset` name of the corpus `label`."""
    dataset_name, _ = CORPORA[label]
    return dataset_name


def compare_on_corpora(
    models: Mapping[Hashable, object], labels: Iterable[str] = MAIN_CORPORA, **compare_options: Any
) -> pd.DataFrame:
    """Run `compare` on each corpus in `labels`, with that corpus's number of splits unless `seeds` is set."""
    results = []
    for label in labels:
        dataset_name, split_count = CORPORA[label]
        options = {"seeds": split_count, **compare_options}
        results.append(compare({label: dataset_name}, models, **options))
    return pd.concat(results, ignore_index=True)


def compare_variants(
    results: pd.DataFrame, variants: Mapping[str, LDALFM], labels: Iterable[str]
) -> pd.DataFrame:
    """Return the gains of `variants` over the LDA-LFM in `results`, at each split's hyperparameters."""
    reference_results = []
    variant_results = []
    for label in labels:
        rows = results[(results["model"] == "LDA-LFM") & (results["dataset"] == label)]
        reference_results.append(rows)
        variant_results.append(evaluate_at_selected_params(rows, get_dataset_name(label), variants))
    return differences(pd.concat(reference_results + variant_results), "LDA-LFM")


def build_sparse_corpus(reviews_per_user: float) -> pd.DataFrame:
    """Return TripAdvisor's repeat authors, and a sample of one-time authors that gives `reviews_per_user`."""
    reviews = load_dataset("tripadvisor/named-authors")
    is_repeat = reviews["user"].duplicated(keep=False)
    repeat_user_count = reviews.loc[is_repeat, "user"].nunique()
    sample_size = round((is_repeat.sum() - reviews_per_user * repeat_user_count) / (reviews_per_user - 1))
    one_time_reviews = reviews[~is_repeat].sample(sample_size, random_state=0)
    return pd.concat([reviews[is_repeat], one_time_reviews]).sort_index()
