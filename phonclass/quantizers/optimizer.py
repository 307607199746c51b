"""Train the network: AdamW with dropout and a falling learning rate, on freshly varied examples.

scikit-learn's perceptron has no dropout, no schedule and no way to draw new examples.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.quantizers.affine import Frames
from phonclass.runtime.compiling import kernel
from phonclass.runtime.threads import parallel_map
from phonclass.timing import Ints

#: Gives so many inputs, each with its target's number, or with a row of the targets' shares.
Draw = Callable[[int], tuple[Frames, NDArray[Any]]]

_DRAWN_AT_ONCE = 8192
#: Idle jobs share a batch in parts of this size. It is fixed, so the sums do not depend on them.
_SHARD = 256
#: Fresh random numbers would cost as much as the rest, so masks are read from a stock this large.
_MASKS = 2**16


class Schedule(NamedTuple):
    hidden: tuple[int, ...]
    updates: int
    batch: int
    learning_rate: float
    weight_decay: float
    dropout: float


def random_layers(sizes: Sequence[int], rng: np.random.Generator) -> list[Frames]:
    layers = [np.zeros((inputs + 1, outputs), np.float32) for inputs, outputs in pairwise(sizes)]
    for layer in layers:
        layer[:-1] = rng.normal(0, 0.7 / np.sqrt(len(layer)), layer[:-1].shape)
    return layers


def train_network(
    start: Sequence[Frames],
    draw: Draw,
    schedule: Schedule,
    rng: np.random.Generator,
    on_update: Callable[[float], None],
) -> tuple[Frames, ...]:
    """The layers that lower the cross entropy. `on_update` gets the share of the work just done."""
    layers = [np.array(layer, order="C") for layer in start]
    sizes = [size for layer in layers for size in layer.shape]
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    boost = np.float32(1 / (1 - schedule.dropout))
    masks = (rng.random(_MASKS + _SHARD * max(sizes)) >= schedule.dropout) * boost

    def gradients(shard: tuple[Frames, Ints, Ints]) -> list[Frames]:
        inputs, targets, mask_starts = shard
        values = [inputs]
        for layer, start in zip(layers[:-1], mask_starts, strict=True):
            hidden = values[-1] @ layer[:-1]
            hidden += layer[-1]
            hidden *= masks[start : start + hidden.size].reshape(hidden.shape)
            values.append(np.maximum(hidden, 0, out=hidden))
        errors = _softmax_gradient(values[-1] @ layers[-1][:-1] + layers[-1][-1], targets)
        slopes = [np.empty_like(layer) for layer in layers]
        for depth in reversed(range(len(layers))):
            np.matmul(values[depth].T, errors, out=slopes[depth][:-1])
            slopes[depth][-1] = errors.sum(axis=0)
            if depth:
                errors = errors @ layers[depth][:-1].T
                errors *= (values[depth] > 0) * boost
        return slopes

    count = -(-schedule.batch // _SHARD)
    for update, (inputs, targets) in enumerate(_batches(draw, schedule), 1):
        starts = rng.integers(_MASKS, size=(count, len(layers) - 1))
        shards = list(zip(np.split(inputs, count), np.split(targets, count), starts, strict=True))
        progress = (update - 0.5) / schedule.updates
        rate = schedule.learning_rate * min(progress / 0.05, (1 - progress) / 0.95)
        step, decay = rate * (1 - 0.99**update) ** 0.5, rate * schedule.weight_decay
        for layer, own, *slopes in zip(
            layers, moments, *parallel_map(gradients, shards), strict=True
        ):
            _adam(layer, sum(slopes[1:], slopes[0]), own, np.float32(step), np.float32(decay))
        on_update(1 / schedule.updates)
    return tuple(layers)


def _batches(draw: Draw, schedule: Schedule) -> Iterator[tuple[Frames, Ints]]:
    at_once = max(_DRAWN_AT_ONCE // schedule.batch, 1)
    for done in range(0, schedule.updates, at_once):
        count = min(at_once, schedule.updates - done)
        inputs, targets = draw(count * schedule.batch)
        yield from zip(np.split(inputs, count), np.split(targets, count), strict=True)


def _softmax_gradient(logits: Frames, targets: NDArray[Any]) -> Frames:
    # The floor keeps subnormal numbers, which are slow, out of the products that follow.
    errors: Frames = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -25))
    errors /= errors.sum(axis=1, keepdims=True)
    if targets.ndim == 2:
        errors -= targets
    else:
        errors[np.arange(len(targets)), targets] -= 1
    return errors


@kernel
def _adam(
    weights: Frames, gradient: Frames, moments: Frames, step: np.float32, decay: np.float32
) -> None:
    """One pass over the weights, where NumPy would make a dozen."""
    momentum, variance = moments[0], moments[1]
    tiny = np.float32(1e-12)  # Also keeps the averages of a dead unit from going subnormal.
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            slope = gradient[i, j]
            momentum[i, j] += np.float32(0.1) * (slope + tiny - momentum[i, j])
            variance[i, j] += np.float32(0.01) * (slope * slope + tiny - variance[i, j])
            weights[i, j] -= step * momentum[i, j] / np.sqrt(variance[i, j]) + decay * weights[i, j]
