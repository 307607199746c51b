"""Cut speech into passages of a few seconds, which Baum–Welch can take whole."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.hmm.gaussians import Passage
from phonclass.hmm.graph import OTHER_SOUND, Graph, Variant
from phonclass.hmm.paths import Path
from phonclass.model.aligner import HeardCepstra
from phonclass.model.placement import Placement, place
from phonclass.model.transcript import Transcript, check_fit
from phonclass.timing import TOUCHING, Floats, Interval, runs

#: In steps: the most of one passage, its usual length, and the most of a pause at its end.
LONGEST, _USUAL, _PAUSE = 1500, 400, 50
_KNOWN_PHONES = 24


def transcribed_passages(
    heard: HeardCepstra, transcript: Transcript, trusting: bool
) -> tuple[list[Passage], float | None]:
    """Without what does not match, unless it is `trusting`, as Gaussians that know little must be.

    It also gives the placement's loss, if it made one.
    """
    variants, cost = transcript.variants, transcript.pause_cost
    cuts = [(0, len(heard), range(len(variants)))]
    loss = None
    try:
        check_fit(heard, transcript)
        if not trusting or len(heard) > LONGEST:
            found = place(heard, variants, cost)
            cuts, loss = list(_cuts(found, trusting)), found.loss
    except PhonclassError:  # It is reported when the utterance is aligned.
        return [], None
    return [
        Passage(
            heard.frames(first, end), Graph.of(variants[x.start : x.stop], heard.pause, cost, True)
        )
        for first, end, x in cuts
    ], loss


def _cuts(found: Placement, trusting: bool) -> Iterator[tuple[int, int, range]]:
    """Each passage's steps and words. It ends in a pause where it can."""
    units, spans, numbers = found.path.units.tolist(), found.path.spans.tolist(), found.places[:, 0]
    bad = {x for each in found.mismatches if not trusting for x in each.words}

    def pause(at: int) -> int:
        is_pause = 0 <= at < len(units) and numbers[at] < 0 and units[at] != OTHER_SOUND
        return int(spans[at][1] - spans[at][0]) if is_pause else 0

    first, end, last, words = 0, 0, -1, range(0)
    for number, group in groupby(range(len(units)), numbers.tolist().__getitem__):
        own = list(group)
        start, stop = spans[own[0]][0], spans[own[-1]][1]
        if number < 0 or number in bad or stop - start > LONGEST:
            continue
        joined = number == words.stop and start - end == pause(last + 1) <= 2 * _PAUSE
        if not words or not joined or end - first > _USUAL * (1 if start > end else 2):
            if words:
                yield first, end + min(pause(last + 1), _PAUSE), words
            first, words = start - min(pause(own[0] - 1), _PAUSE), range(number, number)
        end, last, words = stop, own[-1], range(words.start, number + 1)
    if words:
        yield first, end + min(pause(last + 1), _PAUSE), words


class Segmented(NamedTuple):
    """Some phones that touch, as people have marked them."""

    heard: HeardCepstra
    path: Path
    edges: Floats  #: in steps, but between them

    @property
    def passage(self) -> Passage:
        units, spans = self.path
        graph = Graph.of([[Variant(units.tolist())]], None, 0)
        known = np.repeat(units, np.diff(spans)[:, 0])
        return Passage(self.heard.frames(0, len(self.heard)), graph, known)


def segmented_parts(
    heard: HeardCepstra, intervals: Sequence[Interval], phones: Sequence[str]
) -> Iterator[Segmented]:
    numbers = {phone: number for number, phone in enumerate(phones)}
    intervals = [each for each in intervals if each.label in numbers]
    for run in runs(intervals, 11 * TOUCHING):
        for at in range(run.start, run.stop - 1, _KNOWN_PHONES):
            own = intervals[at : min(at + _KNOWN_PHONES + 1, run.stop)]
            times = np.array([*(each.start for each in own), own[-1].end])
            edges = (times - heard.grid.edge(0)) / heard.grid.step
            edges[[0, -1]] = max(edges[0], edges[1] - _PAUSE), min(edges[-1], edges[-2] + _PAUSE)
            steps = np.rint(edges).clip(0, len(heard)).astype(np.int64)
            kept, first = np.diff(steps) > 0, int(steps[0])
            if kept.any() and steps[-1] - first <= LONGEST:
                units = np.array([numbers[each.label] for each in own])[kept]
                spans = np.column_stack([steps[:-1], steps[1:]])[kept] - first
                edges = np.append(edges[:-1][kept], edges[-1]) - first
                yield Segmented(heard.part(first, int(steps[-1])), Path(units, spans), edges)
