import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose
from scipy.stats import zscore

import phonclass
from phonclass import (
    PhonclassError,
    PhonclassWarning,
    Posteriors,
    Tracker,
    limit_jobs,
    read_audio,
    read_labels,
)
from tests.conftest import CORPORA, PROMPT

AUDIO, LABELS = read_audio(PROMPT), read_labels(PROMPT.with_suffix(".TextGrid"))
PHONES = [each.label for each in LABELS]
ONES = [
    (read_audio(path), read_labels(path.with_suffix(".TextGrid"))[1:])
    for path in sorted((CORPORA / "one" / "test").glob("*.flac"))
]


def test_the_waveform_model_is_exactly_the_papers_algorithm(one_model):
    right = []
    for audio, intervals in ONES:
        answers, steps = one_model.classify(*audio, intervals), one_model.quantize(*audio)
        for row, (start, end, _) in zip(answers.posteriors, intervals, strict=True):
            inside = steps.symbols[round(2000 * start) : round(2000 * end)]
            assert_allclose(row, Tracker(one_model.bank).update(inside)[-1], rtol=1e-9)
        by_hmmlearn = one_model.classify(*audio, intervals, engine="hmmlearn")
        assert_allclose(by_hmmlearn.posteriors, answers.posteriors, rtol=1e-9)
        assert_allclose(
            one_model.track(*audio).posteriors, Tracker(one_model.bank, 1e-3).update(steps.symbols)
        )
        right += [each.label == each.reference for each in answers]
    assert np.mean(right) > 0.9


def test_stop_at_answers_at_the_first_step_that_is_sure(one_model):
    audio, (vowel, _) = ONES[0]
    steps = one_model.quantize(*audio)
    first = round(2000 * vowel.start)
    rows = Tracker(one_model.bank).update(steps.symbols[first:])
    sure = np.flatnonzero(rows.max(axis=1) >= 0.99)[0]
    answers = one_model.classify(*audio, [vowel, (0, 0.0005)], stop_at=0.99)
    assert_allclose(answers.posteriors[0], rows[sure])
    assert_allclose(answers.stopped, [steps.times[first + sure], np.nan])


def test_answers_ignore_the_labels_and_the_order_and_are_never_the_background(prompts_model):
    answers = prompts_model.classify(*AUDIO, LABELS)
    unlabelled = prompts_model.classify(*AUDIO, [each[:2] for each in LABELS[::-1]])
    assert_allclose(unlabelled.posteriors[::-1], answers.posteriors)
    assert "" in prompts_model.phones and "" not in answers.phones
    assert prompts_model.classify(np.zeros(8000), 16_000)[0].label
    assert [best[0][0] for best in answers.top(3)] == answers.labels


def test_only_touching_intervals_are_context(prompts_model):
    def posteriors(intervals, **options):
        """Without the power that they get for the misfit of all the speech around them."""
        logs = np.log(prompts_model.classify(*AUDIO, intervals, **options).posteriors)
        return zscore(logs, axis=1)

    assert_allclose(posteriors(LABELS, context=False)[4], posteriors(LABELS[4:5], context=False)[0])
    assert_allclose(posteriors(LABELS[::2])[2], posteriors(LABELS[4:5])[0])
    assert abs(posteriors(LABELS)[4] - posteriors(LABELS[4:5])[0]).max() > 1e-4


def test_priors_follow_bayes_rule(prompts_model):
    plain = prompts_model.classify(*AUDIO, LABELS[:1])
    shares = prompts_model.bank.priors[prompts_model.bank.indices(plain.phones)]
    expected = plain.posteriors / shares
    even = prompts_model.classify(*AUDIO, LABELS[:1], priors="uniform")
    assert_allclose(even.posteriors, expected / expected.sum())


@pytest.mark.parametrize(
    ("change", "shift"),
    [
        (lambda x: (x / 10, 16_000), 0),
        (lambda x: (soxr.resample(x, 16_000, 44_100), 44_100), 0),
        (lambda x: (np.pad(x, (160_000, 0)), 16_000), 10),
    ],
)
def test_gain_rate_and_leading_silence_change_little(prompts_model, change, shift):
    shifted = [(start + shift, end + shift) for start, end, _ in LABELS]
    changed = prompts_model.classify(*change(AUDIO.samples), shifted).posteriors
    assert abs(changed - prompts_model.classify(*AUDIO, LABELS).posteriors).sum(axis=1).mean() < 0.1


