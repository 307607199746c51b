"""Which channel of a recording its labels belong to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from phonclass.errors import PhonclassError, collected_warnings
from phonclass.io.audio.reader import AudioStream, audio_info, open_audio
from phonclass.io.corpus.annotation import read_tier
from phonclass.io.corpus.records import CorpusOptions, Recording
from phonclass.io.labels.tier import Tier
from phonclass.io.labels.tier_choice import level_of, speaker_of
from phonclass.io.labels.time_axis import shifted, time_shift
from phonclass.io.labels.units import ticks_per_second
from phonclass.timing import Floats, Grid, Interval, is_silence

_GRID = Grid(0.005, 0.01)
#: A speaker's own channel rises at least this many decibels more than any other when they speak.
_MARGIN = 3.0
#: Channels whose loudness correlates this well hold the same voices.
_ALIKE = 0.8


@contextmanager
def open_recording(recording: Recording, options: CorpusOptions) -> Iterator[AudioStream]:
    """The channel is that of `options`, or that of the labels' speaker, or else the average."""
    channel = options.channel or recording.channel
    with open_audio(recording.path, channel=channel, rate=options.rate) as audio:
        if (
            audio.channels > 1
            and options.channel is None
            and recording.label_path
            and not options.has_words
        ):
            try:
                with collected_warnings():
                    tier, tiers = read_tier(recording, options)
            except PhonclassError:
                pass  # It is reported where the labels are used.
            else:
                audio.choose_channel(channels_of([tier], tiers, recording, options)[0])
        yield audio


def channels_of(
    chosen: Sequence[Tier], tiers: Sequence[Tier], recording: Recording, options: CorpusOptions
) -> list[int | None]:
    """For some of the tiers of a recording with several channels. None is their average."""
    if not (recording.path.is_file() and any(is_one_speakers(x, tiers) for x in chosen)):
        return [tier.channel for tier in chosen]
    with open_audio(recording.path, rate=options.rate) as audio:
        levels = _loudness(audio)
    path = recording.label_path or recording.path
    duration = audio_info(recording.path, rate=options.rate).duration
    found = []
    for tier in chosen:
        ticks = ticks_per_second(tier, path, options.label_unit, audio.rate, duration)
        with collected_warnings():
            shift = time_shift(tier, path, recording.path, duration)
        spoken = shifted(
            [Interval(a / ticks, b / ticks, x.strip()) for a, b, x, _ in tier.rows], -shift
        )
        found.append(_channel_of(spoken, levels, recording.path, tier))
    return found


def is_one_speakers(tier: Tier, tiers: Sequence[Tier]) -> bool:
    alike = {speaker_of(x) for x in tiers if level_of(x.name) == level_of(tier.name)}
    named = tier.speaker or " - " in tier.name or "@" in tier.name
    return bool(speaker_of(tier) and (named or len(alike) > 1))


def _loudness(audio: AudioStream) -> Floats:
    """(steps, channels) in decibels, no more than 50 below the loudest."""
    size, rest = audio.rate * _GRID.step, np.zeros((0, audio.channels), np.float32)
    powers, done = [], 0
    for block in audio.frames():
        rest, first = np.concatenate([rest, block]), round(done * size)
        count = int((first + len(rest)) / size) - done
        edges = np.rint((done + np.arange(count + 1)) * size).astype(np.int64) - first
        if count:
            emphasized = np.diff(rest[: edges[-1]], axis=0, prepend=rest[:1])
            powers.append(np.add.reduceat(emphasized**2, edges[:-1]))
            rest, done = rest[edges[-1] :], done + count
    power = np.nan_to_num(np.concatenate(powers or [np.zeros((1, audio.channels))]))
    levels: Floats = 10 * np.log10(power + 1e-5 * np.quantile(power, 0.99) + 1e-20)
    return levels


def _channel_of(spoken: Sequence[Interval], levels: Floats, path: Path, tier: Tier) -> int | None:
    speaking = np.zeros(len(levels), bool)
    for start, end in _GRID.spans([x for x in spoken if not is_silence(x.label)], len(levels)):
        speaking[start:end] = True
    if not speaking.any():
        return None
    sounding = np.flatnonzero(np.ptp(levels, axis=0) > _MARGIN)
    if len(sounding) < 2:
        return None
    # By the rise and not by the level, since the microphones' gains may differ.
    rises = np.zeros(levels.shape[1])
    if (~speaking).sum() >= 5:
        rises = levels[speaking].mean(axis=0) - levels[~speaking].mean(axis=0)
    second, best = np.argsort(rises)[-2:]
    if rises[best] - rises[second] >= _MARGIN:
        return int(best) + 1
    if np.corrcoef(levels[:, sounding].T).min() > _ALIKE:
        return None
    raise PhonclassError(
        f"{path}: its channels differ, and it is not clear which one holds the speaker of the tier "
        f"{tier.name!r}. Name it with --channel."
    )
