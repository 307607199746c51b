"""The paper's quantizer: every few samples of the waveform, on a few evenly spaced levels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from phonclass.errors import MAX_SYMBOLS, PhonclassError
from phonclass.quantizers.base import Quantizer, Stream, TrainingAudio
from phonclass.quantizers.samples import checked_rate
from phonclass.settings import Settings
from phonclass.timing import Grid, Ints, Samples


@dataclass(frozen=True)
class WaveformQuantizer(Quantizer):
    """Resample, keep every `subsample`th sample, and round it to one of `levels` levels.

    The levels span the largest magnitude of the last `peak_window` seconds, so the symbols ignore
    the gain and never depend on later audio.
    """

    name = "waveform"
    default_states = 12
    default_mode = "floor"

    sample_rate: int = 10_000
    subsample: int = 5
    levels: int = 16
    peak_window: float = 0.1

    def __post_init__(self) -> None:
        checked_rate(self.sample_rate)
        if not all(isinstance(each, int) for each in (self.rate, self.subsample, self.levels)):
            raise PhonclassError("The rate, the subsampling and the levels must be whole numbers.")
        if not 2 <= self.levels <= MAX_SYMBOLS:
            raise PhonclassError(f"There can be 2 to {MAX_SYMBOLS:,} levels, not {self.levels}.")
        if not 1 <= self.subsample <= self.sample_rate:
            raise PhonclassError(f"Subsampling must be 1 to {self.rate}, not {self.subsample}.")
        if not 0 < self.peak_window <= 10:
            raise PhonclassError("The window of the running peak must be above 0 and at most 10 s.")

    @property
    def n_symbols(self) -> int:
        return self.levels

    @property
    def grid(self) -> Grid:
        return Grid(0.0, self.subsample / self.sample_rate)

    @property
    def rate(self) -> int:
        return self.sample_rate

    @classmethod
    def front_end(cls, settings: Settings, audio: TrainingAudio) -> Self:
        given = {name: getattr(settings, name) for name in ("sample_rate", "subsample", "levels")}
        return cls(**{name: value for name, value in given.items() if value is not None})

    def _stream(self, rate: float) -> Stream:
        return Stream(_Levels(self), rate, self.rate)


class _Levels:
    def __init__(self, quantizer: WaveformQuantizer) -> None:
        self._subsample, self._levels = quantizer.subsample, quantizer.levels
        self._window = max(round(quantizer.peak_window / quantizer.grid.step), 1)
        self._recent = np.zeros(self._window - 1, np.float32)
        self._skip = 0

    def push(self, samples: Samples) -> Ints:
        # No low-pass filter comes first: the paper has none.
        kept = samples[self._skip :: self._subsample]
        self._skip = (self._skip - len(samples)) % self._subsample
        magnitudes = np.concatenate([self._recent, abs(kept)])
        self._recent = magnitudes[len(kept) :]
        peak = _running_maximum(magnitudes, self._window)
        relative = np.divide(kept, peak, out=np.zeros_like(kept), where=peak > 0)
        levels: Ints = ((relative + 1) * (self._levels / 2)).astype(np.int64)
        return np.minimum(levels, self._levels - 1)

    def flush(self) -> Ints:
        return np.zeros(0, np.int64)


def _running_maximum(values: Samples, window: int) -> Samples:
    """The maximum of each full window, by doubling the span that each entry covers."""
    covered = 1
    while covered < window:
        shift = min(covered, window - covered)
        values = np.maximum(values[shift:], values[: len(values) - shift])
        covered += shift
    return values
