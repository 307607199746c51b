"""The forward step, and the paper's recursive MAP algorithm on it (equations 22 to 27).

The kernels see a table of likelihoods and one row of it for each step, so they serve symbols and
densities alike. `packing.py` gives the layout of the vectors.

The paper's α underflows, and dividing at every step is slow. So α is rescaled only when some
phone's sum gets small, and the logarithm of what was taken out is kept. The product of equation 25
over time telescopes to that sum, which makes equation 26 a weight for each phone times its sum.
"""

from typing import NamedTuple

import numpy as np

from phonclass.hmm.packing import TOGETHER, Packed
from phonclass.runtime.compiling import inlined, kernel
from phonclass.runtime.lanes import (
    LANES,
    aligned_zeros,
    if_above,
    least,
    load,
    maximum,
    padded,
    repeated,
    splat,
    store,
    total,
)
from phonclass.timing import Floats, Ints

SMALL = 1e-60
_BURST = 8


class Forward(NamedTuple):
    """Where the recursion stands. The first two are flat; the others have a lane for each phone."""

    predicted: Floats  #: Σ_z α(z) P(z, x): equation 24 before the next symbol is seen
    alpha: Floats  #: α
    mass: Floats  #: Σ_x α(x)
    log_scale: Floats  #: the log of what has been divided out of α
    weight: Floats  #: the posterior over the mass, up to a constant
    absent: Floats  #: 1 for padding and for the phones that are ruled out
    spare: Floats  #: rows for a kernel to work in


def begin(bank: Packed) -> Forward:
    """Equation 23, with equal weights."""
    size, width = len(bank.start), padded(bank.phones)
    predicted = aligned_zeros(size + TOGETHER * width)[:size]  # `_predict` may overrun.
    mass, log_scale, weight, absent = aligned_zeros(4, width)
    spare = aligned_zeros(_BURST, width)
    state = Forward(predicted, aligned_zeros(size), mass, log_scale, weight, absent, spare)
    state.predicted[:] = bank.start
    state.mass[: bank.phones] = state.weight[: bank.phones] = 1
    state.absent[bank.phones :] = 1
    return state


@inlined
def _condition(
    bank: Packed, state: Forward, table: Floats, row: int, lane: int, count: int
) -> None:
    """Weigh each state by its likelihood, which is the factor Q of equation 24, and sum them."""
    size, at = len(state.predicted), lane
    while at < size:
        store(state.alpha, at, load(state.predicted, at) * load(table, row * size + at))
        at += max(bank.stride, LANES)
    mass = splat(0.0)
    for x in range(bank.states):
        mass += repeated(state.alpha, x * bank.stride + lane, count)
    store(state.mass, lane, mass)


@inlined
def _predict(bank: Packed, state: Forward, lane: int, count: int) -> None:
    """The sum over z of equation 24. It fills four vectors at a time from each load of α."""
    apart, at, entry = max(bank.stride, LANES), lane, lane // LANES * bank.moves.shape[1]
    while at < len(state.predicted):
        a = b = c = d = splat(0.0)
        for z in range(bank.states):
            alpha = repeated(state.alpha, z * bank.stride + lane, count)
            a += alpha * load(bank.moves, entry)
            b += alpha * load(bank.moves, entry + LANES)
            c += alpha * load(bank.moves, entry + 2 * LANES)
            d += alpha * load(bank.moves, entry + 3 * LANES)
            entry += TOGETHER * LANES
        store(state.predicted, at, a)
        store(state.predicted, at + apart, b)
        store(state.predicted, at + 2 * apart, c)
        store(state.predicted, at + 3 * apart, d)
        at += TOGETHER * apart


@inlined
def advance(bank: Packed, state: Forward, table: Floats, row: int, lane: int) -> None:
    """The forward step, for the vector of phones that begins at `lane`."""
    if bank.stride < LANES:
        _condition(bank, state, table, row, lane, bank.stride)
        _predict(bank, state, lane, bank.stride)
    else:  # The constant takes a branch out of the inner loops.
        _condition(bank, state, table, row, lane, LANES)
        _predict(bank, state, lane, LANES)


