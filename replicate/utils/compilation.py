"""Just-in-time compilation of kernels with Numba."""

from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

import numba
import numpy as np

# Numba converts the arguments and the result, so a kernel's types are not its Python function's.
Kernel = Callable[..., Any]

MAX_UNROLLED_WIDTH = 10  # wider loops share one compiled kernel, whose loop bound is a run-time value


def compile_kernel(function: Kernel) -> Kernel:
    """Compile `function` to release the GIL, and cache it on disk if possible.

    Fast-math is disabled, so that results are bitwise identical on every CPU.
    """
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # neither the package directory nor the user's cache directory is writable
        return numba.njit(function, nogil=True, error_model="numpy")


@cache
def specialize_kernel(function: Kernel, width: int) -> Kernel:
    """Compile `function` with its first argument bound to a sequence of length `width`.

    The kernel takes `len` of that argument as a loop bound. A tuple's length is part of its Numba type, so
    a small `width` is a compile-time constant, and its loops are unrolled.
    """
    is_unrolled = 0 < width <= MAX_UNROLLED_WIDTH
    sequence = (0,) * width if is_unrolled else np.zeros(width)
    # Each specialisation gets its own name, and so its own cache index. Processes that compile concurrently
    # can corrupt an index that several signatures share.
    specialization = FunctionType(function.__code__, function.__globals__)
    specialization.__qualname__ += f"_{width}" if is_unrolled else "_any"
    return partial(compile_kernel(specialization), sequence)
