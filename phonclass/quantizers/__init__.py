"""Quantizers: samples in, symbols out. Nothing here knows files or HMMs."""

from importlib import import_module
from typing import TYPE_CHECKING

from phonclass.errors import check_choice

if TYPE_CHECKING:
    from phonclass.quantizers.base import Quantizer

_CLASSES = {
    "spectral": ("spectral", "SpectralQuantizer"),
    "waveform": ("waveform", "WaveformQuantizer"),
    "pretrained": ("pretrained", "PretrainedQuantizer"),
    "symbols": ("identity", "IdentityQuantizer"),
}
NAMES = tuple(_CLASSES)


def quantizer_class(name: str) -> "type[Quantizer]":
    check_choice("quantizer", name, NAMES)
    module, attribute = _CLASSES[name]
    found: type[Quantizer] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found
