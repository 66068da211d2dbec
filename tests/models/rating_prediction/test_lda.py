import numpy as np
import pytest

import replicate as rp
from replicate.evaluate.topic_metrics import match_topics


@pytest.fixture(scope="module")
def lda(sparse_data):
    return rp.LDA().fit(sparse_data.train)


def test_lda_recovers_true_topics(lda, sparse_data):
    assert match_topics(sparse_data.truth.topics, lda)["cosine"].min() > 0.98


def test_lda_transform_recovers_true_topic_proportions(lda, sparse_data):
    topic_order = match_topics(sparse_data.truth.topics, lda)["topic"]
    expected = sparse_data.truth.weights.loc[sparse_data.test["item"]].to_numpy()
    assert np.abs(lda.transform(sparse_data.test)[:, topic_order] - expected).mean() < 0.07


def test_lda_perplexity_is_lower_than_with_one_topic(lda, sparse_data):
    unigram_model = rp.LDA(n_topics=1).fit(sparse_data.train)
    assert lda.perplexity(sparse_data.test) < 0.8 * unigram_model.perplexity(sparse_data.test)
