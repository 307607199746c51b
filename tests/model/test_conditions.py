"""A model of clean speech, on audio that is spoiled in other ways than those of training."""

import warnings
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose
from scipy.signal import fftconvolve, lfilter, sosfilt

import phonclass
from phonclass import PhonclassWarning, read_audio, read_labels
from phonclass.quantizers.high_pass import HighPassed, high_pass_sections
from phonclass.training import metrics
from tests.conftest import CORPORA, PROMPT

RATE = 16_000
TEST = [
    (read_audio(path).samples, read_labels(path.with_suffix(".TextGrid")))
    for path in sorted(CORPORA.glob("prompts/test/*.flac"))
]
pytestmark = pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")


def noise(count):
    sound = lfilter([1], [1, -0.9], np.random.default_rng(count).normal(size=count))
    return sound / sound.std()


def hum(count):
    return sum(np.sin(2 * np.pi * 50 * k * np.arange(count) / RATE + k) / k for k in range(1, 6))


def in_room(samples):
    tail = np.random.default_rng(0).normal(size=8000) * np.geomspace(1, 1e-3, 8000)
    return fftconvolve(samples, np.append(1, tail / np.linalg.norm(tail)))[: len(samples)]


def clicked(samples):
    quiet = samples / abs(samples).max() / 30
    quiet[:200] = np.random.default_rng(0).uniform(-1, 1, 200)
    return quiet


def scores(model, spoil, **options):
    found = [x for a, labels in TEST for x in model.classify(spoil(a), RATE, labels, **options)]
    return np.mean([(x.label == x.reference, x.posterior) for x in found], axis=0)


@pytest.mark.parametrize(
    ("spoil", "most_lost"),
    [
        (lambda x: 0.08 + x / 20, 0.015),
        (lambda x: x + 0.3 * np.sin(np.arange(len(x)) / 100), 0.03),
        (clicked, 0.04),
        (lambda x: x + noise(len(x)) * x.std() / 3, 0.25),
        (in_room, 0.25),
    ],
    ids=["offset", "rumble", "click", "noise", "room"],
)
def test_accuracy_holds_and_confidence_follows_it(prompts_model, spoil, most_lost):
    accuracy, confidence = scores(prompts_model, spoil)
    assert accuracy > scores(prompts_model, lambda x: x)[0] - most_lost
    assert confidence == pytest.approx(accuracy, abs=0.09)


def test_an_early_answer_is_as_sure_as_it_says(prompts_model):
    right, sure = [], []
    for samples, labels in TEST:
        answers = prompts_model.classify(samples, RATE, labels, stop_at=0.8)
        stopped = [x for x, at in zip(answers, answers.stopped, strict=True) if not np.isnan(at)]
        right, sure = (
            right + [x.label == x.reference for x in stopped],
            sure + [x[4] for x in stopped],
        )
    assert len(right) > 200
    assert metrics.calibration_error(metrics.reliability(right, sure)) < 0.08


@pytest.mark.parametrize("sound", [hum, noise, np.zeros])
def test_sound_that_is_not_speech_is_the_pause(prompts_model, sound):
    samples = 0.1 * sound(10 * RATE)
    phones = [x for x in prompts_model.segment(samples, RATE) if x.label]
    assert sum(x.end - x.start for x in phones) < 0.3
    assert np.mean(np.array(prompts_model.track(samples, RATE).labels) != "") < 0.03


def test_a_model_of_clips_knows_that_silence_is_none_of_its_classes(tmp_path):
    for path in CORPORA.glob("one/train/*.flac"):
        samples = read_audio(path).samples
        for start, end, label in read_labels(path.with_suffix(".TextGrid")):
            (tmp_path / label).mkdir(exist_ok=True)
            clip = samples[int(start * RATE) : int(end * RATE)]
            soundfile.write(tmp_path / label / path.name, clip, RATE)
    model = phonclass.train(tmp_path)
    assert model.classify(clip, RATE)[0].label == label
    for samples in (np.zeros(RATE), 1e-3 * noise(RATE)):
        assert model.classify(samples, RATE)[0].posterior < 0.5
        assert max(model.segment(samples, RATE), key=lambda x: x.end - x.start).label == ""


@pytest.mark.parametrize("command", ["classify", "segment", "track"])
def test_speech_that_is_far_from_the_training_audio_draws_one_warning(prompts_model, command):
    """Played half as fast again, which no voice is like."""
    samples = soxr.resample(np.concatenate([each for each, _ in TEST[:8]]), 1.5, 1)
    grid = np.arange(0, len(samples) / RATE - 0.1, 0.09)
    options = {"intervals": [*pairwise(grid)]} if command == "classify" else {}
    with pytest.warns(PhonclassWarning, match="far from what the model") as caught:
        getattr(prompts_model, command)(samples, RATE, **options)
    assert sum("far from" in str(each.message) for each in caught) == 1
    options = {"intervals": read_labels(PROMPT.with_suffix(".TextGrid"))} if options else {}
    with warnings.catch_warnings(action="error"):
        getattr(prompts_model, command)(*read_audio(PROMPT), **options)


def test_the_high_pass_filter_equals_scipys_however_it_is_fed():
    class Unchanged:
        push = staticmethod(lambda samples: samples)

    samples, sections = read_audio(PROMPT).samples, high_pass_sections(RATE)
    stage = HighPassed(Unchanged(), sections)
    found = np.concatenate([stage.push(part) for part in np.array_split(samples, 37)])
    assert_allclose(found, sosfilt(np.insert(sections, 3, 1, axis=1), samples), atol=1e-6)
