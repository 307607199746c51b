"""What was said in a recording, by whom and between which times: all that `align` is told."""

import re
from bisect import bisect
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from phonclass.errors import PhonclassError
from phonclass.io.audio.reader import audio_info
from phonclass.io.corpus.annotation import read_tier, recording_tiers
from phonclass.io.corpus.channels import channels_of, is_one_speakers
from phonclass.io.corpus.label_map import map_labels
from phonclass.io.corpus.records import CorpusOptions, Recording
from phonclass.io.labels import formats, lines
from phonclass.io.labels.reader import read_entries, select_entry
from phonclass.io.labels.tier import Row, Tier, to_labels
from phonclass.io.labels.tier_choice import (
    as_choices,
    choose_tier,
    level_of,
    named_tiers,
    speaker_of,
    speakers_tiers,
    words_beside,
)
from phonclass.io.labels.time_axis import time_shift
from phonclass.io.labels.units import OVERRUN, ticks_per_second
from phonclass.io.text import excerpt
from phonclass.timing import is_silence

#: In a speaker's tier of phones, a gap of more seconds than this may be another's turn.
_TURN_GAP = 0.5
_TURN_MARGIN = 0.05
_TIMIT_SENTENCE = re.compile(r"0 \d{4,} (.+)\s*")


class Utterance(NamedTuple):
    #: Words as they were typed, or phones in groups that no pause interrupts.
    said: str | Sequence[Sequence[str]]
    speaker: str = ""
    span: tuple[float, float] | None = None  #: None for the whole recording
    channel: int | None = None


class Script(NamedTuple):
    utterances: list[Utterance]
    #: Where the file has a tier for each of several speakers, those that are aligned.
    speakers: Sequence[str] = ()


def read_script(recording: Recording, options: CorpusOptions) -> Script:
    if recording.folder_label:
        return Script([Utterance([map_labels([recording.folder_label], options.label_map)])])
    if not options.has_words:
        return Script(_phones(recording, options))
    path = recording.label_path
    if path and not (recording.tiers or recording.fault) and (text := plain_text(path)) is not None:
        return Script([Utterance(text, channel=options.channel)])
    tiers = recording_tiers(recording)
    if not tiers[0].timed:
        return Script([Utterance(" ".join(row[2] for row in tiers[0].rows))])
    chosen = _spoken_tiers(tiers, options, str(path))
    names = [speaker_of(tier) or tier.name for tier in chosen]
    names = names if len(set(names)) == len(names) else [tier.name for tier in chosen]
    utterances = [
        Utterance(text, name if speaker_of(tier) else "", (start, end), channel)
        for name, tier, (channel, rows) in zip(
            names, chosen, _timed(chosen, tiers, recording, options), strict=True
        )
        for start, end, text in rows
    ]
    several = len(chosen) > 1 or (len(speakers_tiers(tiers)) > 1 and speaker_of(chosen[0]))
    if several and not all(map(speaker_of, chosen)):
        raise PhonclassError(f"{path}: it is not clear whose each tier is. Name them by speaker.")
    return Script(utterances, names if several else ())


def read_words(path: Path, options: CorpusOptions) -> str:
    """All the words of a file in order of time, whatever its format."""
    if (text := plain_text(path)) is not None:
        return text
    tiers = _spoken_tiers(select_entry(read_entries(path), path, None), options, str(path))
    return " ".join(
        row[2] for row in sorted((x for tier in tiers for x in tier.rows), key=lambda x: x[0])
    )


def plain_text(path: Path) -> str | None:
    """The words of a file that has no times. A transcript may start with numbers too."""
    text = formats.read_label_text(path)
    if formats.format_of(text, path).read is not lines.parse_lines or path.suffix.lower() == ".phn":
        return None
    formats.refuse_unread(text, path)
    lines.refuse_long_transcript(text, path)
    if sentence := _TIMIT_SENTENCE.fullmatch(text):
        return sentence[1]
    rows = lines.numbered(text)
    timed = (
        re.match(r"\s*(?:\d+[.,]\d+\s+\d+[.,]\d+|\d+\t\d+\t|\d+\s+\d{4,}\s|\\)", x) for _, x in rows
    )
    return None if all(timed) or lines.xlabel_body(rows) is not None else text


