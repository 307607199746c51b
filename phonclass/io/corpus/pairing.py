"""Find each recording's labels: beside it, in a sibling folder or tree, or in a file for all."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import groupby
from pathlib import Path

from phonclass.errors import PhonclassError, collected_warnings, warn
from phonclass.io.audio.reader import AUDIO_SUFFIXES
from phonclass.io.corpus.folders import Folders, label_kind, split_name
from phonclass.io.corpus.matching import Match, Matcher
from phonclass.io.corpus.records import CorpusOptions, Recording
from phonclass.io.labels.formats import BY_SUFFIX, has_tiers, read_tiers
from phonclass.io.labels.names import AUDIO_FOLDER, LABEL_FOLDER, name_parts, wildcard
from phonclass.io.labels.reader import Entries, read_entries
from phonclass.io.labels.tier_choice import as_choices, choose_tier, level_of, speakers_tiers
from phonclass.io.text import excerpt

_SHARED = {suffix for suffix, each in BY_SUFFIX.items() if "shared" in each.holds}
#: Plain text beside a single recording is too often something else to be searched for its labels.
_SHARED_AROUND = {suffix for suffix in _SHARED if "transcript" not in BY_SUFFIX[suffix].holds}


#: What systems, editors and publishers leave among recordings.
_NOT_LABELS = re.compile(
    r"thumbs\.db|desktop\.ini|(?:readme|licen[cs]e|copying).*|.*\.(?:pkf?|asd|sfk|reapeaks)",
    re.IGNORECASE,
)


def absolute(path: Path) -> Path:
    """Without following links: a link's own folder names its speaker and holds its labels."""
    return Path(os.path.abspath(path))  # noqa: PTH100


