"""An error in a transcript stays where it is, and is reported."""

import warnings

import numpy as np
import pytest

from phonclass import Interval, PhonclassWarning, read_audio, read_labels
from tests.conftest import CORPORA, PROMPT

RATE = 16_000
PATHS = sorted((CORPORA / "prompts" / "test").glob("*.flac"))
CLIPS = [read_audio(path).samples for path in PATHS]
PHONES = [read_labels(path.with_suffix(".TextGrid")) for path in PATHS]


def chords(seconds):
    time, rng = np.arange(RATE // 2) / RATE, np.random.default_rng(0)
    notes = 110 * 2 ** (rng.integers(24, size=(2 * seconds, 3, 1)) / 12)
    tones = sum(np.sin(2 * np.pi * k * notes * time) / k for k in range(1, 5)).sum(axis=1)
    return (0.05 * tones * np.exp(-2 * time)).ravel().astype(np.float32)


def aligned(model, sounds, labels):
    """The share of `labels` that start within 50 ms, all the segments, and what was said."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = model.align(np.concatenate(sounds), RATE, [x.label for x in labels])
    timed = [x for x in labels if x.end]
    near = [
        any(x.label == y.label and abs(x.start - y.start) <= 0.05 for y in found) for x in timed
    ]
    return np.mean(near), found, "".join(str(each.message) for each in caught)


def in_a_row(numbers, start=0.0):
    offsets = start + np.cumsum([0, *(len(clip) / RATE for clip in CLIPS)])
    return [Interval(a + offsets[n], b + offsets[n], x) for n in numbers for a, b, x in PHONES[n]]


def test_right_transcripts_draw_no_warning(prompts_model):
    assert [aligned(prompts_model, [x], own)[2] for x, own in zip(CLIPS, PHONES, strict=True)] == [
        ""
    ] * 24
    share, found, said = aligned(prompts_model, CLIPS, labels := in_a_row(range(24)))
    assert share > 0.95 and len(found) == len(labels) and not said


def test_music_first_is_a_gap(prompts_model):
    share, found, said = aligned(prompts_model, [chords(20), *CLIPS], in_a_row(range(24), 20))
    assert share > 0.95 and found[0].start > 19.9
    assert "sound that the transcript lacks" in said and said.count("\n") == 1


@pytest.mark.parametrize("kept", [range(10, 24), [*range(5), *range(15, 24)], range(12)], ids=len)
def test_speech_that_the_transcript_lacks_is_a_gap(prompts_model, kept):
    share, found, said = aligned(prompts_model, CLIPS, labels := in_a_row(kept))
    assert share > 0.95 and len(found) == len(labels)
    assert "sound that the transcript lacks" in said


@pytest.mark.parametrize("at", [0, 12, 24])
def test_text_that_was_not_said_is_left_out(prompts_model, at):
    others = sorted((CORPORA / "prompts" / "train").glob("*.TextGrid"))[:8]
    extra = [Interval(0, 0, x.label) for path in others for x in read_labels(path)]
    labels = [*in_a_row(range(at)), *extra, *in_a_row(range(at, 24))]
    share, found, said = aligned(prompts_model, CLIPS, labels)
    assert share > 0.95 and abs(len(labels) - len(extra) - len(found)) < 5 and "not said" in said


def test_another_recordings_transcript_is_named_as_such(prompts_model):
    said = aligned(prompts_model, CLIPS[:12], in_a_row(range(12, 24)))[2]
    assert "may be another recording's" in said


def test_words_in_python(prompts_model, tmp_path):
    (path := tmp_path / "my.dict").write_text("please p l iy z\nenter eh n t er\nenter zh\n")
    with pytest.warns(PhonclassWarning) as caught:
        found = prompts_model.align_words(
            *read_audio(PROMPT), "Please enter the-number-to-call.", dictionary=path
        )
    assert [x.label for x in found.words] == ["Please", "enter", "the-number-to-call"]
    assert [x.label for x in found.phones] == [*["p", "l", "iy", "z", "eh", "n", "t", "er"], "spn"]
    assert found.unknown == {"the-number-to-call": 1} and list(found.borrowed) == ["zh"]
    assert len(caught) == 2 and not found.doubts
