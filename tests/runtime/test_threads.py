import subprocess
import sys
import threading
import time

import numpy  # noqa: F401 (It loads BLAS.)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from phonclass import PhonclassError
from phonclass.errors import collected_warnings, warn
from phonclass.runtime.blas import one_blas_thread
from phonclass.runtime.processes import processes
from phonclass.runtime.threads import (
    available_threads,
    limit_jobs,
    one_ahead,
    parallel_map,
    threads,
)


@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_nested_work_keeps_its_order(jobs):
    def row(first):
        return parallel_map(lambda second: parallel_map(first.__mul__, range(second)), range(6))

    with threads(jobs) as mapper:
        found = list(mapper(row, range(30)))
    assert found == [[[a * c for c in range(b)] for b in range(6)] for a in range(30)]


def test_idle_jobs_help_and_pass_on_their_warnings():
    meeting = threading.Barrier(3, timeout=60)
    with limit_jobs(3), collected_warnings() as said:
        parallel_map(lambda text: (meeting.wait(), warn(text)), "abc")
        assert available_threads() == 3
    assert sorted(said) == ["a", "b", "c"]


def test_busy_jobs_do_not_help():
    meeting = threading.Barrier(2, timeout=60)

    def count(_):
        meeting.wait()
        return available_threads(), meeting.wait()

    with threads(2) as mapper:
        assert [each for each, _ in mapper(count, "ab")] == [1, 1]


def test_one_job_is_the_calling_thread():
    with limit_jobs(1):
        names = parallel_map(lambda _: threading.get_ident(), range(50))
    assert set(names) == {threading.get_ident()}


def test_a_limit_is_the_default_of_the_calls_within_it():
    with limit_jobs(7), threads(None):
        assert available_threads() == 7


def test_a_helpers_error_reaches_the_caller():
    meeting, caller = threading.Barrier(2, timeout=60), threading.get_ident()

    def work(_):
        meeting.wait()
        if threading.get_ident() != caller:
            raise PhonclassError("from the helper")

    with limit_jobs(2), pytest.raises(PhonclassError, match="from the helper"):
        parallel_map(work, "ab")


def test_processes_keep_the_order_of_many_quick_items():
    with processes(2) as mapper:
        found = list(mapper(lambda item: -item, iter(range(1000))))
    assert found == list(range(0, -1000, -1))


@pytest.mark.parametrize("pool", [threads, processes])
def test_warnings_come_back_in_the_order_of_the_items(pool):
    with pool(2) as mapper, collected_warnings() as said:
        list(mapper(warn, map(str, range(50))))
    assert said == list(map(str, range(50)))


def test_overlapping_calls_leave_blas_as_they_found_it():
    def counts():
        return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}

    with threadpool_limits(3, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {3}


@pytest.mark.posix
def test_work_goes_on_where_the_threads_are_gone():
    program = """
import atexit, os
from phonclass.runtime.threads import parallel_map, limit_jobs
def show():
    print(*parallel_map(str, range(2)), flush=True)
def at_exit():
    with limit_jobs(2):
        show()
with limit_jobs(2):
    show()
    if not os.fork():
        show()
        os._exit(0)
os.wait()
atexit.register(at_exit)
"""
    said = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60)
    assert said == "0 1\n" * 3


@pytest.mark.parametrize("jobs", [1, 3])
def test_items_made_one_ahead_keep_their_order_and_their_error(jobs):
    def items():
        yield from range(50)
        raise PhonclassError("damaged")

    found = []
    with limit_jobs(jobs), pytest.raises(PhonclassError, match="damaged"):
        found.extend(one_ahead(items()))
    assert found == [*range(50)]


def test_the_next_item_is_made_meanwhile_and_is_done_once_the_loop_is_closed():
    began, made = threading.Event(), []

    def items():
        yield 0
        began.set()
        time.sleep(0.1)
        made.append(1)
        yield 1

    with limit_jobs(2):
        next(loop := one_ahead(items()))
        assert began.wait(30)
        loop.close()
        assert made == [1]
