"""Contracts of every registered estimator. Each contract applies to all that have the capability."""

import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold

import replicate as rp
from replicate.models.registry import MODELS, get_model_class

#: The hyperparameters of each tested variant. A class that is not listed is tested with its defaults.
VARIANTS = {
    "LFM": [{}, {"protocol": "paper-steps"}],
    "LDALFM": [{"n_extra": 1}, {"protocol": "paper-steps"}],
    "JBNMF": [{"n_topics": 7, "max_rounds": 15}],
    "ConstrainedJBNMF": [{"n_topics": 7, "rho": 1.0, "max_rounds": 15}],
    "ChoiceLDALFM": [{"n_topics": 5, "n_extra": 2, "mu": 1}],
}
ESTIMATORS = [get_model_class(name)(**params) for name in MODELS for params in VARIANTS.get(name, [{}])]
REVIEW_ESTIMATORS = [model for model in ESTIMATORS if isinstance(model, rp.BaseReviewEstimator)]
#: The estimators that read ratings, whether or not they predict them.
RATING_CONSUMERS = [model for model in REVIEW_ESTIMATORS if not isinstance(model, rp.LDA)]


def select_by_method(*method_names):
    """Return the estimators that have any of the methods."""
    return [model for model in ESTIMATORS if any(hasattr(model, name) for name in method_names)]


PREDICTORS = select_by_method("predict")
RECOMMENDERS = select_by_method("recommend")
PAIR_PREDICTORS = [model for model in PREDICTORS if model in RECOMMENDERS]


def parametrize_model(models):
    return pytest.mark.parametrize("model", models, ids=repr)


def compute_row_outputs(model, rows):
    """Return the result of `predict` or `transform`, as a dense array."""
    outputs = model.predict(rows) if hasattr(model, "predict") else model.transform(rows)
    return outputs.toarray() if sparse.issparse(outputs) else np.asarray(outputs)


def compute_outputs(model, rows):
    """Return a DataFrame from each method that the model has."""
    outputs = {}
    if hasattr(model, "predict") or hasattr(model, "transform"):
        outputs["rows"] = pd.DataFrame(compute_row_outputs(model, rows))
    if hasattr(model, "explain"):
        outputs["explain"] = model.explain(rows)
    if hasattr(model, "recommend"):
        outputs["recommend"] = model.recommend_many(["u1", "unknown user"])
    if hasattr(model, "topics"):
        outputs["topics"] = model.topics()
    assert outputs, f"No method of {model!r} is covered."
    return outputs


def assert_same_outputs(model, expected_model, rows):
    outputs = compute_outputs(model, rows)
    for name, expected in compute_outputs(expected_model, rows).items():
        pd.testing.assert_frame_equal(outputs[name], expected, check_exact=True, obj=name)


def list_unreviewed_items(train, user):
    return sorted(set(train["item"]) - set(train["item"][train["user"] == user]))


@pytest.fixture(scope="module")
def train(reviews):
    """The training rows, of which a tenth have no rating."""
    rows = rp.split(reviews)[0]
    return rows.assign(rating=rows["rating"].mask(rows.index % 10 == 0))


@pytest.fixture(scope="module")
def test_rows(reviews):
    return rp.split(reviews)[2]


@pytest.fixture(scope="module")
def fit_once(train):
    return cache(lambda model: clone(model).fit(train.copy()))


@pytest.fixture
def fitted(model, fit_once):
    return fit_once(model)


def test_registry_lists_every_exported_estimator():
    base_class_names = {"BaseReviewEstimator", "BaseRatingRegressor", "Recommender", "TextRater"}
    exported_names = {name for name in rp.__all__ if hasattr(getattr(rp, name), "get_params")}
    assert exported_names - base_class_names == set(MODELS)
    assert set(VARIANTS) <= set(MODELS)


@parametrize_model(ESTIMATORS)
def test_fit_depends_only_on_its_input_and_does_not_modify_it(model, fitted, train, test_rows):
    table = train.copy()
    refitted = clone(model).fit(table.head(300)).fit(table)
    assert_same_outputs(refitted, fitted, test_rows)
    pd.testing.assert_frame_equal(table, train)


def test_fit_is_independent_of_process_hash_seed_and_thread_count(tmp_path, monkeypatch):
    reviews, _ = rp.simulate(30, 40, opinions=0.2)
    rp.LDALFM().fit(reviews).save(tmp_path / "lda_lfm.npz")
    rp.ConstrainedJBNMF(7).fit(reviews).save(tmp_path / "jbnmf.npz")
    script = """
import replicate as rp, numpy as np, sklearn
reviews, _ = rp.simulate(30, 40, opinions=0.2)
for path in ("lda_lfm.npz", "jbnmf.npz"):
    loaded = rp.load_model(path)
    refitted = sklearn.clone(loaded).fit(reviews)
    assert loaded.words_ == refitted.words_
    np.testing.assert_allclose(loaded.predict(reviews), refitted.predict(reviews), atol=1e-9)
"""
    monkeypatch.setenv("PYTHONHASHSEED", "123")
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@parametrize_model(RATING_CONSUMERS)
def test_fit_accepts_y_instead_of_the_rating_column(model, fitted, train, test_rows):
    fitted_with_y = clone(model).fit(train.drop(columns="rating"), train["rating"])
    assert_same_outputs(fitted_with_y, fitted, test_rows)


