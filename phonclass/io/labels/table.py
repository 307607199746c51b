"""Tables of intervals with named columns: `file,start,end,label`."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from phonclass.errors import PhonclassError
from phonclass.io.delimited import Table, find_table, unprotect
from phonclass.io.labels.lines import find_separator, numbered, parse_lines
from phonclass.io.labels.tier import Row, Tier
from phonclass.io.labels.tier_choice import level_of
from phonclass.io.text import StrPath, excerpt, to_number, to_time

SUFFIXES = (".tsv", ".csv", ".jsonl")

_UNIT_NAMES = {"s": "seconds", "sec": "seconds", "secs": "seconds", "seconds": "seconds"}
_UNIT_NAMES |= {"ms": "ms", "msec": "ms", "milliseconds": "ms"}
_UNIT_NAMES |= {"sample": "samples", "samples": "samples"}
_UNIT = rf"(?: ?time)?(?: in)?(?: (?P<unit>{'|'.join(_UNIT_NAMES)}))?"
_THOUSANDS = re.compile(r"^\s*[1-9]\d{0,2},\d{3}\s*$")

# Each column's names, best first.
_COLUMNS = {
    role: [re.compile(name + (_UNIT if role in ("start", "end", "duration") else "")) for name in x]
    for role, x in {
        "file": ["file", "file ?(?:name|path|id)", "path|audio|wav|recording|utterance|utt"],
        "start": ["start", "begin|onset|tmin|xmin|from"],
        "end": ["end", "stop|offset|tmax|xmax|to"],
        "duration": ["duration|dur"],
        "label": ["labels?", "phones?|phonemes?", "text|segment|annotation|class|symbol"],
        "tier": ["tier(?: name)?", "type"],
        "speaker": ["speaker|participant"],
    }.items()
}


def _columns(names: list[str]) -> dict[str, int]:
    found = {}
    for role, patterns in _COLUMNS.items():
        indices = (i for like in patterns for i, name in enumerate(names) if like.fullmatch(name))
        if (index := next(indices, None)) is not None:
            found[role] = index
    return found


def is_header(names: list[str]) -> bool:
    # Every transcript is asked too, and hardly any has a word for a start.
    starts = (like.fullmatch(name) for like in _COLUMNS["start"] for name in names)
    return len(names) > 2 and any(starts) and _is_complete(_columns(names))


def find_label_table(text: str, path: StrPath) -> Table | None:
    """A sentence may have the words start, end and text in it too, but no times under them."""
    if not (table := find_table(text, path, is_header)):
        return None
    if (
        2 * len(columns := _columns(table.names)) >= len(table.names)
        or Path(path).suffix.lower() in SUFFIXES
    ):
        return table
    with suppress(PhonclassError, StopIteration):
        if to_number(next(table.rows)[1][columns["start"]]) is not None:
            return find_table(text, path, is_header)
    return None


def _is_complete(columns: dict[str, int]) -> bool:
    return {"start", "label"} <= columns.keys() and ("end" in columns or "duration" in columns)


def names_files(names: list[str]) -> bool:
    return "file" in _columns(names)


def parse_table(text: str, path: StrPath) -> list[Tier]:
    if not (table := find_table(text, path, is_header)):
        if find_separator(top := numbered(text)[:1]):
            return parse_lines(text, path)
        raise PhonclassError(
            f"{path}, line {top[0][0]}: no header names the columns start, end and label; "
            f"found {excerpt(top[0][1])}. Start the table with file,start,end,label."
        )
    columns = _columns(table.names)
    for index in (columns[role] for role in columns.keys() - {"speaker"}):
        if table.names.count(name := table.names[index]) > 1:
            raise PhonclassError(f"{path}: two columns are named {excerpt(name)}. Rename one.")
    first, second = columns["start"], columns.get("end", columns.get("duration", 0))
    units = {_UNIT_NAMES.get(table.names[i].rpartition(" ")[2]) for i in (first, second)} - {None}
    if len(units) > 1:
        raise PhonclassError(f"{path}: the time columns have different units. Use one for both.")
    rows = list(table.rows)
    # In MFA's tables the type is the tier. In others it may be vowel or consonant.
    typed = "tier" in columns and table.names[columns["tier"]] == "type"
    if typed and not any(map(level_of, {cells[columns["tier"]] for _, cells in rows})):
        del columns["tier"]
    groups: dict[tuple[str, str, str], list[Row]] = {}
    whole = True
    for line, cells in rows:
        start, end = to_time(cells[first], path, line), to_time(cells[second], path, line)
        if units - {"seconds"} and any(_THOUSANDS.search(cells[i]) for i in (first, second)):
            raise PhonclassError(
                f"{path}, line {line}: a comma in the times may mark decimals or thousands. "
                "Write them with no thousands separator, and with a point for decimals."
            )
        whole = whole and (cells[first].strip() + cells[second].strip()).isdecimal()
        if "end" not in columns:
            end = round(start + end, 9) if end else start
        name = unprotect(cells[columns["file"]].strip()) if "file" in columns else ""
        if "file" in columns and not name:
            raise PhonclassError(f"{path}, line {line}: no file is named. Name it on every row.")
        label = unprotect(cells[columns["label"]].strip())
        if label or name.casefold() not in ("total", "sum"):
            tier = cells[columns["tier"]].strip() if "tier" in columns else ""
            speaker = cells[columns["speaker"]].strip() if tier and "speaker" in columns else ""
            groups.setdefault((name, tier, speaker), []).append((start, end, label, line))
    unit = next(iter(units), None if whole else "seconds")
    # Every recording gets every tier, so that a tier has one number throughout.
    tiers = dict.fromkeys(tier for _, tier, _ in groups) or {"": None}
    voices = dict.fromkeys((name, speaker) for name, _, speaker in groups) or {("", ""): None}
    counts = Counter(name for name, _ in voices)
    return [
        Tier(
            groups.get((name, tier, speaker), []),
            f"{speaker} - {tier}" if counts[name] > 1 and speaker not in tier else tier,
            name,
            speaker,
            unit=unit,
            certain=bool(units),
        )
        for name, speaker in voices
        for tier in tiers
        if counts[name] == 1 or (name, tier, speaker) in groups
    ]
