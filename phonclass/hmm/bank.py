"""A bank: one discrete HMM for each phone, as plain arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from phonclass.errors import MAX_PHONES, MAX_STATES, MAX_SYMBOLS, PhonclassError
from phonclass.timing import Floats, Ints, as_array

#: The chance of leaving a phone at each step, for models that say nothing of how they end.
DEFAULT_EXIT = 0.01
#: The most entries of the padded table of emissions: phones × largest state count × symbols.
MAX_TABLE = 2**26

Priors = Mapping[str, float] | ArrayLike


class PhoneHMM(NamedTuple):
    """One phone's model, with K states and L symbols."""

    start: Floats  #: (K,) P(X₁ = x)
    transition: Floats  #: (K, K) P(Xₜ₊₁ = z | Xₜ = x, the phone goes on): the paper's P
    emission: Floats  #: (K, L) P(Yₜ = y | Xₜ = x): the paper's Q
    exit: Floats  #: (K,) P(the phone ends after step t | Xₜ = x)

    @classmethod
    def from_hmmlearn(cls, hmm: Any) -> Self:
        try:
            tables = [hmm.startprob_, hmm.transmat_, hmm.emissionprob_]
        except AttributeError:
            raise PhonclassError("A phone's model must be a fitted CategoricalHMM.") from None
        tables.append(getattr(hmm, "exitprob_", np.full(len(tables[0]), DEFAULT_EXIT)))
        return cls(*(np.array(table, np.float64) for table in tables))


@dataclass(frozen=True, eq=False)
class Bank:
    """The models of M phones, which share their symbols but not their number of states."""

    phones: tuple[str, ...]
    hmms: tuple[PhoneHMM, ...]
    priors: Floats  #: (M,) the share of each phone among the intervals
    bigram: Floats  #: (M, M) P(the next phone | this one)
    durations: Floats  #: (M, 2) mean and standard deviation of the log of the length in steps

    def __post_init__(self) -> None:
        count = len(self.phones)
        if count == 0 or len(set(self.phones)) != count or len(self.hmms) != count:
            raise PhonclassError("A bank needs at least one phone, and one model for each.")
        for phone, hmm in zip(self.phones, self.hmms, strict=True):
            states = hmm.start.size
            name = f"The model of {phone!r}"
            _check_rows(f"{name}: its start", hmm.start, (states,))
            _check_rows(f"{name}: its transitions", hmm.transition, (states, states))
            _check_rows(f"{name}: its emissions", hmm.emission, (states, self.n_symbols))
            if hmm.exit.shape != (states,) or not ((hmm.exit >= 0) & (hmm.exit <= 1)).all():
                raise PhonclassError(f"{name} needs an exit probability for each state.")
        check_size(count, self.n_states, self.n_symbols)
        _check_rows("The priors", self.priors, (count,))
        _check_rows("The bigram", self.bigram, (count, count))
        durations = self.durations
        if durations.shape != (count, 2) or not (
            (abs(durations) < 50).all() and (durations[:, 1] > 1e-6).all()
        ):
            raise PhonclassError("Each phone's log duration needs a mean and a positive spread.")

    @classmethod
    def of(cls, hmms: Mapping[str, PhoneHMM], priors: Priors | None = None) -> Self:
        """A bank in which any phone follows any other, and durations are vague."""
        phones = tuple(hmms)
        shares = normalized_priors(priors, phones)
        vague = np.tile([-np.log(DEFAULT_EXIT), 1.0], (len(phones), 1))
        return cls(phones, tuple(hmms.values()), shares, np.tile(shares, (len(phones), 1)), vague)

    @classmethod
    def from_hmmlearn(cls, hmms: Mapping[str, Any], priors: Priors | None = None) -> Self:
        """A bank of fitted `CategoricalHMM`s, each with its own start distribution."""
        return cls.of({phone: PhoneHMM.from_hmmlearn(hmm) for phone, hmm in hmms.items()}, priors)

    @property
    def n_symbols(self) -> int:
        return int(self.hmms[0].emission.shape[-1])

    @property
    def n_states(self) -> int:
        """The number of states of the largest model."""
        return max(len(hmm.start) for hmm in self.hmms)

    def __getitem__(self, phone: str) -> PhoneHMM:
        return self.hmms[int(self.indices([phone])[0])]

    def indices(self, phones: Iterable[str]) -> Ints:
        known = {phone: index for index, phone in enumerate(self.phones)}
        wanted = list(phones)
        if unknown := [phone for phone in dict.fromkeys(wanted) if phone not in known]:
            raise PhonclassError(
                f"The model has no phone {', '.join(map(repr, unknown[:10]))}. "
                f"It has: {' '.join(self.phones).strip()}"
            )
        return np.array([known[phone] for phone in wanted], np.int64)

    def subset(self, phones: Sequence[str]) -> Self:
        """The bank of some of the phones, with the priors and the bigram renormalized."""
        keep = self.indices(phones)
        priors = normalized_priors(self.priors[keep], phones)
        bigram = self.bigram[np.ix_(keep, keep)]
        bigram[~bigram.any(axis=1)] = priors
        return replace(
            self,
            phones=tuple(phones),
            hmms=tuple(self.hmms[index] for index in keep),
            priors=priors,
            bigram=bigram / bigram.sum(axis=1, keepdims=True),
            durations=self.durations[keep],
        )

    def log_durations(self, lengths: ArrayLike, phones: Ints | slice = slice(None)) -> Floats:
        """The log-normal log density of lengths in steps, broadcast against all or some phones."""
        logs = np.log(np.asarray(lengths, np.float64))
        mean, spread = self.durations[:, 0][phones], self.durations[:, 1][phones]
        densities: Floats = -0.5 * ((logs - mean) / spread) ** 2 - logs - np.log(spread)
        return densities - 0.5 * float(np.log(2 * np.pi))


