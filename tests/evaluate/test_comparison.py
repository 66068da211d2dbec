import numpy as np
import pytest
from checks import compute_mse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import replicate as rp
from replicate.evaluate import comparison


class ItemMean:
    """A third-party model that is not a scikit-learn estimator."""

    def fit(self, X):
        assert X["text"].str.endswith(".").all()  # the text is not tokenized
        self.means = X.groupby("item")["rating"].mean()

    def predict(self, X):
        return X["item"].map(self.means).fillna(3)


def test_compare_selects_candidate_on_validation_rows(reviews):
    penalties = (0.1, 3, 300)
    results = rp.compare(
        {"small": reviews}, {"Biases": rp.grid(rp.Biases(), reg_item=penalties)}, 3, n_jobs=1
    )
    assert list(results["seed"]) == [0, 1, 2]
    for seed, row in results.iterrows():
        train, valid, test = rp.split(reviews, seed)
        candidates = [rp.Biases(reg_item=penalty).fit(train) for penalty in penalties]
        best_model = min(candidates, key=lambda model: compute_mse(model, valid))
        assert row["setting"] == {"reg_item": best_model.reg_item}
        assert row["mse"] == pytest.approx(compute_mse(best_model, test))
        assert row["r2"] == pytest.approx(best_model.score(test))


def test_compare_hides_test_rows_from_fitting_and_selection(reviews):
    _, _, test = rp.split(reviews, 0)
    modified = reviews.copy()
    modified.loc[test.index, "rating"] = 6 - modified.loc[test.index, "rating"]
    modified.loc[test.index, "text"] += " zebra zebra"
    models = {"joint": rp.grid(rp.LDALFM(), mu=(0.3, 3)), "text": rp.ConstrainedJBNMF(5, max_rounds=5)}

    def get_fitted_state(model, train, test):
        return {"words": model.words_, "topics": model.components_.tobytes()}

    before = rp.compare(reviews, models, 1, measure=get_fitted_state, n_jobs=1)
    after = rp.compare(modified, models, 1, measure=get_fitted_state, n_jobs=1)
    fitted_columns = ["setting", "valid_mse", "words", "topics"]
    assert before[fitted_columns].equals(after[fitted_columns])
    assert (before["mse"] != after["mse"]).all()


def test_compare_decomposes_mse_into_warm_and_cold_rows():
    sparse_reviews, _ = rp.simulate(400, 300, 2)
    row = rp.compare(sparse_reviews, {"Biases": rp.Biases()}, 1, n_jobs=1).iloc[0]
    warm_share = row["warm_share"]
    assert 0 < warm_share < 1
    assert row["mse"] == pytest.approx(warm_share * row["warm_mse"] + (1 - warm_share) * row["cold_mse"])


def test_compare_reuses_cache_until_data_params_or_code_change(reviews, tmp_path, monkeypatch):
    path = tmp_path / "reviews.csv"
    fitted_models = []
    original_fit = rp.Biases.fit

    def record_fit(self, X):
        fitted_models.append(self)
        return original_fit(self, X)

    def count_new_fits(penalty):
        fitted_models.clear()
        rp.compare(str(path), {"": rp.Biases(penalty)}, 1, store=tmp_path / "fits", n_jobs=1)
        return len(fitted_models)

    monkeypatch.setattr(rp.Biases, "fit", record_fit)
    reviews.to_csv(path)
    assert count_new_fits(penalty=1) == 1
    assert count_new_fits(penalty=1) == 0
    assert count_new_fits(penalty=2) == 1
    reviews[1:].to_csv(path)
    assert count_new_fits(penalty=1) == 1
    monkeypatch.setattr(comparison, "hash_source_code", lambda: "another hash")
    assert count_new_fits(penalty=1) == 1


def test_compare_does_not_cache_third_party_models(reviews, tmp_path, monkeypatch):
    rp.compare(reviews, {"": ItemMean()}, 1, store=tmp_path, n_jobs=1)
    monkeypatch.setattr(ItemMean, "predict", lambda self, X: np.zeros(len(X)))
    results = rp.compare(reviews, {"": ItemMean()}, 1, store=tmp_path, n_jobs=1)
    _, _, test = rp.split(reviews)
    assert results["mae"].item() == pytest.approx(test["rating"].mean())


