"""Boundaries between steps, by Gaussians that are adapted to each token of a path.

A phone's mean over a corpus is far from most of its tokens, and a boundary then leans towards the
neighbour that happens to fit worse. So each token's own spectrum is estimated with its boundaries.
"""

from functools import cache

import numpy as np

from phonclass.hmm.gaussians import MOST_EVIDENCE, STATES, Gaussians, change_weights
from phonclass.hmm.graph import Graph, Variant
from phonclass.hmm.occupancy import occupancy
from phonclass.runtime.compiling import kernel
from phonclass.timing import Floats, Ints

_ITERATIONS, _SCALE = 5, 0.13
#: How many steps a boundary may move from where the search put it.
_RADIUS = 10
#: The phone's mean counts as this many steps of the token's own.
_STEPS_FOR_TOKEN = 2
#: The share of the jump from the phone before that shows in the deltas of each state.
_JUMP = np.array([0.4, 0.1, 0.0])[:, None]


def token_lengths(
    tokens: Gaussians, spans: Ints, frames: Floats, delta_scales: Floats
) -> Floats | None:
    """The expected steps of some tokens, which fill the frames near `spans`, if they can."""
    static, chain, changes = len(delta_scales), _chain(len(spans)), change_weights(frames)
    jumps = np.zeros((len(spans) + 1, 1, static))
    jumps[1:-1, 0] = (tokens.means[1:, 0, :static] - tokens.means[:-1, -1, :static]) * delta_scales
    means = tokens.means.copy()
    means[:, :, static:] += _JUMP * jumps[:-1] + _JUMP[::-1] * jumps[1:]
    usual = tokens._replace(means=means).log_likelihoods(frames)
    reach = np.clip(spans + np.array([-_RADIUS, _RADIUS]), 0, len(frames))
    given = reach, frames, means, 1 / tokens.variances
    likelihoods, lengths, shifts = np.zeros(usual.shape), None, np.zeros((len(spans), static))
    for _ in range(_ITERATIONS):
        top = np.full(len(frames), -np.inf)
        _shifted_likelihoods(*given, usual, shifts, top, np.empty(static), likelihoods)
        if (found := occupancy(chain, chain.phones, likelihoods, tokens.moves, changes)) is None:
            break
        lengths = found.arcs[chain.phones >= 0]
        _estimate_shifts(reach, frames, means, found.states, shifts)
    return lengths


@kernel
def _shifted_likelihoods(
    reach: Ints,
    frames: Floats,
    means: Floats,
    precisions: Floats,
    usual: Floats,
    shifts: Floats,
    top: Floats,
    slopes: Floats,
    out: Floats,
) -> None:
    """Scaled, with each token's static means moved by its shifts, and only within its reach."""
    for token in range(len(reach)):
        for state in range(STATES):
            constant = 0.0
            for column in range(len(slopes)):
                slopes[column] = shifts[token, column] * precisions[token, state, column]
                middle = means[token, state, column] + shifts[token, column] / 2
                constant -= slopes[column] * middle
            for step in range(reach[token, 0], reach[token, 1]):
                score = usual[step, token, state] + constant
                for column in range(len(slopes)):
                    score += slopes[column] * frames[step, column]
                out[step, token, state], top[step] = score, max(top[step], score)
    for token in range(len(reach)):
        for step in range(reach[token, 0], reach[token, 1]):
            for state in range(STATES):
                relative = _SCALE * (out[step, token, state] - top[step])
                out[step, token, state] = np.exp(max(relative, -MOST_EVIDENCE))


@kernel
def _estimate_shifts(
    reach: Ints, frames: Floats, means: Floats, shares: Floats, shifts: Floats
) -> None:
    for token in range(len(reach)):
        count = float(_STEPS_FOR_TOKEN)
        for column in range(shifts.shape[1]):
            shifts[token, column] = 0.0
        for step in range(reach[token, 0], reach[token, 1]):
            for state in range(STATES):
                share = shares[step, token, state]
                count += share
                for column in range(shifts.shape[1] if share > 1e-4 else 0):
                    error = frames[step, column] - means[token, state, column]
                    shifts[token, column] += share * error
        for column in range(shifts.shape[1]):
            shifts[token, column] /= count


@cache
def _chain(count: int) -> Graph:
    return Graph.of([[Variant(range(count))]], None, 0)
