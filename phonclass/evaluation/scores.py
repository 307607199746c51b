"""Score a model against a corpus's labels, or score the method by cross-validation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from phonclass.errors import PhonclassError, grouped_warnings, warn
from phonclass.io.corpus.loading import (
    AnnotatedRecording,
    Corpus,
    Paths,
    read_corpus,
    split_options,
)
from phonclass.model.decoder import Decoder
from phonclass.model.inputs import fingerprint, read_steps
from phonclass.model.model import Model
from phonclass.model.serialization import to_json
from phonclass.runtime.threads import Mapper, Progress, no_progress, threads
from phonclass.timing import LONG_GAP, Floats, Interval, Steps, runs
from phonclass.training import metrics
from phonclass.training.metrics import Bin, Edits

TOLERANCES_MS = (10, 20, 50)


class PhoneScore(NamedTuple):
    phone: str
    intervals: int
    precision: float | None  #: None if it was never the answer
    recall: float | None  #: None if it was never the reference


class Confusion(NamedTuple):
    reference: str
    label: str
    intervals: int


class Boundaries(NamedTuple):
    """Starts of intervals, with the phone string given."""

    starts: int
    within_ms: dict[int, float]
    median_offset_ms: float  #: positive if they come late
    #: Recordings left out, since their string has a phone that the model lacks, or cannot fit.
    not_aligned: int


@dataclass(frozen=True)
class Evaluation:
    """Shares are from 0 to 1. docs/method.md defines each score."""

    intervals: int
    accuracy: float
    accuracy_interval: tuple[float, float]  #: 95%
    top3: float
    calibration_error: float
    reliability: list[Bin]
    phones: list[PhoneScore]
    #: Every pair of a reference and a wrong answer, the commonest first.
    confusions: list[Confusion]
    #: Reference labels that the model does not know, with their counts. They are errors.
    unknown: dict[str, int]
    #: None where the labels leave speech out, as with `only` or a folder for each class.
    edits: Edits | None
    boundaries: Boundaries | None

    @property
    def phone_error_rate(self) -> float | None:
        return self.edits.rate if self.edits else None

    def to_dict(self) -> dict[str, Any]:
        """Plain values, fit for JSON."""
        scores = {name: to_json(value) for name, value in asdict(self).items()}
        return scores | {"phone_error_rate": self.phone_error_rate}


class RecordingScores(NamedTuple):
    pairs: list[tuple[str, str]]
    confidences: Floats
    top3: int
    unknown: list[str]
    edits: Edits | None
    boundary_errors: Floats | None


def evaluate(
    model: Model,
    corpus: Paths,
    *,
    context: bool = True,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Evaluation:
    """Score `model` on labelled recordings. `options` are the fields of `io.CorpusOptions`."""
    reading, unknown = split_options(options)
    if unknown:
        raise TypeError(f"evaluate() got unexpected arguments: {', '.join(unknown)}")
    labelled = read_corpus(corpus, reading, skip_bad, progress)
    with threads(jobs) as mapper:
        return evaluate_corpus(model, labelled, context, mapper, progress)


def evaluate_corpus(
    model: Model, labelled: Corpus, context: bool, mapper: Mapper, progress: Progress
) -> Evaluation:
    seen = set(model.record.fingerprints)
    if old := [each.path for each, _ in labelled.items if fingerprint(each.path) in seen]:
        warn(
            f"The model was trained on {len(old)} of these {len(labelled.items)} recordings, "
            f"{old[0]} for one, so the scores flatter it. Use other files, or --cross-validate."
        )

    whole = is_whole(labelled)

    def score(item: AnnotatedRecording) -> RecordingScores:
        steps = read_steps(model, item.recording, labelled.options).steps
        intervals = (
            model.transcriber.in_own_labels(item.annotation.intervals) or item.annotation.intervals
        )
        return judge(model.decoder, steps, intervals, context, whole)

    with grouped_warnings():
        return summary([each for _, each in labelled.each(score, "Scoring", progress, mapper)])


def is_whole(corpus: Corpus) -> bool:
    return not (corpus.options.only or any(each.from_folder for each, _ in corpus.items))


def judge(
    decoder: Decoder, steps: Steps, intervals: Sequence[Interval], context: bool, whole: bool
) -> RecordingScores:
    answers = decoder.classify(steps, intervals, context=context)
    references = [each.label for each in intervals]
    ranked = zip(references, answers.top(3), strict=True)
    edits = errors = None
    if whole:
        parts = list(_labelled_parts(steps, intervals))
        strings = [
            ([each.label for each in run], decoder.phone_string(part)) for part, run in parts
        ]
        edits = Edits.total([metrics.edits(*pair, decoder.pause) for pair in strings])
        with suppress(PhonclassError):
            errors = np.concatenate([_boundary_errors(decoder, *each) for each in parts])
    return RecordingScores(
        list(zip(references, answers.labels, strict=True)),
        answers.posteriors.max(axis=1),
        sum(reference in dict(best) for reference, best in ranked),
        [label for label in references if label not in decoder.answers],
        edits,
        errors,
    )


def _labelled_parts(
    steps: Steps, intervals: Sequence[Interval]
) -> Iterator[tuple[Steps, Sequence[Interval]]]:
    """The recording without its long gaps, since nobody has said what is in them."""
    count = len(steps.symbols)
    for own in runs(intervals, LONG_GAP):
        run = intervals[own]
        first, end = steps.grid.spans(run, count)[[0, -1], [0, 1]].tolist()
        if own.start == 0 and run[0].start - steps.grid.edge(0) <= LONG_GAP:
            first = 0
        if own.stop == len(intervals) and steps.duration - run[-1].end <= LONG_GAP:
            end = count
        yield steps.part(first, end), run


def _boundary_errors(decoder: Decoder, steps: Steps, intervals: Sequence[Interval]) -> Floats:
    path, spoken = decoder.force(steps, [each.label for each in intervals])
    starts = np.array([each.start for each in decoder.intervals(steps, path)])[spoken]
    return metrics.boundary_errors(intervals, starts, decoder.pause)


def summary(outcomes: Sequence[RecordingScores]) -> Evaluation:
    pairs = [pair for each in outcomes for pair in each.pairs]
    right = [reference == label for reference, label in pairs]
    bins = metrics.reliability(right, np.concatenate([each.confidences for each in outcomes]))
    counts = Counter(pairs)
    references, answers = (Counter(labels) for labels in zip(*pairs, strict=True))
    phones = [
        PhoneScore(
            phone,
            references[phone],
            *(
                counts[phone, phone] / of[phone] if of[phone] else None
                for of in (answers, references)
            ),
        )
        for phone in sorted(references | answers)
    ]
    edits = [each.edits for each in outcomes if each.edits]
    aligned = [each.boundary_errors for each in outcomes if each.boundary_errors is not None]
    boundaries = None
    if len(errors := np.concatenate([np.zeros(0), *aligned])):
        shares = {ms: metrics.within(errors, ms / 1000) for ms in TOLERANCES_MS}
        offset = 1000 * float(np.median(errors))
        boundaries = Boundaries(len(errors), shares, offset, len(outcomes) - len(aligned))
    return Evaluation(
        len(pairs),
        sum(right) / len(pairs),
        metrics.wilson_interval(sum(right), len(pairs)),
        sum(each.top3 for each in outcomes) / len(pairs),
        metrics.calibration_error(bins),
        bins,
        phones,
        [Confusion(a, b, count) for (a, b), count in counts.most_common() if a != b],
        dict(Counter(label for each in outcomes for label in each.unknown).most_common()),
        Edits.total(edits) if edits else None,
        boundaries,
    )
