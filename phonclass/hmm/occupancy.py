"""Forward–backward over a transcript's graph: how much of each step each state takes."""

from typing import NamedTuple

import numpy as np

from phonclass.hmm.graph import Graph
from phonclass.runtime.compiling import kernel
from phonclass.timing import Floats, Ints

#: A state with less than this share of a step's forward probability is dropped.
_NEGLIGIBLE = 1e-200


class Occupancy(NamedTuple):
    states: Floats  #: (steps, phones, states) the posteriors
    moves: Floats  #: (phones, states + 1, states + 1) expected counts, laid out as in `occupancy`
    arcs: Floats  #: (arcs,) the expected number of steps in each
    log_likelihood: float


def occupancy(
    graph: Graph, phones: Ints, likelihoods: Floats, moves: Floats, changes: Floats
) -> Occupancy | None:
    """None if no path fits.

    Args:
        phones: Each arc's, or a negative number to close the arc.
        likelihoods: (steps, phones, states). Where that of its first state is 0, a phone is out.
        moves: (phones, from, to) probabilities. The last row enters a phone, and the last column
            leaves it.
        changes: (steps,) the weight of starting a phone at each step.
    """
    states, counts, arcs = np.zeros(likelihoods.shape), np.zeros(moves.shape), np.zeros(len(phones))
    used = np.flatnonzero(phones >= 0)
    steps, lengths = len(likelihoods), np.zeros(len(used))
    links = np.column_stack([phones, graph.sources, graph.targets])[used]
    weights = np.exp(-graph.costs[used])
    forward = np.zeros((steps, len(used), likelihoods.shape[2]))
    arrived, totals = np.zeros((steps + 1, graph.gates[-1])), np.ones(steps)
    given = links, weights, likelihoods, moves, changes, forward, arrived, totals
    _forward(*given)
    if not arrived[-1, -1] > _NEGLIGIBLE:
        return None
    # What follows from being in a state at the next step, and from being at a node before it.
    ahead, nodes = np.zeros(forward.shape[1:]), np.zeros((2, arrived.shape[1]))
    _backward(*given, ahead, nodes, states, counts, lengths)
    arcs[used] = lengths
    return Occupancy(states, counts, arcs, float(np.log(totals).sum() + np.log(arrived[-1, -1])))


@kernel
def _forward(
    links: Ints,
    weights: Floats,
    likelihoods: Floats,
    moves: Floats,
    changes: Floats,
    forward: Floats,
    arrived: Floats,
    totals: Floats,
) -> None:
    """A step's values are divided by the totals of the steps before it."""
    size, scale = forward.shape[2], 1.0
    arrived[0, 0] = 1.0
    for step in range(len(forward)):
        total = 0.0
        for arc in range(len(links)):
            phone, source, target = links[arc, 0], links[arc, 1], links[arc, 2]
            if likelihoods[step, phone, 0] == 0:
                continue
            entry, leaving = arrived[step, source] * weights[arc] * changes[step], 0.0
            for state in range(size):
                value = entry * moves[phone, size, state]
                for before in range(state + 1 if step else 0):
                    value += forward[step - 1, arc, before] * moves[phone, before, state]
                value *= likelihoods[step, phone, state] * scale
                forward[step, arc, state] = value = value if value > _NEGLIGIBLE else 0.0
                total += value
                leaving += value * moves[phone, state, size]
            arrived[step + 1, target] += leaving
        if total == 0:
            return
        totals[step], scale = 1 / scale, 1 / total


@kernel
def _backward(
    links: Ints,
    weights: Floats,
    likelihoods: Floats,
    moves: Floats,
    changes: Floats,
    forward: Floats,
    arrived: Floats,
    totals: Floats,
    ahead: Floats,
    nodes: Floats,
    states: Floats,
    counts: Floats,
    lengths: Floats,
) -> None:
    size = forward.shape[2]
    nodes[len(forward) % 2, -1] = 1 / arrived[-1, -1]
    for step in range(len(forward) - 1, -1, -1):
        onward, earlier = nodes[(step + 1) % 2], nodes[step % 2]
        for node in range(len(earlier)):
            earlier[node] = 0.0
        for arc in range(len(links)):
            phone, source, target = links[arc, 0], links[arc, 1], links[arc, 2]
            if (
                likelihoods[step, phone, 0]
                == likelihoods[min(step + 1, len(forward) - 1), phone, 0]
                == 0
            ):
                continue
            for state in range(size):
                here = forward[step, arc, state]
                if here == 0:
                    ahead[arc, state] = 0.0
                    continue
                value = moves[phone, state, size] * onward[target]
                counts[phone, state, size] += here * value
                for after in range(state, size):
                    share = moves[phone, state, after] * ahead[arc, after]
                    counts[phone, state, after] += here * share
                    value += share
                states[step, phone, state] += here * value
                lengths[arc] += here * value
                value *= likelihoods[step, phone, state] / totals[step]
                ahead[arc, state] = value
                value *= weights[arc] * changes[step] * moves[phone, size, state]
                earlier[source] += value
                counts[phone, size, state] += arrived[step, source] * value
