"""The forward step, and the paper's recursive MAP algorithm on it (equations 22 to 27).

The kernels see a table of likelihoods and one row of it for each step, so they serve symbols and
densities alike. `packing.py` gives the layout of the vectors.

The paper's α underflows, and dividing at every step is slow. So α is rescaled only when some
phone's sum gets small, and the logarithm of what was taken out is kept. The product of equation 25
over time telescopes to that sum, which makes equation 26 a weight for each phone times its sum.
"""

from typing import NamedTuple

import numpy as np

from phonclass.compiling import inlined, kernel
from phonclass.hmm.lanes import LANES, least, load, maximum, padded, splat, store, total
from phonclass.hmm.packing import Packed, aligned_zeros
from phonclass.intervals import Floats, Ints

SMALL = 1e-60


class Forward(NamedTuple):
    """Where the recursion stands. The first two are flat; the others have a lane for each phone."""

    predicted: Floats  #: Σ_z α(z) P(z, x): equation 24 before the next symbol is seen
    alpha: Floats  #: α, twice in a row, so that a cyclic diagonal never wraps around
    mass: Floats  #: Σ_x α(x)
    log_scale: Floats  #: the log of what has been divided out of α
    weight: Floats  #: the posterior over the mass, up to a constant
    absent: Floats  #: 1 for padding and for the phones that are ruled out


def begin(bank: Packed) -> Forward:
    """Equation 23, with equal weights."""
    size, width = len(bank.start), padded(bank.phones)
    state = Forward(aligned_zeros(size), aligned_zeros(2 * size), *aligned_zeros(4, width))
    state.predicted[:] = bank.start
    state.mass[: bank.phones] = state.weight[: bank.phones] = 1
    state.absent[bank.phones :] = 1
    return state


@inlined
def condition(bank: Packed, state: Forward, table: Floats, row: int) -> None:
    """Weigh each state by its likelihood: the factor Q of equation 24."""
    size = len(state.predicted)
    # Downwards, since the padding of the first copy lies on the start of the second.
    for at in range(size - LANES, -1, -LANES):
        alpha = load(state.predicted, at) * load(table, row * size + at)
        store(state.alpha, at, alpha)
        store(state.alpha, bank.states * bank.stride + at, alpha)
    for lane in range(0, bank.phones, LANES):
        mass = splat(0.0)
        for k in range(bank.states):
            mass += load(state.alpha, k * bank.stride + lane)
        store(state.mass, lane, mass)


@inlined
def predict(bank: Packed, state: Forward) -> None:
    """Move every phone's states on by one step: the sum over z of equation 24."""
    entry = 0
    for at in range(0, len(state.predicted), LANES):
        predicted = splat(0.0)
        for shift in bank.shifts:
            predicted += load(bank.diagonals, entry) * load(state.alpha, at + shift)
            entry += LANES
        store(state.predicted, at, predicted)


@inlined
def _rescale_if_small(bank: Packed, state: Forward) -> bool:
    smallest = 1.0
    for lane in range(0, bank.phones, LANES):
        smallest = min(smallest, least(load(state.mass, lane) + load(state.absent, lane)))
    if smallest >= SMALL:
        return False
    for phone in range(bank.phones):
        mass = state.mass[phone]
        state.log_scale[phone] += np.log(mass)
        state.weight[phone] *= mass
        if mass == 0:
            state.absent[phone] = 1.0
            continue
        state.mass[phone] = 1.0
        for k in range(2 * bank.states):
            state.alpha[k * bank.stride + phone] /= mass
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
    out: Floats,
) -> int:
    """The paper's algorithm. Returns the number of steps before one that every phone rules out.

    `out` is flat, and gets the posteriors of one step after another.
    """
    for step in range(len(rows)):
        condition(bank, state, table, rows[step])
        if _rescale_if_small(bank, state) and floor == 0:
            _reweigh(state, log_priors)
        predict(bank, state)
        if not write_posteriors(bank.phones, state, out, step * bank.phones) > 0:
            return step
        if floor > 0:
            _apply_floor(bank.phones, state, floor, out, step * bank.phones)
    return len(rows)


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
            condition(bank, state, table, rows[step])
            _rescale_if_small(bank, state)
            predict(bank, state)
        for phone in range(bank.phones):
            ended = 0.0
            for at in range(phone, bank.states * bank.stride, bank.stride):
                ended += state.alpha[at] * end[at]
            out[span, phone] = state.log_scale[phone] + np.log(ended)
