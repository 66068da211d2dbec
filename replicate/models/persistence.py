"""The model file: a NumPy archive of plain arrays with one JSON header, and no pickle."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

import replicate
from replicate.models.migrations import CURRENT_FORMAT, migrate_content
from replicate.models.registry import MODELS, get_model_class
from replicate.models.validation import validate_model
from replicate.utils.filesystem import write_atomically

MAX_COMPRESSION_RATIO = 20  # `save_model` does not compress, so this refuses no file that it wrote
JSON_FLOAT_DIGITS = 15  # the most that pandas writes


def _serialize_model(model: BaseEstimator, arrays: dict[str, Any]) -> dict[str, Any]:
    class_name = type(model).__name__
    if class_name not in MODELS or get_model_class(class_name) is not type(model):
        raise ValueError(f"Only this package's own model classes can be saved; got {class_name}.")
    attributes = {name: value for name, value in vars(model).items() if name.endswith("_")}
    return {
        "model": class_name,
        "params": _serialize_value(model.get_params(deep=False), arrays),
        "fitted": _serialize_value(attributes, arrays),
    }


def _serialize_value(value: Any, arrays: dict[str, Any]) -> Any:
    """Describe `value` in JSON, and add its numeric arrays to `arrays`."""
    match value:
        case BaseEstimator():
            return _serialize_model(value, arrays)
        case np.ndarray():
            name = f"array{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        case sparse.csr_array():
            parts = _serialize_value((value.data, value.indices, value.indptr), arrays)
            return {"sparse": parts, "shape": [int(size) for size in value.shape]}
        case pd.Index():
            return {"ids": value.tolist()}
        case pd.DataFrame():
            table = value.to_json(orient="split", double_precision=JSON_FLOAT_DIGITS, date_format="iso")
            return {"table": json.loads(table)}
        case dict():
            return {"dict": {key: _serialize_value(item, arrays) for key, item in value.items()}}
        case tuple():
            return {"tuple": [_serialize_value(item, arrays) for item in value]}
        case np.generic():
            return value.item()
    return value


def _deserialize_value(content: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `_serialize_value`."""
    match content:
        case {"model": class_name, "params": params, "fitted": attributes}:
            model = get_model_class(class_name)(**_deserialize_value(params, arrays))
            vars(model).update(_deserialize_value(attributes, arrays))
            return model
        case {"array": name}:
            return arrays[name]
        case {"sparse": parts, "shape": shape}:
            matrix = sparse.csr_array(_deserialize_value(parts, arrays), tuple(shape))
            matrix.check_format()
            return matrix
        case {"ids": ids}:
            return pd.Index(ids, dtype="str")
        case {"table": table}:
            return pd.DataFrame(**table)
        case {"dict": items}:
            return {key: _deserialize_value(item, arrays) for key, item in items.items()}
        case {"tuple": items}:
            return tuple(_deserialize_value(item, arrays) for item in items)
    return content


def save_model(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to `path`, atomically. A model that `load_model` would refuse is not written."""
    arrays: dict[str, Any] = {}
    content = _serialize_model(model, arrays)
    validate_model(model)
    header = {"format": CURRENT_FORMAT, "version": replicate.__version__, "content": content}
    header_bytes = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, header=header_bytes, allow_pickle=False, **arrays)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Open a model file that this or any earlier release saved.

    Parameters
    ----------
    path
        A file written by a model's `save`, or by `replicate fit`.

    Returns
    -------
    estimator
        The fitted model, of the class that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, does not match its class's schema, or has a newer format.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate(60, 150, 8)
    >>> rp.Biases(reg_user=5).fit(reviews).save("model.npz")
    >>> rp.load_model("model.npz")
    Biases(reg_user=5)
    """
    with open(path, "rb") as file:
        try:
            archive: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
            content_size = sum(member.file_size for member in archive.zip.infolist())
            if content_size > MAX_COMPRESSION_RATIO * os.path.getsize(path):
                raise ValueError(f"it is compressed more than {MAX_COMPRESSION_RATIO} times")
            header = json.loads(archive["header"].tobytes())
            if header["format"] <= CURRENT_FORMAT:
                migrate_content(header["content"], header["format"])
                model = _deserialize_value(header["content"], archive)
                validate_model(model)
                return model
        except Exception as error:  # zipfile, zlib, NumPy and json share no narrower exception class
            raise ValueError(f"{path} is damaged, or is not a replicate model ({error}).") from None
    raise ValueError(
        f"{path} has format {header['format']}, and this version reads up to {CURRENT_FORMAT}. "
        "Upgrade replicate."
    )
