"""Tell a label file's format by its content, and read one recording's labels from it."""

from pathlib import Path

from phonclass.errors import PhonclassError
from phonclass.io.delimited import find_table
from phonclass.io.labels import lines as by_line
from phonclass.io.labels.entry import Entries, Entry, to_intervals
from phonclass.io.labels.praat import BINARY_MAGIC, binary_to_text
from phonclass.io.labels.table import is_header, parse_table
from phonclass.io.labels.textgrid import TEXTGRID_START, parse_tiers
from phonclass.io.labels.tiers import choose_tier
from phonclass.io.labels.units import ticks_per_second
from phonclass.io.names import name_parts, shared_ending
from phonclass.io.text import StrPath, clean_label, excerpt, read_bytes, require_text
from phonclass.timing import Interval


def read_labels(
    path: StrPath,
    *,
    tier: str | int | None = None,
    sample_rate: int | None = None,
    utterance: str | None = None,
    unit: str | None = None,
    duration: float | None = None,
) -> list[Interval]:
    """The labelled intervals of a file, in seconds and in order. Gaps are left out.

    `tier` is a name or a number from 1. `utterance` picks a recording from a file that covers
    several. `unit` is "seconds", "ms", "samples" or "htk"; without it, the audio's `sample_rate`
    and `duration` help to tell what whole numbers count.
    """
    entry = select_entry(read_entries(path, tier), path, utterance)
    return entry_intervals(entry, path, unit, sample_rate, duration)


def read_transcript(
    path: StrPath, *, tier: str | int | None = None, utterance: str | None = None
) -> list[str]:
    """The labels of a file in order, with or without times. Arguments as for `read_labels`."""
    return entry_labels(select_entry(read_entries(path, tier), path, utterance))


def read_entries(path: StrPath, tier: str | int | None) -> Entries:
    data, suffix = read_bytes(path), Path(path).suffix.lower()
    text = binary_to_text(data, path) if data.startswith(BINARY_MAGIC) else require_text(data, path)
    if suffix == ".textgrid" or TEXTGRID_START.match(text):
        tiers = parse_tiers(text, path)
        usable = [index for index, each in enumerate(tiers) if not each.points]
        chosen = tiers[choose_tier([each.name for each in tiers], usable, tier, path)]
        return {"": Entry(chosen.rows, certain=True, place="interval")}
    if text.lstrip().startswith("#!MLF!#"):
        return by_line.parse_mlf(by_line.numbered(text), path)
    if table := find_table(text, path, is_header):
        return parse_table(table, path, tier)
    lines = by_line.numbered(text)
    if suffix == ".ctm" or by_line.is_ctm(lines):
        return by_line.parse_ctm(lines, path)
    if suffix in (".csv", ".tsv", ".jsonl") and not by_line.find_separator(lines[:1]):
        raise PhonclassError(
            f"{path}, line {lines[0][0]}: no header names the columns start, end and label; "
            f"found {excerpt(lines[0][1])}. Start the table with file,start,end,label."
        )
    if (body := by_line.xlabel_body(lines)) is not None:
        return {"": by_line.parse_xlabel(lines, body, path)}
    return {"": by_line.parse_lines(lines, path)}


def select_entry(entries: Entries, path: StrPath, utterance: str | None) -> Entry:
    if not entries:
        return Entry([])
    if utterance in entries:
        return entries[utterance or ""]
    found = list(entries)
    if utterance is not None and "" not in entries:
        wanted = name_parts(utterance)
        scores = {name: shared_ending(name_parts(name), wanted) for name in entries}
        best = max(1, *scores.values())
        found = [name for name in entries if scores[name] == best]
    if len(found) == 1:
        return entries[found[0]]
    cause = "several recordings" if found else f"no recording {excerpt(utterance or '')}"
    choices = ", ".join(map(excerpt, (found or list(entries))[:5]))
    raise PhonclassError(f"{path}: has labels for {cause}. Name one utterance, such as {choices}.")


def entry_intervals(
    entry: Entry, path: StrPath, unit: str | None, rate: int | None, duration: float | None
) -> list[Interval]:
    if not entry.timed and entry.rows:
        raise PhonclassError(
            f"{path}: the labels have no times, so this is a transcript. "
            "Give each a start and an end, or find the times with `phonclass align`."
        )
    return to_intervals(entry, path, ticks_per_second(entry, path, unit, rate, duration))


def entry_labels(entry: Entry) -> list[str]:
    """Only the order counts here, so the unit and any overlap do not matter."""
    rows = sorted(entry.rows, key=lambda row: row[0])
    kept = (text for start, end, text, _ in rows if not entry.timed or end != start)
    return [label for text in kept if (label := clean_label(text))]
