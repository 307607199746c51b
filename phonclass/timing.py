"""Labelled stretches of time, and symbols on a grid of time. All times are in seconds."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phonclass.errors import PhonclassError

Floats = NDArray[np.float64]
Samples = NDArray[np.float32]
Ints = NDArray[np.int64]
_Step = TypeVar("_Step", float, Floats)

#: The label of the class that learns the stretches which nobody labelled.
BACKGROUND = ""

_SILENCES = {"sil", "silence", "pau", "pause", "sp", "h#", "#", "_", "*", "<p:>", "<p>", "<sil>"}

#: Intervals that are closer than this touch: label files round their times.
TOUCHING = 1e-3

#: An unlabelled stretch longer than this may be speech that nobody got round to labelling. Only
#: its margins are trained on as background, and none of it is scored.
LONG_GAP, GAP_MARGIN = 4.5, 1.5


#: A phone with fewer intervals than this is too rare to learn well.
FEW_TOKENS = 5


class Interval(NamedTuple):
    start: float
    end: float
    label: str


class Grid(NamedTuple):
    """Step `i` is centred on `first + i * step`."""

    first: float
    step: float

    def times(self, count: int, skip: int = 0) -> Floats:
        return self.first + self.step * np.arange(skip, skip + count, dtype=np.float64)

    def from_step(self, step: int) -> "Grid":
        return Grid(self.first + step * self.step, self.step)

    def edge(self, step: _Step) -> _Step:
        """The time between a step and the one before it."""
        return self.first + (step - 0.5) * self.step

    def spans(self, intervals: Sequence[Interval], count: int) -> Ints:
        """The steps `[from, to)` whose centres lie in each interval, out of `count` steps.

        An interval that holds no centre gets the step nearest to it, so no span is empty.
        """
        times = np.array([interval[:2] for interval in intervals], np.float64).reshape(-1, 2)
        position = (times - self.first) / self.step
        spans: Ints = np.ceil(position - 1e-6).clip(0, count).astype(np.int64)
        empty = spans[:, 1] <= spans[:, 0]
        nearest = np.rint(position[empty].mean(axis=1)).clip(0, count - 1).astype(np.int64)
        spans[empty] = nearest[:, None] + [0, 1]
        return spans


class Steps(NamedTuple):
    """A quantized recording: one symbol for each step of a grid."""

    symbols: Ints
    grid: Grid
    duration: float  #: where the recording ends

    @property
    def times(self) -> Floats:
        return self.grid.times(len(self.symbols))

    def part(self, first: int, end: int) -> "Steps":
        """The steps from `first` up to `end`, at the same times."""
        duration = self.duration if end == len(self.symbols) else self.grid.edge(end)
        return Steps(self.symbols[first:end], self.grid.from_step(first), duration)


def as_array(values: ArrayLike, what: str) -> NDArray[Any]:
    try:
        return np.asarray(values)
    except (ValueError, TypeError, OverflowError):
        raise PhonclassError(f"{what} must be numbers in rows of one length.") from None


def is_silence(label: str) -> bool:
    """Whether it is the background, or one of the usual names for silence."""
    return label == BACKGROUND or label.lower() in _SILENCES


def edge_times(grid: Grid, duration: float, edges: Floats) -> Floats:
    """The times of edges that are counted in steps. They rise, and reach the recording's ends."""
    times = grid.edge(edges)
    times[0], times[-1] = max(times[0], min(grid.first, 0)), duration
    inner = np.arange(1, len(times) - 1)
    margin = min(grid.step, (times[-1] - times[0]) / len(times)) / 4
    times[inner] = times[inner].clip(times[0] + margin * inner, times[-1] - margin * inner[::-1])
    return times


def true_runs(flags: NDArray[np.bool_]) -> list[list[int]]:
    """From and to, for each run of true values."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    runs: list[list[int]] = changes.reshape(-1, 2).tolist()
    return runs


def runs(intervals: Sequence[Interval], gap: float) -> list[slice]:
    """The stretches of intervals that lie no more than `gap` apart."""
    pairs = enumerate(pairwise(intervals), 1)
    cuts = [index for index, (before, after) in pairs if after.start - before.end > gap]
    return [slice(*ends) for ends in pairwise([0, *cuts, len(intervals)])]
