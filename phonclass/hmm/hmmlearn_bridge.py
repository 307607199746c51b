"""`DiscreteHMM`, and everything else that leans on hmmlearn's private names."""

from typing import Any, NamedTuple, Self, get_args

import numpy as np
from hmmlearn import _hmmc
from hmmlearn.base import ConvergenceMonitor
from hmmlearn.hmm import CategoricalHMM
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from phonclass.errors import MAX_SYMBOLS, PhonclassError, check_choice
from phonclass.hmm.bank import check_size, checked_symbols
from phonclass.hmm.expectation import Batch, Counts
from phonclass.settings import Engine, Topology
from phonclass.timing import Floats, Ints

#: hmmlearn's priors are pseudo-counts plus 1.
DEFAULT_PRIOR = 1.03
_TABLES = {"s": "startprob", "t": "transmat", "e": "emissionprob"}


class Convergence(NamedTuple):
    """How Baum–Welch ended."""

    iterations: int
    converged: bool  #: the objective stopped rising; false if the iteration cap came first
    objective: float  #: the log-likelihood plus the log prior, before the last update


class _Monitor(ConvergenceMonitor):  # type: ignore[misc]
    """Says "converged" only of a finite objective that has levelled off."""

    @property
    def converged(self) -> bool:
        if len(self.history) < 2:
            return False
        rounding = 1e-9 * (1 + abs(self.history[-1]))
        return bool(-rounding <= self.history[-1] - self.history[-2] < self.tol)

    def report(self, log_prob: float) -> None:
        if self.verbose:
            super().report(log_prob)
        else:  # hmmlearn takes the rounding of a long sum for a drop, and logs it.
            self.history.append(log_prob)
            self.iter += 1


