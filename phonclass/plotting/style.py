"""The look that the figures share, and users' text kept as text."""

import unicodedata
from collections.abc import Sequence
from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from phonclass.timing import BACKGROUND

DPI = 130
FONT, _SMALLEST_FONT = 9.0, 5.0
#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
#: Options for any text of a user's, in which `$`, `_` and `\` mean themselves.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=DPI, layout="constrained")


def tidy(axes: Axes, ylabel: str, xlabel: str = "") -> None:
    axes.set_xlabel(xlabel, fontsize=FONT)
    axes.set_ylabel(ylabel, fontsize=FONT)
    axes.tick_params(labelsize=FONT - 1)
    axes.spines[["top", "right"]].set_visible(False)


def one_line(text: str) -> str:
    """Spaces in place of line breaks and other control characters, which have no glyph."""
    return "".join(" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in text)


def name_of(label: str, longest: int = 24) -> str:
    """What a label is called in a figure."""
    name = "(background)" if label == BACKGROUND else one_line(label)
    return name if len(name) <= longest else name[: longest - 1] + "…"


def name_ticks(axis: Axis, labels: Sequence[str], size: float, **options: Any) -> None:
    """Name the rows or columns of an image. Of very many, only as many as can be read."""
    every = max(1, ceil(_SMALLEST_FONT / size))
    names = [name_of(label) for label in labels[::every]]
    size = min(size * every, FONT - 1)
    axis.set_ticks(range(0, len(labels), every), names, fontsize=size, **LITERAL, **options)
    axis.set_tick_params(length=2, pad=2)
