"""Data sets and their splits, loaded once in each worker process."""

import hashlib
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd

from replicate.data.splitting import select_earliest, split
from replicate.datasets.download import fetch_dataset
from replicate.datasets.loading import SIMULATORS, is_file_name, load_reviews
from replicate.datasets.registry import get_dataset_source
from replicate.io.reviews import expand_paths
from replicate.text.tokenization import tokenize

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
#: A function from (reviews, seed) to the training, validation and test rows.
SplitFunction: TypeAlias = Callable[[pd.DataFrame, int], tuple[pd.DataFrame, ...]]

#: The fraction of a chronological split's rows that precede its test rows. The next split uses only those.
PRE_TEST_FRACTION = 0.9
_CACHE_LOCK = threading.Lock()


class DatasetSpec(NamedTuple):
    """The arguments from which a worker process loads a data set."""

    source: str | tuple[Path, ...] | pd.DataFrame  #: a data set's name, file paths or a table
    language: str | None  #: the language to tokenize in, or None for raw text
    digest: str = ""  #: the hashes of the files, so that a changed file invalidates cached results
    read_options: tuple[tuple[str, object], ...] = ()  #: keyword arguments of `read_reviews`


@dataclass(frozen=True)
class SplitSpec:
    """One of the repeated splits of a data set."""

    seed: int
    index: int  #: the split's index in the comparison, which sets the end of a chronological split
    by: str | SplitFunction
    drop_cold: bool

    def split_reviews(self, reviews: pd.DataFrame) -> tuple[pd.DataFrame, ...]:
        """Return the training, validation and test rows of `reviews`."""
        if callable(self.by):
            return self.by(reviews, self.seed)
        if self.by == "time":
            reviews = select_earliest(reviews, PRE_TEST_FRACTION**self.index)
        return split(reviews, self.seed, by=self.by, drop_cold=self.drop_cold)


def describe_source(
    source: Source, language: str | None, reading: Mapping[str, object] | None = None
) -> DatasetSpec:
    """Build the `DatasetSpec` of a table, a data set's name or a path. `reading` holds the read options."""
    if isinstance(source, pd.DataFrame):
        if language and "text" in source:
            source = tokenize(source, language)
        return DatasetSpec(source, language)

    name = os.fspath(source)
    if name in SIMULATORS:
        return DatasetSpec(name, language)

    read_options = tuple((reading or {}).items())
    if is_file_name(name):
        paths = tuple(Path(path).resolve() for path in expand_paths(name))
        return DatasetSpec(paths, language, "".join(map(_hash_file, paths)), read_options)
    downloaded_path = fetch_dataset(get_dataset_source(name))
    return DatasetSpec(name, language, _hash_file(downloaded_path), read_options)


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=1)
def _load_dataset(dataset: DatasetSpec) -> pd.DataFrame:
    _load_split.cache_clear()  # release the previous data set's rows before reading the next
    return load_reviews(dataset.source, tokenize=dataset.language, **dict(dataset.read_options))


@lru_cache(maxsize=1)
def _load_split(dataset: DatasetSpec, split_spec: SplitSpec) -> tuple[pd.DataFrame, ...]:
    return split_spec.split_reviews(_load_dataset(dataset))


def load_cached_dataset(dataset: DatasetSpec) -> pd.DataFrame:
    """Return the data set's table. Each process caches the last one that it loaded."""
    with _CACHE_LOCK:
        if isinstance(dataset.source, pd.DataFrame):
            return dataset.source
        return _load_dataset(dataset)


def load_cached_split(dataset: DatasetSpec, split_spec: SplitSpec) -> tuple[pd.DataFrame, ...]:
    """Return the training, validation and test rows. Each process caches the last split that it loaded."""
    with _CACHE_LOCK:
        if isinstance(dataset.source, pd.DataFrame):
            return split_spec.split_reviews(dataset.source)
        return _load_split(dataset, split_spec)
