"""What every quantizer offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from phonclass.errors import PhonclassError, warn
from phonclass.quantizers.samples import SampleChecker, checked_rate
from phonclass.runtime.threads import Progress
from phonclass.settings import Mode, Settings
from phonclass.timing import Floats, Grid, Interval, Ints, Samples, Steps

Arrays = Mapping[str, NDArray[Any]]

#: Longer input goes through in pieces, which bounds the memory and keeps the work in the cache.
_PIECE_SECONDS = 20


class Stage(Protocol):
    """A computation on a stream. The results do not depend on how the stream is cut into blocks."""

    def push(self, block: NDArray[Any], /) -> NDArray[Any]:
        """Take more, and give the results that are now known."""

    def flush(self) -> NDArray[Any]:
        """End the stream, and give the rest."""


class Stream:
    """Samples at any rate, checked, resampled and pushed through a stage.

    `from_zero` takes the first sample off all of them, so that a DC offset starts with no click.
    """

    def __init__(self, stage: Stage, rate: float, own_rate: int, from_zero: bool = False) -> None:
        self._offset = None if from_zero else np.float32(0)
        rate = checked_rate(rate)
        self._stage, self._checked = stage, SampleChecker()
        self._piece = int(_PIECE_SECONDS * rate)
        self._resampler = None if rate == own_rate else soxr.ResampleStream(rate, own_rate, 1)
        self._ended = False
        self._rate, self._count = rate, 0

    @property
    def seconds(self) -> float:
        """How much audio has been pushed."""
        return self._count / self._rate

    def push(self, samples: ArrayLike) -> NDArray[Any]:
        return np.concatenate(list(self._in_pieces(samples)))

    def flush(self) -> NDArray[Any]:
        return np.concatenate([self._feed(np.zeros(0, np.float32), True), self._stage.flush()])

    def run(self, blocks: Iterable[ArrayLike]) -> Generator[NDArray[Any], None, None]:
        """The results of a whole recording, a few seconds at a time."""
        for block in blocks:
            yield from self._in_pieces(block)
        yield self.flush()

    def whole(self, blocks: Iterable[ArrayLike], dtype: type | None = None) -> NDArray[Any]:
        return joined([np.asarray(x, dtype) for x in self.run(blocks)])

    def _in_pieces(self, samples: ArrayLike) -> Iterator[NDArray[Any]]:
        mono = self._checked(samples)
        if self._offset is None and len(mono):
            self._offset = mono[0]
        for at in range(0, max(len(mono), 1), self._piece):
            yield self._feed(mono[at : at + self._piece], False)

    def _feed(self, samples: Samples, last: bool) -> NDArray[Any]:
        if self._ended:
            raise PhonclassError("This stream has been flushed. Open a new one for more audio.")
        self._ended, self._count = last, self._count + len(samples)
        if self._offset and len(samples):
            samples = samples - self._offset
        if self._resampler is not None:
            samples = self._resampler.resample_chunk(samples, last)
        return self._stage.push(samples)


def joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """All the steps of a recording."""
    if not len(results := np.concatenate(parts)):
        raise PhonclassError("There is no audio, or too little for even one step.")
    return results


class FrontEnd(Protocol):
    """What training runs all audio through, once. It gives a frame or a symbol for each step."""

    @property
    def grid(self) -> Grid: ...
    @property
    def band(self) -> float: ...
    def stream(self, rate: float) -> Stream: ...


class LabelledAudio(NamedTuple):
    blocks: Iterable[ArrayLike]
    rate: float
    intervals: Sequence[Interval]


Opener = Callable[[], AbstractContextManager[LabelledAudio]]


class TrainingAudio(NamedTuple):
    rates: Sequence[float]
    recordings: Sequence[Opener]
    jobs: int | None
    progress: Progress


#: Where an interval to learn from comes from: the corpus, a spoiled copy of it, or synthesis.
CLEAN, SPOILED, NOT_SPEECH = range(3)


class LabelledFrames(NamedTuple):
    """The frames of all recordings, end to end, and the intervals in them."""

    frames: NDArray[Any]
    spans: Ints  #: (N, 2) each interval's steps
    limits: Ints  #: (N, 2) the steps of its recording
    phones: Ints  #: (N,) its phone, numbered from 0
    sources: Ints  #: (N,) `CLEAN`, `SPOILED` or `NOT_SPEECH`
    pause: int | None  #: the phone that stands for silence


class Quantizer(ABC):
    """Turns samples into one symbol for each step."""

    name: ClassVar[str]
    survives_fork: ClassVar[bool] = True
    reads_audio: ClassVar[bool] = True
    #: Whether it is learned from the labels. If not, its bank is trained and used as in the paper.
    learned: ClassVar[bool] = False
    default_states: ClassVar[int] = 3
    default_mode: ClassVar[Mode] = "switching"

    @classmethod
    def front_end(cls, settings: Settings, audio: TrainingAudio) -> FrontEnd:
        """For a corpus with this audio. A quantizer that is not learned is its own front end."""
        raise PhonclassError(f"This is audio, so it needs a quantizer other than {cls.name!r}.")

    @classmethod
    def most_symbols(cls, settings: Settings, phones: int, seconds: float) -> int:
        """For a corpus of so many phones and so much labelled audio."""
        return settings.levels or 1

    @classmethod
    def steps_to_spoil(cls, steps: int) -> int:
        """How many steps of spoiled copies it trains on, beside a corpus of so many."""
        return 0

    @classmethod
    def fit(
        cls,
        front: FrontEnd,
        data: LabelledFrames,
        settings: Settings,
        effort: float,
        on_progress: Callable[[float], None],
    ) -> tuple[Self, Floats | None]:
        """The quantizer and, if it is learned, (phones × parts, symbols) P(symbol | part).

        `effort` is a share of the usual training time. `on_progress` gets shares of the work.
        """
        assert isinstance(front, cls)
        return front, None

    def symbols(self, frames: NDArray[Any]) -> Ints:
        """The symbols of what its front end gave."""
        return frames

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
    def lookahead(self) -> float:
        """How many seconds of audio past its time a step depends on; infinite if not causal."""
        return 0.0

    @property
    def band(self) -> float:
        """The highest frequency that it listens to."""
        return self.rate / 2

    def placed(self, device: str | None, encoder: str | None) -> Self:
        """The same quantizer, with any encoder run on `device` and found at `encoder`."""
        return self

    @abstractmethod
    def _stream(self, rate: float) -> Stream: ...

    def to_arrays(self) -> tuple[dict[str, Any], Arrays]:
        """Its settings, fit for JSON, and its arrays."""
        return dict(vars(self)), {}

    @classmethod
    def from_arrays(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        return cls(**settings)

    def stream(self, rate: float) -> Stream:
        """A stream that takes samples at `rate` with `push` and `flush`, and gives symbols."""
        stream = self._stream(rate)
        check_band([rate], self.band)
        return stream

    def quantize(self, samples: ArrayLike, rate: float) -> Steps:
        """The symbols of a whole recording."""
        return self.quantize_blocks([samples], rate)

    def quantize_blocks(self, blocks: Iterable[ArrayLike], rate: float) -> Steps:
        stream = self.stream(rate)
        return Steps(stream.whole(blocks), self.grid, stream.seconds)


def check_band(rates: Sequence[float], band: float) -> None:
    if low := [rate for rate in rates if rate / 2 < 0.99 * band]:
        which = "The audio has" if len(rates) == 1 else f"{len(low)} recording(s) have"
        warn(
            f"{which} a rate of only {min(low):g} Hz, too low for a quantizer that listens up to "
            f"{band:g} Hz, so the results will be worse. Train on audio like it."
        )
