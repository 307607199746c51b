from dataclasses import replace

import librosa
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from phonclass import read_audio
from phonclass.quantizers import mel, optimizer
from phonclass.quantizers.affine import Affine, multiply, padded_zeros
from phonclass.quantizers.codebook import POWER, Codebook
from phonclass.quantizers.discriminant import Discriminant
from phonclass.quantizers.network import perceptron
from phonclass.quantizers.optimizer import Schedule, random_layers, train_network
from phonclass.runtime.threads import limit_jobs
from tests.conftest import PROMPT


def frames_of(samples):
    """Before any filter or subtraction."""
    front = replace(mel.MelFrontEnd.up_to(7600, cues=0), high_pass=np.zeros((0, 5)))
    return np.concatenate(list(front.stream(16_000).run([samples])))


def trained(examples, schedule, rng, on_update):
    start = random_layers([examples.width, *schedule.hidden, examples.n_targets], rng)
    return train_network(start, examples.draw, schedule, rng, on_update)


@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 33, 5), (25, 100, 70)])
def test_affine_equals_numpy_and_treats_each_row_alike(shape):
    rng = np.random.default_rng(0)
    rows, weights, bias = (
        rng.standard_normal(x, np.float32) for x in (shape[:2], shape[1:], shape[2])
    )
    affine = Affine(weights, bias)
    assert_allclose(affine(rows), rows @ weights + bias, atol=1e-4)
    assert_array_equal(affine(rows), [affine(row[None])[0] for row in rows])
    assert_array_equal(Affine(weights.T.copy().T, bias)(rows.T.copy().T), affine(rows))
    assert_array_equal(Affine(weights, bias, rectifies=True)(rows), affine(rows).clip(0))


def test_any_view_can_be_multiplied_and_nothing_past_a_panel_is_written():
    rng, right, out = np.random.default_rng(0), padded_zeros(50, 96), padded_zeros(9, 96)
    left, right[:] = rng.standard_normal((100, 7), np.float32)[::-2].T, rng.normal(size=(50, 96))
    multiply(left, right[:, 32:64], out[1:8, 32:64])
    expected = np.zeros((9, 96))
    expected[1:8, 32:64] = left @ right[:, 32:64]
    assert_allclose(out, expected, atol=1e-4)


def test_bands_equal_librosas():
    samples, rate = read_audio(PROMPT)
    emphasized = librosa.effects.preemphasis(samples)
    window = np.pad(np.hanning(402)[1:-1], (0, 112))
    power = (
        abs(librosa.stft(emphasized, n_fft=512, hop_length=160, window=window, center=False)) ** 2
    )
    filters = librosa.filters.mel(
        sr=rate, n_fft=512, n_mels=40, fmin=60, fmax=7600, htk=True, norm=1
    )
    expected = np.log(filters @ power / 512).T
    assert_allclose(frames_of(samples)[11:150, : mel.BANDS], expected[10:149], atol=0.01)


@pytest.mark.parametrize("pitch", [130, 220])
def test_cues_find_the_pitch_and_tell_it_from_noise(pitch):
    times = np.arange(8000) / 16_000
    voiced = frames_of(sum(np.cos(2 * np.pi * pitch * k * times) for k in range(1, 30)) / 30)[5:-5]
    noise = frames_of(np.random.default_rng(0).normal(size=8000))[5:-5]
    found = 160 * np.exp(voiced[:, mel.PITCH] / voiced[:, mel.VOICING])
    assert np.median(found) == pytest.approx(pitch, rel=0.03)
    assert np.median(voiced[:, mel.VOICING]) > 2 * np.median(noise[:, mel.VOICING])


@pytest.mark.parametrize(("count", "steps"), [(1, 1), (80, 1), (240, 1), (241, 2), (16_000, 100)])
def test_every_step_lies_in_the_audio_and_silence_is_finite(count, steps):
    frames = frames_of(np.zeros(count))
    assert len(frames) == steps and np.isfinite(frames).all()


def test_a_symbol_is_the_nearest_centre_of_the_likeliest_state():
    rng = np.random.default_rng(0)
    logits = 3 * rng.standard_normal((3000, 6), np.float32) - np.float32([0, 0, 0, 0, 0, 99])
    codebook, mass = Codebook.fit(logits, 60, rng)
    owners = np.repeat(range(6), np.diff(codebook.groups))
    likeness = softmax(logits, axis=1) ** POWER @ codebook.centres.T
    likeness[owners != logits.argmax(axis=1)[:, None]] = -1
    assert_array_equal(codebook.symbols(logits), likeness.argmax(axis=1))
    assert 50 < len(codebook.centres) <= 61
    fallen = np.eye(len(mass))[codebook.symbols(logits)].T @ softmax(logits, axis=1)
    assert_allclose((mass - fallen).sum(axis=1), 1, atol=1e-3)
    assert (mass - fallen).min() > -1e-3


