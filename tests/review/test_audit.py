import shutil
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import phonclass
from phonclass import Interval
from phonclass.cli import app
from phonclass.io import format_intervals
from phonclass.review.ranking import usual_spellings
from tests.conftest import CORPORA

pytestmark = pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")


def relabel(path, change):
    phones, words = (phonclass.read_labels(path, tier=name) for name in ("phones", "words"))
    duration = soundfile.info(path.with_suffix(".flac")).duration
    tiers = {"tier": "phones", "extra_tiers": {"words": words}}
    text = format_intervals("textgrid", change(*phones), name="", duration=duration, **tiers)
    path.write_text(text, encoding="utf-8")
    return phones


def test_slips_wrong_labels_and_moved_boundaries_come_first_and_the_doubt_ends(tmp_path):
    corpus = shutil.copytree(CORPORA / "one", tmp_path / "one")
    first, second, third, fourth, *_ = sorted(corpus.glob("train/*.TextGrid"))
    relabel(first, lambda w, ah, n: [w, ah._replace(label="n"), n])
    relabel(second, lambda w, ah, n: [w._replace(label="W"), ah, n])
    _, vowel, _ = relabel(
        third,
        lambda w, ah, n: [w, ah._replace(end=n.start + 0.07), n._replace(start=n.start + 0.07)],
    )
    relabel(fourth, lambda w, ah, n: [w, ah, n._replace(label="m")])
    suspects = phonclass.audit(corpus)
    doubted = {(x.file.stem, x.reason): x for x in suspects if x.is_doubtful}
    assert len(suspects) == 66 and len(doubted) < 8
    assert all(each.is_doubtful for each in suspects[: len(doubted)])
    assert suspects[0] == doubted[second.stem, "spelling"]
    assert (suspects[0].label, doubted[first.stem, "label"].label) == ("w", "ah")
    moved = doubted[third.stem, "boundary"]
    assert (moved.reference, moved.word, moved.suggested_start) == ("ah", "one", None)
    assert moved.suggested_end == pytest.approx(vowel.end, abs=0.03)
    # The only [m] is judged as the [n] that is nearest to it, and it does sound like one.
    assert (fourth.stem, "label") not in doubted
    assert all(x.label != x.reference for x in suspects if x.reason == "label")


@pytest.mark.parametrize(
    ("counts", "slips"),
    [
        ({"ɡ": 9, "g": 1, "iː": 2, "i:": 5, "i": 20}, {"g": "ɡ", "iː": "i:"}),
        ({"t͡ʃ": 9, "tʃ": 3, "a": 30, "A": 1}, {"tʃ": "t͡ʃ", "A": "a"}),
        ({"s": 40, "S": 1, "E": 9, "e": 9}, {}),
    ],
)
def test_other_ways_to_type_a_label_are_slips_but_x_sampas_capitals_are_not(counts, slips):
    assert usual_spellings(Counter(counts)) == slips


def test_it_takes_the_interview_that_align_wrote(tmp_path):
    paths = sorted(CORPORA.glob("one/train/*.flac"))
    clips = [phonclass.read_audio(path).samples for path in paths]
    edges = np.cumsum([0, *map(len, clips)]) / 16_000
    (folder := tmp_path / "talk").mkdir()
    soundfile.write(folder / "talk.wav", np.concatenate(clips), 16_000)
    turns = [Interval(a, b, "wʌn") for a, b in pairwise(edges)]
    tiers = {"tier": "Ana", "extra_tiers": {"Bo": turns[1::2]}}
    text = format_intervals("textgrid", turns[::2], name="", duration=edges[-1], **tiers)
    (folder / "talk.TextGrid").write_text(text, encoding="utf-8")
    line = f"align builtin {folder} --dictionary ipa --format textgrid -o {tmp_path}/aligned/"
    assert CliRunner().invoke(app, line.split()).exit_code == 0
    suspects = phonclass.audit(folder, folds=2, labels=tmp_path / "aligned")
    assert Counter((x.tier, x.word) for x in suspects) == {
        ("Ana - phones", "wʌn"): 12,
        ("Bo - phones", "wʌn"): 12,
    }
