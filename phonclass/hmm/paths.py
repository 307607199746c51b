"""What the two Viterbi searches share: log tables, and backpointers from phone to phone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import Bank
from phonclass.runtime.compiling import kernel
from phonclass.runtime.lanes import aligned_zeros, padded
from phonclass.timing import Floats, Ints

#: Stands for log 0, so that sums and differences of scores stay numbers.
IMPOSSIBLE = -1e30
#: The link of a hypothesis that has finished no phone yet.
ROOT = -1.0


class Path(NamedTuple):
    units: Ints  #: what was passed, in order
    spans: Ints  #: (N, 2) the steps [from, to) of each

    @property
    def edges(self) -> Ints:
        """Each unit's first step, and then the end of the last."""
        return np.append(self.spans[:, 0], self.spans[-1, 1])


class LogTables(NamedTuple):
    """A bank's log probabilities, with the phones on the last axis, in whole vectors."""

    emission: Floats  #: (symbols, states, phones)
    transition: Floats  #: (from, to, phones), with the chance of not ending
    start: Floats  #: (states, phones)
    exit: Floats  #: (states, phones)


#: The tables for the steps from one up to another, and each step's row of the emissions.
Likelihoods = Callable[[int, int], tuple[LogTables, Ints]]


def safe_log(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.maximum(np.log(probabilities), IMPOSSIBLE)


def log_tables(bank: Bank) -> LogTables:
    shape = bank.n_states, padded(len(bank.phones))
    sizes = (bank.n_symbols, *shape), (bank.n_states, *shape), shape, shape
    tables = LogTables(*(aligned_zeros(*size) for size in sizes))
    for table in tables:
        table[:] = IMPOSSIBLE
    for phone, hmm in enumerate(bank.hmms):
        size = len(hmm.start)
        tables.emission[:, :size, phone] = safe_log(hmm.emission).T
        tables.transition[:size, :size, phone] = safe_log(hmm.transition * (1 - hmm.exit[:, None]))
        tables.start[:size, phone] = safe_log(hmm.start)
        tables.exit[:size, phone] = safe_log(hmm.exit)
    return tables


class Backpointers:
    """Records (unit, end step, earlier record) of the phones that hypotheses have finished.

    A hypothesis links to its latest record. Records that none leads back to are dropped, so the
    memory follows the length of the result, not that of the input times the number of phones.
    """

    def __init__(self) -> None:
        #: A row for each of the three. They are floats, so that the lanes can write them.
        self.records: Floats = np.empty((3, 0))
        self.used = 0

    def make_room(self, count: int, links: Floats, latest: int = 0) -> None:
        """Make `count` more records fit. The `links` are renumbered; the `latest` stay last."""
        if self.used and self.used + count > self.records.shape[1]:
            live: Floats = np.append(links, np.arange(self.used - latest, self.used, dtype=float))
            self.used = _compact(self.records, live, np.zeros(self.used, np.int64))
            links[:] = live[: links.size].reshape(links.shape)
        if self.used + count > self.records.shape[1]:
            larger = np.empty((3, 2 * self.used + count))
            larger[:, : self.used] = self.records[:, : self.used]
            self.records = larger

    def path(self, score: float, link: float) -> Path:
        if score < IMPOSSIBLE / 1e6:
            raise PhonclassError("The phones' models rule out every path through this input.")
        passed, record = [], int(link)
        while record >= 0:
            passed.append(record)
            record = int(self.records[2, record])
        units, ends, _ = self.records[:, passed[::-1]].astype(np.int64)
        return Path(units, np.column_stack([np.append(0, ends[:-1]), ends]))


@kernel
def _compact(records: Floats, links: Floats, place: Ints) -> int:
    """Gives how many records are kept. `place` has a 0 for each, and gets where it went."""
    for link in links:
        record = int(link)
        while record >= 0 and not place[record]:
            place[record] = 1
            record = int(records[2, record])
    kept = 0
    for record in range(len(place)):
        if place[record]:
            earlier = int(records[2, record])
            records[0, kept], records[1, kept] = records[0, record], records[1, record]
            records[2, kept] = place[earlier] if earlier >= 0 else -1
            place[record] = kept
            kept += 1
    for at in range(len(links)):
        if links[at] >= 0:
            links[at] = place[int(links[at])]
    return kept
