"""Put the suspects, their excerpts, the style and the script into one document."""

import hashlib
import html
import json
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from phonclass.io import Annotation
from phonclass.io.corpus.loading import Corpus
from phonclass.review.page import sources
from phonclass.review.page.excerpts import RATE, Excerpt, read_excerpts
from phonclass.review.page.media import flac, spectrogram
from phonclass.review.suspects import Suspect
from phonclass.timing import Interval

#: They share one scope, in this order.
_SCRIPTS = "common.js", "decisions.js", "sound.js", "detail.js", "list.js", "controls.js"


def audit_page(
    suspects: Sequence[Suspect],
    corpus: Corpus,
    given: Sequence[Path],
    total: int,
    doubtful: int,
    page: Path | None,
) -> str:
    """An HTML page that needs no other file and no network.

    Args:
        suspects: The ones to show, already ranked. Each adds about 30 kB.
        given: The files and folders that the corpus was read from.
        total: How many labels were judged; `doubtful` of them are in doubt.
        page: Where it will lie.
    """
    label_files = {path for x, _ in corpus.items if (path := x.label_path)}
    paths = label_files or [x.path for x, _ in corpus.items]
    folder, others = sources.label_folder(paths, [*filter(None, [corpus.options.labels]), *given])
    rows = sorted(_rows(suspects, corpus, folder), key=lambda row: row["rank"])
    named = sources.whole(given[0]) if len(given) == 1 else sources.common_folder(given)
    data = {
        "corpus": "home folder" if named == Path.home() else named.name,
        "total": total,
        "doubtful": doubtful,
        "nyquist": RATE / 2,
        "folder": sources.way_to(folder, page),
        "others": others if label_files else "",
        "labels": [*Counter(x for _, own in corpus.items for x in _own_labels(own))],
        "suspects": rows,
    }
    # The browser keeps decisions under this name, so those of another audit do not show.
    data["id"] = _hash(json.dumps([data["corpus"], [(x["file"], x["stored"]) for x in rows]]))
    style, script = _source("page.css"), "\n".join(map(_source, _SCRIPTS))
    return Template(_source("page.html")).substitute(
        title=html.escape(f"{data['corpus']} · label audit"),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        # Only "<" can end a script element, or open a comment in one.
        data=json.dumps(data).replace("<", r"\u003c"),
    )


def _own_labels(labels: Annotation) -> list[str]:
    """From before any label map, since those are what a correction is written in."""
    return labels.origin.labels or [each.label for each in labels.intervals]


def _rows(suspects: Sequence[Suspect], corpus: Corpus, folder: Path) -> Iterator[dict[str, Any]]:
    by_tier: dict[tuple[Path, str], dict[int, Suspect]] = defaultdict(dict)
    for rank, suspect in enumerate(suspects, 1):
        by_tier[suspect.file, suspect.tier][rank] = suspect
    pairs = Counter(
        (each.label, own)
        for _, labels in corpus.items
        for each, own in zip(labels.intervals, _own_labels(labels), strict=True)
    )
    spellings = dict(pair for pair, _ in reversed(pairs.most_common()))
    names = sources.short_names([recording.path for recording, _ in corpus.items])
    for item in corpus.items:
        recording, labels = item
        if not (own := by_tier.get((recording.path, labels.origin.tier))):
            continue
        excerpts = read_excerpts(recording, [*own.values()], corpus.options)
        stored = sources.stored_rows(item, [*own.values()], corpus.options, folder)
        intervals = [
            x._replace(label=label)
            for x, label in zip(labels.intervals, _own_labels(labels), strict=True)
        ]
        for (rank, suspect), excerpt, row in zip(own.items(), excerpts, stored, strict=True):
            yield suspect._asdict() | {
                "rank": rank,
                "file": names[recording.path],
                "reference": row["row"][2],
                "label": row["row"][2]
                if suspect.label == suspect.reference
                else spellings.get(suspect.label, suspect.label),
                "stored": row,
                "excerpt": _embedded(excerpt, intervals) if excerpt else None,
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
