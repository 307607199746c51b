"""Cut long recordings down to about as many columns as a figure has pixels."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.model.stream import PosteriorStream
from phonclass.timing import Floats, Ints, Samples

COLUMNS = 2000
_BLOCK_CELLS = 1 << 20
#: Wideband, as in Praat: it shows formants and pitch pulses, and not harmonics.
_WINDOW_SECONDS, _HOP_SECONDS = 0.007, 0.001
_HIGHEST_HZ = 8000


class Sound(NamedTuple):
    blocks: Iterable[Samples]
    rate: float


class Columns(NamedTuple):
    edges: Ints  #: column `i` stands for the items from `edges[i]` up to `edges[i + 1]`

    @classmethod
    def over(cls, first: int, last: int, most: int = COLUMNS) -> "Columns":
        count = min(last - first, most)
        return cls(first + np.arange(count + 1) * (last - first) // count)

    @property
    def centres(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:] - 1) / 2

    def gather(self, how: np.ufunc, block: NDArray[Any], at: int, out: NDArray[Any]) -> None:
        """Reduce the items from number `at` on into their columns of `out`."""
        skip = max(self.edges[0] - at, 0)
        items, at = block[skip : max(self.edges[-1] - at, 0)], at + skip
        if len(items):
            first, last = np.searchsorted(self.edges, [at, at + len(items) - 1], side="right") - 1
            own, starts = slice(first, last + 1), np.maximum(self.edges[first : last + 1] - at, 0)
            how(out[own], how.reduceat(items, starts), out=out[own])


class Envelope:
    """The least and the greatest value in each column."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.low, self.high = np.full((2, len(columns.centres)), [[np.inf], [-np.inf]])

    def passing(
        self, blocks: Iterable[NDArray[Any]], end: float = np.inf
    ) -> Iterator[NDArray[Any]]:
        """Takes in the blocks as they go by, as far as the item `end`."""
        for at, block in _numbered(blocks, end):
            self.columns.gather(np.minimum, block, at, self.low)
            self.columns.gather(np.maximum, block, at, self.high)
            yield block


def spectrogram(sound: Sound, length: int, start: float, end: float) -> tuple[Floats, float]:
    """Decibels by (frequency, column), and the highest frequency, of `length` samples.

    Only the frames that are drawn are kept, so the cost hardly grows with the recording.
    """
    count = int(np.clip((end - start) / _HOP_SECONDS, 1, COLUMNS))
    centres = np.rint(sound.rate * (start + (np.arange(count) + 0.5) * (end - start) / count))
    width = round(_WINDOW_SECONDS * sound.rate)
    places = (centres.astype(int)[:, None] + np.arange(width + 1) - width // 2).clip(0, length - 1)
    frames = np.zeros(places.shape, np.float32)
    for at, block in _numbered(sound.blocks, places[-1, -1] + 1):
        own = slice(places[:, -1].searchsorted(at), places[:, 0].searchsorted(at + len(block)))
        inside = (places[own] >= at) & (places[own] < at + len(block))
        frames[own][inside] = block[places[own][inside] - at]
    bins = min(2 * width, round(_HIGHEST_HZ * 4 * width / sound.rate)) + 1
    # Pre-emphasis, without which the higher formants are too faint to see.
    tapered = (frames[:, 1:] - 0.97 * frames[:, :-1]) * np.hanning(width)
    power = abs(np.fft.rfft(tapered, 4 * width)[:, :bins]) ** 2
    return 10 * np.log10(power.T + 1e-20), (bins - 1) * sound.rate / (4 * width)


def mean_posteriors(stream: PosteriorStream, symbols: Iterable[Ints], columns: Columns) -> Floats:
    """(columns, phones), from a block of steps at a time."""
    # The paper's modes take the source to be one, so what came before would drown the stretch.
    skip = 0 if stream.mode == "switching" else int(columns.edges[0])
    columns, size = Columns(columns.edges - skip), _BLOCK_CELLS // len(stream.phones)
    parts = stream.run(
        block[first : first + size]
        for at, block in _numbered(symbols, np.inf)
        for first in range(max(skip - at, 0), len(block), size)
    )
    sums = np.zeros((len(columns.centres), len(stream.phones)))
    for at, rows in _numbered((part.posteriors for part in parts), columns.edges[-1]):
        columns.gather(np.add, rows, at, sums)
    return sums / np.diff(columns.edges)[:, None]


def _numbered(blocks: Iterable[NDArray[Any]], end: float) -> Iterator[tuple[int, NDArray[Any]]]:
    """Each block with the number of its first item, as far as the item `end`."""
    at = 0
    for block in blocks:
        yield at, block
        if (at := at + len(block)) >= end:
            return
