"""What every quantizer offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from phonclass.errors import PhonclassError, warn
from phonclass.timing import Grid, Ints, Samples, Steps

Arrays = Mapping[str, NDArray[Any]]

MIN_RATE, MAX_RATE = 1_000, 1_000_000
#: Longer input goes through in pieces, which bounds the memory and keeps the work in the cache.
_PIECE_SECONDS = 20


class Stage(Protocol):
    """A computation on a stream. The results do not depend on how the stream is cut into blocks."""

    def push(self, block: NDArray[Any], /) -> NDArray[Any]:
        """Take more, and give the results that are now known."""

    def flush(self) -> NDArray[Any]:
        """End the stream, and give the rest."""


class Stream:
    """Samples at any rate, checked, resampled and pushed through a stage."""

    def __init__(self, stage: Stage, rate: float, own_rate: int) -> None:
        check_rate(rate)
        self._stage = stage
        self._piece = int(_PIECE_SECONDS * rate)
        self._resampler = None if rate == own_rate else soxr.ResampleStream(rate, own_rate, 1)
        self._ended = False
        self._rate, self._count = rate, 0

    @property
    def seconds(self) -> float:
        """How much audio has been pushed."""
        return self._count / self._rate

    def push(self, samples: ArrayLike) -> NDArray[Any]:
        mono = checked_samples(samples)
        starts = range(0, max(len(mono), 1), self._piece)
        return np.concatenate([self._feed(mono[at : at + self._piece], False) for at in starts])

    def flush(self) -> NDArray[Any]:
        return np.concatenate([self._feed(np.zeros(0, np.float32), True), self._stage.flush()])

    def run(self, blocks: Iterable[ArrayLike]) -> Iterator[NDArray[Any]]:
        """The results of each block of a whole recording, and then of its end."""
        yield from map(self.push, blocks)
        yield self.flush()

    def _feed(self, samples: Samples, last: bool) -> NDArray[Any]:
        if self._ended:
            raise PhonclassError("This stream has been flushed. Open a new one for more audio.")
        self._ended, self._count = last, self._count + len(samples)
        if self._resampler is not None:
            samples = self._resampler.resample_chunk(samples, last)
        return self._stage.push(samples)


class Quantizer(ABC):
    """Turns samples into one symbol for each step."""

    name: ClassVar[str]
    survives_fork: ClassVar[bool] = True

    @property
    @abstractmethod
    def n_symbols(self) -> int: ...

    @property
    @abstractmethod
    def grid(self) -> Grid:
        """The time of the first step, and the time between steps."""

    @property
    @abstractmethod
    def rate(self) -> int:
        """The sample rate that it works at. Other audio is resampled."""

    @property
    @abstractmethod
    def lookahead(self) -> float:
        """How many seconds of audio past its time a step depends on; infinite if not causal."""

    @property
    def band(self) -> float:
        """The highest frequency that it listens to."""
        return self.rate / 2

    def check_band(self, rate: float, name: str = "The audio") -> None:
        if rate / 2 < 0.99 * self.band:
            warn(
                f"{name} has a rate of {rate:g} Hz, too low for a quantizer that listens up to "
                f"{self.band:g} Hz, so the results will be worse. Train on audio like it."
            )

    def placed(self, device: str | None, encoder: str | None) -> Self:
        """The same quantizer, with any encoder run on `device` and found at `encoder`."""
        return self

    @abstractmethod
    def _stage(self) -> Stage: ...

    @abstractmethod
    def to_arrays(self) -> tuple[dict[str, Any], Arrays]:
        """Its settings, fit for JSON, and its arrays."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self: ...

    def stream(self, rate: float) -> Stream:
        """A stream that takes samples at `rate` with `push` and `flush`, and gives symbols."""
        return Stream(self._stage(), rate, self.rate)

    def quantize(self, samples: ArrayLike, rate: float) -> Steps:
        """The symbols of a whole recording."""
        return self.quantize_blocks([samples], rate)

    def quantize_blocks(self, blocks: Iterable[ArrayLike], rate: float) -> Steps:
        stream = self.stream(rate)
        symbols: Ints = np.concatenate(list(stream.run(blocks)))
        if not len(symbols):
            raise PhonclassError("There is no audio, or too little for even one step.")
        return Steps(symbols, self.grid, stream.seconds)


def check_rate(rate: float) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise PhonclassError(f"A sample rate must be {MIN_RATE:,} to {MAX_RATE:,} Hz, not {rate}.")


def checked_samples(samples: ArrayLike) -> Samples:
    """Mono samples as floats. Integers are PCM, and are scaled to the range -1 to 1."""
    array = np.asarray(samples)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or array.dtype.kind not in "fiu":
        raise PhonclassError(
            f"Samples must be a flat array of numbers, not {array.dtype} of shape {array.shape}. "
            "Average the channels, or take one."
        )
    if array.dtype.kind != "f":
        # Python's own integers become int64, and nearly always hold 16-bit values.
        half = 2.0 ** (15 if array.itemsize == 8 else 8 * array.itemsize - 1)
        array = array / half - (array.dtype.kind == "u")
    if array.size and not (array.min() > -1e12 and array.max() < 1e12):
        raise PhonclassError("Some samples are not finite, or are far too large for audio.")
    return np.require(array, np.float32, ["C", "W"])
