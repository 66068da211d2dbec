"""The types in which a model's fitted attributes are declared. `validation` checks values against them."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Array:
    """A NumPy array. `kind` is a `dtype.kind`, and `shape` names each dimension, separated by spaces.

    Dimensions with one name must have one size throughout a model.
    """

    kind: str
    shape: str


@dataclass(frozen=True)
class SparseMatrix:
    """A CSR array, with a `shape` as in `Array`."""

    shape: str


@dataclass(frozen=True)
class Strings:
    """A list or an index of strings, whose length is the dimension that `shape` names."""

    shape: str


@dataclass(frozen=True)
class Estimator:
    """A fitted model of any registered class."""


@dataclass(frozen=True)
class Record:
    """A dict with all the `required` keys, any of the `optional` keys, and no other."""

    required: Mapping[str, "Spec"] = field(default_factory=dict)
    optional: Mapping[str, "Spec"] = field(default_factory=dict)


#: A Python type stands for its instances, and a tuple for any one of its members.
Spec = Array | SparseMatrix | Strings | Estimator | Record | type | tuple["Spec", ...]
