"""Standard error: progress, notes, warnings and errors. Results go to standard output."""

import io
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from phonclass.errors import PhonclassWarning

if TYPE_CHECKING:
    from phonclass.runtime.threads import Progress

_MOST_WARNINGS = 30
_quiet = False


@contextmanager
def session(quiet: bool) -> Iterator[None]:
    global _quiet
    _quiet, said = quiet, set[str]()
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Closed by the caller, as some service managers do.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)

    def show(message: Warning | str, *where: Any, **more: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            if len(said) <= _MOST_WARNINGS:
                say(f"Warning: {message}")

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always", PhonclassWarning)
        warnings.showwarning = show
        logging.getLogger("phonclass").addHandler(handler := _Notes())
        stack.callback(logging.getLogger("phonclass").removeHandler, handler)
        if threading.current_thread() is threading.main_thread():
            # As for Ctrl-C, so that temporary files are removed.
            earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, earlier)
        try:
            yield
        finally:
            if len(said) > _MOST_WARNINGS:
                say(f"... and {len(said) - _MOST_WARNINGS:,} more warnings.")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def say(text: str) -> None:
    from phonclass.io.output.tables import visible

    print("\n".join(map(visible, text.split("\n"))), file=sys.stderr, flush=True)


def note(text: str) -> None:
    """Something that `--quiet` leaves out."""
    if not _quiet:
        say(text)


def fail(message: str) -> NoReturn:
    say(f"Error: {message}")
    raise typer.Exit(1)


@contextmanager
def progress_bar(wanted: bool = True) -> "Iterator[Progress]":
    """A bar for the present stage, on a terminal only."""
    if _quiet or not wanted or not sys.stderr.isatty():
        yield lambda stage, share: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}"), progress.BarColumn()
    clock = progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    console = Console(stderr=True)
    with progress.Progress(
        *columns, *clock, console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Starting", total=1)

        def advance(stage: str, share: float) -> None:
            if stage != bar.tasks[0].description:
                bar.reset(task, description=stage)
            bar.advance(task, share)

        yield advance
