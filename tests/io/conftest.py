import io
import wave
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parents[1] / "cases"


@pytest.fixture
def write(tmp_path):
    """Write text or bytes under tmp_path. With no content, one second of 16 kHz WAV."""

    def write(name, content=None):
        if content is None:
            buffer = io.BytesIO()
            with wave.open(buffer, "wb") as sound:
                sound.setparams((1, 2, 16000, 0, "NONE", ""))
                sound.writeframes(b"\1\0" * 16000)
            content = buffer.getvalue()
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
