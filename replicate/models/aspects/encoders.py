"""Pretrained text encoders that need no PyTorch: static token vectors (model2vec) and ONNX transformers."""

import hashlib
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from replicate.datasets.download import is_offline
from replicate.utils.progress import track_progress

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

BATCH_SIZE = 64  # texts in one call of an ONNX model
MAX_TOKENS = 128  # of a text; the rest are ignored
TOKENIZER_FILE = "tokenizer.json"
ONNX_FILE = "onnx/model.onnx"
STATIC_FILE = "model.safetensors"
CONFIG_FILE = "config.json"


class Encoder(NamedTuple):
    """A loaded encoder."""

    source: str  # an absolute directory, or a name on Hugging Face
    digest: str  # the SHA-256 of its tokenizer and weights
    sum_token_vectors: Callable[[list[str]], np.ndarray]

    def encode_texts(self, texts: list[str]) -> np.ndarray:
        """Return each text's mean token vector, scaled to unit length."""
        text_indices, distinct_texts = pd.factorize(np.array(["", *texts], object), sort=True)
        # The extra "" gives the result for an empty list its width.
        return normalize(self.sum_token_vectors(distinct_texts.tolist()))[text_indices[1:]]


def locate_encoder_file(source: str, file_name: str) -> Path:
    """Return the local path of one of an encoder's files, after downloading it if necessary and allowed."""
    from huggingface_hub import hf_hub_download

    if Path(source).is_absolute():
        return Path(source, file_name)
    return Path(hf_hub_download(source, file_name, local_files_only=is_offline()))


def _is_static_model(source: str) -> bool:
    """Return whether the model's configuration names model2vec. An ONNX model needs no configuration."""
    try:
        configuration = locate_encoder_file(source, CONFIG_FILE).read_text("utf-8")
    except OSError:
        return False
    return "model2vec" in configuration or "apply_pca" in configuration


def _encode_static(token_ids: list[list[int]], tensors: dict[str, np.ndarray]) -> np.ndarray:
    """Sum each text's token vectors. A quantized vocabulary has a `mapping` to vectors, and `weights`."""
    ids = np.fromiter(chain.from_iterable(token_ids), np.int64)
    weights = tensors["weights"][ids] if "weights" in tensors else np.ones(len(ids))
    columns = tensors["mapping"][ids] if "mapping" in tensors else ids
    offsets = np.cumsum([0, *map(len, token_ids)])
    shape = (len(token_ids), len(tensors["embeddings"]))
    return sparse.csr_array((weights.astype(np.float32), columns, offsets), shape) @ tensors["embeddings"]


def _encode_onnx(token_ids: list[list[int]], session: "InferenceSession") -> np.ndarray:
    """Sum each text's output vectors. A batch has texts of one length, so that none needs padding."""
    order = sorted(range(len(token_ids)), key=lambda index: len(token_ids[index]))
    groups = [list(group) for _, group in groupby(order, lambda index: len(token_ids[index]))]
    batches = [
        group[start : start + BATCH_SIZE] for group in groups for start in range(0, len(group), BATCH_SIZE)
    ]
    sums = []
    for batch in track_progress(batches, "Encoding"):
        ids = np.array([token_ids[index] for index in batch], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        outputs = session.run(None, {node.name: inputs[node.name] for node in session.get_inputs()})
        sums.append(outputs[0].sum(axis=1))
    return np.concatenate(sums)[np.argsort(order)]


@lru_cache(2)
def _build_encoder(source: str, paths: tuple[Path, Path], versions: tuple[tuple[int, int], ...]) -> Encoder:
    """Load the tokenizer and the weights at `paths`. `versions` only invalidates the cache."""
    from onnxruntime import InferenceSession
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer, Truncation

    tokenizer_path, weights_path = paths
    is_static = weights_path.name == STATIC_FILE
    if is_static:
        tensors = load_file(weights_path)
        tensors["embeddings"] = tensors["embeddings"].astype(np.float32)
        sum_vectors = partial(_encode_static, tensors=tensors)
    else:
        session = InferenceSession(weights_path, providers=["CPUExecutionProvider"])
        sum_vectors = partial(_encode_onnx, session=session)
    tokenizer = Tokenizer.from_file(str(tokenizer_path))
    tokenizer.padding = None
    tokenizer.truncation = Truncation(MAX_TOKENS)
    tokenize = partial(tokenizer.compile().encode, add_special_tokens=not is_static)

    def sum_token_vectors(texts: list[str]) -> np.ndarray:
        return sum_vectors([tokenize(text).ids for text in texts])

    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
    return Encoder(source, digest, sum_token_vectors)


def load_encoder(name: str) -> Encoder:
    """Load the encoder in the directory `name`, or else the Hugging Face model of that name."""
    source = str(Path(name).resolve()) if Path(name).is_dir() else name
    try:
        weights_file = STATIC_FILE if _is_static_model(source) else ONNX_FILE
        paths = (locate_encoder_file(source, TOKENIZER_FILE), locate_encoder_file(source, weights_file))
        versions = tuple((path.stat().st_mtime_ns, path.stat().st_size) for path in paths)
        return _build_encoder(source, paths, versions)
    except ImportError as error:
        raise ValueError(f'An encoder requires {error.name}. Run: pip install -e ".[encoder]"') from None
    except Exception as error:  # the libraries share no narrower exception class
        offline_note = " REPLICATE_OFFLINE is set, so nothing was downloaded." if is_offline() else ""
        raise ValueError(
            f"Cannot load the encoder {name!r}. It must be a directory or a Hugging Face model: a model2vec "
            f"model, such as minishlab/potion-base-8M, or {TOKENIZER_FILE} with {ONNX_FILE}, such as "
            f"Xenova/all-MiniLM-L6-v2.{offline_note} ({error})"
        ) from None


def reload_encoder(source: str, expected_digest: str) -> Encoder:
    """Load a fitted model's encoder, and check that it is unchanged. An empty digest is not checked."""
    encoder = load_encoder(source)
    if expected_digest and encoder.digest != expected_digest:
        raise ValueError(
            f"The files of the encoder {source!r} have changed since the fit: their SHA-256 is "
            f"{encoder.digest}, not {expected_digest}. Restore them, or fit the model again."
        )
    return encoder
