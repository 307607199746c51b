"""A recording's labels, as training and scoring use them."""

from dataclasses import replace
from pathlib import Path

from phonclass.errors import PhonclassError, collected_warnings, warn
from phonclass.io.audio.reader import audio_info
from phonclass.io.corpus.label_map import map_labels
from phonclass.io.corpus.records import Annotation, CorpusOptions, Origin, Recording
from phonclass.io.labels.reader import read_entries, select_entry, tier_intervals
from phonclass.io.labels.tier import Tier, to_labels
from phonclass.io.labels.tier_choice import choose_tier, level_of, speaker_of, words_beside
from phonclass.io.labels.time_axis import shifted, time_shift
from phonclass.io.labels.units import OVERRUN
from phonclass.io.symbols import COUNTING, read_symbols
from phonclass.io.text import clean_label, excerpt
from phonclass.timing import BACKGROUND, TOUCHING, Interval

#: A gap no longer than this comes from times that were rounded to 10 ms.
_SLIVER = 0.0101
#: Aligners also stop short of the end, by as much as one analysis window.
_LAST_SLIVER = 0.03


def read_annotation(
    recording: Recording,
    options: CorpusOptions | None = None,
    heard: tuple[int, float] | None = None,
) -> Annotation:
    """The labelled and the unlabelled stretches. A dropped interval is in neither list.

    `heard` is the audio's rate and duration, if it has been read already: a pipe gives them once.
    """
    options = options or CorpusOptions()
    unit, overrun, begin = options.label_unit, OVERRUN, 0.0
    if recording.is_symbols:
        rate, (_, grid, duration) = 0, read_symbols(recording.path)
        begin = max(grid.edge(0), 0.0)
        if grid == COUNTING:
            unit = "seconds"  # Steps, that is.
        else:
            overrun += grid.step  # The audio went on after its last whole step.
    else:
        rate, duration = heard or audio_info(recording.path, rate=options.rate)[:2]
    end = duration
    if not recording.labelled:
        return Annotation([], [], duration, rate, Origin(None, "", []))
    if recording.label_path is None:
        found = [Interval(0.0, duration, recording.folder_label or "")]
        origin = Origin(None, "", [])
    else:
        tier, tiers = read_tier(recording, options)
        origin = _origin(recording.label_path, tier, tiers)
        shift = time_shift(tier, recording.label_path, recording.path, duration)
        found = shifted(tier_intervals(tier, recording.label_path, unit, rate, duration), -shift)
        if tier.axis:  # A grid for part of a recording says nothing of the rest.
            begin, end = max(tier.axis[0] - shift, begin), min(tier.axis[1] - shift, duration)
        if shift:  # Praat shows more of an MP3 than there is.
            found = [x._replace(start=max(x.start, 0.0), end=min(x.end, duration)) for x in found]
            found = [each for each in found if each.start < each.end]
        if not found:
            warn(f"{recording.label_path}: has no labelled interval for {recording.path}.")
        found = _clip(found, recording, duration, overrun)
    only = set(map(clean_label, options.only))
    renamed = zip(found, map_labels((x.label for x in found), options.label_map), strict=True)
    kept = [(each, new) for each, new in renamed if new and (not only or new in only)]
    intervals = [Interval(each.start, each.end, new) for each, new in kept]
    origin = origin._replace(labels=[each.label for each, _ in kept])
    background = (
        _gaps(found, begin, end if duration - end > OVERRUN else duration)
        if options.background and not only
        else []
    )
    return Annotation(intervals, background, duration, rate, origin)


def read_word_tier(
    recording: Recording, options: CorpusOptions, heard: tuple[int, float] | None
) -> list[Interval]:
    """The words that go with the recording's phones, if its label file has them."""
    if recording.label_path is None or not (words := words_beside(*read_tier(recording, options))):
        return []
    own = replace(options, tier=words, label_map=None, only=())
    return read_annotation(recording, own, heard).intervals


def read_phones(recording: Recording, options: CorpusOptions | None = None) -> list[str]:
    """The recording's transcript, after the label map."""
    options = options or CorpusOptions()
    own = recording.folder_label
    labels = [own] if own else to_labels(read_tier(recording, options)[0])
    return list(filter(None, map_labels(labels, options.label_map)))


