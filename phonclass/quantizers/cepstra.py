"""What the Gaussians model: cepstra with their deltas, standardized for the speaker."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.quantizers import mel
from phonclass.quantizers.affine import Frames
from phonclass.quantizers.level import QUIETEST
from phonclass.timing import Floats

_ORDER = 13
_COSINES = np.cos(np.pi * np.outer(np.arange(mel.BANDS) + 0.5, np.arange(_ORDER)) / mel.BANDS)
_CUES = [mel.VOICING, mel.BURST, mel.RISE]
#: The first half of the columns: the cepstra, the cues, and last the sonority. The second half has
#: their deltas.
STATIC = _ORDER + len(_CUES) + 1
_CENTRES = np.fft.rfftfreq(mel.FFT_SIZE) @ mel.mel_filters(mel.HIGHEST)
#: Sonority is energy with no pre-emphasis, by which a nasal would be nearly as quiet as silence.
_SONORITY = (_CENTRES * mel.RATE > 150) / (1.94 - 1.94 * np.cos(2 * np.pi * _CENTRES))
#: Its floor below its peak, and a peak that any speech has and digital silence lacks.
_SONORITY_FLOOR, _LEAST_SONORITY = 9.0, 2.0
#: In nats below the loudest speech: where all quiet sound is alike, and where loud sound begins.
_FLOOR, _LOUD = 11.0, 6.0
#: So many loud steps weigh as much as what was expected of a voice's means, and of its variances.
_STEPS_FOR_MEANS, _STEPS_FOR_VARIANCES = 200, 1000
#: The level is taken from so many steps either way. In a long pause it falls by only so many nats.
_LEVEL_STEPS, _LEVEL_RANGE = 400, 3.0
_STEPS_AT_ONCE = 2**14


class Cepstra(NamedTuple):
    """Of one utterance."""

    values: Frames  #: (steps, 2 × STATIC)
    levels: Frames  #: (steps,) the log energy, less that of the loudest speech

    @classmethod
    def of(cls, frames: NDArray[Any]) -> "Cepstra":
        energies = frames[:, mel.ENERGY].astype(np.float32)
        peaks = _peaks(energies, QUIETEST)
        values = np.empty((len(frames), 2 * STATIC), np.float32)
        for first in range(0, len(frames), _STEPS_AT_ONCE):
            own = slice(first, first + _STEPS_AT_ONCE)
            powers = np.exp(frames[own, : mel.BANDS].astype(np.float32) - peaks[own, None])
            values[own, :_ORDER] = np.log(powers + np.float32(np.exp(-_FLOOR))) @ _COSINES
            values[own, _ORDER : STATIC - 1] = frames[own][:, _CUES]
            values[own, STATIC - 1] = np.log(powers @ _SONORITY)
        sonority = values[:, STATIC - 1]
        sonority[:] = np.logaddexp(sonority - _peaks(sonority, _LEAST_SONORITY), -_SONORITY_FLOOR)
        static = np.pad(values[:, :STATIC], ((1, 1), (0, 0)), "edge")
        np.subtract(static[2:], static[:-2], out=values[:, STATIC:])
        return cls(values, energies - peaks)

    def part(self, first: int, end: int) -> "Cepstra":
        return Cepstra(self.values[first:end], self.levels[first:end])


def _peaks(energies: Frames, lowest: float) -> Frames:
    """The level of the loudest speech around each step, since people turn away and take turns."""
    count = max(round(len(energies) / _LEVEL_STEPS), 1)
    centres = ((np.arange(count) + 0.5) * len(energies) / count).astype(np.int64)
    around = (energies[max(at - _LEVEL_STEPS, 0) : at + _LEVEL_STEPS] for at in centres)
    peaks = np.array([np.quantile(each, 0.98) for each in around])
    least = max(float(np.quantile(peaks, 0.8)) - _LEVEL_RANGE, lowest)
    return np.array(np.interp(np.arange(len(energies)), centres, peaks.clip(least)), np.float32)


class Voice(NamedTuple):
    """Of the loud steps only, since the share of silence says nothing of a speaker."""

    means: Floats
    variances: Floats

    def adapted(self, utterances: Sequence[Cepstra]) -> "Voice":
        count, sums, squares = 0, np.zeros(2 * STATIC), np.zeros(2 * STATIC)
        for values, levels in utterances:
            for first in range(0, len(values), _STEPS_AT_ONCE):
                own = slice(first, first + _STEPS_AT_ONCE)
                loud = values[own][levels[own] > -_LOUD].astype(np.float64)
                count, sums, squares = (
                    count + len(loud),
                    sums + loud.sum(0),
                    squares + (loud**2).sum(0),
                )
        means = (sums + _STEPS_FOR_MEANS * self.means) / (count + _STEPS_FOR_MEANS)
        means[STATIC:] = 0
        spread = squares - sums**2 / max(count, 1) + _STEPS_FOR_VARIANCES * self.variances
        return Voice(means, spread / (count + _STEPS_FOR_VARIANCES))

    @classmethod
    def mean(cls, voices: Sequence["Voice"]) -> "Voice":
        return cls(*np.mean(voices, axis=0))

    def standardized(self, cepstra: Cepstra) -> Floats:
        standard: Floats = (cepstra.values - self.means) / np.sqrt(self.variances)
        return standard

    @property
    def delta_scales(self) -> Floats:
        """A difference of 1 in a standardized static column, in the units of its delta."""
        return np.sqrt(self.variances[:STATIC] / self.variances[STATIC:])
