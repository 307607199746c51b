"""A note, in an output folder, of which results are finished and from what."""

import hashlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from secrets import token_hex

from phonclass.io import Recording

NAME = ".phonclass-done"


class Journal:
    """Each line is a digest of one output and all that went into it.

    Lines are only ever appended, so two runs can share a journal, and a torn or lost line means
    no more than that one file is done again.
    """

    def __init__(self, folder: Path, settings: str) -> None:
        """`settings` must change whenever the model or an option changes the results."""
        self.folder, self._settings = folder, settings

    def stamp(self, recording: Recording) -> str:
        inputs = [path for path in (recording.path, recording.label_path) if path]
        return repr([self._settings, *map(_version, inputs)])

    def has(self, stamp: str, output: Path) -> bool:
        return _digest(stamp, output) in self._lines

    def add(self, stamp: str, output: Path) -> None:
        with suppress(OSError), (self.folder / NAME).open("ab") as file:
            file.write(_digest(stamp, output) + b"\n")

    @cached_property
    def _lines(self) -> set[bytes]:
        with suppress(OSError):
            return set((self.folder / NAME).read_bytes().split())
        return set()


def _version(path: Path) -> object:
    """What changes when a file does. One that cannot be looked at never matches again."""
    with suppress(OSError):
        status = path.stat()
        return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return token_hex()


def _digest(stamp: str, output: Path) -> bytes:
    return (
        hashlib.sha256(ascii([stamp, _version(output.absolute())]).encode())
        .hexdigest()[:32]
        .encode()
    )