def check_labels(recording: Recording, options: CorpusOptions) -> None:
    """Raise for the faults that can be found in a recording's labels without its audio."""
    if recording.label_path is not None:
        tier, _ = read_tier(recording, options)
        if tier.unit in ("seconds", "ms", "htk"):
            tier_intervals(tier, recording.label_path, options.label_unit, None, None)


def read_tier(recording: Recording, options: CorpusOptions) -> tuple[Tier, list[Tier]]:
    """The tier of phones, and all the recording's tiers."""
    tiers = recording_tiers(recording)
    return choose_tier(tiers, options.tier, str(recording.label_path), options.channel), tiers


def read_annotations(
    recording: Recording, options: CorpusOptions, heard: tuple[int, float] | None = None
) -> list[tuple[Recording, Annotation]]:
    """One, or one for each speaker where several have phones and no tier is named."""
    try:
        return [(recording, read_annotation(recording, options, heard))]
    except PhonclassError:
        if len(each := _for_each_speaker(recording, options)) < 2:
            raise
    return [(own, read_annotation(own, options, heard)) for own in each]


def _for_each_speaker(recording: Recording, options: CorpusOptions) -> list[Recording]:
    if options.tier is not None or recording.label_path is None:
        return [recording]
    try:
        with collected_warnings():
            tiers = recording_tiers(recording)
    except PhonclassError:
        return [recording]  # It is reported where the labels are read.
    phones = [x for x in tiers if level_of(x.name) == "phones" and not (x.points or x.is_blank)]
    names = dict.fromkeys(speaker_of(x) for x in phones if " - " in x.name or x.speaker)
    if len(names) < 2:
        return [recording]
    return [
        replace(recording, speaker=name, tiers=[x for x in tiers if speaker_of(x) == name])
        for name in names
    ]


def _origin(path: Path, tier: Tier, tiers: list[Tier]) -> Origin:
    others = [
        each.name
        for each in tiers
        if each is not tier and level_of(each.name) == "phones" and not each.points
        if speaker_of(each) == speaker_of(tier) and not each.is_blank
    ]
    return Origin(path, tier.name, [], level_of(tier.name), others)


def recording_tiers(recording: Recording) -> list[Tier]:
    if recording.fault:
        raise PhonclassError(recording.fault)
    if recording.label_path is None:
        raise PhonclassError(
            f"{recording.path}: has no labels. Put a label file with the same stem beside it, "
            "or give --labels."
        )
    if (tiers := recording.tiers) is None:
        entries = read_entries(recording.label_path)
        # The file's own name has paired it, whatever it calls its only recording.
        utterance = None if len(entries) == 1 else str(recording.path)
        tiers = select_entry(entries, recording.label_path, utterance)
    return tiers


def _clip(
    intervals: list[Interval], recording: Recording, duration: float, overrun: float
) -> list[Interval]:
    if late := [each for each in intervals if each.end > duration + overrun]:
        raise PhonclassError(
            f"{recording.label_path}: {len(late)} label(s) run past the end of {recording.path} "
            f"({duration:g} s), from {excerpt(late[0].label)} at {late[0].start:g} s to "
            f"{late[-1].end:g} s. Check that the files belong together, or give --label-unit."
        )
    if intervals and intervals[0].start < -TOUCHING:
        warn(
            f"{recording.label_path}: the labels start at {intervals[0].start:g} s, "
            "before the recording, and are clipped to 0."
        )
    return [
        Interval(max(start, 0.0), min(end, duration), label)
        for start, end, label in intervals
        if end > 0 and start < duration
    ]


def _gaps(intervals: list[Interval], begin: float, duration: float) -> list[Interval]:
    starts = [begin, *(each.end for each in intervals)]
    ends = [*(each.start for each in intervals), duration]
    return [
        Interval(start, end, BACKGROUND)
        for start, end in zip(starts, ends, strict=True)
        if end - start > (_LAST_SLIVER if end == duration else _SLIVER)
    ]
