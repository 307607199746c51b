"""Every file in tests/cases gives the result that expected.json states."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from phonclass.errors import PhonclassError
from phonclass.io import audio_info, read_audio, read_labels

CASES = Path(__file__).parents[1] / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))

# The stated causes, in the wording of the messages.
CAUSES = {
    "labels/transcript.lab": "no times, so this is a transcript",
    "audio/truncated.wav": "truncated: the header promises 16000 frames, 8000 are present",
    "audio/nan.wav": "non-finite samples, the first at 0.25 s",
    "audio/headerless.raw": "no header, so the rate and encoding are unknown",
}

pytestmark = pytest.mark.filterwarnings("ignore::phonclass.errors.PhonclassWarning")


def cases(folder, key):
    return [name for name, case in EXPECTED.items() if name.startswith(folder) and key in case]


@pytest.mark.parametrize("name", cases("labels/", "expect"))
def test_labels(name):
    case = EXPECTED[name]
    arguments = {key: case[key] for key in ("tier", "sample_rate", "utterance") if key in case}
    intervals = read_labels(CASES / name, **arguments)
    assert [each.label for each in intervals] == [row[2] for row in case["expect"]]
    times = [row[:2] for row in case["expect"]]
    np.testing.assert_allclose([each[:2] for each in intervals], times, atol=1e-6)


@pytest.mark.parametrize("name", cases("audio/", "expect"))
def test_audio(name):
    expect = EXPECTED[name]["expect"]
    samples, rate = read_audio(CASES / name)
    assert (rate, samples.dtype, samples.ndim) == (expect["sample_rate"], np.float32, 1)
    assert len(samples) / rate == pytest.approx(expect["seconds"], abs=0.03)
    assert audio_info(CASES / name)[:2] == (rate, len(samples) / rate)
    if "equals" in expect:
        np.testing.assert_array_equal(samples, read_audio(CASES / expect["equals"]).samples)


@pytest.mark.parametrize("name", cases("", "error"))
def test_refusals_name_the_file_and_the_cause(name):
    read = read_audio if name.startswith("audio/") else read_labels
    cause = CAUSES.get(name, EXPECTED[name]["error"])
    with pytest.raises(PhonclassError, match=re.escape(cause)) as caught:
        read(CASES / name)
    assert Path(name).name in str(caught.value)
