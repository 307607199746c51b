"""A transcript as a graph. Each arc is a phone, and the words meet at nodes called gates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonclass.timing import Floats, Ints

#: In place of a phone: some sound of a word whose phones are not known.
ANY_SPEECH = -1
#: In place of a phone: sound that the transcript lacks.
OTHER_SOUND = -2


class Variant(NamedTuple):
    phones: Sequence[int]
    cost: float = 0.0


class Graph(NamedTuple):
    """The arcs come slot by slot. A slot has the loops at a gate, and the word after it."""

    phones: Ints
    sources: Ints  #: nodes
    targets: Ints
    costs: Floats
    #: (arcs, 3) the word, its variant, and the phone's place in that; -1 for a loop.
    places: Ints
    slots: Ints  #: (words + 2,) each slot's first arc
    gates: Ints  #: (words + 2,) each slot's first node, which is its gate
    lengths: Ints  #: (words,) the phones of each word's shortest variant

    @classmethod
    def of(
        cls,
        words: Sequence[Sequence[Variant]],
        pause: int | None,
        pause_cost: float,
        free_ends: bool = False,
    ) -> "Graph":
        """A pause or other sound may come between words, but never inside one.

        With `free_ends`, a pause before or after all the words costs nothing.
        """
        arcs: list[tuple[float, ...]] = []
        slots, gates, before = [0], [0], None
        for number, variants in enumerate([*words, []]):
            gate, after = gates[-1], variants[0].phones[0] if variants else None
            if pause is not None and pause not in (before, after):
                free = free_ends and number in (0, len(words))
                arcs.append((pause, gate, gate, 0 if free else pause_cost, -1, -1, -1))
            arcs.append((OTHER_SOUND, gate, gate, 0, -1, -1, -1))
            following, node = gate + 1 + sum(len(each.phones) - 1 for each in variants), gate
            for which, (phones, cost) in enumerate(variants):
                for place, phone in enumerate(phones):
                    source = node if place else gate
                    node += place < len(phones) - 1
                    target = node if place < len(phones) - 1 else following
                    arcs.append((phone, source, target, 0 if place else cost, number, which, place))
            slots.append(len(arcs))
            gates.append(following)
            before = variants[0].phones[-1] if variants else None
        table = np.array(arcs, np.float64)
        phones_, sources, targets = np.ascontiguousarray(table[:, :3].T, np.int64)
        lengths = np.array([min(len(x.phones) for x in each) for each in words], np.int64)
        places, costs = table[:, 4:].astype(np.int64), table[:, 3].copy()
        return cls(
            phones_, sources, targets, costs, places, np.array(slots), np.array(gates), lengths
        )
