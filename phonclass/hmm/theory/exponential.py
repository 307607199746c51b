"""Markov chains and HMMs as an exponential family: p(x, s) = exp(⟨Φ(x, s), u⟩ − log Z(u)).

One backward pass turns any u into the probabilities of an ordinary chain, and gives log Z on the
way. The marginals and their covariance follow from those by linear recursions that cannot overflow.
"""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import checked_symbols
from phonclass.hmm.spans import softmax
from phonclass.hmm.theory.sampling import AnyHMM, check_count, checked_hmm
from phonclass.runtime.compiling import kernel
from phonclass.timing import Floats, Ints

#: The most parameters for which the whole Hessian is built.
MAX_HESSIAN = 2_000


class Tables(NamedTuple):
    """A number for each indicator: a parameter, a count, a marginal or a probability.

    A tied table has one position. As probabilities, each row along the last axis sums to 1.
    """

    start: Floats  #: (K,) the first state
    transition: Floats  #: (n − 1, K, K) the states at a position and the next
    emission: Floats  #: (n, K, L) the state and the symbol at a position

    def flat(self) -> Floats:
        return np.concatenate([np.ravel(table) for table in self])


@dataclass(frozen=True)
class ExponentialFamily:
    """Chains of `length` positions. Parameters and statistics are flat vectors; see `tables`.

    Args:
        n_symbols: 0 for a Markov chain, whose statistic is Ψ; more for an HMM, whose is Φ.
        tied: Whether all positions share their parameters. Tied parameters need an indicator of
            the first state, so both forms have one, although the first pair could absorb it.

    A parameter of −∞ rules out its pair. Many u give the same distribution, so compare
    `probabilities` or marginals, never parameters.

    Example:
        >>> family = ExponentialFamily(length=3, n_states=2)
        >>> round(float(np.exp(family.log_partition(np.zeros(family.size)))), 9)
        8.0
    """

    length: int
    n_states: int
    n_symbols: int = 0
    tied: bool = False

    def __post_init__(self) -> None:
        check_count("positions", self.length, 1)
        check_count("states", self.n_states, 1)
        check_count("symbols", self.n_symbols, 0)

    @property
    def size(self) -> int:
        """The number of parameters."""
        return sum(map(prod, self._shapes(self.tied)))

    def tables(self, vector: ArrayLike) -> Tables:
        """A flat vector, cut into its tables."""
        flat = np.asarray(vector, np.float64)
        if flat.shape != (self.size,) or not (flat < np.inf).all():
            raise PhonclassError(f"Give a flat vector of {self.size} numbers, none NaN or +∞.")
        shapes = self._shapes(self.tied)
        parts = np.split(flat, np.cumsum([prod(shape) for shape in shapes[:2]]))
        return Tables(*(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)))

    def statistics(self, *, states: ArrayLike, symbols: ArrayLike | None = None) -> Floats:
        """Ψ(s) or Φ(x, s) of one sequence, or their mean over the rows of (sequences, length)."""
        paths = self._checked(states, self.n_states)
        counts = self.tables(np.zeros(self.size))
        position = np.arange(self.length) * (not self.tied)
        np.add.at(counts.start, paths[:, 0], 1)
        np.add.at(counts.transition, (position[:-1], paths[:, :-1], paths[:, 1:]), 1)
        if (symbols is None) != (self.n_symbols == 0):
            raise PhonclassError("An HMM needs symbols beside its states; a Markov chain has none.")
        if symbols is not None:
            observed = self._checked(symbols, self.n_symbols)
            if observed.shape != paths.shape:
                raise PhonclassError("Give one state for each symbol.")
            np.add.at(counts.emission, (position, paths, observed), 1)
        return counts.flat() / len(paths)

    def log_partition(self, u: ArrayLike) -> float:
        """log Z(u)."""
        return self._normalize(u)[1]

    def log_likelihood(self, u: ArrayLike, statistics: ArrayLike) -> float:
        """L(u) = ⟨Φ, u⟩ − log Z(u): the mean log probability of data with these `statistics`."""
        counts = self.tables(statistics).flat()
        seen = counts != 0  # An unseen pair adds nothing, even if its parameter is −∞.
        return float(counts[seen] @ self.tables(u).flat()[seen]) - self.log_partition(u)

    def gradient(self, u: ArrayLike) -> Floats:
        """∇ log Z = E Φ: the pairwise marginals, summed over the positions if they are tied."""
        return self._gather(_marginals(self.probabilities(u))[1])

    def hessian_product(self, u: ArrayLike, vector: ArrayLike) -> Floats:
        """∇² log Z · v = Cov(Φ, ⟨Φ, v⟩), in time linear in the length."""
        direction = self.tables(vector)
        if not np.isfinite(direction.flat()).all():
            raise PhonclassError("The vector must be finite.")
        return self._gather(_covariance(self.probabilities(u), direction))

    def hessian(self, u: ArrayLike) -> Floats:
        """(size, size) ∇² log Z = Cov Φ, for small models."""
        if self.size > MAX_HESSIAN:
            raise PhonclassError(
                f"The whole Hessian is for up to {MAX_HESSIAN:,} parameters, not {self.size:,}. "
                "Use `hessian_product`."
            )
        chain = self.probabilities(u)
        axes = map(self.tables, np.eye(self.size))
        return np.array([self._gather(_covariance(chain, axis)) for axis in axes])

    def probabilities(self, u: ArrayLike) -> Tables:
        """p(s₁), p(sᵢ₊₁ | sᵢ) and p(xᵢ | sᵢ) at every position.

        Even tied parameters give transitions that change towards the end of the chain, unless they
        are normalized already. A state that cannot occur may get a uniform row.
        """
        return self._normalize(u)[0]

    def natural(self, model: Tables | AnyHMM) -> Floats:
        """The parameters of probabilities or of an HMM: their logarithms, for which Z is 1."""
        if not isinstance(model, Tables):
            hmm = checked_hmm(model)
            emission = hmm.emission if self.n_symbols else hmm.emission[:, :0]
            model = Tables(hmm.start, hmm.transition[None], emission[None])
        logs = []
        for given, shape in zip(model, self._shapes(self.tied), strict=True):
            table = np.asarray(given, np.float64)
            if self.tied and table.ndim == 3 and len(table) > 1:
                if not np.allclose(table, table[0]):
                    raise PhonclassError("Probabilities that vary by position cannot be tied.")
                table = table[:1]
            if table.shape not in (shape, (1, *shape[1:])):
                raise PhonclassError(f"A table has the shape {table.shape}, and needs {shape}.")
            if table.size and not ((table >= 0).all() and np.allclose(table.sum(axis=-1), 1)):
                raise PhonclassError("Give probabilities, with rows that sum to 1.")
            with np.errstate(divide="ignore"):
                logs.append(np.broadcast_to(np.log(table), shape))
        return Tables(*logs).flat()

    def _shapes(self, tied: bool) -> tuple[tuple[int, ...], ...]:
        moves, positions = (1, 1) if tied else (self.length - 1, self.length)
        states = self.n_states
        return (states,), (moves, states, states), (positions, states, self.n_symbols)

    def _checked(self, sequences: ArrayLike, values: int) -> Ints:
        message = f"Give one or more sequences, each of length {self.length}."
        try:
            rows = np.atleast_2d(sequences)
        except ValueError:
            raise PhonclassError(message) from None
        if rows.shape[1:] != (self.length,) or not len(rows):
            raise PhonclassError(message)
        return checked_symbols(rows.ravel(), values).reshape(rows.shape)

    def _gather(self, by_position: Tables) -> Floats:
        start, *others = by_position
        if self.tied:
            return Tables(start, *(table.sum(axis=0) for table in others)).flat()
        return by_position.flat()

    def _normalize(self, u: ArrayLike) -> tuple[Tables, float]:
        start, moves, emissions = self.tables(u)
        _, move_shape, emission_shape = self._shapes(tied=False)
        # Summing out a symbol leaves a term for its state. A Markov chain has no such term.
        nodes = np.zeros(emission_shape[:2])
        if self.n_symbols:
            nodes += np.logaddexp.reduce(emissions, axis=2)
        edges = np.broadcast_to(moves, move_shape) + nodes[1:, None]
        futures, shifts = np.zeros_like(nodes), np.zeros(len(edges))
        _backward(edges, futures, shifts)
        first = start + nodes[0] + futures[0]
        log_z = float(np.logaddexp.reduce(first) + shifts.sum())
        if not np.isfinite(log_z):
            raise PhonclassError("These parameters rule out every sequence.")
        emission = np.broadcast_to(_rows(emissions), emission_shape)
        return Tables(_rows(first), _rows(edges + futures[1:, None]), emission), log_z