def check_size(phones: int, states: int, symbols: int) -> None:
    """Refuse a bank past the limits, before any work goes into it."""
    for what, count, limit in (
        ("phones", phones, MAX_PHONES),
        ("states for one phone", states, MAX_STATES),
        ("symbols", symbols, MAX_SYMBOLS),
        ("phones × states × symbols", phones * states * max(symbols, states), MAX_TABLE),
    ):
        if not 1 <= count <= limit:
            raise PhonclassError(f"The number of {what} must be 1 to {limit:,}, not {count:,}.")


def checked_symbols(symbols: ArrayLike, n_symbols: int) -> Ints:
    """The symbols as a flat array that a kernel can index with. A column is taken too."""
    array = as_array(symbols, "Symbols")
    if array.ndim > 2 or (array.ndim == 2 and array.shape[1] != 1):
        raise PhonclassError(f"Symbols must be a flat sequence, not of shape {array.shape}.")
    array = array.reshape(-1)
    if array.size and array.dtype.kind not in "iu":
        raise PhonclassError(f"Symbols must be integers, not {array.dtype}.")
    if array.size and (array.min() < 0 or int(array.max()) >= n_symbols):
        step = np.flatnonzero((array < 0) | (array >= n_symbols))[0]
        raise PhonclassError(
            f"Symbol {array[step]} at step {step} is out of range: "
            f"the symbols are 0 to {n_symbols - 1}."
        )
    return np.require(array, np.int64, ["C", "W"])


def normalized_priors(priors: Priors | None, phones: Sequence[str]) -> Floats:
    """Weights by name or in order, as probabilities. Without any, all phones are equal."""
    if priors is None:
        return np.ones(len(phones)) / max(len(phones), 1)
    if isinstance(priors, Mapping):
        if set(priors) != set(phones):
            odd = ", ".join(map(repr, sorted(set(priors) ^ set(phones), key=str)))
            raise PhonclassError(f"The priors must name each phone and no other; see {odd}.")
        priors = [priors[phone] for phone in phones]
    weights = as_array(priors, "The priors")
    weights = weights.astype(np.float64) if weights.dtype.kind in "fiub" else np.zeros(0)
    if weights.shape != (len(phones),) or (weights < 0).any() or not 0 < weights.sum() < np.inf:
        raise PhonclassError(
            f"The priors must be {len(phones)} finite numbers, none negative and not all zero."
        )
    return weights / float(weights.sum())


def _check_rows(name: str, table: Floats, shape: tuple[int, ...]) -> None:
    if table.shape != shape:
        raise PhonclassError(f"{name} must have the shape {shape}, not {table.shape}.")
    if not ((table >= 0).all() and (abs(table.sum(axis=-1) - 1) < 1e-5).all()):
        raise PhonclassError(f"{name} must be probabilities, with rows that sum to 1.")
