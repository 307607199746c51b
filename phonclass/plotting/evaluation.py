"""The confusion matrix and the reliability diagram."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from phonclass.errors import PhonclassError
from phonclass.plotting.style import COLOURS, FONT, name_of, name_ticks, new_figure, tidy
from phonclass.timing import Ints
from phonclass.training.metrics import BINS, wilson_interval

if TYPE_CHECKING:
    from phonclass.evaluation.scores import Evaluation

_SIDE_INCHES = 3.3


def plot_evaluation(evaluation: "Evaluation") -> Figure:
    """Draw which phones are taken for which, and whether the posteriors can be believed."""
    if not getattr(evaluation, "phones", None) or not hasattr(evaluation, "confusions"):
        raise PhonclassError("Give the result of `evaluate` or `cross_validate` to plot.")
    side = float(np.clip(0.17 * len(evaluation.phones), 3.8, 12))
    figure = new_figure(side + _SIDE_INCHES + 2.1, side + 1.0)
    # Spare room goes below the diagram, which would be stretched beside a large matrix.
    spare = max(side - _SIDE_INCHES - 1.0, 0.001)
    grid = figure.add_gridspec(
        3, 2, width_ratios=[side, _SIDE_INCHES], height_ratios=[_SIDE_INCHES, 1.0, spare]
    )
    _draw_confusions(figure.add_subplot(grid[:, 0]), evaluation, side)
    diagram = figure.add_subplot(grid[0, 1])
    _draw_reliability(diagram, figure.add_subplot(grid[1, 1], sharex=diagram), evaluation)
    return figure


def _counts(evaluation: "Evaluation") -> Ints:
    """Intervals by (reference, answer)."""
    index = {score.phone: row for row, score in enumerate(evaluation.phones)}
    wrong = np.zeros((len(index), len(index)), np.int64)
    for reference, label, count in evaluation.confusions:
        wrong[index[reference], index[label]] = count
    totals = np.array([score.intervals for score in evaluation.phones])
    counts: Ints = wrong + np.diag(totals - wrong.sum(axis=1))
    return counts


def _draw_confusions(axes: Axes, evaluation: "Evaluation", inches: float) -> None:
    phones, counts = [score.phone for score in evaluation.phones], _counts(evaluation)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(
        np.ma.masked_where(counts == 0, shares),
        cmap="Blues",
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="nearest",
    )
    tidy(axes, "reference", "answer")
    axes.spines[:].set_visible(True)
    cell = 72 * inches / len(phones)
    crowded = max(len(name_of(phone)) for phone in phones) * 0.7 * FONT > cell
    name_ticks(axes.yaxis, phones, 0.8 * cell)
    name_ticks(axes.xaxis, phones, 0.8 * cell, rotation=90 * crowded)
    between = np.arange(len(phones) - 1) + 0.5
    for lines in (axes.hlines, axes.vlines):
        lines(between, -0.5, len(phones) - 0.5, color="0.92", linewidth=0.4)
    for row, column in np.argwhere(counts):
        number = str(counts[row, column])
        size = min(FONT + 1, 0.6 * cell, 1.45 * cell / len(number))
        if size >= 4:
            ink = "white" if shares[row, column] > 0.55 else "black"
            text = axes.text(column, row, number, size=size, color=ink, in_layout=False)
            text.set(ha="center", va="center_baseline")
    bar = axes.figure.colorbar(image, axes.inset_axes((1.02, 0, 0.12 / inches, 1)))
    bar.set_label("share of the reference's intervals", fontsize=FONT)
    bar.ax.tick_params(labelsize=FONT - 1)
    title = f"{evaluation.accuracy:.1%} of {evaluation.intervals:,} intervals right"
    axes.set_title(title, loc="left", fontsize=FONT + 1)


def _draw_reliability(axes: Axes, below: Axes, evaluation: "Evaluation") -> None:
    counts, confidence, accuracy = np.array(evaluation.reliability).T
    low, high = np.transpose(
        [wilson_interval(round(n * share), n) for n, _, share in evaluation.reliability]
    )
    axes.plot([0, 1], [0, 1], "--", color="0.4", linewidth=1, label="perfect calibration")
    axes.vlines(confidence, low, high, color=COLOURS[0], alpha=0.35, label="95% interval")
    axes.plot(confidence, accuracy, "o", color=COLOURS[0], markersize=4.5, label="measured")
    axes.set(xlim=(0, 1.02), ylim=(-0.02, 1.02))
    axes.legend(loc="best", fontsize=FONT - 1, frameon=False)
    title = f"Calibration error {evaluation.calibration_error:.1%}"
    axes.set_title(title, loc="left", fontsize=FONT + 1)
    tidy(axes, "share of answers right")
    axes.tick_params(labelbottom=False)
    bins = np.minimum((confidence * BINS).astype(np.int64), BINS - 1)
    below.bar((bins + 0.5) / BINS, counts, 0.9 / BINS, color="0.6")
    below.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    tidy(below, "intervals", "posterior of the answer")
