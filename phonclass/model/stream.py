"""Posteriors from a stream of audio."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from phonclass.hmm.tracker import Tracker
from phonclass.model.calibration import sharpened
from phonclass.model.familiarity import (
    FAR_TRACKING_POWER,
    LiveFamiliarity,
    SymbolFacts,
    Trust,
    warn_of_distance,
)
from phonclass.model.results import Posteriors
from phonclass.quantizers.base import Stream
from phonclass.settings import Mode
from phonclass.timing import Floats, Grid, Ints

#: In steps: how often it is judged whether a stream is far from the training audio.
_JUDGED_EVERY = 300


class Sharpener:
    """Raises the tracker's rows to the power that the audio so far deserves."""

    def __init__(self, sharpness: float, facts: SymbolFacts | None, trust: Trust) -> None:
        self._sharpness, self._trust = sharpness, trust
        self._familiarity = LiveFamiliarity(facts) if facts else None
        self._waiting: Ints = np.zeros(0, np.int64)
        self._unjudged: Floats | None = np.zeros((3, 0))

    def __call__(self, symbols: ArrayLike, posteriors: Floats) -> Floats:
        """With a lag, the rows are those of earlier symbols than these."""
        if self._familiarity is None:
            return sharpened(posteriors, self._sharpness)
        waiting = np.append(self._waiting, np.asarray(symbols, np.int64))
        own, self._waiting = waiting[: len(posteriors)], waiting[len(posteriors) :]
        vagueness, misfits = self._familiarity(own, posteriors)
        self._warn_once(self._familiarity.facts, own, vagueness, misfits)
        return sharpened(posteriors, self._sharpness * self._trust.powers(vagueness, misfits))

    def _warn_once(self, facts: SymbolFacts, own: Ints, vagueness: Floats, misfits: Floats) -> None:
        if self._unjudged is None:
            return
        new = vagueness, self._trust.flattening(vagueness, misfits), facts.speech[own]
        self._unjudged = np.hstack([self._unjudged, new])
        while self._unjudged is not None and self._unjudged.shape[1] >= _JUDGED_EVERY:
            some, self._unjudged = np.hsplit(self._unjudged, [_JUDGED_EVERY])
            if facts.is_far(some[0], some[1], some[2], FAR_TRACKING_POWER):
                warn_of_distance()
                self._unjudged = None


class PosteriorStream:
    """What `Model.stream` gives. The rows are the same however the audio is cut into blocks."""

    def __init__(self, symbols: Stream | None, tracker: Tracker, grid: Grid, sharpener: Sharpener):
        self._symbols, self._tracker, self._grid = symbols, tracker, grid
        self._sharpener, self._done = sharpener, 0

    @property
    def phones(self) -> tuple[str, ...]:
        return self._tracker.phones

    @property
    def mode(self) -> Mode:
        return self._tracker.mode

    def push(self, samples: ArrayLike) -> Posteriors:
        """Take more samples, and give the rows that are now known. There may be none."""
        symbols = samples if self._symbols is None else self._symbols.push(samples)
        return self._rows(symbols, self._tracker.update(symbols))

    def flush(self) -> Posteriors:
        """End the stream, and give the rows that were waiting for later audio."""
        symbols: ArrayLike = [] if self._symbols is None else self._symbols.flush()
        last = self._tracker.update(symbols)
        return self._rows(symbols, np.concatenate([last, self._tracker.flush()]))

    def run(self, blocks: Iterable[ArrayLike]) -> Iterator[Posteriors]:
        """The rows of each block of a whole recording, and then of its end."""
        yield from map(self.push, blocks)
        yield self.flush()

    def _rows(self, symbols: ArrayLike, posteriors: Floats) -> Posteriors:
        times = self._grid.times(len(posteriors), self._done)
        self._done += len(posteriors)
        return Posteriors(times, self.phones, self._sharpener(symbols, posteriors))
