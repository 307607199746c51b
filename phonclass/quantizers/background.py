"""What the last second or two tell of the background: its noise, and whether it is music.

The network's windows span a phone or two, and in so short a time a note is like a vowel and noise
is like a fricative. But noise keeps its level, and music keeps its partials where they are.
"""

import numpy as np

from phonclass.quantizers.affine import Frames
from phonclass.runtime.compiling import kernel
from phonclass.timing import Floats

#: The floor of the noise in the lower and the upper bands, below the level; and how steady the
#: partials have been, of late and just now.
CUES = 4
#: A band loses so many times its floor, and keeps at least this share of itself.
_SUBTRACTED, _KEPT = 2.0, 0.15
#: In nats: how fast a floor may rise in a step, and how far below the level it counts.
_RISE, _DEPTH = 0.02, 11.5
#: In steps: how far back the partials are compared, and the two spans that that is averaged over.
_BACK, _MEMORIES = 16, (120, 5)
#: Little is known at the start of a recording, so all this grows to its full size in so many steps.
_WARMING = 40
#: About the mean and the spread of each cue in noisy speech.
_MEANS, _SPREADS = np.array([-7, -7, 0.1, 0.1]), np.array([3, 3, 0.15, 0.3])


class Background:
    def __init__(self, bands: int, bins: int) -> None:
        self._noise, self._steadiness = np.zeros((2, bands)), np.zeros((2, len(_MEMORIES)))
        self._partials, self._steps = np.zeros((_BACK, bins - 6), np.float32), 0

    def __call__(
        self, bands: Frames, energies: Frames, levels: Frames, magnitudes: Frames
    ) -> tuple[Frames, Frames]:
        """For the next steps: the log bands less their noise, and the cues."""
        warmed = np.arange(self._steps, self._steps + len(bands)).clip(max=_WARMING) / _WARMING
        floors = np.empty(bands.shape, np.float32)
        _follow_floors(
            np.maximum(bands, levels[:, None] - 2 * _DEPTH), self._steps, self._noise, floors
        )
        self._steps += len(bands)
        noise = np.exp(np.minimum(floors - bands, 1)) * (_SUBTRACTED * warmed[:, None]).astype("f4")
        below = np.maximum(floors - levels[:, None], -_DEPTH).reshape(len(bands), 2, -1)
        cues = np.hstack([below.mean(axis=2), self._steady(magnitudes, energies - levels)])
        scaled = (cues - _MEANS) / _SPREADS * warmed[:, None]
        return bands + np.log(np.maximum(1 - noise, _KEPT)), scaled.astype(np.float32)

    def _steady(self, magnitudes: Frames, loudness: Frames) -> Floats:
        logs = np.log(magnitudes + np.float32(1e-3) * magnitudes.max(axis=1, keepdims=True) + 1e-12)
        partials = 2 * logs[:, 3:-3] - logs[:, :-6] - logs[:, 6:]
        partials /= np.sqrt((partials**2).sum(axis=1, keepdims=True)) + 1e-6
        both = np.concatenate([self._partials, partials])
        self._partials = both[-_BACK:]
        likeness, means = (partials * both[:-_BACK]).sum(axis=1), np.empty((len(partials), 2))
        _average(likeness, loudness, self._steadiness, means)
        return means


@kernel
def _follow_floors(bands: Frames, done: int, state: Floats, out: Frames) -> None:
    """A floor falls at once to its smoothed band, and rises slowly."""
    means, floors = state[0], state[1]
    for row in range(len(bands)):
        step = done + row
        share, rise = max(0.3, 1 / (step + 1)), 1e3 if step < 3 else _RISE
        for band in range(bands.shape[1]):
            means[band] += (bands[row, band] - means[band]) * share
            out[row, band] = floors[band] = min(floors[band] + rise, means[band])


@kernel
def _average(likeness: Frames, loudness: Frames, state: Floats, out: Floats) -> None:
    means, weights = state[0], state[1]
    for row in range(len(likeness)):
        # Pauses say nothing of what the loud sound is.
        loud = 1 / (1 + np.exp(-max(loudness[row], -_DEPTH) - 4))
        for own, weight in enumerate((loud, 1.0)):
            weights[own] += weight - weights[own] / _MEMORIES[own]
            means[own] += (likeness[row] - means[own]) * weight / weights[own]
            out[row, own] = means[own]
