import numpy as np
import pandas as pd
import pytest
from checks import compute_mse
from sklearn.linear_model import Ridge

import replicate as rp
from replicate.study import protocol
from replicate.study.scenarios import shuffle_item_texts
from replicate.study.stacking import StackedBiases


def test_paper_datasets_lists_23_file_names():
    names = set(protocol.get_paper_datasets())
    categories = ("Patio_Lawn_and_Garden", "Tools_and_Home_Improvement", "CDs_and_Vinyl")
    assert len(names) == 23
    assert {f"amazon2014/{category}" for category in categories} < names


def test_shuffled_texts_keeps_ratings(reviews):
    table = rp.tokenize(reviews)
    rated_rows = shuffle_item_texts(table, 0).dropna(subset="rating")
    assert rated_rows.drop(columns="text").equals(table.drop(columns="text"))


def test_shuffled_texts_permutes_whole_item_documents(reviews):
    def concatenate_by_item(table):
        return pd.Series(list(table["text"])).groupby(table["item"].to_numpy()).sum()

    table = rp.tokenize(reviews)
    documents = concatenate_by_item(table)
    shuffled_documents = concatenate_by_item(shuffle_item_texts(table, 0))
    assert sorted(shuffled_documents) == sorted(documents)
    assert (shuffled_documents == documents).mean() < 0.05


# With the interaction, the lowest attainable ratio is 0.16 / (0.16 + 0.49²) = 0.4.
@pytest.mark.parametrize(("interaction_weight", "min_ratio", "max_ratio"), [(1, 0.35, 0.6), (0, 0.98, 1.02)])
def test_stacked_improves_on_biases_only_with_interaction(interaction_weight, min_ratio, max_ratio):
    rng = np.random.default_rng(0)
    users = rng.integers(150, size=6000)
    items = rng.integers(150, size=6000)
    user_effects = rng.choice([-0.7, 0.7], 150)[users]
    item_effects = rng.choice([-0.7, 0.7], 150)[items]
    interactions = interaction_weight * user_effects * item_effects
    ratings = 3 + (user_effects + item_effects) / 2 + interactions + rng.normal(0, 0.4, 6000)
    train, _, test = rp.split(pd.DataFrame({"user": users, "item": items, "rating": ratings.clip(1, 5)}))
    mse_ratio = compute_mse(StackedBiases(("habits",), Ridge()).fit(train), test) / compute_mse(
        rp.Biases().fit(train), test
    )
    assert min_ratio < mse_ratio < max_ratio
