"""The best phones and boundaries for a sequence of symbols: Viterbi with explicit durations.

A phone's duration has two models: the one that its transitions imply, and the bank's log-normal.
The search keeps hypotheses of different ages apart, so it can put the second in place of the first.
"""

from typing import NamedTuple

import numpy as np

from phonclass.hmm.bank import Bank
from phonclass.hmm.paths import (
    IMPOSSIBLE,
    ROOT,
    Backpointers,
    Likelihoods,
    LogTables,
    Path,
    safe_log,
)
from phonclass.hmm.spans import implied_durations
from phonclass.runtime.compiling import inlined, kernel
from phonclass.runtime.lanes import (
    LANES,
    aligned_zeros,
    if_above,
    load,
    maximum,
    splat,
    spread,
    store,
)
from phonclass.runtime.threads import checkpoint, parallel_map
from phonclass.timing import Floats, Ints

#: Ages are told apart up to this many steps. Past it, only the transitions speak of duration.
LONGEST = 14
_RECORDS_AT_ONCE = 2**18
#: A long input is searched in stretches of so many steps, which the cores can share. Each has a
#: margin on both sides, far wider than a best path needs to forget where it began.
_STRETCH, _MARGIN = 2**15, 2**10


class SegmentWeights(NamedTuple):
    """The weights of a path's log scores, beside 1 for the likelihood of its symbols."""

    bigram: float = 1.0
    duration: float = 0.0  #: 0 keeps the durations that the transitions imply
    penalty: float = 0.0  #: added for each phone
    #: For each step, of the log of its phone's share of the time. Rare phones are learned badly.
    frequency: float = 0.0


def duration_bonus(bank: Bank, weight: float, longest: int) -> Floats:
    """(longest, phones) what lasting 1, 2, ... steps adds to the score of a phone's path."""
    lengths = np.arange(1, longest + 1)
    implied = implied_durations(bank, lengths)
    possible = np.isfinite(implied)
    return weight * bank.log_durations(lengths[:, None]) - min(weight, 1) * np.where(
        possible, implied, 0
    )


def log_frequencies(bank: Bank) -> Floats:
    """The log of each phone's share of the time, less the mean over the phones."""
    logs: Floats = np.log(bank.priors.clip(1e-12)) + bank.durations[:, 0]
    return logs - float(logs.mean())


class Segmenter:
    """Finds the best path through checked symbols. Its units are indices into the bank."""

    def __init__(
        self, bank: Bank, tables: LogTables, weights: SegmentWeights, longest: int = LONGEST
    ) -> None:
        self._tables, self._phones = tables, len(bank.phones)
        width, ages = tables.start.shape[1], longest if weights.duration else 1
        self._entries = aligned_zeros(self._phones + 1, width)
        self._bonus = aligned_zeros(ages, width)
        following = safe_log(np.vstack([bank.bigram, bank.priors]))
        self._entries[:, : self._phones] = weights.bigram * following + weights.penalty
        self._bonus[:, : self._phones] = duration_bonus(bank, weights.duration, ages)
        self._each_step = aligned_zeros(width)
        self._each_step[: self._phones] = weights.frequency * log_frequencies(bank)

    def __call__(self, symbols: Ints) -> Path:
        return self.search(lambda first, end: (self._tables, symbols[first:end]), len(symbols))

    def search(self, likelihoods: Likelihoods, steps: int) -> Path:
        def beginning_in(first: int) -> Ints:
            """(2, N) the phones that begin in a stretch, and their first steps."""
            low, high = max(first - _MARGIN, 0), min(first + _STRETCH + _MARGIN, steps)
            path = self._best_path(lambda a, b: likelihoods(low + a, low + b), high - low)
            starts = low + path.spans[:, 0]
            own = (first <= starts) & (starts < first + _STRETCH)
            return np.array([path.units[own], starts[own]])

        units, starts = np.hstack(parallel_map(beginning_in, range(0, steps, _STRETCH)))
        return Path(units, np.column_stack([starts, np.append(starts[1:], steps)]))

    def _best_path(self, likelihoods: Likelihoods, steps: int) -> Path:
        # Row a holds the hypotheses of age a + 1, and the last row all older ones too. There is
        # one set for even steps and one for odd ones.
        scores, links = aligned_zeros(2, 2, len(self._bonus), *self._tables.start.shape)
        scores[:], links[:] = IMPOSSIBLE, ROOT
        ended, ending = np.zeros(self._phones), np.empty((2, scores.shape[-1]))
        weights = self._entries, self._bonus, self._each_step
        hypotheses = scores, links, ended, ending
        backpointers, block = Backpointers(), _RECORDS_AT_ONCE // self._phones
        for first in range(0, steps, block):
            checkpoint()
            tables, part = likelihoods(first, min(first + block, steps))
            # The phones that ended at the last step are hypotheses too, and stay the last records.
            backpointers.make_room(len(part) * self._phones, links, self._phones)
            _search(
                tables,
                weights,
                part,
                first,
                hypotheses,
                backpointers.records,
                backpointers.used,
            )
            backpointers.used += len(part) * self._phones
        last = int(ended.argmax())
        return backpointers.path(ended[last], backpointers.used - self._phones + last)


