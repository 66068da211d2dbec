from types import SimpleNamespace

import numpy as np
import pytest

import replicate as rp


@pytest.fixture(scope="session")
def sparse_data():
    """A split of simulated reviews with four ratings per item, and their ground truth."""
    reviews, truth = rp.simulate(150, 1000, 4, seed=3)
    train, validation, test = rp.split(rp.tokenize(reviews))
    return SimpleNamespace(train=train, validation=validation, test=test, truth=truth)


@pytest.fixture(scope="session")
def shuffled_reviews(reviews):
    """Reviews with permuted ratings, on which the default protocol disables the factors."""
    return reviews.assign(rating=np.random.default_rng(0).permutation(reviews["rating"]))
