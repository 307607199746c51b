"""What the names of files and folders say, and which recording a name refers to."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from phonclass.io.audio.reader import AUDIO_SUFFIXES, RAW_SUFFIXES
from phonclass.io.labels.formats import BY_SUFFIX
from phonclass.io.symbols import SYMBOL_SUFFIXES, holds_symbols

_KNOWN_SUFFIXES = {*AUDIO_SUFFIXES, *BY_SUFFIX, *SYMBOL_SUFFIXES, ".raw", ".pcm", ".mfc"}

#: Folders that are named for the kind of file in them, not for a speaker or a class.
AUDIO_FOLDER = re.compile(
    r"(?:wavs?|waves?|audios?|sounds?|flac|mp3|sph|recordings|symbols)"
    r"(?:[-_]?\d+k(?:hz)?|[-_ ]?files)?|wav(?:16|22|44|48)",
    re.IGNORECASE,
)
LABEL_FOLDER = re.compile(
    r"(?:phone[-_]?)?(?:labs?|labels?|text[-_]?grids?|phn|annotations?|alignments?|aligned|"
    r"transcripts?|transcriptions?|txt)(?:[-_ ]?files)?",
    re.IGNORECASE,
)


def name_parts(name: str) -> tuple[str, ...]:
    """The folders and stem that identify a recording, however a label file spells its path."""
    # CTM cannot hold a space, and macOS decomposes accents.
    name = re.sub(r"\s", "_", unicodedata.normalize("NFC", name))
    *folders, last = re.split(r"[/\\]", name)
    stem, dot, suffix = last.rpartition(".")
    telling = (
        folder
        for folder in folders
        if folder not in ("", "*", ".", "..")
        and not (AUDIO_FOLDER.fullmatch(folder) or LABEL_FOLDER.fullmatch(folder))
    )
    return (*telling, stem if stem and dot + suffix.lower() in _KNOWN_SUFFIXES else last)


def wildcard(name: str) -> Callable[[str], bool] | None:
    """For an MLF's name with `*` or `?` in it, a test of whether a recording's path fits."""
    parts = name_parts(re.sub(r"\.\*$", ".lab", name))
    if not re.search(r"[*?]", pattern := "/".join(parts)):
        return None
    like = re.compile(re.escape(pattern).replace(r"\*", "[^/]*").replace(r"\?", "[^/]"))
    return lambda path: bool(like.fullmatch("/".join(name_parts(path)[-len(parts) :])))


def shared_ending(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    """How many parts two names have in common, counted from the stem."""
    pairs = enumerate(zip(reversed(one), reversed(other), strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(one), len(other)))


def is_symbols(path: Path) -> bool:
    suffix = path.suffix.lower()
    other = suffix in (*AUDIO_SUFFIXES, *RAW_SUFFIXES, *BY_SUFFIX) and suffix not in SYMBOL_SUFFIXES
    # Looking into a pipe would use up its start.
    return suffix == ".sym" or (not other and path.is_file() and holds_symbols(path))
