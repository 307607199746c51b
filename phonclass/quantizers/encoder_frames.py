"""A front end that puts a pretrained encoder's frames beside the log-mel ones."""

import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.quantizers import mel
from phonclass.quantizers.affine import Frames
from phonclass.quantizers.base import Arrays, Stage
from phonclass.quantizers.encoders.base import Encoder, Identity
from phonclass.quantizers.encoders.weights import open_encoder
from phonclass.quantizers.mel import MelFrontEnd, MelStage
from phonclass.runtime.threads import available_threads, parallel_map
from phonclass.timing import Samples

_loading = threading.Lock()


class Windowed:
    """Samples in, a row for each step out: `encode` on overlapping windows, faded together."""

    def __init__(self, encoder: Encoder, encode: Callable[[Samples], Frames], width: int) -> None:
        self._overlap, self._steps_per_frame = encoder.overlap, encoder.hop // mel.HOP
        self._window, self._shared = encoder.window * encoder.hop, encoder.overlap * encoder.hop
        self._stride = self._window - self._shared
        self._encode, self._pending = encode, np.zeros(0, np.float32)
        self._tail = self._nothing = np.zeros((0, width), np.float32)

    def push(self, samples: Samples) -> Frames:
        self._pending, parts = np.concatenate([self._pending, samples]), [self._nothing]
        # Windows wait until every idle job can have one.
        while len(self._starts()) >= (count := available_threads()):
            parts += self._take(self._starts()[:count], last=False)
        return np.concatenate(parts).repeat(self._steps_per_frame, axis=0)

    def flush(self) -> Frames:
        parts = self._take(self._starts(), last=True) if len(self._pending) else [self._nothing]
        return np.concatenate(parts).repeat(self._steps_per_frame, axis=0)

    def _starts(self) -> range:
        """The last window may be longer, so that it is never a scrap with no context of its own."""
        return range(0, len(self._pending) - self._window - 2 * self._shared, self._stride)

    def _take(self, starts: range, last: bool) -> list[Frames]:
        windows = [self._pending[start : start + self._window] for start in starts]
        self._pending, parts = self._pending[len(starts) * self._stride :], []
        if last:
            windows.append(self._pending)
        for number, encoded in enumerate(parallel_map(self._encode, windows)):
            frames = self._faded_in(encoded)
            parts.append(frames[: -self._overlap] if number < len(starts) else frames)
            self._tail = frames[-self._overlap :]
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
class EncoderFrontEnd(MelFrontEnd):
    identity: Identity
    layers: tuple[int, ...]  #: counted from 1, side by side in a frame
    columns: int
    device: str | None = None
    #: Where the weights are now, if not where they were in training.
    location: str | None = None
    #: The encoder once it is loaded, and the windows that choosing the layer has encoded already.
    loaded: list[Encoder] = field(default_factory=list, repr=False)
    encoded: dict[bytes, Frames] = field(default_factory=dict, repr=False)

    @property
    def width(self) -> int:
        return super().width + self.columns

    def encoder(self) -> Encoder:
        with _loading:
            if not self.loaded:
                name = self.location or self.identity.name
                encoder, _ = open_encoder(name, self.device, max(self.layers), self.identity)
                if encoder.width * len(self.layers) != self.columns:
                    raise PhonclassError(f"The model does not fit the encoder {name}.")
                self.loaded.append(encoder)
        return self.loaded[0]

    def stage(self) -> Stage:
        encoder = self.encoder()

        def encode(samples: Samples) -> Frames:
            known = self.encoded.pop(window_key(samples), None) if self.encoded else None
            return side_by_side(encoder(samples), self.layers) if known is None else known

        return _SideBySide(MelStage(self), Windowed(encoder, encode, self.columns))

    def to_arrays(self) -> tuple[dict[str, Any], Arrays]:
        settings, arrays = super().to_arrays()
        name, revision, digest = self.identity
        own = {"encoder": name, "revision": revision, "sha256": digest, "layers": self.layers}
        return settings | own | {"columns": self.columns}, arrays

    @classmethod
    def from_arrays(cls, settings: Mapping[str, Any], arrays: Arrays) -> "EncoderFrontEnd":
        mel_front = MelFrontEnd.from_arrays(settings, arrays)
        identity = Identity(*(str(settings[key]) for key in ("encoder", "revision", "sha256")))
        if min(layers := tuple(map(int, settings["layers"]))) < 1:
            raise ValueError("an encoder's layers start from 1")
        return cls(
            **vars(mel_front),
            identity=identity,
            layers=layers,
            columns=int(settings["columns"]),
        )

    def __getstate__(self) -> dict[str, Any]:
        """A worker on another machine loads the weights for itself."""
        return vars(self) | {"loaded": [], "encoded": {}}


def window_key(samples: Samples) -> bytes:
    return hashlib.sha256(samples.tobytes()).digest()


def side_by_side(outputs: Frames, layers: Sequence[int]) -> Frames:
    """(frames, layers × width) from the outputs of every layer."""
    return np.hstack([outputs[layer - 1] for layer in layers])
