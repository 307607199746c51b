"""What phonclass raises, warns of and refuses."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any, TypeVar

Result = TypeVar("Result")

MAX_PHONES = 1_000
MAX_STATES = 256
MAX_SYMBOLS = 65_536


class PhonclassError(ValueError):
    """The root of every error that a user can cause. Its message names the cause and a remedy."""


class PhonclassWarning(UserWarning):
    """The result stands, but there is something about it that the user should know."""


_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)
_subject: ContextVar[object] = ContextVar("subject", default="-")


def warn(message: str) -> None:
    message = _naming(_subject.get(), message)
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


@contextmanager
def grouped_warnings() -> Iterator[None]:
    """Hold the warnings back, and then give just one for all the files that drew the same."""
    try:
        with collected_warnings() as messages:
            yield
    finally:
        for message in grouped(messages):
            warn(message)


def grouped(messages: Iterable[str]) -> Iterator[str]:
    files: dict[str, dict[str, None]] = {}
    for message in messages:
        file, colon, rest = message.partition(": ")
        files.setdefault(colon + rest or message, {})[file if colon else ""] = None
    for text, (first, *others) in files.items():
        yield f"{first} and {len(others):,} more file(s){text}" if others else first + text


def with_warnings(work: Callable[..., Result], *arguments: Any) -> tuple[Result, list[str]]:
    """For work on another thread, process or machine, whose warnings the caller repeats."""
    with collected_warnings() as messages:
        return work(*arguments), messages


@contextmanager
def about(path: object) -> Iterator[None]:
    """Name the file in errors and warnings from code that knows nothing of files."""
    token = _subject.set(path)
    try:
        yield
    except PhonclassError as error:
        raise PhonclassError(_naming(path, str(error))) from None
    finally:
        _subject.reset(token)


def _naming(path: object, message: str) -> str:
    named = str(path) == "-" or message.startswith((f"{path}:", f"{path},"))
    return message if named else f"{path}: {message}"


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise PhonclassError(f"There is no {what} {value!r}. Choose from: {', '.join(choices)}.")


def check_numbers(**values: object) -> None:
    """Each is a number or None."""
    for name, value in values.items():
        if value is not None and not isinstance(value, Real):
            raise PhonclassError(f"{name} must be a number, not {value!r:.60}.")