@parametrize_model(REVIEW_ESTIMATORS)
def test_fit_rejects_an_array(model):
    with pytest.raises(TypeError, match="DataFrame"):
        clone(model).fit(np.zeros((3, 3)))


@parametrize_model([model for model in REVIEW_ESTIMATORS if model.fit_columns])
def test_fit_names_a_missing_column(model, train):
    for column in model.fit_columns:
        with pytest.raises(ValueError, match=rf"requires the columns \['{column}'\]"):
            clone(model).fit(train.drop(columns=column))


@parametrize_model(ESTIMATORS)
def test_fit_rejects_an_empty_table(model, train):
    message = r"\b0\b" if isinstance(model, rp.Aspects) else "no rated|no words"
    with pytest.raises(ValueError, match=message):
        clone(model).fit(train[:0])


@parametrize_model(RATING_CONSUMERS)
def test_fit_rejects_non_numeric_ratings(model, train):
    with pytest.raises(ValueError, match="must be one number per row"):
        clone(model).fit(train.assign(rating="up"))


# WordRidge has a continuous response, which has no scale.
@parametrize_model(
    [model for model in select_by_method("predict", "recommend") if type(model) is not rp.WordRidge]
)
def test_fit_rejects_a_rating_outside_the_scale(model, train):
    with pytest.raises(ValueError, match="`scale` option"):
        clone(model).fit(train.assign(rating=np.append(660, train["rating"][1:])))


@parametrize_model([model for model in ESTIMATORS if "random_state" in model.get_params()])
def test_fit_names_an_invalid_hyperparameter(model, train):
    with pytest.raises(ValueError, match="random_state"):
        clone(model).set_params(random_state=-1).fit(train)


@parametrize_model(ESTIMATORS)
def test_methods_raise_not_fitted_error_before_fit(model, test_rows, tmp_path):
    arguments_by_method = {
        "predict": [test_rows],
        "transform": [test_rows],
        "explain": [test_rows],
        "history": [test_rows],
        "recommend": ["u1"],
        "recommend_many": [["u1"]],
        "topics": [],
        "save": [tmp_path / "model.npz"],
    }
    for method_name, arguments in arguments_by_method.items():
        if hasattr(model, method_name):
            with pytest.raises(NotFittedError):
                getattr(clone(model), method_name)(*arguments)


@parametrize_model(ESTIMATORS)
def test_unknown_attribute_raises_the_standard_error(model, fitted):
    with pytest.raises(AttributeError, match=f"'{type(model).__name__}' object has no attribute 'recomend'"):
        fitted.recomend("u1")


@parametrize_model(select_by_method("score"))
def test_grid_search_gives_finite_scores(model, train):
    folds = KFold(2, shuffle=True, random_state=0)
    param_grid = {"random_state": [1]} if "random_state" in model.get_params() else {"scale": [(1, 5)]}
    search = GridSearchCV(model, param_grid, cv=folds, refit=False, error_score="raise")
    assert np.isfinite(search.fit(train.head(400)).best_score_)


