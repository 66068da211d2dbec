"""Atomic file writes."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DEFAULT_FILE_MODE = 0o666  # permissions of a new file, before the umask


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise an error if the parent directory of `path` is missing, or `path` is not a regular file."""
    if not Path(path).resolve().parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its directory does not exist.")
    if Path(path).exists() and not Path(path).is_file():
        raise ValueError(f"Cannot write {path}: it is not a regular file.")


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block raises no exception."""
    check_writable(path)
    target_path = Path(path).resolve()
    temporary_path = target_path.with_name(f".{uuid.uuid4().hex}.part")
    mode = target_path.stat().st_mode if target_path.exists() else DEFAULT_FILE_MODE
    try:
        temporary_path.touch(mode)
        yield temporary_path
        temporary_path.replace(target_path)
    finally:
        temporary_path.unlink(missing_ok=True)
