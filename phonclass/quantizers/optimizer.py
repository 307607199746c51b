"""Train the network: AdamW with dropout and a falling learning rate, on freshly varied examples.

scikit-learn's perceptron has no dropout, no schedule and no way to draw new examples.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonclass.quantizers.affine import NO_FLOOR, RECTIFIED, ROWS, Frames, multiply, padded_zeros
from phonclass.quantizers.augmentation import Examples
from phonclass.runtime.compiling import kernel
from phonclass.runtime.lanes import SINGLE_LANES, greatest, load, maximum, splat, store, total
from phonclass.runtime.threads import available_threads, parallel_map
from phonclass.timing import Ints

_DRAWN_AT_ONCE = 8192
#: A thread with fewer of a batch's examples than this would spend its time waiting for the others.
_LEAST_SHARE = 64
#: Fresh random numbers would cost as much as the rest, so masks are read from a stock this large.
_MASKS = 2**16


class Schedule(NamedTuple):
    hidden: tuple[int, ...]
    updates: int
    batch: int
    learning_rate: float
    weight_decay: float
    dropout: float


class _Layer:
    """A layer's weights, and all that an update needs, in the layout that `multiply` takes."""

    def __init__(self, inputs: int, outputs: int, batch: int, rng: np.random.Generator) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.weights, self.gradient, self.momentum, self.variance = (
            padded_zeros(inputs + 1, outputs) for _ in range(4)
        )
        self.weights[:-1, :outputs] = rng.normal(0, 0.7 / np.sqrt(inputs + 1), (inputs, outputs))
        self.transposed = padded_zeros(outputs + 1, inputs)
        self.transposed[:-1, :inputs] = self.weights[:-1, :outputs].T
        #: What each example brings in, and then a 1 for the bias.
        self.values = padded_zeros(batch, inputs)
        self.values[:, inputs] = 1
        #: The slope of each example's loss by each output.
        self.errors = padded_zeros(batch + 1, outputs)

    def forward(self, rows: slice, floor: np.float32, out: Frames) -> None:
        walk = 0, self.values.shape[1], 1
        multiply(self.values[rows], walk, self.weights, self.outputs, floor, out[rows])

    def backward(self, rows: slice, out: Frames) -> None:
        walk = 0, self.errors.shape[1], 1
        multiply(self.errors[rows], walk, self.transposed, self.inputs, NO_FLOOR, out[rows])

    def update(self, rows: slice, step: np.float32, decay: np.float32) -> None:
        """Move the weights of some inputs."""
        walk, gradient = (rows.start, 1, self.values.shape[1]), self.gradient[rows]
        multiply(self.values, walk, self.errors, self.outputs, NO_FLOOR, gradient)
        moments = self.momentum[rows], self.variance[rows]
        _adam(self.weights[rows], self.outputs, gradient, *moments, step, decay)


