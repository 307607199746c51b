"""From a file's bytes to its text, numbers and labels."""

import math
import os
import re
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from phonclass.errors import PhonclassError, warn
from phonclass.io.trigraphs import from_trigraphs

StrPath = str | os.PathLike[str]


class Limit(NamedTuple):
    """On a kind of text. A file within it is read in under 4 GB of memory."""

    kind: str
    mebibytes: int
    lines: int
    advice: str = "Split it into smaller files."

    def check(self, path: StrPath, size: int, lines: int = 0) -> None:
        if size > self.mebibytes << 20 or lines > self.lines:
            raise PhonclassError(
                f"{path}: larger than the limit for {self.kind}, which is {self.mebibytes} MiB "
                f"and {self.lines:,} lines. {self.advice}"
            )


SYMBOLS = Limit("symbols", 256, 2**27)
LABELS = Limit("labels", 64, 3_000_000)
TRANSCRIPT = Limit("a transcript", 4, 1_000_000, "Split it and its recording.")
DICTIONARY = Limit("a dictionary", 64, 3_000_000, "Keep only the words that the transcripts need.")

# Tried after any byte-order mark. The last fits any bytes, and stands for failure.
_ENCODINGS = ["utf-8", "cp1252", "iso-8859-1"]
_UNDECODED = re.compile(r"[\udc80-\udcff]+")
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d(?:\.\d*)?)")


def unreadable(path: StrPath, error: OSError) -> PhonclassError:
    return PhonclassError(
        f"{path}: cannot be read ({error.strerror or error}). Check the path and its permissions."
    )


def read_bytes(path: StrPath, limit: Limit = LABELS) -> bytes:
    try:
        with Path(path).open("rb") as file:
            limit.check(path, size := os.fstat(file.fileno()).st_size)
            # A pipe or a device has no size, and may never end.
            data = file.read(size or (limit.mebibytes << 20) + 1)
    except OSError as error:
        raise unreadable(path, error) from None
    limit.check(path, len(data), max(data.count(b"\n"), data.count(b"\r")))
    return data


def decode(data: bytes, path: StrPath, *, quiet: bool = False) -> str:
    """The text, with plain line feeds and no byte-order marks."""
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding
    if encoding == _ENCODINGS[-1] or "\0" in text:
        raise PhonclassError(
            f"{path}: not text, or in an unknown encoding. Save it as plain text in UTF-8 "
            "(from a spreadsheet, as CSV UTF-8)."
        )
    if encoding == "cp1252" and not quiet:
        letters = " ".join(sorted(set(re.findall(r"[^\0-\x7f]", text)))[:8])
        warn(
            f"{path}: not Unicode, so its encoding is taken to be Windows-1252 ({letters}). "
            "If those letters are wrong, save it as UTF-8."
        )
    text = text.replace("\ufeff", "").replace("\r\r\n", "\n").replace("\r\n", "\n")
    return text.replace("\r", "\n").removesuffix("\x1a")


def require_text(data: bytes, path: StrPath) -> str:
    text = decode(data, path)
    if not text or text.isspace():
        raise PhonclassError(f"{path}: empty file. Save it again, or remove it.")
    return text


def read_text(path: StrPath, limit: Limit = LABELS) -> str:
    return require_text(read_bytes(path, limit), path)


def peek(path: StrPath) -> str:
    """The first lines of a file, to tell its kind by; nothing if it is not readable text."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(4096)
        if len(data) < 4096:
            return decode(data, path, quiet=True)
        # Do not cut a UTF-8 character in two.
        head = data if b"\0" in data else data.rstrip(bytes(range(128, 256)))
        text = decode(head, path, quiet=True)
    except (OSError, PhonclassError):
        return ""
    return text.rpartition("\n")[0] or text


@lru_cache(maxsize=4096)
def clean_label(label: str) -> str:
    """Labels that look the same are the same: no padding or trigraphs, and in NFC."""
    if not label.isascii():
        # Under an ASCII locale, arguments and folder names arrive with their UTF-8 undecoded.
        label = _UNDECODED.sub(lambda x: os.fsencode(x[0]).decode(errors="surrogateescape"), label)
    label = label.replace("\ufeff", "").replace("\u200b", "").strip()
    return unicodedata.normalize("NFC", from_trigraphs(label))


def to_number(cell: str) -> float | None:
    """A finite number, with a decimal point or comma, or the seconds in `h:mm:ss.s`."""
    try:
        value = float(cell)
    except ValueError:
        cell = cell.strip().removeprefix("'").replace(",", ".").replace("−", "-")
        if clock := _CLOCK.fullmatch(cell):
            return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
        try:
            value = float(cell)
        except ValueError:
            return None
    return value if math.isfinite(value) and "_" not in cell else None


def to_time(cell: str, path: StrPath, line: int) -> float:
    value = to_number(cell)
    if value is None:
        raise PhonclassError(
            f"{path}, line {line}: {excerpt(cell)} is not a time. Write a plain number such as "
            "1.25, with no unit or thousands separator, or remove the line."
        )
    return value


def excerpt(text: str) -> str:
    """A piece of a user's file, short and harmless enough for a message."""
    text = text.strip()
    return repr(text if len(text) <= 50 else text[:50] + "…")
