"""`train --from`. The new voice is the bundled one, played a third too slowly."""

from pathlib import Path

import pytest
import soundfile
import soxr

import phonclass
from phonclass import PhonclassError, read_audio, read_labels
from tests.conftest import CORPORA, PROMPT

FIXTURES = Path(__file__).parents[1] / "fixtures"
SLOWER = 1.5
pytestmark = pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")


def slowed(paths, folder):
    """It has a phone of its own in place of [s]."""
    folder.mkdir()
    for path in paths:
        samples = soxr.resample(read_audio(path).samples, 1, SLOWER)
        soundfile.write(folder / path.name, samples, 16_000)
        rows = read_labels(path.with_suffix(".TextGrid"))
        lines = (f"{a * SLOWER:f}\t{b * SLOWER:f}\t{'ʂ' if x == 's' else x}\n" for a, b, x in rows)
        (folder / path.name).with_suffix(".txt").write_text("".join(lines), encoding="utf-8")
    return folder


def test_an_update_learns_a_voice_and_a_phone_and_keeps_the_old(prompts_model, tmp_path):
    old_voice = CORPORA / "prompts" / "test"
    new = slowed(sorted(CORPORA.glob("prompts/train/*.flac"))[::3], tmp_path / "train")
    new_voice = slowed(sorted(old_voice.glob("*.flac")), tmp_path / "test")
    phonclass.train(new, start=prompts_model).save(tmp_path / "new.model")
    model = phonclass.load(tmp_path / "new.model")
    (was_old, was_new), (now_old, now_new) = (
        [phonclass.evaluate(each, voice) for voice in (old_voice, new_voice)]
        for each in (prompts_model, model)
    )
    assert now_new.accuracy > was_new.accuracy + 0.2 and now_new.calibration_error < 0.12
    assert now_old.accuracy > was_old.accuracy - 0.06
    assert set(model.phones) == {*prompts_model.phones, "ʂ"}
    assert next(x.recall for x in now_new.phones if x.phone == "ʂ") > 0.6
    assert model.record.recordings == prompts_model.record.recordings + len([*new.glob("*.txt")])
    truth = read_labels(PROMPT.with_suffix(".TextGrid"))
    found = model.align(*read_audio(PROMPT), [each.label for each in truth])
    assert sum(abs(a.start - b.start) < 0.03 for a, b in zip(truth, found, strict=True)) > 20


def test_an_update_can_be_updated_from_transcripts(live_path):
    words = {"labels": CORPORA / "transcripts", "dictionary": CORPORA / "english.dict"}
    once = phonclass.train(CORPORA / "one" / "test", start=phonclass.load(live_path))
    twice = phonclass.train(sorted(CORPORA.glob("prompts/test/*.flac"))[:6], start=once, **words)
    assert len(twice.phones) > 15 and twice.record.transcribed == 6
    assert twice.quantizer.lookahead == once.quantizer.lookahead == 0.03


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("spectral-1", {}, "before version 0.2.0.*old and the new recordings together"),
        ("waveform-1", {}, "waveform model cannot be updated"),
        ("spectral-3", {"states": 5}, "leave out --states"),
    ],
)
def test_what_cannot_be_updated_says_why(name, options, cause):
    model = phonclass.load(FIXTURES / f"{name}.model")
    with pytest.raises(PhonclassError, match=cause):
        phonclass.train(CORPORA / "one" / "test", start=model, **options)
