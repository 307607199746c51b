"""Signals, pipes and full disks, which need real processes."""

import os
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

import phonclass

# From the first result on, no file may grow past 100 bytes.
FULL_DISK = """
import resource
from phonclass.io.output import atomic
usual = atomic._open
atomic._open = lambda *given: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)) or usual(*given)
"""
pytestmark = pytest.mark.posix
TRAIN = "train c --quantizer waveform --states 2 --iterations 2 -o one.model"


@pytest.mark.parametrize(
    ("line", "number", "code"),
    [
        ("quantize -", signal.SIGINT, 130),
        ("quantize -", 9, -9),
        ("track one.model -", signal.SIGTERM, 143),
        ("segment one.model -", signal.SIGINT, 130),
    ],
)
def test_a_signal_leaves_the_earlier_output_whole(spawn, contents, wav, line, number, code):
    Path("out.csv").write_text("earlier")
    before = contents()
    process = spawn(f"{line} --rate 16000 -o out.csv -q")
    # More than a pipe holds, so the command is at work when this returns.
    process.stdin.write(wav[44:] * 10)
    process.stdin.flush()
    process.send_signal(number)
    assert process.wait(30) == code
    assert process.stderr.read() == b""
    after = contents()
    if number == 9:
        after = {name: data for name, data in after.items() if not name.startswith(".")}
    assert after == before


def test_ctrl_c_in_training_keeps_the_earlier_model(spawn, contents):
    before = contents()
    interrupt = (
        "import os, phonclass.training.trainer as t; fit = t.fit\n"
        "t.fit = lambda *a, **k: (setattr(t, 'fit', fit), os.kill(os.getpid(), 2), fit(*a, **k))[2]"
    )
    process = spawn(f"{TRAIN} -q -j 1", interrupt)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert contents() == before


@pytest.mark.parametrize("line", [TRAIN, "classify live.model c -o out/"])
def test_a_full_disk_damages_nothing(run, spawn, contents, line):
    run(line)
    before = contents()
    process = spawn(line, FULL_DISK, {"PYTHONDONTWRITEBYTECODE": "1"})
    assert b"cannot be written" in process.communicate()[1]
    assert process.returncode == 1
    assert contents() == before


def test_damage_late_in_a_recording_leaves_no_file(run, wav, contents):
    Path("cut.wav").write_bytes(wav[:-5000])
    before = contents()
    for command in ("track", "segment"):
        assert "truncated" in run(f"{command} one.model cut.wav -o out.csv", 1).stderr
    assert contents() == before


@pytest.mark.parametrize("line", ["quantize c/a.flac", "classify one.model c"])
def test_a_closed_pipe_is_quiet(spawn, line):
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn(f"{line} -q", stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 141)


def test_closed_standard_streams(spawn):
    process = spawn("quantize -", preexec_fn=lambda: os.closerange(0, 2))
    assert process.communicate()[1].startswith(b"Error: standard input: empty file")


def test_live_rows_come_before_the_pipe_ends_and_ctrl_c_ends_it(run, spawn, until, wav):
    process, lines = spawn("track live.model - --rate 16000 -q"), []
    reader = threading.Thread(target=lambda: [lines.append(x) for x in process.stdout])
    reader.start()
    raw, size = wav[44:], 320  # 10 ms
    for end in range(size, len(raw), size):
        process.stdin.write(raw[end - size : end])
        process.stdin.flush()
        # A row lies every 10 ms, so this one is the newest that is 60 ms old.
        due = end / 32000 - 0.06 - 0.01
        if due > 0.02:
            until(lambda due=due: len(lines) > 1 and float(lines[-1].split(b",")[0]) > due)
    stream = phonclass.load("live.model").stream(16000)
    known = len(stream.push(np.frombuffer(raw[:end], "<i2") / 2**15))
    until(lambda: len(lines) == 1 + known)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    reader.join()
    assert process.stderr.read() == b""
    whole = run("track live.model - --rate 16000", input=raw[:end]).stdout.splitlines()
    assert len(lines) > 1 + known
    assert [x.decode().split(",")[:2] for x in lines] == [x.split(",")[:2] for x in whole]


def test_an_installation_with_nowhere_to_cache(run, spawn):
    shutil.copytree(
        Path(phonclass.__file__).parent,
        "site/phonclass",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    # A file in a folder's place stops even the superuser, as permissions would not.
    for folder in list(Path("site").glob("**/")):
        (folder / "__pycache__").touch()
    closed = str(Path("site/__pycache__/x").absolute())
    env = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), closed)
    line = "train c/a.flac -o x.model"
    out, err = spawn(line, "import sys; sys.path.insert(0, 'site')", env).communicate()
    assert out.decode() == run(line).stdout
    assert b"Compiling" in err
    assert not list(Path().rglob("*.nbi"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_middle_of_a_fork_is_heeded(spawn, number):
    hook = f"import os; os.register_at_fork(after_in_parent=lambda: os.kill(os.getpid(), {number}))"
    process = spawn("inspect c train --jobs 2", hook)
    assert process.communicate(timeout=60) == (b"", b"")
    assert process.returncode == 128 + number
