"""Where each suspect stands in its label file, so that `apply` can find it again."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from phonclass.errors import collected_warnings
from phonclass.io import CorpusOptions
from phonclass.io.corpus.annotation import read_tier
from phonclass.io.corpus.loading import AnnotatedRecording
from phonclass.io.labels.time_axis import time_shift
from phonclass.io.labels.units import ticks_per_second
from phonclass.io.symbols import COUNTING, read_symbols
from phonclass.review.suspects import Suspect


def whole(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def common_folder(paths: Collection[Path]) -> Path:
    # Given parts it compares whole folders, and unlike commonpath it accepts several drives.
    return Path(*os.path.commonprefix([whole(x).parent.parts for x in paths]))  # noqa: RUF071


def short_names(paths: Collection[Path]) -> dict[Path, str]:
    common = common_folder(paths)
    return {path: _name_under(common, whole(path)) for path in paths}


def _name_under(folder: Path, path: Path) -> str:
    """From the folder, or from `~` if that would still spell out the home folder."""
    if len(folder.parts) < len(Path.home().parts) and path.is_relative_to(Path.home()):
        return ("~" / path.relative_to(Path.home())).as_posix()
    return Path(*path.parts[len(folder.parts) :]).as_posix()


def label_folder(files: Collection[Path], given: Sequence[Path]) -> tuple[Path, str]:
    """The label files' folder, and a pattern for all of them if it was given whole."""
    common = common_folder(files)
    folders = [whole(x) for x in given if x.is_dir() and common.is_relative_to(whole(x))]
    if not folders:
        return common, ""
    return folders[0], " ".join(sorted({f"*{each.suffix}" for each in files}))


def way_to(folder: Path, page: Path | None) -> str:
    """From the page, which knows its own place. That keeps the user's name out of it."""
    start, home = whole(page).parent if page else Path.cwd(), Path.home()
    if folder.is_relative_to(home) and not start.is_relative_to(home):
        return ("~" / folder.relative_to(home)).as_posix()
    same_drive = folder.anchor == start.anchor
    return (Path(os.path.relpath(folder, start)) if same_drive else folder).as_posix()


def stored_rows(
    item: AnnotatedRecording, suspects: Sequence[Suspect], options: CorpusOptions, folder: Path
) -> list[dict[str, Any]]:
    """Each one's row as its file has it, and how many of the file's units make a second."""
    recording, labels = item
    if (path := recording.label_path) is None:
        return [
            {"file": "", "row": x[1:4], "unit": 1, "recording": "", "tier": ""} for x in suspects
        ]
    counted = recording.is_symbols and read_symbols(recording.path).grid == COUNTING
    with collected_warnings():
        tier, _ = read_tier(recording, options)
        unit = "seconds" if counted else options.label_unit
        ticks = ticks_per_second(tier, path, unit, labels.rate, labels.duration)
        shift = time_shift(tier, path, recording.path, labels.duration)
    own = {
        "file": _name_under(folder, whole(path)),
        "unit": ticks,
        "recording": tier.recording,
        "tier": tier.name,
    }
    rows = [row for row in tier.rows if row[2].strip()]

    def row_of(suspect: Suspect) -> tuple[float, float, str]:
        start, end = (suspect.start + shift) * ticks, (suspect.end + shift) * ticks
        first, last, label, _ = max(rows, key=lambda x: min(x[1], end) - max(x[0], start))
        return first, last, label.strip()

    return [own | {"row": row_of(each)} for each in suspects]
