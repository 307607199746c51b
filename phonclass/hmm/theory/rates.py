"""Log-loss, entropy and Kullback–Leibler rates, in nats per step (Lemma 4, equations 9 and 10).

An HMM's rates have no closed form. Each is the mean of a long sequence of losses, which are
correlated, so the standard error comes from the means of √steps blocks of them.
"""

from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phonclass.errors import PhonclassError
from phonclass.hmm import forward
from phonclass.hmm.bank import Bank, checked_symbols
from phonclass.hmm.packing import Packed, emission_table, pack
from phonclass.hmm.theory.sampling import AnyHMM, Seed, check_count, checked_hmm, sample
from phonclass.runtime.compiling import kernel
from phonclass.runtime.lanes import LANES
from phonclass.timing import Floats, Ints

#: Two blocks of two steps are the least that give a standard error.
LEAST_STEPS = 4


class Rate(NamedTuple):
    """Both are infinite where a model rules out the sequence."""

    value: float  #: nats per step
    standard_error: float


def log_loss_rate(model: AnyHMM, symbols: ArrayLike) -> Rate:
    """−log p(y₁ … yₜ) / t, which tends to the source's entropy rate plus the KL rate (Lemma 4)."""
    losses = step_losses(Bank.of({"model": checked_hmm(model)}), symbols)[:, 0]
    check_count("symbols", len(losses), LEAST_STEPS)
    return mean_rate(losses)


def entropy_rate(model: AnyHMM, *, steps: int = 100_000, seed: Seed = 0) -> Rate:
    """H(p) of equation 9: the model's log-loss rate on `steps` of its own symbols."""
    return log_loss_rate(model, sample(model, steps, seed=seed).symbols)


def kl_rate(source: AnyHMM, model: AnyHMM, *, steps: int = 100_000, seed: Seed = 0) -> Rate:
    """H(q; p) of equation 10: how much more the model q loses than the source p, on p's symbols.

    The paper calls it cross entropy. Both score the same sample, so most of the noise cancels.
    """
    check_count("steps", steps, LEAST_STEPS)
    bank = Bank.of({"source": checked_hmm(source), "model": checked_hmm(model)})
    losses = step_losses(bank, sample(source, steps, seed=seed).symbols)
    return mean_rate(losses[:, 1] - losses[:, 0])


def step_losses(bank: Bank, symbols: ArrayLike) -> Floats:
    """(steps, phones) −log of equation 25. Infinite from the step that a phone rules out."""
    check_bank(bank)
    rows = checked_symbols(symbols, bank.n_symbols)
    packed = pack(bank)
    out = np.empty((len(rows), len(bank.phones)))
    _predictive(packed, forward.begin(packed), emission_table(bank), rows, out)
    with np.errstate(divide="ignore"):
        return -np.log(out)


def mean_rate(losses: Floats) -> Rate:
    mean = float(losses.mean())
    if not np.isfinite(mean):
        return Rate(np.inf, np.inf)
    size = isqrt(len(losses))
    blocks = losses[: size * size].reshape(size, size).mean(axis=1)
    return Rate(mean, float(np.sqrt(blocks.var(ddof=1) * size / len(losses))))


def check_bank(bank: object) -> None:
    if not isinstance(bank, Bank):
        raise PhonclassError(f"Give a Bank, such as `model.bank`, not a {type(bank).__name__}.")


@kernel
def _predictive(
    bank: Packed, state: forward.Forward, table: Floats, rows: Ints, out: Floats
) -> None:
    """With α normalized at every step, its sum after the next symbol is equation 25."""
    for step in range(len(rows)):
        for lane in range(0, bank.phones, LANES):
            forward.advance(bank, state, table, rows[step], lane)
        for phone in range(bank.phones):
            mass = out[step, phone] = state.mass[phone]
            inverse = 1 / mass if mass > 1e-300 else 0.0
            for k in range(bank.states):
                state.predicted[k * bank.stride + phone] *= inverse
