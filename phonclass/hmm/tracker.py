"""Each phone's posterior at every step, online and in constant memory."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from phonclass.errors import PhonclassError, check_choice, check_numbers
from phonclass.hmm import forward, switching
from phonclass.hmm.bank import Bank, PhoneHMM, Priors, checked_symbols, normalized_priors
from phonclass.hmm.packing import emission_table, flatten, pack
from phonclass.runtime.lanes import LANES, aligned_zeros
from phonclass.settings import Engine, Mode
from phonclass.timing import Floats, Ints, as_array

PAPER_FLOOR = 1e-3
MAX_LAG = 10_000
_BLOCK = 4096


class Tracker:
    """Kehagias's recursive MAP classification (1996, equations 22 to 27) over a bank.

    Args:
        bank: The phones' models.
        floor: The least posterior ε. Above 0 it implies the mode "floor".
        priors: Weights by name or in the bank's order; equal unless given.
        mode: "fixed" for one source throughout, "floor" for the same with posteriors kept at ε or
            more, "switching" for phones that follow each other by the bank's bigram.
        engine: "hmmlearn" runs the forward pass of the first two modes through hmmlearn.
        lag: In the switching mode, how many later steps each posterior waits for.
        scale: A power for the likelihoods. Below 1 it allows for steps that repeat evidence.

    Example:
        >>> one = np.ones((1, 1))
        >>> coin = lambda heads: PhoneHMM(one[0], one, np.array([[heads, 1 - heads]]), one[0] / 9)
        >>> Tracker(Bank.of({"fair": coin(0.5), "bent": coin(0.75)})).update([0, 1]).round(3)
        array([[0.4  , 0.6  ],
               [0.571, 0.429]])
    """

    def __init__(
        self,
        bank: Bank,
        floor: float | None = None,
        *,
        priors: Priors | None = None,
        mode: Mode | None = None,
        engine: Engine = "compiled",
        lag: int = 0,
        scale: float = 1.0,
    ) -> None:
        check_numbers(floor=floor, lag=lag, scale=scale)
        self.bank, self.engine, self.lag, self.scale = bank, engine, int(lag), scale
        self.mode: Mode = mode or ("floor" if floor else "fixed")
        self.floor = float(PAPER_FLOOR * (self.mode == "floor") if floor is None else floor)
        self.priors = normalized_priors(priors, bank.phones)
        self._check_settings()
        joined = self.mode == "switching"
        self._whole = pack(bank, ending=joined)
        self._two_stages = engine == "hmmlearn"
        self._packed = pack(_stateless(bank)) if self._two_stages else self._whole
        self._table = emission_table(bank, scale)
        self._log_peaks = _divide_by_peaks(self._table)
        least = min(hmm.emission.min() for hmm in bank.hmms) ** scale
        self._burst = forward.burst_for(self._packed, least)
        if lag:
            self._reverse = pack(bank, ending=True, backward=True)
            self._backward = forward.begin(self._reverse)
        with np.errstate(divide="ignore"):
            self._log_priors = np.log(self.priors)
        self.reset()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        """A copy's arrays lack the spare room that the kernels use, so they are made afresh."""
        options = {name: saved[name] for name in ("priors", "mode", "engine", "lag", "scale")}
        Tracker.__init__(self, saved["bank"], saved["floor"], **options)
        for name in ("steps", "_latest", "_log_offset", "_predicted", "_waiting"):
            setattr(self, name, saved[name])
        self._filtered = aligned_zeros(*saved["_filtered"].shape)
        pairs = zip(
            (*self._state, self._filtered), (*saved["_state"], saved["_filtered"]), strict=True
        )
        for own, other in pairs:
            own[:] = other

    @property
    def phones(self) -> tuple[str, ...]:
        return self.bank.phones

    def reset(self) -> None:
        """Go back to the priors, to start on another sequence."""
        self.steps = 0
        self._state = forward.begin(self._packed)
        self._latest = self.priors
        self._log_offset = 0.0
        self._predicted = self._whole.start
        self._waiting = self._filtered = aligned_zeros(0, len(self._packed.start))
        if self.mode == "switching":
            weighed = zip(self.priors, self.bank.hmms, strict=True)
            self._state.predicted[:] = flatten([p * hmm.start[:, None] for p, hmm in weighed])[0]
        else:
            self._state.weight[: len(self.priors)] = self.priors

    def update(self, symbols: ArrayLike) -> Floats:
        """Take more symbols, and give the posteriors after each: (steps, phones).

        With a lag, the last rows come with later calls and with `flush`. After an error, the
        tracker stands where it stood before the call.
        """
        rows = checked_symbols(symbols, self.bank.n_symbols)
        return self._run(self._table, self._log_peaks, rows)

    def update_densities(self, densities: Mapping[str, ArrayLike] | Sequence[ArrayLike]) -> Floats:
        """As `update`, for continuous observations: each phone's (steps, states) densities."""
        if isinstance(densities, Mapping):
            densities = [densities.get(phone, []) for phone in self.phones]
        tables = [as_array(table, "Densities").astype(np.float64).T for table in densities]
        steps = tables[0].shape[1:] if tables else ()
        shapes = [(len(hmm.start), *steps) for hmm in self.bank.hmms]
        if len(steps) != 1 or [table.shape for table in tables] != shapes:
            raise PhonclassError("Give each phone an array of densities of shape (steps, states).")
        table = flatten(tables)
        if not (np.isfinite(table).all() and (table >= 0).all()):
            raise PhonclassError("Densities must be finite and not negative.")
        table **= self.scale
        return self._run(table, _divide_by_peaks(table), np.arange(len(table)))

    def flush(self) -> Floats:
        """At the end of a sequence, the rows that the lag has held back."""
        return self._smooth(len(self._waiting))

    def pruned(self, least: float) -> "Tracker":
        """A tracker that goes on from here with the phones whose posterior is `least` or more.

        The best phone always stays. Those that are dropped cannot come back.
        """
        if self.mode == "switching":
            raise PhonclassError("In the switching mode any phone may come next: none can go.")
        if not 0 <= least <= 1:
            raise PhonclassError(f"The least posterior must be 0 to 1, not {least}.")
        keep = np.flatnonzero(self._latest >= min(least, self._latest.max()))
        new = Tracker(
            self.bank.subset([self.phones[index] for index in keep]),
            self.floor,
            priors=self.priors[keep],
            mode=self.mode,
            engine=self.engine,
            scale=self.scale,
        )
        predicted = self._predicted if self._two_stages else self._state.predicted
        kept = [predicted[at :: self._whole.stride][: new._whole.states, None] for at in keep]
        new._predicted = flatten([each / (each.sum() or 1) for each in kept])[0]
        if not new._two_stages:
            new._state.predicted[:] = new._predicted
        new._latest = self._latest[keep] / self._latest[keep].sum()
        new._state.log_scale[: len(keep)] = self.log_likelihoods[keep]
        new._state.weight[: len(keep)] = new._latest
        new.steps = self.steps
        return new

    @property
    def posteriors(self) -> Floats:
        """(phones,) the posteriors given every step so far."""
        return self._latest.copy()

    @property
    def best(self) -> str:
        """The MAP estimate: equation 27."""
        return self.phones[self._latest.argmax()]

    @property
    def log_posteriors(self) -> Floats:
        """(phones,) their logarithms, which in the fixed mode stay exact far below 1e-308."""
        if self.mode != "fixed":
            with np.errstate(divide="ignore"):
                return np.log(self._latest)
        joint = self._log_priors + self.log_likelihoods
        return joint - float(np.logaddexp.reduce(joint))

    @property
    def log_likelihoods(self) -> Floats:
        """(phones,) log P(steps so far | phone); when switching, log P(steps so far, phone now)."""
        state, count = self._state, len(self.phones)
        if self.mode == "switching":
            return float(state.log_scale[0]) + self._log_offset + self.log_posteriors
        with np.errstate(divide="ignore"):
            return state.log_scale[:count] + np.log(state.mass[:count]) + self._log_offset

    def _run(self, table: Floats, log_peaks: Floats, rows: Ints) -> Floats:
        state = [array.copy() for array in self._state]
        attributes = dict(vars(self))
        self._log_offset += float(log_peaks[rows].sum())
        try:
            if not (self.lag or self._two_stages):
                return self._filter(table, rows, self._filtered)
            step = self._filter_with_lag if self.lag else self._filter_by_hmmlearn
            blocks = [step(table, rows[at : at + _BLOCK]) for at in range(0, len(rows), _BLOCK)]
            return np.concatenate([np.empty((0, len(self.phones))), *blocks])
        except PhonclassError:
            vars(self).update(attributes)
            for array, saved in zip(self._state, state, strict=True):
                array[:] = saved
            raise

    def _filter(self, table: Floats, rows: Ints, filtered: Floats) -> Floats:
        out = _flat_posteriors(len(rows), len(self.phones))
        if self.mode == "switching":
            done = switching.switch(self._packed, self._state, table, rows, out, filtered)
        else:
            burst = self._burst if table is self._table else 1
            done = forward.track(
                self._packed, self._state, table, rows, self._log_priors, self.floor, burst, out
            )
        if done < len(rows):
            raise PhonclassError(
                f"Every phone's model rules out the sequence at step {self.steps + done}. "
                "Train with smoothing, so that no probability is zero."
            )
        posteriors = out.reshape(len(rows), len(self.phones))
        self.steps += len(rows)
        if len(rows):
            self._latest = posteriors[-1].copy()
        return posteriors

    def _filter_by_hmmlearn(self, table: Floats, rows: Ints) -> Floats:
        """hmmlearn gives equation 25, which then serves as the likelihoods of one-state models."""
        from phonclass.hmm.hmmlearn_bridge import predictive_probabilities

        stride, columns, starts = self._whole.stride, [], []
        for phone, hmm in enumerate(self.bank.hmms):
            own = slice(phone, phone + stride * len(hmm.start), stride)
            column, start = predictive_probabilities(
                self._predicted[own].copy(), hmm.transition, table[rows, own]
            )
            columns.append(column[None])
            starts.append(start[:, None])
        self._predicted = flatten(starts)[0]
        return self._filter(flatten(columns), np.arange(len(rows)), self._filtered)

    def _filter_with_lag(self, table: Floats, rows: Ints) -> Floats:
        held = len(self._waiting)
        filtered = aligned_zeros(held + len(rows), table.shape[1])
        filtered[:held] = self._filtered
        self._filter(table, rows, filtered[held:])
        self._filtered, self._waiting = filtered, np.concatenate([self._waiting, table[rows]])
        return self._smooth(max(len(filtered) - self.lag, 0))

    def _smooth(self, count: int) -> Floats:
        out = _flat_posteriors(count, len(self.phones))
        if count:
            switching.smooth(
                self._reverse, self._backward, self._waiting, self._filtered, self.lag, out
            )
        self._waiting, self._filtered = self._waiting[count:], self._filtered[count:]
        return out.reshape(count, len(self.phones))

    def _check_settings(self) -> None:
        check_choice("mode", self.mode, get_args(Mode))
        check_choice("engine", self.engine, get_args(Engine))
        if not 0 <= self.floor * len(self.phones) < 1:
            raise PhonclassError(
                f"The floor must be at least 0 and below 1/{len(self.phones)}, "
                f"one over the number of phones; it is {self.floor}."
            )
        if self.floor and self.mode != "floor":
            raise PhonclassError(f"A floor belongs to the mode 'floor', not to {self.mode!r}.")
        if self.mode == "switching" and self.engine != "compiled":
            raise PhonclassError("Only the compiled engine has the switching mode.")
        if not 0 <= self.lag <= MAX_LAG:
            raise PhonclassError(f"The lag must be 0 to {MAX_LAG:,} steps, not {self.lag:,}.")
        if self.lag and self.mode != "switching":
            raise PhonclassError(f"A lag belongs to the mode 'switching', not to {self.mode!r}.")
        if not 0 < self.scale < np.inf:
            raise PhonclassError(f"The scale must be positive, not {self.scale}.")


def _divide_by_peaks(table: Floats) -> Floats:
    """So that α shrinks slowly, and is seldom rescaled. Gives the log of each row's peak."""
    peaks = table.max(axis=1, keepdims=True)
    peaks[peaks == 0] = 1
    table /= peaks
    logs: Floats = np.log(peaks[:, 0])
    return logs


def _flat_posteriors(steps: int, phones: int) -> Floats:
    # The kernels store whole vectors, so the last step needs room behind it.
    return np.empty(steps * phones + LANES)[: steps * phones]


def _stateless(bank: Bank) -> Bank:
    one = np.ones((1, 1))
    return Bank.of(dict.fromkeys(bank.phones, PhoneHMM(one[0], one, one, one[0])))
