"""Intervals as the files that Praat, HTK, Kaldi and Audacity open."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from phonclass.errors import PhonclassError
from phonclass.io.delimited import unquote
from phonclass.io.labels import htk
from phonclass.io.labels.entry import Row
from phonclass.io.labels.textgrid import Tier, read_tiers
from phonclass.io.text import excerpt
from phonclass.timing import TOUCHING, Interval

SUFFIXES = {
    "table": ".txt",
    "csv": ".csv",
    "jsonl": ".jsonl",
    "textgrid": ".TextGrid",
    "lab": ".lab",
    "ctm": ".ctm",
    "audacity": ".txt",
}

# What a label cannot hold in each format.
_FORBIDDEN = {"textgrid": r"[\0\r]", "lab": r"\0", "ctm": r"[\0\s]", "audacity": r"[\0\t\r\n]"}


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
    if format not in _FORBIDDEN:
        raise PhonclassError(f"{format!r} is not a label format. Use {', '.join(_FORBIDDEN)}.")
    kept = _writable(format, intervals, name)
    if format == "textgrid":
        extra = [(x, _writable(format, each, name)) for x, each in (extra_tiers or {}).items()]
        return _textgrid([(tier, kept), *extra], duration, beside, name)
    if format == "lab":
        lines = (f"{round(a * 1e7)} {round(b * 1e7)} {htk.escape(x)}\n" for a, b, x in kept)
    elif format == "ctm":
        # A line that starts with two semicolons is a comment.
        utterance = re.sub(r"\s|^;(?=;)", "_", name) or "_"
        lines = (
            f"{utterance} 1 {a:z.6f} {round(b, 6) - round(a, 6):.6f} {x}\n" for a, b, x in kept
        )
    else:
        lines = (f"{a:z.6f}\t{b:z.6f}\t{x}\n" for a, b, x in kept)
    return "".join(lines)


def _writable(format: str, intervals: Sequence[Interval], name: str) -> list[Interval]:
    kept = sorted(Interval(float(a), float(b), label) for a, b, label in intervals if label)
    for label in sorted({each.label for each in kept}):
        # In Audacity's files, quotes round a whole label are taken for a spreadsheet's.
        if re.search(_FORBIDDEN[format], label) or (
            format == "audacity" and unquote(label) != label
        ):
            raise PhonclassError(
                f"{name}: the {format} format cannot hold the label {excerpt(label)}. "
                "Use --format jsonl, or rename the label with --label-map."
            )
    return kept


def _textgrid(
    new: list[tuple[str, list[Interval]]], duration: float, beside: Path | None, name: str
) -> str:
    carried = beside is not None and Path(beside).suffix.lower() == ".textgrid"
    tiers = read_tiers(beside) if beside is not None and carried else []
    for wanted, intervals in new:
        taken = {tier.name for tier in tiers}
        names = (wanted, *(f"{wanted}-{number}" for number in range(2, len(taken) + 2)))
        free = next(each for each in names if each not in taken)
        tiers.append(Tier(free, 0.0, duration, False, [(*each, 0) for each in intervals]))
    times = [time for tier in tiers for time in (tier.start, tier.end)]
    times += [time for tier in tiers for row in tier.rows for time in row[:2]]
    start, end = _round(min(times)), _round(max(times))
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += [f"xmin = {start} ", f"xmax = {end} ", "tiers? <exists> ", f"size = {len(tiers)} "]
    lines.append("item []: ")
    for number, tier in enumerate(tiers, 1):
        rows = tier.rows if tier.points else list(_tiled(tier, start, end, name))
        kind, item = ("TextTier", "points") if tier.points else ("IntervalTier", "intervals")
        lines += [f"    item [{number}]:", f'        class = "{kind}" ']
        lines += [f"        name = {_quote(tier.name)} ", f"        xmin = {start} "]
        lines += [f"        xmax = {end} ", f"        {item}: size = {len(rows)} "]
        for index, (first, last, label, _) in enumerate(rows, 1):
            if tier.points:
                fields = [f"number = {first}", f"mark = {_quote(label)}"]
            else:
                fields = [f"xmin = {first}", f"xmax = {last}", f"text = {_quote(label)}"]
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


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
