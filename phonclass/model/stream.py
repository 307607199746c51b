"""Posteriors from a stream of audio."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from phonclass.hmm.tracker import Tracker
from phonclass.model.calibration import sharpened
from phonclass.model.results import Posteriors
from phonclass.quantizers.base import Stream
from phonclass.settings import Mode
from phonclass.timing import Floats, Grid


class PosteriorStream:
    """What `Model.stream` gives. The rows are the same however the audio is cut into blocks."""

    def __init__(self, symbols: Stream | None, tracker: Tracker, grid: Grid, sharpness: float):
        self._symbols, self._tracker, self._grid = symbols, tracker, grid
        self._sharpness, self._done = sharpness, 0

    @property
    def phones(self) -> tuple[str, ...]:
        return self._tracker.phones

    @property
    def mode(self) -> Mode:
        return self._tracker.mode

    def push(self, samples: ArrayLike) -> Posteriors:
        """Take more samples, and give the rows that are now known. There may be none."""
        symbols = samples if self._symbols is None else self._symbols.push(samples)
        return self._rows(self._tracker.update(symbols))

    def flush(self) -> Posteriors:
        """End the stream, and give the rows that were waiting for later audio."""
        last = self._tracker.update([] if self._symbols is None else self._symbols.flush())
        return self._rows(np.concatenate([last, self._tracker.flush()]))

    def run(self, blocks: Iterable[ArrayLike]) -> Iterator[Posteriors]:
        """The rows of each block of a whole recording, and then of its end."""
        yield from map(self.push, blocks)
        yield self.flush()

    def _rows(self, posteriors: Floats) -> Posteriors:
        times = self._grid.times(len(posteriors), self._done)
        self._done += len(posteriors)
        return Posteriors(times, self.phones, sharpened(posteriors, self._sharpness))
