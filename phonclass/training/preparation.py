"""From a corpus to a dataset: choose the front end, and compute every recording's frames."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from math import isclose
from typing import Any, NamedTuple

from phonclass.errors import PhonclassError, about, collected_warnings
from phonclass.hmm.bank import check_size, checked_symbols
from phonclass.io import Annotation, Recording, open_audio, read_symbols
from phonclass.io.corpus.loading import AnnotatedRecording, Corpus
from phonclass.model.inputs import blocks_of
from phonclass.quantizers import quantizer_class
from phonclass.quantizers.base import FrontEnd, LabelledAudio, Quantizer, TrainingAudio, check_band
from phonclass.quantizers.identity import IdentityQuantizer
from phonclass.runtime.threads import Progress, no_progress, threads
from phonclass.settings import OTHERS, QuantizerName, Settings
from phonclass.timing import BACKGROUND, GAP_MARGIN, LONG_GAP, Interval
from phonclass.training.dataset import Dataset
from phonclass.training.frames import FrameStore, RecordingFrames


class Prepared(NamedTuple):
    settings: Settings
    kind: type[Quantizer]
    front: FrontEnd
    dataset: Dataset
    #: Those of the dataset, for a corpus on disk.
    recordings: list[AnnotatedRecording]


def prepare(corpus: Corpus, settings: Settings, jobs: int | None, progress: Progress) -> Prepared:
    are_audio = {not recording.is_symbols for recording, _ in corpus.items}
    usual: QuantizerName = "spectral" if all(are_audio) else "symbols"
    settings = replace(settings, quantizer=settings.quantizer or usual)
    kind = _checked_kind(settings, (labels.intervals for _, labels in corpus.items))
    if are_audio != {kind.reads_audio}:
        raise PhonclassError(
            "Files of symbols train with --quantizer symbols, and audio with any other. "
            "Give one kind of file, and leave the quantizer out or choose one that fits."
        )
    if not kind.reads_audio:
        return _prepare_symbols(corpus, settings, progress)

    @contextmanager
    def opened(item: AnnotatedRecording) -> Iterator[LabelledAudio]:
        path, options = item.recording.path, corpus.options
        with about(path), open_audio(path, channel=options.channel, rate=options.rate) as audio:
            yield LabelledAudio(blocks_of(audio), audio.rate, item.annotation.intervals)

    rates = [labels.rate for _, labels in corpus.items]
    openers = [partial(opened, item) for item in corpus.items]
    front = kind.front_end(settings, TrainingAudio(rates, openers, jobs, progress))
    check_band(rates, front.band)
    kept: list[AnnotatedRecording] = []

    def read(item: AnnotatedRecording) -> RecordingFrames:
        with opened(item) as audio:
            return _frames(front, audio, _speaker(item.recording))

    def readable() -> Iterable[RecordingFrames]:
        for item, frames in corpus.each(read, "Reading audio", progress, mapper):
            kept.append(item)
            yield frames

    with threads(jobs) as mapper:
        store = FrameStore(readable())
    labels = [_with_background(item.annotation) for item in kept]
    return Prepared(settings, kind, front, Dataset.of(store, labels), kept)


def prepare_clips(clips: Sequence[LabelledAudio], settings: Settings) -> Prepared:
    settings = replace(settings, quantizer=settings.quantizer or "spectral")
    kind = _checked_kind(settings, labels := [clip.intervals for clip in clips])
    openers: list[Any] = [partial(nullcontext, clip) for clip in clips]
    rates = [clip.rate for clip in clips]
    front = kind.front_end(settings, TrainingAudio(rates, openers, None, no_progress))
    with threads(1):
        store = FrameStore(_frames(front, clip, "") for clip in clips)
    return Prepared(settings, kind, front, Dataset.of(store, labels), [])


def _speaker(recording: Recording) -> str:
    """Where a clip's folder is its class, the speaker is the folder above."""
    return str(recording.path.parent.parent) if recording.from_folder else recording.speaker


def _frames(front: FrontEnd, audio: LabelledAudio, speaker: str) -> RecordingFrames:
    with collected_warnings():  # A low rate has been warned of once for the corpus.
        stream = front.stream(audio.rate)
    return RecordingFrames(stream.whole(audio.blocks), front.grid, speaker)


def _prepare_symbols(corpus: Corpus, settings: Settings, progress: Progress) -> Prepared:
    def read(item: AnnotatedRecording) -> RecordingFrames:
        steps = read_symbols(item.recording.path)
        if settings.levels is not None:
            with about(item.recording.path):
                checked_symbols(steps.symbols, settings.levels)
        return RecordingFrames(steps.symbols, steps.grid, _speaker(item.recording))

    items, files = zip(*corpus.each(read, "Reading symbols", progress), strict=True)
    grid = max(files, key=lambda file: len(file.rows)).grid
    for item, file in zip(items, files, strict=True):
        if len(file.rows) > 1 and not isclose(file.grid.step, grid.step, rel_tol=1e-3):
            raise PhonclassError(
                f"{item.recording.path}: its steps are {file.grid.step:g} s apart, and those of "
                f"other files {grid.step:g} s. Quantize all the files in one way."
            )
    front = IdentityQuantizer(settings.levels or 1 + max(int(x.rows.max()) for x in files), *grid)
    labels = [sorted(own.intervals + own.background) for _, own in items]
    return Prepared(settings, type(front), front, Dataset.of(FrameStore(files), labels), [*items])


def _checked_kind(settings: Settings, labels: Iterable[Sequence[Interval]]) -> type[Quantizer]:
    kind = quantizer_class(str(settings.quantizer))
    phones = {each.label for intervals in labels for each in intervals}
    states = max(settings.states_of(phone, kind.default_states) for phone in phones)
    check_size(len(phones), states, settings.levels or 1)
    named = set() if isinstance(settings.states, int | None) else set(settings.states)
    if unknown := sorted(named - phones - {OTHERS, BACKGROUND}):
        raise PhonclassError(
            f"--states names {', '.join(map(repr, unknown))}, which the corpus does not have. "
            f"It has: {' '.join(sorted(phones))}"
        )
    return kind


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
