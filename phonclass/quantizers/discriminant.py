"""A shrinkage linear discriminant, which brings an encoder's hundreds of columns down to a few."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from phonclass.quantizers.affine import Frames
from phonclass.timing import Ints

SHRINKAGE = 0.6


class Discriminant(NamedTuple):
    mean: Frames  #: (columns,)
    axes: Frames  #: (columns, fewer), along each of which a class has a spread of about 1
    classes: Ints
    centres: Frames  #: (classes, fewer)

    @classmethod
    def fit(cls, rows: Frames, labels: Ints) -> Self:
        classes, which, counts = np.unique(labels, return_inverse=True, return_counts=True)
        mean, scale = rows.mean(axis=0), rows.std(axis=0) + np.float32(1e-6)
        standard = (rows - mean) / scale
        members = (which == np.arange(len(classes))[:, None]).astype(np.float32)
        centres = members @ standard / counts[:, None].astype(np.float32)
        standard -= centres[which]
        within = (standard.T @ standard).astype(np.float64) / len(rows)
        spherical = (within.trace() / len(within) + 1e-3) * np.eye(len(within))
        pulled = np.linalg.solve((1 - SHRINKAGE) * within + SHRINKAGE * spherical, centres.T)
        # The classes span few dimensions, so the eigenproblem can be solved among them.
        weights = np.sqrt(counts / counts.sum())
        spreads, vectors = np.linalg.eigh(weights[:, None] * (centres @ pulled) * weights)
        kept = spreads > 1e-6 * max(spreads[-1], 1e-6)
        axes = ((pulled * weights) @ vectors[:, kept] / np.sqrt(spreads[kept])).astype(np.float32)
        return cls(mean, axes / scale[:, None], classes, centres @ axes)

    def project(self, rows: Frames) -> Frames:
        return (rows - self.mean) @ self.axes

    def classify(self, rows: Frames) -> Ints:
        scores = self.project(rows) @ self.centres.T - (self.centres**2).sum(axis=1) / 2
        best: Ints = self.classes[scores.argmax(axis=1)]
        return best

    def absorbed_in(self, layer: Frames, projected: Sequence[int]) -> Frames:
        """A first layer with projected columns from each of some rows, made to take raw ones."""
        parts, bias, done = [], layer[-1].copy(), 0
        for first in projected:
            weights = self.axes @ layer[first : first + self.axes.shape[1]]
            parts += [layer[done:first], weights]
            bias, done = bias - self.mean @ weights, first + self.axes.shape[1]
        return np.vstack([*parts, layer[done:-1], bias])
