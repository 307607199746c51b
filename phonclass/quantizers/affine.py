"""Rows times a matrix, with each row's result the same whatever rows come with it.

BLAS rounds a row by its place in the matrix, and a last bit can change a symbol. A stream must
give the same symbols however it is cut, so everything on the way to them is multiplied here.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phonclass.compiling import kernel
from phonclass.lanes import SINGLE_LANES, aligned_zeros, load, maximum, padded, splat, spread, store

Frames = NDArray[np.float32]

#: A multiple of the lanes on any processor, so that a packed matrix can go to another machine.
PANEL = 32
_ROWS = 6
_CHUNK = 40 * _ROWS


class Affine:
    """`rows @ weights + bias`, with negative results made 0 if it `rectifies`."""

    def __init__(
        self, weights: Frames, bias: Frames | float = 0.0, rectifies: bool = False
    ) -> None:
        self._inputs, self._outputs = weights.shape
        matrix = np.zeros((self._inputs + 1, padded(self._outputs, PANEL)), np.float32)
        matrix[:-1, : self._outputs], matrix[-1, : self._outputs] = weights, bias
        panels = matrix.reshape(len(matrix), -1, PANEL).transpose(1, 0, 2)
        self._panels = aligned_zeros(*panels.shape, dtype=np.float32)
        self._panels[:] = panels
        self._floor = np.float32(0 if rectifies else -np.inf)

    def __call__(self, rows: Frames) -> Frames:
        """Any columns of `rows` past the matrix's inputs are ignored."""
        if rows.shape[1] < self._inputs:
            raise ValueError(f"{rows.shape[1]} columns cannot feed {self._inputs} inputs")
        out = np.empty((padded(len(rows), _ROWS), PANEL * len(self._panels)), np.float32)
        _multiply(np.ascontiguousarray(rows, np.float32), self._panels, self._floor, out)
        return out[: len(rows), : self._outputs]


def in_chunks(function: Callable[[Any], NDArray[Any]], rows: NDArray[Any]) -> NDArray[Any]:
    """Apply `function` to some rows, a few at a time, so that its work stays in the cache."""
    return np.concatenate([function(rows[at : at + _CHUNK]) for at in range(0, len(rows), _CHUNK)])


@kernel
def _multiply(rows: Frames, panels: Frames, floor: np.float32, out: Frames) -> None:
    inputs, width, stride = panels.shape[1] - 1, out.shape[1], rows.shape[1]
    last = (len(rows) - 1) * stride
    for column in range(0, width, SINGLE_LANES):
        weights = column // PANEL * (inputs + 1) * PANEL + column % PANEL
        for row in range(0, len(rows), _ROWS):
            at = row * stride
            # Past the end, the last row is read again, and its results are left unused.
            at1, at2, at3 = (
                min(at + stride, last),
                min(at + 2 * stride, last),
                min(at + 3 * stride, last),
            )
            at4, at5 = min(at + 4 * stride, last), min(at + 5 * stride, last)
            a = b = c = d = e = f = load(panels, weights + inputs * PANEL)
            for k in range(inputs):
                vector = load(panels, weights + k * PANEL)
                a += spread(rows, at + k) * vector
                b += spread(rows, at1 + k) * vector
                c += spread(rows, at2 + k) * vector
                d += spread(rows, at3 + k) * vector
                e += spread(rows, at4 + k) * vector
                f += spread(rows, at5 + k) * vector
            for offset, sums in enumerate((a, b, c, d, e, f)):
                store(out, (row + offset) * width + column, maximum(sums, splat(floor)))
