"""Write a file whole or not at all, and never over an input."""

import os
import re
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, BinaryIO, Literal, TextIO, overload

from phonclass.errors import PhonclassError
from phonclass.io.text import StrPath

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(?:dev|proc/self)/fd/(\d{1,9})")


@overload
def atomic_write(
    path: StrPath, *, binary: Literal[False] = False, durable: bool = False
) -> AbstractContextManager[TextIO]: ...
@overload
def atomic_write(
    path: StrPath, *, binary: Literal[True], durable: bool = False
) -> AbstractContextManager[BinaryIO]: ...
def atomic_write(
    path: StrPath, *, binary: bool = False, durable: bool = False
) -> AbstractContextManager[IO[Any]]:
    """Open a file that appears at `path` only if the block ends without an error.

    Text is UTF-8 with plain line feeds. With `durable`, the data reach the disk before the name
    does. Devices and pipes are written directly.
    """
    return _writing(Path(path), binary, durable)


@contextmanager
def _writing(path: Path, binary: bool, durable: bool) -> Iterator[IO[Any]]:
    try:
        # Standard output may be a regular file, whose position is shared with the shell.
        if named := _DESCRIPTOR.fullmatch(str(path)):
            descriptor = int(named[2]) if named[2] else 1 if named[1] == "out" else 2
            with _open(os.dup(descriptor), "w", binary) as file:
                yield file
        elif path.exists() and not path.is_file():
            with _open(path, "w", binary) as file:
                yield file
        else:
            with _replacing(Path(os.path.realpath(path)), binary, durable) as file:
                yield file
    except BrokenPipeError:
        raise  # The reader has had enough, as `head` does. That is no fault of the path.
    except OSError as error:
        raise PhonclassError(
            f"{path}: cannot be written ({error.strerror or error}). "
            "Check the path, its permissions and the free space, or choose another with -o."
        ) from None


@contextmanager
def _replacing(target: Path, binary: bool, durable: bool) -> Iterator[IO[Any]]:
    if not target.parent.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
    # A rename would replace a file that its owner has protected.
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError("it is read-only")
    temporary = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        with _open(temporary, "x", binary) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with suppress(OSError):
            temporary.chmod(stat.S_IMODE(target.stat().st_mode))
        temporary.replace(target)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


def _open(path: Path | int, mode: str, binary: bool) -> IO[Any]:
    if binary:
        return open(path, mode + "b")  # noqa: PTH123
    # File names that are not valid UTF-8 keep their bytes.
    return open(path, mode, encoding="utf-8", errors="surrogateescape", newline="")  # noqa: PTH123


def check_writable(path: StrPath) -> None:
    """Raise now, not after long work, if the file plainly cannot be written."""
    target = Path(path).absolute()
    nearest = next(each for each in (target, *target.parents) if os.path.lexists(each))
    if nearest.is_dir() == (nearest == target) or not os.access(nearest, os.W_OK):
        cause = "it is a folder" if target.is_dir() else f"{nearest} does not allow it"
        raise PhonclassError(f"{path}: cannot be written, as {cause}. Choose another with -o.")


def refuse_overwrite(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None]) -> None:
    """Raise if any output is one of the inputs, under any name or link."""
    existing = {key: path for path in outputs if (key := _identity(path))}
    for path in inputs if existing else ():
        if (key := _identity(path)) in existing:
            raise PhonclassError(
                f"{existing[key]}: writing it would overwrite the input {path}. "
                "Choose another output with -o."
            )


def _identity(path: StrPath | None) -> tuple[int, int] | None:
    if path is None:
        return None
    try:
        # Standard input may be a file too.
        status = os.fstat(0) if str(path) == "-" else Path(os.path.realpath(path)).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
