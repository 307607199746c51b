"""A note, in an output folder, of which results are finished and from what."""

import hashlib
import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from secrets import token_hex

from phonclass.batch.runner import Job
from phonclass.io import Recording, load_label_map
from phonclass.version import __version__

NAME = ".phonclass-done"


class Journal:
    """Each line has a digest of one output and all that went into it, and one of the output alone.

    Lines are only ever appended, so two runs can share a journal, and a torn or lost line means
    no more than that one file is done again.
    """

    def __init__(self, folder: Path, settings: str) -> None:
        self.folder, self._settings = folder, settings

    def stamp(self, recording: Recording) -> str:
        inputs = [path for path in (recording.path, recording.label_path) if path]
        return repr(
            [self._settings, recording.from_folder, recording.fault, *map(_version, inputs)]
        )

    def has(self, stamp: str, output: Path) -> bool:
        return _digest(stamp, output) in self._digests

    def wrote(self, path: Path) -> bool:
        """Whether the file is a result, and nobody has changed it since."""
        return bool(self._digests) and _digest("", path) in self._digests

    def add(self, stamp: str, output: Path) -> None:
        with suppress(OSError), (self.folder / NAME).open("ab") as file:
            file.write(b"%b %b\n" % (_digest(stamp, output), _digest("", output)))

    @cached_property
    def _digests(self) -> set[bytes]:
        with suppress(OSError):
            return set((self.folder / NAME).read_bytes().split())
        return set()


def job_digest(job: Job, model_path: Path) -> str:
    """Of all that a result depends on, but for its recording. Globs only choose the files."""
    label_map = dict(sorted(load_label_map(job.options.label_map).items()))
    options = replace(job.options, include=(), exclude=(), label_map=label_map)
    model = hashlib.sha256(model_path.read_bytes()).hexdigest()
    settings = __version__, model, job.task, options, job.format, job.keep_tiers
    return hashlib.sha256(ascii(settings).encode()).hexdigest()


def _version(path: Path) -> object:
    """What changes when a file does. One that cannot be looked at never matches again."""
    with suppress(OSError):
        status = path.stat()
        return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return token_hex()


def _digest(stamp: str, output: Path) -> bytes:
    facts = ascii([stamp, _version(Path(os.path.realpath(output)))])
    return hashlib.sha256(facts.encode()).hexdigest()[:32].encode()
