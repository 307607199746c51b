"""Phone HMMs with one diagonal Gaussian for each of three states, and Baum–Welch for them.

The first half of a frame's columns is static, and the second half has their deltas.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.hmm.graph import ANY_SPEECH, Graph
from phonclass.hmm.occupancy import Occupancy, occupancy
from phonclass.runtime.threads import checkpoint, parallel_map
from phonclass.timing import Floats, Ints

STATES = 3
#: Laid out as in `occupancy`. A skip is rare, but lets a phone be as short as one step.
_PHONE_MOVES = [[60, 40, 2, 1], [0, 60, 40, 2], [0, 0, 60, 40], [100, 2, 1, 0]]
_PAUSE_MOVES = [[80, 20, 5, 5], [0, 90, 10, 5], [0, 0, 80, 20], [100, 30, 10, 0]]
#: The prior counts as so many steps of a state's own, and so many of those of similar phones.
_STEPS_FOR_MEANS, _STEPS_FOR_SIMILAR = 8, 20
_STEPS_FOR_VARIANCES, _STEPS_FOR_MOVES = 50, 3
#: States are drawn this far to their phone's mean, or the outer ones drift into its neighbours.
#: Those of silence are all alike, or the first would take the fading ends of words.
_TIE = 0.5
#: No step rules a state out by more than this, in scaled nats.
MOST_EVIDENCE = 30.0
_PASSAGES_AT_ONCE = 32


class Gaussians(NamedTuple):
    means: Floats  #: (phones, states, columns)
    variances: Floats
    moves: Floats  #: (phones, states + 1, states + 1) as in `occupancy`

    def take(self, phones: Ints) -> "Gaussians":
        return Gaussians(*(table[phones] for table in self))

    def log_likelihoods(self, frames: Floats) -> Floats:
        """(steps, phones, states), but for a constant."""
        means, variances = (x.reshape(-1, frames.shape[1]) for x in self[:2])
        weights = np.hstack([means, np.full_like(means, -0.5)]) / np.tile(variances, 2)
        scores: Floats = np.hstack([frames, frames**2]) @ weights.T
        scores -= 0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)
        return scores.reshape(len(frames), -1, STATES)

    @property
    def mean_lengths(self) -> Floats:
        staying = np.eye(STATES) - self.moves[:, :STATES, :STATES]
        steps_left = np.linalg.solve(staying, np.ones((len(staying), STATES, 1)))[:, :, 0]
        lengths: Floats = (self.moves[:, STATES, :STATES] * steps_left).sum(axis=1)
        return lengths


def usual_moves(quiet: NDArray[np.bool_]) -> Floats:
    return _shares(np.where(quiet[:, None, None], _PAUSE_MOVES, _PHONE_MOVES))


def change_weights(frames: Floats) -> Floats:
    """Phones are likelier to begin where the two steps ahead differ from the two behind."""
    static = np.pad(frames[:, : frames.shape[1] // 2], ((2, 1), (0, 0)), "edge")
    change = (static[3:] + static[2:-1] - static[1:-2] - static[:-3]) / 2
    weights: Floats = np.sqrt(np.sqrt((change**2).mean(axis=1)) + 0.1)
    return weights


def _scaled_likelihoods(scores: Floats, scale: float) -> Floats:
    """Neighbouring steps repeat each other's evidence, so each counts only to the power `scale`."""
    relative = scale * (scores - scores.max(axis=(1, 2), keepdims=True))
    likelihoods: Floats = np.exp(np.maximum(relative, -MOST_EVIDENCE))
    return likelihoods


class Passage(NamedTuple):
    """Some seconds of speech with their transcript."""

    frames: Floats
    graph: Graph
    #: Each step's phone, where people have marked the boundaries.
    known: Ints | None = None


class Statistics(NamedTuple):
    """Expected sums for each state."""

    counts: Floats  #: (phones, states, 1)
    sums: Floats  #: (phones, states, columns)
    squares: Floats
    moves: Floats


