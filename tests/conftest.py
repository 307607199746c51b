"""Models that many tests share. They are trained once, on the bundled corpora."""

import os
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

import pytest
from filelock import FileLock

import phonclass

CORPORA = Path(__file__).parents[1] / "corpora"
PROMPT = CORPORA / "prompts" / "test" / "vm-enter-num-to-call.flac"
needs_encoder = pytest.mark.skipif(
    not find_spec("transformers") and not os.environ.get("PHONCLASS_TEST_EXTRAS"),
    reason="needs the extra `pretrained`",
)


def write_dictionary(path, stress=None):
    """The words of the prompts as they are labelled. With a `stress`, in CMUdict's capitals."""
    entries = {}
    for grid in sorted(CORPORA.glob("prompts/*/*.TextGrid")):
        phones = phonclass.read_labels(grid)
        for start, end, word in phonclass.read_labels(grid, tier="words"):
            own = [x.label for x in phones if start <= (x.start + x.end) / 2 < end]
            own = [x.upper() + stress * (x[0] in "aeiou") for x in own] if stress else own
            entries[f"{word}\t{' '.join(own)}\n"] = None
    Path(path).write_text("".join(entries))


def trained(factory, name, corpus, **options):
    """Once for the whole run, also where its tests are spread over several processes."""
    base = factory.getbasetemp()
    path = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"{name}.model"
    with FileLock(f"{path}.lock"), warnings.catch_warnings(action="ignore"):
        if not path.exists():
            phonclass.train(CORPORA / corpus / "train", **options).save(path)
    return path


@pytest.fixture(scope="session")
def one_path(tmp_path_factory):
    """The paper's model: [ah] and [n] by the waveform."""
    options = {"quantizer": "waveform", "only": ["ah", "n"], "states": {"ah": 12, "n": 17}}
    return trained(tmp_path_factory, "one", "one", **options)


@pytest.fixture(scope="session")
def prompts_path(tmp_path_factory):
    """A spectral model of English, with default settings."""
    return trained(tmp_path_factory, "prompts", "prompts")


@pytest.fixture(scope="session")
def live_path(tmp_path_factory):
    """A small spectral model of [w], [ah] and [n] with a look-ahead of 30 ms."""
    return trained(tmp_path_factory, "live", "one", lookahead=0.03)


@pytest.fixture(scope="session")
def one_model(one_path):
    return phonclass.load(one_path)


@pytest.fixture(scope="session")
def prompts_model(prompts_path):
    return phonclass.load(prompts_path)


def pytest_runtest_setup(item):
    if sys.platform == "win32" and item.get_closest_marker("posix"):
        pytest.skip("needs POSIX signals, links, pipes or shell")
