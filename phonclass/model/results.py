"""What a model's methods return. Times are seconds in the recording."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, overload

import numpy as np

from phonclass.timing import Floats, Interval


class Answer(NamedTuple):
    start: float
    end: float
    reference: str  #: the interval's own label, which played no part in the answer
    label: str
    posterior: float


class Segment(NamedTuple):
    start: float
    end: float
    label: str
    posterior: float  #: the chance that the label is right


class AlignedPhone(NamedTuple):
    start: float
    end: float
    label: str  #: as the transcript or the dictionary has it
    posterior: float | None  #: None for `spn`, which stands for a word whose phones are not known
    word: str


class Alignment(NamedTuple):
    words: list[Interval]
    phones: list[AlignedPhone]
    #: The stretches where the recording and the transcript do not match, each with the reason.
    doubts: list[Interval]
    #: The words with no pronunciation, and how often each occurs.
    unknown: Counter[str]
    #: Each phone that the model lacks, and the one that stood in for it.
    borrowed: dict[str, str]
    #: The words that were left out, since they were not said.
    unsaid: list[str]


@dataclass(frozen=True, eq=False)
class Classification:
    """One `Answer` for each interval, by index or by iteration, and all the posteriors."""

    intervals: Sequence[Interval]
    phones: tuple[str, ...]
    posteriors: Floats  #: (intervals, phones)
    #: With `stop_at`, the time at which each answer was given; NaN where it never got that sure.
    stopped: Floats | None = None
    #: Whether the recording is far from the training audio.
    unfamiliar: bool = False

    @property
    def labels(self) -> list[str]:
        return [self.phones[best] for best in self.posteriors.argmax(axis=1)]

    @property
    def reference_posteriors(self) -> Floats:
        """The posterior of each interval's own label; 0 for a label that the model lacks."""
        columns = {phone: column for column, phone in enumerate(self.phones)}
        own = np.array([columns.get(each.label, -1) for each in self.intervals], np.int64)
        return np.where(own < 0, 0, self.posteriors[np.arange(len(own)), own])

    def top(self, count: int) -> list[list[tuple[str, float]]]:
        """Each interval's `count` likeliest phones with their posteriors, best first."""
        order = np.argsort(-self.posteriors, axis=1, kind="stable")[:, :count]
        shares = np.take_along_axis(self.posteriors, order, axis=1)
        return [
            [(self.phones[phone], share) for phone, share in zip(phones, row, strict=True)]
            for phones, row in zip(order.tolist(), shares.tolist(), strict=True)
        ]

    def __len__(self) -> int:
        return len(self.intervals)

    def __iter__(self) -> Iterator[Answer]:
        rows = zip(self.intervals, self.labels, self.posteriors.max(axis=1).tolist(), strict=True)
        return (Answer(*interval, label, posterior) for interval, label, posterior in rows)

    @overload
    def __getitem__(self, index: int) -> Answer: ...
    @overload
    def __getitem__(self, index: slice) -> list[Answer]: ...
    def __getitem__(self, index: int | slice) -> Answer | list[Answer]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        row = self.posteriors[index]
        return Answer(*self.intervals[index], self.phones[row.argmax()], float(row.max()))


@dataclass(frozen=True, eq=False)
class Posteriors:
    """Each phone's posterior at each of some steps."""

    times: Floats  #: (steps,) the centre of each
    phones: tuple[str, ...]
    posteriors: Floats  #: (steps, phones)

    @property
    def labels(self) -> list[str]:
        return [self.phones[best] for best in self.posteriors.argmax(axis=1)]

    def __len__(self) -> int:
        return len(self.times)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The rows of a stream's pushes, as one result."""
        times = np.concatenate([part.times for part in parts])
        return cls(times, parts[0].phones, np.concatenate([part.posteriors for part in parts]))