def test_a_rate_too_low_for_the_band_is_warned_of(prompts_model):
    with pytest.warns(PhonclassWarning, match="8000 Hz"):
        prompts_model.classify(AUDIO.samples[::2], 8000)


def test_a_lag_gets_more_steps_right(prompts_model):
    right = {0: [], 0.1: []}
    for path in sorted(PROMPT.parent.glob("*.flac")):
        for lag in right:
            rows = prompts_model.track(*read_audio(path), lag=lag)
            for start, end, label in read_labels(path.with_suffix(".TextGrid")):
                right[lag] += [
                    *np.equal(rows.labels, label)[(rows.times >= start) & (rows.times < end)]
                ]
    assert 0.6 < np.mean(right[0]) < np.mean(right[0.1]) - 0.01


@pytest.mark.parametrize("name", ["one_model", "prompts_model"])
@pytest.mark.parametrize("count", [3, 200, len(AUDIO.samples)])
def test_segments_tile_the_recording(name, count, request):
    segments = request.getfixturevalue(name).segment(AUDIO.samples[:count], 16_000)
    starts, ends, _, posteriors = zip(*segments, strict=True)
    assert (*starts, count / 16_000) == (0, *ends)
    assert np.all(np.less(starts, ends)) and np.isfinite(posteriors).all()


@pytest.mark.parametrize("level", [0, 1e-4])
def test_silence_is_one_segment_of_background(prompts_model, level):
    silence = level * np.random.default_rng(0).normal(size=48_000)
    assert [each.label for each in prompts_model.segment(silence, 16_000)] == [""]


def test_a_pause_that_the_string_lacks_is_left_as_a_gap(prompts_model):
    samples = np.concatenate([AUDIO.samples, np.zeros(16_000), AUDIO.samples])
    aligned = prompts_model.align(samples, 16_000, PHONES * 2)
    assert [each.label for each in aligned] == PHONES * 2
    starts = [each.start + shift for shift in (0, 1 + len(AUDIO.samples) / 16e3) for each in LABELS]
    assert np.mean(abs(np.subtract([each.start for each in aligned], starts)) < 0.025) > 0.85
    assert aligned[len(PHONES)].start - aligned[len(PHONES) - 1].end > 0.9


def test_a_wrong_phone_stands_out(prompts_model):
    wrong = [*PHONES[:2], "aa", *PHONES[3:]]
    posteriors = [each.posterior for each in prompts_model.align(*AUDIO, " ".join(wrong))]
    assert np.argmin(posteriors) == 2 and posteriors[2] < 0.01 < 0.5 < np.median(posteriors)


@pytest.mark.parametrize(
    ("phones", "cause"),
    [("w xx n", "no phone 'xx'"), ("aa " * 150, "cannot fit"), ("", "no words or phones")],
)
def test_a_string_that_cannot_be_aligned_is_refused(prompts_model, phones, cause):
    with pytest.raises(PhonclassError, match=cause):
        prompts_model.align(*AUDIO, phones)


@pytest.mark.parametrize("interval", [(1, 1), (1, 0.5), (5, 6), (-2, -1), (np.nan, 1)])
def test_an_interval_outside_the_audio_is_refused(one_model, interval):
    with pytest.raises(PhonclassError, match="interval"):
        one_model.classify(*AUDIO, [interval])


def test_every_public_name_is_there():
    assert all(getattr(phonclass, name).__name__ == name for name in phonclass.__all__)


def test_steps_stand_in_for_samples_and_rate(one_model):
    steps = one_model.quantize(*AUDIO)
    answers = one_model.classify(steps, intervals=LABELS)
    assert answers[1:3] == list(one_model.classify(*AUDIO, LABELS))[1:3]
    with pytest.raises(PhonclassError, match="intervals="):
        one_model.classify(steps, LABELS)


def test_a_stream_takes_blocks_from_one_buffer(prompts_model):
    blocks = soundfile.blocks(PROMPT, out=np.empty(1600, np.float32))
    with limit_jobs(2):
        rows = Posteriors.join(list(prompts_model.stream(16_000, live=False).run(blocks)))
    assert_allclose(rows.posteriors, prompts_model.track(*AUDIO).posteriors)