@inlined
def _best_entry(entries: Floats, ended: Floats, lane: int, used: int) -> tuple[Floats, Floats]:
    """The best way into each phone of a vector, from those that have just ended, and its link."""
    phones, width = len(entries) - 1, entries.shape[1]
    if used == 0:
        return load(entries, phones * width + lane), splat(ROOT)
    score, link = splat(IMPOSSIBLE), splat(ROOT)
    for phone in range(phones):
        offer = spread(ended, phone) + load(entries, phone * width + lane)
        link = if_above(offer, score, splat(float(used - phones + phone)), link)
        score = maximum(offer, score)
    return score, link


@kernel
def _search(
    tables: LogTables,
    weights: tuple[Floats, Floats, Floats],
    symbols: Ints,
    first: int,
    hypotheses: tuple[Floats, Floats, Floats, Floats],
    records: Floats,
    used: int,
) -> None:
    entries, bonus, each_step = weights
    scores, links, ended, ending = hypotheses
    _, ages, states, width = scores.shape
    phones, size = len(entries) - 1, states * width
    for step in range(first, first + len(symbols)):
        new, old = step % 2 * ages * size, (step + 1) % 2 * ages * size
        for lane in range(0, width, LANES):
            entry, entry_link = _best_entry(entries, ended, lane, used)
            best, best_link = splat(IMPOSSIBLE), splat(ROOT)
            for at in range(lane, size, width):
                likelihood = load(tables.emission, symbols[step - first] * size + at)
                likelihood += load(each_step, lane)
                leave = load(tables.exit, at)
                score, link = entry + load(tables.start, at), entry_link
                for age in range(ages):
                    row = old + age * size + lane
                    if age == ages - 1:  # The oldest stay where they are, each with its own link.
                        for k in range(states):
                            move = load(tables.transition, k * size + at)
                            offer = load(scores, row + k * width) + move
                            link = if_above(offer, score, load(links, row + k * width), link)
                            score = maximum(offer, score)
                    score += likelihood
                    store(scores, new + age * size + at, score)
                    store(links, new + age * size + at, link)
                    offer = score + leave + load(bonus, age * width + lane)
                    best_link = if_above(offer, best, link, best_link)
                    best = maximum(offer, best)
                    # For the next age. Hypotheses of one age began together, so they share a link.
                    score, link = splat(IMPOSSIBLE), load(links, row)
                    for k in range(states if age < ages - 1 else 0):
                        move = load(tables.transition, k * size + at)
                        score = maximum(load(scores, row + k * width) + move, score)
            store(ending, lane, best)
            store(ending, width + lane, best_link)
        for phone in range(phones):
            ended[phone] = ending[0, phone]
            records[0, used], records[1, used] = phone, step + 1
            records[2, used] = ending[1, phone]
            used += 1
