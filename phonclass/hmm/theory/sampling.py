"""Draw sequences from a model."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import Bank, PhoneHMM
from phonclass.runtime.compiling import kernel
from phonclass.timing import Floats, Ints


class FittedHMM(Protocol):
    """A fitted hmmlearn `CategoricalHMM`."""

    startprob_: Any
    transmat_: Any
    emissionprob_: Any


AnyHMM = PhoneHMM | FittedHMM
Seed = int | np.random.Generator


class Draw(NamedTuple):
    symbols: Ints  #: (steps,) the paper's Y
    states: Ints  #: (steps,) the paper's X


def sample(model: AnyHMM, steps: int, *, seed: Seed = 0) -> Draw:
    """Symbols and the states that emitted them. The phone never ends: its exits play no part."""
    hmm = checked_hmm(model)
    check_count("steps", steps, 0)
    chances = generator(seed).random((steps, 2))
    draw = Draw(np.empty(steps, np.int64), np.empty(steps, np.int64))
    start, transition, emission = map(_cumulative, hmm[:3])
    _walk(start, transition, emission, chances, draw.symbols, draw.states)
    return draw


def checked_hmm(model: AnyHMM) -> PhoneHMM:
    """Either kind of model as plain arrays, which have passed a bank's checks."""
    if isinstance(model, PhoneHMM):
        hmm = PhoneHMM(*(np.asarray(table, np.float64) for table in model))
    else:
        hmm = PhoneHMM.from_hmmlearn(model)
    return Bank.of({"the phone": hmm}).hmms[0]


def check_count(what: str, count: object, least: int) -> None:
    if not isinstance(count, int | np.integer) or count < least:
        raise PhonclassError(f"The number of {what} must be an integer from {least}, not {count}.")


def generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise PhonclassError(f"A seed must be an integer from 0, not {seed!r}.") from None


def _cumulative(table: Floats) -> Floats:
    # Each row ends in exactly 1, so no chance in [0, 1) falls past it.
    sums: Floats = np.ascontiguousarray(table.cumsum(axis=-1))
    return sums / sums[..., -1:]


@kernel
def _walk(
    start: Floats,
    transition: Floats,
    emission: Floats,
    chances: Floats,
    symbols: Ints,
    states: Ints,
) -> None:
    row = start
    for step in range(len(states)):
        state = states[step] = np.searchsorted(row, chances[step, 0], side="right")
        symbols[step] = np.searchsorted(emission[state], chances[step, 1], side="right")
        row = transition[state]
