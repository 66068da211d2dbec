"""Pretrained encoders: loading, vectors, and a saved model's reference to them."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

import replicate as rp
from replicate.models.aspects.encoders import load_encoder, locate_encoder_file

ENCODER_FILES = {
    "Xenova/all-MiniLM-L6-v2": ["tokenizer.json", "onnx/model.onnx"],
    "minishlab/potion-base-8M": ["tokenizer.json", "model.safetensors", "config.json"],
}
STATIC_ENCODER = "minishlab/potion-base-8M"
SEEDS = {"noise": ["noise"], "dirt": ["dirty"]}


@pytest.fixture(scope="module", autouse=True)
def _require_encoders():
    """CI must have the encoders. Elsewhere the tests are skipped without the extra or the network."""
    try:
        for name in ENCODER_FILES:
            load_encoder(name)
    except ValueError as error:
        if os.environ.get("REPLICATE_REQUIRE_ENCODER"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def hotels():
    return rp.simulate_hotels(250)[0]


def copy_encoder(name, directory):
    (directory / "onnx").mkdir(parents=True)
    for file_name in ENCODER_FILES[name]:
        shutil.copy(locate_encoder_file(name, file_name), directory / file_name)


@pytest.mark.parametrize("name", ENCODER_FILES)
def test_load_encoder_gives_the_same_vectors_by_name_and_directory(name, tmp_path):
    texts = ["The room was noisy.", "We could hear loud traffic all night.", "Tasty eggs.", "long " * 999]
    vectors = load_encoder(name).encode_texts(texts)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    copy_encoder(name, tmp_path)
    np.testing.assert_allclose(load_encoder(str(tmp_path)).encode_texts(texts[1:2]), vectors[1:2], atol=1e-5)
    assert load_encoder(name).encode_texts([]).shape == (0, vectors.shape[1])


@pytest.mark.parametrize("name", ENCODER_FILES)
def test_mentions_with_encoder_handles_unseen_words(name, hotels):
    model = rp.Aspects(SEEDS, encoder=name).fit(hotels)
    mentions = model.mentions(pd.DataFrame({"text": ["Horrible sirens and shouting kept us awake."]}))
    assert mentions["aspect"].tolist() == ["noise"]
    assert mentions["sentiment"].item() < 0


def test_load_encoder_rejects_directory_without_model(tmp_path):
    with pytest.raises(ValueError, match="must be a directory or a Hugging Face model"):
        load_encoder(str(tmp_path))


def test_load_encoder_downloads_nothing_offline(monkeypatch, tmp_path):
    monkeypatch.setenv("REPLICATE_OFFLINE", "1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("A connection was opened."))
    with pytest.raises(ValueError, match="REPLICATE_OFFLINE is set"):
        load_encoder(STATIC_ENCODER)


def test_saved_model_finds_relative_encoder_and_detects_changes(hotels, tmp_path, monkeypatch):
    copy_encoder(STATIC_ENCODER, tmp_path / "encoder")
    monkeypatch.chdir(tmp_path)
    model = rp.Aspects(SEEDS, encoder="encoder")
    expected = model.fit_read(hotels).sentiments
    model.save("model.npz")
    monkeypatch.chdir(tmp_path.parent)
    pd.testing.assert_frame_equal(rp.load_model(tmp_path / "model.npz").transform(hotels), expected)

    weights_path = tmp_path / "encoder" / "model.safetensors"
    weights_path.write_bytes(weights_path.read_bytes()[:-4] + bytes(4))
    with pytest.raises(ValueError, match="have changed since the fit"):
        rp.load_model(tmp_path / "model.npz").transform(hotels)
