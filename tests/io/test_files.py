"""Every format and compression gives the same table."""

import bz2
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
import tarfile
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest

import replicate as rp
from replicate.io import delimited, records

TEXT_FRAGMENTS = [
    "good", "très", ",", ", ", ";", "\t", "|", '"', '""', "\\", "\n", " ", "5", "{", "::", "😀", "'",
]  # fmt: skip


def make_zip(files, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def compress_zip(content, compression=zipfile.ZIP_STORED):
    return make_zip({"reviews": content}, compression)


def make_tar():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("reviews.json"))
    return buffer.getvalue()


def encode_xlsx(table, **options):
    buffer = io.BytesIO()
    table.to_excel(buffer, index=False, **options)
    return buffer.getvalue()


def encode_csv(table, separator, encoding):
    return table.to_csv(sep=separator, index=False).encode(encoding)


def make_random_table(rng):
    row_count = rng.integers(1, 40)
    return pd.DataFrame(
        {
            "user": [f"0{number}" for number in rng.permutation(row_count)],
            "item": rng.choice(["a b", "7", "x,y", ""], row_count),
            "rating": rng.choice([1, 2.5, 5], row_count),
            "text": [
                "so " + "".join(rng.choice(TEXT_FRAGMENTS, rng.integers(8))) + "." for _ in range(row_count)
            ],
            "time": pd.to_datetime(rng.integers(1e9, 2e9, row_count), unit="s").as_unit("ms"),
        }
    )


ENCODERS = {
    "csv ',' utf-8": partial(encode_csv, separator=",", encoding="utf-8"),
    "csv ';' utf-8-sig": partial(encode_csv, separator=";", encoding="utf-8-sig"),
    "csv '\\t' utf-16": partial(encode_csv, separator="\t", encoding="utf-16"),
    "csv '|' utf-8": partial(encode_csv, separator="|", encoding="utf-8"),
    "quoted csv": lambda table: table.to_csv(quoting=csv.QUOTE_ALL, lineterminator="\r\n").encode(),
    "json": lambda table: table.to_json(orient="records", date_format="iso", indent=1).encode(),
    "json lines": lambda table: table.to_json(orient="records", date_format="iso", lines=True).encode(),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": encode_xlsx,
}
COMPRESSORS = [bytes, gzip.compress, bz2.compress, lzma.compress, compress_zip]

EXPECTED = pd.DataFrame(
    {
        "user": ["ann", "bob", "", "007"],
        "item": ["0700026657", "700026657", "x", "x"],
        "rating": [4.5, 1.0, np.nan, 5.0],
        "text": ['The café is "très" bon; really,\ntruly', "NA", "None", ""],
        "time": pd.to_datetime(["2024-01-31", "2024-02-01", "2023-12-25", None]).as_unit("ms"),
    }
)
CSV = EXPECTED.to_csv(index=False)
JSON_LINES = EXPECTED.to_json(orient="records", lines=True, date_format="iso")
OTHER_NAMES = ["User ID", "BUSINESS_ID", " Stars", "Review Text", "Date"]
SERIALIZATIONS = {
    "csv": CSV,
    "tabs": EXPECTED.to_csv(index=False, sep="\t"),
    "semicolons": EXPECTED.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "us dates": EXPECTED.to_csv(index=False, date_format="%m/%d/%Y"),
    "bom": CSV.encode("utf-8-sig"),
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": EXPECTED.to_csv(index=False, sep="\t").encode("utf-16"),
    "title and empty rows": 'Our "reviews, 2024\nRating,\n\n' + CSV.replace("\nbob", "\n,,,,\n\nbob") + "\n",
    "other names": EXPECTED.set_axis(OTHER_NAMES, axis=1).to_csv(),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(JSON_LINES.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zip": compress_zip(CSV),
    "json lines": JSON_LINES,
    "json array": EXPECTED.to_json(orient="records", indent=2, date_format="iso"),
    "wrapped json": json.dumps({"total": 4, "data": [json.loads(line) for line in JSON_LINES.splitlines()]}),
    "parquet": EXPECTED.to_parquet(),
    "gzipped parquet": gzip.compress(EXPECTED.to_parquet()),
    "xlsx": encode_xlsx(EXPECTED, startrow=2, startcol=1),
}
INVALID_CONTENTS = {
    "truncated": gzip.compress(CSV.encode())[:-20],
    "damaged": EXPECTED.to_parquet()[:-20],
    "tar archive": make_tar(),
    "the file is empty": "",
    "no reviews": "rating,text\n",
}
DIRECTORY_FILES = {"a.csv": "rating,text\n5,a\n", "b.csv": "text,rating\nb,4\n", ".DS_Store": "\0\1"}


@pytest.mark.parametrize("name", SERIALIZATIONS)
def test_read_reviews_gives_one_table_for_every_serialization(read_content, name):
    pd.testing.assert_frame_equal(read_content(SERIALIZATIONS[name]), EXPECTED)


@pytest.mark.parametrize("format_name", ENCODERS)
def test_read_reviews_round_trips_random_tables(read_content, format_name, monkeypatch):
    monkeypatch.setattr(records, "BATCH_SIZE", 16)
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 700)
    rng = np.random.default_rng(list(format_name.encode()))
    for compress in COMPRESSORS:
        expected = make_random_table(rng)
        content = ENCODERS[format_name](expected[rng.permutation(expected.columns)])
        pd.testing.assert_frame_equal(read_content(compress(content)), expected)


