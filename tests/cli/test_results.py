"""What `classify`, `segment`, `align`, `track` and `quantize` print."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import phonclass

WAVEFORM = "--quantizer waveform --states 2 --iterations 3 --restarts 1"


def column(table, name):
    return [row[name] for row in table]


@pytest.mark.parametrize(
    ("line", "header"),
    [
        ("classify live.model", "file,start,end,reference,label,posterior"),
        ("segment live.model", "file,start,end,label,posterior"),
        ("align live.model", "file,start,end,label,posterior"),
        ("track live.model", "time,label,p(),p(ah),p(n),p(w)"),
        ("quantize", "time,symbol"),
    ],
)
def test_the_table_formats_agree(run, rows, line, header):
    table = rows(line := f"{line} c/a.flac")
    assert list(table[0]) == header.split(",")
    run(f"{line} -o out.jsonl")
    objects = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    for row, same in zip(table, objects, strict=True):
        assert {name: type(same[name])(cell) for name, cell in row.items()} == same
    text = run(f"{line} --format table -o -").stdout.splitlines()
    assert [x.split() for x in text] == [
        header.split(","),
        *([cell for cell in row.values() if cell] for row in table),
    ]


@pytest.mark.parametrize("format", ["csv", "jsonl", "textgrid", "lab", "ctm", "audacity"])
def test_every_format_reads_back_from_a_file_and_a_folder(run, rows, format):
    expected = rows("align live.model c/a.flac")
    run(f"align live.model c --format {format} -o out/")
    (path,) = Path("out").glob("a.*")
    run(f"align live.model c/a.flac --format {format} -o single{path.suffix}")
    assert Path(f"single{path.suffix}").read_bytes() == path.read_bytes()
    found = phonclass.read_labels(path)
    assert [each.label for each in found] == ["w", "ah", "n"]
    assert [each.end for each in found] == pytest.approx(
        list(map(float, column(expected, "end"))), abs=2e-6
    )


def test_keep_tiers(run):
    run("classify live.model c/a.flac --keep-tiers -o a.TextGrid")
    assert [x.label for x in phonclass.read_labels("a.TextGrid", tier="words")] == ["one"]
    assert len(phonclass.read_labels("a.TextGrid", tier="phonclass")) == 3


@pytest.mark.parametrize(
    "line", ["classify one.model", "segment live.model", "track one.model", "quantize"]
)
def test_standard_input_equals_the_file(run, wav, line):
    Path("x.wav").write_bytes(wav)
    expected = run(f"{line} x.wav").stdout.replace("x.wav", "-")
    assert run(f"{line} -", input=wav).stdout.replace("'-,", "-,") == expected
    assert run(f"{line} - --rate 16000", input=wav[44:]).stdout.replace("'-,", "-,") == expected
    assert "--rate" in run(f"{line} -", 1, input=wav[44:]).stderr


def test_standard_input_with_labels(run, rows, wav):
    table = rows("classify live.model - --labels c/a.TextGrid", input=wav)
    assert column(table, "posterior") == column(rows("classify live.model c/a.flac"), "posterior")
    run("plot live.model - --labels c/a.TextGrid --segments -o a.png", input=wav)
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        ("--no-context", {"context": False}),
        ("--priors uniform", {"priors": "uniform"}),
        ("--priors ah=1e-30,1", {"priors": {"ah": 1e-30, "n": 1, "w": 1}}),
        ("--priors 1e-30,1,1", {"priors": {"ah": 1e-30, "n": 1, "w": 1}}),
    ],
)
def test_classify_equals_the_library(rows, flags, keywords):
    # Halves across the boundaries, which leave the model in doubt.
    spans = [(0.16, 0.28), (0.28, 0.36), (0.36, 0.40), (0.40, 0.5)]
    Path("x.txt").write_text("".join(f"{a}\t{b}\tq\n" for a, b in spans))
    table = rows(f"classify live.model c/a.flac --labels x.txt {flags}")
    audio = phonclass.read_audio("c/a.flac")
    answers = phonclass.load("live.model").classify(*audio, spans, **keywords)
    assert [(x["label"], x["posterior"]) for x in table] == [
        (x.label, f"{x.posterior:.6f}") for x in answers
    ]


def test_a_stretch_with_runners_up(rows):
    (row,) = rows("classify live.model c/a.flac --start 0.24 --end 0.36 --top 9")
    assert [row[x] for x in ("start", "end", "reference", "label")] == [
        "0.240000",
        "0.360000",
        "",
        "ah",
    ]
    shares = [float(row[x]) for x in ("posterior", "posterior2", "posterior3")]
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(1, abs=1e-5)
    assert "label4" not in row


def test_stop_at_says_when(rows):
    table = rows("classify one.model c --only ah,n --stop-at 0.99")
    assert len(table) == 6
    for row in table:
        assert float(row["start"]) <= float(row["stopped"]) < float(row["end"])
        assert float(row["posterior"]) >= 0.99


def test_a_recording_with_no_interval_left_gives_no_row(rows):
    assert rows("classify live.model c --only zz") == []


def test_align_takes_its_string_from_anywhere(rows):
    expected = rows("align live.model c/a.flac")
    Path("c/a.TextGrid").unlink()
    assert rows("align live.model c/a.flac --phones 'w ah n'") == expected
    Path("string").write_text("w ah n\n")
    assert rows("align live.model c/a.flac --transcript string") == expected
    Path("string").rename("c/a.txt")
    assert rows("align live.model c/a.flac") == expected


def test_changes_and_lag(rows):
    table = rows("track live.model c/a.flac --lag 50")
    expected = phonclass.load("live.model").track(*phonclass.read_audio("c/a.flac"), lag=0.05)
    assert np.allclose(
        [list(map(float, list(x.values())[2:])) for x in table], expected.posteriors, atol=1e-5
    )
    assert table != rows("track live.model c/a.flac")
    changes = [x for x, y in zip(table, [{}, *table], strict=False) if x["label"] != y.get("label")]
    assert rows("track live.model c/a.flac --lag 50 --changes") == changes


def test_symbol_files_go_through_training(run, rows):
    Path("s").mkdir()
    for path in Path("train").glob("*.flac"):
        run(f"quantize {path.as_posix()} -o s/{path.stem}.csv")
        shutil.copy(path.with_suffix(".TextGrid"), "s")
    run("train s -o s.model --only ah,n --states 4 --levels 16")
    run("quantize c/a.flac -o a.csv")
    table = rows("classify s.model a.csv --labels c/a.TextGrid --only ah,n")
    assert column(table, "label") == ["ah", "n"]
    assert len(rows("track s.model a.csv")) == len(rows("quantize c/a.flac"))
    assert rows("track one.model a.csv") == rows("track one.model c/a.flac")
    assert "symbols" in run("classify s.model c/a.flac", 1).stderr


def test_a_folder_per_class(run, rows):
    random = np.random.default_rng(0)
    for label, low in (("low", 0), ("high", 2)):
        Path("k", label).mkdir(parents=True)
        for number in range(3):
            np.savetxt(f"k/{label}/{number}.txt", random.integers(low, low + 3, 40), "%d")
    run("train k -o k.model")
    table = rows("classify k.model k")
    assert column(table, "label") == column(table, "reference") == ["high"] * 3 + ["low"] * 3


def test_odd_labels_under_an_ascii_locale(run, spawn):
    Path("map.txt").write_text("ah\t[ah]\nn\t=\nw\t$ʍ$\n", "utf-8")
    run(f"train c -o odd.model --label-map map.txt {WAVEFORM}")
    assert "[ah]" in run("inspect odd.model").stdout
    assert ",'=," in run("classify odd.model c/a.flac --label-map map.txt").stdout
    run("plot odd.model c/a.flac --label-map map.txt -o odd.svg")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    line = "align odd.model c/a.flac --phones '$ʍ$ [ah] =' --format table"
    out, err = spawn(line, env=ascii_only).communicate()
    assert [x.split()[3] for x in out.decode().splitlines()[1:]] == ["$ʍ$", "[ah]", "="], err


def test_a_stretch_needs_none_of_the_audio_long_after_it(run):
    samples, rate = phonclass.read_audio("c/a.flac")
    long = np.resize(samples, 90 * rate)
    (whole,) = phonclass.load("live.model").classify(long, rate, [(19.9, 20)])
    long[-1] = np.nan
    soundfile.write("long.wav", long, rate, "FLOAT")
    said = run("classify live.model long.wav --start 19.9 --end 20").stdout
    assert said.endswith(f"{whole.label},{whole.posterior:.6f}\n")
    run("plot live.model long.wav --start 19 --end 20 --segments -o long.png")
    assert "non-finite" in run("plot live.model long.wav -o long.png", 1).stderr


@pytest.mark.parametrize("line", ["track live.model", "quantize --model live.model"])
def test_jobs_change_no_row_of_a_long_recording(run, line):
    samples, rate = phonclass.read_audio("c/a.flac")
    soundfile.write("long.wav", np.resize(samples, 70 * rate), rate)
    one, three = (run(f"{line} long.wav --jobs {jobs}").stdout for jobs in (1, 3))
    assert one == three and one.count("\n") == 7001


@pytest.mark.parametrize("command", ["track", "classify", "plot -o x.png"])
def test_a_low_rate_is_warned_of_once_with_the_files_name(run, command):
    soundfile.write("low.wav", phonclass.read_audio("c/a.flac").samples[::2], 8000)
    said = run(f"{command} live.model low.wav").stderr
    assert said.count("too low") == said.count("low.wav: The audio has a rate of only 8000") == 1
