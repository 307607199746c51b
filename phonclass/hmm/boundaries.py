"""Boundaries between steps: the posterior mean of each, near where a Viterbi path put it."""

import numpy as np

from phonclass.hmm.bank import Bank
from phonclass.hmm.paths import IMPOSSIBLE, LogTables, Path
from phonclass.hmm.theory.exponential import ExponentialFamily
from phonclass.runtime.compiling import kernel
from phonclass.runtime.threads import parallel_map
from phonclass.timing import Floats, Ints

#: How many steps a boundary may move either way.
RADIUS = 4
_PHONES_AT_ONCE = 4000


def expected_edges(
    bank: Bank,
    tables: LogTables,
    symbols: Ints,
    path: Path,
    scale: float,
    duration: float,
    radius: int = RADIUS,
) -> Floats:
    """The N + 1 edges, in steps, of a path through N phones. The first and the last stay.

    A phone weighs `scale` times its best state path plus `duration` times its log duration.
    """
    edges = path.edges
    means = edges.astype(np.float64)
    shifts = np.arange(-radius, radius + 1)

    def place(first: int) -> None:
        phones = path.units[first : first + _PHONES_AT_ONCE]
        own = edges[first : first + len(phones) + 1]
        scores = np.full((len(phones), len(shifts), len(shifts)), -np.inf)
        _score_pairs(tables, symbols, phones, own, np.empty((2, bank.n_states)), scores)
        lengths = np.maximum(np.diff(own)[:, None, None] + shifts - shifts[:, None], 1)
        scores = scale * scores + duration * bank.log_durations(lengths, phones[:, None, None])
        scores[-1, :, shifts != 0] = -np.inf
        # The places of the edges are the states of a Markov chain, and each phone links two.
        chain = ExponentialFamily(len(own), len(shifts))
        natural = np.append(np.where(shifts == 0, 0, -np.inf), scores)
        pairs = chain.tables(chain.gradient(natural)).transition
        means[first : first + len(phones)] += pairs.sum(axis=2) @ shifts

    parallel_map(place, range(0, len(path.units), _PHONES_AT_ONCE))
    return means


@kernel
def _score_pairs(
    tables: LogTables, symbols: Ints, phones: Ints, edges: Ints, work: Floats, out: Floats
) -> None:
    """Each phone's best state path, for each place of its start and each place of its end."""
    states, radius = len(tables.start), out.shape[1] // 2
    old, new = work[0], work[1]
    for unit in range(len(phones)):
        phone, earliest_end = phones[unit], edges[unit + 1] - radius
        for start in range(max(edges[unit] - radius, 0), edges[unit] + radius + 1):
            for step in range(start, min(edges[unit + 1] + radius, len(symbols))):
                ended = IMPOSSIBLE
                for to in range(states):
                    score = tables.start[to, phone] if step == start else IMPOSSIBLE
                    for k in range(states if step > start else 0):
                        score = max(score, old[k] + tables.transition[k, to, phone])
                    new[to] = score + tables.emission[symbols[step], to, phone]
                    ended = max(ended, new[to] + tables.exit[to, phone])
                for k in range(states):
                    old[k] = new[k]
                if step + 1 >= earliest_end:
                    out[unit, start - edges[unit] + radius, step + 1 - earliest_end] = ended
