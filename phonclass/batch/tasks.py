"""What the batch commands do to one recording."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isnan
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

from phonclass.errors import PhonclassError, about, collected_warnings
from phonclass.io import CorpusOptions, Recording, read_annotation
from phonclass.io.corpus.utterances import Script, Utterance, read_script
from phonclass.io.labels.formats import to_tier
from phonclass.io.labels.tier import Tier
from phonclass.io.output.tables import Cell
from phonclass.model.aligner import Aligner
from phonclass.model.inputs import read_steps
from phonclass.model.model import Model, PriorChoice
from phonclass.model.results import Segment
from phonclass.model.scripts import align_recording, to_tiers
from phonclass.model.transcript import Said
from phonclass.runtime.threads import Progress, threads
from phonclass.settings import Engine
from phonclass.text.lexicon import Lexicon
from phonclass.timing import Interval
from phonclass.training.builtin import Transcribed, adapt_to_corpus

TIER = "phonclass"


class TaskResult(NamedTuple):
    rows: Sequence[Sequence[Cell]]  #: without the column `file`
    tiers: Sequence[Tier]
    duration: float
    #: As in `Alignment`.
    unknown: Mapping[str, int] = {}
    borrowed: Mapping[str, str] = {}


class Task(Protocol):
    @property
    def columns(self) -> Sequence[str]: ...

    def __call__(self, model: Any, recording: Recording, options: CorpusOptions) -> TaskResult:
        """`model` is a `Model`. `Align` also takes an `Aligner`."""


@dataclass(frozen=True)
class Classify:
    """Each labelled interval; or the stretch from `start` to `end`; or else the whole recording."""

    start: float | None = None
    end: float | None = None
    top: int = 1
    context: bool = True
    priors: PriorChoice = None
    stop_at: float | None = None
    engine: Engine = "compiled"

    @property
    def columns(self) -> Sequence[str]:
        ranks = ["", *map(str, range(2, self.top + 1))]
        answers = [f"{name}{rank}" for rank in ranks for name in ("label", "posterior")]
        return ["start", "end", "reference", *answers, *["stopped"] * (self.stop_at is not None)]

    def __call__(self, model: Model, recording: Recording, options: CorpusOptions) -> TaskResult:
        stretch = self.start is not None or self.end is not None
        steps, rate, channel = read_steps(model, recording, options, self.end)
        intervals = None
        if (recording.labelled or recording.fault) and not stretch:
            intervals = read_annotation(recording, options, (rate, steps.duration)).intervals
            intervals = model.transcriber.in_own_labels(intervals)
        if stretch:
            if (self.start or 0.0) >= steps.duration:
                raise PhonclassError(
                    f"{recording.path}: ends at {steps.duration:g} s. Give an earlier --start."
                )
            end = steps.duration if self.end is None else min(self.end, steps.duration)
            intervals = [Interval(self.start or 0.0, end, "")]
        with about(recording.path):
            answers = model.classify(
                steps,
                intervals=intervals,
                context=self.context,
                priors=self.priors,
                stop_at=self.stop_at,
                engine=self.engine,
            )
        rows: list[list[Cell]] = [
            [*interval, *(cell for answer in best for cell in answer)]
            for interval, best in zip(answers.intervals, answers.top(self.top), strict=True)
        ]
        for row, time in zip(
            rows, [] if answers.stopped is None else answers.stopped, strict=False
        ):
            row.append(None if isnan(time) else float(time))
        found = [Interval(each.start, each.end, each.label) for each in answers]
        return TaskResult(rows, [to_tier(found, TIER, channel=channel)], steps.duration)


@dataclass(frozen=True)
class FindSegments:
    columns = Segment._fields

    def __call__(self, model: Model, recording: Recording, options: CorpusOptions) -> TaskResult:
        # Labels play no part, unless a tier is named for the sake of its speaker's channel.
        source = recording if options.tier else replace(recording, label_path=None)
        steps, _, channel = read_steps(model, source, options)
        with about(recording.path):
            segments = model.segment(steps)
        tier = to_tier([Interval(*each[:3]) for each in segments], TIER, channel=channel)
        return TaskResult(segments, [tier], steps.duration)


@dataclass(frozen=True)
class Align:
    """To what is `said`, or else to the recording's own transcript or label file."""

    said: Said | None = None
    lexicon: Lexicon | None = None

    @property
    def columns(self) -> Sequence[str]:
        return [*Segment._fields, *(["word", "speaker"] if self.lexicon else [])]

    def script(self, recording: Recording, options: CorpusOptions) -> Script:
        return (
            read_script(recording, options)
            if self.said is None
            else Script([Utterance(self.said, channel=options.channel)])
        )

    def adapted(
        self,
        recordings: Sequence[Recording],
        options: CorpusOptions,
        jobs: int | None,
        progress: Progress,
    ) -> Aligner:
        """`builtin`, for these recordings. One with a fault is reported when it is aligned."""
        transcribed = []
        for recording in recordings:
            if not recording.path.is_file():
                raise PhonclassError(f"{recording.path}: builtin reads it twice, so give a file.")
            with suppress(PhonclassError), collected_warnings():
                transcribed.append(Transcribed(recording, self.script(recording, options)))
        with threads(jobs) as mapper:
            return adapt_to_corpus(transcribed, [], options, self.lexicon, mapper, progress)

    def __call__(
        self, model: Model | Aligner, recording: Recording, options: CorpusOptions
    ) -> TaskResult:
        script = self.script(recording, options)
        found, duration = align_recording(model, recording, script, options, self.lexicon)
        rows = [
            (*phone, speaker or recording.speaker)[: len(self.columns)]
            for speaker, _, alignment in found
            for phone in alignment.phones
        ]
        return TaskResult(
            sorted(rows, key=itemgetter(0)),
            to_tiers(found, self.lexicon is not None, bool(script.speakers)),
            duration,
            sum((each.alignment.unknown for each in found), Counter()),
            {x: own for each in found for x, own in each.alignment.borrowed.items()},
        )
