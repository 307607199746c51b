"""Work on many things at once, with the results in order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from phonclass.errors import PhonclassError

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Told the name of a stage, and each share of it as that gets done.
Progress = Callable[[str, float], None]

_worker = threading.local()


def no_progress(stage: str, share: float) -> None:
    """For callers that show none."""


def job_count(jobs: int | None) -> int:
    """All the cores that this process may use, unless given."""
    if jobs is not None and jobs < 1:
        raise PhonclassError(f"The number of jobs must be at least 1, not {jobs}.")
    available = getattr(os, "sched_getaffinity", None)
    return jobs or (len(available(0)) if available else os.cpu_count() or 1)


def heed(abandoned: object) -> None:
    """Make this thread's checkpoints end its work once the event `abandoned` is set."""
    _worker.abandoned = abandoned


def checkpoint() -> None:
    """Long work calls this now and then, so that Ctrl-C or an error elsewhere ends it soon."""
    if (abandoned := getattr(_worker, "abandoned", None)) and abandoned.is_set():
        raise InterruptedError("The work was abandoned.")


def in_order(
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Like `executor.map`, but never more than `ahead` items on, so memory stays bounded."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@contextmanager
def threads(jobs: int | None) -> Iterator[Callable[..., Iterator[Any]]]:
    """Gives a `map` that runs on threads, as the kernels and NumPy release the interpreter's lock.

    Each job gets one BLAS thread, so the cores are not oversubscribed and no result depends on
    the number of jobs.
    """
    count, abandoned = job_count(jobs), threading.Event()
    executor = ThreadPoolExecutor(count, initializer=heed, initargs=(abandoned,))
    with threadpool_limits(1):
        try:
            yield lambda work, items: in_order(partial(executor.submit, work), items, 4 * count)
        finally:
            abandoned.set()
            executor.shutdown(cancel_futures=True)
