"""`evaluate`, `audit` and `inspect`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

AUDIT = "audit train --lookahead 30 --folds 2"


def test_evaluate(run):
    result = run("evaluate live.model c -o scores.json --plot scores.png")
    assert "Warning" not in result.stderr
    assert Path("scores.png").read_bytes().startswith(b"\x89PNG")
    scores = json.loads(Path("scores.json").read_text())
    assert scores["intervals"] == 9
    table = run("evaluate live.model c").stdout
    assert f"Accuracy           {scores['accuracy']:.1%}" in table
    assert all(x in table for x in ("Top 3", "Calibration", "insertions", "20 ms", "precision"))


def test_evaluate_warns_of_training_files_and_lists_unknown_labels(run):
    result = run("evaluate one.model train")
    assert "Warning" in result.stderr
    assert "trained on" in result.stderr
    assert "Unknown labels     w (8)" in result.stdout


def test_cross_validation(run):
    line = "evaluate train --cross-validate 2 --quantizer waveform --only ah,n --states 2"
    assert json.loads(run(f"{line} --split file --format json").stdout)["intervals"] == 16
    assert "speaker" in run(f"{line} --split speaker", 1).stderr


@pytest.fixture
def slip():
    path = Path("train/vm-options_1.TextGrid")
    path.write_text(path.read_text().replace('"ah"', '"n"'))


def test_audit_table_and_page(run, rows, slip):
    first, *others = rows(f"{AUDIT} --top 3")
    assert ",".join(first).startswith("file,start,end,reference,label,posterior,reference_post")
    assert (first["reason"], first["word"], first["tier"]) == ("label", "one", "phones")
    assert (Path(first["file"]).as_posix(), first["label"], len(others)) == (
        "train/vm-options_1.flac",
        "ah",
        2,
    )
    assert len(list(map(json.loads, run(f"{AUDIT} --format jsonl").stdout.splitlines()))) == 24
    run(f"{AUDIT} --top 1 -o page.html")
    assert "vm-options_1" in Path("page.html").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("praat"), reason="needs Praat")
def test_praat_opens_the_audit(run, slip):
    run(f"{AUDIT} --top 1 --format textgrid -o suspects/")
    Path("read.praat").write_text(
        'Read from file: "suspects/vm-options_1.TextGrid"\n'
        "name$ = Get tier name: 3\n"
        "label$ = Get label of interval: 3, 2\n"
        'writeInfoLine: name$, " ", label$\n'
    )
    command = ["praat", "--no-pref-files", "--utf8", "--run", "read.praat"]
    assert subprocess.check_output(command).decode().startswith("suspects n → ah?")


def test_inspect_models(run):
    text = run("inspect one.model").stdout
    assert all(x in text for x in ("waveform", "assumptions hold", "99% certainty"))
    facts = json.loads(run("inspect live.model --format json").stdout)
    assert facts["quantizer"]["lookahead"] == pytest.approx(0.03, abs=0.01)
    assert [x["phone"] for x in facts["phones"]] == ["", "ah", "n", "w"]
    Path("live.model").write_bytes(Path("live.model").read_bytes()[:500])
    assert "damaged" in run("inspect live.model", 1).stderr


def test_inspect_lists_every_problem_at_once(run, wav):
    assert "Intervals: 24, of 3 phones" in run("inspect train").stdout
    Path("c/a.flac").write_bytes(b"no audio")
    Path("c/b.flac").unlink()
    for name, labels in {
        "overlap": "0.1\t0.3\tn\n0.2\t0.4\tn\n",
        "late": "0.1\t0.3\tn\n0.3\t9.5\tn\n",
        "case": "0.1\t0.3\tAH\n",
        "early": "-0.1\t0.3\tn\n",
    }.items():
        Path(f"c/{name}.wav").write_bytes(wav)
        Path(f"c/{name}.txt").write_text(labels)
    Path("c/mute.wav").write_bytes(wav[:44].ljust(len(wav), b"\0"))
    text = run("inspect c", 1).stdout
    for named in (
        "a.flac",
        "b.TextGrid",
        "overlap.txt",
        "late.txt",
        "early.txt",
        "'AH'",
        "is zero",
    ):
        assert named in text.partition("Problems:")[2]
    assert (
        sum(x["fatal"] for x in json.loads(run("inspect c --format json", 1).stdout)["problems"])
        == 3
    )
