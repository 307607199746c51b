import csv
import io
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from phonclass.cli import app

ONE = Path(__file__).parents[2] / "corpora" / "one"


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch, one_path, live_path):
    """The working folder: `one.model`, `live.model`, and `c/` with recordings a, b and c."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(one_path, "one.model")
    shutil.copy(live_path, "live.model")
    shutil.copytree(ONE / "train", "train")
    Path("c").mkdir()
    for new, old in {"a": "digits-1_1", "b": "vm-onefor_1", "c": "vm-toreply_1"}.items():
        for suffix in (".flac", ".TextGrid"):
            shutil.copy(ONE / "test" / (old + suffix), f"c/{new}{suffix}")


@pytest.fixture
def run():
    """Run a command line in this process. An exception that it lets out fails the test."""

    def run(line, code=0, input=None):
        result = CliRunner().invoke(app, shlex.split(line), input=input, catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        result.stderr_bytes = result.stderr_bytes.replace(os.sep.encode(), b"/")
        return result

    return run


@pytest.fixture
def rows(run):
    return lambda line, **more: list(csv.DictReader(io.StringIO(run(line, **more).stdout)))


@pytest.fixture
def spawn():
    """Start a command line in a process of its own, after the Python code `before`."""
    started = []

    def spawn(line, before="", env=None, **more):
        # Under nohup, or in the background of a script, Ctrl-C would be ignored.
        restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
        code = f"{restore}\n{before}\nfrom phonclass.cli import main\nmain()"
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        # Buffered, as it is for users.
        variables = os.environ | {"PYTHONUNBUFFERED": ""} | (env or {})
        command = [sys.executable, "-c", code, *shlex.split(line)]
        started.append(subprocess.Popen(command, env=variables, **pipes | more))
        return started[-1]

    yield spawn
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def until():
    def until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)

    return until


@pytest.fixture
def contents():
    """Every file under a folder, hidden ones too, but for a batch's journal."""
    return lambda folder=".": {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file() and path.name != ".phonclass-done"
    }


@pytest.fixture
def wav(desk):
    """Recording a as 16-bit WAV at 16 kHz. Its header is 44 bytes long."""
    import soundfile

    soundfile.write(
        buffer := io.BytesIO(), *soundfile.read("c/a.flac", dtype="int16"), format="WAV"
    )
    return buffer.getvalue()
