"""Place a transcript's words in a recording, and find where the two do not match.

A model that fits a recording badly fits every transcript badly. So the costs here are multiples of
*chance*: how many nats a step loses, on average, under a phone that is picked at random. A wrong
transcript loses about 0.6 of that, and a right one from 0.05 in clean audio to 0.4 in noise.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.hmm.alignment import Costs, Search, align
from phonclass.hmm.anchors import anchored_band, feasible_band, whole_band
from phonclass.hmm.bank import Bank
from phonclass.hmm.fit import Baselines, baselines, losses
from phonclass.hmm.graph import OTHER_SOUND, Graph, Variant
from phonclass.hmm.paths import LogTables, Path
from phonclass.timing import Floats, Grid, Interval, Ints, true_runs

#: What a pause that the transcript does not have must gain, in nats.
PAUSE_COST = 12.0
#: Speech this many times as fast as the training data is taken for a wrong transcript.
_FASTEST = 4
#: A step of other sound costs this much at first, and then so much more than the transcript's do.
_FIRST_OTHER_STEP, _OTHER_MARGIN = 0.8, 0.22
#: A step is plainly silence if the pause loses less than this.
_SILENT = 0.1
_OTHER_SOUND, _ANY_SPEECH_STEP, _OMISSION, _OMITTED_PHONE = 10.0, 0.4, 7.0, 0.3
#: A stretch is doubtful if its steps lose more than this share, by so many steps' worth in all.
_DOUBTFUL, _EVIDENCE = 0.52, 7.0
_WORD_STEPS = 80
#: Other sound of fewer steps, such as a breath or a click, is not worth a word.
_LEAST_OTHER_SOUND = 25
#: Past this many steps × arcs × states², the search gets anchors, and past the second a beam.
_ANCHORED_WORK, _EXACT_WORK, _BEAM = 2e6, 1e9, 1000.0


class Tolerance(NamedTuple):
    """The defaults are a bank's."""

    #: Chance is multiplied by this, where transcripts usually lose more or less of it.
    scale: float = 1.0
    #: In place of `_EVIDENCE`, for a stretch no longer than a word.
    evidence: float = _EVIDENCE
    free_ends: bool = False  #: as in `Graph.of`


class Acoustics(Protocol):
    """What a model makes of one recording."""

    bank: Bank
    pause: int | None
    #: Whether a single step says much of its phone. If not, no mismatch can be told.
    discerning: bool
    tolerance: Tolerance
    #: For each phone a number, the same for those that it cannot tell apart.
    sounds: Ints | None
    grid: Grid
    duration: float

    def __len__(self) -> int: ...

    def part(self, first: int, end: int) -> Self: ...

    def likelihoods(self, first: int, end: int) -> tuple[LogTables, Ints]: ...

    def recognize(self) -> Path:
        """The phones, with no transcript."""

    def edges(self, path: Path) -> Floats:
        """The boundaries of a path's units, counted in steps but placed between them."""

    def posteriors(self, intervals: Sequence[Interval], phones: Ints) -> Floats:
        """How sure it is of each interval's phone, judged without the transcript."""


class Mismatch(NamedTuple):
    kind: Literal["other sound", "not said", "doubtful"]
    first: int  #: steps
    end: int
    words: range


class Placement(NamedTuple):
    path: Path  #: Its units are phones, or those of `graph.py` that stand in place of one.
    places: Ints  #: (units, 3) as in `Graph`
    mismatches: list[Mismatch]
    #: The share of chance that its phones lose.
    loss: float = 0.0


class _Fit(NamedTuple):
    """For each step; see `fit.py`."""

    own: Floats
    chance: Floats
    pause: Floats


def check_room(acoustics: Acoustics, phones: Ints) -> None:
    if max((usual := _usual_steps(acoustics, phones)) / _FASTEST, len(phones)) > len(acoustics):
        step = acoustics.grid.step
        raise PhonclassError(
            f"These {len(phones)} phones cannot fit in {len(acoustics) * step:.2f} s: they usually "
            f"take {usual * step:.2f} s. Check that the transcript is this recording's."
        )


def _usual_steps(acoustics: Acoustics, phones: Ints) -> float:
    spoken = phones[(phones >= 0) & (phones != acoustics.pause)]
    return float(np.exp(acoustics.bank.durations[spoken, 0]).sum() + 2 * (phones < 0).sum())


def force(acoustics: Acoustics, graph: Graph, costs: Costs | None = None) -> Placement:
    """All the words, in order, wherever they fit best."""
    band = whole_band(graph, len(acoustics))
    if _work(acoustics, graph, band) > _EXACT_WORK:
        band = feasible_band(graph, len(acoustics))
    return _search(acoustics, graph, band, costs or Costs())


