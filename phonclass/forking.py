"""Jobs as forked processes: they start at once, share the loaded model, and share no lock."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from phonclass.errors import PhonclassError
from phonclass.workers import Item, Result, heed, in_order

#: Elsewhere, system libraries do not survive a fork.
AVAILABLE = sys.platform == "linux"

_work: Callable[[Any], Any]


def forked_map(
    work: Callable[[Item], Result], items: Iterable[Item], count: int
) -> Generator[Result]:
    """The first item is done here, so that what it loads is loaded once for all."""
    remaining = iter(items)
    for first in remaining:
        yield work(first)
        break
    context = multiprocessing.get_context("fork")
    abandoned = context.Event()
    executor = ProcessPoolExecutor(count, context, _begin, (work, abandoned))
    try:
        yield from in_order(lambda item: executor.submit(_do, item), remaining, 8 * count)
    except BrokenExecutor:
        raise PhonclassError("A job was killed, perhaps for memory. Try fewer --jobs.") from None
    finally:
        abandoned.set()
        executor.shutdown(cancel_futures=True)


def _begin(work: Callable[[Any], Any], abandoned: object) -> None:
    global _work
    _work = work
    heed(abandoned)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _do(item: Any) -> Any:
    return _work(item)
