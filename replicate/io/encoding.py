"""The text encoding of a file."""

from functools import partial
from itertools import islice
from typing import IO

import chardet

from replicate.utils.errors import Option, OptionError

_CANDIDATE_ENCODINGS = [
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256",
    "cp932", "gb18030", "cp949", "big5",
]  # fmt: skip
#: chardet's sample comes from at most this many blocks of this many bytes.
_MAX_SAMPLE_BLOCKS = 12
_SAMPLE_BLOCK_SIZE = 1 << 14


def _depends_on_encoding(data: bytes) -> bool:
    """Return whether `data` has a non-ASCII byte, or starts with a null byte as UTF-16 and UTF-32 do."""
    return not data.isascii() or b"\0" in data[:2]


def detect_encoding(file: IO[bytes]) -> str:
    """Return chardet's result for the first non-ASCII lines, which can be anywhere in a large file."""
    blocks = iter(partial(file.read, _SAMPLE_BLOCK_SIZE), b"")
    sampled_blocks = islice(filter(_depends_on_encoding, blocks), _MAX_SAMPLE_BLOCKS)
    lines = b"".join(sampled_blocks).splitlines(keepends=True)
    sample = b"".join(line for line in lines if _depends_on_encoding(line))
    encoding = chardet.detect(sample, include_encodings=_CANDIDATE_ENCODINGS)["encoding"]
    if not encoding:
        raise OptionError(
            "it is not text in a common encoding. If it is text, set the ", Option("encoding"), " option."
        )
    return encoding
