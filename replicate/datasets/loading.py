"""Loading of public data sets by name, with a Parquet cache of the parsed tables."""

import io
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from replicate.data.cells import to_text
from replicate.data.identifiers import normalize_ids
from replicate.datasets.cebab import read_cebab
from replicate.datasets.download import fetch_dataset, get_cache_directory, resolve_dataset_path, verify_file
from replicate.datasets.oats import read_oats
from replicate.datasets.registry import CEBAB_FILE, LARA_FILE, DatasetSource, get_dataset_source
from replicate.datasets.simulate import simulate
from replicate.datasets.simulate_hotels import simulate_hotels
from replicate.datasets.tripadvisor import sample_like_kaggle, select_named_authors, select_repeat_authors
from replicate.io import lara
from replicate.io.columns import ReadOptions
from replicate.io.files import open_parts, read_tables
from replicate.io.reviews import Paths, read_reviews
from replicate.text import tokenization
from replicate.utils.filesystem import write_atomically

PACKAGE_DIRECTORY = Path(__file__).parents[1]
#: The subpackages whose code determines a parsed table, and so is part of the Parquet cache's key.
PARSING_SUBPACKAGES = ("datasets", "io", "data", "text")

#: Each simulator returns the reviews and their ground truth.
SIMULATORS: dict[str, Callable[[], tuple[pd.DataFrame, object]]] = {
    "simulated": partial(simulate, n_users=400, n_items=1500, ratings_per_item=6, opinions=0.2),
    "simulated/hotels": simulate_hotels,
}
_SUBSET_SELECTORS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "tripadvisor/sample-20k": sample_like_kaggle,
    "tripadvisor/named-authors": select_named_authors,
    "tripadvisor/repeat-authors": select_repeat_authors,
    "tripadvisor/kaggle-first-2561": lambda table: table.head(2561),  # the file may be the complete one
}
_DATASET_NAME_PATTERN = r"simulated(/hotels)?|cebab|(amazon\d*|tripadvisor|ratings|oats)/[\w-]+"
#: The column for each metadata field. The 2023 release has `parent_asin` and `store`.
_METADATA_COLUMNS = {
    "asin": "item",
    "parent_asin": "item",
    "brand": "brand",
    "store": "brand",
    "price": "price",
}
_PRICE_PATTERN = r"^\$?(\d+\.?\d*)$"


@cache
def hash_source_code(*subpackages: str) -> str:
    """Hash the source and word lists of `subpackages`, or with none of the whole package, for a cache key."""
    directories = [PACKAGE_DIRECTORY / subpackage for subpackage in subpackages] or [PACKAGE_DIRECTORY]
    paths = []
    for directory in directories:
        if not (directory / "__init__.py").is_file():
            raise FileNotFoundError(f"Cannot hash the source code in {directory}: it is not a package.")
        paths += sorted([*directory.rglob("*.py"), *directory.rglob("*.toml")])
    return joblib.hash([path.read_bytes() for path in paths])


def _verify_local_file(source: DatasetSource, path: Path) -> None:
    """Call `verify_file`, and add the remedy to its error."""
    try:
        verify_file(source, path)
    except ValueError as error:
        raise ValueError(f"{error}. Replace or delete {path}.") from None


def _parse_file(source: DatasetSource, path: Path) -> pd.DataFrame:
    if source.file == LARA_FILE:
        return lara.read_lara(lara.read_hotel_files(path.open("rb")))
    if source.file == CEBAB_FILE:
        return read_cebab(path)
    if source.file.startswith("oats/"):
        return read_oats(path)
    return read_reviews(path)


def _format_cache_file_name(cache_key: str, content: bytes) -> str:
    """Return a Parquet file's name, which includes the checksum of its content."""
    return f"{cache_key}-{zlib.crc32(content)}.parquet"


def _read_cached_table(cache_directory: Path, cache_key: str) -> pd.DataFrame | None:
    """Return the table cached under `cache_key`, or None if it is missing or fails its checksum."""
    for path in cache_directory.glob(f"{cache_key}-*.parquet"):
        with suppress(OSError):
            content = path.read_bytes()
            if path.name == _format_cache_file_name(cache_key, content):
                table = pd.read_parquet(io.BytesIO(content))
                table.attrs["scale"] = tuple(table.attrs["scale"])  # Parquet stores it as a list
                return table
    return None


def _write_cached_table(cache_directory: Path, cache_key: str, table: pd.DataFrame) -> None:
    """Cache `table` under `cache_key`, and delete the directory's other entries."""
    cache_directory.mkdir(parents=True, exist_ok=True)
    for stale_path in cache_directory.glob("*.parquet"):
        stale_path.unlink()
    content = table.to_parquet()
    with write_atomically(cache_directory / _format_cache_file_name(cache_key, content)) as temporary_path:
        temporary_path.write_bytes(content)


