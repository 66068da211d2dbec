import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

import replicate as rp
from replicate.evaluate import comparison
from replicate.evaluate.result_cache import cache_results


class MarkerPickle:
    """An object that creates the file `marker_path` when it is unpickled."""

    def __init__(self, marker_path):
        self.marker_path = marker_path

    def __reduce__(self):
        return self.marker_path.touch, ()


@pytest.fixture
def store(tmp_path):
    return tmp_path / "fits"


@pytest.fixture
def run_comparison(reviews, store):
    return lambda: rp.compare(reviews, {"Biases": rp.Biases()}, 1, store=store, n_jobs=1)


def test_compare_neither_loads_nor_deletes_pickles_of_earlier_release(
    run_comparison, store, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(comparison, "cache_results", lambda function, *_: joblib.Memory(store).cache(function))
        expected = run_comparison()
    (pickle_path,) = store.rglob("output.pkl")
    content = pickle.dumps(MarkerPickle(tmp_path / "marker"))
    pickle_path.write_bytes(content)

    pd.testing.assert_frame_equal(run_comparison(), expected, check_exact=True)
    assert not (tmp_path / "marker").exists()
    assert pickle_path.read_bytes() == content


def test_compare_does_not_load_pickle_in_cache_entry(run_comparison, store, tmp_path):
    expected = run_comparison()
    (entry_path,) = store.iterdir()
    entry_path.write_bytes(pickle.dumps(MarkerPickle(tmp_path / "marker")))
    pd.testing.assert_frame_equal(run_comparison(), expected, check_exact=True)
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize("content", ["", '{"mse": 0.', "[1]", '{"mse": [1]}', "[" * 5000], ids=range(5))
def test_compare_replaces_invalid_cache_entry(run_comparison, store, content):
    run_comparison()
    (entry_path,) = store.iterdir()
    expected_content = entry_path.read_text()
    entry_path.write_text(content)
    run_comparison()
    assert entry_path.read_text() == expected_content


def test_compare_does_not_write_through_symbolic_link(run_comparison, store, tmp_path):
    run_comparison()
    (entry_path,) = store.iterdir()
    target_path = tmp_path / "notes.txt"
    target_path.write_text("notes")
    entry_path.unlink()
    entry_path.symlink_to(target_path)
    run_comparison()
    assert target_path.read_text() == "notes"


def test_cache_results_restores_scalars_exactly(store):
    results = [{"mse": np.float64(1) / 3, "n": np.int64(2), "cold": np.nan, "r2": -np.inf, "★": "text"}]
    get_result = cache_results(lambda: results.pop(), store)
    computed_result = get_result()
    assert computed_result["mse"] == 1 / 3
    assert repr(get_result()) == repr(computed_result)


@pytest.mark.parametrize("result", [{1: 2.0}, {"range": (1, 2)}, {"time": pd.Timestamp("2024-01-02")}])
def test_cache_results_skips_result_that_json_would_change(store, result):
    assert cache_results(lambda: result, store)() == result
    assert not store.exists()


def test_cache_results_warns_if_store_is_not_writable(store):
    store.touch()
    with pytest.warns(UserWarning, match="Cannot cache"):
        assert cache_results(lambda: {"mse": 1.0}, store)() == {"mse": 1.0}
