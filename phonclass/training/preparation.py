"""From a corpus to a dataset: choose the front end, and compute every recording's frames."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from math import isclose
from typing import Any, NamedTuple

from numpy.typing import NDArray

from phonclass.errors import PhonclassError, about, collected_warnings
from phonclass.hmm.bank import check_size, checked_symbols
from phonclass.io import read_symbols
from phonclass.io.corpus.channels import open_recording
from phonclass.io.corpus.loading import AnnotatedRecording, Corpus
from phonclass.model.inputs import blocks_of
from phonclass.quantizers import quantizer_class
from phonclass.quantizers.base import (
    FrontEnd,
    LabelledAudio,
    Opener,
    Quantizer,
    TrainingAudio,
    check_band,
)
from phonclass.quantizers.identity import IdentityQuantizer
from phonclass.runtime.threads import Progress, no_progress, threads
from phonclass.settings import OTHERS, QuantizerName, Settings
from phonclass.timing import BACKGROUND, Interval, Steps
from phonclass.training.dataset import Dataset
from phonclass.training.frames import FrameStore, StoredRecording
from phonclass.training.pauses import Labelling, Loudness, LoudnessMeter, with_pauses
from phonclass.training.spoiling import with_spoiled_copies


class Prepared(NamedTuple):
    settings: Settings
    kind: type[Quantizer]
    front: FrontEnd
    dataset: Dataset
    #: Those of the dataset, for a corpus on disk.
    recordings: list[AnnotatedRecording]


def prepare(
    corpus: Corpus,
    settings: Settings,
    jobs: int | None,
    progress: Progress,
    *,
    front: FrontEnd | None = None,
    spoil: bool = True,
) -> Prepared:
    """`front` is that of a model which is being updated."""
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
        with about(item.recording.path), open_recording(item.recording, corpus.options) as audio:
            yield LabelledAudio(blocks_of(audio), audio.rate, item.annotation.intervals)

    rates = [labels.rate for _, labels in corpus.items]
    openers = [partial(opened, item) for item in corpus.items]
    front = front or kind.front_end(settings, TrainingAudio(rates, openers, jobs, progress))
    check_band(rates, front.band)
    kept: list[AnnotatedRecording] = []
    known: list[Labelling] = []

    def read(item: AnnotatedRecording) -> tuple[NDArray[Any], Loudness]:
        with opened(item) as audio:
            return _frames(front, audio)

    def readable() -> Iterable[NDArray[Any]]:
        for item, (frames, loudness) in corpus.each(read, "Reading audio", progress, mapper):
            kept.append(item)
            known.append(Labelling(*item.annotation[:3], loudness))
            yield frames

    with threads(jobs) as mapper:
        places = (store := FrameStore()).extend(readable())
    stored = [
        StoredRecording(x, front.grid, own.speaker)
        for x, (own, _) in zip(places, kept, strict=True)
    ]
    prepared = Prepared(settings, kind, front, Dataset.of(store, stored, *with_pauses(known)), kept)
    openers = [partial(opened, item) for item in kept]
    return _spoiled(prepared, openers, jobs, progress) if spoil else prepared


def prepare_clips(clips: Sequence[LabelledAudio], settings: Settings, jobs: int | None) -> Prepared:
    settings = replace(settings, quantizer=settings.quantizer or "spectral")
    kind = _checked_kind(settings, [clip.intervals for clip in clips])
    openers: list[Any] = [partial(nullcontext, clip) for clip in clips]
    rates = [clip.rate for clip in clips]
    front = kind.front_end(settings, TrainingAudio(rates, openers, jobs, no_progress))
    with threads(1):
        frames, levels = zip(*(_frames(front, clip) for clip in clips), strict=True)
    known = [Labelling(x.intervals, [], 0.0, own) for x, own in zip(clips, levels, strict=True)]
    store = FrameStore()
    stored = [StoredRecording(rows, front.grid, "") for rows in store.extend(frames)]
    prepared = Prepared(settings, kind, front, Dataset.of(store, stored, *with_pauses(known)), [])
    return _spoiled(prepared, openers, jobs, no_progress)


def _frames(front: FrontEnd, audio: LabelledAudio) -> tuple[NDArray[Any], Loudness]:
    with collected_warnings():  # A low rate has been warned of once for the corpus.
        stream = front.stream(audio.rate)
    meter = LoudnessMeter(audio.rate)
    return stream.whole(meter.passing(audio.blocks)), meter.loudness()


def _spoiled(
    prepared: Prepared, recordings: Sequence[Opener], jobs: int | None, progress: Progress
) -> Prepared:
    settings, kind, front, dataset, _ = prepared
    if not (steps := kind.steps_to_spoil(len(dataset.frames.rows))):
        return prepared
    with threads(jobs) as mapper:
        dataset = with_spoiled_copies(
            dataset, recordings, front, steps, settings.seed, mapper, progress
        )
    return prepared._replace(dataset=dataset)


def _prepare_symbols(corpus: Corpus, settings: Settings, progress: Progress) -> Prepared:
    def read(item: AnnotatedRecording) -> Steps:
        steps = read_symbols(item.recording.path)
        if settings.levels is not None:
            with about(item.recording.path):
                checked_symbols(steps.symbols, settings.levels)
        return steps

    items, files = zip(*corpus.each(read, "Reading symbols", progress), strict=True)
    grid = max(files, key=lambda file: len(file.symbols)).grid
    store, stored = FrameStore(), []
    for item, file, rows in zip(items, files, store.extend(x.symbols for x in files), strict=True):
        if len(file.symbols) > 1 and not isclose(file.grid.step, grid.step, rel_tol=1e-3):
            raise PhonclassError(
                f"{item.recording.path}: its steps are {file.grid.step:g} s apart, and those of "
                f"other files {grid.step:g} s. Quantize all the files in one way."
            )
        stored.append(StoredRecording(rows, file.grid, item.recording.speaker))
    front = IdentityQuantizer(settings.levels or 1 + int(store.rows.max()), *grid)
    labels = with_pauses([Labelling(x.intervals, x.background, x.duration, None) for _, x in items])
    return Prepared(settings, type(front), front, Dataset.of(store, stored, *labels), [*items])


def _checked_kind(settings: Settings, labels: Iterable[Sequence[Interval]]) -> type[Quantizer]:
    kind = quantizer_class(str(settings.quantizer))
    every = [each for intervals in labels for each in intervals]
    phones, seconds = {x.label for x in every}, sum(x.end - x.start for x in every)
    states = max(settings.states_of(phone, kind.default_states) for phone in phones)
    check_size(len(phones), states, max(kind.most_symbols(settings, len(phones), seconds), 1))
    named = set() if isinstance(settings.states, int | None) else set(settings.states)
    if unknown := sorted(named - phones - {OTHERS, BACKGROUND}):
        raise PhonclassError(
            f"--states names {', '.join(map(repr, unknown))}, which the corpus does not have. "
            f"It has: {' '.join(sorted(phones))}"
        )
    return kind
