"""Log-mel frames, with cues that the bands blur and the level of recent speech."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phonclass.quantizers import background, level
from phonclass.quantizers.affine import Affine, Frames, in_chunks
from phonclass.quantizers.base import Arrays, Stage, Stream
from phonclass.quantizers.high_pass import HighPassed, high_pass_sections, is_stable
from phonclass.timing import Floats, Grid, Samples

RATE = 16_000
HOP = 160
WINDOW = 400
#: How many samples of the window lie past the frame's time.
REACH = 160
BANDS = 40
#: A frame's columns: its bands; how periodic it is, that times its log pitch, and how peaked and
#: how rising its energy is within the step; then its log energy, and the level. Any cues to the
#: background follow.
VOICING, PITCH, BURST, RISE, ENERGY, LEVEL, WIDTH = range(BANDS, BANDS + 7)
#: The columns that the network sees.
FEATURES = ENERGY
#: Step i stands for the 10 ms from i × 10 ms, so labels on that grid are kept exactly.
GRID = Grid(HOP / 2 / RATE, HOP / RATE)
LOWEST, HIGHEST = 60.0, 7600.0

FFT_SIZE = 512
_PRE_EMPHASIS = np.float32(0.97)
_HANN = np.hanning(WINDOW + 2)[1:-1].astype(np.float32)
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

    def __init__(self, front: "MelFrontEnd") -> None:
        self._filters, self._width = Affine(front.filters, _TINY), WIDTH + front.cues
        self._pending = np.zeros(WINDOW - REACH - HOP // 2, np.float32)
        self._last_sample: Samples | None = None
        self._samples = self._frames = 0
        self._level = level.Level(front.followers)
        self._background = background.Background(BANDS, _LOW_BINS) if front.cues else None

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
        frames = np.empty((max(count, 0), self._width), np.float32)
        if count > 0:
            windows = np.lib.stride_tricks.sliding_window_view(self._pending, WINDOW)[::HOP]
            analysed = in_chunks(self._analyse, windows[:count])
            frames[:, :LEVEL] = analysed[:, :LEVEL]
            frames[:, LEVEL] = self._level(frames[:, ENERGY])
            if self._background:
                frames[:, :BANDS], frames[:, WIDTH:] = self._background(
                    frames[:, :BANDS], frames[:, ENERGY], frames[:, LEVEL], analysed[:, LEVEL:]
                )
            self._pending = self._pending[count * HOP :]
            self._frames += count
        return frames

    def _analyse(self, windows: Frames) -> Frames:
        """The columns before the level, and then the low magnitudes."""
        tapered = np.zeros((len(windows), FFT_SIZE), np.float32)
        np.multiply(windows, _HANN, out=tapered[:, :WINDOW])
        # NumPy computes an unscaled transform in double precision, whatever it is given.
        magnitudes: NDArray[Any] = abs(np.fft.rfft(tapered, norm="ortho"))
        power = self._filters(magnitudes**2)
        frames = np.empty((len(windows), LEVEL + _LOW_BINS), np.float32)
        frames[:, :BANDS], frames[:, ENERGY] = np.log(power), np.log(power.mean(axis=1))

        harmonicity, low = _COMBS(magnitudes), magnitudes[:, :_LOW_BINS]
        frames[:, LEVEL:] = low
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


@dataclass(frozen=True, eq=False)
class MelFrontEnd:
    """Feature extraction: samples in, log-mel frames out. It learns nothing from the labels."""

    band: float
    filters: Frames
    high_pass: Floats
    followers: Floats
    #: How many cues to the background a frame has. With none, no noise is subtracted either.
    cues: int

    grid = GRID

    @staticmethod
    def up_to(band: float, cues: int = background.CUES) -> "MelFrontEnd":
        return MelFrontEnd(band, mel_filters(band), high_pass_sections(RATE), level.FOLLOWERS, cues)

    @property
    def width(self) -> int:
        return WIDTH + self.cues

    def stage(self) -> Stage:
        return MelStage(self)

    def stream(self, rate: float, stage: Stage | None = None) -> Stream:
        """Through its own stage, or through one that is built on it."""
        stage = stage or self.stage()
        if not len(self.high_pass):
            return Stream(stage, rate, RATE)
        return Stream(HighPassed(stage, self.high_pass), rate, RATE, from_zero=True)

    def to_arrays(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {name: getattr(self, name) for name in ("filters", "high_pass", "followers")}
        return {"band": self.band, "cues": self.cues}, arrays

    @classmethod
    def from_arrays(cls, settings: Mapping[str, Any], arrays: Arrays) -> "MelFrontEnd":
        filters = arrays["filters"].astype(np.float32)
        high_pass, followers = (
            np.array(arrays[x], float, order="C") for x in ("high_pass", "followers")
        )
        if not (
            filters.shape == (FFT_SIZE // 2 + 1, BANDS)
            and (filters >= 0).all()
            and high_pass.shape[1:] == (5,)
            and followers.shape[1:] == (3,)
            and len(high_pass) + len(followers) < 10
            and is_stable(high_pass)
            and ((followers >= [1, 0, 0]) & (followers <= [level.MOST_KEPT, 1, 10])).all()
            and settings["cues"] in (0, background.CUES)
        ):
            raise ValueError("the front end is not valid")
        return cls(float(settings["band"]), filters, high_pass, followers, int(settings["cues"]))
