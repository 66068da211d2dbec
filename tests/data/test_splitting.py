import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import replicate as rp

REPEATED_ROWS = [("u", "i", 1.0, "a"), ("u", "i", 5.0, "b")]


def make_reviews(rows):
    return pd.DataFrame(rows, columns=["user", "item", "rating", "text"])


def count_rows(tables):
    return [len(table) for table in tables]


@given(st.integers(0, 10**6))
def test_split_partitions_the_rows(reviews, seed):
    tables = rp.split(reviews, seed)
    assert count_rows(tables) == [960, 120, 120]
    pd.testing.assert_frame_equal(pd.concat(tables).sort_index(), reviews)


def test_split_is_independent_of_tokenization(reviews):
    _, _, raw_test = rp.split(reviews, seed=1)
    _, _, tokenized_test = rp.split(rp.tokenize(reviews), seed=1)
    assert raw_test.index.equals(tokenized_test.index)


def test_split_depends_on_the_seed(reviews):
    _, _, first_test = rp.split(reviews, seed=1)
    _, _, second_test = rp.split(reviews, seed=2)
    assert not first_test.index.equals(second_test.index)


def test_split_keeps_the_last_repeated_rating_without_times():
    assert list(pd.concat(rp.split(make_reviews(REPEATED_ROWS)))["rating"]) == [5]


def test_split_keeps_the_latest_repeated_rating():
    tables = rp.split(make_reviews(REPEATED_ROWS).assign(time=pd.to_datetime(["2024", "2020"])))
    assert list(pd.concat(tables)["rating"]) == [1]
    assert tables[0].attrs["dropped"] == {"repeated": 1, "cold": 0}


@pytest.mark.parametrize("user", ["", "Anonymous", None])
def test_split_treats_unknown_users_as_distinct(user):
    assert count_rows(rp.split(make_reviews([(user, "i", 5.0, "Good")] * 50))) == [40, 5, 5]


@given(st.integers(0, 10**6))
def test_split_keeps_duplicates_together(seed):
    long_text = "a review long enough that no two people would write it by chance"
    rows = [(f"u{index}", item, 5.0, "same") for index in range(20) for item in "ab"]
    rows += [("", item, 5.0, f"{long_text}{index}") for index in range(20) for item in "ab"]
    for table in rp.split(make_reviews(rows), seed):
        assert (table.groupby(["user", "text"]).size() == 2).all()


def test_split_keeps_long_duplicates_of_different_users_together():
    rows = [(f"{user}{index}", "i", 5.0, "word " * 12 + str(index)) for index in range(50) for user in "abcd"]
    for table in rp.split(make_reviews(rows)):
        assert (table.groupby("text").size() == 4).all()


def test_split_distinguishes_texts_with_a_common_prefix():
    rows = [("", "", 5.0, "preamble " * 30 + str(index)) for index in range(200)]
    assert count_rows(rp.split(make_reviews(rows))) == [160, 20, 20]


def test_split_drops_and_counts_cold_rows():
    sparse_reviews, _ = rp.simulate(400, 200, 2)
    train, valid, test = rp.split(sparse_reviews, drop_cold=True)
    _, full_valid, full_test = rp.split(sparse_reviews)
    for table, full_table in ((valid, full_valid), (test, full_test)):
        is_warm = full_table["user"].isin(train["user"]) & full_table["item"].isin(train["item"])
        assert table.index.equals(full_table.index[is_warm])
    assert train.attrs["dropped"]["cold"] == 80 - len(valid) - len(test) > 0


@pytest.mark.parametrize(
    "convert_times",
    [lambda times: times, lambda times: times.dt.strftime("%b %d, %Y"), lambda times: times.astype(int)],
    ids=["datetime", "string", "unix"],
)
def test_split_by_time_trains_on_the_oldest_rows(reviews, convert_times):
    tables = rp.split(reviews.assign(time=convert_times(reviews["time"])), by="time")
    train_times, valid_times, test_times = (reviews["time"][table.index] for table in tables)
    assert len(train_times) == 960
    assert train_times.max() <= valid_times.min()
    assert valid_times.max() <= test_times.min()


def test_split_by_time_requires_a_time_column(reviews):
    with pytest.raises(ValueError, match="`time` column"):
        rp.split(reviews.drop(columns="time"), by="time")


def test_k_core_filters_until_convergence():
    reviews = make_reviews([(user, item, 5.0, "") for user, item in ["ax", "ay", "bx", "by", "cy", "cz"]])
    assert list(rp.k_core(reviews, 2).index) == [0, 1, 2, 3]
