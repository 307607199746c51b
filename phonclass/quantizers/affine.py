"""Rows times a matrix, with each row's result the same whatever rows come with it.

BLAS rounds a row by its place in the matrix, and a last bit can change a symbol. A stream must
give the same symbols however it is cut, so everything on the way to them is multiplied here.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phonclass.runtime.compiling import kernel
from phonclass.runtime.lanes import (
    SINGLE_LANES,
    aligned_zeros,
    load,
    maximum,
    padded,
    splat,
    spread,
    store,
)
from phonclass.runtime.threads import available_threads, parallel_map

Frames = NDArray[np.float32]

#: A multiple of the lanes on any processor, so that a padded matrix can go to another machine.
PANEL = 32
#: How many rows are multiplied at a time.
ROWS = 6
_CHUNK = 40 * ROWS


class Affine:
    """`rows @ weights + bias`, with negative results made 0 if it `rectifies`."""

    def __init__(
        self, weights: Frames, bias: Frames | float = 0.0, rectifies: bool = False
    ) -> None:
        self._inputs, self._outputs = weights.shape
        # A row is an odd number of panels long, so that a column spreads over the whole cache.
        width = PANEL * (padded(self._outputs, PANEL) // PANEL | 1)
        self._matrix = aligned_zeros(self._inputs + 1, width, dtype=np.float32)
        self._matrix[:-1, : self._outputs], self._matrix[-1, : self._outputs] = weights, bias
        self._floor = np.float32(0 if rectifies else -np.inf)

    def __call__(self, rows: Frames) -> Frames:
        """Any columns of `rows` past the matrix's inputs are ignored."""
        if rows.shape[1] < self._inputs:
            raise ValueError(f"{rows.shape[1]} columns cannot feed {self._inputs} inputs")
        out = np.empty((len(rows), padded(self._outputs, PANEL)), np.float32)
        left = np.ascontiguousarray(rows, np.float32)
        _multiply(left, self._matrix, self._outputs, self._floor, out)
        return out[:, : self._outputs]


def in_chunks(function: Callable[[Any], NDArray[Any]], rows: NDArray[Any]) -> NDArray[Any]:
    """Apply `function` to some rows, a few at a time, so that its work stays in the cache."""
    count = -(-len(rows) // _CHUNK)
    count = padded(count, min(available_threads(), count))  # As many for each thread.
    size = padded(-(-len(rows) // count), ROWS)
    chunks = [rows[at : at + size] for at in range(0, len(rows), size)]
    return np.concatenate(parallel_map(function, chunks))


@kernel
def _multiply(left: Frames, right: Frames, columns: int, floor: np.float32, out: Frames) -> None:
    """Fill the first `columns` of `out`, in whole vectors, with `left @ right[:-1] + right[-1]`."""
    down = left.shape[1]
    depth, stride, last = len(right) - 1, right.shape[1], len(out) - 1
    for column in range(0, columns, SINGLE_LANES):
        for row in range(0, len(out), ROWS):
            # Past the end, the last row is done again.
            at0, at1 = row * down, min(row + 1, last) * down
            at2, at3 = min(row + 2, last) * down, min(row + 3, last) * down
            at4, at5 = min(row + 4, last) * down, min(row + 5, last) * down
            a = b = c = d = e = f = load(right, depth * stride + column)
            for k in range(depth):
                vector = load(right, k * stride + column)
                a += spread(left, at0 + k) * vector
                b += spread(left, at1 + k) * vector
                c += spread(left, at2 + k) * vector
                d += spread(left, at3 + k) * vector
                e += spread(left, at4 + k) * vector
                f += spread(left, at5 + k) * vector
            for offset, sums in enumerate((a, b, c, d, e, f)):
                to = min(row + offset, last) * out.shape[1] + column
                store(out, to, maximum(sums, splat(floor)))
