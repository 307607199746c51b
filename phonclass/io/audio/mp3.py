"""Where Praat shows an MP3's sound. It skips a fixed number of samples, whatever the file says."""

import re
from pathlib import Path
from typing import NamedTuple

from phonclass.io.text import StrPath

_SKIPPED = 625
#: A first frame that holds facts about the file. FFmpeg drops it, and Praat plays it.
_HEADER_FRAME = re.compile(rb"\xff[\xe2-\xfb].{11,38}(?:Xing|Info|VBRI)", re.DOTALL)
_LONGEST_FRAME = 1500


class PraatTiming(NamedTuple):
    delay: float  #: how many seconds later than in the decoded samples
    duration: float


def praat_timing(path: StrPath) -> PraatTiming | None:
    """None unless it is an MP3 file."""
    if Path(path).suffix.lower() != ".mp3" or not Path(path).is_file():
        return None
    import av

    try:
        with Path(path).open("rb") as file:
            with av.open(file, "r", format="mp3") as container:
                stream = container.streams.audio[0]
                places = [packet.pos or 0 for packet in container.demux(stream) if packet.size]
                rate, size = stream.codec_context.sample_rate, stream.codec_context.frame_size
                padding = round((stream.start_time or 0) * (stream.time_base or 0) * rate)
            file.seek(first := max(places[0] - _LONGEST_FRAME, 0))
            headed = bool(_HEADER_FRAME.search(file.read(places[0] - first)))
            file.seek(0)
            if not re.match(rb"ID3|\xff|\0", file.read(3)):
                return None
    except (av.FFmpegError, OSError, IndexError):
        return None
    samples = (len(places) + headed - 1) * size - _SKIPPED
    return (
        PraatTiming((headed * size + padding - _SKIPPED) / rate, samples / rate) if rate else None
    )
