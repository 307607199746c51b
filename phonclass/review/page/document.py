"""Put the suspects, their excerpts, the style and the script into one document."""

import hashlib
import json
import os
from base64 import b64encode
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

from phonclass.io import CorpusOptions, Recording
from phonclass.io.labels.names import is_symbols
from phonclass.review.audit import Suspect
from phonclass.review.page.excerpts import RATE, Excerpt, read_excerpts
from phonclass.review.page.media import flac, spectrogram
from phonclass.timing import Interval


def audit_page(
    suspects: Sequence[Suspect],
    options: CorpusOptions,
    *,
    total: int,
    neighbours: Mapping[Path, Sequence[Interval]],
    recordings: Mapping[Path, Recording] | None = None,
) -> str:
    """An HTML page that needs no other file and no network.

    Args:
        suspects: The ones to show, already ranked. Each adds about 30 kB.
        options: Its `channel` and `rate` say how to read the audio.
        total: How many labels were judged.
        neighbours: Each file's labelled intervals, to mark those around a suspect.
        recordings: Each file with its labels, whose speaker may have a channel of their own.
    """
    by_file: dict[Path, dict[int, Suspect]] = defaultdict(dict)
    for rank, suspect in enumerate(suspects, 1):
        by_file[suspect.file][rank] = suspect
    rows = []
    for path, name in _short_names(by_file).items():
        recording = (recordings or {}).get(path) or Recording(path, name, "", is_symbols(path))
        excerpts = read_excerpts(recording, list(by_file[path].values()), options)
        for (rank, suspect), excerpt in zip(by_file[path].items(), excerpts, strict=True):
            shown = _embedded(excerpt, neighbours.get(path, ())) if excerpt else None
            rows.append(suspect._asdict() | {"rank": rank, "file": name, "excerpt": shown})
    data = json.dumps({"total": total, "nyquist": RATE / 2, "suspects": rows})
    style, script = _source("page.css"), _source("page.js")
    return Template(_source("page.html")).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        # Only "<" can end a script element, or open a comment in one.
        data=data.replace("<", r"\u003c"),
    )


def _short_names(paths: Collection[Path]) -> dict[Path, str]:
    """Names from the common folder, or from `~` if they would still spell out the home folder."""
    whole = {path: Path(os.path.normpath(path.absolute())) for path in paths}
    # Given parts it compares whole folders, and unlike commonpath it accepts several drives.
    folders = [each.parent.parts for each in whole.values()]
    common = len(os.path.commonprefix(folders))  # noqa: RUF071
    home = Path.home()
    return {
        path: (
            "~" / each.relative_to(home)
            if common < len(home.parts) and each.is_relative_to(home)
            else Path(*each.parts[common:])
        ).as_posix()
        for path, each in whole.items()
    }


def _embedded(excerpt: Excerpt, intervals: Sequence[Interval]) -> dict[str, object]:
    start, end = excerpt.start, excerpt.end
    return {
        "start": start,
        "end": end,
        "sound": b64encode(flac(excerpt.samples)).decode(),
        "picture": b64encode(spectrogram(excerpt.samples)).decode(),
        "neighbours": [each for each in intervals if each.end > start and each.start < end],
    }


def _source(name: str) -> str:
    return (files("phonclass.review.page") / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    """What a Content-Security-Policy needs to allow this text and no other."""
    return "sha256-" + b64encode(hashlib.sha256(source.encode()).digest()).decode()
