"""Which label is the pause, and which unlabelled stretches are silence, going by the sound."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phonclass.model.calibration import touching
from phonclass.timing import BACKGROUND, GAP_MARGIN, LONG_GAP, Floats, Grid, Interval, is_silence

_STEP = 0.01
#: Sound this many decibels below the loud vowels is quiet, and so is any near the noise floor.
_BELOW_SPEECH, _ABOVE_FLOOR = 22, 5
#: In seconds: how much loud sound in a gap is speech, and how far its weak sounds may reach.
_LEAST_SPEECH, _SPEECH_REACH = 0.15, 0.15
#: The mean length, in seconds, above which a quiet label is no closure or weak fricative.
_LONG_PAUSE = 0.25


class Loudness(NamedTuple):
    decibels: Floats
    grid: Grid

    def of(self, intervals: Sequence[Interval]) -> list[Floats]:
        spans = self.grid.spans(intervals, len(self.decibels))
        return [self.decibels[start:end] for start, end in spans.tolist()]


class LoudnessMeter:
    """Measures the blocks of a recording as they pass on to the front end."""

    def __init__(self, rate: float) -> None:
        self._size, self._rate = max(round(rate * _STEP), 1), rate
        self._powers: list[NDArray[np.float32]] = []
        self._rest = np.zeros(0, np.float32)

    def passing(self, blocks: Iterable[ArrayLike]) -> Iterator[ArrayLike]:
        for block in blocks:
            samples = np.concatenate([self._rest, np.asarray(block, np.float32)])
            whole = len(samples) - len(samples) % self._size
            # Differences leave out rumble and hum, as the front end's pre-emphasis does.
            steps = np.diff(samples[:whole].reshape(-1, self._size), axis=1)
            self._powers.append(np.einsum("ij,ij->i", steps, steps))
            self._rest = samples[whole:]
            yield block

    def loudness(self) -> Loudness:
        power, step = np.concatenate(self._powers), self._size / self._rate
        decibels = 10 * np.log10(power + 1e-12, dtype=np.float64) if len(power) else np.zeros(1)
        return Loudness(decibels, Grid(step / 2, step))


class Labelling(NamedTuple):
    """What is known of one recording."""

    intervals: Sequence[Interval]
    gaps: Sequence[Interval]
    duration: float
    loudness: Loudness | None  #: None for symbols


def with_pauses(recordings: Sequence[Labelling]) -> tuple[list[list[Interval]], str | None]:
    """Each recording's intervals with those of the background, and the label that is the pause."""
    limits = _quiet_limits(recordings)
    # Where only some sounds are labelled, say the vowels, the background stands for all the others.
    strings = are_strings(each.intervals for each in recordings)
    labels, speech_in_gaps = [], False
    for each, limit in zip(recordings, limits, strict=True):
        gaps = list(_near_labels(each) if each.loudness else each.gaps)
        if each.loudness and strings:
            silent = [part for gap in gaps for part in _without_speech(gap, each.loudness, limit)]
            gaps, speech_in_gaps = silent, speech_in_gaps or silent != gaps
        labels.append(sorted([*each.intervals, *gaps]))
    times = _pause_times(recordings, labels, limits)
    if speech_in_gaps and len(times) > 1 and 4 * times.get(BACKGROUND, 0) < 3 * sum(times.values()):
        times.pop(BACKGROUND, None)  # These people label their pauses, and left work undone.
    if not times and any(each.label == BACKGROUND for own in labels for each in own):
        return labels, BACKGROUND
    return labels, max(times, key=times.__getitem__, default=None)


def are_strings(labels: Iterable[Sequence[Interval]]) -> bool:
    """Whether the intervals often touch, as phones in a row do, and clips or vowels do not."""
    return bool(np.concatenate([touching(each) for each in labels]).mean() > 0.3)


def _quiet_limits(recordings: Sequence[Labelling]) -> list[float]:
    """The loudness below which each recording is quiet. A clip of one class is judged by all."""
    limits, several = [], []
    for intervals, _, _, loudness in recordings:
        labelled = np.concatenate(loudness.of(intervals)) if loudness else np.zeros(1)
        speech = float(np.quantile(labelled, 0.9))
        floor = float(np.quantile(loudness.decibels, 0.05)) if loudness else 0.0
        limits.append(max(speech - _BELOW_SPEECH, min(floor + _ABOVE_FLOOR, speech - _ABOVE_FLOOR)))
        several.append(len(intervals) > 1)
    usual = float(np.median(limits))
    return [limit if own else usual for limit, own in zip(limits, several, strict=True)]


def _near_labels(recording: Labelling) -> Iterator[Interval]:
    for gap in recording.gaps:
        if gap.end - gap.start <= LONG_GAP:
            yield gap
            continue
        if gap.start > 0:
            yield gap._replace(end=gap.start + GAP_MARGIN)
        if gap.end < recording.duration:
            yield gap._replace(start=gap.end - GAP_MARGIN)


def _without_speech(gap: Interval, loudness: Loudness, limit: float) -> Iterator[Interval]:
    (decibels,), step = loudness.of([gap]), loudness.grid.step
    loud = np.flatnonzero(decibels > limit + _ABOVE_FLOOR / 2)
    if len(loud) * step < _LEAST_SPEECH:
        yield gap
        return
    times = gap.start + step * loud
    starts, ends = (
        np.append(gap.start, times + _SPEECH_REACH),
        np.append(times - _SPEECH_REACH, gap.end),
    )
    for start, end in np.column_stack([starts, ends])[ends - starts >= _SPEECH_REACH].tolist():
        yield Interval(start, end, BACKGROUND)


def _pause_times(
    recordings: Sequence[Labelling], labels: Sequence[Sequence[Interval]], limits: Sequence[float]
) -> dict[str, float]:
    """The seconds of each label that is quiet, and is long, at the ends or named as silence."""
    facts: dict[str, Floats] = defaultdict(lambda: np.zeros(4))
    for recording, intervals, limit in zip(recordings, labels, limits, strict=True):
        levels = recording.loudness.of(intervals) if recording.loudness else None
        for index, (start, end, label) in enumerate(intervals):
            quiet = (levels[index] <= limit).mean() if levels else float(is_silence(label))
            outer = len(intervals) > 1 and index in (0, len(intervals) - 1)
            facts[label] += 1, end - start, quiet * (end - start), outer
    ends = max(sum(own[3] for own in facts.values()), 1)
    times = {}
    for label, (count, seconds, quiet, outer) in facts.items():
        signs = 2 * is_silence(label) + int(seconds > count * _LONG_PAUSE) + int(outer > ends / 3)
        # The more else speaks for it, the more noise it may hold.
        if signs and quiet > seconds * (0.8 if signs == 1 else 0.4):
            times[label] = quiet
    return times
