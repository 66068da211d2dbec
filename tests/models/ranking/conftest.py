import pytest

import replicate as rp


@pytest.fixture(scope="session")
def splits():
    """Training, validation and test rows of users who choose items by their preferences."""
    reviews, _ = rp.simulate(300, 400, 6, choosiness=3, words_per_review=15)
    return rp.split(rp.tokenize(reviews))


@pytest.fixture(scope="session")
def train(splits):
    return splits[0]


@pytest.fixture(scope="session")
def ranker(train):
    return rp.Ranker().fit(train)
