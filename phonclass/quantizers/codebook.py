"""The codebook: cells in the space of the network's posteriors. A cell's number is the symbol.

A step goes first to the group of its likeliest state, and then to the nearest centre in that
group. So a codebook of thousands costs a few dozen distances for each step.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from phonclass.quantizers.affine import PANEL, Frames
from phonclass.quantizers.base import Arrays
from phonclass.runtime.compiling import kernel
from phonclass.runtime.lanes import SINGLE_LANES, aligned_zeros, load, padded, splat, total
from phonclass.runtime.threads import parallel_map
from phonclass.timing import Floats, Ints

#: Distances are taken between posteriors to this power. A low one weighs small ones too.
POWER = 0.25
_LLOYD_ITERATIONS = 4
_LEAST_IN_CELL = 8


def _embed(logits: Frames) -> Frames:
    """Points whose direction is what counts."""
    points: Frames = np.exp(np.maximum(POWER * (logits - logits.max(axis=1, keepdims=True)), -20))
    return points


def _posteriors(points: Frames) -> Frames:
    """Those that points stand for, kept clear of 0."""
    weights: Frames = np.maximum(points / points.max(axis=1, keepdims=True), 2e-3) ** (1 / POWER)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


@dataclass(frozen=True, eq=False)
class Codebook:
    centres: Frames  #: (symbols, states) unit vectors
    groups: Ints  #: (states + 1,) where the cells of each state begin

    @cached_property
    def _wide_centres(self) -> Frames:
        return _in_whole_vectors(self.centres)

    def symbols(self, logits: Frames) -> Ints:
        symbols = np.empty(len(logits), np.int64)
        points = _in_whole_vectors(_embed(logits))
        _nearest(points, logits.argmax(axis=1), self._wide_centres, self.groups, symbols)
        return symbols

    @classmethod
    def fit(cls, logits: Frames, size: int, rng: np.random.Generator) -> tuple[Self, Floats]:
        """Spherical k-means in each group, with about `size` cells in all.

        With it comes (symbols, states) the sum of the posteriors that fall in each cell.
        """
        likeliest, states = logits.argmax(axis=1), logits.shape[1]
        counts = np.bincount(likeliest, minlength=states)
        shares = counts**0.7 / (counts**0.7).sum()
        cells = np.minimum(size * shares, counts / _LEAST_IN_CELL).astype(np.int64).clip(1)
        generators = rng.spawn(states)

        def split(state: int) -> tuple[Frames, Frames]:
            points = _embed(logits[likeliest == state])
            centres = np.eye(1, states, state, np.float32)
            if len(points):
                centres = _k_means(points, cells[state], generators[state])
            # Half precision is plenty, and halves their share of the model file.
            centres = centres.astype(np.float16).astype(np.float32)
            nearest = (points @ centres.T).argmax(axis=1)
            mass = _cell_sums(nearest, _posteriors(points), len(centres))
            return centres, mass + _posteriors(centres)  # As one more, so that no cell is empty.

        centres, masses = zip(*parallel_map(split, range(states)), strict=True)
        groups = np.append(0, np.cumsum([len(each) for each in centres]))
        return cls(np.concatenate(centres), groups), np.concatenate(masses, dtype=np.float64)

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
    points = points / np.linalg.norm(points, axis=1, keepdims=True)
    centres: Frames = points[rng.choice(len(points), cells, replace=False)]
    for _ in range(_LLOYD_ITERATIONS):
        nearest = (points @ centres.T).argmax(axis=1)
        sums = _cell_sums(nearest, points, len(centres))
        centres = sums[sums.any(axis=1)].astype(np.float32)
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return centres


def _cell_sums(cells: Ints, rows: Frames, count: int) -> Frames:
    """For each of `count` cells, the sum of the rows that fall in it."""
    from scipy.sparse import csc_array

    members = np.ones(len(cells), np.float32), cells, np.arange(len(cells) + 1)
    sums: Frames = csc_array(members, (count, len(cells))) @ rows
    return sums


def _in_whole_vectors(rows: Frames) -> Frames:
    wide = aligned_zeros(len(rows), padded(rows.shape[1], PANEL), dtype=np.float32)
    wide[:, : rows.shape[1]] = rows
    return wide


@kernel
def _nearest(points: Frames, states: Ints, centres: Frames, groups: Ints, out: Ints) -> None:
    width = points.shape[1]
    for step in range(len(points)):
        out[step], best = groups[states[step]], np.float32(-1)
        for cell in range(groups[states[step]], groups[states[step] + 1]):
            products = splat(np.float32(0))
            for at in range(0, width, SINGLE_LANES):
                products += load(points, step * width + at) * load(centres, cell * width + at)
            likeness = total(products)
            if likeness > best:
                out[step], best = cell, likeness
