"""The weights that turn a bank's likelihoods into honest posteriors. `tuning.py` chooses them.

Neighbouring steps repeat each other's evidence, so likelihoods at face value are far too sure.
The defaults serve where a corpus is too small to hold anything out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import Bank
from phonclass.hmm.segmenting import SegmentWeights
from phonclass.hmm.spans import in_context, softmax
from phonclass.model.familiarity import Trust
from phonclass.timing import TOUCHING, Floats, Interval

#: The power of the likelihoods while the paths through an interval are summed.
PATH_SCALE = 0.5
#: The lags, in steps, for which the tracker's posteriors are calibrated. Others lie in between.
LAGS = (0, 3, 10)
_TYPICAL_STEPS, _LONG_INTERVAL = 8, 100
#: The best sharpness grows with the amount of training data to about this power. For intervals it
#: is less, since a better model also has fewer of them flattened for misfit.
_SHARPNESS_BY_DATA, _INTERVALS_BY_DATA = 0.4, 0.1
#: A sharper bank speaks more strongly against a wrong answer, but is also wrong less often.
_MISFIT_BY_SHARPNESS = 0.5


class IntervalWeights(NamedTuple):
    """A phone's log score for an interval is a weighted sum."""

    likelihood: float = 0.22  #: for an interval of 8 steps
    length: float = 0.7  #: that weight falls with the length to this power; 1 is an average
    duration: float = 0.6
    prior: float = 0.8
    context: float = 0.6  #: the power of the bigram, between intervals that touch
    sharpness: float = 1.0  #: a last power, of the posteriors themselves
    #: How the log of the likelihood's weight, and the prior's weight, grow with vagueness.
    vague_likelihood: float = 0.0
    vague_prior: float = 0.0
    trust: Trust = Trust()


class Calibration(NamedTuple):
    #: Whether `classify` is weighted at all. If not, it is exactly the paper's algorithm.
    weighted: bool = False
    in_context: IntervalWeights = IntervalWeights()
    alone: IntervalWeights = IntervalWeights(context=0.0)
    #: The power of the likelihoods in the tracker, and of its posteriors at each of the lags.
    track_scale: float = 0.7
    track_sharpness: tuple[float, float, float] = (0.45, 0.3, 0.3)
    segment: SegmentWeights = SegmentWeights()
    #: The log odds that a segment is right; see `confidence_features`.
    confidence: tuple[float, float, float, float, float, float, float] = (0, 0.7, 0, 0, 0, 0, 0)
    #: The weights of the likelihood and the duration where boundaries are placed between steps.
    boundary: tuple[float, float] = (0.25, 0.5)
    #: How many steps late the boundaries were on held-out data. It is taken off.
    boundary_offset: float = 0.0
    #: With `stop_at`: the power of the posteriors at the first step, and how it falls with time.
    stopping: tuple[float, float] = (1.0, 0.0)
    track_trust: Trust = Trust()
    segment_trust: Trust = Trust()
    #: The vagueness of the worst held-out audio. None if no weight depends on the audio.
    vaguest: float | None = None

    def check(self) -> None:
        """Refuse weights that no training gives, and that would turn posteriors into NaN."""
        intervals = self.in_context, self.alone
        trusts = [each.trust for each in intervals] + [self.track_trust, self.segment_trust]
        powers = [self.track_scale, *self.track_sharpness, self.boundary[0], self.stopping[0]]
        powers += [power for each in intervals for power in (each.likelihood, each.sharpness)]
        small = [*intervals[0][:-1], *intervals[1][:-1], *powers, *self.boundary, *self.stopping]
        small += [self.boundary_offset, self.vaguest or 0, *(each.vagueness for each in trusts)]
        large = [*self.segment, *self.confidence, *(x for each in trusts for x in each)]
        if min(powers) <= 0 or max(map(abs, small)) > 10 or max(map(abs, large)) > 1e4:
            raise PhonclassError("The calibration's weights are out of range.")

    def for_more_data(self, ratio: float) -> "Calibration":
        """For a model trained on `ratio` times the data of those that the weights were chosen with.

        It is right more often without being any surer, so its posteriors need sharpening.
        """
        power, less = ratio**_SHARPNESS_BY_DATA, ratio**_INTERVALS_BY_DATA
        first, second, third = (each * power for each in self.track_sharpness)
        return self._replace(
            in_context=self.in_context._replace(sharpness=self.in_context.sharpness * less),
            alone=self.alone._replace(sharpness=self.alone.sharpness * less),
            track_sharpness=(first, second, third),
            stopping=(self.stopping[0] * power, self.stopping[1]),
        )

    def for_sharper_bank(self, power: float) -> "Calibration":
        """For a bank whose likelihoods are like the tuned bank's to this power."""

        def scaled(own: Trust) -> Trust:
            ratio = power**_MISFIT_BY_SHARPNESS
            return own._replace(misfit=own.misfit * ratio, vague_misfit=own.vague_misfit * ratio)

        in_context, alone = (
            each._replace(likelihood=each.likelihood / power, trust=scaled(each.trust))
            for each in (self.in_context, self.alone)
        )
        return self._replace(
            in_context=in_context,
            alone=alone,
            track_scale=self.track_scale / power,
            segment=SegmentWeights(*(weight * power for weight in self.segment)),
            boundary=(self.boundary[0] / power, self.boundary[1]),
            track_trust=scaled(self.track_trust),
            segment_trust=scaled(self.segment_trust),
        )

    def sharpness_at(self, lag: int) -> float:
        return float(np.interp(lag, LAGS, self.track_sharpness))

    def stopping_powers(self, steps: Floats) -> Floats:
        """After so many steps of an interval."""
        powers: Floats = self.stopping[0] * steps.clip(max=_LONG_INTERVAL) ** -self.stopping[1]
        return powers


