"""A TextGrid's times may be those of a longer recording, or of an MP3 as Praat decodes it."""

from collections.abc import Sequence

from phonclass.errors import warn
from phonclass.io.audio.mp3 import praat_timing
from phonclass.io.labels.tier import Tier
from phonclass.io.text import StrPath
from phonclass.timing import Interval

#: A grid that was made for a sound has its length to within this many seconds.
_SAME_LENGTH = 0.005


def time_shift(tier: Tier, path: StrPath, audio: StrPath, duration: float) -> float:
    """How much later the tier's times are than those of the audio's samples."""
    if tier.axis is None:
        return 0.0
    start, end = tier.axis
    in_praat = praat_timing(audio)
    if in_praat and abs(end - start - in_praat.duration) < _SAME_LENGTH:
        return start + in_praat.delay
    # Praat's "preserve times" keeps the times of the recording that a part was cut from.
    if abs(end - start - duration) < min(_SAME_LENGTH, abs(end - duration) + 1e-9):
        return start
    if in_praat:
        warn(
            f"{path}: its length fits the MP3 neither as Praat nor as FFmpeg decodes it, so it is "
            f"taken to follow FFmpeg. If it was made in Praat, its times are "
            f"{1000 * abs(in_praat.delay):.0f} ms off. Save the sound from Praat as WAV instead."
        )
    return 0.0


def shifted(intervals: Sequence[Interval], shift: float) -> list[Interval]:
    if not shift:
        return list(intervals)
    return [Interval(round(a + shift, 9), round(b + shift, 9), x) for a, b, x in intervals]
