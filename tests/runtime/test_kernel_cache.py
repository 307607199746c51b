"""A copy of the package, with a kernel of its own that is quick to compile."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import phonclass

STEP = "from phonclass.runtime.compiling import inlined\n@inlined\ndef step():\n    return 1\n"
KERNEL = """from phonclass.hmm.step import step
from phonclass.runtime.compiling import kernel
@kernel
def answer():
    return step()
"""


@pytest.fixture
def package(tmp_path):
    source, unwanted = Path(phonclass.__file__).parent, shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(source, tmp_path / "phonclass", ignore=unwanted)
    (copy / "hmm/step.py").write_text(STEP)
    (copy / "hmm/answer.py").write_text(KERNEL)
    return copy


def answer(package, before=""):
    """What the kernel gives, and whether it had to be compiled."""
    code = f"{before}\nfrom phonclass.hmm.answer import answer\nprint(answer())"
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=package.parent, env=env, capture_output=True
    )
    return done.stdout.strip(), b"Compiling" in done.stderr


def test_a_change_to_an_inlined_step_is_noticed(package):
    assert [answer(package), answer(package)] == [(b"1", True), (b"1", False)]
    (package / "hmm/step.py").write_text(STEP.replace("1", "2"))
    assert answer(package) == (b"2", True)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_made_again(package, suffix):
    answer(package)
    (path,) = package.rglob(f"*.{suffix}")
    whole = path.read_bytes()
    for damaged in (b"", whole[:100] + bytes(200) + whole[300:]):
        path.write_bytes(damaged)
        assert answer(package) == (b"1", True)
    assert answer(package) == (b"1", False)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_only_costs_the_cache(package):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    assert answer(package, full) == (b"1", True)
