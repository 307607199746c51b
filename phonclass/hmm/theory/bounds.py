"""The paper's assumptions B3 and B4, and how fast they make the filter forget (Lemmas 7 and 8)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phonclass.hmm.bank import Bank
from phonclass.hmm.theory.rates import step_losses
from phonclass.hmm.theory.sampling import AnyHMM, check_count, checked_hmm
from phonclass.timing import Floats


class Bounds(NamedTuple):
    beta: float  #: the least transition probability; B3 asks that it be positive
    gamma: float  #: the least emission probability; B4 asks that it be positive

    @property
    def hold(self) -> bool:
        return self.beta > 0 and self.gamma > 0


def bounds(model: AnyHMM | Bank) -> Bounds:
    """β and γ of one model, or of all the models of a bank."""
    hmms = model.hmms if isinstance(model, Bank) else (checked_hmm(model),)
    return Bounds(
        min(float(hmm.transition.min()) for hmm in hmms),
        min(float(hmm.emission.min()) for hmm in hmms),
    )


def forgetting_bound(model: AnyHMM | Bank, steps: int) -> Floats:
    """(steps,) (1 − 2β)ᵐ for m from 1: the most that the past can move a prediction m steps on.

    That past is a state in Lemma 7, and all the earlier symbols in Lemma 8.
    """
    check_count("steps", steps, 0)
    # With one state β is 1, and there is nothing to forget.
    return max(1 - 2 * bounds(model).beta, 0.0) ** np.arange(1.0, steps + 1)


def forgetting(model: AnyHMM, symbols: ArrayLike) -> Floats:
    """(steps,) Dₘ − dₘ of Lemma 7: the range of p(yₘ | y₁ … yₘ₋₁, X₀ = x) over the states x.

    A state from which the symbols are impossible counts as predicting 0.
    """
    hmm = checked_hmm(model)
    starts = Bank.of({str(x): hmm._replace(start=row) for x, row in enumerate(hmm.transition)})
    gaps: Floats = np.ptp(np.exp(-step_losses(starts, symbols)), axis=1)
    return gaps
