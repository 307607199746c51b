"""Forward–backward over a graph against enumeration, and the Gaussians against SciPy."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from phonclass.hmm.gaussians import Gaussians, Passage, usual_moves
from phonclass.hmm.graph import Graph, Variant
from phonclass.hmm.occupancy import occupancy
from phonclass.hmm.refinement import token_lengths
from phonclass.training.adaptation import FLAT_START, iterate
from phonclass.training.sounds import flat_start


def paths(graph, likelihoods, moves, changes, step=0, node=0):
    """Each way on from a node: its weight, and its arc and state at every step."""
    if step == len(likelihoods) and node == graph.gates[-1] - 1:
        yield 1.0, []
    for arc in np.flatnonzero((graph.sources == node) & (graph.phones >= 0)):
        phone, room = graph.phones[arc], len(likelihoods) - step
        for states in (x for n in range(1, room + 1) for x in product(range(2), repeat=n)):
            weight = moves[phone, [2, *states], [*states, 2]].prod() * np.exp(-graph.costs[arc])
            end = step + len(states)
            weight *= changes[step] * likelihoods[range(step, end), phone, states].prod()
            rests = paths(graph, likelihoods, moves, changes, end, graph.targets[arc])
            for more, rest in rests if weight else ():
                yield weight * more, [(arc, state) for state in states] + rest


@pytest.mark.parametrize("seed", range(4))
def test_occupancy_is_the_sum_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    graph = Graph.of([[Variant([1, 2]), Variant([2], 0.7)], [Variant([1])]], 0, 0.4)
    likelihoods, moves, changes = rng.random((5, 3, 2)), rng.random((3, 3, 3)), rng.random(5)
    moves[:, 1, 0] = 0
    likelihoods[seed, seed % 3] = 0
    states, arcs, total = np.zeros((5, 3, 2)), np.zeros(len(graph.phones)), 0
    for weight, path in paths(graph, likelihoods, moves, changes):
        total += weight
        for step, (arc, state) in enumerate(path):
            states[step, graph.phones[arc], state] += weight
            arcs[arc] += weight
    found = occupancy(graph, graph.phones, likelihoods, moves, changes)
    assert found.log_likelihood == pytest.approx(np.log(total))
    assert_allclose(found.states, states / total, atol=1e-12)
    assert_allclose(found.arcs, arcs / total, atol=1e-12)
    # Each step in a state was come into once, and is gone out of once.
    assert_allclose(found.moves[:, :2].sum(axis=2), found.states.sum(axis=0))
    assert_allclose(found.moves[:, :, :2].sum(axis=1), found.states.sum(axis=0))
    assert occupancy(graph, graph.phones, likelihoods[:1], moves, changes[:1]) is None


def test_log_likelihoods_are_scipys():
    rng = np.random.default_rng(0)
    means, variances, frames = rng.normal(size=(2, 3, 4)), rng.random((2, 3, 4)), rng.random((5, 4))
    expected = norm.logpdf(frames[:, None, None], means, np.sqrt(variances)).sum(axis=3)
    found = Gaussians(means, variances, None).log_likelihoods(frames)
    assert_allclose(found - 2 * np.log(2 * np.pi), expected)


def test_a_flat_start_finds_the_means_of_made_up_phones():
    rng = np.random.default_rng(0)
    means, passages = 3 * np.eye(4, 8), []
    for _ in range(40):
        phones = 1 + np.cumsum(rng.integers(1, 3, 5)) % 3
        steps = np.repeat([0, *phones, 0], rng.integers(5, 12, 7))
        frames = means[steps] + rng.normal(0, 0.5, (len(steps), 8))
        passages.append(Passage(frames, Graph.of([[Variant(phones)]], 0, 0)))
    speech = np.vstack([each.frames for each in passages])
    prior = flat_start(speech, np.vstack([each.frames[:3] for each in passages]), 4)
    *_, found = iterate(prior, prior.gaussians, passages, FLAT_START)
    assert_allclose(found.means[:, 1], means, atol=0.3)


def test_a_token_that_is_far_from_its_phone_still_gets_its_boundary():
    """The second token is nearer to the first phone's mean than to its own."""
    frames = np.zeros((40, 32))
    frames[20:, :16] = 1.9
    means = np.zeros((2, 3, 32))
    means[1, :, :16] = 4
    tokens = Gaussians(
        means, np.where(np.arange(32) < 16, 1, 1e6) + 0 * means, usual_moves(np.zeros(2, bool))
    )
    lengths = token_lengths(tokens, np.array([[0, 26], [26, 40]]), frames, np.ones(16))
    assert_allclose(lengths, [20, 20], atol=0.5)
