"""From a corpus to a dataset: choose the front end, and compute every recording's frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from math import isclose
from statistics import median_low
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phonclass.errors import PhonclassError, warn
from phonclass.hmm.bank import check_size, checked_symbols
from phonclass.io import Annotation, Recording, open_audio, read_symbols
from phonclass.io.corpus.loading import AnnotatedRecording, Corpus
from phonclass.model.inputs import about, blocks_of
from phonclass.quantizers import mel
from phonclass.quantizers.base import Quantizer
from phonclass.quantizers.identity import IdentityQuantizer
from phonclass.quantizers.spectral import FrontEnd, steps_ahead
from phonclass.quantizers.waveform import WaveformQuantizer
from phonclass.runtime.threads import Progress, no_progress, threads
from phonclass.settings import OTHERS, Settings
from phonclass.timing import BACKGROUND, GAP_MARGIN, LONG_GAP, Interval
from phonclass.training.dataset import Dataset, Take


class LabelledAudio(NamedTuple):
    """A labelled recording, open or in memory."""

    blocks: Iterable[ArrayLike]
    rate: float
    intervals: Sequence[Interval]


Opener = Callable[[], AbstractContextManager[LabelledAudio]]


class Prepared(NamedTuple):
    settings: Settings
    #: What made the rows: a front end whose quantizer is still to be learned, or a whole quantizer.
    source: FrontEnd | Quantizer
    dataset: Dataset
    #: The recording of each take, for a corpus on disk.
    recordings: list[AnnotatedRecording]


def prepare(corpus: Corpus, settings: Settings, jobs: int | None, progress: Progress) -> Prepared:
    kinds = {recording.is_symbols for recording, _ in corpus.items}
    settings = replace(
        settings, quantizer=settings.quantizer or ("symbols" if True in kinds else "spectral")
    )
    if kinds != {settings.quantizer == "symbols"}:
        raise PhonclassError(
            "Files of symbols train with --quantizer symbols, and audio with any other. "
            "Give one kind of file, and leave the quantizer out or choose one that fits."
        )
    intervals = [each for _, labels in corpus.items for each in labels.intervals]
    _check_phones({each.label for each in intervals}, settings)
    if settings.quantizer == "symbols":
        return _prepare_symbols(corpus, settings, len(intervals), progress)

    @contextmanager
    def opened(item: AnnotatedRecording) -> Iterator[LabelledAudio]:
        path, options = item.recording.path, corpus.options
        with about(path), open_audio(path, channel=options.channel, rate=options.rate) as audio:
            yield LabelledAudio(blocks_of(audio), audio.rate, item.annotation.intervals)

    rates = [labels.rate for _, labels in corpus.items]
    source = _source(
        settings, rates, [partial(opened, item) for item in corpus.items], jobs, progress
    )

    def read(item: AnnotatedRecording) -> Take:
        with opened(item) as sound:
            rows = _rows(source, sound)
        speaker = _speaker(item.recording)
        return Take(rows, source.grid, _with_background(item.annotation), speaker)

    kept: list[AnnotatedRecording] = []

    def takes() -> Iterable[Take]:
        for item, take in corpus.each(read, "Reading audio", progress, mapper):
            kept.append(item)
            yield take

    with threads(jobs) as mapper:
        return Prepared(settings, source, Dataset.of(takes(), len(intervals)), kept)


def prepare_clips(clips: Sequence[LabelledAudio], settings: Settings) -> Prepared:
    settings = replace(settings, quantizer=settings.quantizer or "spectral")
    if settings.quantizer == "symbols":
        raise PhonclassError("Clips are audio, so they need a quantizer other than 'symbols'.")
    _check_phones({each.label for clip in clips for each in clip.intervals}, settings)

    def opened(sound: LabelledAudio) -> AbstractContextManager[LabelledAudio]:
        return nullcontext(sound)

    openers = [partial(opened, sound) for sound in clips]
    source = _source(settings, [clip.rate for clip in clips], openers, None, no_progress)
    takes = (Take(_rows(source, sound), source.grid, sound.intervals, "") for sound in clips)
    count = sum(len(clip.intervals) for clip in clips)
    with threads(1):
        return Prepared(settings, source, Dataset.of(takes, count), [])


def _speaker(recording: Recording) -> str:
    """Where a clip's folder is its class, the speaker is the folder above."""
    return str(recording.path.parent.parent) if recording.from_folder else recording.speaker


