"""Threads for kernels that release the GIL, and the lifetime of worker processes."""

import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")

MIN_BLOCK_ENTRIES = 100_000  # default minimum number of stored entries in a block of rows
MAX_BLOCK_COUNT = 8  # default maximum number of blocks of rows
PARENT_POLL_SECONDS = 0.5  # maximum time by which a worker process outlives its parent


def get_thread_count() -> int:
    """Return the maximum number of threads for kernels, which NUMBA_NUM_THREADS sets."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


@cache
def _get_executor(worker_count: int, process_id: int) -> ThreadPoolExecutor:
    """Return a thread pool, cached by `process_id`: a forked copy has no threads to drain its queue."""
    return ThreadPoolExecutor(worker_count)


def map_threaded(function: Callable[[Task], object], tasks: Sequence[Task]) -> list[Any]:
    """Apply `function`, which should release the GIL, to `tasks` in threads. Results keep the input order.

    At most `get_thread_count()` threads run. The calling thread is one of them, and it never waits for a
    worker that has not started, so nested calls cannot deadlock. The results may differ in type.
    """
    thread_count = get_thread_count()
    worker_count = min(len(tasks), thread_count) - 1
    if worker_count < 1:
        return [function(task) for task in tasks]
    results: dict[int, object] = {}
    pending_tasks = enumerate(tasks)

    def run_pending_tasks() -> None:
        for index, task in pending_tasks:
            results[index] = function(task)

    executor = _get_executor(thread_count - 1, os.getpid())
    futures = [executor.submit(run_pending_tasks) for _ in range(worker_count)]
    try:
        run_pending_tasks()
    finally:
        list(pending_tasks)  # exhaust the iterator, so that no task starts after an exception
        for future in futures:
            if not future.cancel():
                future.result()
    # A cancelled future stays queued with a reference to `results`, so the values are removed from it.
    return [results.pop(index) for index in range(len(tasks))]


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


def limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread in a context, since its idle threads busy-wait on the kernels' cores."""
    return _get_threadpool_controller().limit(limits=1, user_api="blas")


def partition_rows(
    indptr: np.ndarray, min_block_entries: int = MIN_BLOCK_ENTRIES, max_block_count: int = MAX_BLOCK_COUNT
) -> list[tuple[int, int]]:
    """Partition the rows of a CSR matrix into (start, stop) ranges with about equal numbers of entries.

    The number of ranges is the largest power of two that leaves `min_block_entries` entries in each, capped
    at `max_block_count`. If floats are summed over the ranges, that cap must not depend on the thread count,
    or the sum would too.
    """
    entry_count = int(indptr[-1])
    full_block_count = max(entry_count // min_block_entries, 1)
    power_of_two = 1 << (full_block_count.bit_length() - 1)
    block_count = min(max_block_count, power_of_two)
    entry_offsets = np.arange(1, block_count) * (entry_count // block_count)
    boundaries = [0, *np.searchsorted(indptr, entry_offsets).tolist(), len(indptr) - 1]
    return list(pairwise(boundaries))


@cache
def exit_with_parent() -> None:
    """In a worker process, start a thread that exits the process once its parent has terminated.

    A parent that is killed cannot shut down its workers.
    """

    def poll_parent(parent_id: int) -> None:
        while os.getppid() == parent_id:
            time.sleep(PARENT_POLL_SECONDS)
        os._exit(1)

    if multiprocessing.parent_process():
        threading.Thread(target=poll_parent, args=[os.getppid()], daemon=True).start()
