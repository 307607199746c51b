"""What a label file's times count: `0 2000 a` may be in any of four units."""

from statistics import median

from phonclass.errors import PhonclassError
from phonclass.io.labels.tier import Tier
from phonclass.io.text import StrPath

UNITS = ("seconds", "ms", "samples", "htk")

#: Labels may run this many seconds past the audio: aligners work in whole frames.
OVERRUN = 0.05

_ASK = "Give the unit with --label-unit: seconds, ms, samples, or htk for 100 ns."


def ticks_per_second(
    tier: Tier, path: StrPath, unit: str | None, rate: int | None, duration: float | None
) -> float:
    if unit is not None and unit not in UNITS:
        raise PhonclassError(f"{path}: {unit!r} is not a unit of time. {_ASK}")
    scales = {"seconds": 1.0, "ms": 1e3, "htk": 1e7}
    if rate is not None and rate > 0:
        scales["samples"] = float(rate)
    unit = tier.unit if tier.certain else unit or tier.unit
    unit = unit or _infer(tier, path, scales, duration)
    if unit not in scales:
        raise PhonclassError(
            f"{path}: the times count samples, but the audio's rate is not known. "
            "Pass sample_rate, or give another unit with --label-unit."
        )
    return scales[unit]


def _infer(tier: Tier, path: StrPath, scales: dict[str, float], duration: float | None) -> str:
    lengths = [end - start for start, end, _, _ in tier.rows if end > start]
    if not lengths:
        return "seconds"
    typical, last = median(lengths), max(row[1] for row in tier.rows)
    if duration is None:
        # One 5 ms frame in HTK's unit is seconds of samples; 4 ms or 4 samples is no phone.
        likely = ["htk"] if typical >= 50_000 else ["seconds"] if typical <= 4 else []
    else:
        fitting = [unit for unit in scales if last / scales[unit] <= duration + OVERRUN]
        likely = [unit for unit in fitting if typical / scales[unit] >= 0.004]
        if not likely and fitting in ([], ["htk"]):
            return "htk"
        if not likely:
            # Labels just too long for the audio are in the unit that says so.
            likely = [unit for unit in scales if duration < last / scales[unit] < 3 * duration]
        if len(likely) > 1:
            lengths_and_shares = {
                unit: (typical / scales[unit], last / scales[unit] / duration) for unit in likely
            }
            likely = _spanning(lengths_and_shares)
    if len(likely) != 1:
        audio = "" if duration is None else f" for {duration:g} s of audio"
        raise PhonclassError(
            f"{path}: cannot tell the unit of times that end at {last:.0f}{audio}. {_ASK}"
        )
    return likely[0]


def _spanning(readings: dict[str, tuple[float, float]]) -> list[str]:
    """Choose by each unit's typical interval length, and the share of the audio that it covers.

    Labels mostly span their recording. But a few phones at the start of a long one, read in too
    large a unit, may span much of it too, as sounds of a second or more.
    """
    phones = [unit for unit, (length, _) in readings.items() if 0.02 <= length <= 0.5]
    spanning = [
        unit
        for unit, (length, share) in readings.items()
        if (share >= 0.5 and (length <= 1 or not phones)) or (share >= 0.9 and length <= 30)
    ]
    return spanning or (phones if phones == ["htk"] else [])
