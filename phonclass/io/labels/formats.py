"""The one list of label formats: how each is named, recognized, read and written."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from phonclass.errors import PhonclassError
from phonclass.io.delimited import find_table
from phonclass.io.labels import lines, table, textgrid, writers
from phonclass.io.labels.praat import BINARY_MAGIC, binary_to_text
from phonclass.io.labels.tier import Tier
from phonclass.io.text import StrPath, excerpt, read_bytes, require_text
from phonclass.timing import Interval

#: "shared" names the recordings that it labels, and "results" is such a table from phonclass.
Kind = Literal["timed", "shared", "results", "transcript", "other"]


class LabelFormat(NamedTuple):
    suffixes: tuple[str, ...]  #: The first is the one that is written.
    holds: set[Kind]  #: What a file with such a suffix may turn out to be.
    read: Callable[[str, StrPath], list[Tier]] = lines.parse_lines
    #: Whether a text with any suffix is in this format.
    recognizes: Callable[[str, StrPath], object] = lambda text, path: False
    write: Callable[[Sequence[Tier], str], str] | None = None
    forbidden: str = r"\0"  #: A pattern for the labels that it cannot hold.
    has_tiers: bool = False


#: Where a recording has several label files, the earliest here is used.
FORMATS = {
    "textgrid": LabelFormat(
        (".TextGrid",),
        {"timed"},
        textgrid.parse_textgrid,
        lambda text, path: textgrid.TEXTGRID_START.match(text),
        writers.write_textgrid,
        r"[\0\r]",
        has_tiers=True,
    ),
    "timit": LabelFormat((".phn",), {"timed"}),
    "lab": LabelFormat((".lab", ".rec", ".segs"), {"timed", "transcript"}, write=writers.write_lab),
    "mlf": LabelFormat(
        (".mlf",), {"shared"}, lines.parse_mlf, lambda text, path: re.match(r"\s*#!MLF!#", text)
    ),
    "ctm": LabelFormat(
        (".ctm",), {"shared"}, lines.parse_ctm, lines.is_ctm, writers.write_ctm, r"[\0\s]"
    ),
    "table": LabelFormat(
        (".tsv", ".csv", ".jsonl"),
        {"timed", "shared", "other"},
        table.parse_table,
        lambda text, path: find_table(text, path, table.is_header),
    ),
    # Quotes round a whole label would be taken for a spreadsheet's.
    "audacity": LabelFormat(
        (".txt",),
        {"timed", "shared", "transcript", "other"},
        write=writers.write_audacity,
        forbidden=r'[\0\t\r\n]|^\s*"(?:[^"]|"")*"\s*$',
    ),
}
#: In lower case, and in the same order.
BY_SUFFIX = {suffix.lower(): each for each in FORMATS.values() for suffix in each.suffixes}
WRITABLE = {name: each for name, each in FORMATS.items() if each.write}
#: Of every format of results.
SUFFIXES = {"table": ".txt", "csv": ".csv", "jsonl": ".jsonl"}
SUFFIXES |= {name: each.suffixes[0] for name, each in WRITABLE.items()}


def format_of(text: str, path: StrPath) -> LabelFormat:
    """By the content, or else by the suffix. A table's rows can look like another format's."""
    by_content = (x for x in (FORMATS["table"], *FORMATS.values()) if x.recognizes(text, path))
    named = BY_SUFFIX.get(Path(path).suffix.lower(), FORMATS["audacity"])
    return named if named.has_tiers else next(by_content, named)


def read_tiers(path: StrPath) -> list[Tier]:
    """Every tier of every recording in a label file."""
    data = read_bytes(path)
    text = binary_to_text(data, path) if data.startswith(BINARY_MAGIC) else require_text(data, path)
    return format_of(text, path).read(text, path)


def has_tiers(path: Path | None) -> bool:
    named = path and BY_SUFFIX.get(Path(path).suffix.lower())
    return bool(named and named.has_tiers)


def format_intervals(
    format: str,
    intervals: Sequence[Interval],
    *,
    name: str,
    duration: float,
    tier: str = "phonclass",
    beside: Path | None = None,
    extra_tiers: Mapping[str, Sequence[Interval]] | None = None,
) -> str:
    """The text of a "textgrid", "lab", "ctm" or "audacity" file. Empty labels are gaps.

    `name` is the recording's, for CTM and for messages. A TextGrid has the tiers of `beside`
    first, if that is a TextGrid, then `tier`, then `extra_tiers`.
    """
    if not (chosen := FORMATS.get(format)) or not chosen.write:
        raise PhonclassError(f"{format!r} is not a label format. Use {', '.join(WRITABLE)}.")
    tiers = read_tiers(beside) if beside and chosen.has_tiers and has_tiers(beside) else []
    for wanted, own in [(tier, intervals), *(extra_tiers or {}).items()]:
        rows = sorted((float(start), float(end), label, 0) for start, end, label in own if label)
        if unfit := sorted(x for x in {row[2] for row in rows} if re.search(chosen.forbidden, x)):
            raise PhonclassError(
                f"{name}: the {format} format cannot hold the label {excerpt(unfit[0])}. "
                "Use --format jsonl, or rename the label with --label-map."
            )
        taken = {each.name for each in tiers}
        names = (wanted, *(f"{wanted}-{number}" for number in range(2, len(taken) + 2)))
        tiers.append(Tier(rows, next(x for x in names if x not in taken), axis=(0.0, duration)))
    return chosen.write(tiers, name)
