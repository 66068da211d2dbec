"""A cache of results on disk, with one JSON file for each call. Reading an entry runs no code."""

import json
import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import joblib
import numpy as np

from replicate.evaluate.scoring import get_package_name
from replicate.utils.filesystem import write_atomically

#: A row of a table of results, by column name.
Result: TypeAlias = dict[str, Any]

#: A result is cached only if all of its code is from these packages. The cache key misses edits to others.
CACHEABLE_PACKAGES = ("replicate", "builtins", "pandas", "numpy")


def _is_json_row(row: object) -> bool:
    """Return whether `row` maps strings to scalars, which JSON restores exactly."""
    if not isinstance(row, dict):
        return False
    has_string_keys = all(isinstance(name, str) for name in row)
    return has_string_keys and all(isinstance(value, str | int | float | None) for value in row.values())


def _read_entry(path: Path) -> Result | None:
    """Return the result in `path`, or None if the file is missing or invalid."""
    if not path.is_file():
        return None
    try:
        result = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return result if _is_json_row(result) else None


def _write_entry(path: Path, result: Result) -> None:
    """Write `result` to `path`, or warn if the file system refuses."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # `write_atomically` would overwrite the target of a symbolic link
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(json.dumps(result))
    except OSError as error:
        warnings.warn(f"Cannot cache a result in {path.parent}: {error}", stacklevel=1)


def _call_cached(function: Callable[..., Result], cache_directory: Path, *arguments: object) -> Result:
    """Return the cached result of `function(*arguments)`, or else compute and cache it."""
    cache_key = joblib.hash((function.__module__, function.__qualname__, arguments))
    path = cache_directory / f"{cache_key}.json"
    cached_result = _read_entry(path)
    if cached_result is not None:
        return cached_result
    # NumPy scalars are converted first, so that a computed and a cached result have the same types.
    result = {
        name: value.item() if isinstance(value, np.number | np.bool) else value
        for name, value in function(*arguments).items()
    }
    if _is_json_row(result):
        _write_entry(path, result)
    return result


def cache_results(
    function: Callable[..., Result], store: str | os.PathLike[str] | None, *dependencies: object
) -> Callable[..., Result]:
    """Cache `function` in the directory `store`, unless a dependency is outside `CACHEABLE_PACKAGES`."""
    is_cacheable = all(get_package_name(dependency) in CACHEABLE_PACKAGES for dependency in dependencies)
    if not store or not is_cacheable:
        return function
    return partial(_call_cached, function, Path(store).resolve())
