"""A few statistics of the training speech, from which an update can rehearse it.

They describe what the network's first layer gave for each part of each phone. No audio can be made
from them. An update leaves that layer alone, so they stay true.
"""

from typing import NamedTuple, Self

import numpy as np

from phonclass.quantizers.affine import Frames
from phonclass.quantizers.base import Arrays
from phonclass.timing import Ints

_MOST_AXES = 160


class Rehearsal(NamedTuple):
    """A mixture of Gaussians that share their axes."""

    shares: Frames  #: (Gaussians,)
    means: Frames  #: (Gaussians, units)
    spreads: Frames  #: (Gaussians, axes)
    axes: Frames  #: (axes, units)

    @classmethod
    def fit(cls, rows: Frames, groups: Ints) -> Self:
        _, which, counts = np.unique(groups, return_inverse=True, return_counts=True)
        members = np.split(np.argsort(which, kind="stable"), np.cumsum(counts)[:-1])
        means = np.array([rows[own].mean(axis=0) for own in members])
        rest = rows - means[which]
        axes = np.linalg.eigh((rest.T @ rest).astype(np.float64))[1].T[-_MOST_AXES:]
        squares = (rest @ axes.T.astype(np.float32)) ** 2
        usual = 10 * squares.mean(axis=0)
        spreads = np.sqrt([(squares[own].sum(axis=0) + usual) / (len(own) + 10) for own in members])
        # Half precision is plenty, and halves their share of the model file.
        tables = (x.astype(np.float16).astype(np.float32) for x in (means, spreads, axes))
        return cls((counts / counts.sum()).astype(np.float32), *tables)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Frames, Ints]:
        """Rows, and the Gaussian that each is from."""
        shares = self.shares.astype(np.float64)
        which = rng.choice(len(shares), count, p=shares / shares.sum())
        normal = rng.standard_normal((count, len(self.axes)), np.float32)
        return self.means[which] + (normal * self.spreads[which]) @ self.axes, which

    def to_arrays(self) -> Arrays:
        return {f"rehearsal/{name}": table for name, table in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, units: int) -> Self | None:
        if "rehearsal/shares" not in arrays:
            return None
        found = cls(*(arrays[f"rehearsal/{name}"].astype(np.float32) for name in cls._fields))
        count, axes = len(found.shares), len(found.axes)
        shapes = [(count,), (count, units), (count, axes), (axes, units)]
        if [each.shape for each in found] != shapes or not (found.shares > 0).all():
            raise ValueError("the statistics of the training speech do not fit the network")
        return found
