"""Scores, each with its convention stated. The reference always comes before the estimate."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rapidfuzz.distance import Levenshtein

from phonclass.timing import BACKGROUND, Floats, Interval

BINS = 15


class Bin(NamedTuple):
    intervals: int
    confidence: float  #: the mean posterior of its answers
    accuracy: float


class Edits(NamedTuple):
    phones: int  #: in the reference
    substitutions: int
    insertions: int
    deletions: int

    @property
    def rate(self) -> float:
        """The phone error rate."""
        return sum(self[1:]) / max(self.phones, 1)

    @classmethod
    def total(cls, parts: Sequence["Edits"]) -> "Edits":
        return cls(*np.sum([(0, 0, 0, 0), *parts], axis=0).tolist())


def wilson_interval(right: int, count: int) -> tuple[float, float]:
    """The 95% interval of a share, if the intervals were independent."""
    z = 1.959964
    centre = (right + z**2 / 2) / (count + z**2)
    reach = z * (right * (count - right) / count + z**2 / 4) ** 0.5 / (count + z**2)
    return max(centre - reach, 0.0), min(centre + reach, 1.0)


def reliability(right: ArrayLike, confidences: ArrayLike) -> list[Bin]:
    """Those of 15 equal bins of the top label's posterior that hold an answer."""
    correct, sure = np.asarray(right, np.float64), np.asarray(confidences, np.float64)
    bins = np.minimum((sure * BINS).astype(np.int64), BINS - 1)
    members = (bins == each for each in np.unique(bins))
    return [Bin(int(m.sum()), float(sure[m].mean()), float(correct[m].mean())) for m in members]


def calibration_error(bins: Sequence[Bin]) -> float:
    """The expected calibration error: the gap between confidence and accuracy, by answer."""
    gaps = sum(each.intervals * abs(each.confidence - each.accuracy) for each in bins)
    return gaps / sum(each.intervals for each in bins)


def edits(reference: Sequence[str], estimate: Sequence[str], pause: str | None) -> Edits:
    """The fewest edits. Adjacent pauses count as one, and the unlabelled background not at all."""
    numbers: dict[str, int] = {}

    def string(labels: Sequence[str]) -> list[int]:
        kept = [label for label in labels if label != BACKGROUND]
        merged = (b for a, b in zip([None, *kept], kept, strict=False) if not a == b == pause)
        return [numbers.setdefault(label, len(numbers)) for label in merged]

    truth = string(reference)
    kinds = Counter(op.tag for op in Levenshtein.editops(truth, string(estimate)))
    return Edits(len(truth), kinds["replace"], kinds["insert"], kinds["delete"])


def boundary_errors(reference: Sequence[Interval], starts: ArrayLike, pause: str | None) -> Floats:
    """How many seconds late each start is, leaving out the first and any between two pauses."""
    counted = [not a.label == b.label == pause for a, b in pairwise(reference)]
    errors: Floats = np.asarray(starts)[1:] - [each.start for each in reference[1:]]
    return errors.compress(counted)


def within(errors: Floats, tolerance: float) -> float:
    return float((abs(errors) <= tolerance + 1e-9).mean())


def middles_right(reference: Sequence[Interval], estimate: Sequence[Interval]) -> Floats:
    """1 where an estimate has the label found at its middle, else 0; NaN where there is none."""
    middles = [(each.start + each.end) / 2 for each in estimate]
    holders = np.searchsorted([each.start for each in reference], middles, side="right") - 1
    return np.array(
        [
            reference[at].label == each.label if at >= 0 and middle < reference[at].end else np.nan
            for at, middle, each in zip(holders, middles, estimate, strict=True)
        ],
        np.float64,
    )
