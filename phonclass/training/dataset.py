"""Training data: every recording's frames or symbols, computed once, in pieces to hold out."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.errors import PhonclassError
from phonclass.timing import BACKGROUND, GAP_MARGIN, Grid, Interval, Ints, runs

Unit = Literal["speaker", "file", "stretch"]

#: A recording is cut into pieces of about this many intervals, so one long file can be split too.
_PIECE_INTERVALS = 200
_LEAST_PIECES = 10
#: A piece ends where more seconds than this are in no interval, since a decoder would hear them.
_LONGEST_HOLE = 0.5
_SILENCES = {
    BACKGROUND,
    "sil",
    "silence",
    "pau",
    "pause",
    "sp",
    "h#",
    "#",
    "_",
    "<p:>",
    "<sil>",
    "*",
}


class Take(NamedTuple):
    """One recording, ready to train on."""

    rows: NDArray[Any]  #: a frame or a symbol for each step
    grid: Grid
    intervals: Sequence[Interval]  #: in order of time, with the background's
    speaker: str


class Piece(NamedTuple):
    rows: slice  #: of the dataset's
    grid: Grid  #: in the time of its recording
    intervals: Sequence[Interval]
    spans: Ints  #: of the intervals, from the piece's first step
    take: int
    speaker: str

    def to_score(self) -> "Piece":
        """Without the margin of a long gap at either end, which may hold speech."""

        def margin(each: Interval) -> bool:
            return each.label == BACKGROUND and each.end - each.start > GAP_MARGIN - 1e-6

        own = slice(int(margin(self.intervals[0])), -1 if margin(self.intervals[-1]) else None)
        intervals = self.intervals[own]
        return self._replace(intervals=intervals, spans=self.spans[own]) if intervals else self


@dataclass(frozen=True)
class Dataset:
    #: In a temporary file, so a large corpus need not fit in memory.
    rows: NDArray[Any]
    pieces: list[Piece]
    #: The label that stands for silence, if any does.
    pause: str | None

    @classmethod
    def of(cls, takes: Iterable[Take], intervals: int) -> "Dataset":
        """`intervals` is about how many the takes have in all."""
        size = int(np.clip(intervals / _LEAST_PIECES, 10, _PIECE_INTERVALS))
        pieces, steps = [], 0
        try:
            with tempfile.TemporaryFile() as file:
                for number, take in enumerate(takes):
                    for piece in _cut(take, number, size):
                        rows = np.ascontiguousarray(take.rows[piece.rows])
                        file.write(rows.data)
                        pieces.append(piece._replace(rows=slice(steps, steps + len(rows))))
                        steps += len(rows)
                file.flush()
                stored = np.memmap(file, rows.dtype, "r+", shape=(steps, *rows.shape[1:]))
        except OSError as error:
            raise PhonclassError(
                f"The frames do not fit in {tempfile.gettempdir()} ({error.strerror or error}). "
                "Free some space, or set TMPDIR to another folder."
            ) from None
        return cls(np.asarray(stored), pieces, _pause(pieces))

    def folds(
        self, count: int, seed: int, by: Unit | None = None
    ) -> tuple[Unit, list[list[Piece]]]:
        """The unit that was kept whole, and the pieces in up to `count` even parts.

        Unless given, it is the largest unit of which there are enough, none with most of the data.
        """
        keys: dict[Unit, list[Any]] = {
            "speaker": [piece.speaker for piece in self.pieces],
            "file": [piece.take for piece in self.pieces],
            "stretch": list(range(len(self.pieces))),
        }
        weights = [len(piece.intervals) for piece in self.pieces]
        totals = {x: np.bincount(np.unique(keys[x], return_inverse=True)[1], weights) for x in keys}
        enough = (
            unit
            for unit, each in totals.items()
            if len(each) >= min(count, 3) and each.max() <= 2 / 3 * each.sum()
        )
        unit = by or next(enough, "stretch")
        groups: dict[Any, list[Piece]] = {}
        for key, piece in zip(keys[unit], self.pieces, strict=True):
            groups.setdefault(key, []).append(piece)
        ordered = list(groups.values())
        ordered = [ordered[i] for i in np.random.default_rng(seed).permutation(len(ordered))]
        # Clips of one class are dealt out one after another, so that each part gets its share.
        ordered.sort(key=lambda group: _only_label(group) or "")
        folds: list[list[Piece]] = [[] for _ in range(min(count, len(ordered)))]
        sizes = np.zeros(len(folds), np.int64)
        for group in ordered:
            smallest = int(sizes.argmin())
            folds[smallest] += group
            sizes[smallest] += sum(len(piece.intervals) for piece in group)
        return unit, [sorted(fold, key=lambda piece: piece.rows.start) for fold in folds]

    def without(self, held_out: Sequence[Piece]) -> list[Piece]:
        starts = {piece.rows.start for piece in held_out}
        return [piece for piece in self.pieces if piece.rows.start not in starts]


def _only_label(pieces: Sequence[Piece]) -> str | None:
    labels = {each.label for piece in pieces for each in piece.intervals}
    return labels.pop() if len(labels) == 1 else None


def _cut(take: Take, number: int, size: int) -> Iterable[Piece]:
    spans = take.grid.spans(take.intervals, len(take.rows))
    parts: list[tuple[int, int]] = []
    for run in runs(take.intervals, _LONGEST_HOLE):
        total = run.stop - run.start
        count = max(round(total / size), 1)
        parts += pairwise(run.start + part * total // count for part in range(count + 1))
    for own in starmap(slice, parts):
        # A margin gives the outer intervals their context.
        first = max(int(spans[own].min()) - 40, 0)
        rows = slice(first, min(int(spans[own].max()) + 40, len(take.rows)))
        grid = Grid(take.grid.first + first * take.grid.step, take.grid.step)
        yield Piece(rows, grid, take.intervals[own], spans[own] - first, number, take.speaker)


def _pause(pieces: Sequence[Piece]) -> str | None:
    """The longest of the background and the labels named like silence."""
    time: Counter[str] = Counter()
    for piece in pieces:
        for each, (start, end) in zip(piece.intervals, piece.spans.tolist(), strict=True):
            if each.label.lower() in _SILENCES:
                time[each.label] += end - start
    return time.most_common(1)[0][0] if time else None
