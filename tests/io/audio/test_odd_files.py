import struct

import numpy as np
import pytest
import soundfile

from phonclass import PhonclassError, read_audio

TONE = np.rint(2**22 * np.sin(np.arange(16_000) * 2 * np.pi * 440 / 16_000)).astype("<i4")


@pytest.mark.parametrize(
    "stored", [TONE, TONE & 0xFFFFFF, TONE << 8], ids=["signed", "low", "high"]
)
def test_24_bits_in_32(write, stored):
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, 16_000, 64_000, 4, 24)
    path = write("x.wav", b"RIFF\0\0\0\0WAVE" + form + b"data\0\xfa\0\0" + stored.tobytes())
    np.testing.assert_array_equal(read_audio(path).samples, TONE / 2**23)


def test_little_endian_au(tmp_path):
    soundfile.write(tmp_path / "x.au", TONE << 8, 16_000, "PCM_24", "LITTLE")
    np.testing.assert_array_equal(read_audio(tmp_path / "x.au").samples, TONE / 2**23)


@pytest.mark.parametrize("share", [0.5, 0.6, 0.99])
def test_a_truncated_stereo_sphere_file_is_refused(tmp_path, share):
    soundfile.write(path := tmp_path / "x.sph", np.c_[TONE, TONE], 16_000, "PCM_16", format="NIST")
    path.write_bytes(path.read_bytes()[: 1024 + int(share * 64_000)])
    with pytest.raises(PhonclassError, match="truncated"):
        read_audio(path)


@pytest.mark.parametrize(("name", "cause"), [("half", "truncated"), ("ulaw", "sph2pipe")])
def test_shorten(cases, name, cause):
    with pytest.raises(PhonclassError, match=cause):
        read_audio(cases / f"audio/shorten_{name}.sph")
