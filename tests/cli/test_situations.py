"""Corpora as people really have them give the results of clean ones."""

import json
import shutil
from pathlib import Path

import numpy as np
import parselmouth
import pytest
import soundfile
import soxr
from parselmouth.praat import call

import phonclass
from phonclass import Interval, read_audio, read_labels
from phonclass.io import format_intervals
from phonclass.io.labels.formats import read_tiers
from tests.conftest import CORPORA, PROMPT

SAMPLES, RATE = read_audio(PROMPT)
DURATION = len(SAMPLES) / RATE
PHONES = read_labels(PROMPT.with_suffix(".TextGrid"))
QUICK = "--quantizer waveform --states 1 --restarts 1"


@pytest.fixture(autouse=True)
def english(desk, prompts_path):
    shutil.copy(prompts_path, "english.model")


def write_grid(path, duration=DURATION, **tiers):
    (name, first), *others = tiers.items()
    text = format_intervals(
        "textgrid", first, name="", duration=duration, tier=name, extra_tiers=dict(others)
    )
    Path(path).write_text(text, "utf-8")


def labels(table):
    return [(row["reference"], row["label"]) for row in table]


def starts(intervals):
    return np.array([each.start for each in intervals])


@pytest.mark.parametrize("offset", [0.3, 12.1, -1])
def test_preserved_times(run, rows, offset):
    shutil.copy(PROMPT, "part.flac")
    grid = parselmouth.read(str(PROMPT.with_suffix(".TextGrid")))
    call(grid, "Shift times by", offset)
    grid.save("part.TextGrid")
    assert labels(rows("classify english.model part.flac")) == labels(
        rows(f"classify english.model '{PROMPT}'")
    )
    np.testing.assert_allclose(
        starts(read_labels("part.TextGrid", audio="part.flac")), starts(PHONES)
    )
    for flag in ("", "--keep-tiers"):
        run(f"align english.model part.flac {flag} -o out.TextGrid")
        assert parselmouth.read("out.TextGrid").xmin == pytest.approx(offset)
        found = read_labels("out.TextGrid", tier="phonclass")
        assert np.median(abs(starts(found) - offset - starts(PHONES))) < 0.02


