"""Uncompressed WAV and raw audio, from a file or from a pipe as it arrives.

libsndfile waits for full blocks and believes the header's sizes, which a recorder writing to a
pipe cannot know. It also reads memory through callbacks, in which Ctrl-C is lost.
"""

import io
import re
import struct
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from phonclass.errors import warn
from phonclass.io.audio.source import (
    MAX_CHANNELS,
    MAX_RATE,
    Source,
    block_frames,
    damaged,
    truncated,
)
from phonclass.timing import Samples

# By format tag and bytes per sample.
_SUBTYPES = {
    (1, 1): "PCM_U8",
    (1, 2): "PCM_16",
    (1, 3): "PCM_24",
    (1, 4): "PCM_32",
    (3, 4): "FLOAT",
    (3, 8): "DOUBLE",
    (6, 1): "ALAW",
    (7, 1): "ULAW",
}
#: 24 bits in the low bytes of 32, as ALSA records them.
_LOW_24 = "PCM_24_IN_32"
_EXTENSIBLE = 0xFFFE
# Recorders write a size near 2**31 or 2**32 for "unknown".
_UNKNOWN_SIZE = 0x7FFF0000
_MAX_HEADER_BYTES = 2**26
_METADATA = re.compile(rb"\0?(?:[A-Za-z_][\w ]{3}...\0|ID3[\2-\4]|TAG)", re.DOTALL)


class Encoding(NamedTuple):
    rate: int
    channels: int
    subtype: str
    frame_bytes: int


def raw_source(file: io.BufferedIOBase, head: bytes, rate: int, length: int | None) -> Source:
    """16-bit little-endian mono. `head` is already read; `length` is None for a pipe."""
    encoding = Encoding(rate, 1, "PCM_16", 2)
    if length is None:
        return _source(chain([head], _chunks(file, encoding, None, live=True)), encoding, None)
    file.seek(0)
    return _source(_chunks(file, encoding, length), encoding, length)


def wav_source(
    file: io.BufferedIOBase, header: bytearray, name: str, length: int | None
) -> Source | None:
    """None if the samples are compressed. What is read on the way is added to `header`."""
    encoding, size = _read_header(file, header, name)
    if encoding is None:
        return None
    if length is None:
        return _source(_piped_data(file, encoding, size, name), encoding, None)
    present = length - len(header)
    if present < size < _UNKNOWN_SIZE:
        raise truncated(name, size // encoding.frame_bytes, present // encoding.frame_bytes)
    if size < present:
        file.seek(len(header) + size)
        if _is_sound(file.read(9), size):
            size = present
        file.seek(len(header))
    size = min(size, present)
    if encoding.subtype == _LOW_24:
        # Other writers use the high bytes, and the header is the same.
        if any(chunk[3::4].translate(None, b"\0\xff") for chunk in _chunks(file, encoding, size)):
            encoding = encoding._replace(subtype="PCM_32")
        file.seek(len(header))
    return _source(_chunks(file, encoding, size), encoding, size)


def _is_sound(after: bytes, size: int) -> bool:
    """Whether the samples go on past the stated size, as when a recorder never updated it."""
    return (len(after) > 8 or size == 0) and not _METADATA.match(after)


def _read_header(
    file: io.BufferedIOBase, header: bytearray, name: str
) -> tuple[Encoding | None, int]:
    def take(count: int) -> bytes:
        data = file.read(count) if len(header) + count <= _MAX_HEADER_BYTES else b""
        if len(data) < count:
            raise damaged(name, "incomplete WAV header")
        header.extend(data)
        return data

    form = b""
    while True:
        kind, size = struct.unpack("<4sI", take(8))
        if kind == b"data":
            break
        body = take(size + size % 2)
        if kind == b"fmt ":
            form = body
    if len(form) < 16:
        raise damaged(name, "incomplete WAV header, with no sample format")
    tag, channels, rate, speed, frame_bytes, bits = struct.unpack_from("<HHIIHH", form)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(form[24:26], "little")
    if not (0 < channels <= MAX_CHANNELS and 0 < rate <= MAX_RATE):
        raise damaged(name, f"the WAV header states {channels} channels at {rate} Hz")
    if (tag, bits, frame_bytes, speed) == (1, 24, 4 * channels, 4 * channels * rate):
        return Encoding(rate, channels, _LOW_24, frame_bytes), size
    width = (bits + 7) // 8
    subtype = _SUBTYPES.get((tag, width))
    return (Encoding(rate, channels, subtype, channels * width) if subtype else None), size


def _piped_data(
    file: io.BufferedIOBase, encoding: Encoding, size: int, name: str
) -> Iterator[bytes]:
    if size < _UNKNOWN_SIZE:
        present = 0
        for chunk in _chunks(file, encoding, size, live=True):
            present += len(chunk)
            yield chunk
        if present < size:
            frames = size // encoding.frame_bytes, present // encoding.frame_bytes
            warn(str(truncated(name, *frames)))
            return
        if not _is_sound(after := file.read(9), size):
            return
        yield after
    yield from _chunks(file, encoding, None, live=True)


def _chunks(
    file: io.BufferedIOBase, encoding: Encoding, size: int | None, *, live: bool = False
) -> Iterator[bytes]:
    most = block_frames(encoding.rate, encoding.channels) * encoding.frame_bytes
    read = file.read1 if live else file.read
    while size != 0 and (chunk := read(most if size is None else min(most, size))):
        size = None if size is None else size - len(chunk)
        yield chunk


def _source(chunks: Iterator[bytes], encoding: Encoding, size: int | None) -> Source:
    def blocks() -> Iterator[Samples]:
        data = b""
        for chunk in chunks:
            data += chunk
            if whole := len(data) - len(data) % encoding.frame_bytes:
                yield _samples(data[:whole], encoding).reshape(-1, encoding.channels)
                data = data[whole:]

    frames = None if size is None else size // encoding.frame_bytes
    return Source(encoding.rate, encoding.channels, frames, blocks())


def _samples(data: bytes, encoding: Encoding) -> Samples:
    width = encoding.frame_bytes // encoding.channels
    if width == 1:
        return _byte_values(encoding.subtype)[np.frombuffer(data, np.uint8)]
    if encoding.subtype in ("FLOAT", "DOUBLE"):
        with np.errstate(over="ignore", invalid="ignore"):  # The reader reports what is not finite.
            return np.frombuffer(data, f"<f{width}").astype(np.float32)
    if encoding.subtype == _LOW_24:
        data = (np.frombuffer(data, "<u4") << 8).tobytes()
    if width == 3:
        padded = np.zeros((len(data) // 3, 4), np.uint8)
        padded[:, 1:] = np.frombuffer(data, np.uint8).reshape(-1, 3)
        data, width = padded.tobytes(), 4
    return np.frombuffer(data, f"<i{width}").astype(np.float32) / np.float32(2 ** (8 * width - 1))


@cache
def _byte_values(subtype: str) -> Samples:
    import soundfile

    every = io.BytesIO(bytes(range(256)))
    raw = {"samplerate": 1, "channels": 1, "format": "RAW", "subtype": subtype}
    return np.asarray(soundfile.read(every, dtype="float32", **raw)[0])
