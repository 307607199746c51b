"""The first tests need no torch. The others need the extra `pretrained`, and the real encoder."""

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import phonclass
from phonclass import PhonclassError, read_audio, read_labels
from phonclass.quantizers.encoder_frames import Windowed
from phonclass.quantizers.encoders import weights
from phonclass.runtime.threads import limit_jobs
from tests.conftest import CORPORA, PROMPT, needs_encoder

ENCODER = "openai/whisper-base"
ONE = CORPORA / "one" / "test" / "digits-1_1.flac"
pytestmark = pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(weights, "find_spec", lambda name: None)
    with pytest.raises(PhonclassError, match=r'pip install ".\[pretrained\]"'):
        phonclass.train(CORPORA / "one" / "train", quantizer="pretrained")


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("seconds", [0.01, 14, 18.01, 61.3])
def test_windows_leave_no_seam_and_drop_their_edges(seconds, jobs):
    def encode(samples):
        frames = samples[::320, None].copy()
        lengths.append(len(samples))
        if samples[0] > 0:
            frames[:10] = -1e6
        if samples[-1] < ramp[-1]:
            frames[-10:] = -1e6
        return frames

    ramp, lengths = np.arange(int(16_000 * seconds), dtype=np.float32), []
    stage = Windowed(SimpleNamespace(hop=320, window=700, overlap=100), encode, 1)
    with limit_jobs(jobs):
        rows = np.concatenate([*map(stage.push, np.array_split(ramp, 7)), stage.flush()])
    assert_allclose(rows[:, 0], ramp[::320].repeat(2), rtol=1e-6)
    assert max(lengths) <= 18 * 16_000


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    path = tmp_path_factory.mktemp("pretrained") / "real.model"
    phonclass.train(CORPORA / "prompts" / "train", quantizer="pretrained", encoder=ENCODER).save(
        path
    )
    return path


@needs_encoder
def test_beats_the_spectral_quantizer_offline(real, prompts_model, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    model, test = phonclass.load(real), CORPORA / "prompts" / "test"
    name, revision, _ = model.quantizer.front.identity
    assert (name, len(revision)) == (ENCODER, 40)
    assert model.quantizer.front.encoder().depth == max(model.quantizer.front.layers) > 2
    ours, spectral = (phonclass.evaluate(each, test) for each in (model, prompts_model))
    assert ours.accuracy > spectral.accuracy + 0.04
    assert ours.phone_error_rate < spectral.phone_error_rate - 0.04
    assert ours.boundaries.within_ms[20] > 0.85


@needs_encoder
def test_a_long_recording_is_as_well_classified_as_its_parts(real):
    model, audio, intervals, apart = phonclass.load(real), [], [], []
    for path in sorted((CORPORA / "prompts" / "test").glob("*.flac")):
        labels, offset = (
            phonclass.read_labels(path.with_suffix(".TextGrid")),
            sum(map(len, audio)) / 16e3,
        )
        audio.append(read_audio(path).samples)
        apart += model.classify(audio[-1], 16_000, labels)
        intervals += [(start + offset, end + offset, label) for start, end, label in labels]
    joined = model.classify(np.concatenate(audio), 16_000, intervals)
    whole, parts = (np.mean([x.label == x.reference for x in each]) for each in (joined, apart))
    assert whole > parts - 0.04


@needs_encoder
def test_jobs_change_no_symbol_and_leave_torchs_threads_alone(real):
    import torch

    torch.set_num_threads(3)
    model, samples, found = phonclass.load(real), np.tile(read_audio(PROMPT).samples, 16), []
    for jobs in (1, 2):
        with limit_jobs(jobs):
            found.append(model.quantize(samples, 16_000).symbols)
    assert_array_equal(*found)
    assert torch.get_num_threads() == 3


@needs_encoder
def test_a_file_can_be_tracked_but_not_a_live_stream(real):
    model = phonclass.load(real)
    assert len(model.track(*read_audio(PROMPT))) == 202
    with pytest.raises(PhonclassError, match=r"not causal.*--quantizer spectral"):
        model.stream(16_000)


@needs_encoder
def test_a_pretrained_model_can_be_updated(real):
    model, test = phonclass.load(real), CORPORA / "prompts" / "test"
    updated = phonclass.train(CORPORA / "one" / "train", start=model, label_map={"w": "ʋ"})
    assert (
        "ʋ" in updated.classify(*read_audio(ONE), read_labels(ONE.with_suffix(".TextGrid"))).labels
    )
    assert (
        phonclass.evaluate(updated, test).accuracy > phonclass.evaluate(model, test).accuracy - 0.06
    )


@needs_encoder
def test_whisper_equals_that_of_transformers(monkeypatch):
    import torch
    import transformers

    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", bool, raising=False)
    ours, samples = weights.open_encoder(ENCODER, "cpu", 4)[0], read_audio(PROMPT).samples
    samples = np.resize(samples, 30 * 16_000)
    # Its frames are centred 10 ms later, and its gain is its own.
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(ENCODER)
    features = extractor(np.roll(samples, -160), sampling_rate=16_000, return_tensors="pt")
    own, theirs = ours.features(samples)[:, 3:-3], features.input_features[0, :, 3:-3]
    assert (own - own.mean() - theirs + theirs.mean()).abs().max() < 0.01
    whole = transformers.WhisperModel.from_pretrained(ENCODER).encoder
    with torch.inference_mode():
        states = whole(features.input_features, output_hidden_states=True).hidden_states
        found = ours.encode(features.input_features[0])
    assert_allclose(found, torch.cat(states[1:5]), atol=0.01, rtol=1e-3)


@needs_encoder
@pytest.mark.parametrize("frame", [50, 777])
def test_a_click_shows_in_the_steps_of_its_own_time(frame):
    encoder = weights.open_encoder(ENCODER, "cpu", 1)[0]
    quiet = 1e-3 * np.random.default_rng(0).standard_normal(20 * 16_000, np.float32)
    clicked = quiet.copy()
    clicked[320 * frame + 160] = 0.5

    def rows(samples):
        stage = Windowed(encoder, lambda some: encoder(some)[0], encoder.width)
        return np.concatenate([stage.push(samples), stage.flush()])

    change = (
        np.linalg.norm(rows(clicked) - rows(quiet), axis=1)[2 * frame - 10 : 2 * frame + 12] ** 2
    )
    assert np.average(np.arange(-10, 12), weights=change) == pytest.approx(0.5, abs=0.7)


def tiny_encoder(folder, family, seed=0, **more):
    import torch
    import transformers

    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        family, num_hidden_layers=3, conv_dim=[8] * 7, **sizes, **more
    )
    torch.manual_seed(seed)
    (model := transformers.AutoModel.from_config(config).eval()).save_pretrained(folder)
    return model


