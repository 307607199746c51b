"""Jobs as forked processes: they start at once, share the loaded model, and share no lock."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from typing import Any

from phonclass.errors import PhonclassError
from phonclass.runtime.threads import (
    Item,
    Mapper,
    Result,
    cancel_on,
    in_order,
    job_count,
    limit_jobs,
    threads,
)

#: Quick items go to a job in groups, so that passing them on costs little beside the work.
_GROUP_SECONDS, _LARGEST_GROUP = 0.02, 16

_work: Callable[[Any], Any]


@contextmanager
def processes(jobs: int | None, forks: bool = True) -> Iterator[Mapper]:
    """Gives a `map` that runs on processes, or on threads if the items are too few for them."""
    count = job_count(jobs)

    def mapper(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        first = list(islice(remaining := iter(items), 4 * count))
        # Elsewhere, system libraries do not survive a fork.
        if not (forks and sys.platform == "linux" and count > 1 and len(first) == 4 * count):
            return on_threads(work, chain(first, remaining))
        return stack.enter_context(closing(_forked_map(work, chain(first, remaining), count)))

    with threads(jobs) as on_threads, ExitStack() as stack:
        yield mapper


def _forked_map(
    work: Callable[[Item], Result], items: Iterator[Item], count: int
) -> Generator[Result]:
    """The first item is done here, so that what it loads is loaded once for all."""
    with limit_jobs(count):  # Its threads end before the fork.
        first = work(next(items))
    yield first
    context, size = multiprocessing.get_context("fork"), 1
    cancelled = context.Event()
    executor = ProcessPoolExecutor(count, context, _begin, (work, cancelled))
    # Each group takes the size that the latest results have set.
    groups = iter(lambda: list(islice(items, size)), [])
    try:
        with _signals_deferred():
            executor.submit(int)  # The first work makes it fork.
        for results, seconds in in_order(executor.submit, _do, groups, 8 * count):
            size = min(1 + int(len(results) * _GROUP_SECONDS / seconds), _LARGEST_GROUP)
            yield from results
    except BrokenExecutor:
        raise PhonclassError("A job was killed, perhaps for memory. Try fewer --jobs.") from None
    finally:
        cancelled.set()
        executor.shutdown(cancel_futures=True)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Python drops an exception that is raised in its hooks around a fork, Ctrl-C's too."""
    caught: list[int] = []
    heard = threading.current_thread() is threading.main_thread()
    earlier = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in ((signal.SIGINT, signal.SIGTERM) if heard else ())
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _begin(work: Callable[[Any], Any], cancelled: object) -> None:
    global _work
    _work = work
    cancel_on(cancelled)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _do(items: list[Any]) -> tuple[list[Any], float]:
    began = time.perf_counter()
    with limit_jobs(1):
        return [_work(item) for item in items], time.perf_counter() - began
