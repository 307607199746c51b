"""BLAS has one thread count for the whole process, so overlapping calls must share their limit."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_lock, _limits = threading.Lock(), ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The last user to leave restores the counts that the first one found."""
    from threadpoolctl import ThreadpoolController

    global _users
    with _lock:
        # Every user looks again, since a library may have been loaded meanwhile.
        blas = ThreadpoolController().select(user_api="blas")
        if any(each["num_threads"] != 1 for each in blas.info()):
            _limits.enter_context(blas.limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()
