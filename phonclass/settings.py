"""The choices that training offers. Importing this costs nothing, so `--help` can show them."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Literal, get_args

from phonclass.errors import MAX_STATES, PhonclassError, check_choice, check_numbers

QuantizerName = Literal["spectral", "waveform", "pretrained", "symbols"]
Topology = Literal["ergodic", "left-to-right"]
Method = Literal["baum-welch", "supervised"]
Engine = Literal["compiled", "hmmlearn"]
Mode = Literal["fixed", "floor", "switching"]

DEFAULT_ENCODER = "openai/whisper-small"
#: The key of `states` for the phones that it does not name.
OTHERS = "*"

_OWN_OPTIONS = {
    "lookahead": ("spectral",),
    "sample_rate": ("waveform",),
    "subsample": ("waveform",),
    "levels": ("waveform", "symbols"),
    "encoder": ("pretrained",),
    "layer": ("pretrained",),
    "device": ("pretrained",),
}


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `phonclass.train`. None leaves the choice to the quantizer."""

    #: "spectral" for audio and "symbols" for files of symbols, unless given.
    quantizer: QuantizerName | None = None
    #: For all phones or by phone: 12 for `waveform`, and 3 otherwise.
    states: int | Mapping[str, int] | None = None
    #: "ergodic" for `waveform` and `symbols`, and "left-to-right" for the learned quantizers.
    topology: Topology | None = None
    method: Method = "baum-welch"
    engine: Engine = "compiled"
    #: The pseudo-count that keeps every probability positive.
    smoothing: float = 0.03
    iterations: int = 50
    #: Random starts of an ergodic model. A left-to-right one starts from counts.
    restarts: int = 3
    seed: int = 0
    #: The most seconds of later audio that a step of `spectral` depends on; 0.12 unless given.
    lookahead: float | None = None
    #: For `waveform`: 10,000 Hz, every 5th sample, and 16 levels unless given.
    sample_rate: int | None = None
    subsample: int | None = None
    #: Also the number of symbols in files of symbols; the largest seen plus 1 unless given.
    levels: int | None = None
    #: For `pretrained`: a Hugging Face name or a folder; its layer, chosen on held-out data
    #: unless given; and torch's device.
    encoder: str | None = None
    layer: int | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        for name, given in list(vars(self).items()):
            if hasattr(given, "item"):  # A NumPy number is not fit for JSON.
                object.__setattr__(self, name, given.item())
        for name, choices in (
            ("quantizer", QuantizerName),
            ("topology", Topology),
            ("method", Method),
            ("engine", Engine),
        ):
            if (value := getattr(self, name)) is not None:
                check_choice(name, value, get_args(choices))
        numbers = "smoothing iterations restarts seed lookahead sample_rate subsample levels layer"
        check_numbers(**{name: getattr(self, name) for name in numbers.split()})
        counts = self.states.values() if isinstance(self.states, Mapping) else [self.states]
        if any(count is not None and count not in range(1, MAX_STATES + 1) for count in counts):
            raise PhonclassError(f"A phone can have 1 to {MAX_STATES} states; got {self.states}.")
        if not (isfinite(self.smoothing) and self.smoothing >= 1e-9):
            raise PhonclassError(
                "The smoothing must be at least 1e-9, so that nothing is ruled out."
            )
        if self.iterations < 1 or self.restarts < 1 or self.seed < 0:
            raise PhonclassError("Iterations and restarts start from 1, and seeds from 0.")
        for name, owners in _OWN_OPTIONS.items():
            if self.quantizer and getattr(self, name) is not None and self.quantizer not in owners:
                raise PhonclassError(
                    f"Option {name.replace('_', '-')} is for --quantizer {' or '.join(owners)}, "
                    f"not {self.quantizer}."
                )

    def states_of(self, phone: str, usual: int) -> int:
        if isinstance(self.states, Mapping):
            return int(self.states.get(phone, self.states.get(OTHERS, usual)))
        return int(self.states or usual)
