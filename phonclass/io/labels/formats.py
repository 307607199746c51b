"""The one list of label formats: how each is named, recognized, read and written."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from phonclass.errors import PhonclassError
from phonclass.io.labels import eaf, elan_text, lines, table, textgrid, writers
from phonclass.io.labels.praat import BINARY_MAGIC, binary_to_text
from phonclass.io.labels.tier import Tier
from phonclass.io.labels.tier_choice import level_of
from phonclass.io.labels.writers import Target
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
    write: Callable[[Sequence[Tier], Target], str] | None = None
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
    "eaf": LabelFormat(
        (".eaf",),
        {"timed"},
        eaf.parse_eaf,
        lambda text, path: eaf.EAF_START.match(text),
        eaf.write_eaf,
        eaf.FORBIDDEN,
        has_tiers=True,
    ),
    "timit": LabelFormat((".phn",), {"timed"}),
    "lab": LabelFormat((".lab", ".rec", ".segs"), {"timed", "transcript"}, write=writers.write_lab),
    "mlf": LabelFormat(
        (".mlf",), {"shared"}, lines.parse_mlf, lambda text, path: re.match(r"\s*#!MLF!#", text)
    ),
    "elan text": LabelFormat((), {"timed"}, elan_text.parse_elan_text, elan_text.is_elan_text),
    "ctm": LabelFormat(
        (".ctm",), {"shared"}, lines.parse_ctm, lines.is_ctm, writers.write_ctm, r"[\0\s]"
    ),
    "table": LabelFormat(
        table.SUFFIXES,
        {"timed", "shared", "other"},
        table.parse_table,
        table.find_label_table,
    ),
    # Quotes round a whole label would be taken for a spreadsheet's.
    "audacity": LabelFormat(
        (".txt",),
        {"timed", "shared", "transcript", "other"},
        write=writers.write_audacity,
        forbidden=r'[\0\t\r\n]|^\s*"(?:[^"]|"")*"\s*$',
    ),
}
#: What is not read, by how it starts. It must not pass for a transcript.
_UNREAD = {
    "XML or HTML": r"<(?:\?xml|!DOCTYPE|html)",
    "subtitles": r"WEBVTT|(?:\d+\s+)?[\d:]+[.,]\d+ --> ",
    "RTF": r"\{\\rtf",
    "JSON": r'\[\s*\{|\{\s*"',
    "CHAT": r"@(?:UTF8|Begin)",
    "a Toolbox database": r"\\_sh v",
    "PDF": r"%PDF-",
}
#: In lower case, and in the same order.
BY_SUFFIX = {suffix.lower(): each for each in FORMATS.values() for suffix in each.suffixes}
WRITABLE = {name: each for name, each in FORMATS.items() if each.write}
#: Of every format of results.
SUFFIXES = {"table": ".txt", "csv": ".csv", "jsonl": ".jsonl"}
SUFFIXES |= {name: each.suffixes[0] for name, each in WRITABLE.items()}


def format_of(text: str, path: StrPath) -> LabelFormat:
    """By the content, or else by the suffix. A table's rows can look like another format's."""
    by_content = (
        x
        for x in (FORMATS["elan text"], FORMATS["table"], *FORMATS.values())
        if x.recognizes(text, path)
    )
    named = BY_SUFFIX.get(Path(path).suffix.lower(), FORMATS["audacity"])
    return named if named.has_tiers else next(by_content, named)


def read_label_text(path: StrPath) -> str:
    data = read_bytes(path)
    return binary_to_text(data, path) if data.startswith(BINARY_MAGIC) else require_text(data, path)


def read_tiers(path: StrPath) -> list[Tier]:
    """Every tier of every recording in a label file."""
    found = format_of(text := read_label_text(path), path)
    if found.read is lines.parse_lines:
        refuse_unread(text, path)
    return found.read(text, path)


def refuse_unread(text: str, path: StrPath) -> None:
    for kind, start in _UNREAD.items():
        if re.match(start, text[:200].lstrip()):
            raise PhonclassError(
                f"{path}: this is {kind}, which phonclass does not read. Save the labels as a "
                "TextGrid, an ELAN file, a table or plain text."
            )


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
    """The text of a label file in one of the `WRITABLE` formats. Empty labels are gaps.

    `name` is the recording's, for CTM and for messages. A format with tiers gets those of
    `beside` first, if that has any, then `tier`, then `extra_tiers`.
    """
    named = [(tier, intervals), *(extra_tiers or {}).items()]
    new = [to_tier(own, wanted)._replace(axis=(0.0, duration)) for wanted, own in named]
    kept = read_tiers(beside) if beside and has_tiers(beside) else []
    return format_tiers(format, new, Target(name), kept)


def to_tier(
    intervals: Sequence[Interval], name: str, speaker: str = "", channel: int | None = None
) -> Tier:
    rows = sorted((float(start), float(end), label, 0) for start, end, label in intervals if label)
    return Tier(rows, name, speaker=speaker, channel=channel)


def format_tiers(format: str, new: Sequence[Tier], target: Target, kept: Sequence[Tier]) -> str:
    """A new tier whose name is taken by a `kept` one gets a number.

    A format without tiers gets the phones alone.
    """
    if not (chosen := FORMATS.get(format)) or not chosen.write:
        raise PhonclassError(f"{format!r} is not a label format. Use {', '.join(WRITABLE)}.")
    tiers = list(kept) if chosen.has_tiers else []
    for tier in (
        new if chosen.has_tiers else [x for x in new if level_of(x.name) == "phones"] or new[:1]
    ):
        labels = sorted({row[2] for row in tier.rows})
        if unfit := [label for label in labels if re.search(chosen.forbidden, label)]:
            raise PhonclassError(
                f"{target.name}: the {format} format cannot hold the label {excerpt(unfit[0])}. "
                "Use --format jsonl, or rename the label with --label-map."
            )
        taken = {each.name for each in tiers}
        names = (tier.name, *(f"{tier.name}-{number}" for number in range(2, len(taken) + 2)))
        tiers.append(tier._replace(name=next(name for name in names if name not in taken)))
    return chosen.write(tiers, target)
