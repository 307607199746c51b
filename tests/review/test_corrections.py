import csv
import re
import shutil
from pathlib import Path

import pytest

import phonclass
from phonclass import Interval, PhonclassError, apply_corrections
from phonclass.io import format_intervals
from phonclass.io.labels.formats import read_tiers

LABELS = Path(__file__).parents[1] / "cases" / "labels"
PHONES = [Interval(0.1, 0.2, "s"), Interval(0.2, 0.45, "a"), Interval(0.45, 0.8, "t")]
WORDS = [Interval(0.1, 0.45, "sa"), Interval(0.45, 0.8, "t")]
pytestmark = pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")


def table(path, folder, *rows, delimiter=",", encoding="utf-8-sig"):
    names = (
        "label_file recording tier old_label new_label old_start new_start old_end new_end others"
    )
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, ["decision", *names.split(), "folder"], delimiter=delimiter)
        writer.writeheader()
        writer.writerows({"decision": "change", "folder": folder} | row for row in rows)
    return path


def row_for(path, at, **new):
    tier = next(x for x in read_tiers(path) if len(x.rows) > 2)
    start, end, label, _ = [row for row in tier.rows if row[2]][at]
    old = {"old_label": label, "old_start": start, "old_end": end}
    return {"label_file": path.name, "recording": tier.recording, "tier": tier.name} | old | new


@pytest.fixture
def corpus(tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    tiers = {"tier": "phones", "extra_tiers": {"words": WORDS, "notes": WORDS}}
    for name, suffix in (("textgrid", "TextGrid"), ("eaf", "eaf")):
        text = format_intervals(name, PHONES, name="", duration=1, **tiers)
        for stem in "ab":
            (folder / f"{stem}.{suffix}").write_text(text, encoding="utf-8")
    return folder


@pytest.mark.parametrize("name", ["a.TextGrid", "a.eaf"])
def test_the_neighbour_and_the_word_follow_a_boundary_and_other_tiers_stay(corpus, name, tmp_path):
    before = (corpus / name).read_bytes()
    row = row_for(corpus / name, 1, new_label="'=ə", new_end=0.5, others=f"*{name[1:]}")
    done = apply_corrections(table(tmp_path / "t.csv", corpus, row), out := tmp_path / "out")
    assert done == (1, [out / name], [out / f"b{name[1:]}"], [])
    phones, words, notes = (phonclass.read_labels(out / name, tier=n) for n in (1, 2, 3))
    assert phones == [PHONES[0], (0.2, 0.5, "=ə"), (0.5, 0.8, "t")]
    assert (words, notes) == ([(0.1, 0.5, "sa"), (0.5, 0.8, "t")], WORDS)
    assert (corpus / name).read_bytes() == before == done.copied[0].read_bytes()


OTHER_FORMATS = {
    "a.csv": 'file,start,end,label,note\na,0,1,s,a\na,1,2.5,a,"a, 1"\na,2.5,4,t,\n',
    "comma.csv": "label;start;duration\ns;0;0,2\na;0,2;0,25\nt;0,45;0,2\n",
    "a.jsonl": "".join(f'{{"start": {a}, "end": {b}, "label": "{x}"}}\n' for a, b, x in PHONES),
    "elan.txt": "".join(f"phones\t\t{a}\t{b}\t{b - a:.2f}\t{x}\n" for a, b, x in PHONES),
}


CASES = """audacity.txt audacity_comma.txt festival.lab festival_scores.lab htk.lab htk.mlf
    htk_scores.lab htk_two_utts.mlf kaldi.ctm timit.phn wavesurfer.lab xlabel.lab
    tg_binary.TextGrid tg_long_utf16be.TextGrid tg_chronological.TextGrid"""


@pytest.mark.parametrize("name", [*CASES.split(), *OTHER_FORMATS])
def test_every_format_is_corrected_in_its_own_form(name, tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    if name in OTHER_FORMATS:
        (corpus / name).write_text(OTHER_FORMATS[name])
    else:
        shutil.copy(LABELS / name, corpus)
    row = row_for(corpus / name, 1, new_label="ʊː")
    row["new_start"] = time = round(0.8 * row["old_start"] + 0.2 * row["old_end"], 6)
    assert not apply_corrections(table(tmp_path / "t.csv", corpus, row), tmp_path / "out").refused
    before, after = (read_tiers(folder / name) for folder in (corpus, tmp_path / "out"))
    old, new = (
        [(*x[:2], x[2].strip()) for tier in own for x in tier.rows if x[2] not in "x"]
        for own in (before, after)
    )
    assert new[:2] == [
        (old[0][0], pytest.approx(time), old[0][2]),
        (time, pytest.approx(old[1][1]), "ʊː"),
    ]
    assert new[2:] == old[2:]
    if "TextGrid" not in name:
        was, now = ((x / name).read_text("utf-8").splitlines() for x in (corpus, tmp_path / "out"))
        assert 1 <= sum(a != b for a, b in zip(was, now, strict=True)) <= 2


def test_rows_that_no_longer_fit_are_refused_and_the_others_are_applied(corpus, tmp_path):
    path = corpus / "a.TextGrid"
    rows = [
        row_for(path, 0, new_label="z", old_label="x"),
        row_for(path, 0, new_label="z", old_end=0.21),
        row_for(path, 0, new_end=0.6),
        row_for(path, 1, new_end=0.5),
        row_for(path, 2, new_start=0.4),
        row_for(path, 2, decision="unsure", new_label="d"),
    ]
    saved = table(tmp_path / "t.csv", corpus, *rows, delimiter=";", encoding="utf-16")
    done = apply_corrections(saved, tmp_path / "out")
    causes = "line 2.*changed", "line 3.*changed", "line 4.*past the next", "line 6.*same boundary"
    assert all(map(re.search, causes, done.refused)) and len(done.refused) == 4
    assert phonclass.read_labels(done.corrected[0])[1:] == [(0.2, 0.5, "a"), (0.5, 0.8, "t")]


def test_no_original_and_no_edited_result_is_replaced(corpus, tmp_path):
    row, out = row_for(corpus / "a.TextGrid", 1, new_label="e"), tmp_path / "out"
    saved = table(tmp_path / "t.csv", "gone", row)
    with pytest.raises(PhonclassError, match=r"not found.*--labels"):
        apply_corrections(saved, out)
    with pytest.raises(PhonclassError, match="is an original"):
        apply_corrections(saved, corpus, labels=corpus, overwrite=True)
    (written,) = apply_corrections(saved, out, labels=corpus).corrected
    written.write_text("my own work")
    with pytest.raises(PhonclassError, match="was edited"):
        apply_corrections(saved, out, labels=corpus)
    escaping = table(tmp_path / "t.csv", corpus, row | {"label_file": "../corpus/a.TextGrid"})
    with pytest.raises(PhonclassError, match="outside"):
        apply_corrections(escaping, out)
    assert written.read_text() == "my own work"
