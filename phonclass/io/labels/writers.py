"""Tiers as the text that Praat, HTK, Kaldi and Audacity open."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from phonclass.errors import PhonclassError
from phonclass.io.labels import htk
from phonclass.io.labels.tier import Row, Tier
from phonclass.io.text import excerpt
from phonclass.timing import TOUCHING


class Target(NamedTuple):
    """What a writer may need to know beside the tiers."""

    name: str  #: the recording's
    audio: Path | None = None
    folder: Path = Path()  #: where the file will lie, as an absolute path
    original: str = ""  #: the text of the label file whose tiers come first


def write_lab(tiers: Sequence[Tier], target: Target) -> str:
    rows = sorted(row for tier in tiers for row in tier.rows)
    return "".join(f"{round(a * 1e7)} {round(b * 1e7)} {htk.escape(x)}\n" for a, b, x, _ in rows)


def write_ctm(tiers: Sequence[Tier], target: Target) -> str:
    # A line that starts with two semicolons is a comment.
    name = re.sub(r"\s|^;(?=;)", "_", target.name) or "_"
    return "".join(
        f"{name} {tier.channel or 1} {a:z.6f} {round(b, 6) - round(a, 6):.6f} {x}\n"
        for tier in tiers
        for a, b, x, _ in tier.rows
    )


def write_audacity(tiers: Sequence[Tier], target: Target) -> str:
    rows = sorted(row for tier in tiers for row in tier.rows)
    return "".join(f"{a:z.6f}\t{b:z.6f}\t{x}\n" for a, b, x, _ in rows)


def write_textgrid(tiers: Sequence[Tier], target: Target) -> str:
    times = [time for tier in tiers for time in tier.axis or ()]
    times += [time for tier in tiers for row in tier.rows for time in row[:2]]
    start, end = _round(min(times)), _round(max(times))
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += [f"xmin = {start} ", f"xmax = {end} ", "tiers? <exists> ", f"size = {len(tiers)} "]
    lines.append("item []: ")
    for number, tier in enumerate(tiers, 1):
        rows = tier.rows if tier.points else list(_tiled(tier, start, end, target.name))
        kind, item = ("TextTier", "points") if tier.points else ("IntervalTier", "intervals")
        lines += [f"    item [{number}]:", f'        class = "{kind}" ']
        lines += [f"        name = {quote(tier.name)} ", f"        xmin = {start} "]
        lines += [f"        xmax = {end} ", f"        {item}: size = {len(rows)} "]
        for index, (first, last, label, _) in enumerate(rows, 1):
            if tier.points:
                fields = [f"number = {first}", f"mark = {quote(label)}"]
            else:
                fields = [f"xmin = {first}", f"xmax = {last}", f"text = {quote(label)}"]
            lines += [f"        {item} [{index}]:", *(f"            {x} " for x in fields)]
    return "\n".join(lines) + "\n"


def _tiled(tier: Tier, start: float, end: float, name: str) -> Iterator[Row]:
    """Praat needs a tier's intervals to meet exactly, and to cover the whole grid."""
    reached = start
    for first, last, label, _ in sorted(tier.rows):
        first, last = _round(first), _round(last)
        if first < reached - TOUCHING and label:
            raise PhonclassError(
                f"{name}: intervals of tier {excerpt(tier.name)} overlap at {first:g} s, which a "
                "TextGrid cannot hold. Correct them, or use --format csv."
            )
        if last > max(first, reached):
            if first > reached:
                yield reached, first, "", 0
            yield max(first, reached), last, label, 0
            reached = last
    if reached < end or reached == start:
        yield reached, end, "", 0


def _round(time: float) -> float:
    """Arithmetic leaves 0.30000000000000004, which would make a sliver of an interval."""
    return round(float(time), 12) + 0.0


def quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
