"""`align` with words, interviews and ELAN files."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from phonclass import Interval, read_audio, read_labels
from phonclass.io import format_intervals
from phonclass.io.labels.formats import read_tiers
from tests.conftest import CORPORA, PROMPT, write_dictionary

TEST = sorted((CORPORA / "prompts" / "test").glob("*.flac"))
ALIGN = "align english.model --dictionary english.dict"


@pytest.fixture(autouse=True)
def english(desk, prompts_path):
    shutil.copy(prompts_path, "english.model")
    write_dictionary("english.dict", stress="1")
    Path("m/ana").mkdir(parents=True)
    shutil.copy(PROMPT, "m/ana/x.flac")


def words_of(path):
    return read_labels(path.with_suffix(".TextGrid"), tier="words")


def test_a_corpus_as_mfa_takes_it(run, rows):
    spoken = [x.label for x in words_of(PROMPT)]
    Path("m/ana/x.lab").write_text("“" + ",\n".join(map(str.title, spoken)) + ".”", "utf-8")
    assert run(f"{ALIGN} m --format textgrid -o out/").stderr == ""
    assert [x.name for x in read_tiers("out/ana/x.TextGrid")] == ["words", "phones"]
    found = read_labels("out/ana/x.TextGrid", tier="words")
    assert [x.label for x in found] == [x.title() for x in spoken]
    assert (
        np.abs(np.subtract([x[:2] for x in found], [x[:2] for x in words_of(PROMPT)])).mean() < 0.03
    )
    table = rows(f"{ALIGN} m")
    assert list(table[0]) == ["file", "start", "end", "label", "posterior", "word", "speaker"]
    assert [(x["label"], x["word"], x["speaker"]) for x in table[:3]] == [
        (phone, "Please", "ana") for phone in ("P", "L", "IY1")
    ]
    assert rows(f"{ALIGN} m --text '{' '.join(map(str.title, spoken))}'") == table


def test_the_audio_chooses_among_variants_and_no_pause_splits_a_word(rows):
    Path("english.dict").write_text("one t uw\none w ah n\none th r iy\n")
    samples, rate = read_audio("c/a.flac")
    soundfile.write("gap.wav", np.insert(samples, int(0.38 * rate), np.zeros(rate // 4)), rate)
    table = rows(f"{ALIGN} gap.wav --text one")
    assert [x["label"] for x in table] == ["w", "ah", "n"]
    assert [x["start"] for x in table[1:]] == [x["end"] for x in table[:-1]]


def test_unknown_words_fail_no_file_and_are_listed_once(run, rows):
    first, second, *others = words_of(PROMPT)
    text = " ".join(["Plz", "entr", *(x.label for x in others)])
    for name, more in (("x", " [cough]"), ("y", " plz")):
        shutil.copy(PROMPT, f"m/ana/{name}.flac")
        Path(f"m/ana/{name}.txt").write_text(text + more)
    said = run(f"{ALIGN} m").stderr
    assert said.count("plz (3), entr (2).") == 1
    table = rows(f"{ALIGN} m/ana/x.flac")
    assert [(x["label"], x["posterior"]) for x in table[:2]] == [("spn", "")] * 2
    assert float(table[1]["end"]) == pytest.approx(second.end, abs=0.06)
    assert float(table[0]["start"]) == pytest.approx(first.start, abs=0.06)
    facts = json.loads(run("inspect m --dictionary english.dict --format json").stdout)
    assert facts["words"]["unknown"] == {"plz": 3, "entr": 2} and not facts["problems"]


def test_borrowed_phones_keep_their_symbols(run, rows):
    line = "align english.model c --dictionary ipa --text wɐ̃ːn̪"
    assert [x["label"] for x in rows(line)] == ["w", "ɐ̃ː", "n̪"] * 3
    assert run(line).stderr.count("n for n̪") == 1


@pytest.mark.parametrize("text", ["She had one", "1 2 3", "From start to end of the text, 3.50"])
def test_any_sentence_is_a_transcript(run, text):
    Path("m/ana/x.txt").write_text(text)
    facts = json.loads(run("inspect m --dictionary english.dict --format json").stdout)
    assert facts["words"]["count"] == len(text.split())


def test_words_without_a_dictionary_are_named(run):
    Path("m/ana/x.txt").write_text("She had a dark suit")
    said = run("align english.model m", 1).stderr
    assert all(x in said for x in ("'She'", "--dictionary", "--language"))


def test_a_changed_dictionary_is_not_up_to_date_nor_overwritten(run):
    line = f"{ALIGN} c --text one -o out/ --resume"
    run(line)
    assert "3 of 3" in run(line).stderr
    Path("english.dict").write_text("one w aa n\n")
    assert "up to date" not in run(line).stderr
    assert "would overwrite" in run(f"{ALIGN} c --text one -o english.dict", 1).stderr


def interview(suffix, stereo, what="words"):
    """Two speakers take turns. In stereo each has a channel, and they overlap."""
    sound, time = np.zeros((30 * 16_000, 2), np.float32), 0.5
    tiers, truth = {"Ana": [], "Ben": []}, {"Ana": [], "Ben": []}
    for number, path in enumerate(TEST[:8]):
        samples, name = read_audio(path).samples, list(tiers)[number % 2]
        sound[round(time * 16_000) :][: len(samples), number % 2] = samples
        own = read_labels(path.with_suffix(".TextGrid"), tier=what)
        truth[name] += [Interval(a + time, b + time, x) for a, b, x in own]
        end = time + len(samples) / 16_000
        tiers[name].append(Interval(time, end, " ".join(x.label for x in own).capitalize() + "."))
        time = round(end - 0.4 if stereo else end + 0.01, 2)
    soundfile.write("talk.wav", sound[:, ::-1] if stereo else sound.sum(axis=1), 16_000)
    tiers = tiers if what == "words" else {f"{x} - phones": own for x, own in truth.items()}
    extra = tiers | {"English": [Interval(1, 2, "Some remark")]}
    text = format_intervals(
        suffix.lower(), [(1, 2, "loud")], name="", duration=30, tier="notes", extra_tiers=extra
    )
    Path(f"talk.{suffix}").write_text(text)
    return truth


@pytest.mark.parametrize("stereo", [False, True])
@pytest.mark.parametrize("suffix", ["TextGrid", "eaf"])
def test_an_interview(run, suffix, stereo):
    truth = interview(suffix, stereo)
    run(f"{ALIGN} talk.wav --tier Ana --tier Ben -o out.{suffix}")
    tiers, names = (
        read_tiers(f"out.{suffix}"),
        [f"{x} - {y}" for x in truth for y in ("words", "phones")],
    )
    assert [x.name for x in tiers[:4]] == names
    # A model of two minutes may mishear one vowel, but must doubt no more than that.
    assert sum(b - a for tier in tiers[4:] for a, b, text, _ in tier.rows if text) < 0.3
    for speaker, words in truth.items():
        found = read_labels(f"out.{suffix}", tier=f"{speaker} - words")
        assert [x.label.lower() for x in found] == [x.label for x in words]
        assert np.abs(np.subtract([x[:2] for x in found], [x[:2] for x in words])).mean() < 0.025


def test_a_speakers_phones_stay_in_their_turns(rows):
    truth = interview("TextGrid", stereo=False, what="phones")["Ben"]
    table = rows("align english.model talk.wav --tier 'Ben - phones'")
    assert (
        np.abs([float(x["start"]) - y.start for x, y in zip(table, truth, strict=True)]).max() < 0.2
    )


def test_a_mismatch_is_named_and_marked(run):
    Path("m/ana/x.txt").write_text(" ".join(x.label for x in words_of(PROMPT)[2:]))
    said = run(f"{ALIGN} m/ana/x.flac -o out.TextGrid").stderr
    (doubt,) = read_labels("out.TextGrid", tier="doubtful")
    assert doubt.start < 0.2 and doubt.end == pytest.approx(words_of(PROMPT)[1].end, abs=0.1)
    assert "m/ana/x.flac" in said and f"{doubt.start:.2f} to {doubt.end:.2f} s" in said


ELAN = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="2020-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0">
<HEADER TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///old/a.flac" MIME_TYPE="audio/*" TIME_ORIGIN="50"/></HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="0"/>
<TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="650"/></TIME_ORDER>
<TIER LINGUISTIC_TYPE_REF="u" PARTICIPANT="Ana" TIER_ID="ref@Ana"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
<ANNOTATION_VALUE>take.001</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER LINGUISTIC_TYPE_REF="s" PARENT_REF="ref@Ana" PARTICIPANT="Ana" TIER_ID="tx@Ana"><ANNOTATION>
<REF_ANNOTATION ANNOTATION_ID="a2" ANNOTATION_REF="a1"><ANNOTATION_VALUE>One.</ANNOTATION_VALUE>
</REF_ANNOTATION></ANNOTATION></TIER>
<TIER LINGUISTIC_TYPE_REF="s" PARENT_REF="tx@Ana" PARTICIPANT="Ana" TIER_ID="fr@Ana"><ANNOTATION>
<REF_ANNOTATION ANNOTATION_ID="a3" ANNOTATION_REF="a2"><ANNOTATION_VALUE>Un.</ANNOTATION_VALUE>
</REF_ANNOTATION></ANNOTATION></TIER>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="u" TIME_ALIGNABLE="true"/>
<LINGUISTIC_TYPE CONSTRAINTS="Symbolic_Association" LINGUISTIC_TYPE_ID="s"/>
<CONSTRAINT STEREOTYPE="Symbolic_Association"/>
</ANNOTATION_DOCUMENT>"""