def _rows(source: FrontEnd | Quantizer, sound: LabelledAudio) -> np.ndarray:
    rows = np.concatenate(list(source.stream(sound.rate).run(sound.blocks)))
    if not len(rows):
        raise PhonclassError("There is no audio, or too little for even one step.")
    return rows


def _source(
    settings: Settings,
    rates: Sequence[float],
    sounds: Sequence[Opener],
    jobs: int | None,
    progress: Progress,
) -> FrontEnd | Quantizer:
    source: FrontEnd | Quantizer
    if settings.learned:
        steps_ahead(settings.lookahead)
        source = FrontEnd.for_band(min(mel.HIGHEST, 0.475 * median_low(rates)))
        if settings.quantizer == "pretrained":
            from phonclass.training.layer_choice import with_encoder

            source = with_encoder(source, settings, sounds, jobs, progress)
    else:
        given = {name: getattr(settings, name) for name in ("sample_rate", "subsample", "levels")}
        source = WaveformQuantizer(**{name: x for name, x in given.items() if x is not None})
    if narrow := [rate for rate in rates if rate / 2 < 0.99 * source.band]:
        warn(
            f"{len(narrow)} recording(s) have a rate as low as {min(narrow):g} Hz, too low for a "
            f"model that listens up to {source.band:g} Hz."
        )
    return source


def _prepare_symbols(
    corpus: Corpus, settings: Settings, count: int, progress: Progress
) -> Prepared:
    def read(item: AnnotatedRecording) -> Take:
        recording, labels = item
        steps = read_symbols(recording.path)
        if settings.levels is not None:
            with about(recording.path):
                checked_symbols(steps.symbols, settings.levels)
        speaker = _speaker(recording)
        return Take(
            steps.symbols, steps.grid, sorted(labels.intervals + labels.background), speaker
        )

    items, takes = zip(*corpus.each(read, "Reading symbols", progress), strict=True)
    grid = max(takes, key=lambda take: len(take.rows)).grid
    for item, take in zip(items, takes, strict=True):
        if len(take.rows) > 1 and not isclose(take.grid.step, grid.step, rel_tol=1e-3):
            raise PhonclassError(
                f"{item.recording.path}: its steps are {take.grid.step:g} s apart, and those of "
                f"other files {grid.step:g} s. Quantize all the files in one way."
            )
    levels = settings.levels or 1 + max(int(take.rows.max()) for take in takes)
    return Prepared(
        settings, IdentityQuantizer(levels, *grid), Dataset.of(takes, count), list(items)
    )


def _check_phones(phones: set[str], settings: Settings) -> None:
    check_size(len(phones), max(map(settings.states_of, phones)), settings.levels or 1)
    named = set() if isinstance(settings.states, int | None) else set(settings.states)
    if unknown := sorted(named - phones - {OTHERS, BACKGROUND}):
        raise PhonclassError(
            f"--states names {', '.join(map(repr, unknown))}, which the corpus does not have. "
            f"It has: {' '.join(sorted(phones))}"
        )


def _with_background(annotation: Annotation) -> list[Interval]:
    intervals = list(annotation.intervals)
    for gap in annotation.background:
        if gap.end - gap.start <= LONG_GAP:
            intervals.append(gap)
            continue
        if gap.start > 0:
            intervals.append(gap._replace(end=gap.start + GAP_MARGIN))
        if gap.end < annotation.duration:
            intervals.append(gap._replace(start=gap.end - GAP_MARGIN))
    return sorted(intervals)
