"""Match the names in a label file, or the files of a label tree, to recordings."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from phonclass.io.corpus.records import Recording
from phonclass.io.labels.names import name_parts

Parts = tuple[str, ...]


class Match(NamedTuple):
    #: The names that fit a recording best. More than one is ambiguous.
    names: list[str]
    #: Another recording that the name fits as well, which is ambiguous too.
    rival: Path | None


class Matcher:
    """A name belongs to the recording with whose path it shares the longest ending."""

    def __init__(self, recordings: Sequence[Recording], absolute: Sequence[Path]) -> None:
        self._recordings, self._absolute = recordings, absolute
        self._exact: dict[Parts, list[int]] = defaultdict(list)
        self._folded: dict[Parts, list[int]] = defaultdict(list)
        for index, (recording, path) in enumerate(zip(recordings, absolute, strict=True)):
            endings = set(_endings(recording, path))
            for ending in endings:
                self._exact[ending].append(index)
            for ending in set(map(_fold, endings)):
                self._folded[ending].append(index)

    def match(self, names: Mapping[str, Parts]) -> dict[int, Match]:
        """For each recording that a name fits, by its index."""
        # Names that end alike are taken together, which keeps repeated stems linear.
        groups: dict[tuple[bool, Parts], list[str]] = defaultdict(list)
        for name, parts in names.items():
            if found := self._ending(parts):
                groups[found].append(name)
        best: dict[int, tuple[tuple[bool, int], Match]] = {}
        for (exact, ending), group in groups.items():
            indices = (self._exact if exact else self._folded)[ending]
            whole = [name for name in group if len(names[name]) == len(ending)]
            if not whole:
                # The rest of the name differs: the corpus has moved, or it is another speaker's.
                if len(indices) > 1 and len(ending) == 1:
                    continue
                whole = [x for x in group if not self._is_elsewhere(names[x], ending, indices[0])]
            for index in indices if whole else ():
                others = (self._recordings[i].path for i in indices if not self._alike(i, index))
                rank = exact, len(ending)
                if index not in best or best[index][0] < rank:
                    best[index] = rank, Match(whole, next(others, None))
        return {index: match for index, (_, match) in best.items()}

    def _ending(self, parts: Parts) -> tuple[bool, Parts] | None:
        for skip in range(len(parts)):
            if parts[skip:] in self._exact:
                return True, parts[skip:]
            if (folded := _fold(parts[skip:])) in self._folded:
                return False, folded
        return None

    def _alike(self, one: int, other: int) -> bool:
        """`a.wav` and `a.flac` are one recording in two formats, and share their labels."""
        a, b = self._absolute[one], self._absolute[other]
        return one == other or (a.stem == b.stem and name_parts(str(a)) == name_parts(str(b)))

    def _is_elsewhere(self, parts: Parts, ending: Parts, index: int) -> bool:
        folder = parts[-len(ending) - 1]
        above = self._absolute[index].parents[len(ending) : len(ending) + 2]
        # Unlike Path.is_dir, this takes any string that a label file may hold.
        return any(os.path.isdir(parent / folder) for parent in above)  # noqa: PTH112


def _endings(recording: Recording, path: Path) -> Iterator[Parts]:
    parts = name_parts(str(path.with_suffix(".wav")))
    for skip in range(len(parts)):
        yield parts[skip:]
    yield name_parts(recording.name + ".wav")
    # Kaldi's ids put the speaker in front.
    for joint in "_-":
        yield (joint.join(parts[-2:]),)


def _fold(parts: Parts) -> Parts:
    return tuple(part.casefold() for part in parts)
