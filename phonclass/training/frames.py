"""Frames, symbols or samples, computed once. The labels are kept apart, in `Dataset`."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.errors import PhonclassError
from phonclass.timing import Grid


class StoredRecording(NamedTuple):
    rows: slice  #: of the store's: a frame or a symbol for each step
    grid: Grid
    speaker: str


class FrameStore:
    """In a temporary file, so that a large corpus need not fit in memory."""

    def __init__(self) -> None:
        self.rows: NDArray[Any] = np.zeros(0)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def extend(self, arrays: Iterable[NDArray[Any]]) -> list[slice]:
        """Add the rows of each array, and give where they are."""
        places, end = [], len(self.rows)
        try:
            self._file.seek(0, os.SEEK_END)  # On Windows, mapping a file rewinds it.
            for rows in arrays:
                self._file.write(np.ascontiguousarray(rows).data)
                places.append(slice(end, end := end + len(rows)))
            if places:
                self._file.flush()
                shape = end, *rows.shape[1:]
                self.rows = np.asarray(np.memmap(self._file, rows.dtype, "r+", shape=shape))
        except OSError as error:
            raise PhonclassError(
                f"The frames do not fit in {tempfile.gettempdir()} ({error.strerror or error}). "
                "Free some space, or set TMPDIR to another folder."
            ) from None
        return places
