"""From a recording's symbols to answers: a bank with its calibration, and no quantizer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import Bank, Priors, normalized_priors
from phonclass.hmm.boundaries import expected_edges
from phonclass.hmm.paths import LogTables, Path, log_tables
from phonclass.hmm.segmenting import Segmenter
from phonclass.hmm.spans import SpanScorer, softmax
from phonclass.hmm.tracker import Tracker
from phonclass.model.calibration import (
    PATH_SCALE,
    Calibration,
    Evidence,
    confidence_features,
    interval_posteriors,
    logistic,
    sharpened,
    touching,
)
from phonclass.model.familiarity import SymbolFacts, Trust, middles, warn_of_distance
from phonclass.model.placement import Tolerance, force_phones
from phonclass.model.results import Classification, Segment
from phonclass.settings import Engine
from phonclass.timing import BACKGROUND, Floats, Interval, Ints, Steps, edge_times, true_runs


@dataclass(frozen=True, eq=False)
class Decoder:
    """The methods take checked symbols. `Model` documents them."""

    bank: Bank
    calibration: Calibration
    #: The phone that stands for silence, if the bank has one.
    pause: str | None

    @cached_property
    def answers(self) -> tuple[str, ...]:
        """The phones that a labelled interval can be."""
        return tuple(phone for phone in self.bank.phones if phone != BACKGROUND)

    @cached_property
    def tables(self) -> LogTables:
        return log_tables(self.bank)

    @cached_property
    def _whole_phones(self) -> SpanScorer:
        return SpanScorer(self.bank, whole=True, scale=PATH_SCALE)

    @cached_property
    def _stretches(self) -> SpanScorer:
        return SpanScorer(self.bank, whole=False)

    @cached_property
    def segmenter(self) -> Segmenter:
        return Segmenter(self.bank, self.tables, self.calibration.segment)

    @cached_property
    def facts(self) -> SymbolFacts | None:
        """None if the calibration is the same for all audio."""
        vaguest = self.calibration.vaguest
        return None if vaguest is None else SymbolFacts(self.bank, self.pause_index, vaguest)

    def evidence(self, steps: Steps, intervals: Sequence[Interval], background: bool) -> Evidence:
        """For intervals in order of time. With `background`, that class is on offer too."""
        spans = steps.grid.spans(intervals, len(steps.symbols))
        scores = self._whole_phones(steps.symbols, spans)
        if not background and BACKGROUND in self.bank.phones:
            scores[:, self.bank.phones.index(BACKGROUND)] = -np.inf
        lengths = np.diff(spans)[:, 0].astype(np.float64)
        durations = self.bank.log_durations(lengths[:, None])
        vagueness = self.facts.vagueness(steps.symbols, spans) if self.facts else 0 * lengths
        return Evidence(
            _relative(scores, intervals), lengths, durations, touching(intervals), vagueness
        )

    def _trusted(
        self, steps: Steps, spans: Ints, evidence: Evidence, posteriors: Floats, trust: Trust
    ) -> tuple[Floats, bool]:
        """The power that each span's posteriors deserve, and whether the audio is far."""
        if (facts := self.facts) is None:
            return np.ones(len(spans)), False
        misfits = facts.misfits(steps.symbols, spans, posteriors.argmax(axis=1))
        speech = evidence.lengths * facts.speech[steps.symbols[middles(spans)]]
        far = facts.is_far(
            evidence.vagueness, trust.flattening(evidence.vagueness, misfits), speech
        )
        return trust.powers(evidence.vagueness, misfits), far

    def _weighted(
        self, steps: Steps, intervals: Sequence[Interval], context: bool
    ) -> tuple[Floats, Floats, bool]:
        """The posteriors of intervals in any order, and what `_trusted` gives."""
        order = np.argsort([each.start for each in intervals], kind="stable")
        ordered, back = [intervals[i] for i in order], np.argsort(order)
        evidence = self.evidence(steps, ordered, background=False)
        weights = self.calibration.in_context if context else self.calibration.alone
        posteriors = interval_posteriors(self.bank, evidence, weights)
        spans = steps.grid.spans(ordered, len(steps.symbols))
        powers, far = self._trusted(steps, spans, evidence, posteriors, weights.trust)
        return posteriors[back], powers[back], far

    def _evened(self, posteriors: Floats, symbols: Ints, spans: Ints) -> Floats:
        """No answer on offer is right for a span that holds only background, so all are alike."""
        if self.facts is None or self.pause != BACKGROUND:
            return posteriors
        speech = self.facts.speech_in(symbols, spans).clip(1e-3)[:, None]
        evened: Floats = speech * posteriors + (1 - speech) / posteriors.shape[1]
        return evened

    def classify(
        self,
        steps: Steps,
        intervals: Sequence[Interval],
        *,
        context: bool = True,
        priors: Priors | None = None,
        engine: Engine = "compiled",
        stop_at: float | None = None,
    ) -> Classification:
        if stop_at is not None or engine != "compiled":
            return self._classify_by_tracking(steps, intervals, priors, engine, stop_at)
        columns, shares = self.bank.indices(self.answers), self._priors(priors)
        spans, far = steps.grid.spans(intervals, len(steps.symbols)), False
        if self.calibration.weighted:
            posteriors, powers, far = self._weighted(steps, intervals, context)
            posteriors = self._evened(
                sharpened(posteriors[:, columns], powers), steps.symbols, spans
            )
            if priors is not None:  # Bayes's rule, from the training set's shares to these.
                posteriors = (posteriors + 1e-300) * shares / self.bank.priors[columns].clip(1e-12)
                posteriors /= posteriors.sum(axis=1, keepdims=True)
        else:
            with np.errstate(divide="ignore"):
                scores = self._stretches(steps.symbols, spans)[:, columns] + np.log(shares)
            posteriors = softmax(_relative(scores, intervals))
        return Classification(intervals, self.answers, posteriors, unfamiliar=far)

    def _priors(self, priors: Priors | None) -> Floats:
        if priors is None and self.calibration.weighted:
            priors = self.bank.priors[self.bank.indices(self.answers)]
        return normalized_priors(priors, self.answers)

    def _classify_by_tracking(
        self,
        steps: Steps,
        intervals: Sequence[Interval],
        priors: Priors | None,
        engine: Engine,
        stop_at: float | None,
    ) -> Classification:
        if stop_at is None and self.calibration.weighted:
            raise PhonclassError("Only the compiled engine classifies with durations and context.")
        if stop_at is not None and not 0 < stop_at < 1:
            raise PhonclassError(
                f"The posterior to stop at must be between 0 and 1, not {stop_at}."
            )
        tracker = self.fixed_tracker(priors, engine)
        posteriors = np.empty((len(intervals), len(self.answers)))
        stopped = np.full(len(intervals), np.nan)
        _, powers, far = self._weighted(steps, intervals, False) if self.facts else (0, None, False)
        for index, (start, end) in enumerate(steps.grid.spans(intervals, len(steps.symbols))):
            tracker.reset()
            for first in range(start, end, 1024):
                rows = tracker.update(steps.symbols[first : min(first + 1024, end)])
                if powers is not None:
                    heard = np.arange(len(rows)) + first - start + 1
                    rows = sharpened(rows, powers[index] * self.calibration.stopping_powers(heard))
                    rows = self._evened(rows, steps.symbols[start:end], np.outer(heard, [0, 1]))
                sure = np.flatnonzero(rows.max(axis=1) >= (stop_at or np.inf))
                posteriors[index] = rows[sure[0] if len(sure) else -1]
                if len(sure):
                    stopped[index] = steps.grid.times(1, first + sure[0])[0]
                    break
        return Classification(
            intervals, self.answers, posteriors, stopped if stop_at else None, far
        )

    def fixed_tracker(self, priors: Priors | None = None, engine: Engine = "compiled") -> Tracker:
        """Among the answers."""
        scale = self.calibration.track_scale if self.calibration.weighted else 1.0
        bank = self.bank.subset(self.answers)
        return Tracker(bank, priors=self._priors(priors), engine=engine, scale=scale)

    def segment(self, steps: Steps) -> list[Segment]:
        intervals, phones, evidence, posteriors = self.unrated_segments(steps)
        spans = steps.grid.spans(intervals, len(steps.symbols))
        trust = self.calibration.segment_trust
        powers, far = self._trusted(steps, spans, evidence, posteriors, trust)
        if far:
            warn_of_distance()
        own = sharpened(posteriors, powers)[np.arange(len(phones)), phones]
        features = confidence_features(own, evidence, phones == self.pause_index)
        return _rated(intervals, logistic(features @ self.calibration.confidence))

    def phone_string(self, steps: Steps) -> list[str]:
        """The labels of `segment` alone, which cost less."""
        return [self.bank.phones[unit] for unit in self.segmenter(steps.symbols).units]

    def unrated_segments(self, steps: Steps) -> tuple[list[Interval], Ints, Evidence, Floats]:
        """The segments, their phones, and what is known of each without the others' phones."""
        path = self._merge_pauses(self.segmenter(steps.symbols))
        intervals = self.intervals(steps, path)
        evidence = self.evidence(steps, intervals, background=True)
        posteriors = interval_posteriors(self.bank, evidence, self.calibration.in_context)
        return intervals, path.units, evidence, posteriors

    def _merge_pauses(self, path: Path) -> Path:
        quiet = path.units == self.pause_index
        first = np.flatnonzero(~np.append(False, quiet[1:] & quiet[:-1]))
        ends = np.append(path.spans[first[1:], 0], path.spans[-1, 1])
        return Path(path.units[first], np.column_stack([path.spans[first, 0], ends]))

    def force(self, steps: Steps, phones: Sequence[str]) -> tuple[Path, Ints]:
        return force_phones(self.hear(steps), self.bank.indices(phones))

    def hear(self, steps: Steps) -> "HeardSymbols":
        return HeardSymbols(self, steps)

    @property
    def pause_index(self) -> int | None:
        return None if self.pause is None else self.bank.phones.index(self.pause)

    def edges(self, steps: Steps, path: Path) -> Floats:
        """In steps. Those beside a unit that is no phone stay."""
        edges = path.edges.astype(np.float64)
        for first, end in true_runs(path.units >= 0):
            run = Path(path.units[first:end], path.spans[first:end])
            edges[first : end + 1] = expected_edges(
                self.bank, self.tables, steps.symbols, run, *self.calibration.boundary
            )
        edges[1:-1] -= self.calibration.boundary_offset
        return edges

    def intervals(self, steps: Steps, path: Path) -> list[Interval]:
        """A unit that is no phone gets the empty label."""
        times = edge_times(steps.grid, steps.duration, self.edges(steps, path)).tolist()
        labels = [self.bank.phones[unit] if unit >= 0 else BACKGROUND for unit in path.units]
        return list(map(Interval, times[:-1], times[1:], labels))

    def own_posteriors(self, steps: Steps, intervals: Sequence[Interval], phones: Ints) -> Floats:
        """The posterior of each interval's phone, judged without the string.

        Misfit does not flatten them: a wrong string causes it, and must keep its low posteriors.
        """
        evidence = self.evidence(steps, intervals, background=False)
        weights = self.calibration.in_context
        posteriors = interval_posteriors(self.bank, evidence, weights)
        powers = np.exp(weights.trust.vagueness * evidence.vagueness)
        return sharpened(posteriors, powers)[np.arange(len(phones)), phones]


