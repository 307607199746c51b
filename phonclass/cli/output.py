"""Where results go, and in which format."""

import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from phonclass.io import CorpusOptions

_BY_SUFFIX = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".json": "json",
    ".textgrid": "textgrid",
    ".lab": "lab",
    ".ctm": "ctm",
    ".html": "html",
    ".htm": "html",
}


def chosen_format(given: str | None, output: Path | None, choices: Collection[str]) -> str:
    if given is not None:
        return given
    if output is not None and (implied := _BY_SUFFIX.get(output.suffix.lower())) in choices:
        return str(implied)
    on_terminal = output is None and sys.stdout.isatty()
    return "csv" if "csv" in choices and not on_terminal else "table"


@contextmanager
def opened(output: Path | None, inputs: Iterable[Path | None]) -> Iterator[TextIO]:
    """Standard output, or a file that appears only if all goes well and that is no input."""
    if output is None or str(output) == "-":
        yield sys.stdout
        return
    from phonclass.io import atomic_write, refuse_overwrite

    refuse_overwrite([output], inputs)
    with atomic_write(output) as file:
        yield file


def files_of(paths: Iterable[Path], options: "CorpusOptions") -> list[Path | None]:
    """The recordings under `paths`, and their label files."""
    from phonclass.errors import collected_warnings
    from phonclass.io import find_recordings

    with collected_warnings():  # The work itself will say them.
        found = find_recordings(paths, options, transcripts=True)
    return [path for each in found for path in (each.path, each.label_path)]
