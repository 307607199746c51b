"""Log-mel frames, with cues that the bands blur and the level of the loudest recent speech."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from phonclass.quantizers.affine import Affine, Frames, in_chunks
from phonclass.quantizers.base import Arrays, Stage, Stream
from phonclass.runtime.compiling import kernel
from phonclass.timing import Grid, Samples

RATE = 16_000
HOP = 160
WINDOW = 400
#: How many samples of the window lie past the frame's time.
REACH = 160
BANDS = 40
#: A frame's columns: its bands; how periodic it is, that times its log pitch, and how peaked and
#: how rising its energy is within the step; then its log energy, and the running peak of that.
VOICING, PITCH, BURST, RISE, ENERGY, LEVEL, WIDTH = range(BANDS, BANDS + 7)
#: The columns that the network sees.
FEATURES = ENERGY
#: Step i stands for the 10 ms from i × 10 ms, so labels on that grid are kept exactly.
GRID = Grid(HOP / 2 / RATE, HOP / RATE)
LOWEST, HIGHEST = 60.0, 7600.0

FFT_SIZE = 512
_PRE_EMPHASIS = np.float32(0.97)
_HANN = np.hanning(WINDOW + 2)[1:-1].astype(np.float32)
#: The level falls by 2 dB a second, and never below that of a few least bits of 16-bit audio.
_DECAY = 0.2 * np.log(10) * GRID.step
QUIETEST = -21.0
#: Periodicity is the autocorrelation of the magnitudes up to 3 kHz, at pitches of 80 to 400 Hz.
_PITCHES = np.geomspace(80, 400, 96, dtype=np.float32)
_LOW_BINS = 96
_COMBS = Affine(np.cos(2 * np.pi * np.outer(np.arange(_LOW_BINS) * RATE / FFT_SIZE, 1 / _PITCHES)))
_TINY = 1e-20


@cache
def mel_filters(band: float) -> Frames:
    """(FFT bins, bands) triangular filters up to `band` Hz."""
    corners = np.geomspace(700 + LOWEST, 700 + band, BANDS + 2) - 700  # Even steps in mels.
    hertz = np.fft.rfftfreq(FFT_SIZE, 1 / RATE)
    filters = np.array([np.interp(hertz, corners[at : at + 3], [0, 1, 0]) for at in range(BANDS)])
    return np.ascontiguousarray(
        (filters / filters.sum(axis=1, keepdims=True).clip(1e-9)).T, np.float32
    )


class MelStage:
    """Samples at `RATE` in, frames out. A frame waits for `REACH` samples past its time."""

    def __init__(self, filters: Frames) -> None:
        self._filters = Affine(filters, _TINY)
        self._pending = np.zeros(WINDOW - REACH - HOP // 2, np.float32)
        self._last_sample: Samples | None = None
        self._samples = self._frames = 0
        self._level = QUIETEST

    def push(self, samples: Samples) -> Frames:
        if len(samples):
            before = samples[:1] if self._last_sample is None else self._last_sample
            emphasized = samples - _PRE_EMPHASIS * np.concatenate([before, samples[:-1]])
            self._pending = np.concatenate([self._pending, emphasized])
            self._last_sample = samples[-1:].copy()
            self._samples += len(samples)
        return self._take((len(self._pending) - WINDOW) // HOP + 1)

    def flush(self) -> Frames:
        """The frames whose centres lie in the audio; a clip shorter than that still gets one."""
        total = max((self._samples + HOP // 2 - 1) // HOP, min(self._samples, 1))
        self._pending = np.concatenate([self._pending, np.zeros(WINDOW, np.float32)])
        return self._take(total - self._frames)

    def _take(self, count: int) -> Frames:
        frames = np.empty((max(count, 0), WIDTH), np.float32)
        if count > 0:
            windows = np.lib.stride_tricks.sliding_window_view(self._pending, WINDOW)[::HOP]
            frames[:, :LEVEL] = in_chunks(self._analyse, windows[:count])
            self._level = _follow_peak(frames, self._level)
            self._pending = self._pending[count * HOP :]
            self._frames += count
        return frames

    def _analyse(self, windows: Frames) -> Frames:
        tapered = np.zeros((len(windows), FFT_SIZE), np.float32)
        np.multiply(windows, _HANN, out=tapered[:, :WINDOW])
        # NumPy computes an unscaled transform in double precision, whatever it is given.
        magnitudes: NDArray[Any] = abs(np.fft.rfft(tapered, norm="ortho"))
        power = self._filters(magnitudes**2)
        frames = np.empty((len(windows), LEVEL), np.float32)
        frames[:, :BANDS], frames[:, ENERGY] = np.log(power), np.log(power.mean(axis=1))

        harmonicity, low = _COMBS(magnitudes), magnitudes[:, :_LOW_BINS]
        best = harmonicity.argmax(axis=1)
        voicing = (harmonicity[np.arange(len(best)), best] / (low.sum(axis=1) + _TINY)) ** 2
        frames[:, VOICING], frames[:, PITCH] = voicing, voicing * np.log(_PITCHES[best] / 160)

        start = WINDOW - REACH - HOP // 2
        quarters = windows[:, start : start + HOP].reshape(len(windows), 4, -1)
        energies = np.einsum("fqs,fqs->qf", quarters, quarters)
        logs = np.log(energies + 1e-3 * energies.max(axis=0) + _TINY)
        frames[:, BURST] = logs.max(axis=0) - logs.mean(axis=0)
        frames[:, RISE] = logs[3] - logs[0] + (logs[2] - logs[1]) / 2
        return frames


@kernel
def _follow_peak(frames: Frames, level: float) -> float:
    for step in range(len(frames)):
        level = max(level - _DECAY, frames[step, ENERGY], QUIETEST)
        frames[step, LEVEL] = level
    return level


@dataclass(frozen=True, eq=False)
class MelFrontEnd:
    """Feature extraction: samples in, log-mel frames out. It learns nothing from the labels."""

    band: float
    filters: Frames

    grid = GRID

    @property
    def width(self) -> int:
        return WIDTH

    def stage(self) -> Stage:
        return MelStage(self.filters)

    def stream(self, rate: float) -> Stream:
        return Stream(self.stage(), rate, RATE)

    def to_arrays(self) -> tuple[dict[str, Any], Arrays]:
        return {"band": self.band}, {"filters": self.filters}

    @classmethod
    def from_arrays(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        filters = arrays["filters"].astype(np.float32)
        if filters.shape != (FFT_SIZE // 2 + 1, BANDS) or (filters < 0).any():
            raise ValueError("the mel filters are not valid")
        return cls(float(settings["band"]), filters)
