"""A tier of labels as a file of any format states it, and the checks that make intervals of it."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from phonclass.errors import PhonclassError, warn
from phonclass.io.text import StrPath, clean_label, excerpt
from phonclass.timing import TOUCHING, Interval

#: Start, end, label, and the line or interval number for messages.
Row = tuple[float, float, str, int]

_FORMULA_ERRORS = frozenset({"#NAME?", "#VALUE!", "#REF!", "#ERROR!"})


class Tier(NamedTuple):
    rows: Sequence[Row]
    name: str = ""
    #: Empty unless the file names its recordings.
    recording: str = ""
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


def to_intervals(tier: Tier, path: StrPath, per_second: float) -> list[Interval]:
    """The labelled intervals in seconds, in order and with no overlap."""
    rows: list[Row] = []
    points: list[int] = []
    cleaned = {text: clean_label(text) for text in set(map(itemgetter(2), tier.rows))}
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
    overlaps = []
    for index in range(1, len(rows)):
        start, end, label, number = rows[index - 1]
        following = rows[index]
        if end > following[0]:
            if end - following[0] > tier.slack or following[0] == start:
                overlaps.append(
                    f"{tier.place}s {number} and {following[3]} overlap "
                    f"({excerpt(label)} ends at {end:g} s, "
                    f"{excerpt(following[2])} starts at {following[0]:g} s)"
                )
            rows[index - 1] = start, following[0], label, number
    if overlaps:
        more = f"; and {len(overlaps) - 5} more" if len(overlaps) > 5 else ""
        raise PhonclassError(
            f"{path}: {'; '.join(overlaps[:5])}{more}. "
            "Move the boundaries, or keep only one tier of labels in the file."
        )
    return [tuple.__new__(Interval, row[:3]) for row in rows]  # Twice as quick as calling it.


def to_labels(tier: Tier) -> list[str]:
    """Only the order counts here, so the unit and any overlap do not matter."""
    rows = sorted(tier.rows, key=itemgetter(0))
    kept = (text for start, end, text, _ in rows if not tier.timed or end != start)
    return [label for text in kept if (label := clean_label(text))]
