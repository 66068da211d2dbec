import numpy as np
import pandas as pd
import pytest

import replicate as rp


@pytest.fixture
def table():
    return rp.tokenize(pd.DataFrame({"text": ["Clean rooms", "clean room!", "not bad"], "rating": 5}))


def test_token_array_compares_by_lemmas(table):
    assert list(table["text"] == "clean room") == [True, True, False]


def test_token_array_equals_its_copy(table):
    assert np.all(table == table.copy())
    assert table.equals(table.copy())


@pytest.mark.parametrize("subset", [None, "text"])
def test_token_array_deduplicates_by_lemmas(table, subset):
    assert list(table.drop_duplicates(subset).index) == [0, 2]


def test_token_array_groups_by_lemmas(table):
    assert table.groupby("text").size().to_dict() == {"clean room": 2, "not bad": 1}


def test_token_array_fills_missing_rows_with_empty_text(table):
    assert list(table["text"].reindex([2, 7])) == ["not bad", ""]


def test_token_array_rejects_concatenation_across_corpora(table):
    other_table = rp.tokenize(pd.DataFrame({"text": ["noisy"], "rating": 1}))
    with pytest.raises(ValueError, match="different tokenize"):
        pd.concat([table, other_table])


def test_token_array_rejects_parquet_output(table, tmp_path):
    with pytest.raises(ValueError, match="astype"):
        table.to_parquet(tmp_path / "table")


def test_token_array_converts_to_strings_for_parquet(table, tmp_path):
    table.astype({"text": "str"}).to_parquet(tmp_path / "table")
    assert list(pd.read_parquet(tmp_path / "table")["text"]) == ["clean room", "clean room", "not bad"]
