import numpy as np
import pytest
import soundfile

import phonclass
from phonclass import read_audio, read_labels
from phonclass.io import CorpusOptions
from phonclass.io.corpus.loading import read_corpus
from phonclass.runtime.threads import no_progress
from phonclass.training.preparation import prepare
from tests.conftest import CORPORA, PROMPT

pytestmark = pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")
SOURCES = sorted((CORPORA / "prompts" / "train").glob("*.flac"))[::3]


def relabelled(folder, change, noise=0.0):
    """`change` gets each file's number and its intervals, the gaps among them."""
    corpus = read_corpus(SOURCES, CorpusOptions())
    for number, (recording, labels) in enumerate(corpus.items):
        samples, rate = read_audio(recording.path)
        samples += noise * np.random.default_rng(number).standard_normal(len(samples), np.float32)
        soundfile.write(folder / f"{number}.wav", samples, rate)
        rows = change(number, sorted(labels.intervals + labels.background))
        (folder / f"{number}.txt").write_text(
            "".join(f"{a:f}\t{b:f}\t{x}\n" for a, b, x in rows), "utf-8"
        )
    return folder


def dataset(folder, **options):
    corpus = read_corpus(folder, CorpusOptions(**options))
    return prepare(corpus, phonclass.Settings(), None, no_progress).dataset


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("name", ["REST", "<p:>", "SP", "тишина"])
def test_the_pause_is_known_by_its_sound(tmp_path, name, noise):
    relabelled(tmp_path, lambda _, rows: [(a, b, x or name) for a, b, x in rows], noise)
    assert dataset(tmp_path).pause == name


def test_no_phone_is_taken_for_the_pause():
    assert dataset(SOURCES, background=False).pause is None
    assert dataset(SOURCES, background=False, label_map={"ay": "sp"}).pause is None


def test_a_named_pause_keeps_silence_out_of_the_phones(tmp_path):
    relabelled(tmp_path, lambda _, rows: [(a, b, x or "REST") for a, b, x in rows])
    model, phones = phonclass.train(tmp_path), read_labels(PROMPT.with_suffix(".TextGrid"))
    known = [x for x in phones if x.label in model.phones]
    found = model.align(np.pad(read_audio(PROMPT).samples, 8000), 16_000, [x.label for x in known])
    assert found[0].start == pytest.approx(0.5 + phones[0].start, abs=0.1)
    assert found[-1].end == pytest.approx(0.5 + phones[-1].end, abs=0.1)


def test_unlabelled_speech_is_not_the_pause(tmp_path):
    def half(name):
        return lambda _, rows: [(a, b, x or name) for a, b, x in rows[: len(rows) // 2]]

    assert dataset(relabelled(tmp_path, half("sil"))).pause == "sil"
    found, speech = dataset(relabelled(tmp_path, half(""))), 0.0
    order = sorted(range(len(SOURCES)), key=str)
    gaps = [(x, piece.recording) for piece in found.pieces for x in piece.intervals if not x.label]
    for gap, number in gaps:
        for phone in read_labels(SOURCES[order[number]].with_suffix(".TextGrid")):
            speech += max(min(gap.end, phone.end) - max(gap.start, phone.start), 0)
    assert found.pause == ""
    rows = [read_labels(path.with_suffix(".TextGrid")) for path in SOURCES]
    assert speech < 0.1 * sum(x.end - x.start for own in rows for x in own[len(own) // 2 :])


def test_where_only_vowels_are_labelled_the_background_is_all_the_rest(tmp_path):
    found = dataset(
        relabelled(tmp_path, lambda _, rows: [x for x in rows if x.label[:1] in "aeiou"])
    )
    seconds = sum(x.end - x.start for piece in found.pieces for x in piece.intervals)
    assert found.pause == "" and seconds > 0.95 * found.pieces[-1].rows.stop / 100