class Evidence(NamedTuple):
    """All that is known of some intervals, in order of time, apart from their labels."""

    log_likelihoods: Floats  #: (N, phones), less each row's best; -inf for a phone not on offer
    lengths: Floats  #: (N,) in steps
    log_durations: Floats  #: (N, phones)
    touching: NDArray[np.bool_]  #: (N,) whether it begins where the one before it ends
    vagueness: Floats  #: (N,) of the speech around it


def touching(intervals: Sequence[Interval]) -> NDArray[np.bool_]:
    times = np.array([each[:2] for each in intervals]).reshape(-1, 2)
    return np.append(False, abs(times[1:, 0] - times[:-1, 1]) <= TOUCHING)[: len(times)]


def interval_posteriors(bank: Bank, evidence: Evidence, weights: IntervalWeights) -> Floats:
    priors = np.maximum(bank.priors, 1e-12)
    trust = weights.likelihood * (evidence.lengths / _TYPICAL_STEPS) ** -weights.length
    trust *= np.exp(weights.vague_likelihood * evidence.vagueness)
    # A length far from any that was seen, such as a long pause's, must not outvote the sound.
    durations = np.maximum(evidence.log_durations, evidence.log_durations.max(axis=1)[:, None] - 8)
    scores = trust[:, None] * evidence.log_likelihoods + weights.duration * durations
    scores += np.outer(weights.prior + weights.vague_prior * evidence.vagueness, np.log(priors))
    if weights.context:
        affinity = np.maximum(bank.bigram / priors, 1e-12) ** weights.context
        return sharpened(in_context(scores, evidence.touching, affinity), weights.sharpness)
    return softmax(weights.sharpness * scores)


def sharpened(posteriors: Floats, power: float | Floats) -> Floats:
    """To one power, or to one for each row."""
    if np.all(power == 1):
        return posteriors
    raised: Floats = posteriors ** np.asarray(power)[..., None]
    raised /= raised.sum(axis=1, keepdims=True)
    return raised


def confidence_features(
    posteriors: Floats, evidence: Evidence, pauses: NDArray[np.bool_]
) -> Floats:
    """For each segment: 1, its posterior's log odds and its log length; and what noise changes."""
    clipped, vague = posteriors.clip(1e-4, 1 - 1e-4), evidence.vagueness
    odds, lengths = np.log(clipped / (1 - clipped)), np.log(evidence.lengths / _TYPICAL_STEPS)
    usual = np.ones(len(odds)), odds, lengths.clip(-2, 2)
    return np.column_stack([*usual, pauses, vague, vague * pauses, vague * odds])


def logistic(log_odds: Floats) -> Floats:
    chances: Floats = np.exp(-np.logaddexp(0, -log_odds))
    return chances
