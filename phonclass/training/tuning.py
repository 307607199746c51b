"""Choose a calibration on held-out data: pieces that the decoder beside them has never seen."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import entr

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import Bank
from phonclass.hmm.boundaries import expected_edges
from phonclass.hmm.paths import Path
from phonclass.hmm.segmenting import Segmenter, SegmentWeights
from phonclass.hmm.spans import softmax
from phonclass.hmm.tracker import Tracker
from phonclass.model.calibration import (
    LAGS,
    Calibration,
    Evidence,
    IntervalWeights,
    interval_posteriors,
    logistic,
    sharpened,
)
from phonclass.model.decoder import Decoder
from phonclass.runtime.threads import parallel_map
from phonclass.timing import BACKGROUND, Floats, Interval, Ints, Steps
from phonclass.training import metrics

#: The most steps × phones × states² that a search over weights decodes at each try.
_SEARCH_WORK = 3e7
#: More intervals than this would not change the handful of weights.
_MOST_INTERVALS = 6000
#: The chance that a label is wrong whatever the sound, so that no one label rules the weights.
_LABEL_NOISE = 1e-3


class Example(NamedTuple):
    steps: Steps
    intervals: Sequence[Interval]


class Fold(NamedTuple):
    decoder: Decoder
    pieces: Sequence[Example]


class _Judged(NamedTuple):
    posteriors: Floats
    truth: Ints  #: each row's phone; see `_numbers`


class _IntervalCase(NamedTuple):
    bank: Bank
    evidence: Evidence
    truth: Ints


class _AlignedCase(NamedTuple):
    decoder: Decoder
    example: Example
    path: Path
    spoken: Ints  #: where in the path the example's intervals are


def calibrate(
    folds: Sequence[Fold], start: Calibration, intervals_only: bool = False
) -> Calibration:
    """Each weight is drawn towards that of `start`, which decides where there is little data."""
    enough = [_thinned(fold, _MOST_INTERVALS / len(folds), _intervals) for fold in folds]
    if intervals_only:
        return _tune_intervals(enough, start)
    few = [_thinned(fold, _SEARCH_WORK / len(folds), _search_work) for fold in folds]
    searches = [partial(tune, few) for tune in (_tune_segments, _tune_tracking, _tune_boundaries)]
    changes: dict[str, Any] = {}
    # Each of these chooses other weights, and needs none of the others'.
    for tuned in parallel_map(
        lambda tune: tune(start), [*searches, partial(_tune_intervals, enough)]
    ):
        changes |= {name: x for name, x in tuned._asdict().items() if x != getattr(start, name)}
    return _tune_confidence(few, start._replace(**changes))


def relative_sharpness(bank: Bank, others: Sequence[Bank]) -> float:
    """The power of the others' likelihoods that gives them the state entropy of `bank`."""

    def state_entropy(bank: Bank, power: float) -> float:
        """The entropy of the state, given the symbol. A thousand symbols tell it well enough."""
        stride = 1 + bank.n_symbols // 1000
        emissions = np.vstack([hmm.emission[:, ::stride] for hmm in bank.hmms]).T
        entropies = entr(softmax(power * np.log(emissions))).sum(axis=1)
        return float(np.average(entropies, weights=emissions.sum(axis=1)))

    def miss(log_power: float) -> float:
        theirs = fmean(state_entropy(other, np.exp(log_power)) for other in others)
        return (theirs - own) ** 2 + 1e-4 * log_power**2

    own = state_entropy(bank, 1)
    return float(np.exp(minimize_scalar(miss, bounds=(-0.5, 0.9), options={"xatol": 0.01}).x))


def _thinned(fold: Fold, most: float, sizes: Callable[[Fold], list[int]]) -> Fold:
    """Evenly spaced pieces, whose sizes add up to about `most`."""
    count = np.searchsorted(np.cumsum(sizes(fold)), most) + 1
    chosen = np.unique(np.linspace(0, len(fold.pieces) - 1, count).astype(np.int64))
    return Fold(fold.decoder, [fold.pieces[index] for index in chosen])


def _intervals(fold: Fold) -> list[int]:
    return [len(intervals) for _, intervals in fold.pieces]


def _search_work(fold: Fold) -> list[int]:
    bank = fold.decoder.bank
    return [len(steps.symbols) * len(bank.phones) * bank.n_states**2 for steps, _ in fold.pieces]


