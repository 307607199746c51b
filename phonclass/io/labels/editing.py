"""Change some rows of a label file, and leave the rest of it as it is."""

import json
import re
from collections.abc import Mapping, Sequence
from math import isclose
from pathlib import Path

from phonclass.errors import PhonclassError
from phonclass.io.delimited import protect
from phonclass.io.labels import eaf, htk, writers
from phonclass.io.labels.formats import FORMATS, format_of
from phonclass.io.labels.tier import Row, Tier
from phonclass.io.text import to_number

#: New rows, by the places of their tier and of the row in it.
Edits = Mapping[tuple[int, int], Row]

_NUMBERS = [
    re.compile(rf"(?<![\w.:])-?(?:\d+:)*\d*{point}?\d+(?:[eE][-+]?\d+)?(?![\w.:])")
    for point in (r"\.", "[.,]")
]


def edited(text: str, path: Path, tiers: Sequence[Tier], edits: Edits) -> str:
    """`tiers` are those of `text`. The result is read again, so that no slip can go unseen."""
    wanted = [
        tier._replace(rows=[edits.get((number, at), row) for at, row in enumerate(tier.rows)])
        for number, tier in enumerate(tiers)
    ]
    format = format_of(text, path)
    if format is FORMATS["textgrid"]:
        return writers.write_textgrid(wanted, writers.Target(str(path)))
    changes = [(number, tiers[number].rows[at], new) for (number, at), new in edits.items()]
    if format is FORMATS["eaf"]:
        text = eaf.with_changes(text, path, changes)
    else:
        lines = text.split("\n")
        for _, old, new in changes:
            line = _with_times(lines[old[3] - 1], old, new)
            lines[old[3] - 1] = _with_label(line, old[2].strip(), new[2].strip(), path)
        text = "\n".join(lines)
    found = format.read(text, path)
    # In ELAN, other tiers that share a boundary follow it.
    for number in {number for number, _ in edits}:
        if number >= len(found) or not _same(found[number].rows, wanted[number].rows):
            raise PhonclassError(
                f"{path}: it cannot hold these corrections in its own format. Make them by hand, "
                "or save the labels as TextGrids and audit those."
            )
    return text


def _same(found: Sequence[Row], wanted: Sequence[Row]) -> bool:
    """ELAN counts whole milliseconds."""
    return len(found) == len(wanted) and all(
        one[2] == other[2] and max(abs(one[0] - other[0]), abs(one[1] - other[1])) < 0.0006
        for one, other in zip(found, wanted, strict=True)
    )


def _with_times(line: str, old: Row, new: Row) -> str:
    """A line has an end or a duration or both, and most have a start before them."""
    pairs = [(old[1] - old[0], new[1] - new[0]), (old[1], new[1]), (old[0], new[0])]
    for pattern in _NUMBERS if old[:2] != new[:2] else ():
        cells = [
            (x, value) for x in pattern.finditer(line) if (value := to_number(x[0])) is not None
        ]
        places = [
            [x for x, value in cells if isclose(value, was, abs_tol=1e-7)] for was, _ in pairs
        ]
        lengths, ends, starts = places
        if not (later := ends or lengths):
            continue
        changed = {later[0].span(): pairs[1][1]} if ends else {}
        # From 0, an end equals a duration. Only the rest of the line can tell which it is.
        if lengths and (old[0] or len(lengths) > 1 or _is_ctm_row(line)):
            changed[lengths[-1].span()] = pairs[0][1]
        if earlier := [x for x in starts if x.start() < later[-1].start()]:
            changed[earlier[-1].span()] = new[0]
        for (first, end), time in sorted(changed.items(), reverse=True):
            line = line[:first] + _spelled(time, line[first:end]) + line[end:]
        break
    return line


def _is_ctm_row(line: str) -> bool:
    return bool(FORMATS["ctm"].recognizes(line, ""))


def _spelled(time: float, like: str) -> str:
    decimals = len(re.sub(r"^[^.,]*[.,]?", "", like))
    whole, _, fraction = f"{time:z.{max(decimals, 9)}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals, "0")
    return whole + ("," if "," in like else ".") * bool(fraction) + fraction


def _with_label(line: str, old: str, new: str, path: Path) -> str:
    """The first cell after the times that holds the label, or else the last before them."""
    if old == new:
        return line
    suffix = path.suffix.lower()
    if line.lstrip().startswith("{"):
        spellings = [
            (json.dumps(old, ensure_ascii=x), json.dumps(new, ensure_ascii=x))
            for x in (False, True)
        ]
    else:
        bare = new
        if suffix in (".lab", ".mlf", ".rec") and (old not in line or re.search(r"\s|^[\"']", new)):
            bare = htk.escape(new)
        elif suffix in (".csv", ".tsv"):
            bare = writers.quote(protect(new)) if re.search(r'[,;"]', new) else protect(new)
        spellings = [
            (writers.quote(old), writers.quote(new)),
            *((x(old), bare) for x in (protect, htk.escape)),
        ]
        spellings.append((old, bare))
    times = _NUMBERS[0].search(line)
    for was, now in spellings:
        cells = list(re.finditer(rf"(?<![^\s,;|:]){re.escape(was)}(?![^\s,;|}}])", line))
        later = [x for x in cells if times and x.start() > times.end()]
        if cell := (later[-1:] if to_number(old) is not None else later[:1]) or cells[-1:]:
            return line[: cell[0].start()] + now + line[cell[0].end() :]
    return line
