"""How unlike its training audio a recording sounds to a bank, judged from the symbols alone.

Noise and echoes make symbols *vague*: each could come from many phones. A strange voice, or labels
that are cut in another way, make them *misfit*: they speak against the phone that was answered.
Both are averaged over the speech of a few seconds, since one recording can hold several kinds.
"""

from typing import NamedTuple

import numpy as np

from phonclass.errors import warn
from phonclass.hmm.bank import Bank
from phonclass.runtime.compiling import kernel
from phonclass.timing import Floats, Ints

#: Averages reach about so many steps, and start as if so many usual steps had been heard.
_MEMORY, _USUAL_STEPS = 400, 30
#: In nats: how much a step of familiar speech speaks against its answer, and the most that one can.
_USUAL_MISFIT, _WORST_MISFIT = 0.3, 9.0
#: How fast the log power of the posteriors falls with misfit past its limit, and how far.
_FALL, _LEAST_POWER = 5.0, 0.28
#: A recording is far from the training audio if its speech has a mean power below this. A tracker
#: picks its own answers, which fit better, so less flattening means as much there.
_FAR_POWER, FAR_TRACKING_POWER = 0.45, 0.65
_LEAST_SPEECH = 100


class Trust(NamedTuple):
    """How the power of one kind of posterior follows the audio. The defaults leave it alone."""

    vagueness: float = 0.0  #: the slope of its logarithm
    #: The most that nearly all held-out data had, and how that grew with vagueness.
    misfit: float = 100.0
    vague_misfit: float = 0.0

    def powers(self, vagueness: Floats, misfits: Floats) -> Floats:
        powers: Floats = np.exp(self.vagueness * vagueness) * self.flattening(vagueness, misfits)
        return powers

    def flattening(self, vagueness: Floats, misfits: Floats) -> Floats:
        room = self.misfit + self.vague_misfit * vagueness - misfits
        powers: Floats = np.exp(_FALL * room.clip(max=0))
        return powers.clip(_LEAST_POWER)


class Average:
    """A running weighted mean, in which `usual` stands in until enough has been heard."""

    def __init__(self, usual: float) -> None:
        self._usual, self._sums = usual, np.zeros(2)

    def so_far(self, values: Floats, weights: Floats) -> Floats:
        return self._mean(_fading_sums(values, weights, self._sums))

    def around(self, values: Floats, weights: Floats) -> Floats:
        """Of a whole recording, both ways from each step."""
        later = _fading_sums(values[::-1].copy(), weights[::-1].copy(), np.zeros(2))
        return self._mean(_fading_sums(values, weights, np.zeros(2)) + later[::-1])

    def _mean(self, sums: Floats) -> Floats:
        return (sums[:, 0] + _USUAL_STEPS * self._usual) / (sums[:, 1] + _USUAL_STEPS)


def _fading_sums(values: Floats, weights: Floats, sums: Floats) -> Floats:
    """(steps, 2) of the weighted values and of the weights. They go on from `sums`."""
    _accumulate(values, weights, sums, out := np.empty((len(values), 2)))
    return out


@kernel
def _accumulate(values: Floats, weights: Floats, sums: Floats, out: Floats) -> None:
    for step in range(len(values)):
        out[step, 0] = sums[0] = sums[0] * (1 - 1 / _MEMORY) + weights[step] * values[step]
        out[step, 1] = sums[1] = sums[1] * (1 - 1 / _MEMORY) + weights[step]


def middles(spans: Ints) -> Ints:
    return (spans[:, 0] + spans[:, 1]) // 2


class SymbolFacts:
    """What each symbol says by itself. Vagueness counts from its mean, and up to `vaguest`."""

    def __init__(self, bank: Bank, pause: int | None, vaguest: float) -> None:
        shares = bank.priors * np.exp(bank.durations[:, 0])
        joint = np.array([hmm.emission.mean(axis=0) for hmm in bank.hmms]).T * shares + 1e-30
        posteriors = joint / joint.sum(axis=1, keepdims=True)
        logs = np.log(posteriors)
        #: The chance that it is not the pause.
        self.speech: Floats = np.ones(len(logs)) if pause is None else 1 - posteriors[:, pause]
        entropies = -(posteriors * logs).sum(axis=1)
        usual = np.average(entropies, weights=joint.sum(axis=1) * self.speech + 1e-30)
        self.entropies: Floats = entropies - usual
        self.against: Floats = (logs.max(axis=1, keepdims=True) - logs).clip(max=_WORST_MISFIT)
        self.vaguest = vaguest

    def vagueness(self, symbols: Ints, spans: Ints) -> Floats:
        """Around each span."""
        means = Average(0).around(self.entropies[symbols], self.speech[symbols])
        return means[middles(spans)].clip(max=self.vaguest)

    def misfits(self, symbols: Ints, spans: Ints, answers: Ints) -> Floats:
        """Around each span. A long one counts no more than a short one, and a pause not at all."""
        lengths = spans[:, 1] - spans[:, 0]
        own = np.repeat(np.arange(len(spans)), lengths)
        steps = np.arange(len(own)) + (spans[:, 0] - np.cumsum(lengths) + lengths)[own]
        values, weights = np.zeros((2, len(symbols)))
        values[steps] = self.against[symbols[steps], answers[own]]
        weights[steps] = self.speech[symbols[steps]] * (8 / lengths[own]).clip(max=2)
        return Average(_USUAL_MISFIT).around(values, weights)[middles(spans)]

    def speech_in(self, symbols: Ints, spans: Ints) -> Floats:
        """For each span, 1 if a few of its steps are speech, and 0 if none is."""
        sums = np.append(0, np.cumsum((2 * self.speech[symbols] - 1).clip(0) ** 2))
        enough = (spans[:, 1] - spans[:, 0]).clip(max=8) / 4
        shares: Floats = ((sums[spans[:, 1]] - sums[spans[:, 0]]) / enough).clip(0, 1)
        return shares

    def is_far(
        self, vagueness: Floats, flattening: Floats, speech: Floats, least: float = _FAR_POWER
    ) -> bool:
        """From the values at some places, and how many steps of speech each stands for."""
        if speech.sum() < _LEAST_SPEECH:
            return False
        return bool(
            np.average(flattening, weights=speech) < least
            or np.average(vagueness >= self.vaguest, weights=speech) > 0.5
        )


class LiveFamiliarity:
    """The same for a tracker's rows, from the past alone."""

    def __init__(self, facts: SymbolFacts) -> None:
        self.facts, self._vagueness, self._misfit = facts, Average(0), Average(_USUAL_MISFIT)

    def __call__(self, symbols: Ints, posteriors: Floats) -> tuple[Floats, Floats]:
        """The vagueness and the misfit at each of the next steps."""
        facts, speech = self.facts, self.facts.speech[symbols]
        vagueness = self._vagueness.so_far(facts.entropies[symbols], speech)
        misfits = self._misfit.so_far(facts.against[symbols, posteriors.argmax(axis=1)], speech)
        return vagueness.clip(max=facts.vaguest), misfits


def warn_of_distance() -> None:
    warn(
        "The speech is far from what the model was trained on, in its sound or in its boundaries, "
        "so expect many errors. To teach the model some like it, use `phonclass train --from`."
    )
