"""Held-out data: pieces that the decoder beside them has never seen."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phonclass.model.decoder import Decoder
from phonclass.timing import BACKGROUND, Interval, Ints, Steps


class Example(NamedTuple):
    steps: Steps
    intervals: Sequence[Interval]


class Fold(NamedTuple):
    decoder: Decoder
    pieces: Sequence[Example]
    #: Copies of some of them, in noise or in a room.
    spoiled: Sequence[Example] = ()

    @property
    def everything(self) -> list[Example]:
        return [*self.pieces, *self.spoiled]

    def thinned(self, most: float, size: Callable[[Example], float]) -> "Fold":
        """Evenly spaced pieces, whose sizes add up to about `most`, and as much of the copies."""

        def some(examples: Sequence[Example]) -> list[Example]:
            count = int(np.searchsorted(np.cumsum([size(each) for each in examples]), most)) + 1
            chosen = np.linspace(0, len(examples) - 1, min(count, len(examples)))
            return [examples[index] for index in np.unique(chosen.astype(np.int64))]

        return Fold(self.decoder, some(self.pieces), some(self.spoiled))

    def numbers(self, intervals: Sequence[Interval]) -> Ints:
        """Each interval's phone in the bank, or -1 if its only tokens were held out."""
        known = {phone: number for number, phone in enumerate(self.decoder.bank.phones)}
        return np.array([known.get(each.label, -1) for each in intervals], np.int64)


def spoken(examples: Sequence[Example]) -> Iterator[Example]:
    for steps, intervals in examples:
        if labelled := [each for each in intervals if each.label != BACKGROUND]:
            yield Example(steps, labelled)
