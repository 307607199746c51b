"""An encoder's convolutions over the samples, twice as fast on a processor as transformers' own.

They run on a short stretch at a time, which stays in the cache, and with the channels last.
"""

from math import prod
from typing import Any

import torch
from torch.nn import functional

#: Two seconds.
_FRAMES_AT_ONCE = 100


class Convolutions:
    """Stands in for the `forward` of a model's `feature_extractor`."""

    def __init__(self, layers: Any) -> None:
        self._layers = list(layers)
        self._weights = [
            layer.conv.weight.detach()[:, :, None].contiguous(memory_format=torch.channels_last)
            for layer in self._layers
        ]
        strides = [layer.conv.stride[0] for layer in self._layers]
        widths = [layer.conv.kernel_size[0] for layer in self._layers]
        self._hop = prod(strides)
        self._field = 1 + sum((width - 1) * prod(strides[:n]) for n, width in enumerate(widths))

    def __call__(self, samples: Any) -> Any:
        """(1, samples) in single precision, to (1, channels, frames)."""
        first = self._layers[0].conv
        patches = samples[0].unfold(0, first.kernel_size[0], first.stride[0])
        weight, bias = self._first_layer(patches)
        count = (samples.shape[1] - self._field) // self._hop + 1
        size = _FRAMES_AT_ONCE if samples.is_cpu else count
        parts = []
        for frame in range(0, count, size):
            start = frame * self._hop // first.stride[0]
            length = ((size - 1) * self._hop + self._field - patches.shape[1]) // first.stride[0]
            rows = functional.linear(patches[start : start + length + 1], weight, bias)
            parts.append(self._later_layers(rows.to(first.weight.dtype)))
        return torch.cat(parts).T[None]

    def _first_layer(self, patches: Any) -> tuple[Any, Any]:
        """Its weights and bias, with any norm over the whole window taken into them."""
        layer = self._layers[0]
        weight, norm = layer.conv.weight[:, 0].float(), layer.layer_norm
        if not isinstance(norm, torch.nn.GroupNorm):
            return weight, None if layer.conv.bias is None else layer.conv.bias.float()
        # A filter may pass a tiny share of the power, which single precision would lose.
        exact, filters = patches.cpu().double(), weight.cpu().double()
        variances = (filters @ torch.cov(exact.T, correction=0) * filters).sum(dim=1)
        scale = norm.weight.float() / (variances + norm.eps).sqrt().to(weight)
        means = (filters @ exact.mean(dim=0)).to(weight)
        return scale[:, None] * weight, norm.bias.float() - scale * means

    def _later_layers(self, rows: Any) -> Any:
        for number, (layer, weight) in enumerate(zip(self._layers, self._weights, strict=True)):
            if number:
                image, stride = rows[None, None].permute(0, 3, 1, 2), (1, layer.conv.stride[0])
                rows = functional.conv2d(image, weight, layer.conv.bias, stride)[0, :, 0].T
            if isinstance(norm := getattr(layer, "layer_norm", None), torch.nn.LayerNorm):
                rows = norm(rows)
            rows = layer.activation(rows)
        return rows
