"""`align builtin`, and `train` from transcripts. The reference is another aligner's labels."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import phonclass
from phonclass import Interval, read_audio, read_labels
from phonclass.io import format_intervals
from tests.conftest import CORPORA, PROMPT

TEST = sorted((CORPORA / "prompts" / "test").glob("*.flac"))
WORDS = f"--dictionary '{(CORPORA / 'english.dict').as_posix()}'"


def labels_of(path, tier):
    return read_labels(path.with_suffix(".TextGrid"), tier=tier)


def text_of(path, tier="words"):
    return " ".join(each.label for each in labels_of(path, tier))


def write(files, text=text_of):
    Path("m").mkdir(exist_ok=True)
    for path in files:
        shutil.copy(path, "m")
        Path(f"m/{path.stem}.txt").write_text(text(path))


def near(found, reference):
    return np.abs(np.subtract([x.start for x in found], [x.start for x in reference])) < 0.03


def test_words_are_aligned_with_no_model_alike_on_any_cores_and_from_python(run, contents):
    write(TEST)
    assert run(f"align builtin m {WORDS} --format textgrid -o out/ -j 1").stderr == ""
    found = [labels_of(Path("out", x.name), "words") for x in TEST]
    assert np.concatenate([*map(near, found, (labels_of(x, "words") for x in TEST))]).mean() > 0.8
    run(f"align builtin m {WORDS} --format textgrid -o two/ -j 2")
    assert contents("two") == contents("out")
    again = phonclass.align_corpus("builtin", "m", dictionary=CORPORA / "english.dict")
    words = again[Path("m", TEST[0].name)]["m"].words
    assert np.allclose([x[:2] for x in words], [x[:2] for x in found[0]], atol=1e-4)

    line = f"align builtin m {WORDS} --format textgrid -o out/ --resume"
    assert "24 of 24" in run(line).stderr
    Path("m", TEST[0].name).unlink()  # The others' results depend on it.
    assert "up to date" not in run(line).stderr


@pytest.mark.parametrize("phones", ["w ah n", "W AH1 N", "w ʌ n", "w @ n"])
def test_one_word_in_any_alphabet(phones):
    found = phonclass.Builtin().align(*read_audio("c/a.flac"), phones)
    assert [x.label for x in found] == phones.split()
    reference = read_labels("c/a.TextGrid")
    assert [x.start for x in found[1:]] == pytest.approx([x.start for x in reference[1:]], abs=0.04)
    assert found[-1].end > reference[-1].end - 0.08, "the pause took the nasal"


def test_symbols_that_mean_nothing_start_flat():
    files = sorted((CORPORA / "prompts" / "train").glob("*.flac"))
    codes = {}
    write(
        files,
        lambda x: " ".join(
            codes.setdefault(p, f"#{len(codes)}") for p in text_of(x, "phones").split()
        ),
    )
    found = phonclass.align_corpus("builtin", "m")
    right = [near(found[Path("m", x.name)]["m"].phones, labels_of(x, "phones")) for x in files]
    assert np.concatenate(right).mean() > 0.75


def test_a_wrong_phone_has_a_low_posterior():
    phones = text_of(PROMPT, "phones").split()
    found = phonclass.Builtin().align(*read_audio(PROMPT), [*phones[:2], "aa", *phones[3:]])
    assert found[2].posterior < 0.1 < np.median([x.posterior for x in found])


def test_a_long_recording_whose_transcript_lacks_a_part():
    clips = [read_audio(path).samples for path in TEST]
    starts = np.cumsum([0, *map(len, clips)]) / 16_000
    kept = [*range(10), *range(14, 24)]
    truth = [
        Interval(a + starts[at], b, x) for at in kept for a, b, x in labels_of(TEST[at], "words")
    ]
    text, dictionary = " ".join(x.label for x in truth), CORPORA / "english.dict"
    with pytest.warns(phonclass.PhonclassWarning, match="sound that the transcript lacks"):
        found = phonclass.Builtin().align_words(
            np.concatenate(clips), 16_000, text, dictionary=dictionary
        )
    assert near(found.words, truth).mean() > 0.7


def test_words_are_not_found_in_silence():
    with pytest.warns(phonclass.PhonclassWarning, match="hardly matches"):
        phonclass.Builtin().align(np.zeros(32_000), 16_000, "h ə l oʊ ð ɛ ɹ")


def test_refusals(run):
    write(TEST[:3])
    assert "--dictionary or --language" in run("align builtin m", 1).stderr
    assert "builtin: cannot be read" in run("align ./builtin m", 1).stderr
    shutil.copy("live.model", "builtin")
    assert "no phone 'zz'" in run("align ./builtin c/a.flac --phones 'w zz'", 1).stderr


def test_plot_needs_no_model(run):
    run(f"plot builtin c/a.flac --text one {WORDS} -o one.svg")
    assert "only aligns" in run("plot builtin c/a.flac -o none.svg", 2).stderr
    assert Path("one.svg").stat().st_size and not Path("none.svg").exists()


def test_train_on_segmented_transcribed_and_wrongly_transcribed_files(run):
    write(TEST[3:12])
    for path in TEST[:3]:
        shutil.copy(path, "m")
        shutil.copy(path.with_suffix(".TextGrid"), "m")
    shutil.copy(PROMPT, "m/wrong.flac")
    Path("m/wrong.txt").write_text(text_of(TEST[20]))
    done = run(f"train m {WORDS} -o m.model")
    assert "3 were segmented, and 9 only transcribed" in done.stdout
    assert "Left out, for not matching their transcripts:\nm/wrong.flac" in done.stderr
    model = phonclass.load("m.model")
    assert (
        model.classify(
            *read_audio(TEST[5]), labels_of(TEST[5], "phones")
        ).reference_posteriors.mean()
        > 0.5
    )
    found = model.align(*read_audio(TEST[5]), text_of(TEST[5], "phones"))
    assert near(found, labels_of(TEST[5], "phones")).mean() > 0.6


def test_train_on_an_interview_learns_each_speaker_from_their_own_channel(run):
    clips = [read_audio(path).samples for path in TEST[:4]]
    edges = np.cumsum([0, *map(len, clips)])
    stereo, turns = np.zeros((edges[-1], 2)), ([], [])
    for at, path in enumerate(TEST[:4]):
        stereo[edges[at] : edges[at + 1], at % 2] = clips[at]
        turns[at % 2].append(Interval(*edges[at : at + 2] / 16_000, text_of(path)))
    soundfile.write("talk.wav", stereo, 16_000)
    tiers = {"tier": "Ana", "extra_tiers": {"Bo": turns[1]}, "duration": edges[-1] / 16_000}
    Path("talk.TextGrid").write_text(format_intervals("textgrid", turns[0], name="", **tiers))
    assert "0 were segmented, and 1 only" in run(f"train talk.wav {WORDS} -o talk.model").stdout
    model = phonclass.load("talk.model")
    for path in TEST[:2]:
        known = [x for x in labels_of(path, "phones") if x.label in model.phones]
        assert (
            np.mean([x.label == x.reference for x in model.classify(*read_audio(path), known)])
            > 0.6
        )


def test_words_with_no_dictionary_are_not_learned_as_phones(run):
    write(TEST[:1])
    shutil.copy("c/a.flac", "m")
    Path("m/a.txt").write_text("w ah n")
    done = run("train train m --quantizer waveform --states 2 -o m.model")
    assert "m/call-waiting.txt: left out, since it seems to hold words" in done.stderr
    assert "8 were segmented, and 1 only transcribed" in done.stdout
    assert set(phonclass.load("m.model").phones) == {"", "w", "ah", "n"}
