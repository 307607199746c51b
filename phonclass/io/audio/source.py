"""What every decoder gives."""

from collections.abc import Iterator
from typing import NamedTuple

from phonclass.errors import PhonclassError
from phonclass.timing import Samples

MAX_RATE = 10_000_000
MAX_CHANNELS = 1024


class Source(NamedTuple):
    rate: int
    channels: int
    #: The length in frames, where it is known without decoding.
    frames: int | None
    #: Arrays of shape (frames, channels).
    blocks: Iterator[Samples]


def block_frames(rate: int, channels: int) -> int:
    """Twenty seconds, or less where that would take much memory."""
    return max(1, min(20 * rate, 2**22 // channels))


def damaged(name: str, cause: str) -> PhonclassError:
    return PhonclassError(f"{name}: {cause}. Copy or export the recording again.")


def truncated(name: str, promised: int, present: int, unit: str = "frames") -> PhonclassError:
    return damaged(name, f"truncated: the header promises {promised} {unit}, {present} are present")
