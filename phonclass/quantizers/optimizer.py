"""Train the network: AdamW on whitened gradients, with dropout and freshly varied examples.

A layer's inputs are strongly correlated, so plain gradients mostly point the same few ways.
Multiplying them by the inverse root of the inputs' second moments halves the examples needed.
scikit-learn's perceptron has none of this, and no way to draw new examples.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.quantizers.affine import Frames, multiply, padded_zeros
from phonclass.runtime.compiling import kernel
from phonclass.runtime.threads import parallel_map
from phonclass.timing import Ints

#: Gives so many inputs, each with its target's number, or with a row of the targets' shares.
Draw = Callable[[int], tuple[Frames, NDArray[Any]]]

_DRAWN_AT_ONCE = 8192
#: Idle jobs share an update, first by examples and then by units, in parts of these sizes.
#: They are fixed, so the sums do not depend on the number of jobs.
_EXAMPLES_IN_SHARE, _UNITS_IN_SHARE = 256, 128
#: In updates: how often the inputs' moments are measured, and how often their root is taken.
_MEASURED_EVERY, _INVERTED_EVERY = 32, 256
#: Added to the moments' eigenvalues, as a share of their mean, so that no direction blows up.
_DAMPING = 0.02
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


class _Layer:
    """A layer in training, with what the present batch brings to it."""

    def __init__(self, weights: Frames, batch: int) -> None:
        width, units = weights.shape
        self.weights, self.transposed = padded_zeros(width, units), padded_zeros(units, width - 1)
        self.put(slice(None), weights)
        #: Each example's inputs, and then a 1 for the bias.
        self.inputs = padded_zeros(batch, width)
        self.inputs[:, -1] = 1
        #: The slope of each example's loss by each unit.
        self.errors = padded_zeros(batch, units)
        self._moments = self.whitening = np.zeros((width, width), np.float32)

    def put(self, units: slice, weights: Frames) -> None:
        self.weights[:, units], self.transposed[units] = weights, weights[:-1].T

    def measure(self, invert: bool) -> None:
        self._moments = 0.8 * self._moments + self.inputs.T @ self.inputs
        if invert:
            powers, axes = np.linalg.eigh(self._moments)
            self.whitening = axes / np.sqrt(powers.clip(0) / powers.mean() + _DAMPING) @ axes.T


class _Units:
    """Some of a layer's units, which one job moves."""

    def __init__(self, layer: _Layer, units: slice) -> None:
        self._layer, self._units, self._weights = layer, units, layer.weights[:, units].copy()
        self._slopes, self._whitened = (padded_zeros(*self._weights.shape) for _ in range(2))
        self._averages = np.zeros((2, *self._weights.shape), np.float32)

    def move(self, step: np.float32, decay: np.float32) -> None:
        layer = self._layer
        multiply(layer.inputs.T, layer.errors[:, self._units], self._slopes)
        multiply(layer.whitening, self._slopes, self._whitened)
        _adam(self._weights, self._whitened.copy(), self._averages, step, decay)
        layer.put(self._units, self._weights)


def train_network(
    start: Sequence[Frames],
    draw: Draw,
    schedule: Schedule,
    rng: np.random.Generator,
    on_update: Callable[[float], None],
) -> tuple[Frames, ...]:
    """The layers that lower the cross entropy. `on_update` gets the share of the work just done."""
    layers = [_Layer(weights, schedule.batch) for weights in start]
    kept = rng.random(_MASKS + _EXAMPLES_IN_SHARE * max(x.shape[1] for x in start))
    masks = (kept >= schedule.dropout) * np.float32(1 / (1 - schedule.dropout))
    examples = _slices(schedule.batch, _EXAMPLES_IN_SHARE)
    units = [
        _Units(x, some) for x in layers for some in _slices(len(x.transposed), _UNITS_IN_SHARE)
    ]

    def find_errors(inputs: Frames, targets: NDArray[Any], share: tuple[slice, Ints]) -> None:
        (rows, mask_starts), last = share, layers[-1]
        layers[0].inputs[rows, :-1] = inputs[rows]
        for (layer, above), at in zip(pairwise(layers), mask_starts, strict=True):
            hidden = multiply(layer.inputs[rows], layer.weights, above.inputs[rows, :-1], floor=0)
            above.inputs[rows, -1] = 1
            if schedule.dropout:
                hidden *= masks[at : at + hidden.size].reshape(hidden.shape)
        logits = multiply(last.inputs[rows], last.weights, last.errors[rows])
        last.errors[rows] = _softmax_gradient(logits, targets[rows])
        for above, layer in pairwise(reversed(layers)):
            # Dropout's gain is left out, since Adam ignores the scale of a layer's gradient.
            errors = multiply(above.errors[rows], above.transposed, layer.errors[rows])
            errors *= above.inputs[rows, :-1] > 0

    for done, batch in enumerate(_batches(draw, schedule)):
        starts = rng.integers(_MASKS, size=(len(examples), len(layers) - 1))
        parallel_map(partial(find_errors, *batch), list(zip(examples, starts, strict=True)))
        if done % _MEASURED_EVERY == 0:
            # The inputs change fastest at first.
            invert = done % _INVERTED_EVERY == 0 or done.bit_count() == 1
            parallel_map(partial(_Layer.measure, invert=invert), layers)
        progress = (done + 0.5) / schedule.updates
        rate = schedule.learning_rate * min(progress / 0.05, (1 - progress) / 0.95)
        step, decay = rate * (1 - 0.99 ** (done + 1)) ** 0.5, rate * schedule.weight_decay
        parallel_map(partial(_Units.move, step=np.float32(step), decay=np.float32(decay)), units)
        on_update(1 / schedule.updates)
    return tuple(layer.weights.copy() for layer in layers)


def _slices(count: int, size: int) -> list[slice]:
    return [slice(at, at + size) for at in range(0, count, size)]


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
    weights: Frames, gradient: Frames, averages: Frames, step: np.float32, decay: np.float32
) -> None:
    """One pass over the weights, where NumPy would make a dozen."""
    momentum, variance = averages[0], averages[1]
    tiny = np.float32(1e-12)  # Also keeps the averages of a dead unit from going subnormal.
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            slope = gradient[i, j]
            momentum[i, j] += np.float32(0.1) * (slope + tiny - momentum[i, j])
            variance[i, j] += np.float32(0.01) * (slope * slope + tiny - variance[i, j])
            weights[i, j] -= step * momentum[i, j] / np.sqrt(variance[i, j]) + decay * weights[i, j]
