"""The level of recent speech, which the bands are taken relative to.

A follower keeps the few highest energies, each falling with time, and gives the lowest of them. So
a sound raises it only by lasting as many steps as it keeps, which a click does not.
"""

import numpy as np

from phonclass.quantizers.affine import Frames
from phonclass.runtime.compiling import kernel
from phonclass.timing import Floats

#: That of a few least bits of 16-bit audio. The level is never lower.
QUIETEST = -21.0
#: For each follower: the energies that it keeps, the nats that they fall at each step, and the
#: nats that are added to its result. The level is the highest result. The first follower catches
#: the start of speech, and has forgotten a slam in half a second. The second falls 2 dB a second.
FOLLOWERS = np.array([[7, 0.12, 0.6], [30, 0.0046, 1.3]])
MOST_KEPT = 100


class Level:
    def __init__(self, followers: Floats) -> None:
        self._followers = followers
        self._peaks = np.full((len(followers), MOST_KEPT), np.inf)

    def __call__(self, energies: Frames) -> Frames:
        """The level at each of the next steps."""
        levels = np.empty(len(energies), np.float32)
        _follow(np.ascontiguousarray(energies), self._followers, self._peaks, levels)
        return levels


def level_of_clips(energies: Frames) -> Frames:
    """About where the level stands after each row of a few steps. NaN pads the shorter ones."""
    rank = np.minimum(np.isfinite(energies).sum(axis=1), int(FOLLOWERS[0, 0])) - 1
    kept: Frames = -np.sort(-energies, axis=1)[np.arange(len(rank)), rank]
    return (kept + np.float32(FOLLOWERS[0, 2])).clip(QUIETEST)


@kernel
def _follow(energies: Frames, followers: Floats, peaks: Floats, out: Frames) -> None:
    """A place in `peaks` is infinite until the recording has had a step for it."""
    for step in range(len(energies)):
        level = QUIETEST
        for own in range(len(followers)):
            count, lowest = int(followers[own, 0]), 0
            for at in range(count):
                peaks[own, at] -= followers[own, 1]
                if peaks[own, at] < peaks[own, lowest] or peaks[own, at] == np.inf:
                    lowest = at
                if peaks[own, at] == np.inf:
                    break
            if peaks[own, lowest] == np.inf or energies[step] > peaks[own, lowest]:
                peaks[own, lowest] = energies[step]
            least = np.inf
            for at in range(count):
                least = min(least, peaks[own, at])
            level = max(level, least + followers[own, 2])
        out[step] = level
