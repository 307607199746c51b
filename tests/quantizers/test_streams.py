"""What every causal quantizer promises."""

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import phonclass
from phonclass import PhonclassError, Posteriors, read_audio
from tests.conftest import PROMPT

SAMPLES, RATE = read_audio(PROMPT)


@pytest.fixture(scope="module", params=["one_path", "live_path", "prompts_path"])
def model(request):
    return phonclass.load(request.getfixturevalue(request.param))


@settings(derandomize=True, max_examples=15, deadline=None)
@given(
    cuts=st.lists(st.integers(0, 3000), max_size=40).map(np.cumsum),
    rate=st.sampled_from([16_000, 44_100]),
    lag=st.sampled_from([0, 0.04]),
)
def test_any_blocks_give_the_whole_files_results(model, cuts, rate, lag):
    samples = soxr.resample(SAMPLES, RATE, rate)
    blocks = np.split(samples, cuts.astype(int))
    symbols = np.concatenate(list(model.quantizer.stream(rate).run(blocks)))
    assert_array_equal(symbols, model.quantize(samples, rate).symbols)
    streamed = Posteriors.join(list(model.stream(rate, lag=lag).run(blocks)))
    whole = model.track(samples, rate, lag=lag)
    assert_array_equal(streamed.times, whole.times)
    assert_allclose(streamed.posteriors, whole.posteriors, atol=1e-12)


def test_no_step_depends_on_audio_past_the_lookahead(model):
    quantizer = model.quantizer
    samples = soxr.resample(SAMPLES, RATE, quantizer.rate)
    changed = samples.copy()
    changed[quantizer.rate :] = np.random.default_rng(0).normal(size=len(samples) - quantizer.rate)
    before, after = (quantizer.quantize(each, quantizer.rate) for each in (samples, changed))
    first = before.times[np.flatnonzero(before.symbols != after.symbols)[0]]
    assert 1 <= first + quantizer.lookahead + 1e-9 < 1.03
    assert quantizer.lookahead <= 0.12


def test_a_row_comes_within_its_lookahead(live_path):
    stream = phonclass.load(live_path).stream(RATE)
    delays = [
        end / RATE - time
        for end in range(16, RATE, 16)
        for time in stream.push(SAMPLES[end - 16 : end]).times
    ]
    assert len(delays) > 90
    assert max(delays) == pytest.approx(0.03)


def test_a_flushed_stream_takes_no_more(model):
    stream = model.stream(RATE)
    stream.flush()
    with pytest.raises(PhonclassError, match="flushed"):
        stream.push(SAMPLES)
