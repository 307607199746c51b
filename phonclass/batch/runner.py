"""Run a task on many recordings, with the outcomes in order."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from phonclass.batch.tasks import Align, Task, TaskResult
from phonclass.errors import PhonclassError
from phonclass.io import TABLE_FORMATS, CorpusOptions, Recording, find_recordings
from phonclass.io.corpus.result_files import format_result
from phonclass.io.output.tables import Cell
from phonclass.model.aligner import Aligner
from phonclass.model.model import Model
from phonclass.runtime.processes import processes
from phonclass.runtime.threads import Progress, threads


class Outcome(NamedTuple):
    recording: Recording
    #: Rows for a table, or else the text of a label file.
    result: Sequence[Sequence[Cell]] | str = ""
    error: str | None = None
    #: Whether an earlier run's result was kept.
    resumed: bool = False
    #: As in `Alignment`.
    unknown: Mapping[str, int] = {}
    borrowed: Mapping[str, str] = {}


@dataclass(frozen=True)
class Job:
    """All that a worker needs, on this machine or another."""

    #: None stands for `builtin`, until it is adapted to the recordings.
    model: Model | Aligner | None
    task: Task
    options: CorpusOptions
    format: str
    #: Whether a TextGrid carries the input's own tiers too.
    keep_tiers: bool = False
    #: Where the results go, and whether each recording gets a file in a tree under it.
    folder: Path = Path()
    file_each: bool = False
    #: Where relative paths start, for a worker whose own folder is another.
    base: Path = Path()

    @property
    def columns(self) -> list[str]:
        return ["file", *self.task.columns]

    def find_recordings(
        self, inputs: Sequence[Path], ignore: Callable[[Path], bool] | None = None
    ) -> list[Recording]:
        transcripts = isinstance(self.task, Align)
        return find_recordings(inputs, self.options, transcripts=transcripts, ignore=ignore)

    def ready(self, recordings: Sequence[Recording], jobs: int | None, progress: Progress) -> "Job":
        if self.model is not None:
            return self
        assert isinstance(self.task, Align)
        return replace(self, model=self.task.adapted(recordings, self.options, jobs, progress))

    def __call__(self, recording: Recording) -> Outcome:
        labels = recording.label_path and self.base / recording.label_path
        located = replace(recording, path=self.base / recording.path, label_path=labels)
        try:
            found = self.task(self.model, located, self.options)
            result = self._formatted(found, recording, located)
        except PhonclassError as error:
            return Outcome(recording, error=str(error))
        return Outcome(recording, result, unknown=found.unknown, borrowed=found.borrowed)

    def _formatted(
        self, found: TaskResult, recording: Recording, located: Recording
    ) -> Sequence[Sequence[Cell]] | str:
        if self.format in TABLE_FORMATS:
            name = str(recording.path)
            return [(name, *row) for row in found.rows]
        folder = self.base / self.folder
        if self.file_each:
            folder = recording.output_path(folder, self.format).parent
        return format_result(
            self.format,
            located,
            found.tiers,
            found.duration,
            keep_tiers=self.keep_tiers,
            folder=folder,
        )


#: Gives the outcomes of recordings, in order.
Runner = Callable[[Iterable[Recording]], Iterator[Outcome]]
#: Opens a pool of workers for a job.
Pool = Callable[[Job], AbstractContextManager[Runner]]


def local_pool(jobs: int | None) -> Pool:
    @contextmanager
    def pool(job: Job) -> Iterator[Runner]:
        with processes(
            jobs, not isinstance(job.model, Model) or job.model.quantizer.survives_fork
        ) as mapper:
            yield partial(mapper, job)

    return pool


@contextmanager
def this_thread(job: Job) -> Iterator[Runner]:
    """The pool for pipes: Ctrl-C cannot reach another thread that waits on one."""
    with threads(1):
        yield lambda recordings: map(job, recordings)
