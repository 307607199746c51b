"""The learned quantizer: frames, then a network's posteriors, then their cell in a codebook."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from statistics import median_low
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from phonclass.errors import PhonclassError
from phonclass.quantizers import mel
from phonclass.quantizers.affine import Frames, in_chunks
from phonclass.quantizers.base import (
    Arrays,
    FrontEnd,
    LabelledFrames,
    Quantizer,
    Stage,
    Stream,
    TrainingAudio,
    check_band,
    joined,
)
from phonclass.quantizers.codebook import Codebook
from phonclass.quantizers.mel import MelFrontEnd
from phonclass.quantizers.network import Network
from phonclass.quantizers.rehearsal import Rehearsal
from phonclass.runtime.threads import one_ahead
from phonclass.settings import Settings
from phonclass.timing import Floats, Grid, Ints, Samples, Steps

DEFAULT_LOOKAHEAD = 0.12
_REACH = mel.REACH / mel.RATE


def steps_ahead(lookahead: float | None) -> int:
    """How many later frames fit in a look-ahead, beside the reach of a frame's own window."""
    lookahead = DEFAULT_LOOKAHEAD if lookahead is None else lookahead
    if not _REACH <= lookahead <= 1:
        raise PhonclassError(f"The look-ahead must be 10 to 1000 ms, not {1000 * lookahead:g} ms.")
    return int((lookahead - _REACH) / mel.GRID.step + 1e-6)


@dataclass(frozen=True, eq=False)
class SpectralQuantizer(Quantizer):
    name = "spectral"
    learned = True
    front_type: ClassVar[type[MelFrontEnd]] = MelFrontEnd

    front: MelFrontEnd
    network: Network
    codebook: Codebook
    #: None in a model that cannot be updated.
    rehearsal: Rehearsal | None

    def __post_init__(self) -> None:
        if (self.network.extra_columns, self.network.layers[-1].shape[1]) != (
            self.front.width - mel.WIDTH,
            self.codebook.centres.shape[1],
        ):
            raise PhonclassError("The frames, the network and the codebook do not fit together.")

    @property
    def n_symbols(self) -> int:
        return len(self.codebook.centres)

    @property
    def grid(self) -> Grid:
        return mel.GRID

    @property
    def rate(self) -> int:
        return mel.RATE

    @property
    def lookahead(self) -> float:
        return round(_REACH + self.network.ahead * mel.GRID.step, 6)

    @property
    def band(self) -> float:
        return self.front.band

    def symbols(self, frames: Frames, steps: range | None = None) -> Ints:
        """The symbols of all of some frames, or of some of them with the others as context."""
        numbers = np.arange(len(frames)) if steps is None else np.arange(steps.start, steps.stop)
        return in_chunks(
            lambda some: self.codebook.symbols(self.network.logits(frames, some)), numbers
        )

    @classmethod
    def front_end(cls, settings: Settings, audio: TrainingAudio) -> MelFrontEnd:
        steps_ahead(settings.lookahead)  # A bad one is refused before the audio is read.
        band = min(mel.HIGHEST, 0.475 * median_low(audio.rates))
        return MelFrontEnd.up_to(band)

    @classmethod
    def most_symbols(cls, settings: Settings, phones: int, seconds: float) -> int:
        from phonclass.quantizers.learning import recipe_for

        return recipe_for(int(seconds / mel.GRID.step) + 1, phones, False).symbols

    @classmethod
    def steps_to_spoil(cls, steps: int) -> int:
        return min(70_000 + steps, 500_000)

    @classmethod
    def fit(
        cls,
        front: FrontEnd,
        data: LabelledFrames,
        settings: Settings,
        effort: float,
        on_progress: Callable[[float], None],
    ) -> tuple[Self, Floats]:
        from phonclass.quantizers.learning import learn

        assert isinstance(front, MelFrontEnd)
        ahead = steps_ahead(settings.lookahead)
        learned = learn(front, data, ahead, settings.seed, effort, on_progress)
        return cls(front, *learned[:3]), learned.emissions

    def _stream(self, rate: float) -> Stream:
        return self.front.stream(rate, _Chained(self.front.stage(), _SymbolStage(self)))

    def quantize_blocks(
        self,
        blocks: Iterable[ArrayLike],
        rate: float,
        on_frames: Callable[[Frames], None] = lambda _: None,
    ) -> Steps:
        """`on_frames` gets the frames that the symbols come from, a few seconds at a time."""
        front, stage, symbols = self.front.stream(rate), _SymbolStage(self), []
        check_band([rate], self.band)
        # Frames are made in order, so one job does that while the others turn them into symbols.
        # An encoder keeps all the jobs busy by itself.
        parts = one_ahead(front.run(blocks)) if self.lookahead < np.inf else front.run(blocks)
        with closing(parts):
            for frames in parts:
                on_frames(frames)
                symbols.append(stage.push(frames))
        return Steps(joined([*symbols, stage.flush()]), self.grid, front.seconds)

    def to_arrays(self) -> tuple[dict[str, Any], Arrays]:
        settings, arrays = self.front.to_arrays()
        for part in (self.network, self.codebook, self.rehearsal):
            arrays = {**arrays, **(part.to_arrays() if part else {})}
        return settings, arrays

    @classmethod
    def from_arrays(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        front = cls.front_type.from_arrays(settings, arrays)
        network = Network.from_arrays(arrays)
        rehearsal = Rehearsal.from_arrays(arrays, network.layers[0].shape[1])
        return cls(front, network, Codebook.from_arrays(arrays), rehearsal)


class _Chained(NamedTuple):
    first: Stage
    second: Stage

    def push(self, samples: Samples) -> Ints:
        return self.second.push(self.first.push(samples))

    def flush(self) -> Ints:
        return np.concatenate([self.second.push(self.first.flush()), self.second.flush()])


class _SymbolStage:
    """Frames in, symbols out. It keeps the frames that steps still to come will look back on."""

    def __init__(self, quantizer: SpectralQuantizer) -> None:
        self._quantizer, self._next = quantizer, 0
        self._frames = np.zeros((0, quantizer.front.width), np.float32)

    def push(self, frames: Frames) -> Ints:
        self._frames = np.concatenate([self._frames, frames])
        return self._take(self._quantizer.network.ahead)

    def flush(self) -> Ints:
        return self._take(0)

    def _take(self, held: int) -> Ints:
        frames = self._frames
        ready = range(self._next, len(frames) - held)
        if not ready:
            return np.zeros(0, np.int64)
        done = max(ready.stop - self._quantizer.network.behind, 0)
        self._frames, self._next = frames[done:], ready.stop - done
        return self._quantizer.symbols(frames, ready)
