"""The rows of a timeline that show signals and posteriors."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from phonclass.plotting.reducing import Columns, Envelope, Sound, spectrogram
from phonclass.plotting.style import COLOURS, FONT, LITERAL, name_of, name_ticks, tidy
from phonclass.timing import Floats, Grid

_DYNAMIC_RANGE_DB = 60
_INK = "0.2"


def posteriorgram_height(phones: int) -> float:
    """In inches: enough to name every row of any ordinary phone set."""
    return float(np.clip(0.125 * phones, 1.0, 14.0))


def draw_waveform(axes: Axes, sound: Sound, length: int, start: float, end: float) -> None:
    first = int(np.clip(start * sound.rate, 0, length - 1))
    last = int(np.clip(np.ceil(end * sound.rate) + 1, first + 1, length))
    envelope = Envelope(Columns.over(first, last))
    deque(envelope.passing(sound.blocks, last), 0)
    _draw_values(axes, envelope, Grid(0.0, 1 / sound.rate), "default")
    tidy(axes, "amplitude")


def draw_symbols(axes: Axes, envelope: Envelope, grid: Grid, n_symbols: int) -> None:
    _draw_values(axes, envelope, grid, "steps-mid")
    axes.set_ylim(-0.05 * n_symbols, 1.05 * n_symbols - 1)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    tidy(axes, "symbol")


def _draw_values(axes: Axes, envelope: Envelope, grid: Grid, style: str) -> None:
    columns, low, high = envelope.columns, envelope.low, envelope.high
    times = grid.first + grid.step * columns.centres
    if np.diff(columns.edges).max() == 1:
        axes.plot(times, low, color=_INK, linewidth=0.7, drawstyle=style)
    else:
        axes.fill_between(times, low, high, color=_INK, linewidth=0.5)


def draw_spectrogram(axes: Axes, sound: Sound, length: int, start: float, end: float) -> None:
    decibels, highest = spectrogram(sound, length, start, end)
    # Digital silence stays white.
    loudest = max(decibels.max(), -100)
    axes.imshow(
        decibels,
        cmap="Greys",
        vmin=loudest - _DYNAMIC_RANGE_DB,
        vmax=loudest,
        origin="lower",
        aspect="auto",
        extent=(start, end, 0, highest / 1000),
    )
    tidy(axes, "frequency (kHz)")


def draw_curves(
    axes: Axes, times: Floats, posteriors: Floats, phones: Sequence[str]
) -> dict[str, str]:
    """Draw the phones with the most posterior mass, and give the colour of each."""
    leading = sorted(np.argsort(-posteriors.sum(axis=0), kind="stable")[: len(COLOURS)])
    colours = {phones[phone]: colour for phone, colour in zip(leading, COLOURS, strict=False)}
    for phone in leading:
        axes.plot(times, posteriors[:, phone], color=colours[phones[phone]], linewidth=1.4)
    legend = axes.legend(
        axes.lines,
        ["?"] * len(leading),
        title=f"top {len(leading)} of {len(phones)}" if len(leading) < len(phones) else None,
        title_fontsize=FONT - 1,
        fontsize=FONT,
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
    )
    # Named afterwards, since a legend drops a name that starts with an underscore.
    for text, name in zip(legend.get_texts(), colours, strict=True):
        text.set(text=name_of(name), **LITERAL)
    axes.set(ylim=(-0.04, 1.04), yticks=[0, 0.5, 1])
    tidy(axes, "posterior")
    return colours


def draw_posteriorgram(
    axes: Axes, start: float, end: float, posteriors: Floats, phones: Sequence[str]
) -> None:
    count = len(phones)
    # A mesh, since resampling an image would blur one phone's row into the next.
    mesh = axes.pcolormesh(
        np.linspace(start, end, len(posteriors) + 1),
        np.arange(count + 1) - 0.5,
        posteriors.T,
        cmap="Blues",
        vmin=0,
        vmax=1,
        rasterized=True,
    )
    tidy(axes, "phone")
    axes.set_ylim(count - 0.5, -0.5)
    name_ticks(axes.yaxis, phones, 0.85 * 72 * posteriorgram_height(count) / count)
    axes.set_axisbelow(False)
    axes.grid(axis="y", color="black", alpha=0.07, linewidth=0.5)
    bar = axes.figure.colorbar(mesh, axes.inset_axes((1.01, 0, 0.012, 1)), ticks=[0, 0.5, 1])
    bar.set_label("posterior", fontsize=FONT)
    bar.ax.tick_params(labelsize=FONT - 1)
