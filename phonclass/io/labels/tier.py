"""A tier of labels as a file of any format states it, and the checks that make intervals of it."""

import re
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from phonclass.errors import PhonclassError, warn
from phonclass.io.text import StrPath, clean_label, excerpt
from phonclass.timing import TOUCHING, Interval

#: Start, end, label, and the line or interval number for messages.
Row = tuple[float, float, str, int]

#: Labels that were dragged into place by hand may overlap by this many seconds.
_DRAGGED = 0.04
DRAGGED_NOTE = "some labels overlap slightly, so they are made to meet in the middle."
_WORD_POSITION = re.compile(r"(?<=.)_[BIES]$")
_FORMULA_ERRORS = frozenset({"#NAME?", "#VALUE!", "#REF!", "#ERROR!"})


class Tier(NamedTuple):
    rows: Sequence[Row]
    name: str = ""
    #: Empty unless the file names its recordings.
    recording: str = ""
    #: Empty unless the file names one apart from the tier's name.
    speaker: str = ""
    #: The channel of the audio that it labels, from 1, if the file says.
    channel: int | None = None
    #: Whether it takes its times from another tier, as ELAN's translations and glosses do.
    dependent: bool = False
    #: Where its time axis starts and ends, if the file says.
    axis: tuple[float, float] | None = None
    #: A point tier's rows start and end at the same time.
    points: bool = False
    #: The unit that the format usually has; None if only the numbers can tell.
    unit: str | None = "seconds"
    #: Whether the file itself settles the unit, whatever the user says of other files.
    certain: bool = False
    #: A transcript has no times, and zeros in its rows.
    timed: bool = True
    #: What the rows' numbers count.
    place: str = "line"
    #: Overlap, in seconds, that rounding explains.
    slack: float = TOUCHING

    @property
    def is_blank(self) -> bool:
        return not any(row[2].strip() for row in self.rows)


def to_intervals(tier: Tier, path: StrPath, per_second: float) -> list[Interval]:
    """The labelled intervals in seconds, in order and with no overlap."""
    rows: list[Row] = []
    points: list[int] = []
    cleaned = _cleaned(tier)
    for row in tier.rows:
        start, end, text, number = row
        label = cleaned[text]
        if end < start:
            raise PhonclassError(
                f"{path}: {tier.place} {number} ends before it starts ({start:g} to {end:g}). "
                "Correct its times."
            )
        if label in _FORMULA_ERRORS:
            raise PhonclassError(
                f"{path}, {tier.place} {number}: a spreadsheet took the label for a formula and "
                f"left {label}. Type it again after an apostrophe."
            )
        if label and end == start:
            points.append(number)
        elif label:
            same = per_second == 1 and label == text  # A large file is not copied for nothing.
            rows.append(row if same else (start / per_second, end / per_second, label, number))
    if points:
        warn(
            f"{path}: dropped {len(points)} label(s) of zero length, the first at "
            f"{tier.place} {points[0]}. Give a label a length to use it."
        )
    rows.sort(key=itemgetter(0))
    overlaps, dragged = [], False
    for index in range(1, len(rows)):
        start, end, label, number = rows[index - 1]
        following = rows[index]
        if end > following[0]:
            meeting, overlap = following[0], end - following[0]
            room = min(end - start, following[1] - following[0], 2 * _DRAGGED) / 2
            if tier.slack < overlap <= room + 1e-9:
                meeting, dragged = end - overlap / 2, True
                rows[index] = meeting, *following[1:]
            elif overlap > tier.slack or following[0] == start:
                overlaps.append(
                    f"{tier.place}s {number} and {following[3]} overlap "
                    f"({excerpt(label)} ends at {end:g} s, "
                    f"{excerpt(following[2])} starts at {following[0]:g} s)"
                )
            rows[index - 1] = start, meeting, label, number
    if overlaps:
        more = f"; and {len(overlaps) - 5} more" if len(overlaps) > 5 else ""
        raise PhonclassError(
            f"{path}: {'; '.join(overlaps[:5])}{more}. "
            "Move the boundaries, or keep only one tier of labels in the file."
        )
    if dragged:
        warn(f"{path}: {DRAGGED_NOTE}")
    return [tuple.__new__(Interval, row[:3]) for row in rows]  # Twice as quick as calling it.


def to_labels(tier: Tier) -> list[str]:
    """Only the order counts here, so the unit and any overlap do not matter."""
    rows, cleaned = sorted(tier.rows, key=itemgetter(0)), _cleaned(tier)
    kept = (text for start, end, text, _ in rows if not tier.timed or end != start)
    return [label for text in kept if (label := cleaned[text])]


def _cleaned(tier: Tier) -> dict[str, str]:
    """The label of each text in a tier, without Kaldi's marks of a phone's place in its word."""
    labels = {text: clean_label(text) for text in set(map(itemgetter(2), tier.rows))}
    marks = [found[0] for label in labels.values() if (found := _WORD_POSITION.search(label))]
    # X-SAMPA's t_S is an affricate, unless other labels have such marks too.
    if {"_B", "_E"} <= set(marks) or (set(marks) == {"_S"} and "t_S" not in labels.values()):
        return {text: _WORD_POSITION.sub("", label) for text, label in labels.items()}
    return labels
