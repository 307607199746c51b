"""A recording, the posteriors over it and its labels, on one time axis."""

import warnings
from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Any, cast

import numpy as np
from matplotlib.figure import Figure

from phonclass.errors import PhonclassError, check_numbers
from phonclass.model.model import Model, Signal, checked_intervals
from phonclass.plotting import rows, tiers
from phonclass.plotting.reducing import COLUMNS, Columns, Envelope, Sound, mean_posteriors
from phonclass.plotting.style import FONT, LITERAL, new_figure, one_line
from phonclass.quantizers.mel import GRID
from phonclass.quantizers.samples import checked_rate, checked_samples
from phonclass.timing import Interval, Ints, Steps

_TRACK_OPTIONS = ("mode", "floor", "priors", "lag", "engine")
_WIDTH = 10.0
#: Fewer than its pixels, or some would not be drawn.
_POSTERIORGRAM_COLUMNS = 900


def plot(
    model: Model | None,
    samples: Signal | Sound,
    rate: float | None = None,
    *,
    intervals: Sequence[Interval] = (),
    words: Sequence[Interval] = (),
    doubts: Sequence[Interval] = (),
    start: float | None = None,
    end: float | None = None,
    segments: bool = False,
    title: str | None = None,
    sound: Sound | None = None,
    **track_options: Any,
) -> Figure:
    """Draw a recording with the model's posteriors.

    A `waveform` or `symbols` model gets the waveform, the symbols and a curve for each leading
    phone. The others get a spectrogram and a posteriorgram. Where a pixel covers many steps, it
    shows their mean posterior. With no model, there are only the spectrogram and the labels.

    Args:
        samples: Or a `Sound` whose blocks can be looped over several times, for a long recording.
        intervals: Reference labels, drawn below the posteriors.
        words: With these, the labels are an alignment's phones, and both are drawn right below
            the spectrogram, with its `doubts`.
        start: With `end`, the stretch to show, in seconds. The fixed and floor modes begin here;
            the switching mode has heard the recording from its beginning.
        segments: Add the phones that `model.segment` finds, and its confidence in each.
        sound: Beside `Steps`, their audio in blocks, so that it need never be whole in memory.
        track_options: Those of `Model.track`.
    """
    if unknown := sorted(track_options.keys() - _TRACK_OPTIONS):
        raise PhonclassError(
            f"plot has no option {unknown[0]!r}. The tracker's are: {', '.join(_TRACK_OPTIONS)}."
        )
    check_numbers(start=start, end=end)
    every = {"words": words, "phones" if words else "labels": intervals, "doubtful": doubts}
    shown = {name: _checked(own) for name, own in every.items()}
    if isinstance(samples, Sound):
        sound = samples
    elif rate is not None and not isinstance(samples, Steps):
        samples = sound = Sound([checked_samples(samples)], checked_rate(rate))
    steps, symbols = _symbols(model, samples, rate, segments)
    start, end = _stretch(steps, start, end)
    first, last = steps.grid.spans([Interval(start, end, "")], len(steps.symbols))[0].tolist()
    curves = model is not None and not model.quantizer.learned
    columns = Columns.over(first, last, COLUMNS if curves else _POSTERIORGRAM_COLUMNS)
    envelope, posteriors = Envelope(columns), np.zeros((0, 0))
    if model:
        stream = model.stream(steps.grid, **track_options)
        posteriors = mean_posteriors(stream, envelope.passing(symbols), columns)
    phones, segments = model.phones if model else (), segments and model is not None
    shown = {
        name: [x for x in own if x.end > start and x.start < end] for name, own in shown.items()
    }
    shown = {name: own for name, own in shown.items() if own}
    tier_heights = dict.fromkeys(shown, 0.32)
    found = model.segment(steps) if model and segments else []
    found = [each for each in found if each.end > start and each.start < end]

    audio = sound is not None
    heights = {
        "waveform": 1.1 * (audio and curves),
        "spectrogram": (2.6 if words else 1.7) * (audio and not curves),
        **(tier_heights if words else {}),
        "symbols": 1.1 * (curves or not audio),
        "posteriors": 1.6 if curves else bool(phones) * rows.posteriorgram_height(len(phones)),
        **tier_heights,
        "segments": 0.32 * segments,
        "confidence": 0.4 * segments,
    }
    heights = {name: height for name, height in heights.items() if height}
    figure = new_figure(_WIDTH, sum(heights.values()) + 0.12 * len(heights) + 0.7)
    stack = figure.subplots(len(heights), sharex=True, height_ratios=list(heights.values()))
    axes = dict(zip(heights, stack, strict=True))
    stack[0].set_xlim(start, end)

    if sound is not None:
        draw = rows.draw_waveform if curves else rows.draw_spectrogram
        draw(stack[0], sound, round(steps.duration * sound.rate), start, end)
    if model and "symbols" in axes:
        rows.draw_symbols(axes["symbols"], envelope, steps.grid, model.bank.n_symbols)
    colours = {}
    if curves:
        times = steps.grid.first + steps.grid.step * columns.centres
        colours = rows.draw_curves(axes["posteriors"], times, posteriors, phones)
    elif phones:
        span = steps.grid.edge(first), steps.grid.edge(last)
        rows.draw_posteriorgram(axes["posteriors"], *span, posteriors, phones)
    for name, own in shown.items():
        tiers.draw_labels(
            axes[name],
            own,
            colours if name != "doubtful" else dict.fromkeys((x.label for x in own), "#D55E00"),
            name,
        )
    if words and "spectrogram" in axes:
        tiers.draw_boundaries(axes["spectrogram"], shown.get("phones", []))
    if segments:
        tiers.draw_labels(axes["segments"], found, colours, "segments")
        tiers.draw_confidence(axes["confidence"], found)
    stack[-1].set_xlabel("time (s)", fontsize=FONT)
    stack[-1].ticklabel_format(axis="x", useOffset=False)
    if title:
        lines = "\n".join(one_line(line) for line in title.splitlines())
        stack[0].set_title(lines, loc="left", fontsize=FONT + 1, **LITERAL)

    # Which names fit depends on how wide the layout leaves the axes.
    _lay_out(figure)
    for name, own in shown.items():
        tiers.write_labels(axes[name], own)
    if segments:
        tiers.write_labels(axes["segments"], found)
    return figure