def posteriors(model: Gaussians, passage: Passage, scale: float) -> tuple[Ints, Occupancy | None]:
    """The passage's phones, and the occupancy of those and then of any speech."""
    frames, graph, known = passage
    phones = np.unique(graph.phones[graph.phones >= 0])
    own = model.take(phones)
    likelihoods = _scaled_likelihoods(own.log_likelihoods(frames), scale)
    if known is not None:
        likelihoods *= np.where(known[:, None] == phones, 1, 1e-12)[:, :, None]
    columns, moves = (
        np.where(graph.phones >= 0, np.searchsorted(phones, graph.phones), -1),
        own.moves,
    )
    if ANY_SPEECH in graph.phones:
        columns[graph.phones == ANY_SPEECH] = len(phones)
        typical = np.tile(likelihoods.mean(axis=(1, 2))[:, None, None], STATES)
        likelihoods = np.concatenate([likelihoods, typical], axis=1)
        moves = np.concatenate([moves, np.full((1, STATES + 1, STATES + 1), 0.5)])
    return phones, occupancy(graph, columns, likelihoods, moves, change_weights(frames))


def expect(model: Gaussians, passages: Sequence[Passage], scale: float, known: float) -> Statistics:
    """Baum–Welch's expectation step. A step whose phone is known has the weight `known`."""
    starts = range(0, max(len(passages), 1), _PASSAGES_AT_ONCE)
    batches = [passages[at : at + _PASSAGES_AT_ONCE] for at in starts]
    parts = parallel_map(partial(_expect, model, scale, known), batches)
    return Statistics(*map(sum, zip(*parts, strict=True)))  # type: ignore[arg-type]


def _expect(
    model: Gaussians, scale: float, known: float, passages: Sequence[Passage]
) -> Statistics:
    total = Statistics(*map(np.zeros_like, (model.means[:, :, :1], *model)))
    checkpoint()
    for passage in passages:
        phones, found = posteriors(model, passage, scale)
        if found is None:
            continue
        frames, weight = passage.frames, 1 if passage.known is None else known
        shares = weight * found.states[:, : len(phones)].reshape(len(frames), -1).T
        moments = shares.sum(axis=1), shares @ frames, shares @ frames**2
        for table, values in zip(total, moments, strict=False):
            table[phones] += values.reshape(len(phones), STATES, -1)
        total.moves[phones] += weight * found.moves[: len(phones)]
    return total


class Prior(NamedTuple):
    """What is expected of the phones before their recordings are heard."""

    gaussians: Gaussians
    quiet: NDArray[np.bool_]  #: (phones,) the kinds of silence
    #: (phones, phones) how far what is learned of one phone carries over to another.
    similarity: Floats

    def updated(self, seen: Statistics, own_variances: float = 0.0) -> Gaussians:
        """The maximum a posteriori. Variances keep the prior's pattern but for `own_variances`."""
        (means, variances, moves), spoken = self.gaussians, ~self.quiet
        shifts, weights = (
            np.tensordot(self.similarity, table, 1)
            for table in (seen.sums - seen.counts * means, seen.counts)
        )
        means = means + shifts / (weights + _STEPS_FOR_SIMILAR)
        # One token's worth is left out, or a rare phone would come to fit whatever it was put on.
        tokens = seen.moves[:, STATES].sum(axis=1)[:, None, None]
        kept = 1 - 1 / tokens.clip(1)
        means = (kept * seen.sums + _STEPS_FOR_MEANS * means) / (
            kept * seen.counts + _STEPS_FOR_MEANS
        )
        shares = (seen.counts + 1) / (seen.counts + 1).sum(axis=1, keepdims=True)
        ties = np.where(spoken, _TIE, 1)[:, None, None]
        means += ties * ((shares * means).sum(axis=1, keepdims=True) - means)

        errors = seen.squares - 2 * means * seen.sums + seen.counts * means**2
        steps = 4 * _STEPS_FOR_VARIANCES
        ratios = ((errors / variances)[spoken].sum(axis=(0, 1)) + steps) / (
            seen.counts[spoken].sum() + steps
        )
        usual = variances * ratios
        own = (errors + _STEPS_FOR_VARIANCES * usual) / (seen.counts + _STEPS_FOR_VARIANCES)
        moved = 0.9 * _shares(seen.moves + _STEPS_FOR_MOVES * moves) + 0.1 * moves
        return Gaussians(means, usual + own_variances * (own - usual), moved)


def _shares(counts: Floats) -> Floats:
    shares: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return shares
