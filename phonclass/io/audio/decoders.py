"""Everything but plain WAV: libsndfile where it reads the whole file, and FFmpeg for the rest."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain

import numpy as np

from phonclass.errors import PhonclassError, warn
from phonclass.io.audio.source import Source, block_frames, damaged, truncated
from phonclass.timing import Samples

# MP3 is left out: libsndfile garbles it in blocks, and cuts it short if it has no header.
SNDFILE_MAGIC = re.compile(rb"RIFF|RIFX|RF64|riff|fLaC|OggS|FORM|NIST_1A|\.snd|dns\.|caff")
FFMPEG_MAGIC = re.compile(rb"ID3[\2-\4]|....ftyp|\x1aE\xdf\xa3|#!AMR|0&\xb2u|wvpk", re.DOTALL)

_SHORT_CHUNK = re.compile(r"(?:SSND|data|Data Size|Riff size|riff) *: (\d+) \(should be (\d+)\)")


def sndfile_source(file: io.BufferedIOBase, name: str, stack: ExitStack) -> Source | None:
    """None if libsndfile cannot open the file or tell its length."""
    import soundfile

    descriptor = file.fileno()
    os.lseek(descriptor, 0, os.SEEK_SET)
    header = os.read(descriptor, 1024)
    os.lseek(descriptor, 0, os.SEEK_SET)
    try:
        # A copy, because libsndfile closes the descriptor of a file that it refuses.
        sound = stack.enter_context(soundfile.SoundFile(os.dup(descriptor)))
    except soundfile.SoundFileError as error:
        # FFmpeg would give the part. A size of -1 only means that it was written to a pipe.
        sized_caf = header.startswith(b"caff") and b"data" + 8 * b"\xff" not in header
        if sized_caf and "malformed" in str(error):
            raise damaged(name, "damaged or truncated") from None
        return None
    # libsndfile gives what there is of a truncated file, and only notes the rest in its log.
    if "lacks an end-of-stream" in sound.extra_info:
        if "Junk after the last page" in sound.extra_info:
            raise damaged(name, "truncated in the middle of an Ogg page")
        warn(f"{name}: the Ogg stream has no end mark, so it may be truncated.")
    if sound.subtype.startswith("MPEG") or not 0 < sound.frames < 2**62:
        return None
    short = _SHORT_CHUNK.search(sound.extra_info)
    # Some writers count a chunk's own 8 bytes in its size, and a huge size means "unknown".
    if short and int(short[2]) + 8 < int(short[1]) < 0x7F000000:
        raise truncated(name, int(short[1]), int(short[2]), "bytes")
    if (count := _sphere_frames(header)) > sound.frames:
        raise truncated(name, count, sound.frames)

    def blocks() -> Iterator[Samples]:
        size, done = block_frames(sound.samplerate, sound.channels), 0
        try:
            while len(block := sound.read(size, dtype="float32", always_2d=True)):
                done += len(block)
                yield block
        except soundfile.SoundFileError as error:
            raise damaged(name, f"damaged or truncated ({str(error).rstrip('.')})") from None
        if done < sound.frames:
            raise truncated(name, sound.frames, done)

    return Source(sound.samplerate, sound.channels, sound.frames, blocks())


def _sphere_frames(header: bytes) -> int:
    """What a NIST SPHERE header promises; 0 for any other."""
    count = re.match(rb"NIST_1A.*\nsample_count -i (\d+)", header, re.DOTALL)
    return int(count[1]) if count else 0


def ffmpeg_source(file: io.BufferedIOBase, name: str, stack: ExitStack) -> Source:
    import av

    # libsndfile may have moved the descriptor behind the buffer's back.
    file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(1024)
    file.seek(0)
    if re.match(rb"NIST_1A.*-s\d+ (?:ulaw|mu-law|alaw),embedded-shorten", header, re.DOTALL):
        raise PhonclassError(
            f"{name}: telephone speech compressed with shorten, which FFmpeg cannot decode. "
            "Convert it with the LDC's sph2pipe: sph2pipe -p -f wav in.sph out.wav"
        )
    try:
        # A playlist must not make FFmpeg open other files or addresses.
        container = av.open(file, "r", container_options={"protocol_whitelist": "none"})
        stack.enter_context(container)
        stream = container.streams.audio[0]
        frames = container.decode(stream)
        first = next(frames)
    except (av.FFmpegError, OSError, ValueError, IndexError, StopIteration):
        raise PhonclassError(
            f"{name}: not audio in a known format, or damaged. Export it as WAV or FLAC; if it is "
            "raw 16-bit audio with no header, give its rate with --rate."
        ) from None
    rate, channels = first.sample_rate, len(first.layout.channels)
    # Other lengths are guessed from the bit rate. An MP3 with a header starts after its padding.
    stated = "mp4" in container.format.name or (
        container.format.name == "mp3" and stream.start_time
    )
    promised = int((stream.duration or 0) * (stream.time_base or 0) * rate) if stated else 0

    def blocks() -> Iterator[Samples]:
        # Packed, because PyAV mishandles planar frames of eight or more channels.
        convert = av.AudioResampler("flt", first.layout, rate)
        size, done, held = block_frames(rate, channels), 0, 0
        parts: list[Samples] = []
        try:
            for frame in chain([first], frames, [None]):
                for converted in convert.resample(frame):
                    parts.append(
                        np.asarray(converted.to_ndarray(), np.float32).reshape(-1, channels)
                    )
                    held += converted.samples
                if held >= size or (frame is None and parts):
                    yield np.concatenate(parts)
                    parts, done, held = [], done + held, 0
        except (av.FFmpegError, ValueError):
            place = f"{(done + held) / rate:.2f} s"
            raise damaged(name, f"damaged, truncated or changing its format at {place}") from None
        if done < max(promised - rate // 4, _sphere_frames(header)):
            raise truncated(name, promised or _sphere_frames(header), done)

    return Source(rate, channels, None, blocks())
