import gzip
import tarfile

import pandas as pd
import pytest

import replicate as rp
from replicate.datasets import loading
from replicate.datasets.tripadvisor import KAGGLE_RATING_COUNTS
from replicate.io import lara

DATASET_NAME = "amazon2014/Toy_5"


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    """A cache that contains the file of DATASET_NAME, and no parsed table."""
    path = tmp_path / "cache/amazon2014/reviews_Toy_5.json.gz"
    path.parent.mkdir(parents=True)
    record = b'{"reviewerID": "u", "asin": "i", "overall": 4, "reviewText": "fine"}\n'
    path.write_bytes(gzip.compress(record * 3))
    monkeypatch.setenv("REPLICATE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("REPLICATE_OFFLINE", "1")
    return tmp_path / "cache"


@pytest.fixture
def package_directory(tmp_path, monkeypatch):
    """A mock source tree for `hash_source_code`, whose memoization is disabled."""
    directory = tmp_path / "package"
    for subpackage in ["", "models", *loading.PARSING_SUBPACKAGES]:
        (directory / subpackage).mkdir()
        (directory / subpackage / "__init__.py").touch()
    monkeypatch.setattr(loading, "PACKAGE_DIRECTORY", directory)
    monkeypatch.setattr(loading, "hash_source_code", loading.hash_source_code.__wrapped__)
    return directory


def format_lara_record(author, text, rating):
    return f"<Author>{author}\r\n<Content>{text}\r\n<Date>Dec 3, 2008\r\n<Rating>{rating}\t-1\t\r\n\r\n"


def test_parquet_cache_returns_same_table_without_parsing(cache_directory, monkeypatch):
    parsed_table = rp.load_dataset(DATASET_NAME)
    monkeypatch.delattr(loading, "read_reviews")
    cached_table = rp.load_dataset(DATASET_NAME)
    assert cached_table.equals(parsed_table)
    assert cached_table.attrs == parsed_table.attrs


def test_parquet_cache_replaces_corrupt_file(cache_directory):
    expected_table = rp.load_dataset(DATASET_NAME)
    (path,) = cache_directory.rglob("*.parquet")
    content = path.read_bytes()
    path.write_bytes(content.replace(b"fine", b"gine"))
    assert path.read_bytes() != content
    assert rp.load_dataset(DATASET_NAME).equals(expected_table)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("subpackage", "is_invalidated"),
    [("models", False), ("datasets", True), ("io", True), ("data", True), ("text", True)],
)
def test_parquet_cache_depends_only_on_parsing_code(
    cache_directory, package_directory, subpackage, is_invalidated
):
    rp.load_dataset(DATASET_NAME)
    (original_path,) = cache_directory.rglob("*.parquet")
    (package_directory / subpackage / "__init__.py").write_text("# edited")
    rp.load_dataset(DATASET_NAME)
    (current_path,) = cache_directory.rglob("*.parquet")
    assert (current_path != original_path) == is_invalidated


@pytest.mark.parametrize("file_name", ["__init__.py", "models/lda.py", "text/languages.toml"])
def test_hash_source_code_covers_whole_package_by_default(package_directory, file_name):
    original_hash = loading.hash_source_code()
    (package_directory / file_name).write_text("# edited")
    assert loading.hash_source_code() != original_hash


def test_hash_source_code_rejects_renamed_subpackage(package_directory):
    (package_directory / "io").rename(package_directory / "readers")
    (package_directory / "io/__pycache__").mkdir(parents=True)  # git leaves this directory in place
    with pytest.raises(FileNotFoundError, match="io: it is not a package"):
        loading.hash_source_code(*loading.PARSING_SUBPACKAGES)


def test_load_dataset_error_lists_valid_names():
    with pytest.raises(ValueError, match="tripadvisor/all"):
        rp.load_dataset("amazon2014/../x")


def test_musical_instruments_has_published_size(real):
    reviews = real("amazon2014/Musical_Instruments_5")
    assert len(reviews) == 10_261
    assert reviews["user"].nunique() == 1429
    assert reviews["item"].nunique() == 900


def test_appliances_has_183_reviews_after_deduplication(real):
    assert sum(map(len, rp.split(real("amazon2018/Appliances_5")))) == 183


def test_tripadvisor_sample_has_kaggle_rating_counts(real):
    assert tuple(real("tripadvisor/sample-20k")["rating"].value_counts().sort_index()) == KAGGLE_RATING_COUNTS


def test_read_lara_drops_duplicate_unrated_and_title_only_records():
    records = [
        format_lara_record("ann", "Fine", 4),
        format_lara_record("A TripAdvisor Member", "Good", 5),
        format_lara_record("bob", "Fine", 3),
        format_lara_record("cy", "Unrated", 0),
        format_lara_record("di", "Title showReview(1, 'full');", 2),
    ]
    table = lara.read_lara({"hotel_7_parsed.txt": "".join(records).encode()})
    assert table[["user", "item", "rating", "text"]].to_numpy().tolist() == [
        ["ann", "7", 4, "Fine"],
        ["", "7", 5, "Good"],
    ]


def test_load_reviews_detects_lara_archive_by_content(tmp_path):
    (tmp_path / "hotel").write_bytes(format_lara_record("ann", "It wasn鈥檛 a caf茅", 2).encode())
    with tarfile.open(tmp_path / "archive", "w:xz") as archive:
        archive.add(tmp_path / "hotel", "LARA/Data/Texts/hotel_7_parsed.txt")
    row = loading.load_reviews(str(tmp_path / "archive")).iloc[0].tolist()
    assert row == ["ann", "7", 2, "It wasn’t a café", pd.Timestamp("2008-12-03")]
