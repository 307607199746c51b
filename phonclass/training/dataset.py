"""Labels over a store of frames, cut into pieces that can be held out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, starmap
from typing import Any, Literal, NamedTuple

import numpy as np

from phonclass.timing import BACKGROUND, GAP_MARGIN, Grid, Interval, Ints, runs
from phonclass.training.frames import FrameStore, StoredRecording

Unit = Literal["speaker", "file", "stretch"]

#: A recording is cut into pieces of about this many intervals, so one long file can be split too.
_PIECE_INTERVALS = 200
_LEAST_PIECES = 10
#: A piece ends where more seconds than this are in no interval, since a decoder would hear them.
_LONGEST_HOLE = 0.5


class Piece(NamedTuple):
    rows: slice  #: of the store's
    grid: Grid  #: in the time of its recording
    intervals: Sequence[Interval]
    spans: Ints  #: of the intervals, from the piece's first step
    recording: int
    speaker: str
    #: The same speech in noise or in a room, or its first part.
    copies: Sequence["Piece"] = ()

    @property
    def place(self) -> tuple[int, float]:
        return self.recording, self.intervals[0].start

    def head(self, steps: int) -> "Piece":
        """No more than its first so many steps."""
        count = int((self.spans[:, 0] < steps).sum())
        *others, last = self.intervals[:count]
        return self._replace(
            rows=slice(self.rows.start, min(self.rows.stop, self.rows.start + steps)),
            intervals=[*others, last._replace(end=min(last.end, self.grid.edge(steps)))],
            spans=self.spans[:count].clip(max=steps),
        )

    def to_score(self) -> "Piece":
        """Without the margin of a long gap at either end, which may hold speech."""

        def margin(each: Interval) -> bool:
            return each.label == BACKGROUND and each.end - each.start > GAP_MARGIN - 1e-6

        own = slice(int(margin(self.intervals[0])), -1 if margin(self.intervals[-1]) else None)
        intervals = self.intervals[own]
        return self._replace(intervals=intervals, spans=self.spans[own]) if intervals else self


@dataclass(frozen=True)
class Dataset:
    frames: FrameStore
    pieces: list[Piece]
    #: The label that stands for silence, if any does.
    pause: str | None
    #: The rows of stretches of noise, hum and music.
    not_speech: list[slice] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        frames: FrameStore,
        recordings: Sequence[StoredRecording],
        labels: Sequence[Sequence[Interval]],
        pause: str | None,
    ) -> "Dataset":
        """`labels` has each recording's intervals in order of time, with the background's."""
        spoken = sum(each.label != BACKGROUND for intervals in labels for each in intervals)
        size = int(np.clip(spoken / _LEAST_PIECES, 10, _PIECE_INTERVALS))
        pieces = [
            x
            for number, own in enumerate(labels)
            for x in _cut(recordings[number], number, own, size)
        ]
        return cls(frames, pieces, pause)

    def folds(
        self, count: int, seed: int, by: Unit | None = None
    ) -> tuple[Unit, list[list[Piece]]]:
        """The unit that was kept whole, and the pieces in up to `count` even parts.

        Unless given, it is the largest unit of which there are enough, none with most of the data.
        """
        keys: dict[Unit, list[Any]] = {
            "speaker": [piece.speaker for piece in self.pieces],
            "file": [piece.recording for piece in self.pieces],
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
        return unit, [sorted(fold, key=lambda piece: piece.place) for fold in folds]

    def without(self, held_out: Sequence[Piece]) -> list[Piece]:
        places = {piece.place for piece in held_out}
        return [piece for piece in self.pieces if piece.place not in places]


def _only_label(pieces: Sequence[Piece]) -> str | None:
    labels = {each.label for piece in pieces for each in piece.intervals}
    return labels.pop() if len(labels) == 1 else None


def _cut(
    recording: StoredRecording, number: int, intervals: Sequence[Interval], size: int
) -> Iterable[Piece]:
    rows, grid, speaker = recording
    steps = rows.stop - rows.start
    spans = grid.spans(intervals, steps)
    parts: list[tuple[int, int]] = []
    for run in runs(intervals, _LONGEST_HOLE):
        total = run.stop - run.start
        count = max(round(total / size), 1)
        parts += pairwise(run.start + part * total // count for part in range(count + 1))
    for own in starmap(slice, parts):
        # A margin gives the outer intervals their context.
        first, end = max(int(spans[own].min()) - 40, 0), min(int(spans[own].max()) + 40, steps)
        stored = slice(rows.start + first, rows.start + end)
        yield Piece(
            stored, grid.from_step(first), intervals[own], spans[own] - first, number, speaker
        )
