"""Work on many things at once, with the results in order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from phonclass.errors import PhonclassError, warn, with_warnings
from phonclass.runtime.blas import one_blas_thread

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Told the name of a stage, and each share of it as that gets done.
Progress = Callable[[str, float], None]

#: Like `map`, with the results in order.
Mapper = Callable[..., Iterator[Any]]

_worker = threading.local()


def no_progress(stage: str, share: float) -> None:
    """For callers that show none."""


def job_count(jobs: int | None) -> int:
    """Unless given, as many as `limit_jobs` allows, or all the cores that this process may use."""
    if jobs is not None and jobs < 1:
        raise PhonclassError(f"The number of jobs must be at least 1, not {jobs}.")
    if jobs is None and (pool := getattr(_worker, "pool", None)):
        return int(pool.count)
    available = getattr(os, "sched_getaffinity", None)
    return jobs or (len(available(0)) if available else os.cpu_count() or 1)


def cancel_on(cancelled: object) -> None:
    """Make this thread's checkpoints end its work once the event `cancelled` is set."""
    _worker.cancelled = cancelled


def checkpoint() -> None:
    """Long work calls this now and then, so that Ctrl-C or an error elsewhere ends it soon."""
    if (cancelled := getattr(_worker, "cancelled", None)) and cancelled.is_set():
        raise InterruptedError("The work was cancelled.")


def in_order(
    submit: Callable[..., Future[Any]],
    work: Callable[[Item], Result],
    items: Iterable[Item],
    ahead: int,
) -> Iterator[Result]:
    """Like `executor.map`, but never more than `ahead` items on, so memory stays bounded."""
    pending: deque[Future[Any]] = deque()

    def oldest() -> Any:
        result, warnings = pending.popleft().result()
        for message in warnings:
            warn(message)
        return result

    for item in items:
        pending.append(submit(with_warnings, work, item))
        if len(pending) > ahead:
            yield oldest()
    while pending:
        yield oldest()


class _Pool:
    """Threads that each take an item of work. Idle ones share the work of `parallel_map`."""

    def __init__(self, count: int) -> None:
        self.count, self.cancelled = count, threading.Event()
        self.executor = ThreadPoolExecutor(count, initializer=self._start_thread)
        self._busy: set[object] = set()
        self._members: set[int] = set()

    def _start_thread(self) -> None:
        cancel_on(self.cancelled)
        _worker.pool = self
        self._members.add(threading.get_ident())

    def available_threads(self) -> int:
        others_busy = len(self._busy) - int(threading.get_ident() in self._members)
        return max(self.count - others_busy, 1)

    def submit(self, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
        ticket = object()

        def run() -> Result:
            try:
                return work(*arguments)
            finally:
                # Now, since the callback may come after the result has been taken.
                self._busy.discard(ticket)

        self._busy.add(ticket)
        future = self.executor.submit(run)
        future.add_done_callback(lambda _: self._busy.discard(ticket))
        return future

    def offer(self, work: Callable[[], Result], brief: bool = False) -> Callable[[], Result]:
        """Gives a call that gets the result: from a thread if one has begun, or else by itself.

        So nothing waits on threads that are busy, or gone after a fork or at exit. A thread that
        does `brief` work counts as idle, so that more can be lined up for it.
        """
        try:
            future = (self.executor if brief else self).submit(copy_context().run, work)
        except RuntimeError:
            return work
        return lambda: work() if future.cancel() else future.result()


@cache
def _default_pool() -> _Pool:
    """For calls outside `threads`. Its threads start only once there is work to divide."""
    return _Pool(job_count(None))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_default_pool.cache_clear)


def _current_pool() -> _Pool:
    return getattr(_worker, "pool", None) or _default_pool()


@contextmanager
def limit_jobs(jobs: int | None) -> Iterator[None]:
    """Within this, what this thread asks of phonclass runs on `jobs` cores, not on all."""
    earlier, pool = getattr(_worker, "pool", None), _Pool(job_count(jobs))
    _worker.pool = pool
    try:
        yield
    finally:
        _worker.pool = earlier
        pool.cancelled.set()
        pool.executor.shutdown(cancel_futures=True)


@contextmanager
def threads(jobs: int | None) -> Iterator[Mapper]:
    """Gives a `map` that runs on threads, as the kernels and NumPy release the interpreter's lock.

    Each job gets one BLAS thread, so the cores are not oversubscribed and no result depends on
    the number of jobs.
    """
    with one_blas_thread(), limit_jobs(jobs):
        pool = _current_pool()
        yield lambda work, items: in_order(pool.submit, work, items, 4 * pool.count)


def available_threads() -> int:
    """How many threads `parallel_map` would have now: this one, and the idle ones."""
    return _current_pool().available_threads()


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` of each item, done in this thread and in any that are idle. It may be nested."""
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work_through() -> None:
        try:
            for number in waiting:
                results[number] = work(items[number])
        finally:
            deque(waiting, 0)  # After an error, no thread starts on another item.

    helpers = [
        _current_pool().offer(work_through) for _ in range(min(available_threads(), len(items)) - 1)
    ]
    try:
        work_through()
    finally:
        for finish in helpers:
            finish()
    return results


def one_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """The same items, with each made by an idle thread while the one before it is used."""

    def fetch() -> list[Item]:
        return list(islice(items, 1))

    ready = fetch()
    while ready:
        following = _current_pool().offer(fetch, brief=True) if available_threads() > 1 else fetch
        try:
            yield ready[0]
        finally:  # Also after an error, so that no thread reads on in a file that gets closed.
            ready = following()