def test_compare_scores_third_party_models_and_pipelines(reviews, tmp_path):
    path = tmp_path / "reviews.csv"
    reviews.to_csv(path, index=False)
    text_pipeline = make_pipeline(TfidfVectorizer(), Ridge(solver="lsqr"))
    table_pipeline = make_pipeline(make_column_transformer((TfidfVectorizer(), "text")), Ridge(solver="lsqr"))
    models = {"item mean": ItemMean(), "biases": rp.Biases(), "text": text_pipeline, "table": table_pipeline}
    scores = rp.compare(path, models, 1, n_jobs=1).set_index("model")["mse"]

    train, _, test = rp.split(reviews)
    text_predictions = text_pipeline.fit(train["text"], train["rating"]).predict(test["text"])
    item_predictions = test["item"].map(train.groupby("item")["rating"].mean()).fillna(3)
    assert scores["text"] == scores["table"]
    assert scores["text"] == pytest.approx(((text_predictions - test["rating"]) ** 2).mean())
    assert scores["item mean"] == pytest.approx(((item_predictions - test["rating"]) ** 2).mean())


def test_compare_hides_held_out_ratings_from_predict(reviews):
    class RatingReader(ItemMean):
        def predict(self, X):
            return X["rating"]

    with pytest.raises(KeyError, match="rating"):
        rp.compare(reviews, {"": RatingReader()}, 1, n_jobs=1)


def test_compare_sets_seed_of_nested_models(reviews):
    def get_nested_seed(model, train, test):
        return {"nested_seed": model.recommender_.random_state}

    model = rp.StarsFromText(rp.LFM(random_state=9))
    results = rp.compare(reviews, {"": model}, [4], measure=get_nested_seed, n_jobs=1)
    assert results["nested_seed"].item() == 4


@pytest.mark.parametrize("higher_is_better", [False, True])
def test_custom_metric_sets_direction_of_selection_and_verdict(reviews, higher_is_better):
    metric = rp.Metric(
        "error", lambda ratings, predictions: np.abs(ratings - predictions).mean(), higher_is_better
    )
    models = {"either": [rp.Offset(), rp.LDALFM()], "mean": rp.Offset(), "joint": rp.LDALFM()}
    results = rp.compare(reviews, models, 8, metric=metric, n_jobs=1)
    scores = results.pivot_table("error", index="seed", columns="model")

    def get_verdict(metric):
        return rp.differences(results, "mean", metric).loc[("reviews", "joint"), "verdict"]

    assert scores["either"].equals(scores["mean" if higher_is_better else "joint"])
    assert get_verdict(metric) == ("worse" if higher_is_better else "better")
    assert get_verdict("mae") == "better"
    assert get_verdict("error") == "lower"


def test_compare_by_time_tests_on_later_disjoint_rows(reviews):
    def get_time_ranges(model, train, test):
        return {
            "train_end": train["time"].max(),
            "test_start": test["time"].min(),
            "test_end": test["time"].max(),
        }

    results = rp.compare(reviews, {"": rp.Offset()}, 3, by="time", measure=get_time_ranges, n_jobs=1)
    assert list(results["n_test"]) == [120, 108, 97]
    assert (results["train_end"] < results["test_start"]).all()
    assert (results["test_end"][1:].to_numpy() <= results["test_start"][:-1].to_numpy()).all()


@pytest.mark.parametrize("pattern", ["", "*.csv"])
def test_compare_reloads_changed_directory_or_glob(reviews, tmp_path, pattern):
    def compute_mse(source):
        return rp.compare(source, {"Biases": rp.Biases()}, 1, store=tmp_path / "fits", n_jobs=1)["mse"].item()

    directory = tmp_path / "parts"
    directory.mkdir()
    reviews[:600].to_csv(directory / "a.csv", index=False)
    for row_count in (700, 1200):
        reviews[600:row_count].to_csv(directory / "b.csv", index=False)
        assert compute_mse(directory / pattern) == pytest.approx(compute_mse(reviews[:row_count]))
