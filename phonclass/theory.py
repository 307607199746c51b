"""The convergence theorems, and HMMs as an exponential family. `docs/theory.md` is the map.

Wherever a function takes a model, that is a `PhoneHMM`, such as `bank["ah"]`, or a fitted
`CategoricalHMM`. Rates are in nats per step.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phonclass.hmm.theory.bounds import Bounds, bounds, forgetting, forgetting_bound
from phonclass.hmm.theory.discriminative import fit_discriminative
from phonclass.hmm.theory.exponential import ExponentialFamily, Tables, fit_positional
from phonclass.hmm.theory.family import truncate
from phonclass.hmm.theory.rates import Rate, entropy_rate, kl_rate, log_loss_rate, step_losses
from phonclass.hmm.theory.sampling import Draw, sample
from phonclass.hmm.theory.separability import Pair, Separability, separability

if TYPE_CHECKING:
    from phonclass.hmm.supervised import fit_supervised

__all__ = [
    "Bounds",
    "Draw",
    "ExponentialFamily",
    "Pair",
    "Rate",
    "Separability",
    "Tables",
    "bounds",
    "entropy_rate",
    "fit_discriminative",
    "fit_positional",
    "fit_supervised",
    "forgetting",
    "forgetting_bound",
    "kl_rate",
    "log_loss_rate",
    "sample",
    "separability",
    "step_losses",
    "truncate",
]


def __getattr__(name: str) -> Any:
    # It alone needs hmmlearn, which takes a second to import.
    if name != "fit_supervised":
        raise AttributeError(f"module 'phonclass.theory' has no attribute {name!r}")
    return import_module("phonclass.hmm.supervised").fit_supervised
