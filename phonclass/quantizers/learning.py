"""Learn a network and a codebook from labelled frames."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from phonclass.quantizers import mel
from phonclass.quantizers.affine import Frames, in_chunks
from phonclass.quantizers.augmentation import CHUNK, PARTS, Examples, Variation
from phonclass.quantizers.base import CLEAN, LabelledFrames
from phonclass.quantizers.codebook import Codebook
from phonclass.quantizers.network import Network, perceptron, window_edges
from phonclass.quantizers.optimizer import Schedule, random_layers, train_network
from phonclass.quantizers.rehearsal import Rehearsal
from phonclass.timing import Floats, Ints

_CHUNK, _EXAMPLES_FOR_A_SYMBOL = 4096, 20
#: Less effort never cuts training below this.
_LEAST_UPDATES = 400
#: Examples enough for the statistics of each part of a phone.
_REHEARSED = 8 * _CHUNK
#: In an update, the least and the most of the examples that are of the new speech.
_NEW_SHARES = 0.25, 0.8


class Recipe(NamedTuple):
    cepstra: int
    #: In steps. With little data, a wide view learns the words and not the phones.
    behind: int
    ahead: int
    taps: tuple[int, ...]
    variation: Variation
    schedule: Schedule
    symbols: int


class Earlier(NamedTuple):
    """What a model that is being updated has learned from."""

    steps: int
    places: Ints  #: of its phones, among all that there are now
    phones: int  #: how many there are now


class Learned(NamedTuple):
    network: Network
    codebook: Codebook
    rehearsal: Rehearsal | None  #: None for a quick model, which is never kept
    emissions: Floats  #: (phones × parts, symbols)


def recipe_for(steps: int, phones: int, encoded: bool) -> Recipe:
    """The settings for so many labelled steps: the more there are, the less they are varied.

    A pretrained encoder has done most of the work, so frames that are `encoded` need less.
    """
    plenty = float(np.interp(np.log(steps), np.log([30_000, 400_000]), [0, 1]))

    def between(scarce: float, ample: float) -> float:
        return scarce + plenty * (ample - scarce)

    variation = Variation(
        warp=between(0.2, 0.05),
        formants=between(0.04, 0.01),
        stretch=between(0.3, 0.1),
        gain=between(1.0, 0.6),
        colour=between(0.3, 0.1),
        damaged=between(0.3, 0.18),
        clips=0.06,
        balance=between(0.3, 0.2),
        spoiled=between(0.35, 0.23),
        not_speech=between(0.05, 0.025),
        noise=between(0.25, 0.08),
    )
    batch = 256 << round(2 * plenty)
    examples = min(40 * steps + 40_000, between(7e5, 3.2e6)) * (0.45 if encoded else 1)
    # An example costs more with every phone, so fewer keep the time in step with the data.
    examples *= min(np.sqrt(300 / phones), 1)
    schedule = Schedule(
        hidden=(256, 256) if encoded else (64 * round(between(4, 6)),) * round(between(2, 3)),
        updates=max(int(examples / batch), 60),
        batch=batch,
        learning_rate=between(3e-3, 4e-3),
        weight_decay=between(0.3, 0.05),
        dropout=between(0.15, 0.0) + 0.15 * encoded,
    )
    symbols = int(min(between(8192, 12288), 256 * phones, 2**21 / phones, steps))
    cepstra, behind, ahead = (round(between(*ends)) for ends in ((16, 24), (8, 20), (5, 11)))
    return Recipe(
        cepstra, behind, ahead, (-3, 0, 3) if encoded else (0,), variation, schedule, symbols
    )


def learn(
    front: mel.MelFrontEnd,
    data: LabelledFrames,
    ahead: int,
    seed: int,
    effort: float,
    on_progress: Callable[[float], None],
) -> Learned:
    """See `Quantizer.fit`. A step may look `ahead` steps on."""
    rng = np.random.default_rng(seed)
    steps = int(np.diff(data.spans[data.sources == CLEAN]).sum())
    recipe = recipe_for(steps, int(data.phones.max()) + 1, front.width > mel.WIDTH + front.cues)
    edges = window_edges(recipe.behind, min(recipe.ahead, ahead))
    taps = np.array(recipe.taps)
    examples = Examples(data, edges, taps, front, recipe.cepstra, recipe.variation, rng)
    usual = recipe.schedule.updates
    schedule = recipe.schedule._replace(
        updates=max(int(effort * usual), min(usual, _LEAST_UPDATES))
    )
    start = random_layers([examples.width, *schedule.hidden, examples.n_targets], rng)
    first, *upper = train_network(start, examples.draw, schedule, rng, on_progress)

    def draw(count: int) -> tuple[Frames, Ints]:
        inputs, targets = examples.draw(count)
        return inputs @ first[:-1] + first[-1], targets

    summary = _summarize(draw, upper, recipe.symbols, effort, rng)
    if examples.discriminant is not None:
        first = examples.discriminant.absorbed_in(first, examples.projected)
    return Learned(Network(edges, examples.centre, examples.basis, (first, *upper), taps), *summary)


def learn_more(
    front: mel.MelFrontEnd,
    network: Network,
    rehearsal: Rehearsal,
    data: LabelledFrames,
    earlier: Earlier,
    seed: int,
    effort: float,
    on_progress: Callable[[float], None],
) -> Learned:
    """Train all but the first layer further. On rehearsed speech it is to answer as it did."""
    rng, steps = np.random.default_rng(seed), int(np.diff(data.spans[data.sources == CLEAN]).sum())
    encoded, parts = front.width > mel.WIDTH + front.cues, PARTS * earlier.phones
    recipe = recipe_for(steps + earlier.steps, earlier.phones, encoded)
    own = network.edges, network.taps, front, recipe.cepstra, recipe.variation, rng, network
    examples, (first, *upper) = Examples(data, *own), network.layers
    kept = (PARTS * earlier.places[:, None] + np.arange(PARTS)).ravel()
    last = np.zeros((len(upper[-1]), parts), np.float32)
    last[:, :] = upper[-1].mean(axis=1, keepdims=True)
    last[:, kept] = upper[-1]
    teacher = perceptron(tuple(upper))
    share = np.clip(steps / (steps + earlier.steps), *_NEW_SHARES)

    def mixed(count: int) -> tuple[Frames, Frames]:
        """What the first layer gives, and the parts' shares."""
        fresh = CHUNK * round(share * count / CHUNK)
        (inputs, targets), (rehearsed, _) = examples.draw(fresh), rehearsal.draw(count - fresh, rng)
        shares = np.zeros((count, parts), np.float32)
        shares[np.arange(fresh), targets] = 1
        shares[fresh:, kept] = softmax(in_chunks(teacher, rehearsed.clip(0)), axis=1)
        order = rng.permutation(count)
        return np.vstack([inputs @ first[:-1] + first[-1], rehearsed])[order], shares[order]

    def rectified(count: int) -> tuple[Frames, Frames]:
        rows, shares = mixed(count)
        return rows.clip(0), shares

    def grouped(count: int) -> tuple[Frames, Ints]:
        rows, shares = mixed(count)
        # The new speech has Gaussians of its own, since it may lie far from the old.
        return rows, 2 * shares.argmax(axis=1) + (shares.max(axis=1) == 1)

    batch = recipe.schedule.batch
    usual = int(min(14 * steps + 15_000, 1.5e6) / batch)
    updates = max(int(effort * usual), min(usual, _LEAST_UPDATES // 2), 100)
    schedule = recipe.schedule._replace(updates=updates, learning_rate=4e-3, weight_decay=0.05)
    upper = [*train_network([*upper[:-1], last], rectified, schedule, rng, on_progress)]
    summary = _summarize(grouped, upper, recipe.symbols // 2, effort, rng)
    return Learned(replace(network, layers=(first, *upper)), *summary)


def _summarize(
    draw: Callable[[int], tuple[Frames, Ints]],
    upper: Sequence[Frames],
    symbols: int,
    effort: float,
    rng: np.random.Generator,
) -> tuple[Codebook, Rehearsal | None, Floats]:
    """`draw` gives rows from the first layer, each with its group."""
    symbols = int(symbols * np.sqrt(effort))
    forward, logits, some = perceptron(tuple(upper)), [], []
    # Varied examples leave the network about as unsure as new speech will.
    for done in range(0, 1 + _EXAMPLES_FOR_A_SYMBOL * symbols, _CHUNK):
        rows, groups = draw(_CHUNK)
        logits.append(in_chunks(forward, rows.clip(0)))
        some += [(rows, groups)] * (effort == 1 and done < _REHEARSED)
    codebook, mass = Codebook.fit(np.concatenate(logits), symbols, rng)
    rehearsal = Rehearsal.fit(*map(np.concatenate, zip(*some, strict=True))) if some else None
    return codebook, rehearsal, (mass / mass.sum(axis=0)).T
