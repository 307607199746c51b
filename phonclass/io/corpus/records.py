"""How to read a corpus, and what is found in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from phonclass.io.labels.formats import SUFFIXES
from phonclass.io.labels.tier import Tier
from phonclass.timing import Interval


@dataclass(frozen=True)
class CorpusOptions:
    #: A tier's name, or its number from 1.
    tier: str | int | None = None
    #: Another tree of label files, or one file for all recordings.
    labels: Path | None = None
    #: "timit39", a file of two columns, or a mapping in which None or "" drops a label.
    label_map: str | Path | Mapping[str, str | None] | None = None
    #: The labels to keep, after the map.
    only: tuple[str, ...] = ()
    #: Globs for a recording's file name, stem, relative path, or any folder in that path.
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    label_unit: str | None = None
    channel: int | None = None
    #: The rate of raw audio.
    rate: int | None = None
    #: Whether unlabelled stretches are a class.
    background: bool = True


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path
    #: A relative path with no suffix, unique in the corpus even where case is ignored.
    name: str
    #: The folder that holds it, or the one above `wav/`.
    speaker: str
    is_symbols: bool = False
    label_path: Path | None = None
    #: Whether it is one clip of the class that its folder, `speaker`, is named for.
    from_folder: bool = False
    #: Its part of a label file that covers many recordings, so that the file is parsed once.
    tiers: list[Tier] | None = field(default=None, repr=False, compare=False)
    #: Why its labels cannot be told from others. Raised on reading them, so a batch can go on.
    fault: str | None = None

    @property
    def labelled(self) -> bool:
        return self.label_path is not None or self.from_folder

    def output_path(self, folder: Path, format: str) -> Path:
        return folder / f"{self.name}{SUFFIXES[format]}"


class Origin(NamedTuple):
    """Where the intervals of an annotation were read."""

    file: Path | None  #: None if the label is the folder's name
    tier: str
    labels: list[str]  #: each interval's own, before the label map


class Annotation(NamedTuple):
    #: After the label map and `only`, and within the recording.
    intervals: list[Interval]
    #: The stretches that nobody labelled.
    background: list[Interval]
    duration: float
    #: The audio's rate; 0 for symbols.
    rate: int
    origin: Origin
