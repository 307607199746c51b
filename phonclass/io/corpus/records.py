"""How to read a corpus, and what is found in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from phonclass.io.labels.formats import SUFFIXES
from phonclass.io.labels.tier import Tier
from phonclass.io.labels.tier_choice import Level, TierChoice
from phonclass.timing import Interval


@dataclass(frozen=True)
class CorpusOptions:
    #: A tier's name or its number from 1, or several in order of preference.
    tier: TierChoice = None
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
    #: With either of these, transcripts are words: a dictionary's path or "ipa", and a language.
    dictionary: str | Path | None = None
    language: str | None = None

    @property
    def has_words(self) -> bool:
        return self.dictionary is not None or self.language is not None

    def for_phones(self) -> "CorpusOptions":
        """The same, for the segmented recordings of a corpus whose transcripts are words."""
        return replace(self, dictionary=None, language=None)


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path
    #: A relative path with no suffix, unique in the corpus even where case is ignored.
    name: str
    #: The folder that stands for its speaker; see `speakers.py`.
    speaker: str
    is_symbols: bool = False
    label_path: Path | None = None
    #: For a clip in a folder that is named for its class, that name.
    folder_label: str | None = None
    #: Its part of a label file that covers many recordings, so that the file is parsed once.
    tiers: list[Tier] | None = field(default=None, repr=False, compare=False)
    #: Why its labels cannot be told from others. Raised on reading them, so a batch can go on.
    fault: str | None = None
    #: Its speaker's, where that has been found already.
    channel: int | None = None

    @property
    def from_folder(self) -> bool:
        return self.folder_label is not None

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
    #: What the tier holds, going by its name or its format; None if they do not say.
    level: Level | None = None
    #: The same speaker's other tiers of phones.
    passed_over: Sequence[str] = ()


class Annotation(NamedTuple):
    #: After the label map and `only`, and within the recording.
    intervals: list[Interval]
    #: The stretches that nobody labelled.
    background: list[Interval]
    duration: float
    #: The audio's rate; 0 for symbols.
    rate: int
    origin: Origin
