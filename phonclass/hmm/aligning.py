"""Times for a known string of phones: Viterbi along the string, in a moving window."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.errors import PhonclassError
from phonclass.hmm.paths import IMPOSSIBLE, ROOT, Backpointers, LogTables, Path
from phonclass.runtime.compiling import inlined, kernel
from phonclass.runtime.lanes import (
    LANES,
    aligned_zeros,
    gather,
    greatest,
    if_above,
    load,
    maximum,
    padded,
    splat,
    store,
)
from phonclass.runtime.threads import checkpoint
from phonclass.timing import Floats, Ints

#: The search keeps at least this many units in view: some ten seconds of speech on either side.
WINDOW = 512
#: It keeps more, up to the whole string, while steps × units × states² stays below this.
_EXACT_WORK = 10**9
_RECORDS_AT_ONCE = 2**20


class _String(NamedTuple):
    """What the search needs to know of each unit, in whole vectors."""

    phones: Ints
    numbers: Floats  #: 0, 1, 2 and so on
    entries: Floats  #: the score of entering it
    skips: Floats  #: the score of coming from the unit before the last
    phones_after: Floats  #: how many units that are not optional follow it

    @classmethod
    def of(cls, units: Ints, optional: NDArray[np.bool_], pause_cost: float) -> "_String":
        spare = 0, -len(units) % LANES
        return cls(
            np.pad(units, spare),
            np.arange(padded(len(units)), dtype=np.float64),
            np.pad(-float(pause_cost) * optional, spare, constant_values=IMPOSSIBLE),
            np.pad(np.where(np.append(False, optional[:-1]), 0.0, IMPOSSIBLE), spare),
            np.pad((~optional).sum() - np.cumsum(~optional, dtype=np.float64), spare),
        )


def align(
    tables: LogTables,
    symbols: Ints,
    phones: Ints,
    pause: int | None = None,
    pause_cost: float = 0.0,
    window: int | None = None,
) -> Path:
    """The best path through `phones`, with the phone `pause` allowed before and after each.

    The path's units are positions in `phones`, and -1 for a pause.
    """
    if not 0 < len(phones) <= len(symbols):
        raise PhonclassError(f"{len(phones)} phones cannot be aligned to {len(symbols)} steps.")
    positions = np.arange(len(phones))
    if pause is not None:
        beside_pause = np.convolve(phones == pause, [1, 1])
        positions = np.insert(positions, np.flatnonzero(beside_pause == 0), -1)
    optional = positions < 0
    units, states = np.where(optional, pause or 0, phones[positions]), len(tables.start)
    width = window or max(WINDOW, _EXACT_WORK // (len(symbols) * states**2))
    width, string = padded(min(width, len(units))), _String.of(units, optional, pause_cost)

    # The lanes run across units, after a vector that stands for what comes before the string.
    # The row after the states has the hypothesis that leaves each unit.
    scores, links = aligned_zeros(2, states + 1, LANES + len(string.phones))
    scores[:], links[:], scores[-1, LANES - 1] = IMPOSSIBLE, ROOT, 0
    backpointers, low, known = Backpointers(), 0, range(0)
    block = max(min(_RECORDS_AT_ONCE // width, width), 1)
    for first in range(0, len(symbols), block):
        checkpoint()
        part = symbols[first : first + block]
        # The window moves by two units a step at most.
        if min(low + width + 2 * block + LANES, len(units)) > known.stop:
            known = range(low - low % LANES, padded(low) + 4 * width + LANES)
            moves = _moves(tables, string.phones[known.start : known.stop])
        live = links[:, low - low % LANES : low + width + 2 * LANES]
        backpointers.make_room(len(part) * (width + LANES), live)
        model, clock = (tables.emission, moves, known.start), (first, len(symbols))
        view = low, width, len(units)
        low, backpointers.used = _search(
            model,
            string,
            part,
            clock,
            (scores, links),
            view,
            backpointers.records,
            backpointers.used,
        )
    last = LANES + len(units) - 1
    if optional[-1] and scores[-1, last - 1] > scores[-1, last]:
        last -= 1
    path = backpointers.path(scores[-1, last], links[-1, last])
    return Path(positions[path.units], path.spans)


def _moves(tables: LogTables, units: Ints) -> Floats:
    """(vectors, to, from, lanes), where the state after the last is the outside."""
    states = len(tables.start)
    moves = aligned_zeros(len(units) // LANES, states + 1, states + 1, LANES)
    by_state, phones = moves.transpose(2, 1, 0, 3), units.reshape(-1, LANES)
    by_state[:-1, :-1] = tables.transition[:, :, phones]
    by_state[-1, :-1], by_state[:-1, -1] = tables.start[:, phones], tables.exit[:, phones]
    return moves


@inlined
def _best(
    scores: Floats, links: Floats, at: int, moves: Floats, way: int, count: int
) -> tuple[Floats, Floats]:
    """The best of `count` ways into a state, and its link. Of equal ones, the first wins."""
    score, link = load(scores, at) + load(moves, way), load(links, at)
    for k in range(1, count):
        offer = load(scores, at + k * scores.shape[1]) + load(moves, way + k * LANES)
        link = if_above(offer, score, load(links, at + k * scores.shape[1]), link)
        score = maximum(offer, score)
    return score, link


@kernel
def _search(
    model: tuple[Floats, Floats, int],
    string: _String,
    symbols: Ints,
    clock: tuple[int, int],
    hypotheses: tuple[Floats, Floats],
    window: tuple[int, int, int],
    records: Floats,
    used: int,
) -> tuple[int, int]:
    emission, moves, skipped = model
    scores, links = hypotheses
    (first, steps), (low, width, count) = clock, window
    states, row, room = len(scores) - 1, scores.shape[1], records.shape[1]
    # How a vector of units stood one step ago, and then what enters it.
    old_scores, old_links = np.empty((states + 1, LANES)), np.empty((states + 1, LANES))
    for step in range(first, first + len(symbols)):
        likelihoods = symbols[step - first] * states * emission.shape[2]
        start, end = low // LANES * LANES, min(low + width, 2 * step + 2, count)
        best, best_unit = splat(IMPOSSIBLE), splat(float(low))
        # From the end, so that each unit sees how those before it stood one step ago.
        for unit in range((end - 1) // LANES * LANES, start - 1, -LANES):
            at, out = LANES + unit, states * row + LANES + unit
            for k in range(states):
                store(old_scores, k * LANES, load(scores, at + k * row))
                store(old_links, k * LANES, load(links, at + k * row))
            near, far = load(scores, out - 1), load(scores, out - 2) + load(string.skips, unit)
            store(old_scores, states * LANES, maximum(far, near) + load(string.entries, unit))
            link = if_above(far, near, load(links, out - 2), load(links, out - 1))
            store(old_links, states * LANES, link)
            way = (unit - skipped) * (states + 1) ** 2
            for k in range(states):
                score, link = _best(old_scores, old_links, 0, moves, way, states + 1)
                score += gather(emission, likelihoods + k * emission.shape[2], string.phones, unit)
                store(scores, at + k * row, score)
                store(links, at + k * row, link)
                way += (states + 1) * LANES
            score, link = _best(scores, links, at, moves, way, states)
            numbers = load(string.numbers, unit)
            store(scores, out, score)
            store(links, out, numbers + splat(float(used - unit)))
            store(records, used, numbers)
            store(records, room + used, splat(step + 1.0))
            store(records, 2 * room + used, link)
            used += LANES
            # A unit is of use only while the steps that are left can hold the phones after it.
            left = splat(steps - step - 1.0)
            score = if_above(load(string.phones_after, unit), left, splat(IMPOSSIBLE), score)
            best_unit, best = if_above(score, best, numbers, best_unit), maximum(score, best)
        # What lies before the window has now had its last chance to hand on.
        store(scores, states * row + start, splat(IMPOSSIBLE))
        leader = int(greatest(if_above(splat(greatest(best)), best, splat(0.0), best_unit)))
        low = max(low, min(leader + 1 - width // 2, low + 2, count - width))
    return low, used
