"""Learn phones from labelled recordings, then classify, track, segment and align speech.

Names are imported when first used, so that `import phonclass` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from phonclass.errors import PhonclassError as PhonclassError
    from phonclass.errors import PhonclassWarning as PhonclassWarning
    from phonclass.estimator import PhoneClassifier as PhoneClassifier
    from phonclass.evaluation.scores import Evaluation as Evaluation
    from phonclass.evaluation.scores import cross_validate as cross_validate
    from phonclass.evaluation.scores import evaluate as evaluate
    from phonclass.hmm.bank import Bank as Bank
    from phonclass.hmm.bank import PhoneHMM as PhoneHMM
    from phonclass.hmm.hmmlearn_bridge import DiscreteHMM as DiscreteHMM
    from phonclass.hmm.tracker import Tracker as Tracker
    from phonclass.io import read_audio as read_audio
    from phonclass.io import read_labels as read_labels
    from phonclass.io import read_symbols as read_symbols
    from phonclass.io import read_transcript as read_transcript
    from phonclass.model.model import Model as Model
    from phonclass.model.results import Answer as Answer
    from phonclass.model.results import Classification as Classification
    from phonclass.model.results import Posteriors as Posteriors
    from phonclass.model.results import Segment as Segment
    from phonclass.model.storage import load as load
    from phonclass.plotting import plot as plot
    from phonclass.quantizers.waveform import WaveformQuantizer as WaveformQuantizer
    from phonclass.review.audit import Suspect as Suspect
    from phonclass.review.audit import audit as audit
    from phonclass.runtime.threads import limit_jobs as limit_jobs
    from phonclass.settings import Settings as Settings
    from phonclass.timing import Interval as Interval
    from phonclass.timing import Steps as Steps
    from phonclass.training.trainer import train as train

_HOMES = {
    "Answer": "model.results",
    "Bank": "hmm.bank",
    "Classification": "model.results",
    "DiscreteHMM": "hmm.hmmlearn_bridge",
    "Evaluation": "evaluation.scores",
    "Interval": "timing",
    "Model": "model.model",
    "PhonclassError": "errors",
    "PhonclassWarning": "errors",
    "PhoneClassifier": "estimator",
    "PhoneHMM": "hmm.bank",
    "Posteriors": "model.results",
    "Segment": "model.results",
    "Settings": "settings",
    "Steps": "timing",
    "Suspect": "review.audit",
    "Tracker": "hmm.tracker",
    "WaveformQuantizer": "quantizers.waveform",
    "audit": "review.audit",
    "cross_validate": "evaluation.scores",
    "evaluate": "evaluation.scores",
    "limit_jobs": "runtime.threads",
    "load": "model.storage",
    "plot": "plotting",
    "read_audio": "io",
    "read_labels": "io",
    "read_symbols": "io",
    "read_transcript": "io",
    "train": "training.trainer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'phonclass' has no attribute {name!r}")
    return getattr(import_module(f"phonclass.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