@needs_encoder
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("norm", ["group", "layer"])
@pytest.mark.parametrize("family", ["wav2vec2", "hubert", "wavlm"])
def test_layers_equal_those_of_transformers(tmp_path, monkeypatch, family, norm, device):
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", bool, raising=False)
    model = tiny_encoder(tmp_path, family, feat_extract_norm=norm, conv_bias=norm == "layer")
    samples = np.resize(read_audio(PROMPT).samples, 80_000)
    padded = np.pad((samples - samples.mean()) / samples.std(), 40)
    with torch.inference_mode():
        states = model(torch.from_numpy(padded)[None], output_hidden_states=True).hidden_states
    found = weights.open_encoder(str(tmp_path), device, depth=2)[0](samples)
    assert abs(found - torch.cat(states[1:3]).numpy()).max() < (1e-3 if device == "cpu" else 0.05)


@needs_encoder
def test_cross_validation_encodes_no_audio_twice(tmp_path, monkeypatch):
    tiny_encoder(tmp_path, "hubert")
    from phonclass.quantizers.encoders.wav2vec2 import Wav2Vec2

    calls, original = [], Wav2Vec2.__call__
    monkeypatch.setattr(
        Wav2Vec2, "__call__", lambda *x: calls.append(x[1].tobytes()) or original(*x)
    )
    phonclass.cross_validate(CORPORA / "one", 2, quantizer="pretrained", encoder=str(tmp_path))
    sounds = [each for each in calls if any(each)]
    assert len(set(sounds)) == len(sounds) > 22


@needs_encoder
def test_one_long_recording_gives_the_same_model_with_any_jobs(tmp_path):
    tiny_encoder(folder := tmp_path / "encoder", "hubert")
    samples, labels = read_audio(PROMPT).samples, read_labels(PROMPT.with_suffix(".TextGrid"))
    soundfile.write(path := tmp_path / "long.wav", np.tile(samples, 25), 16_000)
    shifts = np.arange(25) * len(samples) / 16_000
    rows = (f"{a + x:f}\t{b + x:f}\t{label}\n" for x in shifts for a, b, label in labels)
    path.with_suffix(".txt").write_text("".join(rows))
    for jobs in (1, 3):
        model = phonclass.train(path, quantizer="pretrained", encoder=str(folder), jobs=jobs)
        model.save(tmp_path / f"{jobs}.model")
    assert (tmp_path / "1.model").read_bytes() == (tmp_path / "3.model").read_bytes()


@needs_encoder
def test_weights_may_move_but_not_change(tmp_path):
    folder, path, audio = tmp_path / "encoder", tmp_path / "my.model", read_audio(PROMPT)
    tiny_encoder(folder, "wavlm")
    model = phonclass.train(CORPORA / "one" / "train", quantizer="pretrained", encoder=str(folder))
    model.save(path)
    moved = phonclass.load(path, encoder=str(folder.rename(tmp_path / "moved")))
    assert_array_equal(moved.quantize(*audio).symbols, model.quantize(*audio).symbols)
    tiny_encoder(folder, "wavlm", seed=1)
    with pytest.raises(PhonclassError, match="not those that the model was trained on"):
        phonclass.load(path).quantize(*audio)


@needs_encoder
def test_pickled_weights_other_models_and_absent_devices_are_refused(tmp_path):
    tiny_encoder(tmp_path, "hubert")
    with pytest.raises(PhonclassError, match="cannot use the device"):
        weights.open_encoder(str(tmp_path), "cuda:99")
    with pytest.raises(PhonclassError, match="no layer 4"):
        weights.open_encoder(str(tmp_path), "cpu", depth=4)
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(PhonclassError, match="not a Whisper, wav2vec"):
        weights.open_encoder(str(tmp_path), "cpu")
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(PhonclassError, match=r"safetensors(?s:.*)save_pretrained"):
        weights.open_encoder(str(tmp_path), "cpu")


@needs_encoder
def test_opening_an_encoder_leaves_the_logging_of_transformers_alone(tmp_path):
    from transformers import logging

    tiny_encoder(tmp_path, "hubert")
    logging.set_verbosity_warning(), logging.enable_progress_bar()
    weights.open_encoder(str(tmp_path), "cpu", depth=1)
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == (logging.WARNING, True)
