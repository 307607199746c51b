"""The E-step of Baum–Welch for many sequences at once.

Sequences go through in groups, longest first and one step at a time. The steps of a group do not
depend on each other, so each pass is a small matrix product that keeps the processor busy.
"""

from typing import NamedTuple

import numpy as np

from phonclass.runtime.compiling import inlined, kernel
from phonclass.runtime.lanes import LANES, aligned_zeros, load, padded, splat, spread, store, total
from phonclass.timing import Floats, Ints

#: How many floats wide the sequences of a group are, side by side.
_GROUP_WIDTH = 512
_ROWS = 4  # The matrix product does this many rows at a time, and may overrun by fewer.


class Counts(NamedTuple):
    """How often, in truth or in expectation, each thing happens in some sequences."""

    start: Floats  #: (K,) a sequence starts in the state
    transition: Floats  #: (K, K) one state follows another
    emission: Floats  #: (K, L) the state emits the symbol
    end: Floats  #: (K,) a sequence ends in the state


class Batch:
    """Sequences of checked symbols, made ready for E-steps of models with `states` states."""

    def __init__(self, symbols: Ints, lengths: Ints, states: int) -> None:
        order = np.argsort(-lengths, kind="stable")
        self._symbols = symbols
        self._offsets = (np.cumsum(lengths) - lengths)[order]
        self._lengths = lengths[order]
        width = padded(states)
        group = max(_GROUP_WIDTH // width // _ROWS, 1) * _ROWS
        rows = int(self._lengths[:group].sum()) + _ROWS
        alpha, ahead, beta = (aligned_zeros(count, width) for count in (rows, rows, group))
        self._work = alpha, ahead, beta, np.empty(rows), np.empty(rows, np.int64)

    def expect(self, start: Floats, transition: Floats, emission: Floats) -> tuple[Counts, float]:
        """The expected counts under a model, and the log-likelihood (-inf if it is ruled out)."""
        states, symbols = emission.shape
        width = padded(states)
        # One allocation: for short sequences, NumPy's overhead would otherwise outweigh the work.
        memory = aligned_zeros(3 + 3 * width + 2 * symbols, width)
        first, starts, ends = memory[:3]
        onward, back, pairs = memory[3 : 3 + 3 * width].reshape(3, width, width)
        table, emitted = memory[-2 * symbols :].reshape(2, symbols, width)
        first[:states], table[:, :states] = start, emission.T
        onward[:states, :states], back[:states, :states] = transition, transition.T
        log_likelihood = _expect(
            (self._symbols, self._offsets, self._lengths),
            (states, first, onward, back, table),
            self._work,
            (starts, pairs, emitted, ends),
        )
        moves = pairs[:states, :states] * transition
        return Counts(starts[:states], moves, emitted[:, :states].T, ends[:states]), log_likelihood


@inlined
def _multiply(
    left: Floats,
    at: int,
    shape: tuple[int, int, int, int],
    right: Floats,
    out: Floats,
    to: int,
    add: bool,
) -> None:
    """Put or add left[at:] @ right in out[to:]. `shape` is the size of left, then its strides."""
    rows, depth, down, across = shape
    width = right.shape[1]
    for row in range(0, rows, _ROWS):
        for lane in range(0, width, LANES):
            a = b = c = d = splat(0.0)
            target = (to + row) * width + lane
            if add:
                a, b = load(out, target), load(out, target + width)
                c, d = load(out, target + 2 * width), load(out, target + 3 * width)
            for k in range(depth):
                source = at * width + row * down + k * across
                vector = load(right, k * width + lane)
                a += spread(left, source) * vector
                b += spread(left, source + down) * vector
                c += spread(left, source + 2 * down) * vector
                d += spread(left, source + 3 * down) * vector
            store(out, target, a)
            store(out, target + width, b)
            store(out, target + 2 * width, c)
            store(out, target + 3 * width, d)


@kernel
def _expect(
    sequences: tuple[Ints, Ints, Ints],
    model: tuple[int, Floats, Floats, Floats, Floats],
    work: tuple[Floats, Floats, Floats, Floats, Ints],
    counts: tuple[Floats, Floats, Floats, Floats],
) -> float:
    symbols, offsets, lengths = sequences
    states, start, onward, back, table = model
    # A row of `ahead` is what the step after it adds to β: likelihood × β / predictive probability.
    alpha, ahead, beta, predictive, seen = work
    starts, pairs, emitted, ends = counts
    width = len(start)
    log_likelihood, likelihood = 0.0, 1.0
    for group in range(0, len(lengths), len(beta)):
        members = min(len(beta), len(lengths) - group)
        active, row, previous = members, 0, 0
        for step in range(lengths[group]):
            while lengths[group + active - 1] <= step:
                active -= 1
            if step:
                _multiply(alpha, previous, (active, states, width, 1), onward, alpha, row, False)
            for member in range(active):
                at, symbol = (row + member) * width, symbols[offsets[group + member] + step]
                seen[row + member], mass = symbol * width, splat(0.0)
                for lane in range(0, width, LANES):
                    predicted = load(alpha, at + lane) if step else load(start, lane)
                    joint = predicted * load(table, symbol * width + lane)
                    store(alpha, at + lane, joint)
                    mass += joint
                predictive[row + member] = total(mass)
            for each in range(row, row + active):
                if not predictive[each] > 0:
                    return -np.inf
                inverse = splat(1 / predictive[each])
                for at in range(each * width, (each + 1) * width, LANES):
                    store(alpha, at, load(alpha, at) * inverse)
                likelihood *= predictive[each]
                if likelihood < 1e-150:
                    log_likelihood, likelihood = log_likelihood + np.log(likelihood), 1.0
            previous, row = row, row + active

        rows, continuing = row, 0
        for step in range(lengths[group] - 1, -1, -1):
            row -= active
            earlier = active
            while earlier < members and lengths[group + earlier] >= step:
                earlier += 1
            _multiply(ahead, row, (continuing, states, width, 1), back, beta, 0, False)
            for member in range(active):
                at, inverse = (row + member) * width, splat(1 / predictive[row + member])
                for lane in range(0, width, LANES):
                    message = load(beta, member * width + lane)
                    posterior = load(alpha, at + lane)
                    if member < continuing:
                        posterior *= message
                    else:
                        message = splat(1.0)
                        store(ahead, at + lane, splat(0.0))
                        store(ends, lane, load(ends, lane) + posterior)
                    entry = seen[row + member] + lane
                    store(emitted, entry, load(emitted, entry) + posterior)
                    if step:
                        message *= load(table, entry) * inverse
                        store(ahead, at - earlier * width + lane, message)
                    else:
                        store(starts, lane, load(starts, lane) + posterior)
            continuing, active = active, earlier
        _multiply(alpha, 0, (states, rows, 1, width), ahead, pairs, 0, True)
    return float(log_likelihood + np.log(likelihood))
