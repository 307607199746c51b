"""Times for a known string of phones: Viterbi along the string, in a moving window."""

import numpy as np
from numpy.typing import NDArray

from phonclass.compiling import kernel
from phonclass.errors import PhonclassError
from phonclass.hmm.paths import IMPOSSIBLE, ROOT, LogTables, Path, Trail
from phonclass.intervals import Floats, Ints

#: The search keeps at least this many units in view: some ten seconds of speech on either side.
WINDOW = 512
#: It keeps more, up to the whole string, while steps × units × states² stays below this.
_EXACT_WORK = 10**9
_RECORDS_AT_ONCE = 2**20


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
    units = np.where(optional, pause or 0, phones[positions])
    # A unit is of use only while the steps that are left can hold the phones after it.
    deadlines = len(symbols) - (len(phones) - np.cumsum(~optional))
    states = len(tables.start)
    width = min(window or max(WINDOW, _EXACT_WORK // (len(symbols) * states**2)), len(units))

    # Each unit's states, and then the hypothesis that leaves it.
    scores = np.full((len(units), states + 1), IMPOSSIBLE)
    links = np.full((len(units), states + 1), ROOT)
    trail, block, low = Trail(), max(_RECORDS_AT_ONCE // width, 1), 0
    string = units, optional, deadlines, -float(pause_cost)
    for first in range(0, len(symbols), block):
        part = symbols[first : first + block]
        trail.make_room(len(part) * width + 1, links[max(low - 2, 0) : low + width].reshape(-1))
        low, trail.used = _search(
            tables, string, part, first, (scores, links), (low, width), trail.records, trail.used
        )
    last = len(units) - 1
    if optional[last] and scores[last - 1, -1] > scores[last, -1]:
        last -= 1
    trail.records[trail.used] = last, len(symbols), links[last, -1]
    path = trail.path(scores[last, -1], trail.used)
    return Path(positions[path.units], path.spans)


@kernel
def _search(
    tables: LogTables,
    string: tuple[Ints, NDArray[np.bool_], Ints, float],
    symbols: Ints,
    first: int,
    hypotheses: tuple[Floats, Floats],
    window: tuple[int, int],
    records: Ints,
    used: int,
) -> tuple[int, int]:
    units, optional, deadlines, pause_score = string
    scores, links = hypotheses
    low, width = window
    states = len(tables.start)
    old = np.empty((2, states))
    for step in range(first, first + len(symbols)):
        symbol, best, best_unit = symbols[step - first], IMPOSSIBLE, low
        # From the end, so that each unit sees how those before it stood one step ago.
        for unit in range(min(low + width, 2 * step + 2, len(units)) - 1, low - 1, -1):
            phone, source = units[unit], unit - 1
            if source > 0 and optional[source] and scores[source - 1, -1] > scores[source, -1]:
                source -= 1
            if step == 0:
                entry = 0.0 if unit == 0 or optional[0] else IMPOSSIBLE
            else:
                entry = scores[source, -1] if source >= 0 else IMPOSSIBLE
            entry += pause_score * optional[unit]
            for k in range(states):
                old[0, k], old[1, k] = scores[unit, k], links[unit, k]
            entered, leaving = False, IMPOSSIBLE
            for to in range(states):
                score, came_from = entry + tables.start[to, phone], -1
                for k in range(states):
                    offer = old[0, k] + tables.transition[k, to, phone]
                    if offer >= score:
                        score, came_from = offer, k
                link = old[1, came_from] if came_from >= 0 else used if step else ROOT
                entered |= came_from < 0
                score += tables.emission[symbol, to, phone]
                scores[unit, to], links[unit, to] = score, link
                if score > best and step < deadlines[unit]:
                    best, best_unit = score, unit
                if score + tables.exit[to, phone] > leaving:
                    leaving, links[unit, -1] = score + tables.exit[to, phone], link
            scores[unit, -1] = leaving
            if entered and step:
                records[used, 0], records[used, 1] = source, step
                records[used, 2] = int(links[source, -1]) if source >= 0 else -1
                used += 1
        # The units that have left the window have now had their last chance to hand on.
        for unit in range(max(low - 2, 0), low):
            scores[unit, -1] = IMPOSSIBLE
        low = max(low, min(best_unit - width // 2, low + 2, len(units) - width))
    return low, used
