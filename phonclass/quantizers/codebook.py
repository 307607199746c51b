"""The codebook: cells in the space of the network's posteriors. A cell's number is the symbol.

A step goes first to the group of its likeliest state, and then to the nearest centre in that
group. So a codebook of thousands costs a few dozen distances for each step.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from phonclass.compiling import summing_kernel
from phonclass.intervals import Ints
from phonclass.quantizers.base import Arrays
from phonclass.quantizers.mel import Frames

#: Distances are taken between posteriors to this power. A low one heeds the runners-up.
POWER = 0.25
_LLOYD_ITERATIONS = 6
_LEAST_IN_CELL = 8


def embed(logits: Frames) -> Frames:
    """Points on the unit sphere."""
    points: Frames = np.exp(np.maximum(POWER * (logits - logits.max(axis=1, keepdims=True)), -20))
    points /= np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    return points


@dataclass(frozen=True, eq=False)
class Codebook:
    centres: Frames  #: (symbols, states) unit vectors
    groups: Ints  #: (states + 1,) where the cells of each state begin

    def symbols(self, logits: Frames) -> Ints:
        symbols = np.empty(len(logits), np.int64)
        _nearest(embed(logits), logits.argmax(axis=1), self.centres, self.groups, symbols)
        return symbols

    def logits(self) -> Frames:
        """The network's output that each centre stands for."""
        logs: Frames = np.log(self.centres.clip(1e-9))
        return logs / np.float32(POWER)

    @classmethod
    def fit(cls, logits: Frames, size: int, rng: np.random.Generator) -> Self:
        """Spherical k-means in each group, with about `size` cells in all."""
        likeliest, states = logits.argmax(axis=1), logits.shape[1]
        counts = np.bincount(likeliest, minlength=states)
        shares = counts**0.7 / (counts**0.7).sum()
        cells = np.minimum(size * shares, counts / _LEAST_IN_CELL).astype(np.int64).clip(1)
        centres = [
            _k_means(embed(logits[likeliest == state]), cells[state], rng)
            if counts[state]
            else np.eye(1, states, state, np.float32)
            for state in range(states)
        ]
        return cls(np.concatenate(centres), np.append(0, np.cumsum([len(c) for c in centres])))

    def to_arrays(self) -> Arrays:
        return {"centres": self.centres, "groups": self.groups}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        centres = np.require(arrays["centres"], np.float32, ["C", "W"])
        groups = arrays["groups"].astype(np.int64)
        if not (
            groups.ndim == 1
            and groups[0] == 0
            and (np.diff(groups) > 0).all()
            and centres.shape == (groups[-1], len(groups) - 1)
        ):
            raise ValueError("the parts of the codebook do not fit together")
        return cls(centres, groups)


def _k_means(points: Frames, cells: int, rng: np.random.Generator) -> Frames:
    centres = points[rng.choice(len(points), cells, replace=False)]
    for _ in range(_LLOYD_ITERATIONS):
        members = (points @ centres.T).argmax(axis=1) == np.arange(len(centres))[:, None]
        centres = members[members.any(axis=1)].astype(np.float32) @ points
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return centres


@summing_kernel
def _nearest(points: Frames, states: Ints, centres: Frames, groups: Ints, out: Ints) -> None:
    for step in range(len(points)):
        out[step], best = groups[states[step]], np.float32(-1)
        for cell in range(groups[states[step]], groups[states[step] + 1]):
            likeness = np.float32(0)
            for state in range(points.shape[1]):
                likeness += points[step, state] * centres[cell, state]
            if likeness > best:
                out[step], best = cell, likeness
