"""Conversion of texts to Arrow strings, and access to their buffers."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa


def to_arrow_strings(texts: Iterable[object]) -> pa.LargeStringArray:
    """Convert texts to one contiguous Arrow array, with "" for each missing value."""
    strings = pa.array(pd.Series(texts).astype("str").fillna(""), pa.large_string())
    return strings.combine_chunks() if isinstance(strings, pa.ChunkedArray) else strings


def get_string_buffers(strings: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    """Return `offsets` and `data`, where `data[offsets[i] : offsets[i + 1]]` is the UTF-8 of string i."""
    _, offset_buffer, data_buffer = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    return offsets - offsets[0], data
