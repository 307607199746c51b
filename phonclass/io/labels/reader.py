"""Read one recording's labels from a label file of any format."""

from collections import defaultdict
from itertools import islice

from phonclass.errors import PhonclassError
from phonclass.io.audio.reader import audio_info
from phonclass.io.labels.formats import read_tiers
from phonclass.io.labels.names import name_parts, shared_ending, wildcard
from phonclass.io.labels.tier import Tier, to_intervals, to_labels
from phonclass.io.labels.tier_choice import TierChoice, choose_tier
from phonclass.io.labels.time_axis import shifted, time_shift
from phonclass.io.labels.units import ticks_per_second
from phonclass.io.text import StrPath, excerpt
from phonclass.timing import Interval

#: A file's tiers by the name of their recording, which is empty if the file names none.
Entries = dict[str, list[Tier]]


def read_labels(
    path: StrPath,
    *,
    tier: TierChoice = None,
    sample_rate: int | None = None,
    utterance: str | None = None,
    unit: str | None = None,
    duration: float | None = None,
    channel: int | None = None,
    audio: StrPath | None = None,
) -> list[Interval]:
    """The labelled intervals of a file, in seconds and in order. Gaps are left out.

    `tier` is a name or a number from 1, or a list of them in order of preference. `utterance`
    picks a recording from a file that covers several, and `channel` one side of a CTM.
    `unit` is "seconds", "ms", "samples" or "htk"; without it, the audio's `sample_rate`
    and `duration` help to tell what whole numbers count. Given the path of the `audio`, the times
    are those of its samples, also where a TextGrid has another time axis.
    """
    chosen = choose_tier(select_entry(read_entries(path), path, utterance), tier, path, channel)
    if audio is None:
        return tier_intervals(chosen, path, unit, sample_rate, duration)
    sample_rate, duration, _ = audio_info(audio)
    found = tier_intervals(chosen, path, unit, sample_rate, duration)
    return shifted(found, -time_shift(chosen, path, audio, duration))


def read_transcript(
    path: StrPath, *, tier: TierChoice = None, utterance: str | None = None
) -> list[str]:
    """The labels of a file in order, with or without times. Arguments as for `read_labels`."""
    return to_labels(choose_tier(select_entry(read_entries(path), path, utterance), tier, path))


def read_entries(path: StrPath) -> Entries:
    entries = defaultdict(list)
    for tier in read_tiers(path):
        entries[tier.recording].append(tier)
    return dict(entries)


def select_entry(entries: Entries, path: StrPath, utterance: str | None) -> list[Tier]:
    if not entries:
        return [Tier([])]
    if utterance in entries:
        return entries[utterance or ""]
    found = list(entries)
    if utterance is not None and "" not in entries:
        wanted = name_parts(utterance)
        scores = {name: shared_ending(name_parts(name), wanted) for name in entries}
        best = max(1, *scores.values())
        found = [name for name in entries if scores[name] == best]
        # As in HTK, the first pattern that fits.
        patterns = (name for name in entries if (fits := wildcard(name)) and fits(utterance))
        found = found or list(islice(patterns, 1))
    if len(found) == 1:
        return entries[found[0]]
    cause = "several recordings" if found else f"no recording {excerpt(utterance or '')}"
    choices = ", ".join(map(excerpt, (found or list(entries))[:5]))
    raise PhonclassError(f"{path}: has labels for {cause}. Name one utterance, such as {choices}.")


def tier_intervals(
    tier: Tier, path: StrPath, unit: str | None, rate: int | None, duration: float | None
) -> list[Interval]:
    if not tier.timed and tier.rows:
        raise PhonclassError(
            f"{path}: the labels have no times, so this is a transcript. "
            "Give each a start and an end, or find the times with `phonclass align`."
        )
    return to_intervals(tier, path, ticks_per_second(tier, path, unit, rate, duration))
