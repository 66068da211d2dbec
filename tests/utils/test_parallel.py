import multiprocessing
import threading
import time

import numba
import pytest

from replicate.utils.parallel import map_threaded


def map_nested(function):
    return map_threaded(lambda row: map_threaded(lambda column: function(row, column), range(5)), range(6))


@pytest.fixture(params=[1, 2, 4])
def thread_count(request, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", request.param)
    return request.param


def test_map_threaded_preserves_order_when_nested(thread_count):
    def get_indices(row, column):
        time.sleep(0.001)
        return row, column

    assert map_nested(get_indices) == [[(row, column) for column in range(5)] for row in range(6)]


def test_map_threaded_respects_thread_limit_when_nested(thread_count):
    thread_ids = set()

    def record_thread(row, column):
        thread_ids.add(threading.get_ident())
        time.sleep(0.001)

    map_nested(record_thread)
    assert len(thread_ids) <= thread_count


@pytest.mark.parametrize("failing_index", range(4))
def test_map_threaded_propagates_exception_from_any_task(thread_count, failing_index):
    def run_task(index):
        time.sleep(0.002)
        return 1 / (index - failing_index)

    with pytest.raises(ZeroDivisionError):
        map_threaded(run_task, range(4))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="requires fork")
def test_map_threaded_runs_concurrently_after_fork(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)

    def assert_concurrent():
        barrier = threading.Barrier(2, timeout=20)
        assert sorted(map_threaded(lambda _: barrier.wait(), range(2))) == [0, 1]

    assert_concurrent()
    child = multiprocessing.get_context("fork").Process(target=assert_concurrent)
    child.start()
    child.join()
    assert child.exitcode == 0
