import numpy as np
import pytest
import soxr
from numpy.testing import assert_array_equal

from phonclass import PhonclassError, WaveformQuantizer, read_audio
from tests.conftest import PROMPT


@pytest.mark.parametrize(
    ("subsample", "levels", "window"), [(5, 16, 0.1), (3, 5, 0.0021), (1, 2, 1e-4)]
)
def test_equals_the_definition(subsample, levels, window):
    samples, rate = read_audio(PROMPT)
    kept = soxr.resample(samples, rate, 10_000)[::subsample][:3000]
    steps = round(window * 10_000 / subsample)
    peaks = [abs(kept[max(at - steps + 1, 0) : at + 1]).max() or 1 for at in range(len(kept))]
    expected = np.digitize(kept / np.float32(peaks), np.linspace(-1, 1, levels + 1)[1:-1])
    found = WaveformQuantizer(10_000, subsample, levels, window).quantize(samples, rate)
    assert_array_equal(found.symbols[:3000], expected)
    assert found.times[2] == pytest.approx(2 * subsample / 10_000)
    assert found.duration == len(samples) / rate


def test_ignores_the_gain_and_takes_integers():
    samples, rate = read_audio(PROMPT)
    quantizer = WaveformQuantizer()
    expected = quantizer.quantize(samples, rate).symbols
    assert_array_equal(quantizer.quantize(samples / 64, rate).symbols, expected)
    assert_array_equal(quantizer.quantize((samples * 2**15).astype("i2"), rate).symbols, expected)


@pytest.mark.parametrize("samples", [[], [0, np.nan], np.zeros((9, 2)), ["a"]])
def test_bad_samples_are_refused(samples):
    with pytest.raises(PhonclassError):
        WaveformQuantizer().quantize(samples, 10_000)
