"""Choose a decoder by a recording's content, and bring its channels down to one."""

import io
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from numbers import Real
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from phonclass.errors import PhonclassError, warn
from phonclass.io.audio.decoders import FFMPEG_MAGIC, SNDFILE_MAGIC, ffmpeg_source, sndfile_source
from phonclass.io.audio.pcm import raw_source, wav_source
from phonclass.io.audio.source import MAX_RATE, Source, damaged
from phonclass.io.text import StrPath, unreadable
from phonclass.timing import Samples

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".aifc"}
    | {".sph", ".nist", ".mp3", ".m4a", ".mp4", ".aac", ".webm", ".au", ".caf", ".g722"}
)
RAW_SUFFIXES = frozenset({".raw", ".pcm", ".s16", ".sw"})
# Their streams have no signature that raw samples could not have too.
_UNSIGNED_SUFFIXES = frozenset({".mp3", ".mp2", ".aac", ".g722"})


class Audio(NamedTuple):
    samples: Samples
    rate: int


class AudioInfo(NamedTuple):
    rate: int
    duration: float
    channels: int


class AudioStream:
    """An open recording, to be read once."""

    def __init__(self, source: Source, name: str, channel: int | None) -> None:
        self.rate = source.rate
        self.channels = source.channels
        self._source = source
        self.name = name
        self.choose_channel(channel)
        self._energies = np.zeros(source.channels)
        self._mixed_energy = 0.0
        self._sounding = 0

    def choose_channel(self, channel: int | None) -> None:
        """Before reading. None averages them all."""
        if channel is not None and channel not in range(1, self.channels + 1):
            raise PhonclassError(
                f"{self.name}: there is no channel {channel}. "
                f"Give --channel a number from 1 to {self.channels}."
            )
        self.channel = channel
        self._channel = 1 if self.channels == 1 else channel

    def frames(self) -> Iterator[Samples]:
        """Blocks of shape (samples, channels)."""
        return self._source.blocks

    def blocks(self) -> Iterator[Samples]:
        """Mono samples: about 20 seconds at a time, or from a pipe whatever has arrived."""
        done = 0
        try:
            for block in self._source.blocks:
                samples = self._mono(block)
                if not (finite := np.isfinite(samples)).all():
                    time = (done + int(finite.argmin())) / self.rate
                    raise damaged(self.name, f"non-finite samples, the first at {time:g} s")
                done += len(samples)
                yield samples
        except OSError as error:
            raise unreadable(self.name, error) from None
        if not done:
            raise damaged(self.name, "no samples")

    def _mono(self, block: Samples) -> Samples:
        if self._channel is None:
            with np.errstate(invalid="ignore", over="ignore"):
                mixed: Samples = block @ np.full(self.channels, 1 / self.channels, np.float32)
                self._energies += np.einsum("ij,ij->j", block, block)
                self._mixed_energy += float(mixed @ mixed)
            self._sounding += int(np.count_nonzero(block))
            # Unrelated channels keep 1 / channels of their mean energy; opposite ones keep none.
            cancels = self._mixed_energy * self.channels < 0.05 * self._energies.mean()
            if not cancels or self._sounding < 256:
                return mixed
            self._channel = int(self._energies.argmax()) + 1
            warn(
                f"{self.name}: the channels are in opposite phase and cancel, so channel "
                f"{self._channel} is used alone. Choose another with --channel."
            )
        return np.ascontiguousarray(block[:, self._channel - 1])


@contextmanager
def open_audio(
    path: StrPath, *, channel: int | None = None, rate: int | None = None
) -> Iterator[AudioStream]:
    """Open a recording to read it in blocks. The arguments are those of `read_audio`."""
    with ExitStack() as stack:
        yield AudioStream(_open(path, rate, stack), _name(path), channel)


def read_audio(path: StrPath, *, channel: int | None = None, rate: int | None = None) -> Audio:
    """Mono samples, with full scale at 1, and the recording's own rate.

    Channels are averaged unless `channel`, counted from 1, picks one. `rate` is for raw 16-bit
    little-endian audio; a file with a header keeps its own. The path `-` is standard input.
    """
    with open_audio(path, channel=channel, rate=rate) as audio:
        return Audio(np.concatenate(list(audio.blocks())), audio.rate)


def audio_info(path: StrPath, *, rate: int | None = None) -> AudioInfo:
    """Rate, length and channels. Only formats with no exact length are decoded for it."""
    with ExitStack() as stack:
        source = _open(path, rate, stack)
        frames = sum(map(len, source.blocks)) if source.frames is None else source.frames
    if not frames:
        raise damaged(_name(path), "no samples")
    return AudioInfo(source.rate, frames / source.rate, source.channels)


def _name(path: StrPath) -> str:
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def _open(path: StrPath, rate: int | None, stack: ExitStack) -> Source:
    name = _name(path)
    if rate is not None and not (isinstance(rate, Real) and 0 < rate <= MAX_RATE):
        raise PhonclassError(f"{name}: {rate} is not a sample rate. Give --rate in Hz, as 16000.")
    rate = rate and int(rate)
    try:
        if os.fspath(path) == "-":
            return _choose(cast(io.BufferedIOBase, sys.stdin.buffer), name, None, rate, stack)
        file = stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
        status = os.fstat(file.fileno())
        length = status.st_size if stat.S_ISREG(status.st_mode) else None
        return _choose(file, name, length, rate, stack)
    except OSError as error:
        raise unreadable(name, error) from None


def _choose(
    file: io.BufferedIOBase, name: str, length: int | None, rate: int | None, stack: ExitStack
) -> Source:
    head = bytearray(file.read(12))
    if not head:
        raise damaged(name, "empty file")
    suffix = Path(name).suffix.lower()
    wav = head[:4] == b"RIFF" or (head[:4] == b"RF64" and length is None)
    if (
        wav
        and bytes(head[8:]) in (b"WAVE", b"")
        and (source := wav_source(file, head, name, length))
    ):
        return source
    if not (SNDFILE_MAGIC.match(head) or FFMPEG_MAGIC.match(head) or suffix in _UNSIGNED_SUFFIXES):
        if rate is not None:
            return raw_source(file, bytes(head), rate, length)
        # An MP3 frame may come next, but to wait for the end of a live pipe would be to hang.
        if suffix in RAW_SUFFIXES or (length is None and not _starts_mp3(head)):
            raise PhonclassError(
                f"{name}: no header, so the rate and encoding are unknown. "
                "If it is raw 16-bit little-endian mono audio, give its rate with --rate."
            )
    if length is None:
        # The other decoders need to seek.
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.write(head)
        shutil.copyfileobj(file, copy)
        copy.flush()
        file = copy
    source = sndfile_source(file, name, stack) if SNDFILE_MAGIC.match(head) else None
    return source or ffmpeg_source(file, name, stack)


def _starts_mp3(head: bytearray) -> bool:
    return len(head) > 2 and head[0] == 0xFF and head[1] & 0xE6 == 0xE2 and head[2] < 0xF0