def _symbols(
    model: Model | None, samples: Signal | Sound, rate: float | None, whole: bool
) -> tuple[Steps, Iterable[Ints]]:
    """The steps, and their symbols in blocks. Unless `whole`, the steps' own may be blank."""
    if not isinstance(samples, Sound):
        if model is None and not isinstance(samples, Steps):
            raise PhonclassError("Give the sample rate beside the samples.")
        steps = model.quantize(samples, rate) if model else cast(Steps, samples)
    elif iter(samples.blocks) is samples.blocks:
        raise PhonclassError("These blocks can be read only once. Give `Steps` and `sound=`.")
    elif model and (whole or model.quantizer.learned):
        steps = model.quantizer.quantize_blocks(*samples)
    else:  # `waveform` has 2,000 symbols a second, so they are made as they are drawn.
        grid = model.quantizer.grid if model else GRID
        duration = sum(map(len, samples.blocks)) / samples.rate
        blank = np.broadcast_to(0, max(int(duration / grid.step), 1))
        symbols = model.quantizer.stream(samples.rate).run(samples.blocks) if model else ()
        return Steps(blank, grid, duration), symbols
    return steps, [steps.symbols]


def _checked(intervals: Sequence[Interval] | None) -> list[Interval]:
    labels = checked_intervals(() if intervals is None else intervals)
    if bad := [x for x in labels if not (isfinite(x.start + x.end) and x.start <= x.end)]:
        raise PhonclassError(f"An interval is a start, a later end and a label, not {bad[0]!r}.")
    return labels


def _stretch(steps: Steps, start: float | None, end: float | None) -> tuple[float, float]:
    """The part of the recording that lies from `start` to `end`."""
    # Audio starts at 0, but a file of symbols may start anywhere.
    origin = 0.0 if 0 <= steps.grid.first <= 2 * steps.grid.step else steps.grid.edge(0)
    first, last = origin if start is None else start, steps.duration if end is None else end
    if not (first < last and first < steps.duration and last > origin):
        raise PhonclassError(
            f"There is nothing to plot from {first:g} to {last:g} s: the recording runs from "
            f"{origin:g} to {steps.duration:g} s."
        )
    return max(first, origin), min(last, steps.duration)


def _lay_out(figure: Figure) -> None:
    if engine := figure.get_layout_engine():
        with warnings.catch_warnings(action="ignore"):  # Saving repeats them.
            engine.execute(figure)
