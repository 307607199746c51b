"""What programs pass by mistake gets the right result or a PhonclassError."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import phonclass
from phonclass import PhonclassError, read_audio
from tests.conftest import CORPORA, PROMPT

SAMPLES, RATE = read_audio(PROMPT)
PCM = np.rint(SAMPLES * 2**15).astype(np.int16)


@pytest.mark.parametrize(
    "samples",
    [PCM.astype(np.int32), PCM.astype(np.int32) << 16, memoryview(PCM), PCM.tolist()],
    ids=["16 bits in 32", "32 bits", "a view", "a list"],
)
def test_integers_are_scaled_by_what_they_hold(prompts_model, samples):
    expected = prompts_model.track(PCM, RATE).posteriors
    assert_array_equal(prompts_model.track(samples, np.int16(RATE)).posteriors, expected)
    blocks = (samples[at : at + 160] for at in range(0, len(PCM), 160))
    parts = list(prompts_model.stream(np.int16(RATE)).run(blocks))
    assert_array_equal(phonclass.Posteriors.join(parts).posteriors, expected)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_are_not_taken_for_samples(prompts_model, kind):
    for call in (lambda x: prompts_model.segment(x, RATE), prompts_model.stream(RATE).push):
        with pytest.raises(PhonclassError, match="frombuffer"):
            call(kind(PCM.tobytes()))


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.classify(SAMPLES, RATE, (1, 2)),
        lambda model: model.classify(SAMPLES, RATE, [(0.1,)]),
        lambda model: model.classify(SAMPLES, RATE, [("a", "b")]),
        lambda model: model.classify(SAMPLES, RATE, 5),
        lambda model: model.classify(SAMPLES, RATE, stop_at="high"),
        lambda model: model.classify(SAMPLES, RATE, priors=[[1], [1, 2]]),
        lambda model: model.classify(SAMPLES, RATE, priors=["a", "b"]),
        lambda model: model.align(SAMPLES, RATE, None),
        lambda model: model.align(SAMPLES, RATE, [1, 2]),
        lambda model: model.align(SAMPLES, RATE, [["ah"], "n"]),
        lambda model: model.segment([[0.1, 0.2], [0.3]], RATE),
        lambda model: model.segment(None, RATE),
        lambda model: model.segment(SAMPLES, "16000"),
        lambda model: model.track(SAMPLES, RATE, lag="30"),
        lambda model: model.track(SAMPLES, RATE, mode=["fixed"]),
        lambda model: model.stream("16000"),
        lambda model: phonclass.plot(model, SAMPLES, RATE, intervals=(1, 2)),
        lambda model: phonclass.plot(model, SAMPLES, RATE, start="1"),
        lambda model: phonclass.Tracker(model.bank).update([[0], [1, 2]]),
        lambda model: phonclass.PhoneClassifier().fit([SAMPLES] * 2, [["a"], ["b", "c"]]),
        lambda model: phonclass.train(CORPORA / "one", iterations="many"),
        lambda model: phonclass.read_audio(PROMPT, channel="left"),
    ],
)
def test_a_wrong_argument_is_a_phonclass_error(one_model, call):
    with pytest.raises(PhonclassError):
        call(one_model)