def _load_table(source: DatasetSource, path: Path) -> pd.DataFrame:
    """Verify and parse a file, unless the cache has the table that the same code parsed from it."""
    file_status = path.stat()
    source_hash = hash_source_code(*PARSING_SUBPACKAGES)
    cache_key = joblib.hash((str(path.resolve()), file_status.st_size, file_status.st_mtime_ns, source_hash))
    cache_directory = get_cache_directory() / "parquet" / source.file
    table = _read_cached_table(cache_directory, cache_key)
    if table is None:
        _verify_local_file(source, path)
        table = _parse_file(source, path)
        with suppress(OSError):  # a read-only cache only costs time
            _write_cached_table(cache_directory, cache_key, table)
    return table


def load_dataset(name: str, *, tokenize: str | None = None) -> pd.DataFrame:
    """Load a public or simulated data set by name.

    The file is looked up in the directory REPLICATE_DATA, then in the user's cache, and is otherwise
    downloaded, unless REPLICATE_OFFLINE is set.

    Parameters
    ----------
    name
        "simulated", "simulated/hotels", "tripadvisor/all" or another name on the data page; or an
        Amazon release and category, such as "amazon2014/Baby", with the suffix "_5" for the 5-core.
    tokenize
        A language code, as in `read_reviews`. Use it for the large categories.

    Returns
    -------
    pandas.DataFrame
        The reviews, in the format that `read_reviews` returns.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews = rp.load_dataset("simulated")
    >>> list(reviews.columns)
    ['user', 'item', 'rating', 'text', 'time']
    >>> len(reviews)
    9000
    """
    if name in SIMULATORS:
        table, _ = SIMULATORS[name]()
    else:
        source = get_dataset_source(name)
        path = fetch_dataset(source)
        if tokenize and name.startswith("amazon"):  # streamed, so the raw text is never in memory or cached
            _verify_local_file(source, path)
            return read_reviews(path, tokenize=tokenize)
        table = _load_table(source, path)
        if source.file == LARA_FILE and name != "tripadvisor/sub-ratings":
            table = table.drop(columns=lara.SUB_RATINGS)
        if name in _SUBSET_SELECTORS:
            table = _SUBSET_SELECTORS[name](table)
    return tokenization.tokenize(table, tokenize) if tokenize else table


def is_file_name(name: str) -> bool:
    """Return whether `name` refers to a file, existing or not, rather than to a data set."""
    return Path(name).is_file() or not re.fullmatch(_DATASET_NAME_PATTERN, name)


def resolve_local_path(name: str) -> Path | None:
    """Return the local path of a file or a data set, existing or not, or None for a simulator."""
    if is_file_name(name):
        return Path(name)
    if name in SIMULATORS:
        return None
    return resolve_dataset_path(get_dataset_source(name))


def load_reviews(name: Paths, tokenize: str | None = None, **options: Any) -> pd.DataFrame:
    """Read a file, with the `options` of `read_reviews`, or load a data set."""
    if isinstance(name, str) and not is_file_name(name):
        return load_dataset(name, tokenize=tokenize)
    return read_reviews(name, tokenize=tokenize, **options)


def load_metadata(name: str) -> pd.DataFrame:
    """Load the brand and price of an Amazon category's items, for use as `item_features`.

    Parameters
    ----------
    name
        An Amazon release and category, such as "amazon2018/Gift_Cards". The suffix "_5" is ignored.

    Returns
    -------
    pandas.DataFrame
        The columns `brand` and `price`, indexed by item. A price that is not a single number is missing.

    Examples
    --------
    A file in the directory REPLICATE_DATA is used instead of a download. This one has two items.

    >>> import os
    >>> from unittest import mock
    >>> import pandas as pd
    >>> import replicate as rp
    >>> items = pd.DataFrame({"asin": ["B01", "B02"], "brand": ["Acme", "Zeta"], "price": ["$9.50", ""]})
    >>> os.makedirs("data/amazon2018")
    >>> items.to_json("data/amazon2018/meta_Example.json.gz", orient="records", lines=True)
    >>> with mock.patch.dict(os.environ, REPLICATE_DATA="data"):
    ...     rp.load_metadata("amazon2018/Example")
         brand  price
    item
    B01   Acme    9.5
    B02   Zeta    NaN
    """
    source = get_dataset_source(name, metadata=True)
    path = fetch_dataset(source)
    _verify_local_file(source, path)
    read_options = ReadOptions({field: field for field in _METADATA_COLUMNS})
    records = pd.concat(
        batch for _, file in open_parts(str(path)) for batch in read_tables(file, read_options)
    )
    records = records.filter(list(_METADATA_COLUMNS)).rename(columns=_METADATA_COLUMNS)
    records = records.reindex(columns=["item", "brand", "price"])
    price_texts = to_text(records["price"]).str.replace(",", "")
    table = pd.DataFrame(
        {
            "item": normalize_ids(records["item"]),
            "brand": normalize_ids(records["brand"]),
            "price": price_texts.str.extract(_PRICE_PATTERN, expand=False).astype(float),
        }
    )
    return table.replace({"brand": {"": None}}).drop_duplicates("item").set_index("item")
