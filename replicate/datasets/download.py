"""Download and verification of public data sets."""

import gzip
import hashlib
import lzma
import os
import tarfile
import zlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

import platformdirs

from replicate.datasets.registry import DIGESTS, LARA_FILE, DatasetSource
from replicate.io.lara import read_hotel_files
from replicate.utils.filesystem import write_atomically
from replicate.utils.progress import track_progress

#: The maximum wait for a connection or for more data. It does not bound the whole download.
TIMEOUT_SECONDS = 30
#: The maximum number of requests to each URL.
MAX_ATTEMPTS = 3
#: The maximum number of bytes in one read of a response.
CHUNK_BYTES = 2**16


class DataUnavailableError(OSError):
    """A data set is not on this machine and could not be downloaded."""


def get_cache_directory() -> Path:
    """Return REPLICATE_CACHE, or else the platform's cache directory for this package."""
    return Path(os.environ.get("REPLICATE_CACHE") or platformdirs.user_cache_dir("replicate-study"))


def is_offline() -> bool:
    """Return whether REPLICATE_OFFLINE forbids downloads."""
    return os.environ.get("REPLICATE_OFFLINE", "0") not in ("", "0")


def _compute_digest(source: DatasetSource, path: Path) -> str:
    """Compute the SHA-256 digest that DIGESTS lists. This reads to the end, and so detects truncation."""
    with path.open("rb") as file:
        if source.file == LARA_FILE:
            return hashlib.sha256(b"".join(read_hotel_files(file).values())).hexdigest()
        if source.file.endswith((".zip", ".xml")):
            return hashlib.file_digest(file, "sha256").hexdigest()
        with gzip.open(file) as decompressed_file:
            return hashlib.file_digest(decompressed_file, "sha256").hexdigest()


def verify_file(source: DatasetSource, path: Path) -> None:
    """Raise ValueError if the file is empty or corrupt, or if its digest differs from a known one."""
    try:
        digest = _compute_digest(source, path)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError) as error:
        raise ValueError(f"{source.file} is truncated or damaged ({error})") from None
    if path.stat().st_size == 0:
        raise ValueError(f"{source.file} is empty")
    if source.file in DIGESTS and digest != DIGESTS[source.file]:
        raise ValueError(f"{source.file} does not have the expected SHA-256 digest")


def resolve_dataset_path(source: DatasetSource) -> Path:
    """Return the file's path in REPLICATE_DATA if it exists there, and otherwise its path in the cache."""
    data_directory = os.environ.get("REPLICATE_DATA")
    if data_directory and Path(data_directory, source.file).is_file():
        return Path(data_directory, source.file)
    return get_cache_directory() / source.file


def _download_file(url: str, output_path: Path, label: str) -> None:
    """Stream `url` to `output_path`, with a progress bar that shows `label`."""
    request = Request(url, headers={"User-Agent": "replicate-study"})  # some hosts reject urllib's default
    with urlopen(request, timeout=TIMEOUT_SECONDS) as response, output_path.open("wb") as file:
        expected_size = response.length  # None without a Content-Length header
        with track_progress(None, label, total=expected_size, unit="B", unit_scale=True) as progress_bar:
            while chunk := response.read(CHUNK_BYTES):
                file.write(chunk)
                progress_bar.update(len(chunk))
        # A read with a size limit does not raise an error if the connection closes early.
        if expected_size is not None and file.tell() < expected_size:
            raise ConnectionError(f"the connection closed after {file.tell()} of {expected_size} bytes")


def fetch_dataset(source: DatasetSource) -> Path:
    """Return the file's path, after downloading it into the cache if it is not on this machine."""
    path = resolve_dataset_path(source)
    if path.is_file():
        return path
    origin = " or ".join(source.urls) or "the file"
    advice = f"Save {origin} as {path}, or as {source.file} in the directory REPLICATE_DATA."
    if not source.urls:
        raise DataUnavailableError(f"{source.file} has no public URL. {advice}")
    if is_offline():
        raise DataUnavailableError(f"{source.file} was not found, and REPLICATE_OFFLINE is set. {advice}")
    for _ in range(MAX_ATTEMPTS):
        for url in source.urls:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with write_atomically(path) as temporary_path:
                    _download_file(url, temporary_path, label=path.name)
                    verify_file(source, temporary_path)
                return path
            except (OSError, HTTPException, ValueError) as error:
                last_error = error
    raise DataUnavailableError(f"The download failed: {last_error}. {advice}")
