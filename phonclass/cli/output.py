"""Where results go, and in which format."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import typer

from phonclass.cli.options import AudioReading, Words

#: The formats that a suffix of the same name implies.
_NAMED = ("csv", "jsonl", "json", "textgrid", "eaf", "lab", "ctm", "html")
_BY_SUFFIX = {f".{name}": name for name in _NAMED} | {".htm": "html"}


def implied_format(output: Path | None) -> str | None:
    return None if output is None else _BY_SUFFIX.get(output.suffix.lower())


def chosen_format(given: str | None, output: Path | None, choices: Collection[str]) -> str:
    if given is not None:
        return given
    if implied := implied_format(output):
        if implied not in choices:
            raise typer.BadParameter(
                f"this command does not write {implied}. Its formats are {', '.join(choices)}.",
                param_hint="-o",
            )
        return implied
    on_terminal = _file(output) is None and sys.stdout.isatty()
    return "csv" if "csv" in choices and not on_terminal else "table"


def check_outputs(
    outputs: Iterable[Path | None],
    paths: Sequence[Path],
    reading: AudioReading,
    *others: Path | None,
    words: Words | None = None,
) -> None:
    """Before any long work: each file can be written, and is no input and no label file."""
    from phonclass.io import check_writable, protect_corpus

    files = list(filter(None, map(_file, outputs)))
    protect_corpus(files, paths, reading.options(words), others)
    for file in files:
        check_writable(file)


def check_folder(folder: Path) -> None:
    from phonclass.errors import PhonclassError
    from phonclass.io import check_writable

    if folder.exists() and not folder.is_dir():
        raise PhonclassError(
            f"{folder}: is a file, but each recording needs its own. Name a folder."
        )
    check_writable(folder / ".phonclass-probe")


@contextmanager
def opened(output: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that appears only if all goes well."""
    from phonclass.io import atomic_write

    if (path := _file(output)) is None:
        yield sys.stdout
    else:
        with atomic_write(path) as file:
            yield file


def _file(output: Path | None) -> Path | None:
    return None if str(output) == "-" else output
