"""Which phones of a bank are hard to tell apart, and how many steps each pair needs.

By Theorem 1 the log odds of the true phone against a rival rise at their Kullback–Leibler rate. By
Wald's identity, the mean time to a threshold is then the distance covered over that rate.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import Bank
from phonclass.hmm.theory.bounds import bounds
from phonclass.hmm.theory.rates import LEAST_STEPS, Rate, check_bank, mean_rate, step_losses
from phonclass.hmm.theory.sampling import Seed, check_count, generator, sample
from phonclass.timing import Floats

_ROUNDING = 1e-12


class Pair(NamedTuple):
    """Two phones. The one that takes longer to be sure of comes first."""

    phone: str
    rival: str
    rate: Rate  #: the KL rate when `phone` is the source
    reverse_rate: Rate  #: the KL rate when `rival` is
    steps: float  #: the mean wait for `phone`; infinite if the rate is within 2 errors of 0
    reverse_steps: float  #: the mean wait for `rival`


class Separability(NamedTuple):
    beta: float  #: the least transition probability in the bank
    gamma: float  #: the least emission probability
    breaking_b3: tuple[str, ...]  #: the phones with a transition of probability 0
    breaking_b4: tuple[str, ...]  #: the phones with an emission of probability 0
    certainty: float
    pairs: tuple[Pair, ...]  #: hardest first; empty unless the assumptions hold

    @property
    def holds(self) -> bool:
        """Whether the theorems' assumptions about the models hold."""
        return not (self.breaking_b3 or self.breaking_b4)


def separability(
    bank: Bank, *, certainty: float = 0.99, seed: Seed = 0, steps: int = 10_000
) -> Separability:
    """Check B3 and B4 and, where they hold, forecast the wait for every pair of phones.

    The wait is the mean number of steps until the true phone's posterior first reaches `certainty`,
    with equal priors, the rival as the only other phone, and symbols from the phone's own model.
    Each phone gives one sample of `steps` symbols, which the whole bank scores.
    """
    check_bank(bank)
    check_count("steps", steps, LEAST_STEPS)
    if not 0.5 < certainty < 1:
        raise PhonclassError(f"The certainty must lie between 0.5 and 1, not {certainty}.")
    random = generator(seed)
    models = list(zip(bank.phones, bank.hmms, strict=True))
    result = Separability(
        *bounds(bank),
        tuple(phone for phone, hmm in models if not hmm.transition.all()),
        tuple(phone for phone, hmm in models if not hmm.emission.all()),
        certainty,
        (),
    )
    if not result.holds:
        return result

    threshold = float(np.log(certainty / (1 - certainty)))
    rates, waits = {}, {}
    for phone, hmm in models:
        symbols = sample(hmm, steps, seed=random).symbols
        losses = dict(zip(bank.phones, step_losses(bank, symbols).T.copy(), strict=True))
        for rival in bank.phones:
            evidence = losses[rival] - losses[phone]
            rates[phone, rival] = mean_rate(evidence)
            waits[phone, rival] = _wait(evidence, rates[phone, rival], threshold)
    ordered = (
        (a, b) if waits[a, b] >= waits[b, a] else (b, a) for a, b in combinations(bank.phones, 2)
    )
    pairs = (Pair(a, b, rates[a, b], rates[b, a], waits[a, b], waits[b, a]) for a, b in ordered)
    return result._replace(pairs=tuple(sorted(pairs, key=lambda pair: -pair.steps)))


def _wait(evidence: Floats, rate: Rate, threshold: float) -> float:
    if rate.value <= 2 * rate.standard_error + _ROUNDING:
        return np.inf
    # The odds jump past the threshold, by half of a size-biased rise on average.
    rises = np.maximum(evidence, 0)
    overshoot = float(rises @ rises / (2 * rises.sum()))
    return max((threshold + overshoot) / rate.value, 1.0)
