"""What phonclass raises, warns of and refuses."""

import warnings
from collections.abc import Collection

MAX_PHONES = 1_000
MAX_STATES = 256
MAX_SYMBOLS = 65_536


class PhonclassError(ValueError):
    """The root of every error that a user can cause. Its message names the cause and a remedy."""


class PhonclassWarning(UserWarning):
    """The result stands, but there is something about it that the user should know."""


def warn(message: str) -> None:
    warnings.warn(message, PhonclassWarning, stacklevel=3)


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise PhonclassError(f"There is no {what} {value!r}. Choose from: {', '.join(choices)}.")
