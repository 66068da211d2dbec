"""The ranking models' accuracy on simulated preferences, and the evaluation that measures it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score

import replicate as rp
from replicate.evaluate.metrics import compute_ndcg
from replicate.evaluate.scoring import compute_ranking_results
from replicate.study.scenarios import shuffle_item_texts


def evaluate_ndcg(model, splits):
    train, valid, test = splits
    return compute_ndcg(compute_ranking_results(model, train, pd.concat([valid, test])))


def compute_dcg(hits):
    return sum(hit / np.log2(index + 2) for index, hit in enumerate(hits[:10]))


def compare_ranker(reviews):
    return rp.compare(reviews, {"Ranker": rp.Ranker()}, 1, metric="ndcg", n_jobs=1)


@pytest.fixture(scope="module")
def ndcg_without_text(splits, train):
    return evaluate_ndcg(rp.Ranker().fit(train.drop(columns="text")), splits)


def test_ranker_without_text_beats_popularity(splits, train, ndcg_without_text):
    assert ndcg_without_text > 1.5 * evaluate_ndcg(rp.Popularity().fit(train), splits)


def test_ranker_gains_from_text(ranker, splits, ndcg_without_text):
    assert evaluate_ndcg(ranker, splits) > 1.1 * ndcg_without_text


def test_ranker_with_shuffled_text_is_close_to_ranker_without_text(splits, train, ndcg_without_text):
    model = rp.Ranker().fit(shuffle_item_texts(train, 0))
    assert evaluate_ndcg(model, splits) == pytest.approx(ndcg_without_text, rel=0.25)


def test_choice_lda_lfm_beats_ranker_without_text(splits, train, ndcg_without_text):
    assert evaluate_ndcg(rp.ChoiceLDALFM(5, 2, mu=1).fit(train), splits) > 1.2 * ndcg_without_text


def test_compare_ranking_metrics_equal_a_loop_and_scikit_learn(ranker, splits):
    train, valid, test = splits
    ndcgs = []
    sklearn_ndcgs = []
    recalls = []
    recommended_items = set()
    for user, relevant_items in test[test["rating"] >= 4].groupby("user")["item"]:
        validation_items = set(valid["item"][valid["user"] == user])
        ranking = [item for item in ranker.recommend(user, 10**6)["item"] if item not in validation_items]
        hits = [item in set(relevant_items) for item in ranking]
        ndcgs.append(compute_dcg(hits) / compute_dcg([True] * len(relevant_items)))
        recalls.append(sum(hits[:10]) / len(relevant_items))
        relevance = hits + [True] * (len(relevant_items) - sum(hits))  # items outside training rank last
        sklearn_ndcgs.append(ndcg_score([relevance], [-np.arange(len(relevance))], k=10))
        recommended_items.update(ranking[:10])

    result = compare_ranker(pd.concat(splits).sort_index()).iloc[0]
    assert result["ndcg"] == pytest.approx(np.mean(ndcgs))
    assert result["ndcg"] == pytest.approx(np.mean(sklearn_ndcgs))
    assert result["recall"] == pytest.approx(np.mean(recalls))
    assert result["coverage"] == pytest.approx(len(recommended_items) / train["item"].nunique())


def test_compare_ranking_metrics_depend_only_on_training_text():
    reviews, _ = rp.simulate(100, 100, 8, choosiness=3)
    is_training_row = reviews.index.isin(rp.split(reviews)[0].index)
    # Each new word links a few items, so that it has a high IDF.
    new_words = np.array(["zebra", "otter", "camel", "llama", "heron", "bison", "koala", "lemur", "gecko"])
    item_indices, _ = pd.factorize(reviews["item"])
    changed_texts = reviews["text"] + " " + new_words[item_indices % len(new_words)]
    expected = compare_ranker(reviews)

    held_out_changed = reviews.assign(text=reviews["text"].where(is_training_row, changed_texts))
    pd.testing.assert_frame_equal(compare_ranker(held_out_changed), expected)
    # The control: the same change to as many training rows does move the metrics.
    is_control_row = is_training_row & (reviews.index % 4 == 0)
    training_changed = reviews.assign(text=reviews["text"].mask(is_control_row, changed_texts))
    assert not compare_ranker(training_changed).equals(expected)
