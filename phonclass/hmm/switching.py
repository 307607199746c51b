"""The exact filter and fixed-lag smoother of the HMM that joins all phones through their bigram."""

import numpy as np

from phonclass.hmm.forward import SMALL, Forward, advance, write_posteriors
from phonclass.hmm.packing import Packed
from phonclass.runtime.compiling import inlined, kernel
from phonclass.runtime.lanes import LANES, load, splat, spread, store
from phonclass.timing import Floats, Ints


@inlined
def _sum_states(bank: Packed, first: Floats, at: int, second: Floats, out: Floats) -> None:
    """For each phone, the sum over its states of the product of two flat vectors."""
    for lane in range(0, bank.phones, LANES):
        product = splat(0.0)
        for k in range(bank.states):
            entry = k * bank.stride + lane
            product += load(first, at + entry) * load(second, entry)
        store(out, lane, product)


@inlined
def _advance_joined(
    bank: Packed, state: Forward, table: Floats, row: int, out: Floats, at: int
) -> float:
    """The forward step, with the flow between phones added. Returns the row's likelihood."""
    for lane in range(0, bank.phones, LANES):
        advance(bank, state, table, row, lane)
    evidence = write_posteriors(bank.phones, state, out, at)
    leaving, width = state.spare[0], len(state.mass)
    _sum_states(bank, state.alpha, 0, bank.exit, leaving)
    for lane in range(0, bank.phones, LANES):
        entering = splat(0.0)
        for phone in range(bank.phones):
            entering += spread(leaving, phone) * load(bank.bigram, phone * width + lane)
        for k in range(bank.states):
            entry = k * bank.stride + lane
            arriving = entering * load(bank.start, entry)
            store(state.predicted, entry, load(state.predicted, entry) + arriving)
    for entry in range(0, len(state.predicted), LANES):
        store(state.predicted, entry, load(state.predicted, entry) * splat(1 / evidence))
    return evidence


@kernel
def switch(
    bank: Packed, state: Forward, table: Floats, rows: Ints, out: Floats, filtered: Floats
) -> int:
    """As `forward.track`, for phones that follow each other.

    If `filtered` has any rows, it gets each step's α. `log_scale[0]` sums the log-likelihood.
    """
    size = len(state.predicted)
    likelihood = 1.0
    for step in range(len(rows)):
        evidence = _advance_joined(bank, state, table, rows[step], out, step * bank.phones)
        if not evidence > 0:
            return step
        likelihood *= evidence
        if likelihood < SMALL or step == len(rows) - 1:
            state.log_scale[0] += np.log(likelihood)
            likelihood = 1.0
        if len(filtered):
            for at in range(0, size, LANES):
                store(filtered, step * size + at, load(state.alpha, at))
    return len(rows)


@kernel
def smooth(
    reverse: Packed, state: Forward, likelihoods: Floats, filtered: Floats, lag: int, out: Floats
) -> None:
    """P(phone at t | steps up to t + lag), for as many steps as the flat `out` has room for."""
    size = len(state.predicted)
    for step in range(len(out) // reverse.phones):
        for at in range(0, size, LANES):
            store(state.predicted, at, splat(1.0))
        for later in range(min(step + lag, len(filtered) - 1), step, -1):
            _advance_joined(reverse, state, likelihoods, later, state.spare[1], 0)
        _sum_states(reverse, filtered, step * size, state.predicted, state.mass)
        write_posteriors(reverse.phones, state, out, step * reverse.phones)
