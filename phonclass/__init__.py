"""Learn phones from labelled recordings, then classify, track, segment and align speech.

Names are imported when first used, so that `import phonclass` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "Bank": "hmm.bank",
    "DiscreteHMM": "hmm.hmmlearn_bridge",
    "Interval": "intervals",
    "PhonclassError": "errors",
    "PhonclassWarning": "errors",
    "PhoneHMM": "hmm.bank",
    "Tracker": "hmm.tracker",
    "read_audio": "io",
    "read_labels": "io",
    "read_transcript": "io",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'phonclass' has no attribute {name!r}")
    return getattr(import_module(f"phonclass.{_HOMES[name]}"), name)
