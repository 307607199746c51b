"""From the paths that a user gives to a list of recordings."""

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from phonclass.errors import PhonclassError, warn
from phonclass.io.audio.reader import AUDIO_SUFFIXES, RAW_SUFFIXES
from phonclass.io.corpus.folders import Folders, split_name
from phonclass.io.corpus.pairing import Pairing, absolute
from phonclass.io.corpus.records import CorpusOptions, Recording
from phonclass.io.corpus.speakers import speakers_of
from phonclass.io.labels.formats import BY_SUFFIX
from phonclass.io.labels.names import AUDIO_FOLDER, is_symbols
from phonclass.io.symbols import SYMBOL_SUFFIXES
from phonclass.io.text import StrPath, clean_label, unreadable

Paths = StrPath | Iterable[StrPath]


class Discovery(NamedTuple):
    recordings: list[Recording]
    #: Label files with no recording, or names in such a file.
    orphans: list[tuple[Path, str]]
    #: By recording, the transcript that was passed over for having no times.
    untimed: dict[Path, Path]
    #: Every file that is named and placed like a recording's labels, used or not.
    candidates: list[Path]
    #: Where no recording has labels, a file beside them that shows the folders to be no classes.
    unread: Path | None


class _File(NamedTuple):
    path: Path
    #: From the folder that was given, with forward slashes.
    relative: str
    is_symbols: bool


def find_recordings(
    paths: Paths,
    options: CorpusOptions | None = None,
    *,
    transcripts: bool = False,
    ignore: Callable[[Path], bool] | None = None,
) -> list[Recording]:
    """The recordings in files and folders, sorted by path, each with the place of its labels.

    With `transcripts`, a recording with no timed labels is paired with untimed ones. Files for
    which `ignore` is true are passed over, as hidden ones are.
    """
    options = options or CorpusOptions()
    return discover(paths, options, transcripts=transcripts, ignore=ignore).recordings


