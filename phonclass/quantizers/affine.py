"""Rows times a matrix, with each row's result the same whatever rows come with it.

BLAS rounds a row by its place in the matrix, and a last bit can change a symbol. A stream must
give the same symbols however it is cut, so everything on the way to them is multiplied here.
Training's products are too, since BLAS often runs these sizes on narrower vectors than it could.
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


def padded_zeros(rows: int, columns: int) -> Frames:
    """A matrix whose rows have room behind them for whole vectors, as `multiply` needs."""
    # A row is an odd number of panels long, so that a column spreads over the whole cache.
    width = PANEL * (padded(columns, PANEL) // PANEL | 1)
    return aligned_zeros(rows, width, dtype=np.float32)[:, :columns]


def multiply(
    left: Frames, right: Frames, out: Frames, bias: Frames | None = None, floor: float = -np.inf
) -> Frames:
    """Fill `out` with `left @ right + bias`, or with `floor` where that is more, and give it.

    `left` may be any view. The others are read and written up to the next whole `PANEL`.
    """
    (rows, depth), columns = left.shape, right.shape[1]
    if (len(right), out.shape) != (depth, (rows, columns)):
        raise ValueError(f"{left.shape} times {right.shape} is not {out.shape}")
    if bias is None:
        bias = np.zeros((1, padded(columns, PANEL)), np.float32)
    strides = tuple(x // left.itemsize for x in (*left.strides, right.strides[0], out.strides[0]))
    # A corner stands for each matrix, so that one compiled kernel serves every kind of view.
    corners = left[:1, :1], right[:1, :1], bias[:1, :1], out[:1, :1]
    _multiply(*corners, (rows, depth, columns), strides, np.float32(floor))
    return out


class Affine:
    """`rows @ weights + bias`, with negative results made 0 if it `rectifies`."""

    def __init__(
        self, weights: Frames, bias: Frames | float = 0.0, rectifies: bool = False
    ) -> None:
        self._inputs, self._outputs = weights.shape
        self._matrix = padded_zeros(self._inputs + 1, padded(self._outputs, PANEL))
        self._matrix[:-1, : self._outputs], self._matrix[-1, : self._outputs] = weights, bias
        self._floor = 0 if rectifies else -np.inf

    def __call__(self, rows: Frames) -> Frames:
        """Any columns of `rows` past the matrix's inputs are ignored."""
        left, matrix = np.asarray(rows[:, : self._inputs], np.float32), self._matrix
        out = np.empty((len(rows), matrix.shape[1]), np.float32)
        return multiply(left, matrix[:-1], out, matrix[-1:], self._floor)[:, : self._outputs]


def in_chunks(function: Callable[[Any], NDArray[Any]], rows: NDArray[Any]) -> NDArray[Any]:
    """Apply `function` to some rows, a few at a time, so that its work stays in the cache."""
    count = -(-len(rows) // _CHUNK)
    count = padded(count, min(available_threads(), count))  # As many for each thread.
    size = padded(-(-len(rows) // count), ROWS)
    chunks = [rows[at : at + size] for at in range(0, len(rows), size)]
    return np.concatenate(parallel_map(function, chunks))


@kernel
def _multiply(
    left: Frames,
    right: Frames,
    bias: Frames,
    out: Frames,
    sizes: tuple[int, int, int],
    strides: tuple[int, ...],
    floor: np.float32,
) -> None:
    (rows, depth, columns), last = sizes, sizes[0] - 1
    down, across, down_right, down_out = strides
    for column in range(0, columns, SINGLE_LANES):
        for row in range(0, rows, ROWS):
            # Past the end, the last row is done again.
            at0, at1 = row * down, min(row + 1, last) * down
            at2, at3 = min(row + 2, last) * down, min(row + 3, last) * down
            at4, at5 = min(row + 4, last) * down, min(row + 5, last) * down
            a = b = c = d = e = f = load(bias, column)
            for k in range(depth):
                vector, at = load(right, k * down_right + column), k * across
                a += spread(left, at0 + at) * vector
                b += spread(left, at1 + at) * vector
                c += spread(left, at2 + at) * vector
                d += spread(left, at3 + at) * vector
                e += spread(left, at4 + at) * vector
                f += spread(left, at5 + at) * vector
            for offset, sums in enumerate((a, b, c, d, e, f)):
                store(out, min(row + offset, last) * down_out + column, maximum(sums, splat(floor)))