@parametrize_model(select_by_method("save"))
def test_save_preserves_hyperparameters_and_outputs(model, fitted, test_rows, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = rp.load_model(tmp_path / "model")
    assert repr(loaded) == repr(fitted)
    assert_same_outputs(loaded, fitted, test_rows)


@parametrize_model(select_by_method("predict", "transform"))
def test_output_rows_match_input_rows(model, fitted, test_rows):
    expected = compute_row_outputs(fitted, test_rows)
    np.testing.assert_allclose(compute_row_outputs(fitted, test_rows[::-1]), expected[::-1])
    np.testing.assert_allclose(compute_row_outputs(fitted, test_rows[3:4]), expected[3:4])
    assert len(compute_row_outputs(fitted, test_rows[:0])) == 0


@parametrize_model([model for model in select_by_method("topics") if hasattr(model, "explain")])
def test_explain_has_a_column_per_topic(model, fitted, test_rows):
    expected_columns = [f"topic {k}" for k in fitted.topics().index]
    assert list(fitted.explain(test_rows).filter(like="topic")) == expected_columns


@parametrize_model(PREDICTORS)
def test_explain_sums_to_the_raw_prediction(model, fitted, train, test_rows):
    raw_predictions = fitted.explain(test_rows).sum(axis=1)
    if model in PAIR_PREDICTORS:
        expected = raw_predictions.clip(1, 5)
    elif model.response == "continuous":
        expected = (train["rating"].mean() + train["rating"].std(ddof=0) * raw_predictions).clip(1, 5)
    else:
        expected = 1 + 4 * expit(raw_predictions)
    np.testing.assert_allclose(fitted.predict(test_rows), expected)


@parametrize_model(PREDICTORS)
def test_predict_reads_only_its_own_columns(model, fitted, test_rows):
    columns = ["user", "item"] if model in PAIR_PREDICTORS else ["text"]
    np.testing.assert_array_equal(fitted.predict(test_rows[columns]), fitted.predict(test_rows))


@parametrize_model(PAIR_PREDICTORS)
def test_predict_uses_only_known_biases_for_unknown_ids(model, fitted):
    rows = pd.DataFrame({"user": ["u1", "u1", "new", "Anonymous"], "item": ["i1", "new", "i1", None]})
    offset, user_bias, item_bias = fitted.explain(rows).loc[0, ["offset", "user bias", "item bias"]]
    np.testing.assert_allclose(fitted.predict(rows)[1:], [offset + user_bias, offset + item_bias, offset])
    assert offset == pytest.approx(3.2, abs=0.25)


@parametrize_model(PAIR_PREDICTORS)
@pytest.mark.parametrize("rating", [4.0, 4.1])  # the standard deviation of 4.1s is rounding error, not 0
def test_predict_reproduces_a_constant_rating(model, train, test_rows, rating):
    fitted = clone(model).fit(train.assign(rating=rating))
    np.testing.assert_allclose(fitted.predict(test_rows), rating, atol=0.05)


@parametrize_model(RECOMMENDERS)
def test_ids_are_equal_as_integers_floats_and_strings(model):
    table = pd.DataFrame(
        {"user": [1, 1, 2, 2], "item": [1, 2, 1, 3], "rating": [5, 4, 2, 1], "text": "guitar"}
    )
    fitted = clone(model).fit(table)
    for id_type in (int, float, str):
        assert list(fitted.recommend(id_type(1))["item"]) == ["3"]
        if hasattr(model, "predict"):
            converted_table = table.astype({"user": id_type, "item": id_type})
            np.testing.assert_array_equal(fitted.predict(converted_table), fitted.predict(table))


@parametrize_model(RECOMMENDERS)
def test_recommend_ranks_every_unreviewed_item(model, fitted, train):
    ranking = fitted.recommend("u1", n=10**6)
    assert sorted(ranking["item"]) == list_unreviewed_items(train, "u1")
    assert ranking["score" if "score" in ranking else "rating"].is_monotonic_decreasing


@parametrize_model(RECOMMENDERS)
def test_recommend_returns_a_prefix_of_the_full_ranking(model, fitted):
    pd.testing.assert_frame_equal(fitted.recommend("u1", 7), fitted.recommend("u1", 10**6).head(7))


@parametrize_model(PAIR_PREDICTORS)
def test_recommend_reports_the_predicted_ratings(model, fitted):
    ranking = fitted.recommend("u1", n=10**6)
    np.testing.assert_allclose(ranking["rating"], fitted.predict(ranking.assign(user="u1")))


@parametrize_model(RECOMMENDERS)
def test_recommend_ranks_only_the_candidates(model, fitted):
    expected_items = list(fitted.recommend("u1", n=10**6)["item"][5::20])
    candidates = [*sorted(expected_items), "unknown item"]
    assert list(fitted.recommend("u1", among=candidates)["item"]) == expected_items
    assert list(fitted.recommend_many(["u1"], 2, among=candidates)["item"]) == expected_items[:2]
    assert fitted.recommend("u1", among=[]).empty


@parametrize_model(RECOMMENDERS)
def test_recommend_excludes_the_items_of_a_new_user(model, fitted):
    ranking = fitted.recommend(n=10**6, ratings={"i1": 5, "i2": None, "unknown item": 3})
    assert set(ranking["item"]) == set(fitted.items_) - {"i1", "i2"}


@parametrize_model(RECOMMENDERS)
def test_recommend_rejects_invalid_new_ratings(model, fitted):
    with pytest.raises(ValueError, match="none of the rated items"):
        fitted.recommend(ratings={"unknown item": 5})
    with pytest.raises(ValueError, match="outside the scale"):
        fitted.recommend(ratings={"i1": 50})


@parametrize_model(RECOMMENDERS)
def test_recommend_many_equals_recommend_for_each_distinct_user(model, fitted):
    users = ["u2", "unknown user", "u1"]
    rankings = [fitted.recommend(user, 3).assign(user=user) for user in users]
    expected = pd.concat(rankings, ignore_index=True)[["user", *fitted.recommend("u1")]]
    pd.testing.assert_frame_equal(fitted.recommend_many([*users, "u2"], 3), expected)


@parametrize_model(RECOMMENDERS)
def test_recommend_many_keeps_its_columns_without_users(model, fitted):
    recommendations = fitted.recommend_many([])
    assert recommendations.empty
    assert list(recommendations) == list(fitted.recommend_many(["u1"]))
