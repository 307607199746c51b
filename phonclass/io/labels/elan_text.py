"""ELAN's tab-delimited text: a row for each annotation, or a header and a column for each tier."""

import re
from collections import defaultdict
from pathlib import Path

from phonclass.errors import PhonclassError
from phonclass.io.delimited import split_line
from phonclass.io.labels.lines import is_ctm, numbered
from phonclass.io.labels.tier import Row, Tier
from phonclass.io.labels.tier_choice import level_of
from phonclass.io.text import StrPath, excerpt, to_number

_TIME_COLUMN = re.compile(r"(Begin Time|End Time|Duration) - (.+)", re.IGNORECASE)
_OTHER_COLUMNS = ("tier", "participant", "annotator", "file", "file path")
#: The ways to write a time, in the order of their columns. The last counts video frames.
_STYLES = [
    re.compile(x) for x in (r"\d+:\d\d:\d\d[.,]\d+", r"\d+[.,]\d+", r"\d+", r"\d+(:\d\d){3}")
]

Cells = list[tuple[int, list[str]]]


def is_elan_text(text: str, path: StrPath) -> bool:
    if not (rows := _cells(text[:4096])[:1]):
        return False
    first = rows[0][1]
    if any(map(_TIME_COLUMN.fullmatch, first)):
        return True
    # Without a header, a row starts with its tier's name, which is not a file's.
    named = level_of(first[0]) or not (Path(first[0]).suffix or is_ctm(text, path))
    return bool(named) and Path(path).suffix.lower() != ".ctm" and _annotation(first) is not None


def parse_elan_text(text: str, path: StrPath) -> list[Tier]:
    rows = _cells(text)
    header = rows.pop(0)[1] if any(map(_TIME_COLUMN.fullmatch, rows[0][1])) else []
    tiers: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for line, cells in rows:
        found = _columns(header, cells) if header else _annotation(cells)
        if found is None:
            raise PhonclassError(
                f"{path}, line {line}: {excerpt(' '.join(cells))} lacks a begin time or an end "
                "time. Export it again from ELAN, with both."
            )
        start, end, speaker, labels = found
        for name, label in labels.items():
            own = tiers[name, speaker]
            if label:
                own.append((start, end, label, line))
    found_tiers = [Tier(own, name, speaker=who, certain=True) for (name, who), own in tiers.items()]
    return found_tiers or [Tier([])]


def _cells(text: str) -> Cells:
    """Without the lines that name media files, and the empty ones after them."""
    lines = [x for x in numbered(text) if not x[1].lstrip('"').startswith("#")]
    separator = "\t" if lines and "\t" in lines[0][1] else ","
    rows = [(n, [cell.strip() for cell in split_line(line, separator)]) for n, line in lines]
    return [row for row in rows if any(row[1])]


def _style(cell: str) -> int | None:
    return next((number for number, style in enumerate(_STYLES) if style.fullmatch(cell)), None)


def _seconds(cell: str) -> float | None:
    style, value = _style(cell), to_number(cell)
    return value / 1000 if value and style == 2 else value


def _annotation(cells: list[str]) -> tuple[float, float, str, dict[str, str]] | None:
    """A tier, perhaps a participant, then begin, end and perhaps duration in each chosen style."""
    styles = [*map(_style, cells), None]
    first = next((at for at in range(1, min(len(cells), 4)) if styles[at] is not None), None)
    if first is None or styles[0] is not None or styles[first] not in styles[first + 1 :]:
        return None
    width = styles.index(styles[first], first + 1) - first
    start, end, at = _seconds(cells[first]), _seconds(cells[first + width]), first + 2 * width
    if start is None or end is None or None in styles[first:at]:
        return None
    length = _seconds(cells[at]) if styles[at] == styles[first] else None
    if length is not None and abs(start + length - end) < 0.002:
        at += width
    return start, end, cells[1] if first > 1 else "", {cells[0]: "".join(cells[at : at + 1])}


def _columns(
    header: list[str], cells: list[str]
) -> tuple[float, float, str, dict[str, str]] | None:
    times: dict[str, float] = {}
    facts, labels = {}, {}
    for name, cell in zip(header, cells + [""] * len(header), strict=False):
        if column := _TIME_COLUMN.fullmatch(name):
            if (value := to_number(cell)) is not None:
                times.setdefault(column[1].lower(), value / (1000 if column[2] == "msec" else 1))
        elif name.lower() in _OTHER_COLUMNS:
            facts[name.lower()] = cell
        elif name:
            labels[facts.get("tier") or name] = cell
    if "begin time" not in times or len(times) < 2:
        return None
    end = times.get("end time", round(times["begin time"] + times.get("duration", 0), 9))
    return times["begin time"], end, facts.get("participant", ""), labels
