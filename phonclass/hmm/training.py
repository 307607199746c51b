"""Fit a bank to labelled sequences of symbols."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from phonclass.hmm.bank import Bank, PhoneHMM, check_size
from phonclass.hmm.hmmlearn_bridge import Convergence, DiscreteHMM
from phonclass.hmm.supervised import equal_parts, fit_supervised
from phonclass.settings import Engine, Method, Topology
from phonclass.timing import Floats, Ints

_TOLERANCE_PER_STEP = 1e-5
#: More data than this barely changes a phone's model, so a random sample of that size is used.
_STEPS_PER_PARAMETER = 200
_LEAST_SPREAD = 0.1
_DURATION_PSEUDO_TOKENS = 3


@dataclass(frozen=True)
class HMMSettings:
    """How each phone's model is fitted. `Settings` has the meanings and the defaults."""

    topology: Topology
    method: Method
    smoothing: float
    iterations: int
    restarts: int
    engine: Engine
    seed: int


def fit_bank(
    sequences: Mapping[str, Sequence[Ints]],
    states: Mapping[str, int],
    n_symbols: int,
    settings: HMMSettings,
    *,
    neighbours: Sequence[tuple[str, str]] = (),
    emission_smoothing: Mapping[str, Floats] | None = None,
    on_phone: Callable[[], None] = lambda: None,
) -> tuple[Bank, dict[str, Convergence]]:
    """A bank, and how Baum–Welch ended for each phone that it ran on.

    Args:
        sequences: The symbols of each interval of each phone.
        states: Each phone's number of states.
        neighbours: The pairs of phones that followed each other, for the bigram.
        emission_smoothing: Each phone's pseudo-counts, of shape (states, symbols).
    """
    phones = tuple(sequences)
    check_size(len(phones), max(states.values()), n_symbols)
    hmms, convergence = [], {}
    for phone in phones:
        extra = None if emission_smoothing is None else emission_smoothing[phone]
        hmm = _fit_phone(phone, sequences[phone], states[phone], n_symbols, settings, extra)
        hmms.append(PhoneHMM.from_hmmlearn(hmm))
        if settings.method == "baum-welch":
            convergence[phone] = hmm.convergence_
        on_phone()
    lengths = [np.array([len(each) for each in sequences[phone]]) for phone in phones]
    tokens = np.array([len(each) for each in lengths], np.float64)
    priors = tokens / tokens.sum()
    bigram = _bigram(phones, neighbours, priors)
    return Bank(phones, tuple(hmms), priors, bigram, _durations(lengths)), convergence


def _fit_phone(
    phone: str,
    sequences: Sequence[Ints],
    states: int,
    n_symbols: int,
    settings: HMMSettings,
    emission_smoothing: Floats | None,
) -> DiscreteHMM:
    seed = crc32(f"{settings.seed} {phone}".encode())  # By name: other phones play no part.
    sequences = _enough(sequences, _STEPS_PER_PARAMETER * states * (states + n_symbols), seed)
    symbols, lengths = np.concatenate(sequences), np.array([len(each) for each in sequences])
    from_counts = settings.topology == "left-to-right" or settings.method == "supervised"
    if from_counts:
        hmm = fit_supervised(
            symbols,
            equal_parts(lengths, states),
            lengths,
            n_states=states,
            n_symbols=n_symbols,
            smoothing=settings.smoothing,
            emission_smoothing=emission_smoothing,
            topology=settings.topology,
        )
        if settings.method == "supervised":
            return hmm
    else:
        extra = settings.smoothing if emission_smoothing is None else emission_smoothing
        hmm = DiscreteHMM(
            states,
            transmat_prior=1 + settings.smoothing,
            emissionprob_prior=1 + extra,
            n_features=n_symbols,
            params="te",
            n_restarts=settings.restarts,
            random_state=seed,
        )
    tolerance = max(hmm.tol, _TOLERANCE_PER_STEP * len(symbols))
    hmm.set_params(n_iter=settings.iterations, tol=tolerance, engine=settings.engine)
    hmm.fit(symbols, lengths)
    if not from_counts:
        # The paper is uniform one transition before the first symbol (equation 23).
        hmm.startprob_ = hmm.transmat_.mean(axis=0)
    return hmm


def _enough(sequences: Sequence[Ints], steps: int, seed: int) -> Sequence[Ints]:
    order = np.random.default_rng(seed).permutation(len(sequences))
    totals = np.cumsum([len(sequences[index]) for index in order])
    kept = order[: max(int(np.searchsorted(totals, steps)) + 1, 100)]
    return [sequences[index] for index in np.sort(kept)]


def _bigram(phones: Sequence[str], pairs: Sequence[tuple[str, str]], priors: Floats) -> Floats:
    """Witten–Bell: a phone backs off to the priors as often as it met a new successor."""
    index = {phone: number for number, phone in enumerate(phones)}
    cells = np.array([index[a] * len(phones) + index[b] for a, b in pairs], np.int64)
    counts = np.bincount(cells, minlength=len(phones) ** 2).reshape(len(phones), -1)
    smoothed = counts + (1 + np.count_nonzero(counts, axis=1, keepdims=True)) * priors
    bigram: Floats = smoothed / smoothed.sum(axis=1, keepdims=True)
    return bigram


def _durations(lengths: Sequence[Ints]) -> Floats:
    """Each phone's log-normal, drawn towards that of all phones when it has few tokens."""
    logs = [np.log(each) for each in lengths]
    pooled, weight = np.concatenate(logs), _DURATION_PSEUDO_TOKENS
    durations = []
    for own in logs:
        mean = (own.sum() + pooled.mean()) / (len(own) + 1)
        variance = (((own - mean) ** 2).sum() + weight * pooled.var()) / (len(own) + weight)
        durations.append((mean, max(np.sqrt(variance), _LEAST_SPREAD)))
    return np.array(durations)
