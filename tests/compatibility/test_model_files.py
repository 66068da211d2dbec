"""Model files that earlier releases saved must load and give the outputs that those releases gave.

The fixtures were fitted on simulated data. They represent users' files, so never regenerate them.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from compatibility.model_outputs import build_calls, compute_output, read_json, save_model

import replicate as rp

FIXTURES = Path(__file__).parent / "fixtures"
COLLIDING_IDS = "format1/Biases-colliding-ids"  # has both the users "2" and "2.0", and a test of its own
FIXTURE_NAMES = sorted(
    {f"{path.parent.name}/{path.stem}" for path in FIXTURES.glob("format*/*.npz")} - {COLLIDING_IDS}
)
TOLERANCE = 1e-7
ENCODER_TOLERANCE = 1e-4  # ONNX Runtime computes in float32, with kernels that depend on the CPU

FORMAT_1_CLASSES = {
    *("Offset", "Baseline", "Biases", "LFM", "LDAFirst", "LDALFM", "StarsFromText"),
    *("ReviewVectorizer", "LDA", "BinomialRidge", "JBNMF", "ConstrainedJBNMF"),
}
FORMAT_2_CLASSES = FORMAT_1_CLASSES | {"Popularity", "EASE", "ChoiceLDALFM", "Ranker", "WordRidge", "Aspects"}
FORMAT_2_RESPONSES = {"rating", "binomial", "ordinal", "count", "continuous"}

#: Recorded outputs that are not compared, each because of a change that CHANGELOG.md documents.
CHANGED_OUTPUTS = {
    # Since 0.2.0, the id "135.0" is "135".
    "format1/LFM-decimal-user-ids": {"users_"},
    "format1/Biases-decimal-item-ids": {
        *("items_", "recommend(known user)", "recommend(unknown user)", "recommend(ratings)")
    },
}


def assert_json_close(actual, expected, tolerance, location):
    """Compare floats within `tolerance`, and all other values, keys and lengths exactly."""
    message = f"{location} is {actual!r}, expected {expected!r}"
    if isinstance(expected, dict):
        assert isinstance(actual, dict), message
        assert actual.keys() == expected.keys(), f"{location} has other keys"
        for key in expected:
            assert_json_close(actual[key], expected[key], tolerance, f"{location}[{key!r}]")
    elif isinstance(expected, list):
        assert isinstance(actual, list), message
        assert len(actual) == len(expected), message
        for index, item in enumerate(expected):
            assert_json_close(actual[index], item, tolerance, f"{location}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=tolerance, abs=tolerance), message
    else:
        assert actual == expected, message


def assert_recorded_outputs(model, fixture_name):
    path = FIXTURES / f"{fixture_name}.json"
    record = read_json(path)
    metadata = record.pop("metadata")
    calls = build_calls(read_json(path.with_name("inputs.json"))[metadata["dataset"]])
    tolerance = ENCODER_TOLERANCE if uses_encoder(fixture_name) else TOLERANCE
    assert isinstance(model, getattr(rp, metadata["class"]))
    for name, expected in record.items():
        if name in CHANGED_OUTPUTS.get(fixture_name, ()):
            continue
        actual = compute_output(model, name, calls)
        if name == "get_params":  # a later release may add parameters
            actual = {key: value for key, value in actual.items() if key in expected}
        assert_json_close(actual, expected, tolerance, name)


def uses_encoder(fixture_name):
    return bool(read_json(FIXTURES / f"{fixture_name}.json")["get_params"].get("encoder"))


def read_records(directory_name):
    return [read_json(path.with_suffix(".json")) for path in (FIXTURES / directory_name).glob("*.npz")]


@pytest.fixture(params=FIXTURE_NAMES)
def fixture_name(request):
    if uses_encoder(request.param):
        request.getfixturevalue("encoder")
    return request.param


def test_load_model_gives_the_recorded_outputs(fixture_name):
    assert_recorded_outputs(rp.load_model(FIXTURES / f"{fixture_name}.npz"), fixture_name)


def test_save_preserves_the_recorded_outputs(fixture_name, tmp_path):
    path = tmp_path / "model.npz"
    save_model(rp.load_model(FIXTURES / f"{fixture_name}.npz"), path)
    assert_recorded_outputs(rp.load_model(path), fixture_name)


def test_colliding_ids_leave_the_other_ids_known():
    model = rp.load_model(FIXTURES / f"{COLLIDING_IDS}.npz")
    record = read_json(FIXTURES / f"{COLLIDING_IDS}.json")
    weights = {name: np.array(values) for name, values in record["weights_"].items()}
    rows = pd.DataFrame({"user": record["users_"], "item": record["items_"][0]})
    expected = pd.Series(weights["alpha"] + weights["b_u"] + weights["b_i"][0], record["users_"])
    expected["2.0"] = expected["2"]  # since 0.2.0, these are one id
    np.testing.assert_allclose(model.predict(rows), expected.clip(1, 5), atol=TOLERANCE)


def test_format_1_fixtures_cover_every_class():
    assert {record["metadata"]["class"] for record in read_records("format1")} == FORMAT_1_CLASSES


def test_format_2_fixtures_cover_every_class_and_response():
    records = read_records("format2")
    assert {record["metadata"]["class"] for record in records} == FORMAT_2_CLASSES
    for class_name in ("BinomialRidge", "JBNMF", "ConstrainedJBNMF"):
        parameters = [record["get_params"] for record in records if record["metadata"]["class"] == class_name]
        assert {values["response"] for values in parameters} == FORMAT_2_RESPONSES, class_name


@pytest.mark.parametrize("name", ["StarsFromText", "LDALFM", "ConstrainedJBNMF"])
def test_format_1_files_open_and_predict_as_when_saved(name):
    model = rp.load_model(FIXTURES / f"format1-{name}.npz")
    rows = pd.read_csv(FIXTURES / "format1-expected.csv")
    np.testing.assert_allclose(model.predict(rows), rows[name], atol=1e-6)
    assert len(model.explain(rows)) == len(rows)
    assert not hasattr(model, "topics") or model.topics()["words"].map(len).min() > 0
    assert (
        not hasattr(model, "recommend")
        or len(model.recommend("u1", 3)) == len(model.recommend(n=3, ratings={"i1": 5})) == 3
    )


def test_format_2_files_open_and_answer_as_when_saved():
    ranker = rp.load_model(FIXTURES / "format2-Ranker.npz")
    expected = pd.read_csv(FIXTURES / "format2-lists.csv")
    pd.testing.assert_frame_equal(ranker.recommend_many(["u1", "new"], 3), expected)
    reader = rp.load_model(FIXTURES / "format2-Aspects.npz")
    rows = pd.read_csv(FIXTURES / "format2-mentions.csv")
    pd.testing.assert_frame_equal(reader.mentions(pd.DataFrame({"text": rows["quote"]})), rows)