@pytest.mark.parametrize("rate", [16_000, 44_100])
@pytest.mark.parametrize("tagged", [True, False])
def test_an_mp3_labelled_in_praat_or_by_ffmpeg(run, rate, tagged):
    import av

    with av.open("x.mp3", "w", options={"write_xing": str(int(tagged))}) as file:
        stream = file.add_stream("mp3", rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(soxr.resample(SAMPLES, RATE, rate)[None], "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])

    def timing(samples):
        from scipy.signal import correlate

        original = soxr.resample(SAMPLES, RATE, rate)
        delay = (correlate(samples, original).argmax() - len(original) + 1) / rate
        return [Interval(a + delay, b + delay, x) for a, b, x in PHONES], len(samples) / rate

    in_praat, length = timing(parselmouth.Sound("x.mp3").values[0])
    decoded = timing(read_audio("x.mp3").samples)
    for intervals, duration in ((in_praat, length), decoded):
        write_grid("x.TextGrid", duration, phones=intervals)
        found = read_labels("x.TextGrid", audio="x.mp3")
        np.testing.assert_allclose(starts(found), starts(decoded[0]), atol=1e-4)
        assert "Warning" not in run("align english.model x.mp3 --keep-tiers -o o.TextGrid").stderr
        assert parselmouth.read("o.TextGrid").xmax == pytest.approx(length)
        np.testing.assert_allclose(starts(read_labels("o.TextGrid")), starts(in_praat), atol=1e-4)
        aligned = read_labels("o.TextGrid", tier="phonclass")
        assert abs(np.median(starts(aligned) - starts(in_praat))) < 0.01
    write_grid("x.TextGrid", in_praat[-1].end, phones=in_praat)
    assert "neither as Praat nor" in run("classify english.model x.mp3").stderr


@pytest.fixture
def talk():
    """Ben begins while Ana still speaks. Each microphone hears a little of the other."""
    other = CORPORA / "one" / "test" / "digits-1_1.flac"
    ben = np.pad(read_audio(other).samples, (3 * RATE // 2, RATE // 2))
    ana = np.pad(SAMPLES, (0, len(ben) - len(SAMPLES)))
    said = [
        Interval(a + 1.5, b + 1.5, x) for a, b, x in read_labels(other.with_suffix(".TextGrid"))
    ]
    write_grid("talk.TextGrid", len(ben) / RATE, **{"Ana - phones": PHONES, "Ben - phones": said})
    return ana + 0.05 * ben, 0.3 * (ben + 0.05 * ana)


@pytest.mark.parametrize("swapped", [False, True])
def test_each_speaker_is_heard_in_their_own_channel(rows, talk, swapped):
    soundfile.write("talk.wav", np.column_stack(talk[::-1] if swapped else talk), RATE)
    for name, channel in (("Ana", 1 + swapped), ("Ben", 2 - swapped)):
        line = f"classify english.model talk.wav --tier '{name} - phones'"
        assert rows(line) == rows(f"{line} --channel {channel}")


def test_channels_that_cannot_be_told_apart(run, talk):
    line = "classify english.model talk.wav --tier 'Ana - phones'"
    soundfile.write("talk.wav", np.column_stack([sum(talk) / 2] * 2), RATE)
    run(line)
    throughout = [Interval(0, len(talk[0]) / RATE, "ah")]
    write_grid("talk.TextGrid", throughout[0].end, **{"Ana - phones": throughout})
    soundfile.write("talk.wav", np.column_stack(talk), RATE)
    assert "--channel" in run(line, 1).stderr


def test_a_ctm_with_two_channels(run, rows, talk):
    soundfile.write("c.wav", np.column_stack(talk), RATE)
    Path("c.ctm").write_text("c A 0.10 0.20 w\nc A 0.30 0.20 ah\nc B 0.60 0.20 n\n")
    line = "classify live.model c.wav"
    assert [x["reference"] for x in rows(f"{line} --channel 1")] == ["w", "ah"]
    assert run(f"{line} --channel 2 --format ctm").stdout.startswith("c 2 0.600000 0.200000 ")
    assert "--channel" in run(line, 1).stderr
    expected = rows(f"{line} --channel 2")
    Path("c.ctm").write_text("c B 0.60 0.20 n\n")
    assert rows(line) == expected


def test_names_for_silence_are_the_models_pause(run, rows):
    shutil.copy(PROMPT, "a.flac")
    ends = Interval(0, PHONES[0].start, "sil"), Interval(PHONES[-1].end, len(SAMPLES) / RATE, "sp")
    results = []
    for phones in (PHONES, [*PHONES, *ends]):
        write_grid("a.TextGrid", phones=phones)
        results.append(
            [run(f"{x} english.model a.flac").stdout for x in ("align", "classify", "evaluate")]
        )
    assert results[0] == results[1]


def test_a_model_that_learned_trigraphs_knows_their_letters():
    from dataclasses import replace

    model = phonclass.load("one.model")
    bank = replace(model.bank, phones=(r"\vt", "n"))
    old = replace(model, decoder=replace(model.decoder, bank=bank))
    for phones in (r"\vt n", "ʌ n"):
        assert [x.label for x in old.align(*read_audio("c/a.flac"), phones)] == [r"\vt", "n"]


def test_overlaps_draw_one_warning_for_the_corpus(run):
    for name in "abc":
        Path(f"c/{name}.TextGrid").unlink()
        Path(f"c/{name}.txt").write_text("0.1\t0.228\tw\n0.22\t0.38\tah\n")
    for line in ("classify live.model c", f"train c -o x.model {QUICK}", "inspect c"):
        result = run(line)
        assert (result.stdout + result.stderr).count("meet in the middle") == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.srt", "1\n00:00:00,100 --> 00:00:00,600\none\n"),
        ("x.txt", "1 2 3"),
        ("x.txt", "1"),
        ("prompts.docx", "PK"),
        (
            "x.eaf",
            format_intervals("eaf", [(0.1, 0.6, "one")], name="", duration=1, tier="default"),
        ),
    ],
    ids=lambda value: value[:7],
)
def test_speakers_folders_are_not_classes(run, name, text):
    for speaker, clip in (("ana", "a"), ("bo", "b")):
        Path("k", speaker).mkdir(parents=True)
        shutil.copy(f"c/{clip}.flac", f"k/{speaker}/x.flac")
        Path("k", speaker, "Thumbs.db").write_text("x")
    line = f"train k -o k.model {QUICK}"
    assert "folders' names" in run(line).stdout
    for speaker in ("ana", "bo"):
        Path("k", speaker, name).write_text(text)
    run(line, 1)


@pytest.mark.parametrize("tier", ["words", "Mary"])
def test_words_among_phones_are_left_out(run, tier):
    write_grid("c/a.TextGrid", 0.735, **{tier: [Interval(0.1, 0.6, "one")]})
    assert "words and not phones" in run(f"train c -o x.model {QUICK}").stderr
    assert phonclass.load("x.model").phones == ("", "ah", "n", "w")
    facts = json.loads(run("inspect c --format json").stdout)
    assert facts["tiers"] == {"phones": 2} and len(facts["phones"]) == 4


def test_a_corrected_tier_is_not_passed_over_in_silence(run):
    run("align live.model c/a.flac --keep-tiers -o a.TextGrid")
    before, _, after = Path("a.TextGrid").read_text().rpartition('"n"')
    Path("c/a.TextGrid").write_text(f'{before}"m"{after}')
    for line in ("inspect c", f"train c -o x.model {QUICK}"):
        result = run(line)
        assert "the tier 'phones' of 3 file(s)" in result.stdout
        assert "'phonclass' is passed over" in result.stdout + result.stderr
    result = run(f"{line} --tier phonclass --tier phones")
    assert "passed over" not in result.stderr and "'phonclass' of 1 file(s)" in result.stdout
    assert "m" in phonclass.load("x.model").phones


@pytest.mark.parametrize(
    ("command", "text"),
    [("align", "w ah n"), ("classify", "0.1\t0.2\tw\n0.2\t0.4\tah\n0.4\t0.6\tn\n")],
)
@pytest.mark.parametrize("tiers", [{"phones": []}, {"words": [(0.1, 0.6, "one")]}])
def test_a_grid_without_phones_hides_no_other_file(rows, command, text, tiers):
    write_grid("c/a.TextGrid", 0.735, **tiers)
    Path("c/a.txt").write_text(text)
    assert len(rows(f"{command} live.model c/a.flac")) == 3


def test_labels_from_elan(run, rows):
    run("align live.model c/a.flac -o a.eaf")
    assert rows("align live.model c/a.flac --labels a.eaf") == rows("align live.model c/a.flac")


def test_every_score_shows_its_count(run):
    report = run("evaluate live.model c/a.flac").stdout
    lines = {line[:18].strip(): line[18:] for line in report.splitlines()}
    assert all(
        " 3" in lines[x] for x in ("Accuracy", "Top 3", "Calibration error", "Phone error rate")
    )
    assert lines["Boundaries"].startswith(" of 2:") and "answers" in report


def test_the_audit_writes_elan_files(run):
    run("audit train --folds 2 --format eaf -o marked/ " + QUICK)
    assert [x.name for x in read_tiers(next(Path("marked").glob("*.eaf")))][-1] == "suspects"
