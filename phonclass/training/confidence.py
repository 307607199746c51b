"""Choose the weights that make posteriors honest, on held-out data that is clean and spoiled."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from phonclass.hmm.tracker import Tracker
from phonclass.model.calibration import (
    LAGS,
    Calibration,
    Evidence,
    IntervalWeights,
    confidence_features,
    interval_posteriors,
    logistic,
    sharpened,
)
from phonclass.model.familiarity import LiveFamiliarity, SymbolFacts, Trust
from phonclass.timing import Floats, Ints
from phonclass.training import metrics
from phonclass.training.held_out import Example, Fold, spoken

#: The chance that a label is wrong whatever the sound, so that no one label rules the weights.
_LABEL_NOISE = 1e-3
#: The shares of held-out speech that lie within the limits of misfit.
_WITHIN_SEGMENTS, _WITHIN_TRACKING = 0.8, 0.95
#: For given intervals it goes by the accuracy. A close limit notices more strange speech, but
#: costs a model that is nearly always right more than it gains.
_WITHIN_INTERVALS = (0.72, 0.8), (0.6, 0.97)
#: The share within the limit of vagueness, and the room that is left beyond.
_WITHIN_VAGUENESS, _SPARE_VAGUENESS = 0.995, 0.15
#: What a spoiled interval counts in choosing among phones, so that clean audio loses nothing.
_SPOILED_SHARE = 0.2
#: More rows than this would not change a power.
_MOST_ROWS = 6000


class _Judged(NamedTuple):
    posteriors: Floats
    truth: Ints  #: each row's phone; see `Fold.numbers`
    vagueness: Floats
    misfits: Floats

    @classmethod
    def join(cls, parts: Sequence["_Judged"], most: float) -> "_Judged":
        stride = 1 + int(sum(len(each.truth) for each in parts) // most)
        return cls(*(np.concatenate(column)[::stride] for column in zip(*parts, strict=True)))


def vaguest(folds: Sequence[Fold]) -> float | None:
    """See `Calibration.vaguest`."""
    found = []
    for fold in filter(lambda each: each.spoiled, folds):
        facts = SymbolFacts(fold.decoder.bank, fold.decoder.pause_index, np.inf)
        found += [facts.vagueness(x.steps.symbols, _spans(x)) for x in fold.everything]
    if not found:
        return None
    return float(np.quantile(np.concatenate(found), _WITHIN_VAGUENESS)) + _SPARE_VAGUENESS


def _spans(example: Example) -> Ints:
    return example.steps.grid.spans(example.intervals, len(example.steps.symbols))


def _count(examples: Sequence[Example]) -> int:
    return sum(len(each.intervals) for each in spoken(examples))


def _misfits(fold: Fold, example: Example, posteriors: Floats) -> Floats:
    if (facts := fold.decoder.facts) is None:
        return np.zeros(len(posteriors))
    return facts.misfits(example.steps.symbols, _spans(example), posteriors.argmax(axis=1))


def _limited(pairs: Sequence[tuple[Floats, Floats]], within: float) -> Trust:
    """From vagueness and misfit, in the same places."""
    vagueness, misfits = map(np.concatenate, zip(*pairs, strict=True))
    if not misfits.any():
        return Trust()
    centred = vagueness - vagueness.mean()
    slope = float(centred @ misfits / (centred @ centred + 1))
    return Trust(0.0, float(np.quantile(misfits - slope * vagueness, within)), slope)


def _losses(posteriors: Floats, truth: Ints) -> Floats:
    own = posteriors[np.arange(len(truth)), truth]
    return np.where(truth < 0, 0, -np.log(own + _LABEL_NOISE / posteriors.shape[1]))


def _best_powers(judged: Sequence[_Judged], trust: Trust, tokens: float) -> tuple[float, Trust]:
    """Those that make the top posterior the chance of being right, over about `tokens` tries.

    A phone that its fold never saw counts as a wrong answer: new speech has such phones too.
    """
    share = tokens / sum(len(each.truth) for each in judged)
    logs = [np.log(x.posteriors / x.posteriors.max(axis=1)[:, None] + 1e-300) for x in judged]

    def loss(point: Floats) -> tuple[float, Floats]:
        total, slope = 2 * float(point @ point), 4 * point
        for (posteriors, truth, vagueness, misfits), own in zip(judged, logs, strict=True):
            powers = np.exp(point[0] + point[1] * vagueness) * trust.flattening(vagueness, misfits)
            raised = np.exp((powers[:, None] * own).clip(-50))
            top, right = 1 / raised.sum(axis=1), posteriors.argmax(axis=1) == truth
            chances = np.where(right, top, 1 - top) + 1e-3
            rises = -powers * top**2 * (raised * own).sum(axis=1) * (2 * right - 1) / chances
            total -= share * np.log(chances).sum()
            slope = slope - share * np.array([rises.sum(), rises @ vagueness])
        return total, slope

    best = minimize(loss, np.zeros(2), jac=True, bounds=[(-2.5, 1), (-1, 1)], tol=1e-5).x
    return float(np.exp(best[0])), trust._replace(vagueness=float(best[1]))


def tune_intervals(folds: Sequence[Fold], start: Calibration) -> Calibration:
    cases = []
    for fold in folds:
        if pieces := list(spoken(fold.everything)):
            parts = [fold.decoder.evidence(*piece, background=False) for piece in pieces]
            truth = np.concatenate([fold.numbers(each) for _, each in pieces])
            evidence = Evidence(*map(np.concatenate, zip(*parts, strict=True)))
            cases.append((fold, pieces, evidence, truth))
    if not cases:
        return start
    count = sum(len(truth) for *_, truth in cases)
    shares = [
        np.where(np.arange(len(truth)) < _count(fold.pieces), 1, _SPOILED_SHARE)
        for fold, *_, truth in cases
    ]

    def judged(weights: IntervalWeights) -> list[_Judged]:
        found = []
        for fold, pieces, evidence, truth in cases:
            posteriors = interval_posteriors(fold.decoder.bank, evidence, weights)
            each = np.split(posteriors, np.cumsum([len(x.intervals) for x in pieces])[:-1])
            misfits = [_misfits(fold, *pair) for pair in zip(pieces, each, strict=True)]
            found.append(_Judged(posteriors, truth, evidence.vagueness, np.concatenate(misfits)))
        return found

    def tuned(usual: IntervalWeights, names: list[str]) -> IntervalWeights:
        def weights(point: Floats) -> IntervalWeights:
            others = dict(zip(names, point[1:].tolist(), strict=True))
            return usual._replace(likelihood=float(np.exp(point[0])), sharpness=1.0, **others)

        def loss(point: Floats) -> float:
            fit = sum(
                own @ _losses(interval_posteriors(x.decoder.bank, evidence, weights(point)), truth)
                for (x, _, evidence, truth), own in zip(cases, shares, strict=True)
            )
            return float(fit + (point - centre) ** 2 @ stiffness) / count

        centre = np.array([np.log(usual.likelihood), *(getattr(usual, name) for name in names)])
        stiffness = np.array([1.0, *[6.0] * len(names)])
        ranges = [(-1, 1) if "vague" in x else (0, 1) if x == "length" else (0, 2) for x in names]
        best = weights(minimize(loss, centre, bounds=[(-7, 1), *ranges], options={"ftol": 1e-4}).x)
        found = judged(best)
        accuracy = sum((x.posteriors.argmax(axis=1) == x.truth).sum() for x in found) / count
        limit = _limited([x[2:] for x in found], float(np.interp(accuracy, *_WITHIN_INTERVALS)))
        sharpness, trust = _best_powers(found, limit, count)
        return best._replace(sharpness=sharpness, trust=trust)

    names = ["length", "duration", "prior"]
    names += ["vague_likelihood", "vague_prior"] * (start.vaguest is not None)
    alone = tuned(start.alone, names)
    if not any(evidence.touching.any() for _, _, evidence, _ in cases):
        return start._replace(alone=alone, in_context=alone)
    linked = alone._replace(context=start.in_context.context)
    return start._replace(alone=alone, in_context=tuned(linked, [*names, "context"]))


def tune_tracking(folds: Sequence[Fold], start: Calibration) -> Calibration:
    def tracked(fold: Fold, tracker: Tracker, example: Example) -> _Judged:
        symbols, spans = example.steps.symbols, _spans(example)
        tracker.reset()
        posteriors = np.concatenate([tracker.update(symbols), tracker.flush()])
        facts, nothing = fold.decoder.facts, np.zeros(len(symbols))
        known = LiveFamiliarity(facts)(symbols, posteriors) if facts else (nothing, nothing)
        steps = np.concatenate([np.arange(*span) for span in spans.tolist()])
        truth = np.repeat(fold.numbers(example.intervals), np.diff(spans)[:, 0])
        return _Judged(posteriors[steps], truth, known[0][steps], known[1][steps])

    def judged(scale: float, lag: int) -> list[_Judged]:
        cases = []
        for fold in folds:
            bank = fold.decoder.bank
            tracker = Tracker(bank, mode="switching", priors=bank.priors, lag=lag, scale=scale)
            parts = [tracked(fold, tracker, each) for each in fold.everything]
            cases.append(_Judged.join(parts, _MOST_ROWS / len(folds)))
        return cases

    def loss(scale: float) -> float:
        cases = judged(scale, 0)
        return min(
            sum(_losses(sharpened(x[0], power), x[1]).sum() for x in cases)
            for power in (0.3, 0.6, 1)
        )

    scale = min((0.2, 0.3, 0.45, 0.7, 1.0), key=loss)
    tokens = sum(len(intervals) for fold in folds for _, intervals in fold.everything)
    lagged = [judged(scale, lag) for lag in LAGS]
    limit = _limited([x[2:] for cases in lagged for x in cases], _WITHIN_TRACKING)
    powers, trusts = zip(*(_best_powers(cases, limit, tokens) for cases in lagged), strict=True)
    trust = limit._replace(vagueness=float(np.mean([each.vagueness for each in trusts])))
    return start._replace(track_scale=scale, track_sharpness=powers, track_trust=trust)


def tune_stopping(folds: Sequence[Fold], start: Calibration) -> Calibration:
    """Every beginning of every interval is a try. Its log length takes the place of vagueness."""
    cases, tokens = [], 0
    for fold in folds:
        decoder, parts = replace(fold.decoder, calibration=start), []
        tracker, answers = decoder.fixed_tracker(), decoder.bank.indices(decoder.answers)
        for example in spoken(fold.pieces):
            numbers, tokens = fold.numbers(example.intervals), tokens + len(example.intervals)
            for (first, end), number in zip(_spans(example).tolist(), numbers, strict=True):
                tracker.reset()
                rows = tracker.update(example.steps.symbols[first : min(end, first + 12)])
                truth = np.full(len(rows), np.append(np.flatnonzero(answers == number), -1)[0])
                lengths = np.log1p(np.arange(len(rows)))
                parts.append(_Judged(rows, truth, lengths, 0 * lengths))
        cases += [_Judged.join(parts, _MOST_ROWS / len(folds))] if parts else []
    if not cases:
        return start
    power, trust = _best_powers(cases, Trust(), tokens)
    return start._replace(stopping=(power, -trust.vagueness))


def tune_segments(folds: Sequence[Fold], start: Calibration) -> Calibration:
    """A segment is right if a reference interval with its label holds its middle."""
    cases = []
    for fold in folds:
        tuned = replace(fold.decoder, calibration=start)
        for steps, intervals in fold.everything:
            found, phones, evidence, posteriors = tuned.unrated_segments(steps)
            misfits = _misfits(fold, Example(steps, found), posteriors)
            hits, pauses = metrics.middles_right(intervals, found), phones == tuned.pause_index
            cases.append((misfits, phones, evidence, posteriors, pauses, hits))
    trust = _limited([(case[2].vagueness, case[0]) for case in cases], _WITHIN_SEGMENTS)
    features = []
    for misfits, phones, evidence, posteriors, pauses, _ in cases:
        powers = trust.flattening(evidence.vagueness, misfits)
        own = sharpened(posteriors, powers)[np.arange(len(phones)), phones]
        features.append(confidence_features(own, evidence, pauses))
    hits = np.concatenate([case[-1] for case in cases])
    inputs, signs = np.concatenate(features)[~np.isnan(hits)], 2 * hits[~np.isnan(hits)] - 1

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins, pull = signs * (inputs @ weights), weights - start.confidence
        slope = -(signs * logistic(-margins)) @ inputs + 2 * pull
        return float(np.logaddexp(0, -margins).sum() + pull @ pull), slope

    best = tuple(minimize(loss, start.confidence, jac=True).x.tolist())
    return start._replace(confidence=best, segment_trust=trust)