@pytest.mark.parametrize("keep", ["", "--keep-tiers"])
def test_an_elan_file_keeps_its_hierarchy_and_links_its_audio(run, keep):
    from xml.etree import ElementTree

    Path("c/a.TextGrid").unlink()
    Path("c/a.eaf").write_text(ELAN)
    run(f"{ALIGN} c/a.flac {keep} -o out/a.eaf")
    (word,) = read_labels("out/a.eaf", tier="words")
    assert word == (pytest.approx(0.1, abs=0.05), pytest.approx(0.635, abs=0.05), "One")
    root = ElementTree.parse("out/a.eaf").getroot()
    assert [x.get("RELATIVE_MEDIA_URL") for x in root.iter("MEDIA_DESCRIPTOR")] == ["../c/a.flac"]
    assert len(root.findall("TIER[@PARENT_REF]")) == 2 * bool(keep)
    if schema := os.environ.get("PHONCLASS_EAF_SCHEMA"):
        pytest.importorskip("xmlschema").validate("out/a.eaf", schema)


def test_an_alignment_is_plotted_with_its_words(run):
    run("plot english.model c/a.flac --dictionary english.dict --text One -o one.svg")
    run("plot english.model c/a.flac -o own.svg")
    for name, word in (("one", "One"), ("own", "one")):
        assert f"<!-- {word} -->" in Path(f"{name}.svg").read_text("utf-8")
