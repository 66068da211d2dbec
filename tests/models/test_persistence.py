"""Saving, loading and validating model files. Released files are tested in tests/compatibility."""

import json
from pathlib import Path

import numpy as np
import pytest

import replicate as rp
from replicate.models.migrations import CURRENT_FORMAT
from replicate.models.registry import MODELS, get_model_class

FIXTURES = Path(__file__).parents[1] / "compatibility" / "fixtures"


@pytest.fixture
def model_path(reviews, tmp_path):
    path = tmp_path / "model.npz"
    rp.Biases().fit(reviews).save(path)
    return path


def read_archive(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").tobytes()), arrays


def write_archive(path, header, arrays):
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: data[:400] + b"??" + data[402:], lambda _: b""],
    ids=["truncated", "corrupted", "empty"],
)
def test_load_model_rejects_damaged_file(model_path, damage):
    model_path.write_bytes(damage(model_path.read_bytes()))
    with pytest.raises(ValueError, match="damaged"):
        rp.load_model(model_path)


def test_load_model_rejects_newer_format(model_path):
    header, arrays = read_archive(model_path)
    write_archive(model_path, header | {"format": CURRENT_FORMAT + 1}, arrays)
    with pytest.raises(ValueError, match="Upgrade"):
        rp.load_model(model_path)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ({"array": "objects"}, "allow_pickle=False"),
        ({"model": "load_dataset", "params": {"dict": {}}, "fitted": {"dict": {}}}, "got 'load_dataset'"),
    ],
)
def test_load_model_rejects_pickles_and_functions(model_path, content, reason):
    write_archive(model_path, {"format": CURRENT_FORMAT, "content": content}, {"objects": np.array([{}])})
    with pytest.raises(ValueError, match=reason):
        rp.load_model(model_path)


def test_load_model_rejects_highly_compressed_archive(model_path):
    np.savez_compressed(model_path, header=np.zeros(10**7, np.uint8))
    with pytest.raises(ValueError, match="compressed more than"):
        rp.load_model(model_path)


@pytest.mark.parametrize(
    ("fixture_name", "key", "reason"),
    [
        ("BinomialRidge-count", "response_", r"BinomialRidge lacks \['response_'\]"),
        ("BinomialRidge-count", "dispersion", "distribution_params_ has the unknown keys"),
        ("Ranker", "stars given", r"evidence_\.items has the unknown keys"),
        ("StarsFromText-LDALFM", "psi", r"LDALFM\.weights_ lacks \['psi'\]"),
    ],
)
def test_load_model_rejects_renamed_key(model_path, fixture_name, key, reason):
    rp.load_model(FIXTURES / "format2" / f"{fixture_name}.npz").save(model_path)
    header, arrays = read_archive(model_path)
    write_archive(model_path, json.loads(json.dumps(header).replace(f'"{key}"', '"renamed_"')), arrays)
    with pytest.raises(ValueError, match=reason):
        rp.load_model(model_path)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda biases: biases[:-1], "b_u must have 60 users"),
        (lambda biases: biases[:, None], "b_u must have the dimensions"),
        (lambda biases: biases.astype(int), "b_u must be Array"),
    ],
)
def test_load_model_rejects_array_of_wrong_shape_or_type(model_path, change, reason):
    header, arrays = read_archive(model_path)
    name = header["content"]["fitted"]["dict"]["weights_"]["dict"]["b_u"]["array"]
    write_archive(model_path, header, arrays | {name: change(arrays[name])})
    with pytest.raises(ValueError, match=reason):
        rp.load_model(model_path)


def test_load_model_migrates_format_1_content_in_format_2_file(model_path):
    original_path = FIXTURES / "format1" / "BinomialRidge.npz"
    header, arrays = read_archive(original_path)
    write_archive(model_path, header | {"format": 2}, arrays)
    assert rp.load_model(model_path).response_ == "binomial"


def test_save_keeps_user_attributes(reviews, model_path):
    model = rp.Biases().fit(reviews)
    model.note_ = "trained in May"
    model.save(model_path)
    assert rp.load_model(model_path).note_ == "trained in May"


def test_save_rejects_model_that_does_not_match_schema(reviews, model_path):
    model = rp.Biases().fit(reviews)
    del model.penalties_
    with pytest.raises(ValueError, match="penalties_"):
        model.save(model_path)


def test_save_keeps_earlier_file_on_failure(reviews, model_path, monkeypatch):
    def fail_midway(file, **_):
        file.write(b"half")
        raise OSError("disk full")

    earlier_bytes = model_path.read_bytes()
    monkeypatch.setattr(np, "savez", fail_midway)
    with pytest.raises(OSError, match="disk full"):
        rp.Offset().fit(reviews).save(model_path)
    assert model_path.read_bytes() == earlier_bytes
    assert list(model_path.parent.iterdir()) == [model_path]


@pytest.mark.parametrize("name", MODELS)
def test_schema_declares_every_fitted_attribute(reviews, name):
    table = rp.simulate_hotels(300)[0] if name == "Aspects" else reviews
    model = get_model_class(name)().fit(table)
    schema = MODELS[name].schema
    assert {key for key in vars(model) if key.endswith("_")} == {*schema.required, *schema.optional}


def test_registry_lists_every_exported_model():
    abstract_names = {"BaseReviewEstimator", "BaseRatingRegressor", "Recommender", "TextRater"}
    exported_names = {name for name in rp.__all__ if hasattr(getattr(rp, name), "fit")}
    assert exported_names - abstract_names == set(MODELS)
