"""Learn a network and a codebook from labelled frames."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from phonclass.quantizers import mel
from phonclass.quantizers.affine import in_chunks
from phonclass.quantizers.augmentation import Examples, Variation
from phonclass.quantizers.base import LabelledFrames
from phonclass.quantizers.codebook import Codebook
from phonclass.quantizers.network import Network, perceptron, window_edges
from phonclass.quantizers.optimizer import Schedule, train_network
from phonclass.timing import Floats

_CHUNK = 4096
#: Less effort never cuts training below this.
_LEAST_UPDATES = 500


class Recipe(NamedTuple):
    cepstra: int
    #: In steps. With little data, a wide view learns the words and not the phones.
    behind: int
    ahead: int
    variation: Variation
    schedule: Schedule
    symbols: int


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
        colour=between(0.3, 0.15),
        damaged=between(0.3, 0.25),
        clips=0.06,
        balance=between(0.3, 0.2),
        noise=between(0.33, 0.15),
    )
    batch = 512 if plenty > 0.5 else 256
    examples = min(90 * steps + 40_000, between(1.6e6, 7e6)) * (0.15 if encoded else 1)
    schedule = Schedule(
        hidden=(64 * round(between(4, 6)),) * (2 if encoded else 3),
        updates=max(int(examples / batch), 60),
        batch=batch,
        learning_rate=3e-3,
        weight_decay=between(0.3, 0.1),
        dropout=between(0.2, 0.1) + 0.1 * encoded,
    )
    symbols = int(min(between(8192, 12288), 256 * phones, 2**21 / phones, steps))
    cepstra, behind, ahead = (round(between(*ends)) for ends in ((16, 24), (8, 20), (5, 11)))
    return Recipe(cepstra, behind, ahead, variation, schedule, symbols)


def learn(
    front: mel.MelFrontEnd,
    data: LabelledFrames,
    ahead: int,
    seed: int,
    effort: float,
    on_progress: Callable[[float], None],
) -> tuple[Network, Codebook, Floats]:
    """See `Quantizer.fit`. A step may look `ahead` steps on."""
    rng = np.random.default_rng(seed)
    recipe = recipe_for(
        int(np.diff(data.spans).sum()), int(data.phones.max()) + 1, front.width > mel.WIDTH
    )
    edges = window_edges(recipe.behind, min(recipe.ahead, ahead))
    examples = Examples(data, edges, front.band, recipe.cepstra, recipe.variation, rng)
    usual = recipe.schedule.updates
    schedule = recipe.schedule._replace(
        updates=max(int(effort * usual), min(usual, _LEAST_UPDATES))
    )
    layers = train_network(examples, schedule, rng, on_progress)

    # Varied examples leave the network about as unsure as new speech will.
    chunks = 1 + 24 * recipe.symbols // _CHUNK
    forward = perceptron(layers)
    logits = np.concatenate([in_chunks(forward, examples.draw(_CHUNK)[0]) for _ in range(chunks)])
    codebook, mass = Codebook.fit(logits, recipe.symbols, rng)
    if examples.discriminant is not None:
        layers = examples.discriminant.absorbed_in(layers[0]), *layers[1:]
    network = Network(edges, examples.centre, examples.basis, layers)
    return network, codebook, (mass / mass.sum(axis=0)).T
