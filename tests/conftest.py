"""Models that many tests share. They are trained once, on the bundled corpora."""

import warnings
from pathlib import Path

import pytest

import phonclass

CORPORA = Path(__file__).parents[1] / "corpora"
PROMPT = CORPORA / "prompts" / "test" / "vm-enter-num-to-call.flac"


def trained(folder, corpus, **options):
    with warnings.catch_warnings(action="ignore", category=phonclass.PhonclassWarning):
        phonclass.train(CORPORA / corpus / "train", **options).save(path := folder / "test.model")
    return path


@pytest.fixture(scope="session")
def one_path(tmp_path_factory):
    """The paper's model: [ah] and [n] by the waveform."""
    options = {"quantizer": "waveform", "only": ["ah", "n"], "states": {"ah": 12, "n": 17}}
    return trained(tmp_path_factory.mktemp("one"), "one", **options)


@pytest.fixture(scope="session")
def prompts_path(tmp_path_factory):
    """A spectral model of English, with default settings."""
    return trained(tmp_path_factory.mktemp("prompts"), "prompts")


@pytest.fixture(scope="session")
def live_path(tmp_path_factory):
    """A small spectral model of [w], [ah] and [n] with a look-ahead of 30 ms."""
    return trained(tmp_path_factory.mktemp("live"), "one", lookahead=0.03)


@pytest.fixture(scope="session")
def one_model(one_path):
    return phonclass.load(one_path)


@pytest.fixture(scope="session")
def prompts_model(prompts_path):
    return phonclass.load(prompts_path)
