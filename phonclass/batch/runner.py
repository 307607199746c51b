"""Run a task on many recordings, and write the results to one stream or to a file for each."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple, TextIO

from phonclass.batch.bundles import Bundled
from phonclass.batch.resume import Journal
from phonclass.batch.tasks import Task
from phonclass.errors import PhonclassError, collected_warnings, warn
from phonclass.io import (
    SUFFIXES,
    TABLE_FORMATS,
    CorpusOptions,
    Recording,
    TableWriter,
    atomic_write,
    format_intervals,
)
from phonclass.io.output.tables import Cell
from phonclass.model.model import Model
from phonclass.runtime.processes import processes
from phonclass.runtime.threads import threads


class Outcome(NamedTuple):
    recording: Recording
    #: Rows for a table, or else the text of a label file.
    result: Sequence[Sequence[Cell]] | str = ""
    error: str | None = None
    warnings: Sequence[str] = ()
    #: Whether an earlier run's result was kept.
    resumed: bool = False


@dataclass(frozen=True)
class Job:
    """All that a worker needs, on this machine or another."""

    model: Model
    task: Task
    options: CorpusOptions
    format: str
    #: Whether a TextGrid carries the input's own tiers too.
    keep_tiers: bool = False
    #: Where relative paths start, for a worker whose own folder is another.
    base: Path = Path()

    @property
    def columns(self) -> list[str]:
        return ["file", *self.task.columns]

    def __call__(self, recording: Recording) -> Outcome:
        with collected_warnings() as warnings:
            try:
                return Outcome(recording, self._result(recording), None, warnings)
            except PhonclassError as error:
                return Outcome(recording, "", str(error), warnings)

    def _result(self, recording: Recording) -> Sequence[Sequence[Cell]] | str:
        labels = recording.label_path and self.base / recording.label_path
        located = replace(recording, path=self.base / recording.path, label_path=labels)
        found = self.task(self.model, located, self.options)
        if self.format in TABLE_FORMATS:
            name = str(recording.path)
            return [(name, *row) for row in found.rows]
        return format_intervals(
            self.format,
            found.intervals,
            name=recording.name,
            duration=found.duration,
            beside=labels if self.keep_tiers else None,
        )


#: Gives the outcomes of recordings, in order.
Runner = Callable[[Iterable[Recording]], Iterator[Outcome]]
#: Opens a pool of workers for a job.
Pool = Callable[[Job], AbstractContextManager[Runner]]


def local_pool(jobs: int | None) -> Pool:
    @contextmanager
    def pool(job: Job) -> Iterator[Runner]:
        with processes(jobs, job.model.quantizer.survives_fork) as mapper:
            yield partial(mapper, job)

    return pool


@contextmanager
def this_thread(job: Job) -> Iterator[Runner]:
    """The pool for pipes: Ctrl-C cannot reach another thread that waits on one."""
    with threads(1):
        yield lambda recordings: map(job, recordings)


def to_stream(
    job: Job, recordings: Iterable[Recording], pool: Pool, stream: TextIO
) -> Generator[Outcome]:
    """Write everything to one stream, and give each recording's outcome once it is written."""
    table = _table(job, stream)
    with pool(job) as run:
        for outcome in run(recordings):
            if outcome.error is None:
                _write(outcome, stream, table)
            yield _with_warnings_said(outcome)


def to_folder(
    job: Job, recordings: Bundled[Recording], pool: Pool, journal: Journal, resume: bool
) -> Generator[Outcome]:
    """Write a file for each recording into the journal's folder, each whole or not at all."""
    stamps: deque[str] = deque()

    def is_done(recording: Recording) -> bool:
        path = output_path(journal.folder, recording, job.format)
        return resume and journal.has(journal.stamp(recording), path)

    def stamped(recording: Recording) -> Recording:
        # Before the work, so that an input which changes meanwhile is not passed for done.
        stamps.append(journal.stamp(recording))
        return recording

    done = bytes(map(is_done, recordings))
    yield from (Outcome(each, resumed=True) for each in compress(recordings, done))
    with pool(job) as run:
        waiting = (each for each, kept in zip(recordings, done, strict=True) if not kept)
        for outcome in run(map(stamped, waiting)):
            stamp = stamps.popleft()
            if outcome.error is None:
                path = output_path(journal.folder, outcome.recording, job.format)
                with atomic_write(path) as file:
                    _write(outcome, file, _table(job, file))
                journal.add(stamp, path)
            yield _with_warnings_said(outcome)


def output_path(folder: Path, recording: Recording, format: str) -> Path:
    return folder / f"{recording.name}{SUFFIXES[format]}"


def _table(job: Job, stream: TextIO) -> TableWriter | None:
    return TableWriter(stream, job.columns, job.format) if job.format in TABLE_FORMATS else None


def _write(outcome: Outcome, stream: TextIO, table: TableWriter | None) -> None:
    if isinstance(outcome.result, str):
        stream.write(outcome.result)
    elif table is not None:
        table.write_rows(outcome.result)
        table.close()


def _with_warnings_said(outcome: Outcome) -> Outcome:
    for message in outcome.warnings:
        warn(message)
    return outcome
