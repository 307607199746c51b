"""Whisper's encoder, read straight from its weights.

transformers would load the decoder too, pad all audio to 30 s, and take seconds to import.
"""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch.nn import functional

from phonclass.quantizers.affine import Frames
from phonclass.quantizers.encoders.devices import inference, placement
from phonclass.timing import Floats, Samples

_FFT, _MEL_HOP = 400, 160
#: Whisper hears the gain, so the loud frames of all audio are brought to this log10 of mel power.
_LOUD = -0.5
_WEIGHT_NAME = re.compile(r"(?:model\.)?encoder\.((?:layers\.(\d+)\.|conv|embed_pos).*)")


class Whisper:
    hop, window, overlap = 320, 700, 100

    def __init__(
        self, folder: Path, config: Mapping[str, Any], device: str | None, depth: int
    ) -> None:
        self.width: int = config["d_model"]
        self.depth, self._heads = depth, config["encoder_attention_heads"]
        self._filters = torch.from_numpy(_mel_filters(config["num_mel_bins"])).float()
        self._usual_threads: int = torch.get_num_threads()
        self._place, self._weights = placement(device), {}
        for path in sorted(folder.glob("model*.safetensors")):
            with safe_open(path, "pt") as file:
                for key in file.keys():  # noqa: SIM118
                    if (found := _WEIGHT_NAME.fullmatch(key)) and int(found[2] or 0) < depth:
                        self._weights[found[1]] = file.get_tensor(key).to(*self._place)
        self(np.zeros(self.hop, np.float32))  # A weight that is missing is reported now.

    def truncate(self, depth: int) -> None:
        dropped = tuple(f"layers.{layer}." for layer in range(depth, self.depth))
        self._weights = {key: x for key, x in self._weights.items() if not key.startswith(dropped)}
        self.depth = depth

    def __call__(self, samples: Samples) -> Frames:
        with inference(self._usual_threads):
            layers: Frames = self.encode(self.features(samples)).float().cpu().numpy()
        return layers

    def features(self, samples: Samples) -> Any:
        """(bands, 2 × frames), starting half a hop later than Whisper's own."""
        margin = (_FFT - self.hop) // 2
        padded = np.pad(samples, (margin, -len(samples) % self.hop + _FFT - _MEL_HOP - margin))
        windows = torch.from_numpy(padded).unfold(0, _FFT, _MEL_HOP) * torch.hann_window(_FFT)
        logs = (self._filters @ (torch.fft.rfft(windows).abs() ** 2).T).clamp(min=1e-10).log10()
        logs += (_LOUD - logs.amax(dim=0).quantile(0.9)).clamp(max=6)
        return (logs.clamp(min=logs.max() - 8) + 4) / 4

    def encode(self, features: Any) -> Any:
        """(layers, frames, width)."""
        hidden = features.to(*self._place)[None]
        for name, stride in (("conv1", 1), ("conv2", 2)):
            hidden = functional.gelu(functional.conv1d(hidden, *self._pair(name), stride, 1))
        hidden = hidden[0].T + self._weights["embed_positions.weight"][: hidden.shape[2]]
        return torch.stack(
            [hidden := self._layer(f"layers.{n}.", hidden) for n in range(self.depth)]
        )

    def _layer(self, prefix: str, hidden: Any) -> Any:
        def linear(name: str, rows: Any) -> Any:
            return functional.linear(rows, *self._pair(prefix + name))

        def normed(name: str) -> Any:
            return functional.layer_norm(hidden, (self.width,), *self._pair(prefix + name))

        rows, shape = normed("self_attn_layer_norm"), (1, len(hidden), self._heads, -1)
        heads = (linear(f"self_attn.{x}_proj", rows).view(shape).transpose(1, 2) for x in "qkv")
        attended = functional.scaled_dot_product_attention(*heads).transpose(1, 2)
        hidden = hidden + linear("self_attn.out_proj", attended.reshape(hidden.shape))
        return hidden + linear("fc2", functional.gelu(linear("fc1", normed("final_layer_norm"))))

    def _pair(self, name: str) -> tuple[Any, Any]:
        """The weights and the bias, which the keys of attention lack."""
        bias = None if name.endswith("k_proj") else self._weights[f"{name}.bias"]
        return self._weights[f"{name}.weight"], bias


@cache
def _mel_filters(bands: int) -> Floats:
    """(bands, bins) triangles of equal area on Slaney's scale, which is linear up to 1 kHz."""
    per_mel = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / per_mel, bands + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(per_mel * (mels - 15)))
    hertz = np.linspace(0, 8000, _FFT // 2 + 1)
    triangles = [np.interp(hertz, corners[at : at + 3], [0, 1, 0]) for at in range(bands)]
    filters: Floats = 2 * np.array(triangles) / (corners[2:] - corners[:-2])[:, None]
    return filters