def force_phones(acoustics: Acoustics, phones: Ints) -> tuple[Path, Ints]:
    """The path through all of a string, with pauses, and where its own phones are in that."""
    check_room(acoustics, phones)
    words = [[Variant([phone])] for phone in phones.tolist()]
    graph = Graph.of(words, acoustics.pause, PAUSE_COST, acoustics.tolerance.free_ends)
    path, places, *_ = force(acoustics, graph)
    if (spoken := np.flatnonzero(places[:, 0] >= 0)).size < len(phones):
        raise PhonclassError("The phones' models rule out every path through this input.")
    return path, spoken


def place(acoustics: Acoustics, words: Sequence[Sequence[Variant]], pause_cost: float) -> Placement:
    graph = Graph.of(words, acoustics.pause, pause_cost, acoustics.tolerance.free_ends)
    if not acoustics.discerning:
        found = force(acoustics, graph)
        return found._replace(mismatches=list(_omissions(found, len(words))))
    band = whole_band(graph, len(acoustics))
    if _work(acoustics, graph, band) > _ANCHORED_WORK:
        band = anchored_band(graph, acoustics.recognize(), acoustics.pause, acoustics.sounds)
    pause = -1 if acoustics.pause is None else acoustics.pause
    base = baselines(acoustics.likelihoods, len(acoustics), acoustics.bank.priors, pause)
    base = base._replace(chance=base.chance * acoustics.tolerance.scale)
    chance = _chance(base)
    reluctant = _costs(chance, _FIRST_OTHER_STEP)
    found = _search(acoustics, graph, band, reluctant)
    fit = _Fit(losses(acoustics.likelihoods, found.path), *base)

    # Now that it is known how well the right words fit, other sound can be told from them.
    costs = _costs(chance, _usual_loss(found, fit) / chance + _OTHER_MARGIN)
    if _is_suspect(acoustics, found, fit, costs) or any(_omissions(found, len(words))):
        found = _search(acoustics, graph, band, costs)
        for omission in reversed(list(_omissions(found, len(words)))):
            found = _force_in_other_sound(acoustics, found, omission, words, pause_cost, reluctant)
        fit = _Fit(losses(acoustics.likelihoods, found.path), *base)
    mismatches = [*_omissions(found, len(words)), *_other_sounds(found, fit, chance)]
    spoken = np.flatnonzero((found.places[:, 0] >= 0) & (found.path.units != pause))
    if 2 * (fit.pause > _SILENT * chance).sum() < len(spoken):  # There is hardly a sound.
        mismatches.append(Mismatch("doubtful", 0, len(acoustics), range(len(words))))
    # Music fits all phones about alike, and would lower the bar for the speech beside it.
    placed = np.repeat(found.path.units != OTHER_SOUND, np.diff(found.path.spans)[:, 0])
    if placed.any():
        chance = _chance(Baselines(base.chance[placed], base.pause[placed]))
    mismatches += _doubtful(found, fit, chance, acoustics.tolerance)
    mismatches.sort(key=lambda each: (each.first, each.end))
    loss = acoustics.tolerance.scale * float(fit.own.sum() / max(_at_stake(fit).sum(), 1e-9))
    return found._replace(mismatches=mismatches, loss=loss)


def _is_suspect(acoustics: Acoustics, found: Placement, fit: _Fit, costs: Costs) -> bool:
    """Whether other sound at these costs may do better anywhere."""
    units, spans = found.path
    overlong = (np.diff(spans)[:, 0] > _longest(acoustics)[units.clip(0)]) & (units >= 0)
    worst = max((excess for *_, excess in _excesses(fit.own - costs.other_step)), default=0.0)
    return bool(overlong.any() or OTHER_SOUND in units or worst > costs.other_sound / 4)


def _costs(chance: float, other_step: float) -> Costs:
    shares = _OTHER_SOUND, other_step, _ANY_SPEECH_STEP, _OMISSION, _OMITTED_PHONE
    return Costs(*(chance * share for share in shares))


def _work(acoustics: Acoustics, graph: Graph, band: Ints) -> float:
    arcs = graph.slots[band[:, 1]] - graph.slots[band[:, 0]]
    return float(arcs.sum()) * acoustics.bank.n_states**2


def _longest(acoustics: Acoustics) -> Floats:
    """Music or hum may sound like one phone, but lasts far longer than it."""
    mean, spread = acoustics.bank.durations.T
    longest: Floats = np.maximum(np.exp(mean + 3 * spread), 25)
    if acoustics.pause is not None:
        longest[acoustics.pause] = np.inf
    return longest


