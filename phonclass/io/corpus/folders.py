"""Folder listings, each read once, and what kind of file each name in them is."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from phonclass.errors import PhonclassError
from phonclass.io.delimited import find_table
from phonclass.io.labels import lines as by_line
from phonclass.io.labels.formats import BY_SUFFIX, Kind, format_of
from phonclass.io.labels.table import find_label_table, names_files
from phonclass.io.symbols import holds_symbols
from phonclass.io.text import peek, unreadable


class Listing(NamedTuple):
    files: list[str]
    folders: list[str]
    links: set[str]


class Folders:
    def __init__(self, ignore: Callable[[Path], bool] | None = None) -> None:
        self._ignore = ignore
        self._listings: dict[Path, Listing] = {}

    def listing(self, folder: Path, *, needed: bool = False) -> Listing:
        """Sorted, and without hidden names. A folder not `needed` may be missing or closed."""
        if folder not in self._listings:
            found = Listing([], [], set())
            try:
                with os.scandir(folder) as entries:
                    for entry in sorted(entries, key=lambda entry: entry.name):
                        if entry.name.startswith((".", "~$")) or entry.name in _SYSTEM_FOLDERS:
                            continue
                        if self._ignore and self._ignore(folder / entry.name):
                            continue
                        if entry.is_symlink():
                            found.links.add(entry.name)
                        if _is_folder(entry):
                            found.folders.append(entry.name)
                        elif entry.is_symlink() or entry.is_file():
                            found.files.append(entry.name)
            except OSError as error:
                if needed:
                    raise unreadable(folder, error) from None
                return found
            self._listings[folder] = found
        return self._listings[folder]

    def walk(self, root: Path) -> Iterator[tuple[Path, Path, Listing]]:
        """Each folder under `root` once, with its real path. Links to folders come last."""
        seen: set[Path] = set()
        pending = [(root, root.resolve())]
        linked: list[tuple[Path, Path]] = []
        while pending or linked:
            folder, real = pending.pop() if pending else linked.pop(0)
            if real in seen:
                continue
            seen.add(real)
            listing = self.listing(folder, needed=True)
            yield folder, real, listing
            for name in reversed(listing.folders):
                if name not in listing.links:
                    pending.append((folder / name, real / name))
                # A link that points upwards would bring in the corpus's neighbours.
                elif not real.is_relative_to(target := (real / name).resolve()):
                    linked.append((folder / name, target))


_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself.
        return False


def split_name(name: str) -> tuple[str, str]:
    """The stem, and the suffix in lower case."""
    stem, dot, suffix = name.rpartition(".")
    return (stem, dot + suffix.lower()) if stem else (name, "")


def label_kind(path: Path) -> Kind:
    """What a file with a label suffix holds. A damaged one counts, so that it is reported."""
    suffix = path.suffix.lower()
    holds = BY_SUFFIX[suffix].holds
    if len(holds) == 1:
        return next(iter(holds))
    text = peek(path)
    try:
        if table := find_label_table(text, path):
            shared: Kind = "results" if "posterior" in table.names else "shared"
            return shared if names_files(table.names) else "timed"
        if "other" in holds and find_table(text, path, lambda names: names[:1] == ["time"]):
            return "other"
        found = format_of(text, path).holds
    except PhonclassError:
        return "timed"
    if len(found) == 1:
        return next(iter(found))
    timit_sentence = suffix == ".txt" and re.fullmatch(r"\d+ \d+ \S+ .*\s*", text)
    if "other" in holds and (timit_sentence or holds_symbols(path)):
        return "other"
    lines = by_line.numbered(text)
    timed = not lines or by_line.find_separator(lines) or by_line.xlabel_body(lines) is not None
    return "transcript" if "transcript" in holds and not timed else "timed"
