import numpy as np
import pandas as pd
import pytest

import replicate as rp
from replicate.evaluate.report_reviews import prepare_reviews


@pytest.fixture(scope="module")
def hotels():
    reviews, _ = rp.simulate_hotels(600)
    return reviews


@pytest.fixture(scope="module")
def short_reviews():
    """Distinct reviews, many of which have the same short text, rating and date by chance."""
    rng = np.random.default_rng(0)
    texts = [f"Word {number}" for number in rng.zipf(1.5, 1000)]
    times = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(20, size=1000), "D")
    return pd.DataFrame({"item": "app", "rating": 5.0, "text": texts, "time": times})


def test_prepare_reviews_counts_repeated_file_once(hotels):
    pd.testing.assert_frame_equal(prepare_reviews(pd.concat([hotels] * 5)).reviews, hotels)


def test_prepare_reviews_keeps_short_texts_that_are_equal_by_chance(short_reviews):
    assert short_reviews.duplicated().mean() > 0.5
    assert len(prepare_reviews(short_reviews).reviews) == len(short_reviews)


def test_prepare_reviews_lists_shared_review_under_each_variant(hotels):
    kettles = pd.concat([hotels[:100].assign(item=colour) for colour in ("red", "blue", "green", "black")])
    prepared = prepare_reviews(pd.concat([kettles, hotels[100:]]))
    assert len(prepared.reviews) == 600
    assert set(prepared.listings["item"]["label"].value_counts()[["red", "blue", "green", "black"]]) == {100}


def test_prepare_reviews_uses_review_id(short_reviews):
    reviews = short_reviews.assign(reviewId=short_reviews.index)
    translations = reviews[:100].assign(text="Wort")
    assert len(prepare_reviews(pd.concat([reviews, reviews[:50], translations])).reviews) == len(reviews)


def test_prepare_reviews_keeps_reviews_whose_ids_restart_in_each_file(hotels):
    assert len(prepare_reviews(hotels.assign(review_id=hotels.index % 300)).reviews) == 600


def test_prepare_reviews_keeps_every_country_of_known_user(hotels):
    reviews = hotels.assign(user=hotels.index)
    listing = prepare_reviews(pd.concat([reviews.assign(country=code) for code in "AB"]), "country").listings
    assert listing["country"]["label"].value_counts().tolist() == [600, 600]
