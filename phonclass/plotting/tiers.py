"""The rows of a timeline that show labelled intervals."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from phonclass.model.results import Segment
from phonclass.plotting.reducing import COLUMNS
from phonclass.plotting.style import COLOURS, FONT, LITERAL, name_of, tidy
from phonclass.timing import BACKGROUND, Floats, Interval, Ints

#: The sizes and angles that a label is tried in, before it is left out.
_FITS = ((FONT, 0), (FONT - 2, 0), (FONT - 2, 90))
_MOST_BOXES = 400
_BAR = "0.55"


def draw_labels(
    axes: Axes, intervals: Sequence[Interval | Segment], colours: Mapping[str, str], name: str
) -> None:
    """A box for each interval. Call `write_labels` once the axes have their size."""
    spoken = [each for each in intervals if each.label != BACKGROUND]
    if len(spoken) <= _MOST_BOXES:
        axes.broken_barh(
            [(each.start, each.end - each.start) for each in spoken],
            (0, 1),
            facecolors=[to_rgba(colours.get(each.label, "0.7"), 0.3) for each in spoken],
            edgecolor="0.35",
            linewidth=0.6,
        )
    else:  # Too narrow to tell apart: show where there are labels.
        times, which = _at_columns(axes, spoken)
        axes.fill_between(times, 0, which >= 0, step="mid", color="0.75", linewidth=0)
    axes.set(ylim=(0, 1), yticks=[])
    tidy(axes, name)
    axes.yaxis.label.set(rotation=0, ha="right", va="center")


def draw_boundaries(axes: Axes, intervals: Sequence[Interval]) -> None:
    """Thin lines across another row, while they are far enough apart to help."""
    if len(intervals) <= _MOST_BOXES / 4:
        edges = sorted({time for each in intervals for time in each[:2]})
        axes.vlines(edges, *axes.get_ylim(), color=COLOURS[0], linewidth=0.5, alpha=0.7)


def draw_confidence(axes: Axes, segments: Sequence[Segment]) -> None:
    """A bar for each segment, as high as the chance that its label is right."""
    spoken = [each for each in segments if each.label != BACKGROUND]
    if len(spoken) <= _MOST_BOXES:
        starts, ends = np.array([each[:2] for each in spoken]).reshape(-1, 2).T
        heights = [each.posterior for each in spoken]
        axes.bar(starts, heights, ends - starts, align="edge", color=_BAR, ec="white", lw=0.6)
    else:
        times, which = _at_columns(axes, spoken)
        sure = np.array([*(each.posterior for each in spoken), 0])[which]
        axes.fill_between(times, 0, sure, step="mid", color=_BAR, linewidth=0)
    axes.set(ylim=(0, 1), yticks=[0, 1])
    tidy(axes, "confidence")
    axes.yaxis.label.set(rotation=0, ha="right", va="center")


def _at_columns(axes: Axes, intervals: Sequence[Interval | Segment]) -> tuple[Floats, Ints]:
    """Evenly spaced times, and the index of the interval at each, or -1."""
    times = np.linspace(*axes.get_xlim(), COLUMNS)
    which = np.full(COLUMNS, -1)
    for index, (first, last) in enumerate(np.searchsorted(times, [each[:2] for each in intervals])):
        which[first:last] = index
    return times, which


def write_labels(axes: Axes, intervals: Sequence[Interval | Segment]) -> None:
    """Name each interval whose box has room for the name."""
    start, end = axes.get_xlim()
    width, height = (pixels * 72 / axes.figure.dpi for pixels in axes.bbox.size)
    for each in intervals:
        left, right = max(each.start, start), min(each.end, end)
        room = width * (right - left) / (end - start)
        if each.label == BACKGROUND or room < FONT / 2:
            continue
        name = name_of(each.label, longest=80)
        for size, angle in _FITS:
            length = _length(name, size)
            if (length <= height and size <= room) if angle else length + 1 <= room:
                place = {"ha": "center", "va": "center_baseline", "rotation_mode": "anchor"}
                text = axes.text((left + right) / 2, 0.5, name, size=size, **LITERAL)
                text.set(rotation=angle, in_layout=False, **place)
                break


def _length(text: str, size: float) -> float:
    """In points."""
    with warnings.catch_warnings(action="ignore"):  # Missing glyphs are reported on saving.
        return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), False)[0]
