"""Run a task on many recordings, and write the results to one stream or to a file for each."""

import io
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TextIO

from phonclass import forking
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
from phonclass.journal import Journal
from phonclass.model import Model
from phonclass.tasks import Task
from phonclass.workers import job_count, threads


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
Runner = Callable[[Sequence[Recording]], Iterator[Outcome]]
#: Opens a pool of workers for a job.
Pool = Callable[[Job], AbstractContextManager[Runner]]


def local_pool(jobs: int | None) -> Pool:
    """Processes where there are enough recordings for them to pay, and else threads."""
    count = job_count(jobs)

    @contextmanager
    def pool(job: Job) -> Iterator[Runner]:
        # torch does not survive a fork, and seldom holds the interpreter's lock anyway.
        forks = forking.AVAILABLE and count > 1 and job.model.quantizer.name != "pretrained"

        def run(recordings: Sequence[Recording]) -> Iterator[Outcome]:
            if forks and len(recordings) >= 4 * count:
                return stack.enter_context(closing(forking.forked_map(job, recordings, count)))
            return mapper(job, recordings)

        with threads(jobs) as mapper, ExitStack() as stack:
            yield run

    return pool


@contextmanager
def this_thread(job: Job) -> Iterator[Runner]:
    """The pool for pipes: Ctrl-C cannot reach another thread that waits on one."""
    with threads(1):
        yield lambda recordings: map(job, recordings)


def to_stream(
    job: Job, recordings: Sequence[Recording], pool: Pool, stream: TextIO
) -> Generator[Outcome]:
    """Write everything to one stream, and give each recording's outcome once it is written."""
    table = TableWriter(stream, job.columns, job.format) if job.format in TABLE_FORMATS else None
    with pool(job) as run:
        for outcome in run(recordings):
            if outcome.error is None:
                _write(outcome, stream, table)
            yield _with_warnings_said(outcome)


def to_folder(
    job: Job, recordings: Sequence[Recording], pool: Pool, journal: Journal, resume: bool
) -> Generator[Outcome]:
    """Write a file for each recording into the journal's folder, each whole or not at all."""
    paths = {each.name: output_path(journal.folder, each, job.format) for each in recordings}
    # Taken before the work, so that an input which changes meanwhile is not passed for done.
    stamps = {each.name: journal.stamp(each) for each in recordings}
    done = {name for name, path in paths.items() if resume and journal.has(stamps[name], path)}
    yield from (Outcome(each, resumed=True) for each in recordings if each.name in done)
    with pool(job) as run:
        for outcome in run([each for each in recordings if each.name not in done]):
            if outcome.error is None:
                text, path = io.StringIO(), paths[outcome.recording.name]
                tabular = job.format in TABLE_FORMATS
                _write(
                    outcome, text, TableWriter(text, job.columns, job.format) if tabular else None
                )
                with atomic_write(path) as file:
                    file.write(text.getvalue())
                journal.add(stamps[outcome.recording.name], path)
            yield _with_warnings_said(outcome)


def output_path(folder: Path, recording: Recording, format: str) -> Path:
    return folder / f"{recording.name}{SUFFIXES[format]}"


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