@inlined
def _rescale_if_small(bank: Packed, state: Forward) -> bool:
    smallest = splat(1.0)
    for lane in range(0, bank.phones, LANES):
        own = load(state.mass, lane) + load(state.absent, lane)
        smallest = if_above(own, smallest, smallest, own)
    if least(smallest) >= SMALL:
        return False
    for phone in range(bank.phones):
        mass = state.mass[phone]
        state.log_scale[phone] += np.log(mass)
        state.weight[phone] *= mass
        if mass == 0:
            state.absent[phone] = 1.0
    for lane in range(0, bank.phones, LANES):
        absent = repeated(state.absent, lane, bank.stride)
        masses = repeated(state.mass, lane, bank.stride) + absent
        for at in range(lane, len(state.predicted), max(bank.stride, LANES)):
            store(state.alpha, at, load(state.alpha, at) / masses)
            store(state.predicted, at, load(state.predicted, at) / masses)
        store(state.mass, lane, splat(1.0) + load(state.absent, lane) * splat(-1.0))
    return True


@inlined
def _reweigh(state: Forward, log_priors: Floats) -> None:
    """Take the weights afresh from the logarithms, so that a posterior can return from 1e-400."""
    best = -np.inf
    for phone in range(len(log_priors)):
        best = max(best, log_priors[phone] + state.log_scale[phone])
    for phone in range(len(log_priors)):
        relative = log_priors[phone] + state.log_scale[phone] - best
        state.weight[phone] = np.exp(relative) if relative > -560 else 0.0  # No slow subnormals.


@inlined
def write_posteriors(phones: int, state: Forward, out: Floats, at: int) -> float:
    """Equation 26, into `out` from the offset `at`. Returns its denominator."""
    joint = splat(0.0)
    for lane in range(0, phones, LANES):
        joint += load(state.weight, lane) * load(state.mass, lane)
    evidence: float = total(joint)
    share = splat(1 / evidence)
    for lane in range(0, phones, LANES):
        store(out, at + lane, load(state.weight, lane) * load(state.mass, lane) * share)
    return evidence


@inlined
def _apply_floor(phones: int, state: Forward, floor: float, out: Floats, at: int) -> None:
    """p ← max(p, ε), renormalized. The weights take up the change, and α stays as it is."""
    floored = 0.0
    for phone in range(phones):
        floored += max(out[at + phone], floor)
    for lane in range(0, phones, LANES):
        posterior = maximum(load(out, at + lane), splat(floor)) * splat(1 / floored)
        store(out, at + lane, posterior)
        absent = load(state.absent, lane)
        present = splat(1.0) + absent * splat(-1.0)
        store(state.weight, lane, present * posterior / (load(state.mass, lane) + absent))


@kernel
def track(
    bank: Packed,
    state: Forward,
    table: Floats,
    rows: Ints,
    log_priors: Floats,
    floor: float,
    burst: int,
    out: Floats,
) -> int:
    """The paper's algorithm. Returns the number of steps before one that every phone rules out.

    `out` is flat, and gets the posteriors of one step after another. Each vector of phones runs
    `burst` steps ahead alone; see `burst_for`.
    """
    width, masses = len(state.mass), state.spare
    for first in range(0, len(rows), burst):
        count = min(burst, len(rows) - first)
        for lane in range(0, width, LANES):
            for step in range(count):
                advance(bank, state, table, rows[first + step], lane)
                store(masses, step * width + lane, load(state.mass, lane))
        for step in range(count):
            for lane in range(0, width, LANES):
                store(state.mass, lane, load(masses, step * width + lane))
            if step == count - 1 and _rescale_if_small(bank, state) and floor == 0:
                _reweigh(state, log_priors)
            at = (first + step) * bank.phones
            if not write_posteriors(bank.phones, state, out, at) > 0:
                return first + step
            if floor > 0:
                _apply_floor(bank.phones, state, floor, out, at)
    return len(rows)


def burst_for(bank: Packed, least_likelihood: float) -> int:
    """Several steps, if that keeps the transitions in the cache and α cannot underflow."""
    return _BURST if bank.moves.nbytes > 2**15 and least_likelihood > 1e-12 else 1


@kernel
def score_spans(
    bank: Packed, state: Forward, table: Floats, rows: Ints, spans: Ints, end: Floats, out: Floats
) -> None:
    """Each phone's log-likelihood of each span of steps, with the last state weighed by `end`."""
    for span in range(len(spans)):
        for at in range(0, len(bank.start), LANES):
            store(state.predicted, at, load(bank.start, at))
        for phone in range(bank.phones):
            state.log_scale[phone] = state.absent[phone] = 0.0
        for step in range(spans[span, 0], spans[span, 1]):
            for lane in range(0, bank.phones, LANES):
                advance(bank, state, table, rows[step], lane)
            _rescale_if_small(bank, state)
        for phone in range(bank.phones):
            ended = 0.0
            for at in range(phone, bank.states * bank.stride, bank.stride):
                ended += state.alpha[at] * end[at]
            out[span, phone] = state.log_scale[phone] + np.log(ended)