def test_the_network_learns_known_posteriors_that_no_line_separates():
    class Noisy:
        width = n_targets = 2

        def draw(self, count):
            points = rng.standard_normal((count, 2), np.float32)
            return points, ((points.prod(axis=1) > 0) ^ (rng.random(count) < 0.2)).astype(int)

    rng = np.random.default_rng(0)
    layers = trained(Noisy(), Schedule((32, 32), 1500, 128, 1e-2, 0.01, 0.05), rng, float)
    corners = np.float32([[1, 1], [-1, -1], [1, -1], [-1, 1]])
    assert_allclose(
        softmax(perceptron(layers)(corners), axis=1)[:, 1], [0.8, 0.8, 0.2, 0.2], atol=0.05
    )


class Fixed:
    """The same batch again and again."""

    width, n_targets = 37, 35
    inputs = np.random.default_rng(1).standard_normal((256, width), np.float32)
    targets = np.arange(256) % n_targets

    def draw(self, count):
        return np.resize(self.inputs, (count, self.width)), np.resize(self.targets, count)


def test_the_first_update_goes_against_the_slope_of_the_cross_entropy(monkeypatch):
    monkeypatch.setattr(optimizer, "_DAMPING", 1e6)  # So that no whitening is left.
    before, after = (
        trained(Fixed(), Schedule((33, 20), 1, 256, rate, 0, 0), np.random.default_rng(0), float)
        for rate in (0, 1e-3)
    )

    def loss(layers):
        values = Fixed.inputs
        for layer in layers:
            logits = values @ layer[:-1] + layer[-1]
            values = logits.clip(0)
        return -np.log(softmax(logits, axis=1)[range(256), Fixed.targets]).sum()

    rng, agreements = np.random.default_rng(0), []
    for depth in [0, 1, 2] * 40:
        layers = [layer.astype(float) for layer in before]
        place = rng.choice([-1, *range(9)]), rng.integers(layers[depth].shape[1])
        level = loss(layers)
        layers[depth][place] += 1e-7
        if abs(slope := (loss(layers) - level) / 1e-7) > 1e-2:
            agreements.append(slope * (after[depth] - before[depth])[place] < 0)
    assert len(agreements) > 100 and all(agreements)


def test_a_faint_difference_between_correlated_inputs_is_learned_in_few_updates():
    rng = np.random.default_rng(0)

    class Correlated:
        width, n_targets = 40, 2
        signs = np.resize([1, -1], width)

        def draw(self, count):
            own = 0.05 * rng.standard_normal((count, self.width))
            inputs = own + rng.normal(1, 1, (count, 1))
            return inputs.astype(np.float32), (own @ self.signs > 0).astype(int)

    layers = trained(Correlated(), Schedule((32,), 60, 256, 1e-2, 0, 0), rng, float)
    inputs, targets = Correlated().draw(1000)
    assert np.mean(perceptron(layers)(inputs).argmax(axis=1) == targets) > 0.85  # Unwhitened, 0.6.


@pytest.mark.parametrize("jobs", [2, 3, 9])
def test_jobs_that_share_an_update_change_no_weight(jobs):
    def with_jobs(jobs):
        with limit_jobs(jobs):
            schedule = Schedule((160, 7), 40, 512, 1e-2, 0.1, 0.2)
            return trained(Fixed(), schedule, np.random.default_rng(0), float)

    for alone, shared in zip(with_jobs(1), with_jobs(jobs), strict=True):
        assert_array_equal(alone, shared)


def test_the_discriminant_agrees_with_scikit_learn_and_folds_into_a_layer(monkeypatch):
    monkeypatch.setattr("phonclass.quantizers.discriminant.SHRINKAGE", 0.0)
    rng = np.random.default_rng(0)
    labels = np.arange(900) % 3 * 2
    rows = (
        (rng.normal(size=(900, 8)) + rng.normal(size=(5, 8))[labels] / 2) @ rng.normal(size=(8, 8))
    ).astype("f4")
    ours = Discriminant.fit(rows, labels)
    assert_array_equal(
        ours.classify(rows), LinearDiscriminantAnalysis().fit(rows, labels).predict(rows)
    )
    layer, own = rng.standard_normal((4, 5), np.float32), rows[:, :1]
    assert_allclose(
        perceptron((ours.absorbed_in(layer, [1]),))(np.hstack([own, rows])),
        perceptron((layer,))(np.hstack([own, ours.project(rows)])),
        atol=1e-3,
    )
