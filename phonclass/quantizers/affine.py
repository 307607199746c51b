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
        panels = padded(self._outputs, PANEL) // PANEL
        self._panels = aligned_zeros(panels, self._inputs + 1, PANEL, dtype=np.float32)
        _pack(*_by_rows(weights), np.full(self._outputs, bias, np.float32), self._panels)
        self._floor = np.float32(0 if rectifies else -np.inf)

    def __call__(self, rows: Frames) -> Frames:
        """Any columns of `rows` past the matrix's inputs are ignored."""
        if rows.shape[1] < self._inputs:
            raise ValueError(f"{rows.shape[1]} columns cannot feed {self._inputs} inputs")
        out = np.empty((padded(len(rows), _ROWS), PANEL * len(self._panels)), np.float32)
        _multiply(*_by_rows(rows), self._panels, self._floor, out)
        return out[: len(rows), : self._outputs]


def _by_rows(matrix: Frames) -> tuple[Frames, bool]:
    """The matrix or else its transpose, in C's order, and whether it is the transpose."""
    transposed = matrix.strides[0] < matrix.strides[1]
    return np.ascontiguousarray(matrix.T if transposed else matrix, np.float32), transposed


def in_chunks(function: Callable[[Any], NDArray[Any]], rows: NDArray[Any]) -> NDArray[Any]:
    """Apply `function` to some rows, a few at a time, so that its work stays in the cache."""
    return np.concatenate([function(rows[at : at + _CHUNK]) for at in range(0, len(rows), _CHUNK)])


@kernel
def _pack(weights: Frames, transposed: bool, bias: Frames, panels: Frames) -> None:
    """Copy the columns into panels, each of which is then read from start to end."""
    inputs = panels.shape[1] - 1
    for panel in range(len(panels)):
        first, count = panel * PANEL, min(PANEL, len(bias) - panel * PANEL)
        if count == PANEL and not transposed:
            for k in range(inputs):
                for lane in range(0, PANEL, SINGLE_LANES):
                    vector = load(weights, k * len(bias) + first + lane)
                    store(panels, (panel * (inputs + 1) + k) * PANEL + lane, vector)
        else:
            for lane in range(count):
                for k in range(inputs):
                    value = weights[first + lane, k] if transposed else weights[k, first + lane]
                    panels[panel, k, lane] = value
        for lane in range(count):
            panels[panel, inputs, lane] = bias[first + lane]


@kernel
def _multiply(
    rows: Frames, transposed: bool, panels: Frames, floor: np.float32, out: Frames
) -> None:
    inputs, width = panels.shape[1] - 1, out.shape[1]
    count, stride, across = (
        (rows.shape[1], 1, rows.shape[1]) if transposed else (len(rows), rows.shape[1], 1)
    )
    last = (count - 1) * stride
    for column in range(0, width, SINGLE_LANES):
        weights = column // PANEL * (inputs + 1) * PANEL + column % PANEL
        for row in range(0, count, _ROWS):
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
                a += spread(rows, at + k * across) * vector
                b += spread(rows, at1 + k * across) * vector
                c += spread(rows, at2 + k * across) * vector
                d += spread(rows, at3 + k * across) * vector
                e += spread(rows, at4 + k * across) * vector
                f += spread(rows, at5 + k * across) * vector
            for offset, sums in enumerate((a, b, c, d, e, f)):
                store(out, (row + offset) * width + column, maximum(sums, splat(floor)))
