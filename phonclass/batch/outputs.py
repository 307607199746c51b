"""Write a batch's results: to one stream, or to a folder with a file for each recording."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import TextIO

from phonclass import io
from phonclass.batch.resume import job_digest, sources_of
from phonclass.batch.runner import Job, Outcome, Pool
from phonclass.io import Recording, TableWriter
from phonclass.io.output.journal import Journal


def to_stream(
    job: Job, recordings: Iterable[Recording], pool: Pool, stream: TextIO
) -> Generator[Outcome]:
    """Gives each recording's outcome once it is written."""
    table = _table(job, stream)
    with pool(job) as run:
        for outcome in run(recordings):
            if outcome.error is None:
                _write(outcome, stream, table)
            yield outcome


@contextmanager
def guarded(path: Path | None, format: str, overwrite: bool) -> Iterator[None]:
    """Around the writing of one file of results, which must not replace somebody's work.

    A table that phonclass never wrote is replaced, as any program's output would replace it.
    """
    if path is None or (path.exists() and not path.is_file()) or path.is_relative_to("/dev"):
        yield
        return
    journal = Journal(path.parent, overwrite)
    if format not in io.TABLE_FORMATS or journal.knows(path):
        journal.refuse_to_replace(path)
    yield
    journal.add(path)


class ResultFolder:
    """Finds the recordings, and refuses at once to overwrite one, its labels, or `also_read`."""

    def __init__(
        self,
        job: Job,
        inputs: Sequence[Path],
        model_path: Path | None,
        also_read: Sequence[Path | None],
        overwrite: bool,
    ) -> None:
        self._job = job
        self._journal = Journal(job.folder, overwrite)
        self.recordings = job.find_recordings(inputs, self._is_result)
        self._digest = job_digest(job, model_path, self.recordings)
        paths = map(self._path, self.recordings)
        io.protect_corpus(paths, inputs, job.options, [model_path, *also_read], self._is_result)

    def write(self, job: Job, pool: Pool, resume: bool) -> Generator[Outcome]:
        """Each file is written whole or not at all. `job` is this folder's, made ready."""
        journal, sources, waiting = self._journal, deque[str](), []
        for each in self.recordings:
            if resume and journal.is_current(self._path(each), sources_of(each, self._digest)):
                yield Outcome(each, resumed=True)
            else:
                waiting.append(each)

        def noted(recording: Recording) -> Recording:
            # Before the work, so that an input which changes meanwhile is not passed for done.
            sources.append(sources_of(recording, self._digest))
            return recording

        try:
            with pool(job) as run:
                for outcome in run(map(noted, waiting)):
                    own, text = sources.popleft(), StringIO()
                    if outcome.error is None:
                        _write(outcome, text, _table(self._job, text))
                        journal.write(self._path(outcome.recording), text.getvalue(), own)
                    yield outcome
        finally:
            journal.report()

    def _path(self, recording: Recording) -> Path:
        return recording.output_path(self._job.folder, self._job.format)

    def _is_result(self, path: Path) -> bool:
        """Results in a folder such as `textgrids/` must not pass for the user's labels."""
        return path.suffix == io.SUFFIXES[self._job.format] and self._journal.knows(path)


def _table(job: Job, stream: TextIO) -> TableWriter | None:
    return TableWriter(stream, job.columns, job.format) if job.format in io.TABLE_FORMATS else None


def _write(outcome: Outcome, stream: TextIO, table: TableWriter | None) -> None:
    if isinstance(outcome.result, str):
        stream.write(outcome.result)
    elif table is not None:
        table.write_rows(outcome.result)
        table.close()
