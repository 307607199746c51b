"""Train the network: AdamW with dropout and a falling learning rate, on freshly varied examples.

scikit-learn's perceptron has no dropout, no schedule and no way to draw new examples.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonclass.compiling import kernel
from phonclass.quantizers.affine import Affine, Frames
from phonclass.quantizers.examples import Examples


class Schedule(NamedTuple):
    hidden: tuple[int, ...]
    updates: int
    batch: int
    learning_rate: float
    weight_decay: float
    dropout: float
    noise: float  #: the spread of what is added to each input


def descend(
    examples: Examples,
    schedule: Schedule,
    rng: np.random.Generator,
    on_update: Callable[[float], None],
) -> tuple[Frames, ...]:
    """The layers that lower the cross entropy. `on_update` gets the share of the work just done."""
    sizes = examples.width, *schedule.hidden, examples.n_targets
    shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    weights, gradient, momentum, variance = np.zeros((4, ends[-1]), np.float32)
    layers, gradients = (
        [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
        for flat in (weights, gradient)
    )
    for layer in layers:
        layer[:-1] = rng.normal(0, 0.7 / np.sqrt(len(layer)), layer[:-1].shape)

    # Fresh random numbers would cost as much as the rest, so these are read from random places.
    spare = 2**18 + schedule.batch * max(sizes)
    noise = schedule.noise * rng.standard_normal(spare, np.float32)
    boost = np.float32(1 / (1 - schedule.dropout))
    masks = (rng.random(spare) >= schedule.dropout) * boost

    def some(numbers: Frames, like: Frames) -> Frames:
        start = rng.integers(len(numbers) - like.size)
        return numbers[start : start + like.size].reshape(like.shape)

    for update in range(1, schedule.updates + 1):
        inputs, targets = examples.draw(schedule.batch)
        inputs += some(noise, inputs)
        values = [inputs]
        for layer in layers[:-1]:
            values.append(Affine(layer[:-1], layer[-1], rectifies=True)(values[-1]))
            values[-1] *= some(masks, values[-1])
        error = probabilities(Affine(layers[-1][:-1], layers[-1][-1])(values[-1]))
        error[np.arange(len(targets)), targets] -= 1
        for depth in reversed(range(len(layers))):
            gradients[depth][:-1] = Affine(error)(values[depth].T)
            error.sum(axis=0, out=gradients[depth][-1])
            if depth:
                error = Affine(layers[depth][:-1].T)(error)
                _pass_back(error, values[depth], boost)
        progress = (update - 0.5) / schedule.updates
        rate = schedule.learning_rate * min(progress / 0.05, (1 - progress) / 0.95)
        step = np.float32(rate * np.sqrt(1 - 0.99**update))
        _adam(weights, gradient, momentum, variance, step, np.float32(rate * schedule.weight_decay))
        on_update(1 / schedule.updates)
    return tuple(layers)


def probabilities(logits: Frames) -> Frames:
    # The floor keeps subnormal numbers, which are slow, out of the products that follow.
    weights: Frames = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -25))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


@kernel
def _pass_back(error: Frames, values: Frames, boost: np.float32) -> None:
    for row in range(len(values)):
        for unit in range(values.shape[1]):
            error[row, unit] *= boost if values[row, unit] > 0 else np.float32(0)


@kernel
def _adam(
    weights: Frames,
    gradient: Frames,
    momentum: Frames,
    variance: Frames,
    step: np.float32,
    decay: np.float32,
) -> None:
    tiny = np.float32(1e-12)  # Also keeps the averages of a dead unit from going subnormal.
    for i in range(len(weights)):
        momentum[i] += np.float32(0.1) * (gradient[i] + tiny - momentum[i])
        variance[i] += np.float32(0.01) * (gradient[i] * gradient[i] + tiny - variance[i])
        weights[i] -= step * momentum[i] / np.sqrt(variance[i]) + decay * weights[i]
