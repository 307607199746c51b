"""The best path through a transcript's graph: Viterbi, within a band of slots for each step.

A step's log-likelihoods count from that of its likeliest state, so a perfect fit scores 0.
"""

from typing import NamedTuple

import numpy as np

from phonclass.hmm.graph import ANY_SPEECH, OTHER_SOUND, Graph
from phonclass.hmm.paths import IMPOSSIBLE, ROOT, Backpointers, Likelihoods, LogTables, Path
from phonclass.runtime.compiling import inlined, kernel
from phonclass.runtime.lanes import LANES, greatest, if_above, load, maximum, padded, splat, store
from phonclass.runtime.threads import checkpoint
from phonclass.timing import Floats, Ints

_RECORDS_AT_ONCE, _STEPS_AT_ONCE = 2**18, 2**12
#: The cost of a step of other sound that is silence, which is better taken as a pause.
_SILENT_STEP = 0.3


class Costs(NamedTuple):
    """In nats. With the defaults, all the words and nothing else are aligned if that can be."""

    other_sound: float = 1e9  #: for each stretch of it; half as much before or after all words
    other_step: float = 1e3
    any_speech_step: float = 3.0
    omission: float = 1e9  #: for each run of words that were not said
    omitted_phone: float = 1e3


class Search(NamedTuple):
    costs: Costs
    pause: int  #: -1 if there is none
    #: (phones,) past this many steps, a phone fits no better than other sound.
    longest: Floats
    #: Hypotheses this far behind the best are dropped.
    beam: float = np.inf


class _Hypotheses(NamedTuple):
    scores: Floats  #: (arcs, states)
    links: Floats  #: (arcs, states) the record of the arc before
    alive: Ints  #: (arcs,)
    arrived: Floats  #: (nodes,) the best score at the end of the latest step
    arrived_links: Floats
    winners: Ints  #: (nodes,) the arc that gave it
    span: Ints  #: the slots, from and to, that may hold a hypothesis
    entering: Floats  #: (2, states in whole vectors) the scores and links of the arc in hand


def align(likelihoods: Likelihoods, band: Ints, graph: Graph, search: Search) -> Path:
    """`band` has the slots, from and to, that each step may be in. The units are arcs."""
    tables, rows = likelihoods(0, min(_STEPS_AT_ONCE, len(band)))
    states, arcs, nodes = len(tables.start), len(graph.phones), graph.gates[-1]
    all_links = np.full(arcs * states + nodes, ROOT)
    known = _Hypotheses(
        np.full((arcs, states), IMPOSSIBLE),
        all_links[nodes:].reshape(arcs, states),
        np.zeros(arcs, np.int64),
        np.append(0.0, np.full(nodes - 1, IMPOSSIBLE)),
        all_links[:nodes],
        np.zeros(nodes, np.int64),
        np.array([0, 1]),
        np.empty((2, padded(states))),
    )
    # (phones, from, to in whole vectors), where the last row enters the phone.
    moves = np.zeros((tables.start.shape[1], states + 1, padded(states)))
    moves[:, :, :states] = np.vstack([tables.transition, tables.start[None]]).transpose(2, 0, 1)
    backpointers, step = Backpointers(), 0
    for first in range(0, len(band), _STEPS_AT_ONCE):
        end = min(first + _STEPS_AT_ONCE, len(band))
        tables, rows = likelihoods(first, end) if first else (tables, rows)
        while step < end:
            checkpoint()
            if backpointers.records.shape[1] - backpointers.used < nodes:
                backpointers.make_room(nodes + min(_RECORDS_AT_ONCE, nodes * len(band)), all_links)
            step, backpointers.used = _search(
                graph, search, tables, moves, rows[step - first :], band[step:end], step, known,
                backpointers.records, backpointers.used,
            )  # fmt: skip
    _omit_at_end(graph, search.costs, known)
    return backpointers.path(known.arrived[-1], known.arrived_links[-1])


@inlined
def best_state(emission: Floats) -> float:
    top = splat(IMPOSSIBLE)
    for at in range(0, emission.size, LANES):
        top = maximum(load(emission, at), top)
    best: float = greatest(top)
    return best


@inlined
def _enter(
    moves: Floats, known: _Hypotheses, arc: int, phone: int, entry: float, link: float
) -> None:
    """The best way into each state of an arc: from its own states, or from outside by `entry`."""
    _, size, width = moves.shape
    for lane in range(0, width, LANES):
        at = phone * size * width + lane
        scores, links = splat(entry) + load(moves, at + (size - 1) * width), splat(link)
        for before in range(size - 1):
            offers = splat(known.scores[arc, before]) + load(moves, at + before * width)
            links = if_above(offers, scores, splat(known.links[arc, before]), links)
            scores = maximum(offers, scores)
        store(known.entering, lane, scores)
        store(known.entering, width + lane, links)


