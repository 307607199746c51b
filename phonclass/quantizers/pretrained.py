"""The learned quantizer, with a pretrained encoder's frames beside the spectral ones."""

import hashlib
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, Self

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.quantizers import mel
from phonclass.quantizers.affine import Frames
from phonclass.quantizers.base import Arrays, Stage
from phonclass.quantizers.codebook import Codebook
from phonclass.quantizers.encoder import HOP, Encoder, Identity
from phonclass.quantizers.mel import MelStage
from phonclass.quantizers.network import Network
from phonclass.quantizers.spectral import FrontEnd, SpectralQuantizer
from phonclass.runtime.threads import available_threads, parallel_map
from phonclass.timing import Samples

#: In the encoder's frames: windows of 14 s, each fading into the next over 2 s.
WINDOW, OVERLAP = 700, 100
_STRIDE = (WINDOW - OVERLAP) * HOP
_STEPS_PER_FRAME = HOP // mel.HOP
_loading = threading.Lock()


class Windowed:
    """Samples in, a row for each step out: `encode` on overlapping windows, faded together."""

    def __init__(self, encode: Callable[[Samples], Frames], width: int) -> None:
        self._encode, self._pending = encode, np.zeros(0, np.float32)
        self._tail = self._nothing = np.zeros((0, width), np.float32)

    def push(self, samples: Samples) -> Frames:
        self._pending, parts = np.concatenate([self._pending, samples]), [self._nothing]
        # Windows wait until every idle job can have one.
        while len(self._starts()) >= (count := available_threads()):
            parts += self._take(self._starts()[:count], last=False)
        return np.concatenate(parts).repeat(_STEPS_PER_FRAME, axis=0)

    def flush(self) -> Frames:
        parts = self._take(self._starts(), last=True) if len(self._pending) else [self._nothing]
        return np.concatenate(parts).repeat(_STEPS_PER_FRAME, axis=0)

    def _starts(self) -> range:
        """The last window may be longer, so that it is never a scrap with no context of its own."""
        return range(0, len(self._pending) - (WINDOW + 2 * OVERLAP) * HOP, _STRIDE)

    def _take(self, starts: range, last: bool) -> list[Frames]:
        windows = [self._pending[start : start + WINDOW * HOP] for start in starts]
        self._pending, parts = self._pending[len(starts) * _STRIDE :], []
        if last:
            windows.append(self._pending)
        for number, encoded in enumerate(parallel_map(self._encode, windows)):
            frames = self._faded_in(encoded)
            parts.append(frames[:-OVERLAP] if number < len(starts) else frames)
            self._tail = frames[-OVERLAP:]
        return parts

    def _faded_in(self, encoded: Frames) -> Frames:
        frames, count = encoded.copy(), len(self._tail)
        # The frames nearest a window's edge lack context, so they get no weight at all.
        rising = np.linspace(-0.25, 1.25, count, dtype=np.float32).clip(0, 1)[:, None]
        frames[:count] = rising * frames[:count] + (1 - rising) * self._tail
        return frames


class _SideBySide:
    def __init__(self, first: Stage, second: Stage) -> None:
        self._stages = first, second
        self._waiting: list[Frames] = []

    def push(self, samples: Samples) -> Frames:
        return self._join([stage.push(samples) for stage in self._stages])

    def flush(self) -> Frames:
        return self._join([stage.flush() for stage in self._stages])

    def _join(self, new: list[Frames]) -> Frames:
        if self._waiting:
            new = [np.concatenate(pair) for pair in zip(self._waiting, new, strict=True)]
        count = min(map(len, new))
        self._waiting = [rows[count:] for rows in new]
        return np.hstack([rows[:count] for rows in new])


@dataclass(frozen=True, eq=False)
class EncoderFrontEnd(FrontEnd):
    identity: Identity
    layer: int
    columns: int
    device: str | None = None
    #: Where the weights are now, if not where they were in training.
    location: str | None = None
    #: The encoder once it is loaded, and the windows that choosing the layer has encoded already.
    loaded: list[Encoder] = field(default_factory=list, repr=False)
    encoded: dict[bytes, Frames] = field(default_factory=dict, repr=False)

    @property
    def width(self) -> int:
        return mel.WIDTH + self.columns

    def quantizer(self, network: Network, codebook: Codebook) -> "PretrainedQuantizer":
        return PretrainedQuantizer(self, network, codebook)

    def encoder(self) -> Encoder:
        with _loading:
            if not self.loaded:
                name = self.location or self.identity.name
                encoder = Encoder(name, self.device, self.layer, self.identity)
                if encoder.width != self.columns:
                    raise PhonclassError(f"The model does not fit the encoder {name}.")
                self.loaded.append(encoder)
        return self.loaded[0]

    def stage(self) -> Stage:
        encoder = self.encoder()

        def encode(samples: Samples) -> Frames:
            known = self.encoded.pop(window_key(samples), None) if self.encoded else None
            return encoder(samples)[-1] if known is None else known

        return _SideBySide(MelStage(self.filters), Windowed(encode, self.columns))

    def to_arrays(self) -> tuple[dict[str, Any], Arrays]:
        settings, arrays = super().to_arrays()
        name, revision, digest = self.identity
        own = {"encoder": name, "revision": revision, "sha256": digest, "layer": self.layer}
        return settings | own | {"columns": self.columns}, arrays

    @classmethod
    def from_arrays(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        mel_front = FrontEnd.from_arrays(settings, arrays)
        identity = Identity(*(str(settings[key]) for key in ("encoder", "revision", "sha256")))
        return cls(
            mel_front.band,
            mel_front.filters,
            identity,
            int(settings["layer"]),
            int(settings["columns"]),
        )

    def __getstate__(self) -> dict[str, Any]:
        """A worker on another machine loads the weights for itself."""
        return vars(self) | {"loaded": [], "encoded": {}}


@dataclass(frozen=True, eq=False)
class PretrainedQuantizer(SpectralQuantizer):
    name = "pretrained"
    survives_fork = False  # torch does not, and seldom holds the interpreter's lock anyway.

    front: EncoderFrontEnd

    @property
    def lookahead(self) -> float:
        return inf

    def placed(self, device: str | None, encoder: str | None) -> Self:
        return replace(self, front=replace(self.front, device=device, location=encoder, loaded=[]))

    @classmethod
    def from_arrays(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        front = EncoderFrontEnd.from_arrays(settings, arrays)
        return cls(front, Network.from_arrays(arrays), Codebook.from_arrays(arrays))


def window_key(samples: Samples) -> bytes:
    return hashlib.sha256(samples.tobytes()).digest()
