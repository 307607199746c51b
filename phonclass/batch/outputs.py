"""Write a batch's results: to one stream, or to a folder with a file for each recording."""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import TextIO

from phonclass import io
from phonclass.batch.resume import Journal, job_digest
from phonclass.batch.runner import Job, Outcome, Pool
from phonclass.io import Recording, TableWriter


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


class ResultFolder:
    """Finds the recordings, and refuses at once to overwrite one, its labels, or `also_read`."""

    def __init__(
        self,
        folder: Path,
        job: Job,
        model_path: Path,
        inputs: Sequence[Path],
        also_read: Path | None,
    ) -> None:
        self._folder, self._job = folder, job
        self._journal = Journal(folder, job_digest(job, model_path))
        self.recordings = job.find_recordings(inputs, self._is_result)
        paths = map(self._path, self.recordings)
        io.protect_corpus(paths, inputs, job.options, [model_path, also_read], self._is_result)

    def write(self, pool: Pool, resume: bool) -> Generator[Outcome]:
        """Each file is written whole or not at all."""
        journal, stamps, waiting = self._journal, deque[str](), []
        for each in self.recordings:
            if resume and journal.has(journal.stamp(each), self._path(each)):
                yield Outcome(each, resumed=True)
            else:
                waiting.append(each)

        def stamped(recording: Recording) -> Recording:
            # Before the work, so that an input which changes meanwhile is not passed for done.
            stamps.append(journal.stamp(recording))
            return recording

        with pool(self._job) as run:
            for outcome in run(map(stamped, waiting)):
                stamp, path = stamps.popleft(), self._path(outcome.recording)
                if outcome.error is None:
                    with io.atomic_write(path) as file:
                        _write(outcome, file, _table(self._job, file))
                    journal.add(stamp, path)
                yield outcome

    def _path(self, recording: Recording) -> Path:
        return recording.output_path(self._folder, self._job.format)

    def _is_result(self, path: Path) -> bool:
        """Results in a folder such as `textgrids/` must not pass for the user's labels."""
        return path.suffix == io.SUFFIXES[self._job.format] and self._journal.wrote(path)


def _table(job: Job, stream: TextIO) -> TableWriter | None:
    return TableWriter(stream, job.columns, job.format) if job.format in io.TABLE_FORMATS else None


def _write(outcome: Outcome, stream: TextIO, table: TableWriter | None) -> None:
    if isinstance(outcome.result, str):
        stream.write(outcome.result)
    elif table is not None:
        table.write_rows(outcome.result)
        table.close()