def _numbers(decoder: Decoder, intervals: Sequence[Interval]) -> Ints:
    """Each interval's phone in the bank, or -1 if its only tokens were held out."""
    known = {phone: number for number, phone in enumerate(decoder.bank.phones)}
    return np.array([known.get(each.label, -1) for each in intervals], np.int64)


def _spoken(fold: Fold) -> Iterator[Example]:
    for steps, intervals in fold.pieces:
        if labelled := [each for each in intervals if each.label != BACKGROUND]:
            yield Example(steps, labelled)


def _loss(posteriors: Floats, truth: Ints) -> float:
    own = posteriors[np.flatnonzero(truth >= 0), truth[truth >= 0]]
    return -float(np.log(own + _LABEL_NOISE / posteriors.shape[1]).sum())


def _best_sharpness(judged: Sequence[_Judged], tokens: float) -> float:
    """The power that makes the top posterior the chance of being right, over about `tokens` tries.

    A phone that its fold never saw counts as a wrong answer: new speech has such phones too.
    """
    count = sum(len(truth) for _, truth in judged)

    def loss(log_power: float) -> float:
        total = 0.0
        for posteriors, truth in judged:
            top = sharpened(posteriors, np.exp(log_power)).max(axis=1).clip(1e-3, 1 - 1e-3)
            total -= np.log(np.where(posteriors.argmax(axis=1) == truth, top, 1 - top)).sum()
        return total * tokens / count + 2 * log_power**2

    return float(np.exp(minimize_scalar(loss, bounds=(-2.5, 1), options={"xatol": 0.01}).x))


def _tune_intervals(folds: Sequence[Fold], start: Calibration) -> Calibration:
    cases = []
    for fold in folds:
        if pieces := list(_spoken(fold)):
            parts = [fold.decoder.evidence(*piece, background=False) for piece in pieces]
            truth = np.concatenate([_numbers(fold.decoder, each) for _, each in pieces])
            evidence = Evidence(*map(np.concatenate, zip(*parts, strict=True)))
            cases.append(_IntervalCase(fold.decoder.bank, evidence, truth))
    if not cases:
        return start

    def judged(weights: IntervalWeights) -> list[_Judged]:
        return [_Judged(interval_posteriors(x.bank, x.evidence, weights), x.truth) for x in cases]

    def tuned(usual: IntervalWeights, free: int) -> IntervalWeights:
        def weights(point: Floats) -> IntervalWeights:
            return IntervalWeights(float(np.exp(point[0])), *point[1:].tolist(), *usual[free:])

        def loss(point: Floats) -> float:
            fit = sum(_loss(*case) for case in judged(weights(point)))
            return (fit + float((point - centre) ** 2 @ stiffness)) / count

        centre = np.array([np.log(usual.likelihood), *usual[1:free]])
        stiffness = np.array([1.0, *[6.0] * (free - 1)])
        bounds = [(-7, 1), (0, 1), *[(0, 2)] * (free - 2)]
        best = weights(minimize(loss, centre, bounds=bounds, options={"ftol": 1e-5}).x)
        return best._replace(sharpness=_best_sharpness(judged(best), count))

    count = sum(len(case.truth) for case in cases)
    linked = any(case.evidence.touching.any() for case in cases)
    alone = tuned(start.alone, 4)
    return start._replace(alone=alone, in_context=tuned(start.in_context, 5) if linked else alone)


def _tune_tracking(folds: Sequence[Fold], start: Calibration) -> Calibration:
    def judged(scale: float, lag: int) -> list[_Judged]:
        cases = []
        for decoder, pieces in folds:
            bank, rows, truth = decoder.bank, [], []
            tracker = Tracker(bank, mode="switching", priors=bank.priors, lag=lag, scale=scale)
            for steps, intervals in pieces:
                tracker.reset()
                posteriors = np.concatenate([tracker.update(steps.symbols), tracker.flush()])
                spans = steps.grid.spans(intervals, len(steps.symbols))
                rows += [posteriors[first:end] for first, end in spans.tolist()]
                truth.append(np.repeat(_numbers(decoder, intervals), np.diff(spans)[:, 0]))
            # Neighbouring steps say much the same, so some of them are enough.
            stride = 1 + sum(map(len, truth)) * len(folds) // 15_000
            cases.append(_Judged(np.concatenate(rows)[::stride], np.concatenate(truth)[::stride]))
        return cases

    tokens = sum(len(intervals) for fold in folds for _, intervals in fold.pieces)

    def loss(scale: float) -> float:
        cases = judged(scale, 0)
        return min(sum(_loss(sharpened(p, power), t) for p, t in cases) for power in (0.3, 0.6, 1))

    scale = min((0.2, 0.3, 0.45, 0.7, 1.0), key=loss)
    first, second, third = (_best_sharpness(judged(scale, lag), tokens) for lag in LAGS)
    return start._replace(track_scale=scale, track_sharpness=(first, second, third))


