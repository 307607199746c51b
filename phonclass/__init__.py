"""Learn phones from labelled recordings, then classify, track, segment and align speech.

Names are imported when first used, so that `import phonclass` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from phonclass.auditing import Suspect as Suspect
    from phonclass.auditing import audit as audit
    from phonclass.errors import PhonclassError as PhonclassError
    from phonclass.errors import PhonclassWarning as PhonclassWarning
    from phonclass.estimator import PhoneClassifier as PhoneClassifier
    from phonclass.evaluation import Evaluation as Evaluation
    from phonclass.evaluation import cross_validate as cross_validate
    from phonclass.evaluation import evaluate as evaluate
    from phonclass.hmm.bank import Bank as Bank
    from phonclass.hmm.bank import PhoneHMM as PhoneHMM
    from phonclass.hmm.hmmlearn_bridge import DiscreteHMM as DiscreteHMM
    from phonclass.hmm.tracker import Tracker as Tracker
    from phonclass.intervals import Interval as Interval
    from phonclass.intervals import Steps as Steps
    from phonclass.io import read_audio as read_audio
    from phonclass.io import read_labels as read_labels
    from phonclass.io import read_symbols as read_symbols
    from phonclass.io import read_transcript as read_transcript
    from phonclass.model import Model as Model
    from phonclass.model_file import load as load
    from phonclass.plotting import plot as plot
    from phonclass.quantizers.waveform import WaveformQuantizer as WaveformQuantizer
    from phonclass.results import Answer as Answer
    from phonclass.results import Classification as Classification
    from phonclass.results import Posteriors as Posteriors
    from phonclass.results import Segment as Segment
    from phonclass.settings import Settings as Settings
    from phonclass.training import train as train
    from phonclass.workers import limit_jobs as limit_jobs

_HOMES = {
    "Answer": "results",
    "Bank": "hmm.bank",
    "Classification": "results",
    "DiscreteHMM": "hmm.hmmlearn_bridge",
    "Evaluation": "evaluation",
    "Interval": "intervals",
    "Model": "model",
    "PhonclassError": "errors",
    "PhonclassWarning": "errors",
    "PhoneClassifier": "estimator",
    "PhoneHMM": "hmm.bank",
    "Posteriors": "results",
    "Segment": "results",
    "Settings": "settings",
    "Steps": "intervals",
    "Suspect": "auditing",
    "Tracker": "hmm.tracker",
    "WaveformQuantizer": "quantizers.waveform",
    "audit": "auditing",
    "cross_validate": "evaluation",
    "evaluate": "evaluation",
    "limit_jobs": "workers",
    "load": "model_file",
    "plot": "plotting",
    "read_audio": "io",
    "read_labels": "io",
    "read_symbols": "io",
    "read_transcript": "io",
    "train": "training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'phonclass' has no attribute {name!r}")
    return getattr(import_module(f"phonclass.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
