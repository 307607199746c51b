import re

import pytest

import phonclass
from phonclass.cli import app

COMMANDS = [each.callback.__name__ for each in app.registered_commands]
LOADED = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_tidy_and_has_examples(run, command):
    text = run(f"{command} --help").stdout
    assert f"    phonclass {command} " in text
    assert not re.search(r"[{}<>]|\.{6}|int range", text)
    summary = text.splitlines()[2].strip()
    assert summary in " ".join(run("--help").stdout.split())


def test_help_imports_no_numpy(spawn):
    out, err = spawn("train --help", LOADED).communicate()
    assert b"Examples:" in out
    assert {b"typer", b"numpy"} & set(err.split()) == {b"typer"}


def test_classify_imports_nothing_heavy(spawn):
    out, err = spawn("classify live.model c/a.flac", LOADED).communicate()
    assert len(out.splitlines()) == 4
    heavy = {"hmmlearn", "sklearn", "scipy.signal", "librosa", "torch"}
    assert {"numpy", *heavy} & set(err.decode().split()) == {"numpy"}


def test_version(run):
    assert run("--version").stdout == f"phonclass {phonclass.__version__}\n"


@pytest.mark.parametrize(
    ("words", "offered"), [("cla", b"classify"), ("segment --format te", b"textgrid")]
)
def test_completion(spawn, words, offered):
    env = {"COMP_WORDS": f"phonclass {words}", "COMP_CWORD": str(len(words.split()))}
    out, _ = spawn("", env=env | {"_PHONCLASS_COMPLETE": "complete_bash"}).communicate()
    assert out.split() == [offered]


@pytest.mark.parametrize(
    "line",
    [
        "classify one.model",
        "classify one.model c --stop-at 1",
        "classify one.model c --start 0.3 --end 0.2",
        "classify one.model c --start nan",
        "classify one.model c --priors 0.2,0.3,0.5",
        "classify one.model c --priors ah=much",
        "classify one.model c --keep-tiers",
        "classify one.model c --resume",
        "classify one.model c --format textgrid",
        "classify one.model c -o all.TextGrid",
        "classify one.model c -o answers.json",
        "classify one.model - --cluster tcp://127.0.0.1:1",
        "align one.model c --phones n --transcript x.txt",
        "track one.model c/a.flac -o x.TextGrid",
        "plot one.model c/a.flac -o x.png --start 0.3 --end 0.2",
        "quantize c/a.flac --model one.model --levels 4",
        "train c -o x.model --states many",
        "train c -o -",
        "inspect one.model live.model",
        "segment live.model c --only ah",
        "align live.model c --only ah",
        "evaluate one.model",
        "evaluate one.model c --seed 2",
        "evaluate one.model c --cross-validate 2",
        "audit c --format textgrid",
    ],
)
def test_bad_usage_exits_with_2(run, contents, line):
    before = contents()
    assert "Usage:" in run(line, 2).stderr
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("classify none.model c", "none.model"),
        ("classify c/a.flac one.model", "not a phonclass model"),
        ("classify one.model none.wav", "none.wav"),
        ("classify one.model c/a.flac --start 9", "--start"),
        ("classify one.model c/a.flac --priors zz=1", "zz"),
        ("classify one.model c/a.flac --priors ah=-1,n=2", "prior"),
        ("classify one.model c/a.flac --channel 2", "channel"),
        ("classify one.model c/a.flac --tier none", "words"),
        ("classify one.model c --label-map none.txt", "none.txt"),
        ("classify one.model c -o one.model/", "is a file"),
        ("classify one.model -", "standard input"),
        ("track one.model c", "c: "),
        ("track one.model none.wav", "none.wav"),
        ("track one.model c/a.flac --floor 0.9", "floor"),
        ("track live.model c/a.flac --lag 1e12", "lag"),
        ("track one.model c/a.flac -o c", "folder"),
        ("align live.model c --phones 'w zz'", "zz"),
        ("align live.model c/a.flac --phones ''", "phone"),
        (f"align live.model c/a.flac --phones '{'w ah ' * 200}'", "c/a.flac"),
        ("align live.model c --transcript none.txt", "none.txt"),
        ("plot one.model c -o x.png", "folder"),
        ("plot one.model c/a.flac -o x.docx", "x.docx"),
        ("quantize c/a.flac --levels 100000000", "levels"),
        ("quantize c/a.TextGrid", "a.TextGrid"),
        ("train c -o c", "folder"),
        ("train c -o x.model --only zz", "--only"),
        ("train c -o x.model --lookahead inf", "look"),
        ("train c -o x.model --states 0", "states"),
        ("train c -o x.model --quantizer waveform --lookahead 30", "spectral"),
        ("evaluate one.model none", "none"),
        ("inspect none", "none"),
    ],
    ids=lambda value: value[:50],
)
def test_bad_input_exits_with_1(run, contents, line, named):
    before = contents()
    result = run(line, 1)
    assert result.stderr.count("Error: ") == 1
    assert named in result.stderr
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        *(f"{each} live.model c/a.flac" for each in ("classify", "segment", "align", "track")),
        "evaluate live.model c",
        "quantize c/a.flac --model live.model",
        "plot live.model c/a.flac -o x.png",
    ],
)
def test_encoder_and_device_reach_the_loader(run, monkeypatch, tmp_path, line):
    def load(path, device, encoder):
        raise phonclass.PhonclassError(f"{path} {device} {encoder}")

    monkeypatch.setattr("phonclass.model.model.load", load)
    said = run(f"{line} --device cpu --encoder c", 1).stderr
    assert said == f"Error: live.model cpu {tmp_path / 'c'}\n"
