"""A note, in an output folder, of the results that were written there and what they came from."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from phonclass.errors import PhonclassError, warn
from phonclass.io.output.atomic import atomic_write

NAME = ".phonclass-done"


class Journal:
    """Each line has digests of a result's name, of its content, and of all that went into it.

    Lines are only ever appended, so two runs can share a journal. A lost line only makes a result
    look like somebody else's file, which is never replaced.
    """

    def __init__(self, folder: Path, overwrite: bool = False) -> None:
        self._folder, self._overwrite = folder, overwrite
        self._kept: list[str] = []

    def knows(self, path: Path) -> bool:
        """Whether a result was ever written there, edited since or not."""
        return bool(self._entries) and self._name(path) in self._entries

    def is_current(self, path: Path, sources: str) -> bool:
        """Whether it is the unedited result of these very sources."""
        return self.knows(path) and (_content(path), _digest(sources)) in self._own(path)

    def why_keep(self, path: Path) -> str | None:
        """Why the file must not be replaced, if it holds somebody's work."""
        if self._overwrite or not path.is_file() or not path.stat().st_size:
            return None
        if not self.knows(path):
            return "was not written by phonclass"
        unedited = _content(path) in {content for content, _ in self._own(path)}
        return None if unedited else "was edited since phonclass wrote it"

    def write(self, path: Path, text: str | bytes, sources: str = "") -> None:
        """Write a result, unless that would lose work. `report` names the files that were kept."""
        data = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
        if (why := self.why_keep(path)) and _content(path) != _digest(data):
            self._kept.append(f"  {path} {why}")
            return
        with atomic_write(path, binary=True) as file:
            file.write(data)
        self.add(path, sources, _digest(data))

    def add(self, path: Path, sources: str = "", content: bytes | None = None) -> None:
        line = b" ".join([self._name(path), content or _content(path), _digest(sources)])
        with suppress(OSError), (self._folder / NAME).open("ab") as file:
            file.write(b"\n" + line)  # A torn line does not spoil the next.

    def refuse_to_replace(self, path: Path) -> None:
        if why := self.why_keep(path):
            raise PhonclassError(
                f"{path}: it {why}, so it is kept. Choose another output, or give --overwrite."
            )

    def report(self) -> None:
        if self._kept:
            heading = f"Kept {len(self._kept):,} file(s) as they are; --overwrite replaces them."
            warn("\n".join([heading, *self._kept]))

    def _own(self, path: Path) -> set[tuple[bytes, bytes]]:
        return self._entries[self._name(path)]

    def _name(self, path: Path) -> bytes:
        """From the folder, so that the whole of it can be moved or copied."""
        path, folder = path.resolve(), self._real_folder
        return _digest(
            (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
        )

    @cached_property
    def _real_folder(self) -> Path:
        return self._folder.resolve()

    @cached_property
    def _entries(self) -> dict[bytes, set[tuple[bytes, bytes]]]:
        entries = defaultdict(set)
        with suppress(OSError):
            for line in (self._folder / NAME).read_bytes().splitlines():
                if len(fields := line.split()) == 3:
                    entries[fields[0]].add((fields[1], fields[2]))
        return dict(entries)


def _content(path: Path) -> bytes:
    with suppress(OSError):
        return _digest(path.read_bytes())
    return b"unreadable"


def _digest(data: bytes | str) -> bytes:
    data = data if isinstance(data, bytes) else ascii(data).encode()
    return hashlib.sha256(data).hexdigest()[:32].encode()