class Pairing:
    """Gives `recordings` their labels, and notes the labels that are left over."""

    def __init__(
        self,
        recordings: list[Recording],
        folders: Folders,
        options: CorpusOptions,
        transcripts: bool,
    ) -> None:
        self.recordings = recordings
        #: Files, and names within files, that label no recording.
        self.orphans: list[tuple[Path, str]] = []
        #: Transcripts that were passed over, by their recording.
        self.untimed: dict[Path, Path] = {}
        #: Every file that is named and placed like a recording's labels, used or not.
        self.candidates: list[Path] = []
        self._folders, self._options, self._transcripts = folders, options, transcripts
        self._places = cache(self._find_places)
        self._by_stem = cache(partial(_by_stem, folders))

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.recordings, [absolute(each.path) for each in self.recordings])

    def nearby(self, walked: list[Path]) -> None:
        """Pair by stem, and then through any file of the corpus that names its recordings."""
        for folder, group in groupby(enumerate(self.recordings), lambda each: each[1].path.parent):
            places = [(place, self._by_stem(place)) for place in self._places(folder)]
            for index, recording in group:
                stem = recording.path.stem
                files = [x / name for x, names in places for name in names.get(_key(stem), ())]
                # Case is ignored, unless it is all that tells two recordings apart.
                exact = [file for file in files if file.stem == stem]
                others = (x for x in files if not _has_twin(recording.path, x.stem))
                self._choose(index, exact or others)
        self._note_orphans((x, self._folders.listing(x).files) for x in walked)
        if all(each.labelled for each in self.recordings):
            return
        stems = {_key(recording.path.stem) for recording in self.recordings}
        spare = [
            folder / name
            for folder in walked
            for name in self._folders.listing(folder).files
            if _key(split_name(name)[0]) not in stems
        ]
        # Around a single file, a table may be about anything, and its faults are not ours.
        parents = dict.fromkeys(each.path.parent for each in self.recordings)
        inside = set(map(absolute, walked))
        outside = {absolute(x): x for parent in parents for x in self._places(parent)}
        around = [
            place / name
            for key, place in outside.items()
            if key not in inside
            for name in self._folders.listing(place).files
            if split_name(name)[1] in _SHARED_AROUND
        ]
        self._all_shared(spare, around)

    def tree(self, root: Path) -> None:
        """Pair with the files under `root`, by as much of the path as they share."""
        groups: dict[str, list[Path]] = defaultdict(list)
        for folder, _, listing in self._folders.walk(root):
            for name in listing.files:
                if split_name(name)[1] in BY_SUFFIX:
                    relative = (folder / name).relative_to(root)
                    groups["/".join(name_parts(str(relative)))].append(folder / name)
        matches = self._matcher.match({name: tuple(name.split("/")) for name in groups})
        for index, match in matches.items():
            self._choose(index, groups[match.names[0]])
            if (chosen := self.recordings[index]).label_path:
                fault = self._ambiguity(chosen, root, match)
                self.recordings[index] = replace(chosen, fault=fault)
        matched = {name for match in matches.values() for name in match.names}
        spare = [file for name in groups if name not in matched for file in groups[name]]
        self._note_orphans((file.parent, [file.name]) for file in spare)
        self._all_shared(spare, [])

    def one_file(self, path: Path) -> None:
        entries = read_entries(path)
        if "" not in entries:
            self._shared(path, entries, self._unlabelled())
            return
        # The file names no recording, so it is for the only one, or for the one with its stem.
        indices = [i for i, x in enumerate(self.recordings) if _key(x.path.stem) == _key(path.stem)]
        indices = [0] if len(self.recordings) == 1 else indices
        if len(indices) != 1:
            raise PhonclassError(
                f"{path}: holds the labels of one recording, but there are "
                f"{len(self.recordings)}. Give --labels a folder, an MLF, a CTM, or a table with "
                "a file column."
            )
        self.recordings[indices[0]] = replace(self.recordings[indices[0]], label_path=path)

    def _choose(self, index: int, files: Iterable[Path]) -> None:
        recording = self.recordings[index]
        transcript = None
        files = sorted(files, key=lambda file: list(BY_SUFFIX).index(file.suffix.lower()))
        self.candidates += files
        if self._options.has_words and self._transcripts and (words := self._words_among(files)):
            self.recordings[index] = replace(recording, label_path=words)
            return
        last_resort = None
        for file in files:
            kind = "other" if file == recording.path else label_kind(file)
            if kind == "transcript":
                transcript = transcript or file
            elif kind != "other" and len(files) > 1 and self._lacks_phones(file):
                last_resort = last_resort or file
            elif kind != "other":
                self.recordings[index] = replace(recording, label_path=file)
                return
        if transcript:
            self.untimed[recording.path] = transcript
        if last_resort and not (transcript and self._transcripts):
            self.recordings[index] = replace(recording, label_path=last_resort)

    def _words_among(self, files: list[Path]) -> Path | None:
        """Tiers of words if there are any, and else plain text, before any other labels."""
        texts = [x for x in files if "transcript" in BY_SUFFIX[x.suffix.lower()].holds]
        texts.sort(key=lambda file: label_kind(file) == "timed")
        for file in filter(has_tiers, files):
            with suppress(PhonclassError), collected_warnings():
                if texts and not (
                    as_choices(self._options.tier) or speakers_tiers(read_tiers(file))
                ):
                    continue
            return file
        return next(iter(texts), None)

    def _lacks_phones(self, file: Path) -> bool:
        """Such a file must not hide another. A damaged one does, so that it is reported."""
        try:
            with collected_warnings():
                tier = (
                    choose_tier(read_tiers(file), self._options.tier, file)
                    if has_tiers(file)
                    else None
                )
        except PhonclassError:
            return False
        words = tier and level_of(tier.name) == "words" and not as_choices(self._options.tier)
        return bool(tier and (tier.is_blank or words))

    def file_beside(self) -> Path | None:
        """Any file among the recordings that may label them, in whatever format."""
        recordings = {each.path for each in self.recordings}
        for folder in dict.fromkeys(each.path.parent for each in self.recordings):
            for place in self._places(folder):
                for name in self._folders.listing(place).files:
                    audio = split_name(name)[1] in AUDIO_SUFFIXES or place / name in recordings
                    if not (audio or _NOT_LABELS.fullmatch(name)):
                        return place / name
        return None

    def use_transcripts(self) -> None:
        """Last of all, since timed labels win wherever they are."""
        for index in self._unlabelled() if self._transcripts else ():
            recording = self.recordings[index]
            transcript = self.untimed.get(recording.path)
            self.recordings[index] = replace(recording, label_path=transcript)

    def _unlabelled(self) -> set[int]:
        return {index for index, each in enumerate(self.recordings) if not each.labelled}

    def _all_shared(self, files: list[Path], around: list[Path]) -> None:
        free = self._unlabelled()
        broken: list[tuple[Path, str]] = []
        for ours, file in [(True, file) for file in files] + [(False, file) for file in around]:
            if free and file.suffix.lower() in _SHARED and label_kind(file) == "shared":
                try:
                    self._shared(file, read_entries(file), free, ours=ours)
                except PhonclassError as error:
                    if ours:
                        broken.append((file, str(error)))
                    else:
                        warn(f"{error} Its labels are not used.")
        for index in self._unlabelled() if broken else ():
            file, fault = broken[0]
            self.recordings[index] = replace(self.recordings[index], label_path=file, fault=fault)

    def _shared(self, path: Path, entries: Entries, free: set[int], *, ours: bool = True) -> None:
        # A table may spell one recording's name in two ways, such as `a` and `a.wav`.
        parts = {name: name_parts(name) for name in entries}
        patterns = {name: fits for name in entries if (fits := wildcard(name))}
        matches = self._matcher.match({x: parts[x] for x in parts if x not in patterns})
        for index in free - matches.keys() if patterns else ():
            own = str(absolute(self.recordings[index].path).with_suffix(".wav"))
            # As in HTK, the first pattern that fits.
            if name := next((name for name, fits in patterns.items() if fits(own)), None):
                matches[index] = Match([name], None)
        for index in sorted(free & matches.keys()):
            recording, match = self.recordings[index], matches[index]
            names = match.names
            # Results for `a.wav` and `a.flac` may stand in one table.
            if all(Path(name).suffix for name in names):
                names = [name for name in names if name.endswith(recording.path.name)] or names
            tiers = entries[names[0]]
            if len(names) > 1 and len({parts[name] for name in names}) == 1:
                tiers = [
                    same[0]._replace(rows=[row for tier in same for row in tier.rows])
                    for same in zip(*map(entries.__getitem__, names), strict=False)
                ]
                names = names[:1]
            if not tiers[0].timed and not self._transcripts:
                self.untimed[recording.path] = path
                continue
            if recording.tiers and recording.tiers[0].timed != tiers[0].timed:
                if recording.tiers[0].timed:
                    continue
                recording = replace(recording, label_path=None)
            fault = self._ambiguity(recording, path, Match(names, match.rival))
            if recording.label_path:
                fault = (
                    f"{recording.path}: both {recording.label_path} and {path} label it. "
                    "Choose one with --labels."
                )
            self.recordings[index] = replace(recording, label_path=path, tiers=tiers, fault=fault)
        if ours:
            matched = {name for match in matches.values() for name in match.names}
            self.orphans += [(path, name) for name in entries if name not in matched]

    def _ambiguity(self, recording: Recording, source: Path, match: Match) -> str | None:
        if len(match.names) > 1:
            cause = f"both {excerpt(match.names[0])} and {excerpt(match.names[1])} may mean"
        elif match.rival:
            cause = f"{excerpt(match.names[0])} may mean {match.rival} as well as"
        else:
            return None
        return f"{source}: {cause} {recording.path}. Name the labels by folder and stem."

    def _note_orphans(self, listed: Iterable[tuple[Path, list[str]]]) -> None:
        used: dict[Path, set[str]] = defaultdict(set)
        folder_of = cache(lambda parts: absolute(Path(*parts)))
        for each in self.recordings:
            for path in filter(None, (each.path, each.label_path)):
                used[folder_of(path.parts[:-1])].add(_key(path.stem))
        for folder, names in listed:
            stems = used[absolute(folder)]
            for name in names:
                stem, suffix = split_name(name)
                if suffix in BY_SUFFIX and suffix not in _SHARED and _key(stem) not in stems:
                    self.orphans.append((folder / name, ""))

    def _find_places(self, folder: Path) -> list[Path]:
        """The folders that may hold the labels of the recordings in `folder`."""
        places = [folder, *self._label_folders(folder)]
        full = absolute(folder)
        for depth, above in enumerate([full, *full.parents][:3]):
            if AUDIO_FOLDER.fullmatch(above.name):
                # Keep the user's spelling of the path where it reaches that far.
                named = len(folder.parts) > depth and ".." not in folder.parts[-depth - 1 :]
                base = folder.parents[depth] if named else above.parent
                below = full.relative_to(above)
                places += [sibling / below for sibling in self._label_folders(base)]
                places += [] if depth else [base]
        return places

    def _label_folders(self, folder: Path) -> Iterator[Path]:
        names = self._folders.listing(folder).folders
        return (folder / name for name in names if LABEL_FOLDER.fullmatch(name))


def _by_stem(folders: Folders, folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in folders.listing(folder).files:
        stem, suffix = split_name(name)
        if suffix in BY_SUFFIX:
            names[_key(stem)].append(name)
    return names


def _key(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).casefold()


def _has_twin(path: Path, stem: str) -> bool:
    twin = path.with_name(stem + path.suffix)
    return twin.exists() and path.exists() and not twin.samefile(path)
