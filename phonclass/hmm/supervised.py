"""The supervised maximum-likelihood estimator of an HMM with tied parameters: counting."""

import numpy as np
from numpy.typing import ArrayLike

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import check_size, checked_symbols
from phonclass.hmm.expectation import Counts
from phonclass.hmm.hmmlearn_bridge import (
    DiscreteHMM,
    allowed_moves,
    checked_sequences,
    exit_probabilities,
)
from phonclass.settings import Topology
from phonclass.timing import Floats, Ints


def fit_supervised(
    symbols: ArrayLike,
    states: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    n_states: int,
    n_symbols: int,
    smoothing: float = 0.0,
    emission_smoothing: Floats | None = None,
    topology: Topology = "ergodic",
) -> DiscreteHMM:
    """The most likely HMM for sequences whose states are known, in closed form.

    `smoothing` is added to every count that the topology allows; `emission_smoothing`, of shape
    (states, symbols), takes its place for the emissions. Without smoothing, a pair that never
    occurs gets probability 0, and a state that gives no count for its row is an error.
    The result keeps the smoothing as its priors, so its `fit` goes on from here with Baum–Welch.
    """
    check_size(1, n_states, n_symbols)
    observed, sizes = checked_sequences(symbols, lengths, n_symbols)
    path = checked_symbols(states, n_states)
    if len(path) != len(observed) or not 0 <= smoothing < np.inf:
        raise PhonclassError("Give one state for each symbol, and a smoothing of 0 or more.")
    counts = _count(observed, path, sizes, n_states, n_symbols)
    allowed = allowed_moves(topology, n_states)
    if counts.transition[allowed == 0].any():
        raise PhonclassError(f"The states make a move that a {topology} model cannot.")
    extra = smoothing if emission_smoothing is None else emission_smoothing
    hmm = DiscreteHMM(
        n_states,
        1 + smoothing,
        1 + smoothing,
        emissionprob_prior=1 + extra,
        n_features=n_symbols,
        init_params="",
        topology=topology,
    )
    hmm.startprob_ = _shares(counts.start[None] + smoothing, "starts")[0]
    hmm.emissionprob_ = _shares(counts.emission + extra, "occurs")
    hmm.transmat_ = _shares(counts.transition + smoothing * allowed, "has a next step")
    hmm.exitprob_ = exit_probabilities(counts)
    return hmm


def equal_parts(lengths: Ints, n_states: int) -> Ints:
    """The state of each step, when each sequence is cut into `n_states` equal parts."""
    position = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    parts: Ints = (2 * position + 1) * n_states // (2 * np.repeat(lengths, lengths))
    return parts


def _count(symbols: Ints, states: Ints, lengths: Ints, n_states: int, n_symbols: int) -> Counts:
    def tally(rows: Ints, columns: Ints | int, width: int) -> Floats:
        flat = np.bincount(rows * width + columns, minlength=n_states * width)
        return flat.reshape(n_states, width).astype(np.float64)

    last = np.cumsum(lengths) - 1
    inner = np.delete(np.arange(len(states)), last)
    return Counts(
        tally(states[last - lengths + 1], 0, 1)[:, 0],
        tally(states[inner], states[inner + 1], n_states),
        tally(states, symbols, n_symbols),
        tally(states[last], 0, 1)[:, 0],
    )


def _shares(counts: Floats, event: str) -> Floats:
    totals = counts.sum(axis=1, keepdims=True)
    if not totals.all():
        raise PhonclassError(
            f"State {totals.argmin()} never {event} in the data, so counting says nothing of it. "
            "Give a smoothing above 0, or use fewer states."
        )
    shares: Floats = counts / totals
    return shares