@inlined
def _omit_words(graph: Graph, costs: Costs, known: _Hypotheses, end: int, least: float) -> int:
    """Let hypotheses jump to later gates, up to the slot `end`. Gives the end of those reached."""
    score, link, slot = IMPOSSIBLE, ROOT, known.span[0]
    while slot + 1 < end and (slot < known.span[1] or score > least):
        gate, following = graph.gates[slot], graph.gates[slot + 1]
        if known.arrived[gate] - costs.omission > score:
            score, link = known.arrived[gate] - costs.omission, known.arrived_links[gate]
        score -= costs.omitted_phone * graph.lengths[slot]
        if score > max(known.arrived[following], least):
            known.arrived[following], known.arrived_links[following] = score, link
        slot += 1
    return int(slot + 1)


@kernel
def _omit_at_end(graph: Graph, costs: Costs, known: _Hypotheses) -> None:
    _omit_words(graph, costs, known, len(graph.slots) - 1, IMPOSSIBLE / 2)


@kernel
def _search(
    graph: Graph,
    search: Search,
    tables: LogTables,
    moves: Floats,
    rows: Ints,
    band: Ints,
    first: int,
    known: _Hypotheses,
    records: Floats,
    used: int,
) -> tuple[int, int]:
    """Goes on until the band ends or the records are full. Gives the next step, and `used`."""
    scores, links, alive, arrived, arrived_links, winners, span, entering = known
    costs, states, last_slot = search.costs, scores.shape[1], len(graph.slots) - 2
    for step in range(first, first + len(band)):
        if records.shape[1] - used < len(arrived):
            return step, used
        emission, (low, high) = tables.emission[rows[step - first]], band[step - first]
        top, silence = best_state(emission), IMPOSSIBLE
        for state in range(states if search.pause >= 0 else 0):
            silence = max(silence, emission[state, search.pause])
        other = max(-costs.other_step, silence - top - _SILENT_STEP)

        # The scores are kept relative to the best of the step before.
        least = max(-search.beam, IMPOSSIBLE / 2)
        # At the band's edge, those that are left must be able to catch up whatever it costs.
        behind = low > 0 and span[1] <= low + 1
        reached = _omit_words(
            graph, costs, known, low + 1 if behind else high, IMPOSSIBLE / 2 if behind else least
        )
        start, end, best = span[0], max(span[1], min(reached, high)), IMPOSSIBLE
        for slot in range(start, end):
            for arc in range(graph.slots[slot], graph.slots[slot + 1]):
                phone, source = graph.phones[arc], graph.sources[arc]
                entry = arrived[source] - graph.costs[arc]
                if phone == OTHER_SOUND:
                    entry -= costs.other_sound * (0.5 if slot == 0 or slot == last_slot else 1.0)
                if not low <= slot < high or not (alive[arc] or entry > least or behind):
                    alive[arc] = 0
                    continue
                for state in range(0 if alive[arc] else states):
                    scores[arc, state] = IMPOSSIBLE
                alive[arc] = 1
                if phone < 0:
                    if entry > scores[arc, 0]:
                        scores[arc, 0], links[arc, 0] = entry, arrived_links[source]
                    scores[arc, 0] += -costs.any_speech_step if phone == ANY_SPEECH else other
                    best = max(best, scores[arc, 0])
                    continue
                _enter(moves, known, arc, phone, entry, arrived_links[source])
                highest, longest = IMPOSSIBLE, search.longest[phone]
                for state in range(states):
                    fit, link = emission[state, phone] - top, entering[1, state]
                    if (
                        step >= longest
                        and step - (records[1, int(link)] if link >= 0 else 0) >= longest
                    ):
                        fit = min(fit, -costs.other_step)
                    scores[arc, state], links[arc, state] = entering[0, state] + fit, link
                    highest = max(highest, scores[arc, state])
                best = max(best, highest)

        for node in range(graph.gates[start], min(graph.gates[end] + 1, len(arrived))):
            arrived[node] = IMPOSSIBLE
        span[0], span[1] = end, start
        for slot in range(start, end):
            for arc in range(graph.slots[slot], graph.slots[slot + 1]):
                if not alive[arc]:
                    continue
                phone, target, highest = graph.phones[arc], graph.targets[arc], IMPOSSIBLE
                leaving, last = IMPOSSIBLE, 0
                for state in range(states if phone >= 0 else 1):
                    scores[arc, state] = score = max(scores[arc, state] - best, IMPOSSIBLE)
                    highest = max(highest, score)
                    score += tables.exit[state, phone] if phone >= 0 else 0.0
                    last, leaving = state if score > leaving else last, max(leaving, score)
                if leaving > arrived[target]:
                    arrived[target], arrived_links[target] = leaving, links[arc, last]
                    winners[target] = arc
                alive[arc] = highest > least
                if alive[arc]:
                    span[0], span[1] = min(span[0], slot), min(slot + 2, last_slot + 1)
        for node in range(graph.gates[start], min(graph.gates[end] + 1, len(arrived))):
            if arrived[node] > least and node >= graph.gates[span[0]]:
                records[0, used], records[1, used] = winners[node], step + 1
                records[2, used], arrived_links[node] = arrived_links[node], used
                used += 1
            else:
                arrived[node] = IMPOSSIBLE
    return first + len(band), used
