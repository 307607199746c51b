"""The small network that scores each state of each phone, from the frames around a step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Self

import numpy as np

from phonclass.quantizers.affine import Affine, Frames
from phonclass.quantizers.base import Arrays
from phonclass.quantizers.mel import BANDS, FEATURES, LEVEL, WIDTH
from phonclass.runtime.compiling import inlined, kernel
from phonclass.timing import Ints

#: Bands more than 50 dB below the level count as that, so coding noise does not matter.
DEPTH = 11.5
#: The edges of the windows that are averaged, in steps from the present one. Far ones are wider.
_EDGES = (-18, -12, -8, -5, -3, -1, 0, 1, 2, 4, 6, 9, 12)
_FARTHEST = 100


def window_edges(behind: int, ahead: int) -> Ints:
    """The windows of a network that may look so many steps from the present one."""
    return np.array([*(edge for edge in _EDGES if -behind <= edge <= ahead), ahead + 1])


@dataclass(frozen=True, eq=False)
class Network:
    """A perceptron with rectified hidden layers, over cepstra of windows of log-mel frames.

    Any columns that a frame has beyond the mel ones go in as they are, for the steps at `taps`.
    """

    edges: Ints
    centre: Frames  #: (features,) the mean frame, which also stands in for frames past the ends
    basis: Frames  #: (features, fewer) cepstra of the bands, and the cues scaled
    layers: tuple[Frames, ...]  #: (inputs + 1, outputs) weights, with the biases as the last row
    taps: Ints  #: in steps from the present one

    @property
    def behind(self) -> int:
        return -int(self.edges[0])

    @property
    def ahead(self) -> int:
        return int(self.edges[-1]) - 1

    @property
    def extra_columns(self) -> float:
        pooled = (len(self.edges) - 1) * int(self.basis.shape[1])
        return (len(self.layers[0]) - 1 - pooled) / len(self.taps)

    @cached_property
    def _cepstra(self) -> Affine:
        return Affine(self.basis, -(self.centre[:, None] * self.basis).sum(axis=0))

    @cached_property
    def _perceptron(self) -> Callable[[Frames], Frames]:
        return perceptron(self.layers)

    def logits(self, frames: Frames, steps: Ints) -> Frames:
        """(steps, parts of phones) for some steps of a stretch of frames."""
        limits = np.broadcast_to([0, len(frames)], (len(steps), 2))
        levels = frames[np.minimum(steps + self.ahead, len(frames) - 1), LEVEL]
        pooled = pool(frames, steps, limits, levels, self.edges[None], self.centre)
        inputs = self._cepstra(pooled.reshape(-1, FEATURES)).reshape(len(steps), -1)
        if self.extra_columns:
            around = (steps + self.taps[:, None]).clip(0, len(frames) - 1)
            inputs = np.hstack([inputs, *frames[around, WIDTH:]])
        return self._perceptron(inputs)

    def to_arrays(self) -> Arrays:
        layers = {f"layer{number}": layer for number, layer in enumerate(self.layers)}
        return {name: getattr(self, name) for name in ("edges", "centre", "basis", "taps")} | layers

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        count = sum(name.startswith("layer") for name in arrays)
        layers = tuple(arrays[f"layer{number}"].astype(np.float32) for number in range(count))
        centre, basis = (arrays[name].astype(np.float32) for name in ("centre", "basis"))
        edges, taps = (arrays[name].astype(np.int64) for name in ("edges", "taps"))
        if not (
            edges.ndim == taps.ndim == 1
            and edges[0] <= taps.min() <= taps.max() < edges[-1]
            and (np.diff(edges) > 0).all()
            and -_FARTHEST <= edges[0] <= 0 < edges[-1] <= _FARTHEST
            and centre.shape == basis.shape[:-1] == (FEATURES,)
            and all(layer.ndim == 2 for layer in layers)
            and all(a.shape[1] + 1 == len(b) for a, b in pairwise(layers))
        ):
            raise ValueError("the parts of the network do not fit together")
        return cls(edges, centre, basis, layers, taps)


def perceptron(layers: tuple[Frames, ...]) -> Callable[[Frames], Frames]:
    stages = [Affine(each[:-1], each[-1], rectifies=each is not layers[-1]) for each in layers]
    return partial(reduce, _through, stages)


def _through(values: Frames, stage: Affine) -> Frames:
    return stage(values)


def pool(
    frames: Frames, steps: Ints, limits: Ints, levels: Frames, edges: Ints, missing: Frames
) -> Frames:
    """(steps, windows, features) the mean of each window, less the step's level.

    Step i sees only the frames `limits[i]`, and takes its windows from `edges[i % len(edges)]`.
    """
    pooled = np.empty((len(steps), edges.shape[1] - 1, FEATURES), np.float32)
    bounds = np.array(limits, np.int64, order="C")
    _pool(np.asarray(frames), steps, bounds, levels, edges, missing, pooled)
    return pooled


@inlined
def _add_frame(frame: Frames, level: float, share: np.float32, out: Frames) -> None:
    for band in range(BANDS):
        out[band] += share * max(frame[band] - level, np.float32(-DEPTH))
    for cue in range(BANDS, FEATURES):
        out[cue] += share * frame[cue]


@kernel
def _pool(
    frames: Frames,
    steps: Ints,
    limits: Ints,
    levels: Frames,
    edges: Ints,
    missing: Frames,
    out: Frames,
) -> None:
    for i in range(len(steps)):
        own = i % len(edges)
        for window in range(out.shape[1]):
            start = steps[i] + edges[own, window]
            end = min(max(steps[i] + edges[own, window + 1], start + 1), limits[i, 1])
            start = max(start, limits[i, 0])
            for feature in range(FEATURES):
                out[i, window, feature] = missing[feature] if start >= end else 0
            for step in range(start, end):
                _add_frame(frames[step], levels[i], np.float32(1 / (end - start)), out[i, window])
