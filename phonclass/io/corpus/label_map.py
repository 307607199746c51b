"""Rename, merge and drop labels."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from phonclass.errors import PhonclassError
from phonclass.io.delimited import find_table, split_line, unprotect
from phonclass.io.labels.lines import numbered
from phonclass.io.text import clean_label, excerpt, read_text, unreadable

_FOLDED = {
    "aa": "ao",
    "ah": "ax ax-h",
    "er": "axr",
    "hh": "hv",
    "ih": "ix",
    "l": "el",
    "m": "em",
    "n": "en nx",
    "ng": "eng",
    "sh": "zh",
    "uw": "ux",
    "sil": "pcl tcl kcl bcl dcl gcl h# pau epi",
    "": "q",
}
#: The usual folding of TIMIT's 61 labels into 39, which drops the glottal stop.
TIMIT39 = {old: new for new, olds in _FOLDED.items() for old in olds.split()}


LabelMap = str | Path | Mapping[str, str | None] | None


def map_labels(labels: Iterable[str], source: LabelMap) -> list[str]:
    """The new name of each label, which is empty where the map drops it."""
    mapping = load_label_map(source)
    return [mapping.get(label, label) for label in map(clean_label, labels)]


def load_label_map(source: LabelMap) -> Mapping[str, str]:
    """Old labels to new ones. An empty new label drops, and a label not listed stays."""
    if source is None:
        return {}
    if isinstance(source, Mapping):
        return {clean_label(old): clean_label(new or "") for old, new in source.items()}
    if str(source) == "timit39":
        return TIMIT39
    try:
        status = Path(source).stat()
    except FileNotFoundError:
        raise PhonclassError(
            f"{source}: no such label map. Give timit39, or a file of two columns."
        ) from None
    except OSError as error:
        raise unreadable(source, error) from None
    return _read(Path(source), (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _read(path: Path, version: tuple[int, ...]) -> Mapping[str, str]:
    mapping: dict[str, str] = {}
    for number, row in _rows(read_text(path), path):
        cells = [clean_label(unprotect(cell.strip())) for cell in row]
        if len(cells) > 1 and cells[1] in ("->", "=>", "→"):
            del cells[1]
        if not any(cells):
            continue
        old, new = [*cells, ""][:2]
        if not old or any(cells[2:]):
            raise PhonclassError(
                f"{path}, line {number}: expected a label and its new name, found "
                f"{excerpt(' | '.join(cells))}. Keep two columns, or head them from and to."
            )
        if mapping.setdefault(old, new) != new:
            raise PhonclassError(
                f"{path}, line {number}: {excerpt(old)} is already mapped to "
                f"{excerpt(mapping[old])}. Remove one of the two lines."
            )
    return mapping


def _rows(text: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    if table := find_table(text, path, lambda names: bool(_columns(names))):
        columns = _columns(table.names)
        yield from ((number, [cells[i] for i in columns]) for number, cells in table.rows)
        return
    # `# sil` maps the label `#`; a longer line that starts so is a comment.
    lines = [x for x in numbered(text) if not re.match(r"\s*#\s*\S+ +\S|sep=.$", x[1])]
    # A comma may also be a label, so the separator is the one that parts the most lines.
    separator = max("\t;, ", key=lambda x: sum(x in line.strip(" ") for _, line in lines))
    for number, line in lines:
        yield number, split_line(line, separator if separator in line.strip(" ") else " ")


def _columns(names: list[str]) -> list[int]:
    """Where a header puts the old and the new label; nothing if it is no header."""
    words = [name.removesuffix(" label").removesuffix(" phone") for name in names]
    for pair in (("from", "to"), ("old", "new"), ("source", "target")):
        if set(pair) <= set(words) and len(words) <= 4:
            return [words.index(word) for word in pair]
    return []
