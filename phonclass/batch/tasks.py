"""What the batch commands do to one recording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan
from typing import NamedTuple, Protocol

from phonclass.errors import PhonclassError, about
from phonclass.io import CorpusOptions, Recording, read_annotation, read_phones
from phonclass.io.output.tables import Cell
from phonclass.model.inputs import Quantized, read_steps
from phonclass.model.model import Model, PriorChoice
from phonclass.model.results import Segment
from phonclass.settings import Engine
from phonclass.timing import Interval

TIER = "phonclass"


class TaskResult(NamedTuple):
    rows: Sequence[Sequence[Cell]]  #: without the column `file`
    tiers: Mapping[str, Sequence[Interval]]
    duration: float
    channel: int | None


class Task(Protocol):
    @property
    def columns(self) -> Sequence[str]: ...

    def __call__(
        self, model: Model, recording: Recording, options: CorpusOptions
    ) -> TaskResult: ...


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
            intervals = model.decoder.in_own_labels(intervals)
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
        return TaskResult(rows, {TIER: found}, steps.duration, channel)


@dataclass(frozen=True)
class FindSegments:
    columns = Segment._fields

    def __call__(self, model: Model, recording: Recording, options: CorpusOptions) -> TaskResult:
        # Labels play no part, unless a tier is named for the sake of its speaker's channel.
        source = recording if options.tier else replace(recording, label_path=None)
        audio = read_steps(model, source, options)
        with about(recording.path):
            return _segment_result(model.segment(audio.steps), audio)


@dataclass(frozen=True)
class Align:
    """To `phones`, or else to the recording's own transcript or label file."""

    columns = Segment._fields

    phones: tuple[str, ...] | None = None

    def __call__(self, model: Model, recording: Recording, options: CorpusOptions) -> TaskResult:
        phones = read_phones(recording, options) if self.phones is None else self.phones
        audio = read_steps(model, recording, options)
        with about(recording.path):
            return _segment_result(model.align(audio.steps, phones=phones), audio)


def _segment_result(segments: Sequence[Segment], audio: Quantized) -> TaskResult:
    tiers = {TIER: [Interval(*each[:3]) for each in segments]}
    return TaskResult(segments, tiers, audio.steps.duration, audio.channel)
