"""Validation of a model's fitted attributes against the schema of its class."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from replicate.models.registry import MODELS
from replicate.models.schema import Array, Estimator, Record, SparseMatrix, Spec, Strings


def validate_model(model: object) -> None:
    """Raise a ValueError that names the first fitted attribute that is missing or has the wrong form."""
    class_name = type(model).__name__
    schema = MODELS[class_name].schema
    declared_names = {*schema.required, *schema.optional}
    # A user's own attributes are saved with the model, and no method reads them.
    attributes = {name: value for name, value in vars(model).items() if name in declared_names}
    _validate_record(attributes, schema, class_name, sizes={})


def _validate_value(value: object, spec: Spec, path: str, sizes: dict[str, int]) -> None:
    """Check one value. `path` names it in errors, and `sizes` holds the dimensions seen so far."""
    alternatives = spec if isinstance(spec, tuple) else (spec,)
    match next((alternative for alternative in alternatives if _has_type(value, alternative)), None):
        case None:
            raise ValueError(f"{path} must be {spec}; got {type(value).__name__}")
        case Array(shape=shape) | SparseMatrix(shape=shape) | Strings(shape=shape):
            _validate_shape(value, shape.split(), path, sizes)
        case Record() as record if isinstance(value, dict):
            _validate_record(value, record, path, sizes)
        case Estimator():
            validate_model(value)


def _has_type(value: object, spec: Spec) -> bool:
    match spec:
        case Array(kind=kind):
            return isinstance(value, np.ndarray) and value.dtype.kind == kind
        case SparseMatrix():
            return isinstance(value, sparse.csr_array)
        case Strings():
            return isinstance(value, list | pd.Index)
        case Estimator():
            return isinstance(value, BaseEstimator)
        case Record():
            return isinstance(value, dict)
    return isinstance(spec, type) and isinstance(value, Real if spec is float else spec)


def _validate_shape(value: object, dimensions: list[str], path: str, sizes: dict[str, int]) -> None:
    shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", ())
    if len(shape) != len(dimensions):
        raise ValueError(f"{path} must have the dimensions {dimensions}; got shape {shape}")
    for dimension, size in zip(dimensions, shape, strict=True):
        expected_size = sizes.setdefault(dimension, size)
        if size != expected_size:
            raise ValueError(f"{path} must have {expected_size} {dimension}; got shape {shape}")


def _validate_record(values: Mapping[str, object], record: Record, path: str, sizes: dict[str, int]) -> None:
    specs = {**record.required, **record.optional}
    if missing_names := [name for name in record.required if name not in values]:
        raise ValueError(f"{path} lacks {missing_names}")
    if unknown_names := [name for name in values if name not in specs]:
        raise ValueError(f"{path} has the unknown keys {unknown_names}")
    for name, value in values.items():
        _validate_value(value, specs[name], f"{path}.{name}", sizes)
