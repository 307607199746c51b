"""Cut long recordings down to about as many columns as a figure has pixels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.intervals import Floats, Ints, Samples
from phonclass.live import PosteriorStream

COLUMNS = 2000
_BLOCK_CELLS = 1 << 20
_WINDOW_SECONDS, _HOP_SECONDS = 0.02, 0.002
_HIGHEST_HZ = 8000


class Columns(NamedTuple):
    edges: Ints  #: column `i` stands for the items from `edges[i]` up to `edges[i + 1]`

    @classmethod
    def over(cls, first: int, last: int, most: int = COLUMNS) -> "Columns":
        count = min(last - first, most)
        return cls(first + np.arange(count + 1) * (last - first) // count)

    @property
    def centres(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:] - 1) / 2


def envelope(values: NDArray[Any], columns: Columns) -> tuple[NDArray[Any], NDArray[Any]]:
    """The least and the greatest value in each column."""
    kept, starts = values[: columns.edges[-1]], columns.edges[:-1]
    return np.minimum.reduceat(kept, starts), np.maximum.reduceat(kept, starts)


def mean_posteriors(stream: PosteriorStream, symbols: Ints, columns: Columns) -> Floats:
    """(columns, phones), from a block of steps at a time. The columns count from `symbols[0]`."""
    edges, size = columns.edges, _BLOCK_CELLS // len(stream.phones)
    sums = np.zeros((len(edges) - 1, len(stream.phones)))
    done = 0
    for part in stream.run(_blocks(symbols, size)):
        skip = max(edges[0] - done, 0)
        rows = part.posteriors[skip : edges[-1] - done]
        if len(rows):
            at = done + skip
            first, last = np.searchsorted(edges, [at, at + len(rows) - 1], side="right") - 1
            starts = np.maximum(edges[first : last + 1] - at, 0)
            sums[first : last + 1] += np.add.reduceat(rows, starts)
        done += len(part)
        if done >= edges[-1]:
            break
    return sums / np.diff(edges)[:, None]


def _blocks(symbols: Ints, size: int) -> Iterator[Ints]:
    return (symbols[at : at + size] for at in range(0, len(symbols), size))


def spectrogram(samples: Samples, rate: float, start: float, end: float) -> tuple[Floats, float]:
    """Decibels by (frequency, column), and the highest frequency.

    Only the frames that are drawn are computed, so the cost does not grow with the recording.
    """
    count = int(np.clip((end - start) / _HOP_SECONDS, 1, COLUMNS))
    centres = start + (np.arange(count) + 0.5) * (end - start) / count
    width = round(_WINDOW_SECONDS * rate)
    window, size = np.hanning(width), 2 * width
    bins = min(size // 2, round(_HIGHEST_HZ * size / rate)) + 1
    power = np.empty((count, bins))
    for row, centre in zip(power, centres, strict=True):
        index = round(centre * rate) - width // 2 + np.arange(width + 1)
        frame = samples.take(index, mode="clip")
        # Pre-emphasis, without which the higher formants are too faint to see.
        spectrum = np.fft.rfft((frame[1:] - 0.97 * frame[:-1]) * window, size)
        row[:] = abs(spectrum[:bins]) ** 2
    return 10 * np.log10(power.T + 1e-20), (bins - 1) * rate / size