def _tune_boundaries(folds: Sequence[Fold], start: Calibration) -> Calibration:
    cases = []
    for fold in folds:
        for example in _spoken(fold):
            with suppress(PhonclassError):  # Its fold lacks one of the phones.
                aligned = fold.decoder.force(example.steps, [x.label for x in example.intervals])
                cases.append(_AlignedCase(fold.decoder, example, *aligned))

    def errors(weights: tuple[float, float]) -> Floats:
        """In steps."""
        found = [np.zeros(0)]
        for decoder, (steps, intervals), path, spoken in cases:
            edges = expected_edges(decoder.bank, decoder.tables, steps.symbols, path, *weights)
            late = metrics.boundary_errors(intervals, steps.grid.edge(edges[spoken]), decoder.pause)
            found.append(late / steps.grid.step)
        return np.concatenate(found)

    if len(errors(start.boundary)) < 30:
        return start
    tried = {weights: errors(weights) for weights in product((0.12, 0.25, 0.5), (0.3, 0.8))}
    # Gross errors are not the weights' doing, so they count no more than a miss by four steps.
    best = min(tried, key=lambda key: np.minimum(abs(tried[key] - np.median(tried[key])), 4).mean())
    return start._replace(boundary=best, boundary_offset=float(np.median(tried[best]).clip(-4, 4)))


def _tune_segments(folds: Sequence[Fold], start: Calibration) -> Calibration:
    def errors(weights: SegmentWeights) -> float:
        total = 0
        for decoder, pieces in folds:
            segmenter = Segmenter(decoder.bank, decoder.tables, weights)
            for steps, intervals in pieces:
                found = [decoder.bank.phones[unit] for unit in segmenter(steps.symbols).units]
                total += sum(metrics.edits([x.label for x in intervals], found, decoder.pause)[1:])
        return total

    return start._replace(segment=_coordinate_search(errors, start.segment))


def _coordinate_search(
    errors: Callable[[SegmentWeights], float], start: SegmentWeights
) -> SegmentWeights:
    """Move while that saves more errors than chance would, in long strides and then short."""
    seen = {start: errors(start)}
    best = start
    for stride in (2.0, 1.0):
        # A heavier bigram or duration costs each phone more, which the penalty gives back.
        moves = [(0, 0, 2, 0), (1, 0, 2.5, 0), (0, 1, 1.5, 0), (0, 0, 0, 0.2)]
        for move, sign in product(moves[: 4 if start.duration else 2], (stride, -stride)):
            for doubling in range(6):
                reach = sign * 2 ** max(doubling - 1, 0)
                trial = SegmentWeights(
                    *(at + reach * by for at, by in zip(best, move, strict=True))
                )
                if min(trial.bigram, trial.duration, trial.frequency) < 0:
                    break
                if trial not in seen:
                    seen[trial] = errors(trial)
                if seen[trial] >= seen[best] - 0.1 * np.sqrt(seen[best]):
                    break
                best = trial
    return best


def _tune_confidence(folds: Sequence[Fold], start: Calibration) -> Calibration:
    """A segment is right if a reference interval with its label holds its middle."""
    features, right = [], []
    for decoder, pieces in folds:
        tuned = replace(decoder, calibration=start)
        for steps, intervals in pieces:
            found, known = tuned.unrated_segments(steps)
            hits = metrics.middles_right(intervals, found)
            features.append(known[~np.isnan(hits)])
            right.append(hits[~np.isnan(hits)])
    inputs, signs = np.concatenate(features), 2 * np.concatenate(right) - 1

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins, pull = signs * (inputs @ weights), weights - start.confidence
        slope = -(signs * logistic(-margins)) @ inputs + 2 * pull
        return float(np.logaddexp(0, -margins).sum() + pull @ pull), slope

    return start._replace(confidence=tuple(minimize(loss, start.confidence, jac=True).x.tolist()))
