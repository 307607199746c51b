"""What every subcommand shares: groups of options, and how it ends."""

import errno
import glob
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import typer

from phonclass.cli import terminal
from phonclass.cli.options import Quiet
from phonclass.errors import PhonclassError

_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """A parameter whose type is a dataclass becomes that class's options. `--quiet` is added."""
    own = inspect.signature(function).parameters
    groups = {
        name: inspect.signature(each.annotation).parameters
        for name, each in own.items()
        if is_dataclass(each.annotation) and callable(each.annotation)
    }

    @wraps(function)
    def command(quiet: bool, **given: Any) -> None:
        with terminal.session(quiet):
            try:
                for name, value in given.items() if sys.platform == "win32" else ():
                    given[name] = _expanded(value)
                for name, members in groups.items():
                    given[name] = own[name].annotation(
                        **{each: given.pop(each) for each in members}
                    )
                function(**given)
                sys.stdout.flush()
            except PhonclassError as error:
                terminal.fail(str(error))
            except MemoryError:
                terminal.fail("There is not enough memory. Try fewer --jobs, or a smaller input.")
            except OSError as error:
                # Python would try once more at exit, and complain again.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                # Windows calls writing to a closed pipe an invalid argument.
                closed = sys.platform == "win32" and error.errno == errno.EINVAL
                if isinstance(error, BrokenPipeError) or (closed and not error.filename):
                    raise typer.Exit(141) from None
                terminal.fail(f"{error.filename or 'The output'}: {error.strerror or error}.")

    flat = [each for name in own for each in groups.get(name, {name: own[name]}).values()]
    flat.append(inspect.Parameter("quiet", _KEYWORD, default=False, annotation=Quiet))
    command.__signature__ = inspect.Signature([each.replace(kind=_KEYWORD) for each in flat])  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in flat}
    return command


def _expanded(value: Any) -> Any:
    """Windows shells leave `~` and `*.wav` to the program."""
    if isinstance(value, Path):
        return value.expanduser()
    if not (isinstance(value, list) and all(isinstance(each, Path) for each in value)):
        return value
    paths = []
    for path in map(Path.expanduser, value):
        found = [] if path.exists() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
        paths += [Path(each) for each in found] or [path]
    return paths