def test_read_reviews_is_independent_of_batch_size(read_content, monkeypatch):
    monkeypatch.setattr(records, "BATCH_SIZE", 1)
    pd.testing.assert_frame_equal(read_content(JSON_LINES), EXPECTED)


def test_read_reviews_tokenizes_batches_like_the_whole_table(read_content, monkeypatch):
    monkeypatch.setattr(records, "BATCH_SIZE", 1)
    assert list(read_content(JSON_LINES, tokenize="en")["text"]) == list(rp.tokenize(EXPECTED)["text"])


@pytest.mark.parametrize("message", INVALID_CONTENTS)
def test_read_reviews_names_the_defect_of_an_invalid_file(read_content, message):
    with pytest.raises(ValueError, match=f"reviews.json: .*{message}"):
        read_content(INVALID_CONTENTS[message], "reviews.json")


def test_read_reviews_concatenates_a_directory_pattern_or_list(tmp_path):
    for name, content in DIRECTORY_FILES.items():
        (tmp_path / name).write_text(content)
    for path in (tmp_path, tmp_path / "*.csv", [tmp_path / "a.csv", tmp_path / "b.csv"]):
        assert list(rp.read_reviews(path)["text"]) == ["a", "b"]


def test_read_reviews_concatenates_zip_members(read_content):
    archive = make_zip({f"directory/{name}": content for name, content in DIRECTORY_FILES.items()})
    assert list(read_content(archive)["text"]) == ["a", "b"]


def test_member_option_selects_zip_members(read_content):
    archive = make_zip(DIRECTORY_FILES | {"c.txt": "Notes"})
    with pytest.raises(ValueError, match=r"c\.txt .*`member` option"):
        read_content(archive)
    assert len(read_content(archive, member="*.csv")) == 2


@pytest.mark.parametrize(("offset", "value"), [(8, 1), (10, 9)], ids=["password", "deflate64"])
def test_open_parts_advises_extracting_an_unsupported_zip(read_content, offset, value):
    archive = bytearray(compress_zip("rating,text\n5,a\n"))
    central_directory_offset = archive.index(b"PK\x01\x02")
    archive[central_directory_offset + offset] = value
    with pytest.raises(ValueError, match="extract it"):
        read_content(bytes(archive))


@pytest.mark.parametrize("compress", [gzip.compress, partial(compress_zip, compression=zipfile.ZIP_DEFLATED)])
def test_open_parts_rejects_an_excessive_compression_ratio(read_content, compress):
    with pytest.raises(ValueError, match="decompressed size exceeds the limit"):
        read_content(compress(b"\n" * 20_000_000))


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_open_parts_reads_a_file_larger_than_the_decompressor_buffer(read_content, compress):
    rng = np.random.default_rng(0)
    texts = [f"fine {rng.bytes(500).hex()}" for _ in range(3000)]
    content = "rating,text\n" + "".join(f"4,{text}\n" for text in texts)
    assert read_content(compress(content.encode()))["text"].tolist() == texts


@pytest.mark.parametrize("path", ["-"] if sys.platform == "win32" else ["-", "/dev/stdin"])
def test_open_parts_reads_a_pipe(path):
    code = f"import replicate as rp; print(ascii(rp.read_reviews({path!r}).text[0]))"
    content = "rating,text\n5,très".encode()
    process = subprocess.run([sys.executable, "-c", code], input=content, capture_output=True)
    assert process.stdout.decode().strip() == ascii("très")
