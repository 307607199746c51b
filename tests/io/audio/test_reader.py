import io
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from phonclass.errors import PhonclassError, PhonclassWarning
from phonclass.io import audio_info, open_audio, read_audio

TONE = (0.5 * np.sin(np.arange(16000) * 0.1)).astype(np.float32)


@pytest.fixture
def pipe_in(monkeypatch):
    return lambda stream: monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stream))


@pytest.fixture
def reference(cases):
    return read_audio(cases / "audio/pcm16.wav").samples


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        *(("WAV", x) for x in ("PCM_U8", "PCM_24", "PCM_32", "DOUBLE", "ALAW", "MS_ADPCM")),
        *((x, "PCM_16") for x in ("RF64", "W64", "AIFF", "CAF", "AU", "NIST", "FLAC")),
    ],
)
def test_sample_formats_from_a_file_and_a_pipe(tmp_path, pipe_in, format, subtype):
    path = tmp_path / "sound.wav"
    soundfile.write(path, np.stack([TONE, TONE / 2], 1), 16000, subtype, format=format)
    expected = soundfile.read(path, dtype="float32")[0]
    np.testing.assert_array_equal(read_audio(path, channel=2).samples, expected[:, 1])
    pipe_in(io.BytesIO(path.read_bytes()))
    np.testing.assert_allclose(read_audio("-").samples, expected.mean(1), atol=1e-7)


@pytest.mark.parametrize(
    "format", ["AIFF", "AU", "NIST", "FLAC", "RF64", "W64", "CAF", "OGG", "MP3"]
)
def test_a_truncated_file_is_refused(tmp_path, format):
    path = tmp_path / "sound"
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 80000)
    soundfile.write(path, noise, 16000, format=format)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(PhonclassError, match="truncated"):
        read_audio(path)


@pytest.mark.parametrize("name", ["stream_zero", "stream_36_zero", "stream_ffmpeg", "pcm24"])
def test_standard_input(cases, pipe_in, reference, name):
    pipe_in(io.BytesIO((cases / f"audio/{name}.wav").read_bytes()))
    np.testing.assert_array_equal(read_audio("-").samples, reference)


def test_a_pipe_that_ends_early_warns(cases, pipe_in):
    pipe_in(io.BytesIO((cases / "audio/truncated.wav").read_bytes()))
    with pytest.warns(PhonclassWarning, match="promises 16000 frames, 8000"):
        assert len(read_audio("-").samples) == 8000


@pytest.mark.parametrize("wav", [True, False])
@pytest.mark.posix
def test_a_live_pipe_gives_what_has_arrived(cases, pipe_in, wav):
    header = (cases / "audio/stream_zero.wav").read_bytes()[:44] if wav else b""
    data = np.arange(40, dtype="<i2").tobytes()
    reading, writing = os.pipe()
    # To wait for more than was sent then fails, where it would hang.
    os.set_blocking(reading, False)
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb", buffering=0) as sink:
        pipe_in(source)
        sink.write(header + data[:41])
        with open_audio("-", rate=16000) as audio:
            blocks, got = audio.blocks(), []
            while len(got) < 20:
                got.extend(next(blocks) * 32768)
            sink.write(data[41:])
            assert [*got, *next(blocks) * 32768] == list(range(40))


def test_metadata_is_not_sound_but_sound_past_a_stale_size_is(cases, write, pipe_in, reference):
    data = (cases / "audio/pcm16.wav").read_bytes()
    tagged = data + b"LIST\x0c\0\0\0INFOISFT\0\0\0\0"
    stale = data[:40] + (1000).to_bytes(4, "little") + data[44:]
    for content in (tagged, stale):
        np.testing.assert_array_equal(read_audio(write("a.wav", content)).samples, reference)
        pipe_in(io.BytesIO(content))
        np.testing.assert_array_equal(read_audio("-").samples, reference)


def test_a_rate_is_for_raw_audio_only(cases, write, reference):
    raw = read_audio(cases / "audio/headerless.raw", rate=16000)
    np.testing.assert_array_equal(raw.samples, reference)
    assert read_audio(cases / "audio/rate8000.wav", rate=16000).rate == 8000
    # These samples start as an MP3 frame does.
    assert audio_info(write("a.bin", b"\xff\xfb" * 800), rate=8000) == (8000, 0.1, 1)


def test_opposite_channels_do_not_cancel(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.stack([TONE, -TONE], 1), 16000, "FLOAT")
    with pytest.warns(PhonclassWarning, match="opposite phase"):
        np.testing.assert_array_equal(read_audio(tmp_path / "a.wav").samples, TONE)


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3"])
def test_long_files_come_in_blocks(tmp_path, suffix):
    path = tmp_path / f"long.{suffix}"
    soundfile.write(path, np.tile(TONE, 25), 8000)
    with open_audio(path) as audio:
        blocks = list(audio.blocks())
    assert [round(len(block) / 8000) for block in blocks] == [20, 20, 10]
    np.testing.assert_allclose(np.concatenate(blocks), soundfile.read(path)[0], atol=1e-3)


def test_bad_arguments_and_files(cases, write, tmp_path):
    with pytest.raises(PhonclassError, match="no channel 3"):
        read_audio(cases / "audio/stereo.wav", channel=3)
    with pytest.raises(PhonclassError, match="cannot be read"):
        read_audio(tmp_path / "missing.wav")
    with pytest.raises(PhonclassError, match="not audio"):
        read_audio(write("notes.wav", "These are only some notes."))


def test_importing_loads_no_decoder():
    heavy = "{'av', 'parselmouth', 'bs4', 'rich', 'soundfile'}"
    code = f"import sys, phonclass.io; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
