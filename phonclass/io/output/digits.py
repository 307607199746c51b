"""Numbers as text, a whole array at a time.

Each cell is a row of bytes. Cells of one array have one width, made up with `FILL`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phonclass.timing import Floats, Ints

Bytes = NDArray[np.uint8]

#: Never part of UTF-8, so it can be deleted from the finished text.
FILL = 0xFF

_TRIPLES = np.array([f"{number:03}" for number in range(1000)], "S3")


def text_cells(texts: Sequence[str]) -> Bytes:
    encoded = [text.encode(errors="surrogateescape") for text in texts]
    width = max(map(len, encoded), default=0)
    padded = b"".join(data.ljust(width, bytes([FILL])) for data in encoded)
    return np.frombuffer(padded, np.uint8).reshape(len(texts), width)


def integer_cells(numbers: Ints, width: int) -> Bytes:
    """Numbers of 0 or more, with spaces in front to make up `width`."""
    size = max(width, len(str(numbers.max())))
    cells = np.empty((*numbers.shape, size), np.uint8)
    _write_whole(numbers, cells, size - width)
    return cells


def decimal_cells(values: Floats, width: int) -> Bytes:
    """Values from 0 to 1e9 with six decimals, with spaces in front to make up `width`."""
    micro = np.rint(values * 1e6).astype(np.int64)
    milli = micro // 1000
    whole = milli // 1000
    size = max(width, len(str(whole.max())) + 7)
    cells = np.empty((*values.shape, size), np.uint8)
    _write_whole(whole, cells[..., :-7], size - width)
    cells[..., -7] = ord(".")
    cells[..., -6:-3].view("S3")[..., 0] = _TRIPLES.take(milli - 1000 * whole)
    cells[..., -3:].view("S3")[..., 0] = _TRIPLES.take(micro - 1000 * milli)
    return cells


def _write_whole(numbers: Ints, cells: Bytes, spare: int) -> None:
    """Right-aligned. Unused places are spaces, except for the first `spare`, which vanish."""
    size = cells.shape[-1]
    blanks = [FILL if place < spare else ord(" ") for place in range(size)]
    digits = len(str(numbers.max()))
    cells[..., : size - digits] = blanks[: size - digits]
    cells[..., -1] = (numbers if digits == 1 else numbers % 10) + ord("0")
    for power in range(1, digits):
        numbers = numbers // 10
        cells[..., -1 - power] = np.where(numbers, numbers % 10 + ord("0"), blanks[-1 - power])
