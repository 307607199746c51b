"""All that a result depends on. `--resume` keeps a result only while this stays the same."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from secrets import token_hex

from phonclass.batch.runner import Job
from phonclass.io import Recording, load_label_map
from phonclass.version import __version__


def job_digest(job: Job, model_path: Path | None, recordings: Sequence[Recording]) -> str:
    """Of all that a result depends on, but for its recording. Globs only choose the files."""
    label_map = dict(sorted(load_label_map(job.options.label_map).items()))
    options = replace(job.options, include=(), exclude=(), label_map=label_map)
    if model_path is None:  # `builtin` learns from them all.
        model = "".join(sources_of(each, "") for each in recordings)
    else:
        model = hashlib.sha256(model_path.read_bytes()).hexdigest()
    settings = __version__, model, job.task, options, job.format, job.keep_tiers
    return hashlib.sha256(ascii(settings).encode()).hexdigest()


def sources_of(recording: Recording, job: str) -> str:
    """`job` is its digest."""
    inputs = [path for path in (recording.path, recording.label_path) if path]
    return repr([job, recording.folder_label, recording.fault, *map(_version, inputs)])


def _version(path: Path) -> object:
    """What changes when a file does. One that cannot be looked at never matches again."""
    with suppress(OSError):
        status = path.stat()
        return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return token_hex()
