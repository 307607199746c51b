"""The learned quantizer, with a pretrained encoder's frames beside the spectral ones."""

from dataclasses import dataclass, replace
from math import inf
from typing import Self

from phonclass.quantizers.base import TrainingAudio
from phonclass.quantizers.encoder_frames import EncoderFrontEnd
from phonclass.quantizers.layer_choice import with_encoder
from phonclass.quantizers.spectral import SpectralQuantizer
from phonclass.settings import Settings


@dataclass(frozen=True, eq=False)
class PretrainedQuantizer(SpectralQuantizer):
    name = "pretrained"
    survives_fork = False  # torch does not, and seldom holds the interpreter's lock anyway.

    front_type = EncoderFrontEnd

    front: EncoderFrontEnd

    @property
    def lookahead(self) -> float:
        return inf

    def placed(self, device: str | None, encoder: str | None) -> Self:
        return replace(self, front=replace(self.front, device=device, location=encoder, loaded=[]))

    @classmethod
    def steps_to_spoil(cls, steps: int) -> int:
        return min(steps, 60_000)  # Each has to be encoded.

    @classmethod
    def front_end(cls, settings: Settings, audio: TrainingAudio) -> EncoderFrontEnd:
        return with_encoder(super().front_end(settings, audio), settings, audio)