class DiscreteHMM(CategoricalHMM):  # type: ignore[misc]
    """hmmlearn's `CategoricalHMM`, with a compiled E-step and safer defaults.

    The priors default to a pseudo-count of 0.03, which keeps every probability positive, and
    convergence is judged on the objective that EM raises: the likelihood times the priors.

    Args:
        topology: "left-to-right" never returns to an earlier state.
        n_restarts: How many random starts to try. The best objective wins.
        engine: "hmmlearn" uses hmmlearn's own E-step, with the same results.

    The other arguments are those of `CategoricalHMM`.

    Attributes:
        convergence_: How the winning run ended.
        exitprob_: For each state, the chance that a sequence ends there.
    """

    startprob_: Floats
    transmat_: Floats
    emissionprob_: Floats

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: float | Floats = DEFAULT_PRIOR,
        transmat_prior: float | Floats = DEFAULT_PRIOR,
        *,
        emissionprob_prior: float | Floats = DEFAULT_PRIOR,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: int | np.random.RandomState | None = 0,
        n_iter: int = 50,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "scaling",
        topology: Topology = "ergodic",
        n_restarts: int = 1,
        engine: Engine = "compiled",
    ) -> None:
        super().__init__(
            n_components,
            startprob_prior,
            transmat_prior,
            emissionprob_prior=emissionprob_prior,
            algorithm=algorithm,
            random_state=random_state,
            n_iter=n_iter,
            tol=tol,
            verbose=verbose,
            params=params,
            init_params=init_params,
            implementation=implementation,
        )
        self.n_features = n_features
        self.topology, self.n_restarts, self.engine = topology, n_restarts, engine

    def fit(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Self:
        """Run Baum–Welch on the symbols `X`, which are sequences of `lengths` laid end to end."""
        symbols, sizes = checked_sequences(X, lengths, self.n_features or MAX_SYMBOLS)
        self.n_features = self.n_features or int(symbols.max()) + 1
        check_size(1, self.n_components, self.n_features)
        check_choice("topology", self.topology, get_args(Topology))
        check_choice("engine", self.engine, get_args(Engine))
        if self.n_iter < 1 or self.n_restarts < 1:
            raise PhonclassError("Training needs at least one iteration and one start.")
        given = {
            f"{name}_": np.array(getattr(self, f"{name}_"), np.float64)
            for code, name in _TABLES.items()
            if code not in self.init_params and hasattr(self, f"{name}_")
        }
        random = check_random_state(self.random_state)
        self._batch = Batch(symbols, sizes, self.n_components)
        runs = []
        try:
            for _ in range(1 if len(given) == len(_TABLES) else self.n_restarts):
                self.__dict__.update(self._random_start(random, self.n_features) | given)
                self.monitor_ = monitor = _Monitor(self.tol, self.n_iter, self.verbose)
                super().fit(symbols[:, None], sizes)
                ending = Convergence(monitor.iter, monitor.converged, float(monitor.history[-1]))
                self.convergence_ = ending
                runs.append((ending.objective, dict(vars(self))))
            self.__dict__.update(max(runs, key=lambda run: run[0])[1])
            self.exitprob_ = exit_probabilities(self._expect()[0])
        finally:
            del self._batch
        return self

    def _random_start(self, random: np.random.RandomState, symbols: int) -> dict[str, Floats]:
        states = self.n_components
        moves = random.uniform(0.5, 1.5, (states, states)) * allowed_moves(self.topology, states)
        return {
            "startprob_": np.full(states, 1 / states),
            "transmat_": moves / moves.sum(axis=1, keepdims=True),
            "emissionprob_": random.dirichlet(np.ones(symbols), states),
        }

    def _init(self, X: Ints, lengths: Ints) -> None:
        """`fit` has set the start: hmmlearn's would undo the topology and replace the seed."""

    def _expect(self) -> tuple[Counts, float]:
        counts, score = self._batch.expect(self.startprob_, self.transmat_, self.emissionprob_)
        if not np.isfinite(score):
            raise PhonclassError(
                "The model rules out a training sequence. Start from positive probabilities, "
                "and keep the priors above 1."
            )
        return counts, score

    def _do_estep(self, X: Ints, lengths: Ints) -> Any:
        if self.engine == "hmmlearn":
            return super()._do_estep(X, lengths)
        counts, score = self._expect()
        return {"start": counts.start, "trans": counts.transition, "obs": counts.emission}, score

    def _do_mstep(self, stats: dict[str, Floats]) -> None:
        before = self.transmat_, self.emissionprob_
        super()._do_mstep(stats)
        # Without smoothing, a state that is never visited would be left with a row of zeros.
        for old, new in zip(before, (self.transmat_, self.emissionprob_), strict=True):
            if not (visited := new.any(axis=1)).all():
                new[~visited] = old[~visited]

    def _compute_lower_bound(self, log_likelihood: float) -> float:
        for code, name in _TABLES.items():
            if code in self.params:
                table = getattr(self, f"{name}_")
                logs = np.log(np.where(table > 0, table, 1))
                log_likelihood += float((logs * (getattr(self, f"{name}_prior") - 1)).sum())
        return log_likelihood


def allowed_moves(topology: Topology, states: int) -> Floats:
    """1 where the topology lets one state follow another. Skips keep short intervals possible."""
    moves = np.ones((states, states))
    return np.triu(moves) if topology == "left-to-right" else moves


def exit_probabilities(counts: Counts) -> Floats:
    """The share of each state's steps that end a sequence, kept clear of 0 and 1."""
    visits = counts.end + counts.transition.sum(axis=1)
    overall = (counts.end.sum() + 0.5) / (visits.sum() + 1)
    exits: Floats = (counts.end + overall) / (visits + 1)
    return exits


def checked_sequences(X: ArrayLike, lengths: ArrayLike | None, n_symbols: int) -> tuple[Ints, Ints]:
    symbols = checked_symbols(X, n_symbols)
    sizes = np.array([len(symbols)] if lengths is None else lengths, np.int64).reshape(-1)
    if not len(symbols) or sizes.sum() != len(symbols) or sizes.min() < 1:
        raise PhonclassError(
            "Training needs sequences of at least one symbol, whose lengths add up to the "
            f"number of symbols ({len(symbols)})."
        )
    return symbols, sizes


def predictive_probabilities(
    start: Floats, transition: Floats, likelihoods: Floats
) -> tuple[Floats, Floats]:
    """Equation 25 at each step, by hmmlearn's forward pass, and the start for the steps to come."""
    try:
        _, alpha, reciprocals = _hmmc.forward_scaling(start, transition, likelihoods.copy())
    except ValueError:  # The model rules out some step. Find it by halving.
        half = len(likelihoods) // 2
        if half == 0 or not start.any():
            return np.zeros(len(likelihoods)), np.zeros_like(start)
        early, start = predictive_probabilities(start, transition, likelihoods[:half])
        late, start = predictive_probabilities(start, transition, likelihoods[half:])
        return np.concatenate([early, late]), start
    return 1 / reciprocals, alpha[-1] @ transition
