"""Choose a calibration on held-out data. `confidence.py` has the weights of the posteriors."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import entr

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import Bank
from phonclass.hmm.boundaries import expected_edges
from phonclass.hmm.paths import Path
from phonclass.hmm.segmenting import Segmenter, SegmentWeights
from phonclass.hmm.spans import softmax
from phonclass.model.calibration import Calibration
from phonclass.model.decoder import Decoder
from phonclass.runtime.threads import parallel_map
from phonclass.timing import Floats, Ints
from phonclass.training import confidence, metrics
from phonclass.training.held_out import Example, Fold, spoken

#: The most steps × phones × states² that a search over weights decodes at each try.
_SEARCH_WORK = 3e7
#: More intervals than this would not change the handful of weights.
_MOST_INTERVALS = 4000


class _AlignedCase(NamedTuple):
    decoder: Decoder
    example: Example
    path: Path
    spoken: Ints  #: where in the path the example's intervals are


def calibrate(
    folds: Sequence[Fold], start: Calibration, intervals_only: bool = False
) -> Calibration:
    """Each weight is drawn towards that of `start`, which decides where there is little data."""
    start = start._replace(vaguest=confidence.vaguest(folds))
    folds = [x._replace(decoder=replace(x.decoder, calibration=start)) for x in folds]
    enough = [x.thinned(_MOST_INTERVALS / len(folds), lambda x: len(x.intervals)) for x in folds]
    if intervals_only:
        return confidence.tune_intervals(enough, start)
    few = [
        x.thinned(_SEARCH_WORK / len(folds) / _step_work(x), lambda x: len(x.steps.symbols))
        for x in folds
    ]
    tunings = _tune_segments, confidence.tune_tracking, _tune_boundaries
    searches = [partial(confidence.tune_intervals, enough), *(partial(x, few) for x in tunings)]
    changes: dict[str, Any] = {}
    # Each of these chooses other weights, and needs none of the others'.
    for tuned in parallel_map(lambda tune: tune(start), searches):
        changes |= {name: x for name, x in tuned._asdict().items() if x != getattr(start, name)}
    tuned = confidence.tune_segments(few, start._replace(**changes))
    return tuned if start.vaguest is None else confidence.tune_stopping(few, tuned)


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


def _step_work(fold: Fold) -> int:
    return len(fold.decoder.bank.phones) * fold.decoder.bank.n_states**2


def _tune_boundaries(folds: Sequence[Fold], start: Calibration) -> Calibration:
    cases = []
    for fold in folds:
        for example in spoken(fold.pieces):
            with suppress(PhonclassError):  # Its fold lacks one of the phones.
                aligned = fold.decoder.force(example.steps, [x.label for x in example.intervals])
                cases.append(_AlignedCase(fold.decoder, example, *aligned))

    def errors(weights: tuple[float, float]) -> Floats:
        """In steps."""
        found = [np.zeros(0)]
        for decoder, (steps, intervals), path, own in cases:
            edges = expected_edges(decoder.bank, decoder.tables, steps.symbols, path, *weights)
            late = metrics.boundary_errors(intervals, steps.grid.edge(edges[own]), decoder.pause)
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
        for decoder, pieces, _ in folds:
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
