"""Opening a possibly compressed file, and dispatching on its format."""

import io
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatch
from typing import IO

import pandas as pd
from xopen import xopen

from replicate.io.columns import ReadOptions
from replicate.io.delimited import read_delimited
from replicate.io.encoding import detect_encoding
from replicate.io.lara import read_hotel_files, read_lara
from replicate.io.limits import check_decompressed_size
from replicate.io.records import read_json, read_parquet
from replicate.io.workbook import read_workbook
from replicate.utils.errors import Option, OptionError

#: Entries of a directory or archive that hold no reviews: hidden and system files, notices, directories.
IGNORED_FILE_PATTERN = re.compile(
    r"(^|/)(\.|__MACOSX|~\$|readme|licen[cs]e|thumbs\.db|desktop\.ini)|/$", re.IGNORECASE
)
#: Also matches JSON after a comment or a code fence, so that the error is about JSON and not about columns.
_JSON_START_PATTERN = re.compile(r'\ufeff?\s*(\{|\[\s*[{\]]|((#|//|```).*\n\s*)+[\[\s]*\{\s*")')
_ZIP_SIGNATURE = b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_PARQUET_SIGNATURE = b"PAR1"
_TAR_SIGNATURE = b"ustar"
_TAR_SIGNATURE_OFFSET = 257
#: The number of leading bytes from which the format is detected.
_FORMAT_SAMPLE_SIZE = 10_000
#: The number of bytes that are decompressed between checks of the size limit.
_DECOMPRESSION_BLOCK_SIZE = 1 << 20


@contextmanager
def translate_decode_errors() -> Iterator[None]:
    """Convert the exceptions that decompressors and parsers raise for an invalid file to `ValueError`."""
    try:
        yield
    except UnicodeError as error:
        raise OptionError(
            f"the text does not decode ({error}). Set the ", Option("encoding"), " option."
        ) from None
    except RecursionError:
        raise ValueError("the JSON is nested deeper than the limit of several hundred levels.") from None
    except Exception as error:
        # The exact type is compared because the libraries' own exceptions subclass these.
        has_clear_message = type(error) in (OptionError, ValueError, LookupError)
        is_system_error = isinstance(error, MemoryError) or getattr(error, "errno", None)
        if has_clear_message or is_system_error:
            raise
        raise ValueError(
            f"it is truncated, damaged or encrypted ({error}). Save or extract it again."
        ) from error


def _peek_bytes(file: IO[bytes], size: int) -> bytes:
    """Return the first `size` bytes, and leave the file at its start."""
    file.seek(0)
    data = file.read(size)
    file.seek(0)
    return data


@contextmanager
def _open_seekable(path: str) -> Iterator[IO[bytes]]:
    """Open a file for random access. Standard input ("-") or a pipe is copied to a temporary file."""
    is_stdin = path == "-"
    with ExitStack() as stack:
        raw_file = io.FileIO(sys.stdin.fileno() if is_stdin else path, closefd=not is_stdin)
        raw_file.name = ""  # makes xopen detect compression from the content and not the extension
        file = stack.enter_context(io.BufferedReader(raw_file))
        if is_stdin or not file.seekable():
            temporary_file = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, temporary_file)
            yield temporary_file
        else:
            yield file


def open_parts(path: str, member: str | None = None) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the name and stream of each zip member that matches `member`, or "" and the decompressed file."""
    with _open_seekable(path) as file:
        compressed_size = file.seek(0, io.SEEK_END)
        if _peek_bytes(file, len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE:
            archive = zipfile.ZipFile(file)
            check_decompressed_size(sum(info.file_size for info in archive.infolist()), compressed_size)
            is_workbook = "xl/workbook.xml" in archive.namelist()
            if not is_workbook:
                for name in sorted(archive.namelist()):
                    if fnmatch(name, f"*{member or ''}") and not IGNORED_FILE_PATTERN.search(name):
                        yield name, archive.open(name)
                return
        file.seek(0)
        with xopen(file, "rb", threads=0) as decompressed_file:
            is_compressed = decompressed_file is not file
            while is_compressed and decompressed_file.read(_DECOMPRESSION_BLOCK_SIZE):
                check_decompressed_size(decompressed_file.tell(), compressed_size)
            yield "", decompressed_file


def read_tables(file: IO[bytes], options: ReadOptions) -> Iterator[pd.DataFrame]:
    """Detect a file's format from its content, and yield batches of its rows, indexed by row number."""
    sample = _peek_bytes(file, _FORMAT_SAMPLE_SIZE)
    if sample.startswith(_TAR_SIGNATURE, _TAR_SIGNATURE_OFFSET):
        table = read_lara(read_hotel_files(file))
        yield table.set_axis(table.index + 1)
    elif sample.startswith(_PARQUET_SIGNATURE):
        yield from read_parquet(file, options)
    elif sample.startswith((_ZIP_SIGNATURE, _XLS_SIGNATURE)):
        yield from read_workbook(file, options)
    else:
        encoding = options.encoding or detect_encoding(file)
        options.used_encodings.add(encoding)
        file.seek(0)
        if _JSON_START_PATTERN.match(sample.decode(encoding, errors="ignore")):
            yield from read_json(file, encoding, options)
        else:
            yield from read_delimited(file, encoding, options)
