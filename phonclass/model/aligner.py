"""Aligning with Gaussians: all of `builtin`, and a part of most trained models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from phonclass.hmm.bank import Bank, PhoneHMM
from phonclass.hmm.gaussians import STATES, Gaussians
from phonclass.hmm.paths import IMPOSSIBLE, LogTables, Path, log_tables
from phonclass.hmm.refinement import token_lengths
from phonclass.hmm.segmenting import Segmenter, SegmentWeights
from phonclass.hmm.spans import softmax
from phonclass.model.placement import Tolerance
from phonclass.model.transcript import Transcriber
from phonclass.quantizers.cepstra import STATIC, Cepstra, Voice
from phonclass.runtime.lanes import aligned_zeros
from phonclass.runtime.threads import checkpoint, parallel_map
from phonclass.timing import Floats, Grid, Interval, Ints, true_runs

#: The power of the likelihoods in the search, and the most nats that a step can lose there.
_SCALE, _MOST_LOSS = 0.3, 30.0
#: Right transcripts lose at most the first share of chance. Mismatches are judged as for a bank
#: under which they lose the second.
HIGHEST_LOSS, _BANKS_LOSS = 0.36, 0.29
#: Gaussians fit single right words badly more often than a bank does.
_EVIDENCE = 11.0
#: Of the log of a phone's length. It is wide, since words in a list are said very slowly.
_LENGTH_SPREAD = 0.7
#: Boundaries are refined so many phones at a time, with so many more on either side.
_WINDOW, _MARGIN = 16, 3
#: Of a longer phone or pause, only so many steps at each end are looked at.
_REACH = 40
#: The weight of an interval's mean log-likelihood in its posteriors.
_SHARPNESS = 1.2
_STEPS_AT_ONCE = 2**13


@dataclass(frozen=True, eq=False)
class Aligner:
    phones: tuple[str, ...]
    pause: str | None
    #: Any beyond those of `phones` are other sounds, which are there only to be compared with.
    gaussians: Gaussians
    priors: Floats  #: each one's share of the tokens
    voice: Voice  #: the usual one, from which any speaker's is adapted
    #: (phones, 2) how many steps later than the labellers it puts each phone's start and end.
    offsets: Floats
    #: Beside a bank: its part in placing boundaries, and whether it is the one to find the words.
    weight: float = 1.0
    searches: bool = True
    speakers: Mapping[str, Voice] = field(default_factory=dict)
    #: For each Gaussian phone a number, the same for those that cannot be told apart.
    sounds: Ints | None = None
    #: The share of chance that right transcripts lose; see `placement.py`.
    usual_loss: float = HIGHEST_LOSS

    def __post_init__(self) -> None:
        count, columns = len(self.priors), (2 * STATIC,)
        shapes = [each.shape for each in (*self.gaussians, *self.voice, self.offsets)]
        usual = (count, STATES, *columns)
        if shapes != [usual, usual, (count, STATES + 1, STATES + 1), columns, columns, (count, 2)]:
            raise ValueError("the Gaussians do not have the right shapes")
        variances = np.append(self.gaussians.variances, self.voice.variances)
        values = np.append(self.gaussians.means, self.voice.means)
        if variances.min() < 1e-9 or abs(values).max() > 1e6 or abs(self.offsets).max() > 10:
            raise ValueError("the Gaussians are out of range")
        if not 0 <= self.weight <= 1 or len(self.bank.phones) < len(self.phones):
            raise ValueError("the Gaussians do not fit the phones")

    @cached_property
    def transcriber(self) -> Transcriber:
        return Transcriber(self.phones, self.pause)

    @cached_property
    def bank(self) -> Bank:
        """All but the emissions, for the searches that symbols and Gaussians share."""
        hmms = {}
        for number, moves in enumerate(self.gaussians.moves):
            staying, exit = moves[:STATES, :STATES], moves[:STATES, STATES]
            transition = staying / staying.sum(axis=1, keepdims=True)
            start = moves[STATES, :STATES]
            hmms[str(number)] = PhoneHMM(start, transition, np.ones((STATES, 1)), exit)
        logs = np.log(self.gaussians.mean_lengths) - _LENGTH_SPREAD**2 / 2
        durations = np.column_stack([logs, np.full(len(logs), _LENGTH_SPREAD)])
        bigram = np.tile(self.priors, (len(logs), 1))
        return Bank(tuple(hmms), tuple(hmms.values()), self.priors, bigram, durations)

    @cached_property
    def tables(self) -> LogTables:
        return log_tables(self.bank)


class HeardCepstra:
    """An utterance beside an aligner: the `Acoustics` of Gaussians."""

    discerning = True

    def __init__(
        self, aligner: Aligner, cepstra: Cepstra, voice: Voice, grid: Grid, duration: float
    ) -> None:
        self._aligner, self._cepstra, self._voice = aligner, cepstra, voice
        self.bank, self.grid, self.duration = aligner.bank, grid, duration
        self.pause = None if aligner.pause is None else aligner.phones.index(aligner.pause)
        # A short utterance is asked for whole by each pass over it.
        self._latest: tuple[tuple[int, int], tuple[LogTables, Ints]] | None = None
        self.sounds = aligner.sounds
        self.tolerance = Tolerance(aligner.usual_loss / _BANKS_LOSS, _EVIDENCE, free_ends=True)

    def __len__(self) -> int:
        return len(self._cepstra.values)

    def part(self, first: int, end: int) -> "HeardCepstra":
        duration = self.duration if end == len(self) else self.grid.edge(end)
        own, grid = self._cepstra.part(first, end), self.grid.from_step(first)
        return HeardCepstra(self._aligner, own, self._voice, grid, duration)

    def by(self, aligner: Aligner) -> "HeardCepstra":
        return HeardCepstra(aligner, self._cepstra, self._voice, self.grid, self.duration)

    def frames(self, first: int, end: int) -> Floats:
        return self._voice.standardized(self._cepstra.part(first, end))

    def _scores(self, first: int, end: int) -> Floats:
        """(steps, phones, states). Gaussians have thin tails, so a step's loss is limited."""
        scores = self._aligner.gaussians.log_likelihoods(self.frames(first, end))
        losses = _SCALE * (scores.max(axis=(1, 2), keepdims=True) - scores)
        limited: Floats = -losses / (1 + losses / _MOST_LOSS)
        return limited

    def likelihoods(self, first: int, end: int) -> tuple[LogTables, Ints]:
        if (latest := self._latest) and latest[0] == (first, end):  # Threads share it.
            return latest[1]
        scores, tables = self._scores(first, end), self._aligner.tables
        emission = aligned_zeros(len(scores), *tables.start.shape)
        emission[:] = IMPOSSIBLE
        emission[:, :, : scores.shape[1]] = scores.transpose(0, 2, 1)
        found = tables._replace(emission=emission), np.arange(len(scores))
        self._latest = (first, end), found
        return found

    def recognize(self) -> Path:
        segmenter = Segmenter(self.bank, self._aligner.tables, SegmentWeights(0.5, 0, 1))
        return segmenter.search(self.likelihoods, len(self))

    def edges(self, path: Path) -> Floats:
        """In steps. Those beside a unit that is no phone stay."""
        units, edges = path.units, path.edges.astype(np.float64)
        windows = list(_windows(path))

        def refined(window: tuple[slice, slice]) -> Floats | None:
            checkpoint()
            (first, after), (before, end) = path.spans[window[0]][[0, -1]].tolist()
            first, end = max(first, after - _REACH), min(end, before + _REACH)
            tokens = self._aligner.gaussians.take(units[window[0]])
            spans = path.spans[window[0]] - first
            lengths = token_lengths(
                tokens, spans, self.frames(first, end), self._voice.delta_scales
            )
            return None if lengths is None else first + np.append(0, np.cumsum(lengths))

        for (around, own), found in zip(windows, parallel_map(refined, windows), strict=True):
            if found is not None:
                edges[own] = found[own.start - around.start : own.stop - around.start]
        offsets = self._aligner.offsets
        late = np.where(units[:-1] >= 0, offsets[units[:-1].clip(0), 1], 0)
        edges[1:-1] -= late + np.where(units[1:] >= 0, offsets[units[1:].clip(0), 0], 0)
        # Neighbouring windows and offsets may disagree, but every unit keeps some length.
        least = np.arange(len(edges)) / 4
        return np.maximum.accumulate(edges - least) + least

    def interval_scores(self, intervals: Sequence[Interval]) -> Floats:
        """(intervals, phones) log-likelihoods, weighted for steps that repeat each other."""
        spans, found = self.grid.spans(intervals, len(self)), []
        for own in np.split(spans, np.flatnonzero(np.diff(spans[:, 0] // _STEPS_AT_ONCE)) + 1):
            first = int(own.min())
            fits = self._scores(first, int(own.max())).max(axis=2)
            sums = np.cumsum(np.pad(fits, ((1, 0), (0, 0))), axis=0)
            lengths = np.diff(own)
            means = (sums[own[:, 1] - first] - sums[own[:, 0] - first]) / lengths
            found.append(_SHARPNESS * np.minimum(lengths, 12) ** 0.4 * means)
        return np.concatenate(found)

    def posteriors(self, intervals: Sequence[Interval], phones: Ints) -> Floats:
        sounds = np.arange(len(self.bank.phones)) if self.sounds is None else self.sounds
        scores = self.interval_scores(intervals) + np.log(self.bank.priors)
        if self.pause is not None:
            scores[phones != self.pause, self.pause] = -np.inf
        own: Floats = (softmax(scores) * (sounds[phones][:, None] == sounds)).sum(axis=1)
        return own.clip(0, 1)


def _windows(path: Path) -> Iterator[tuple[slice, slice]]:
    """Some units, and those among them whose starts are to be placed."""
    long = np.diff(path.spans)[:, 0] > 2 * _REACH
    for first, end in true_runs(path.units >= 0):
        # A long unit ends one stretch and begins the next.
        cuts = (first + 1 + np.flatnonzero(long[first + 1 : end - 1])).tolist()
        for low, last in zip([first, *cuts], [*cuts, end - 1], strict=True):
            for at in range(low + 1, last + 1, _WINDOW):
                stop = min(at + _WINDOW, last + 1)
                yield slice(max(at - _MARGIN, low), min(stop + _MARGIN, last + 1)), slice(at, stop)
