"""A recording's results as a label file that fits its audio and its own labels."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from phonclass.errors import PhonclassError, collected_warnings
from phonclass.io.audio.mp3 import praat_timing
from phonclass.io.corpus.records import Recording
from phonclass.io.labels import formats
from phonclass.io.labels.tier import Tier
from phonclass.io.labels.time_axis import time_shift
from phonclass.io.labels.writers import Target


def format_result(
    format: str,
    recording: Recording,
    new: Sequence[Tier],
    duration: float,
    *,
    keep_tiers: bool = False,
    folder: Path = Path(),
) -> str:
    """The `new` tiers are in the times of the audio's samples. The file will lie in `folder`."""
    audio = recording.path if recording.path.is_file() and not recording.is_symbols else None
    target, source = Target(recording.name, audio, folder.absolute()), recording.label_path
    kept: list[Tier] = []
    shift = 0.0
    if source and formats.has_tiers(source) and formats.FORMATS[format].has_tiers:
        # A bad label file stops only the work that needs it.
        with suppress(*() if keep_tiers else [PhonclassError]), collected_warnings():
            kept = formats.read_tiers(source)
            shift = time_shift(kept[0], source, recording.path, duration) if kept else 0.0
        if keep_tiers:
            target = target._replace(original=formats.read_label_text(source))
    wanted, axis = 0.0, (0.0, duration)
    if format == "textgrid":
        delay, length = praat_timing(recording.path) or (0.0, duration)
        # Where a part was cut from a longer recording, its grid starts late.
        start = kept[0].axis[0] if kept and kept[0].axis and shift else 0.0
        wanted, axis = start + delay, (start, start + length)
    kept = [_moved(tier, wanted - shift, axis) for tier in kept if keep_tiers]
    return formats.format_tiers(format, [_moved(x, wanted, axis) for x in new], target, kept)


def _moved(tier: Tier, shift: float, axis: tuple[float, float]) -> Tier:
    if not shift:
        return tier._replace(axis=tier.axis or axis)

    def move(time: float) -> float:
        return min(max(round(time + shift, 9), axis[0]), axis[1])

    return tier._replace(rows=[(move(a), move(b), x, n) for a, b, x, n in tier.rows], axis=axis)