def fit_positional(
    symbols: ArrayLike | None,
    states: ArrayLike,
    *,
    n_states: int,
    n_symbols: int = 0,
    smoothing: float = 0.0,
) -> Tables:
    """The most likely probabilities for each position, from (sequences, length) arrays.

    Its marginals are the empirical ones, unless `smoothing` is added to every count. Without that,
    an unseen pair gets probability 0 (a natural parameter of −∞), and a state that is unseen at a
    position gets uniform rows, which nothing reaches. For a Markov chain, `symbols` is None.
    `fit_supervised` is the same estimator for tied parameters.
    """
    try:
        sequences, length = np.shape(states)
    except ValueError:
        raise PhonclassError("Give the states as an array of shape (sequences, length).") from None
    if not 0 <= smoothing < np.inf:
        raise PhonclassError(f"The smoothing must be 0 or more, not {smoothing}.")
    family = ExponentialFamily(length, n_states, n_symbols)
    counts = sequences * family.statistics(states=states, symbols=symbols) + smoothing
    with np.errstate(divide="ignore"):
        return Tables(*map(_rows, family.tables(np.log(counts))))


def _rows(logs: Floats) -> Floats:
    """Rows of probabilities from their unnormalized logarithms. A row of −∞ becomes uniform."""
    return softmax(np.where(np.isneginf(logs).all(axis=-1, keepdims=True), 0.0, logs))


