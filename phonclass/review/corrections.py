"""Write label files with the corrections that were decided on the audit page."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from phonclass.errors import PhonclassError
from phonclass.io.labels.editing import edited
from phonclass.io.labels.formats import format_of, read_label_text
from phonclass.io.labels.tier import Row, Tier
from phonclass.io.labels.tier_choice import words_beside
from phonclass.io.output.journal import Journal
from phonclass.io.text import StrPath, clean_label, excerpt, read_bytes
from phonclass.review.decisions import Decision, read_decisions

#: Times are the same if they differ by this share of an interval: a spreadsheet rounds them.
_ROUNDING = 1e-3


class Applied(NamedTuple):
    changes: int
    corrected: list[Path]
    #: The corpus's other label files, which are copied so that the folder has them all.
    copied: list[Path]
    #: Why each row that was left out was.
    refused: list[str]


def apply_corrections(
    corrections: StrPath, output: StrPath, *, labels: StrPath | None = None, overwrite: bool = False
) -> Applied:
    """Write the label files to the folder `output`. The originals are never touched.

    Args:
        corrections: The table that the audit page saved.
        labels: The folder of the label files, if it is not where the table says.
        overwrite: Replace files in `output` that were edited since they were written.
    """
    decisions, folder = read_decisions(corrections), Path(output)
    by_file: dict[tuple[Path, Path], list[Decision]] = defaultdict(list)
    refused: list[tuple[int, str]] = []
    files: dict[Path, Path] = {}
    for each in decisions:
        root = Path(labels or each.folder).expanduser()
        files = files or {x.relative_to(root): x for x in _others(root, each.others, folder)}
        if each.decision != "change":
            continue
        if not each.label_file:
            refused.append((each.line, "its label is a folder's name, so move the clip by hand"))
        else:
            by_file[_places(each.label_file, root, corrections)].append(each)
    files |= dict(by_file.keys())
    _check_folder(folder, files)

    texts, changes = {}, 0
    for (name, source), own in by_file.items():
        text, faults = _corrected(source, own)
        refused, changes = refused + faults, changes + len(own) - len(faults)
        if text is not None:
            texts[name] = text
    journal = Journal(folder, overwrite)
    others = [name for name in files if name not in texts]
    for name in [*texts, *others]:
        journal.refuse_to_replace(folder / name)
    for name, text in texts.items():
        journal.write(folder / name, text)
    for name in others:
        journal.write(folder / name, read_bytes(files[name]))
    reasons = [f"{corrections}, line {line}: {why}." for line, why in sorted(refused)]
    return Applied(changes, [folder / x for x in texts], [folder / x for x in others], reasons)


def _others(root: Path, pattern: str, output: Path) -> Iterator[Path]:
    suffixes = pattern.lower().replace("*", "").split()
    for path in sorted(root.rglob("*")) if suffixes else ():
        hidden = any(part.startswith(".") for part in path.relative_to(root).parts)
        inside = path.resolve().is_relative_to(output.resolve())
        if path.suffix.lower() in suffixes and not (hidden or inside) and path.is_file():
            yield path


def _places(name: str, root: Path, table: StrPath) -> tuple[Path, Path]:
    """Where a label file goes in the output, and where it is."""
    if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
        raise PhonclassError(f"{table}: the label file {excerpt(name)} lies outside its folder.")
    if name.startswith("~/"):
        return Path("home", name[2:]), Path.home() / name[2:]
    return Path(name), root / name


def _check_folder(folder: Path, files: dict[Path, Path]) -> None:
    if missing := [path for path in files.values() if not path.is_file()]:
        raise PhonclassError(
            f"{missing[0]}: not found. Say where the label files are now, with --labels FOLDER."
        )
    originals = {path.resolve() for path in files.values()}
    if clashes := [x for x in files if (folder / x).resolve() in originals]:
        raise PhonclassError(
            f"{folder / clashes[0]}: is an original, and those are never changed. Name another "
            "folder."
        )


def _corrected(
    path: Path, decisions: Sequence[Decision]
) -> tuple[str | None, list[tuple[int, str]]]:
    """The new text, if any of the decisions can be carried out, and the others' faults."""
    format = format_of(text := read_label_text(path), path)
    tiers, faults = format.read(text, path), []
    edits: dict[tuple[int, int], Row] = {}
    for each in decisions:
        try:
            if re.search(format.forbidden, each.new_label):
                raise PhonclassError(f"its format cannot hold {excerpt(each.new_label)}")
            edits = _with_decision(tiers, edits, each)
        except PhonclassError as error:
            faults.append((each.line, f"in {path.name}, {error}"))
    try:
        return edited(text, path, tiers, edits) if edits else None, faults
    except PhonclassError as error:
        return None, [(each.line, str(error).rstrip(".")) for each in decisions]


def _with_decision(
    tiers: Sequence[Tier], earlier: dict[tuple[int, int], Row], decision: Decision
) -> dict[tuple[int, int], Row]:
    """Whatever else begins or ends on a boundary moves with it: the next phone, and the word."""
    number, at = _find(tiers, decision)
    edits, (start, end, label, line) = dict(earlier), tiers[number].rows[at]
    slack = _ROUNDING * (end - start)
    if decision.new_label != decision.old_label:
        padding = label.partition(label.strip())
        new = padding[0] + decision.new_label + padding[2]
        edits[number, at] = *edits.get((number, at), (start, end))[:2], new, line
    own = [i for i, tier in enumerate(tiers) if tier.recording == decision.recording]
    words = words_beside(tiers[number], [tiers[i] for i in own])
    for was, now in ((start, decision.new_start), (end, decision.new_end)):
        if abs(now - was) <= slack:
            continue
        for tier in (number, *([own[words - 1]] if words else [])):
            for index, row in enumerate(tiers[tier].rows):
                for side in (x for x, time in enumerate(row[:2]) if abs(time - was) <= slack):
                    times = list((current := edits.get((tier, index), row))[:2])
                    if times[side] not in (row[side], now):
                        raise PhonclassError("another row moves the same boundary elsewhere")
                    times[side] = now
                    edits[tier, index] = times[0], times[1], *current[2:]
    changed = [row for place, row in edits.items() if row != earlier.get(place)]
    rows = [edits.get((number, index), row) for index, row in enumerate(tiers[number].rows)]
    if any(a >= b for a, b, *_ in changed) or _overlaps(rows, at) > _overlaps(
        tiers[number].rows, at
    ):
        raise PhonclassError("a boundary would move past the next one")
    return edits


def _overlaps(rows: Sequence[Row], at: int) -> int:
    start, end = rows[at][:2]
    return sum(min(b, end) - max(a, start) > _ROUNDING * (end - start) for a, b, *_ in rows)


def _find(tiers: Sequence[Tier], decision: Decision) -> tuple[int, int]:
    slack = _ROUNDING * (decision.old_end - decision.old_start)
    for number, tier in enumerate(tiers):
        if (tier.recording, tier.name.strip()) == (decision.recording, decision.tier):
            for at, (start, end, label, _) in enumerate(tier.rows):
                off = max(abs(start - decision.old_start), abs(end - decision.old_end))
                if off <= slack and clean_label(label) == clean_label(decision.old_label):
                    return number, at
    raise PhonclassError(
        f"the interval {excerpt(decision.old_label)} at {decision.old_start:g} has changed since "
        "the audit"
    )