def _search(acoustics: Acoustics, graph: Graph, band: Ints, costs: Costs) -> Placement:
    exact = _work(acoustics, graph, band) <= max(_EXACT_WORK, 5000 * len(band))
    longest = _longest(acoustics) + (0 if costs.other_sound < Costs().other_sound else np.inf)
    pause = -1 if acoustics.pause is None else acoustics.pause
    search = Search(costs, pause, longest, np.inf if exact else _BEAM)
    arcs, spans = align(acoustics.likelihoods, band, graph, search)
    return Placement(Path(graph.phones[arcs], spans), graph.places[arcs], [])


def _chance(fit: Baselines) -> float:
    """Over the steps that are not plainly silence."""
    sounding = fit.pause > _SILENT * fit.chance
    return max(float(fit.chance[sounding].mean() if sounding.any() else fit.chance.mean()), 1e-3)


def _usual_loss(found: Placement, fit: _Fit) -> float:
    """For a step of a phone, in the better half of the transcript."""
    spoken = np.repeat(found.places[:, 0] >= 0, np.diff(found.path.spans)[:, 0])
    losses = fit.own[spoken] if spoken.any() else fit.chance
    return float(np.median([part.mean() for part in np.array_split(losses, -(-len(losses) // 40))]))


def _excesses(values: Floats) -> Iterator[tuple[int, int, float]]:
    """Each stretch over which a running sum, kept at 0 or more, climbs to a peak, and that peak."""
    sums = np.append(0, np.cumsum(values))
    climbs = sums - np.minimum.accumulate(sums)
    for first, end in true_runs(climbs > 0):
        peak = first + int(climbs[first:end].argmax())
        yield first - 1, peak, float(climbs[peak])


def _omissions(found: Placement, count: int) -> Iterator[Mismatch]:
    """With the steps between the words before and after."""
    units = np.flatnonzero(found.places[:, 0] >= 0)
    numbers, spans = np.r_[-1, found.places[units, 0], count], found.path.spans
    ends, starts = np.r_[0, spans[units, 1]], np.r_[spans[units, 0], spans[-1, 1]]
    for at in np.flatnonzero(np.diff(numbers) > 1):
        words = range(numbers[at] + 1, numbers[at + 1])
        yield Mismatch("not said", int(ends[at]), int(starts[at]), words)


def _force_in_other_sound(
    acoustics: Acoustics,
    found: Placement,
    omission: Mismatch,
    words: Sequence[Sequence[Variant]],
    pause_cost: float,
    costs: Costs,
) -> Placement:
    """Words that were left out beside other sound may be that sound, badly heard or written."""
    (units, spans), (_, first, end, numbers) = found.path, omission
    own = slice(*np.searchsorted(spans[:, 0], [first, end]))
    heard = np.diff(spans[own])[units[own] == OTHER_SOUND].sum()
    phones = np.array([phone for number in numbers for phone in words[number][0].phones])
    if heard < max(_usual_steps(acoustics, phones) / 2.5, len(phones)):
        return found
    graph = Graph.of(words[numbers.start : numbers.stop], acoustics.pause, pause_cost)
    costs = costs._replace(omission=Costs().omission, omitted_phone=Costs().omitted_phone)
    (new_units, new_spans), places, *_ = force(acoustics.part(first, end), graph, costs)
    places[places[:, 0] >= 0, 0] += numbers.start

    def spliced(old: Ints, new: Ints) -> Ints:
        return np.concatenate([old[: own.start], new, old[own.stop :]])

    path = Path(spliced(units, new_units), spliced(spans, new_spans + first))
    return Placement(path, spliced(found.places, places), [])


def _other_sounds(found: Placement, fit: _Fit, chance: float) -> Iterator[Mismatch]:
    for first, end in found.path.spans[found.path.units == OTHER_SOUND].tolist():
        sounding = np.flatnonzero(fit.pause[first:end] > _SILENT * chance)
        if len(sounding) >= _LEAST_OTHER_SOUND:
            yield Mismatch("other sound", first + sounding[0], first + sounding[-1] + 1, range(0))


def _at_stake(fit: _Fit) -> Floats:
    """Silence fits any transcript, so it speaks neither for nor against."""
    return np.where((fit.pause > _SILENT * fit.chance) | (fit.own > fit.pause), fit.chance, 0)


def _doubtful(
    found: Placement, fit: _Fit, chance: float, tolerance: Tolerance
) -> Iterator[Mismatch]:
    numbers = np.repeat(found.places[:, 0], np.diff(found.path.spans)[:, 0])
    for first, end, excess in _excesses(fit.own - _DOUBTFUL * _at_stake(fit)):
        if excess > chance * (tolerance.evidence if end - first < _WORD_STEPS else _EVIDENCE):
            own = numbers[first:end][numbers[first:end] >= 0]
            if len(own):
                yield Mismatch("doubtful", first, end, range(own[0], own[-1] + 1))
            else:
                yield Mismatch("other sound", first, end, range(0))
