"""Every recording's frames or symbols, computed once. The labels are kept apart, in `Dataset`."""

import tempfile
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.errors import PhonclassError
from phonclass.timing import Grid


class RecordingFrames(NamedTuple):
    rows: NDArray[Any]  #: a frame or a symbol for each step
    grid: Grid
    speaker: str


class FrameStore:
    """In a temporary file, so that a large corpus need not fit in memory."""

    def __init__(self, recordings: Iterable[RecordingFrames]) -> None:
        #: Where each recording's rows start, and then where the last one's end.
        self.starts, facts = [0], []
        try:
            with tempfile.TemporaryFile() as file:
                for rows, grid, speaker in recordings:
                    file.write(np.ascontiguousarray(rows).data)
                    self.starts.append(self.starts[-1] + len(rows))
                    facts.append((grid, speaker))
                file.flush()
                shape = self.starts[-1], *rows.shape[1:]
                self.rows = np.asarray(np.memmap(file, rows.dtype, "r+", shape=shape))
        except OSError as error:
            raise PhonclassError(
                f"The frames do not fit in {tempfile.gettempdir()} ({error.strerror or error}). "
                "Free some space, or set TMPDIR to another folder."
            ) from None
        views = np.split(self.rows, self.starts[1:-1])
        self.recordings = [RecordingFrames(x, *own) for x, own in zip(views, facts, strict=True)]
