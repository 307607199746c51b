"""What the Gaussians model: cepstra with their deltas, standardized for the speaker."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.quantizers import mel
from phonclass.quantizers.affine import Frames
from phonclass.timing import Floats

_ORDER = 13
_COSINES = np.cos(np.pi * np.outer(np.arange(mel.BANDS) + 0.5, np.arange(_ORDER)) / mel.BANDS)
_CUES = [mel.VOICING, mel.BURST, mel.RISE]
#: The first half of the columns. The second half has their deltas.
STATIC = _ORDER + len(_CUES)
#: In nats below the loudest speech: where all quiet sound is alike, and where loud sound begins.
_FLOOR, _LOUD = 11.0, 6.0
#: So many loud steps weigh as much as what was expected of a voice's means, and of its variances.
_STEPS_FOR_MEANS, _STEPS_FOR_VARIANCES = 200, 1000
_STEPS_AT_ONCE = 2**14


class Cepstra(NamedTuple):
    """Of one utterance."""

    values: Frames  #: (steps, 2 × STATIC)
    levels: Frames  #: (steps,) the log energy, less that of the loudest speech

    @classmethod
    def of(cls, frames: NDArray[Any]) -> "Cepstra":
        energies = frames[:, mel.ENERGY].astype(np.float32)
        peak = np.float32(max(float(np.quantile(energies, 0.98)), mel.QUIETEST))
        values = np.empty((len(frames), 2 * STATIC), np.float32)
        for first in range(0, len(frames), _STEPS_AT_ONCE):
            own = slice(first, first + _STEPS_AT_ONCE)
            powers = np.exp(frames[own, : mel.BANDS].astype(np.float32) - peak)
            values[own, :_ORDER] = np.log(powers + np.float32(np.exp(-_FLOOR))) @ _COSINES
            values[own, _ORDER:STATIC] = frames[own][:, _CUES]
        static = np.pad(values[:, :STATIC], ((1, 1), (0, 0)), "edge")
        np.subtract(static[2:], static[:-2], out=values[:, STATIC:])
        return cls(values, energies - peak)

    def part(self, first: int, end: int) -> "Cepstra":
        return Cepstra(self.values[first:end], self.levels[first:end])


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
