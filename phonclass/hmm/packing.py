"""A bank laid out for the kernels.

State `k` of phone `m` is entry `k * stride + m` of one flat vector, so the lanes run across phones
when there are many and across states when there are few. Smaller models are padded with states that
nothing reaches.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonclass.hmm.bank import Bank
from phonclass.runtime.lanes import LANES, aligned_zeros, padded
from phonclass.timing import Floats

#: How many vectors the transitions are multiplied into at a time.
TOGETHER = 4


class Packed(NamedTuple):
    phones: int
    states: int
    stride: int
    moves: Floats  #: for each vector of phones, the transitions in the order that they are read
    start: Floats  #: flat
    exit: Floats  #: flat
    bigram: Floats  #: (phones, phones in whole vectors)


def stride_of(phones: int) -> int:
    """The distance between a phone's states: a divisor or a multiple of the number of lanes."""
    return 1 << (phones - 1).bit_length() if phones < LANES else padded(phones)


def flatten(tables: Sequence[Floats]) -> Floats:
    """Each phone's (states, N) table, as N rows of the flat vector."""
    stride = stride_of(len(tables))
    states = max(map(len, tables))
    by_state = np.zeros((states, stride, tables[0].shape[1]))
    for phone, table in enumerate(tables):
        by_state[: len(table), phone] = table
    flat = aligned_zeros(by_state.shape[2], padded(states * stride))
    flat[:, : states * stride] = by_state.reshape(states * stride, -1).T
    return flat


def emission_table(bank: Bank, scale: float = 1.0) -> Floats:
    """(symbols, flat) each symbol's likelihood in each state, to the power of `scale`."""
    table = flatten([hmm.emission for hmm in bank.hmms])
    return table if scale == 1 else np.power(table, scale, out=table)


def pack(bank: Bank, *, ending: bool = False, backward: bool = False) -> Packed:
    """Pack all but the emissions.

    With `ending`, a transition includes the chance that the phone does not end there. With
    `backward`, every arrow is reversed, so that the forward step computes backward messages.
    """
    count, states = len(bank.phones), bank.n_states
    moves = np.zeros((count, states, states))
    for square, hmm in zip(moves, bank.hmms, strict=True):
        size = len(hmm.start)
        square[:size, :size] = hmm.transition * (1 - hmm.exit[:, None] if ending else 1)
    start = flatten([hmm.start[:, None] for hmm in bank.hmms])[0]
    exit_ = flatten([hmm.exit[:, None] for hmm in bank.hmms])[0]
    if backward:
        moves, start, exit_ = moves.transpose(0, 2, 1), exit_, start
    bigram = aligned_zeros(count, padded(count))
    bigram[:, :count] = bank.bigram.T if backward else bank.bigram

    stride = stride_of(count)
    apart = max(stride, LANES)
    flat = flatten(list(moves.transpose(0, 2, 1)))
    flat = np.pad(flat, ((0, 0), (0, -flat.shape[1] % (TOGETHER * apart))))
    vectors = flat.reshape(states, -1, TOGETHER, apart // LANES, LANES).transpose(3, 1, 0, 2, 4)
    ordered = aligned_zeros(*vectors.shape)
    ordered[:] = vectors
    return Packed(count, states, stride, ordered.reshape(len(ordered), -1), start, exit_, bigram)