def discover(
    paths: Paths,
    options: CorpusOptions,
    *,
    transcripts: bool = False,
    ignore: Callable[[Path], bool] | None = None,
) -> Discovery:
    roots = [Path(x) for x in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    folders = Folders(ignore)
    walked: dict[Path, Path] = {}
    unique: dict[str, _File] = {}
    # Folders first, so that a file given twice has its fuller name.
    for root in sorted(roots, key=lambda root: (not _is_folder(root), absolute(root))):
        for real, file in _scan(root, folders, options, walked):
            unique.setdefault(real, file)
    files = sorted(unique.values(), key=lambda file: file.path.parts)
    if not files:
        raise PhonclassError(
            f"{', '.join(map(str, roots[:3])) or 'The input'}: no recordings found. Give audio "
            "files, files of symbols, or folders of them; raw audio also needs --rate."
        )
    home = {folder: absolute(folder) for folder in {file.path.parent for file in files}}
    speakers = speakers_of(home.values())
    recordings = [
        Recording(file.path, name, speakers[home[file.path.parent]], file.is_symbols)
        for file, name in zip(files, _unique_names(files), strict=True)
    ]
    # Pair before filtering: a recording that is left out still has a claim to its labels.
    pairing = Pairing(recordings, folders, options, transcripts)
    if options.labels is None:
        pairing.nearby(list(walked.values()))
    elif _is_folder(Path(options.labels)):
        pairing.tree(Path(options.labels))
    else:
        pairing.one_file(Path(options.labels))
    pairing.use_transcripts()
    labelled = any(each.labelled for each in recordings)
    if options.labels is not None and not (labelled or pairing.untimed):
        raise PhonclassError(
            f"{options.labels}: has no labels for any recording, such as {recordings[0].path}. "
            "Name the labels by the recordings' stems."
        )
    # With any trace of labels, folders are more likely speakers than classes.
    bare = not (labelled or pairing.orphans or pairing.untimed)
    unread = pairing.file_beside() if bare else None
    if bare and unread is None and not options.has_words:
        recordings = _as_clips(recordings, home)
    kept = [recordings[index] for index in _filter(files, options)]
    return Discovery(kept, pairing.orphans, pairing.untimed, pairing.candidates, unread)


def _as_clips(recordings: list[Recording], home: dict[Path, Path]) -> list[Recording]:
    """If there are two folders or more, each is a class, and the speakers are those above."""
    named = {x: own.parent if AUDIO_FOLDER.fullmatch(own.name) else own for x, own in home.items()}
    if len({folder.name for folder in named.values()}) < 2:
        return recordings
    speakers = speakers_of(folder.parent for folder in named.values())
    folders = (named[each.path.parent] for each in recordings)
    return [
        replace(each, folder_label=clean_label(folder.name), speaker=speakers[folder.parent])
        for each, folder in zip(recordings, folders, strict=True)
    ]


def _is_folder(path: Path) -> bool:
    if str(path) == "-":
        return False
    try:
        path.stat()
    except OSError as error:
        raise unreadable(path, error) from None
    return path.is_dir()


def _scan(
    root: Path, folders: Folders, options: CorpusOptions, walked: dict[Path, Path]
) -> Iterator[tuple[str, _File]]:
    """The recordings under `root`, each with its real path."""
    if not _is_folder(root):
        symbols = is_symbols(root)
        # A shell's `*` brings the label files along.
        if symbols or root.suffix.lower() not in (*BY_SUFFIX, ".wrd"):
            name = "stdin" if str(root) == "-" else root.name
            yield os.path.realpath(root), _File(root, name, symbols)
        return
    tree = list(folders.walk(root))
    for folder, real, _ in tree:
        walked.setdefault(real, folder)
    audio = AUDIO_SUFFIXES | RAW_SUFFIXES if options.rate else AUDIO_SUFFIXES
    has_audio = any(split_name(name)[1] in audio for *_, listing in tree for name in listing.files)
    for folder, real, listing in tree:
        prefix = "".join(part + "/" for part in folder.relative_to(root).parts)
        for name in listing.files:
            # Among audio, a file of whole numbers is a result or a list, not a recording.
            if split_name(name)[1] not in (audio if has_audio else SYMBOL_SUFFIXES):
                continue
            if has_audio or is_symbols(folder / name):
                key = (
                    os.path.realpath(real / name)
                    if name in listing.links
                    else f"{real}{os.sep}{name}"
                )
                yield key, _File(folder / name, prefix + name, not has_audio)


def _unique_names(files: list[_File]) -> list[str]:
    names = [file.relative.removesuffix(file.path.suffix) for file in files]

    def clashes() -> list[list[int]]:
        # Outputs may go to a file system that ignores case, and CTM turns spaces to underscores.
        groups = defaultdict(list)
        for index, name in enumerate(names):
            groups[_spelling(name)].append(index)
        return [group for group in groups.values() if len(group) > 1]

    for group in clashes():
        paths = [absolute(files[index].path) for index in group]
        if len({path.parent for path in paths}) > 1:
            # Unlike commonpath, this takes paths on several drives.
            common = max(len(os.path.commonprefix([x.parent.parts for x in paths])), 1)  # noqa: RUF071
            for index, path in zip(group, paths, strict=True):
                names[index] = "/".join(path.with_suffix("").parts[common:])
    for group in clashes():
        if len({files[index].path.suffix.lower() for index in group}) > 1:
            for index in group:
                names[index] += files[index].path.suffix.lower().replace(".", "_")
    taken = set(map(_spelling, names))
    for group in clashes():
        number = 2
        for index in group[1:]:
            while _spelling(f"{names[index]}_{number}") in taken:
                number += 1
            names[index] += f"_{number}"
            taken.add(_spelling(names[index]))
    return names


def _spelling(name: str) -> str:
    return re.sub(r"\s", "_", name).casefold()


def _filter(files: list[_File], options: CorpusOptions) -> list[int]:
    kept = set(range(len(files)))
    if options.include or options.exclude:
        spellings = [_glob_targets(file) for file in files]
        if options.include:
            kept = {i for glob in options.include for i in _matching(glob, spellings)}
        kept -= {i for glob in options.exclude for i in _matching(glob, spellings)}
    if not kept:
        raise PhonclassError(
            f"--include and --exclude leave none of the {len(files)} recordings, such as "
            f"{files[0].relative}. A glob matches a file's name, stem, relative path or folder."
        )
    return sorted(kept)


def _glob_targets(file: _File) -> set[str]:
    parts = file.relative.split("/")
    leading = ("/".join(parts[:count]) for count in range(2, len(parts) + 1))
    bare = file.relative.removesuffix(file.path.suffix)
    return {*parts, *leading, bare, file.path.stem, file.path.as_posix()}


def _matching(glob: str, spellings: list[set[str]]) -> list[int]:
    # Case counts where it can, as X-SAMPA needs; else `sa*` also finds TIMIT's SA1.WAV.
    for flags in (re.NOFLAG, re.IGNORECASE):
        match = re.compile(
            fnmatch.translate(glob.replace(os.sep, "/").removeprefix("./").rstrip("/")), flags
        ).match
        if found := [index for index, names in enumerate(spellings) if any(map(match, names))]:
            return found
    warn(f"The glob {glob!r} matches no recording.")
    return []
