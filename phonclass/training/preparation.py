"""From a corpus to a dataset: choose the front end, and compute every recording's frames."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from math import isclose
from typing import Any, NamedTuple

from phonclass.errors import PhonclassError, about, collected_warnings
from phonclass.hmm.bank import check_size, checked_symbols
from phonclass.io import read_symbols
from phonclass.io.corpus.channels import open_recording
from phonclass.io.corpus.loading import AnnotatedRecording, Corpus
from phonclass.model.inputs import blocks_of
from phonclass.quantizers import quantizer_class
from phonclass.quantizers.base import FrontEnd, LabelledAudio, Quantizer, TrainingAudio, check_band
from phonclass.quantizers.identity import IdentityQuantizer
from phonclass.runtime.threads import Progress, no_progress, threads
from phonclass.settings import OTHERS, QuantizerName, Settings
from phonclass.timing import BACKGROUND, Interval
from phonclass.training.dataset import Dataset
from phonclass.training.frames import FrameStore, RecordingFrames
from phonclass.training.pauses import Labelling, Loudness, LoudnessMeter, with_pauses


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
        with about(item.recording.path), open_recording(item.recording, corpus.options) as audio:
            yield LabelledAudio(blocks_of(audio), audio.rate, item.annotation.intervals)

    rates = [labels.rate for _, labels in corpus.items]
    openers = [partial(opened, item) for item in corpus.items]
    front = kind.front_end(settings, TrainingAudio(rates, openers, jobs, progress))
    check_band(rates, front.band)
    kept: list[AnnotatedRecording] = []
    known: list[Labelling] = []

    def read(item: AnnotatedRecording) -> tuple[RecordingFrames, Loudness]:
        with opened(item) as audio:
            return _frames(front, audio, item.recording.speaker)

    def readable() -> Iterable[RecordingFrames]:
        for item, (frames, loudness) in corpus.each(read, "Reading audio", progress, mapper):
            kept.append(item)
            known.append(Labelling(*item.annotation[:3], loudness))
            yield frames

    with threads(jobs) as mapper:
        store = FrameStore(readable())
    return Prepared(settings, kind, front, Dataset.of(store, *with_pauses(known)), kept)


def prepare_clips(clips: Sequence[LabelledAudio], settings: Settings) -> Prepared:
    settings = replace(settings, quantizer=settings.quantizer or "spectral")
    kind = _checked_kind(settings, [clip.intervals for clip in clips])
    openers: list[Any] = [partial(nullcontext, clip) for clip in clips]
    rates = [clip.rate for clip in clips]
    front = kind.front_end(settings, TrainingAudio(rates, openers, None, no_progress))
    with threads(1):
        frames, levels = zip(*(_frames(front, clip, "") for clip in clips), strict=True)
    known = [Labelling(x.intervals, [], 0.0, own) for x, own in zip(clips, levels, strict=True)]
    return Prepared(settings, kind, front, Dataset.of(FrameStore(frames), *with_pauses(known)), [])


def _frames(
    front: FrontEnd, audio: LabelledAudio, speaker: str
) -> tuple[RecordingFrames, Loudness]:
    with collected_warnings():  # A low rate has been warned of once for the corpus.
        stream = front.stream(audio.rate)
    meter = LoudnessMeter(audio.rate)
    rows = stream.whole(meter.passing(audio.blocks))
    return RecordingFrames(rows, front.grid, speaker), meter.loudness()


def _prepare_symbols(corpus: Corpus, settings: Settings, progress: Progress) -> Prepared:
    def read(item: AnnotatedRecording) -> RecordingFrames:
        steps = read_symbols(item.recording.path)
        if settings.levels is not None:
            with about(item.recording.path):
                checked_symbols(steps.symbols, settings.levels)
        return RecordingFrames(steps.symbols, steps.grid, item.recording.speaker)

    items, files = zip(*corpus.each(read, "Reading symbols", progress), strict=True)
    grid = max(files, key=lambda file: len(file.rows)).grid
    for item, file in zip(items, files, strict=True):
        if len(file.rows) > 1 and not isclose(file.grid.step, grid.step, rel_tol=1e-3):
            raise PhonclassError(
                f"{item.recording.path}: its steps are {file.grid.step:g} s apart, and those of "
                f"other files {grid.step:g} s. Quantize all the files in one way."
            )
    front = IdentityQuantizer(settings.levels or 1 + max(int(x.rows.max()) for x in files), *grid)
    labels = with_pauses([Labelling(x.intervals, x.background, x.duration, None) for _, x in items])
    return Prepared(settings, type(front), front, Dataset.of(FrameStore(files), *labels), [*items])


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