def train_network(
    examples: Examples,
    schedule: Schedule,
    rng: np.random.Generator,
    on_update: Callable[[float], None],
) -> tuple[Frames, ...]:
    """The layers that lower the cross entropy. `on_update` gets the share of the work just done.

    Idle jobs share an update: first by examples, and then by weights. No sum is split between
    them, so the result is the same however many there are.
    """
    sizes = examples.width, *schedule.hidden, examples.n_targets
    layers = [_Layer(*shape, schedule.batch, rng) for shape in pairwise(sizes)]
    boost = np.float32(1 / (1 - schedule.dropout))
    masks = (rng.random(_MASKS + max(sizes) + SINGLE_LANES) >= schedule.dropout) * boost

    def find_errors(inputs: Frames, targets: Ints, places: Ints, share: _Share) -> None:
        rows, last = share.of(schedule.batch), layers[-1]
        layers[0].values[rows, : sizes[0]] = inputs[rows]
        for (layer, after), own in zip(pairwise(layers), places, strict=True):
            layer.forward(rows, RECTIFIED, after.values)
            _drop_out(after.values[rows], after.inputs, masks, own[rows])
        last.forward(rows, NO_FLOOR, last.errors)
        _softmax_gradient(last.errors[rows], last.outputs, targets[rows])
        for layer, before in pairwise(reversed(layers)):
            layer.backward(rows, before.errors)
            _rectifier_gradient(before.errors[rows], layer.inputs, layer.values[rows], boost)

    def move(step: np.float32, decay: np.float32, share: _Share) -> None:
        for layer in layers:
            layer.update(rows := share.of(layer.inputs + 1), step, decay)
            if layer is not layers[0]:
                _transpose(layer.weights, rows.start, rows.stop, layer.transposed)

    for update, batch in enumerate(_batches(examples, schedule, rng), 1):
        count = max(min(available_threads(), schedule.batch // _LEAST_SHARE), 1)
        shares = [_Share(number, count) for number in range(count)]
        parallel_map(partial(find_errors, *batch), shares)
        progress = (update - 0.5) / schedule.updates
        rate = schedule.learning_rate * min(progress / 0.05, (1 - progress) / 0.95)
        step = np.float32(rate * (1 - 0.99**update) ** 0.5)
        parallel_map(partial(move, step, np.float32(rate * schedule.weight_decay)), shares)
        on_update(1 / schedule.updates)
    return tuple(layer.weights[:, : layer.outputs].copy() for layer in layers)


class _Share(NamedTuple):
    number: int
    among: int

    def of(self, rows: int) -> slice:
        size = ROWS * -(-rows // (ROWS * self.among))
        return slice(min(self.number * size, rows), min((self.number + 1) * size, rows))


def _batches(
    examples: Examples, schedule: Schedule, rng: np.random.Generator
) -> Iterator[tuple[Frames, Ints, Ints]]:
    """Inputs, targets, and where each example's mask begins in each hidden layer."""
    at_once = max(_DRAWN_AT_ONCE // schedule.batch, 1)
    for done in range(0, schedule.updates, at_once):
        count = min(at_once, schedule.updates - done)
        inputs, targets = examples.draw(count * schedule.batch)
        places = rng.integers(_MASKS, size=(count, len(schedule.hidden), schedule.batch))
        yield from zip(np.split(inputs, count), np.split(targets, count), places, strict=True)


@kernel
def _drop_out(values: Frames, units: int, masks: Frames, places: Ints) -> None:
    for row in range(len(values)):
        for unit in range(0, units, SINGLE_LANES):
            at = row * values.shape[1] + unit
            store(values, at, load(values, at) * load(masks, places[row] + unit))
        values[row, units] = 1


@kernel
def _softmax_gradient(logits: Frames, count: int, targets: Ints) -> None:
    """Turn each row of logits into its probabilities, less 1 for its target."""
    one, scale = splat(np.float32(1)), splat(np.float32(1 / 256))
    for row in range(len(logits)):
        start = row * logits.shape[1]
        best = splat(np.float32(-np.inf))
        store(logits, start + count, best)
        for at in range(start, start + count, SINGLE_LANES):
            best = maximum(load(logits, at), best)
        shift, sums = splat(-greatest(best)), splat(np.float32(0))
        for at in range(start, start + count, SINGLE_LANES):
            # The floor keeps subnormal numbers, which are slow, out of the products that follow.
            x = maximum(load(logits, at) + shift, splat(np.float32(-25))) * scale
            # exp(x) is exp(x / 256) to the 256th power, and that is near its series.
            weight = one + x * (one + x * (splat(np.float32(1 / 2)) + x * splat(np.float32(1 / 6))))
            for _ in range(8):
                weight *= weight
            store(logits, at, weight)
            sums += weight
        share = splat(np.float32(1) / total(sums))
        for at in range(start, start + count, SINGLE_LANES):
            store(logits, at, load(logits, at) * share)
        logits[row, targets[row]] -= 1


@kernel
def _rectifier_gradient(errors: Frames, units: int, values: Frames, boost: np.float32) -> None:
    for row in range(len(values)):
        for unit in range(units):
            errors[row, unit] *= boost if values[row, unit] > 0 else np.float32(0)


@kernel
def _adam(
    weights: Frames,
    columns: int,
    gradient: Frames,
    momentum: Frames,
    variance: Frames,
    step: np.float32,
    decay: np.float32,
) -> None:
    tiny = np.float32(1e-12)  # Also keeps the averages of a dead unit from going subnormal.
    for i in range(len(weights)):
        for j in range(columns):
            slope = gradient[i, j]
            momentum[i, j] += np.float32(0.1) * (slope + tiny - momentum[i, j])
            variance[i, j] += np.float32(0.01) * (slope * slope + tiny - variance[i, j])
            weights[i, j] -= step * momentum[i, j] / np.sqrt(variance[i, j]) + decay * weights[i, j]


@kernel
def _transpose(weights: Frames, first: int, end: int, out: Frames) -> None:
    for block in range(first, end, 16):
        for j in range(len(out) - 1):
            for i in range(block, min(block + 16, end)):
                out[np.uint64(j), np.uint64(i)] = weights[np.uint64(i), np.uint64(j)]