def _marginals(chain: Tables) -> tuple[Floats, Tables]:
    """p(sᵢ), and the marginals of the pairs."""
    states = _recur(chain.start, chain.transition, np.zeros(chain.transition.shape[:2]))
    pairs = states[:-1, :, None] * chain.transition
    return states, Tables(chain.start, pairs, states[:, :, None] * chain.emission)


def _covariance(chain: Tables, v: Tables) -> Tables:
    """E[Φ (f − E f)] for f = ⟨Φ, v⟩. Given a state, f's past and future are independent."""
    states, marginals = _marginals(chain)
    emitted = (chain.emission * v.emission).sum(axis=2)
    first, terms = v.start + emitted[0], v.transition + emitted[1:, None]
    # Each term is centred by itself, so that no sum grows with the length.
    first -= chain.start @ first
    terms -= (marginals.transition * terms).sum(axis=(1, 2), keepdims=True)
    # past[i, k] is E[the terms up to i; sᵢ = k], and future[i, k] is E[the later ones | sᵢ = k].
    past = _recur(chain.start * first, chain.transition, (marginals.transition * terms).sum(axis=1))
    onward = (chain.transition * terms).sum(axis=2)
    future = _recur(np.zeros_like(first), chain.transition[::-1].mT, onward[::-1])[::-1]
    by_state = past + states * future
    return Tables(
        by_state[0],
        past[:-1, :, None] * chain.transition + marginals.transition * (terms + future[1:, None]),
        by_state[..., None] * chain.emission
        + marginals.emission * (v.emission - emitted[..., None]),
    )


def _recur(first: Floats, matrices: Floats, offsets: Floats) -> Floats:
    """The rows x₀ = first and xᵢ₊₁ = xᵢ · matrices[i] + offsets[i]."""
    rows = np.ascontiguousarray(np.vstack([first, offsets]))
    _accumulate(np.ascontiguousarray(matrices), rows)
    return rows


@kernel
def _accumulate(matrices: Floats, rows: Floats) -> None:
    for i in range(len(matrices)):
        for k in range(rows.shape[1]):
            for after in range(rows.shape[1]):
                rows[i + 1, after] += rows[i, k] * matrices[i, k, after]


@kernel
def _backward(edges: Floats, futures: Floats, shifts: Floats) -> None:
    """The log weight of all that can follow each state, less a shift that keeps the best at 0."""
    states = futures.shape[1]
    for i in range(len(edges) - 1, -1, -1):
        shifts[i] = -np.inf
        for k in range(states):
            total = -np.inf
            for after in range(states):
                total = np.logaddexp(total, edges[i, k, after] + futures[i + 1, after])
            futures[i, k] = total
            shifts[i] = max(shifts[i], total)
        if shifts[i] == -np.inf:
            return
        for k in range(states):
            futures[i, k] -= shifts[i]