class HeardSymbols:
    """A recording's symbols beside a decoder: the `Acoustics` of a trained model."""

    def __init__(self, decoder: Decoder, steps: Steps) -> None:
        self._decoder, self._steps = decoder, steps
        self.bank, self.pause = decoder.bank, decoder.pause_index
        self.sounds: Ints | None = None
        self.discerning, self.tolerance = decoder.calibration.weighted, Tolerance()
        self.grid, self.duration = steps.grid, steps.duration

    def __len__(self) -> int:
        return len(self._steps.symbols)

    def part(self, first: int, end: int) -> "HeardSymbols":
        return HeardSymbols(self._decoder, self._steps.part(first, end))

    def likelihoods(self, first: int, end: int) -> tuple[LogTables, Ints]:
        return self._decoder.tables, self._steps.symbols[first:end]

    def recognize(self) -> Path:
        return self._decoder.segmenter(self._steps.symbols)

    def edges(self, path: Path) -> Floats:
        return self._decoder.edges(self._steps, path)

    def posteriors(self, intervals: Sequence[Interval], phones: Ints) -> Floats:
        return self._decoder.own_posteriors(self._steps, intervals, phones)


def _rated(intervals: Sequence[Interval], posteriors: Floats) -> list[Segment]:
    pairs = zip(intervals, posteriors.tolist(), strict=True)
    return [Segment(start, end, label, posterior) for (start, end, label), posterior in pairs]


def _relative(scores: Floats, intervals: Sequence[Interval]) -> Floats:
    best = scores.max(axis=1, keepdims=True)
    if not np.isfinite(best).all():
        start = intervals[int(np.isfinite(best).argmin())].start
        raise PhonclassError(f"Every phone's model rules out the interval at {start:g} s.")
    relative: Floats = scores - best
    return relative
