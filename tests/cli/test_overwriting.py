import os
import shutil
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{command} c/a.flac --format csv -o {output}"
            for command in (
                *(f"{each} live.model" for each in ("classify", "segment", "align", "track")),
                "quantize --model live.model",
            )
            for output in (
                "c/a.flac",
                "c/a.TextGrid",
                "c/a.phn",
                "c/lab/a.lab",
                "live.model",
                "link",
            )
        ),
        *(
            f"{command} c --exclude b -o {output}"
            for command in (
                "train",
                "audit --format csv",
                "inspect --format table",
                "evaluate live.model --format table",
                "classify live.model --format csv",
            )
            for output in ("c/a.TextGrid", "c/b.flac", "c/b.TextGrid", "c/bare.flac")
        ),
        "train c --label-map map.txt -o map.txt",
        "train c --labels c/lab -o c/a.TextGrid",
        "inspect live.model -o live.model",
        "evaluate live.model c -o live.model",
        "evaluate live.model c --plot link.png",
        "plot live.model c/a.flac -o link.png",
        "audit c --format textgrid -o c",
        "segment live.model c --format textgrid -o c/",
        "segment live.model c --format lab -o c/lab/",
        "align live.model c/a.flac --transcript t/a.txt -o t/a.txt",
        "align live.model c/a.flac --transcript t/a.txt --format audacity -o t/",
    ],
)
def test_no_input_or_label_file_is_overwritten(run, contents, line):
    for folder in ("c/lab", "t"):
        Path(folder).mkdir()
    Path("c/a.phn").write_text("1600 3200 w\n")
    Path("c/lab/a.lab").write_text("1000000 2000000 w\n")
    Path("t/a.txt").write_text("w ah n\n")
    Path("map.txt").write_text("w v\n")
    shutil.copy("c/a.flac", "c/bare.flac")
    for link in ("link", "link.png"):
        getattr(Path(link), "hardlink_to" if os.name == "nt" else "symlink_to")("c/a.flac")
    before = contents()
    assert "would overwrite" in run(line, 1).stderr
    assert contents() == before


def test_a_file_on_standard_input_is_an_input(spawn, wav):
    Path("x.wav").write_bytes(wav)
    with Path("x.wav").open("rb") as file:
        assert b"would overwrite" in spawn("quantize - -o x.wav", stdin=file).communicate()[1]
    assert Path("x.wav").read_bytes() == wav


@pytest.mark.parametrize("line", ["track one.model", "quantize", "classify one.model"])
@pytest.mark.parametrize("output", ["c/a.csv", "c/a.jsonl"])
def test_a_table_beside_its_recording_can_be_written_again(run, line, output):
    run(f"{line} c/a.flac -o {output}")
    run(f"{line} c/a.flac -o {output}")


def test_a_corrected_result_is_the_users_label_file(run):
    Path("wav").mkdir()
    shutil.copy("c/a.flac", "wav")
    run(line := "segment live.model wav --format textgrid -o textgrids/ --resume")
    assert "1 of 1 files were up to date" in run(line).stderr
    shutil.copy("c/a.TextGrid", "textgrids")
    assert "was edited" in run(line).stderr
    assert Path("textgrids/a.TextGrid").read_bytes() == Path("c/a.TextGrid").read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "segment live.model c --format textgrid -o out/",
        "segment live.model c --format textgrid -o out/ --resume",
        "classify live.model c -o out/",
        "audit c --folds 2 --quantizer waveform --states 1 --format textgrid -o out/",
    ],
)
def test_corrections_and_others_files_are_kept_and_named(run, contents, line):
    suffix = ".TextGrid" if "textgrid" in line else ".csv"
    Path("out").mkdir()
    Path(f"out/b{suffix}").write_text("mine")
    assert f"b{suffix} was not written by phonclass" in run(line).stderr
    fresh = contents("out")
    Path(f"out/a{suffix}").write_text("corrected")
    Path(f"out/c{suffix}").unlink()
    said = run(f"{line} --quiet").stderr
    assert f"a{suffix} was edited" in said and f"b{suffix} was not" in said
    assert contents("out") == fresh | {f"a{suffix}": b"corrected"}
    assert "Kept" not in run(f"{line} --overwrite").stderr
    assert contents("out")[f"a{suffix}"] == fresh[f"a{suffix}"]
    assert contents("out")[f"b{suffix}"] != b"mine"


def test_results_are_known_by_content_wherever_their_folder_goes(run, contents):
    run("segment live.model c --format textgrid -o out/")
    shutil.copytree("out", "copy", copy_function=shutil.copy)
    assert "Kept" not in run("segment one.model c --format textgrid -o copy/").stderr
    assert contents("copy") != contents("out")


@pytest.mark.parametrize("name", ["found.TextGrid", "found.eaf", "found.csv"])
def test_a_single_corrected_result_is_kept(run, name):
    run(f"segment one.model c/a.flac -o {name}")
    run(line := f"segment live.model c/a.flac -o {name}")
    Path(name).write_text("corrected")
    assert "--overwrite" in run(line, 1).stderr
    assert Path(name).read_text() == "corrected"
    run(f"{line} --overwrite")
    assert Path(name).read_text() != "corrected"
