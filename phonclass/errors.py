"""What phonclass raises, warns of and refuses."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

MAX_PHONES = 1_000
MAX_STATES = 256
MAX_SYMBOLS = 65_536


class PhonclassError(ValueError):
    """The root of every error that a user can cause. Its message names the cause and a remedy."""


class PhonclassWarning(UserWarning):
    """The result stands, but there is something about it that the user should know."""


_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def warn(message: str) -> None:
    if (collected := _collected.get()) is not None:
        collected.append(message)
    else:
        warnings.warn(message, PhonclassWarning, stacklevel=3)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gather this thread's warnings in a list. `warnings.catch_warnings` is not safe in threads."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise PhonclassError(f"There is no {what} {value!r}. Choose from: {', '.join(choices)}.")
