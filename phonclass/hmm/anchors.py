"""Where a recording and its transcript surely meet, so that the search can stay near there."""

import numpy as np
from rapidfuzz.distance import Levenshtein

from phonclass.hmm.graph import Graph
from phonclass.hmm.paths import Path
from phonclass.timing import Ints

#: An anchor is a run of so many matching phones, where most phones around it match too.
_RUN, _AROUND, _MOST = 3, 15, 0.4
#: The band reaches this many anchors either way, so that one or two wrong ones do no harm.
_SLACK = 3
#: With less than an anchor for so many phones, any match must serve, and the band is far wider.
_SPARSE, _WIDE_SLACK = 60, 60
#: Fewer phones than this are better searched whole than with such a band.
_TOO_MANY = 2000


def whole_band(graph: Graph, steps: int) -> Ints:
    return np.tile([0, len(graph.lengths) + 1], (steps, 1))


def feasible_band(graph: Graph, steps: int) -> Ints:
    """Wherever the steps so far can hold the words before, and those left the words after."""
    before = np.append(0, np.cumsum(graph.lengths))
    low = np.searchsorted(before, before[-1] - np.arange(steps, 0, -1)) - 1
    high = np.searchsorted(before, np.arange(steps), side="right") + 1
    high = high.clip(1, len(before))
    return np.column_stack([low.clip(0, high - 1), high])


def anchored_band(
    graph: Graph, recognized: Path, pause: int | None, sounds: Ints | None = None
) -> Ints:
    """(steps, 2) the slots that each step may be in, given the phones heard with no transcript.

    Phones that have the same number in `sounds` match.
    """
    arcs = np.flatnonzero((graph.places[:, 1] == 0) & (graph.phones >= 0) & (graph.phones != pause))
    spoken = recognized.units != pause
    written, heard = graph.phones[arcs], recognized.units[spoken]
    if sounds is not None:
        written, heard = sounds[written], sounds[heard]
    blocks = Levenshtein.opcodes(
        _as_text(written), _as_text(heard), score_hint=64
    ).as_matching_blocks()
    text_at, heard_at, sizes = np.array([(x.a, x.b, x.size) for x in blocks]).T
    matched = np.ones(len(sizes), bool)
    for starts, count in ((text_at, len(written)), (heard_at, len(heard))):
        hits = np.zeros(count + 1)
        np.add.at(hits, starts, 1)
        np.add.at(hits, starts + sizes, -1)
        sums = np.append(0, np.cumsum(np.cumsum(hits)))
        middles = starts + sizes // 2
        low, high = (middles - _AROUND).clip(0), (middles + _AROUND).clip(max=count)
        matched &= (sizes >= _RUN) & (sums[high] - sums[low] >= _MOST * (high - low))
    steps = np.arange(recognized.spans[-1, 1])

    def around(text: Ints, sound: Ints, slack: int) -> Ints:
        passed = np.searchsorted(recognized.spans[spoken, 0][sound], steps, side="right")
        slots = np.pad(graph.places[arcs[text], 0], slack, constant_values=(0, len(graph.lengths)))
        return np.column_stack([slots[passed], slots[passed + 2 * slack - 1] + 1])

    # A long run holds an anchor every few phones.
    offsets = [np.arange(1, size - 1, 2 * _RUN) for size in sizes[matched]]
    along, counts = np.concatenate([np.zeros(0, np.int64), *offsets]), [*map(len, offsets)]
    if max(len(along) * _SPARSE, _TOO_MANY) < len(written):
        return around(text_at[sizes > 0], heard_at[sizes > 0], _WIDE_SLACK)
    text, sound = (np.repeat(each[matched], counts) + along for each in (text_at, heard_at))
    return around(text, sound, _SLACK)


def _as_text(phones: Ints) -> str:
    return "".join(map(chr, (phones + 32).tolist()))
