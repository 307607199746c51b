import shutil
from pathlib import Path

import pytest

import phonclass


def test_two_inputs_with_one_stem(run, contents):
    Path("d").mkdir()
    shutil.copy("c/b.flac", "d/a.flac")
    run("segment live.model c/a.flac d/a.flac --format textgrid -o out")
    written = contents("out")
    assert sorted(written) == ["c/a.TextGrid", "d/a.TextGrid"]
    assert len(set(written.values())) == 2


def test_bad_files_are_reported_and_the_rest_done(run, contents):
    good = run("classify live.model c/c.flac").stdout
    Path("c/a.flac").write_bytes(b"no audio")
    Path("c/b.TextGrid").write_text("no labels")
    result = run("classify live.model c", 1)
    assert result.stdout == good
    assert all(x in result.stderr for x in ("c/a.flac", "c/b.TextGrid", "2 of 3 files failed"))
    assert "Skipped 2" in run("classify live.model c --skip-bad -o out/").stderr
    assert contents("out") == {"c.csv": good.encode()}
    assert "Every file" in run("classify live.model c --exclude c.flac --skip-bad", 1).stderr


def test_training_lists_every_bad_file_or_skips_them(run):
    Path("c/a.flac").write_bytes(b"no audio")
    Path("c/b.TextGrid").write_text("no labels")
    line = "train c train -o x.model --quantizer waveform --states 2 --iterations 2"
    said = run(line, 1).stderr
    assert all(x in said for x in ("c/a.flac", "c/b.TextGrid", "--skip-bad"))
    assert not Path("x.model").exists()
    result = run(f"{line} --skip-bad --quiet")
    assert "Skipped 2" in result.stderr
    assert "Wrote" not in result.stderr
    assert "Held-out accuracy" in result.stdout
    assert phonclass.load("x.model").record.recordings == 9


@pytest.mark.parametrize("command", ["classify", "segment", "align", "evaluate", "inspect"])
def test_jobs_change_no_result(run, command):
    line = f"{command} {'live.model' * (command != 'inspect')} c train"
    one, two = (run(f"{line} --jobs {jobs}").stdout for jobs in (1, 2))
    assert one == two
    assert len(one) > 200


@pytest.mark.parametrize(
    ("change", "flags", "redone"),
    [
        (None, "", ""),
        (None, "--jobs 1 --exclude c.flac", ""),
        (None, "--top 2", "abc"),
        (None, "--tier words", "abc"),
        (lambda: shutil.copy("one.model", "live.model"), "", "abc"),
        (lambda: Path("map.txt").write_text("w u\n"), "", "abc"),
        (lambda: shutil.copy("c/a.flac", "c/b.flac"), "", "b"),
        (lambda: Path("c/b.TextGrid").write_text(Path("c/b.TextGrid").read_text() + "\n"), "", "b"),
        (lambda: Path("c/b.TextGrid").unlink(), "", "b"),
        (lambda: Path("out/a.csv").unlink(), "", "a"),
        (lambda: Path("out/a.csv").write_text("file,"), "", ""),
        (lambda: Path("out/a.csv").write_text("file,"), "--overwrite", "a"),
    ],
)
def test_resume_does_only_what_changed(run, change, flags, redone):
    def versions():
        return {x.stem: (x.stat().st_ino, x.stat().st_mtime_ns) for x in Path("out").glob("*.csv")}

    Path("map.txt").write_text("w v\n")
    run(line := "classify live.model c --label-map map.txt -o out/")
    if change:
        change()
    before = versions()
    run(f"{line} --resume {flags}")
    assert {name for name, now in versions().items() if now != before.get(name)} == set(redone)