def _spoken_tiers(tiers: Sequence[Tier], options: CorpusOptions, path: str) -> list[Tier]:
    if not any(tier.name for tier in tiers) and len(tiers) == 1:
        return list(tiers)
    if not any(tier.name or tier.axis for tier in tiers):
        return [choose_tier(tiers, None, path, options.channel)]
    choices = as_choices(options.tier)
    named = sorted({index for choice in choices for index in named_tiers(tiers, choice)})
    if chosen := [tiers[index] for index in named] if choices else speakers_tiers(tiers):
        return chosen
    cause = f"there is no tier {excerpt(str(choices[0]))}" if choices else "no tier holds words"
    listed = ", ".join(
        f"{number} {excerpt(tier.name)}" for number, tier in enumerate(tiers[:20], 1)
    )
    raise PhonclassError(f"{path}: {cause}. Choose with --tier, by name or by number: {listed}.")


def _timed(
    chosen: Sequence[Tier], tiers: Sequence[Tier], recording: Recording, options: CorpusOptions
) -> list[tuple[int | None, list[tuple[float, float, str]]]]:
    """Each tier's channel, and its rows in the seconds of the audio."""
    path, rate, duration, channels = (
        str(recording.label_path),
        None,
        None,
        [options.channel] * len(chosen),
    )
    if recording.path.is_file() and not recording.is_symbols:
        rate, duration, count = audio_info(recording.path, rate=options.rate)
        if count > 1 and options.channel is None:
            channels = channels_of(chosen, tiers, recording, options)
    found = []
    for tier in chosen:
        ticks = ticks_per_second(tier, path, options.label_unit, rate, duration)
        shift = time_shift(tier, path, recording.path, duration) if duration else 0.0
        rows = [
            (a / ticks - shift, b / ticks - shift, x)
            for a, b, x, _ in sorted(tier.rows)
            if x.strip() and a < b
        ]
        if duration and rows and rows[-1][0] > duration + OVERRUN:
            raise PhonclassError(
                f"{path}: {excerpt(rows[-1][2])} starts at {rows[-1][0]:g} s, after the end of "
                f"{recording.path} ({duration:g} s). Check that the files belong together."
            )
        found.append(rows)
    return list(zip(channels, found, strict=True))


def _phones(recording: Recording, options: CorpusOptions) -> list[Utterance]:
    tier, tiers = read_tier(recording, options)
    labels = map_labels(to_labels(tier), options.label_map)
    if level_of(tier.name) == "words" and not as_choices(options.tier):
        raise PhonclassError(
            f"{recording.label_path}: the tier {excerpt(tier.name)} holds words, such as "
            f"{excerpt(' '.join(labels[:5]))}. Give --dictionary or --language to align words."
        )
    rows = sorted(row for row in tier.rows if row[2].strip() and row[0] != row[1])
    if not (tier.timed and len(rows) == len(labels)):
        return [Utterance([[label] for label in labels], channel=options.channel)]
    groups = _word_numbers(
        rows, tiers[number - 1].rows if (number := words_beside(tier, tiers)) else []
    )

    def grouped(own: Sequence[int]) -> list[list[str]]:
        return [[labels[i] for i in group] for _, group in groupby(own, groups.__getitem__)]

    if not is_one_speakers(tier, tiers):
        return [Utterance(grouped(range(len(rows))), channel=options.channel or tier.channel)]
    ((channel, times),) = _timed([tier], tiers, recording, options)
    turns: list[list[int]] = []
    for index in (
        i for i, (a, b, x) in enumerate(times) if not (is_silence(x) and b - a > _TURN_GAP)
    ):
        if not turns or times[index][0] - times[turns[-1][-1]][1] > _TURN_GAP:
            turns.append([])
        turns[-1].append(index)
    spans = ((times[own[0]][0] - _TURN_MARGIN, times[own[-1]][1] + _TURN_MARGIN) for own in turns)
    return [
        Utterance(grouped(own), "", span, channel) for own, span in zip(turns, spans, strict=True)
    ]


def _word_numbers(phones: Sequence[Row], words: Sequence[Row]) -> list[int]:
    """For each phone, the word that holds its middle, or else a negative number of its own."""
    single = sorted(row for row in words if len(row[2].split()) == 1)
    starts, numbers = [row[0] for row in single], []
    for index, (start, end, *_) in enumerate(phones):
        at = bisect(starts, middle := (start + end) / 2) - 1
        numbers.append(at if at >= 0 and middle < single[at][1] else -1 - index)
    return numbers
