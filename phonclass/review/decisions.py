"""The table of decisions that the audit page saves."""

import unicodedata
from pathlib import Path
from typing import NamedTuple

from phonclass.errors import PhonclassError
from phonclass.io.delimited import find_table, unprotect
from phonclass.io.text import StrPath, excerpt, read_text, to_time

DECISIONS = "keep", "change", "unsure"


class Decision(NamedTuple):
    """Labels and times are as the label file has them, in its own unit."""

    line: int
    decision: str
    label_file: str  #: from `folder`
    recording: str  #: its name in a file that labels several
    tier: str
    old_label: str
    new_label: str
    old_start: float
    new_start: float
    old_end: float
    new_end: float
    folder: str
    #: A pattern for the corpus's other label files, if it is a whole folder.
    others: str


def read_decisions(path: StrPath) -> list[Decision]:
    table = find_table(read_text(path), path, lambda names: {"decision", "label file"} <= {*names})
    if table is None:
        raise PhonclassError(f"{path}: not a table of decisions. Save one from the audit page.")
    wanted = [name.replace("_", " ") for name in Decision._fields[1:]]
    if missing := [name for name in wanted if name not in table.names]:
        raise PhonclassError(f"{path}: the column {excerpt(missing[0])} is gone. Put it back.")
    columns = [table.names.index(name) for name in wanted]
    return [
        _decision(Path(path), line, [unprotect(cells[at].strip()) for at in columns])
        for line, cells in table.rows
    ]


def _decision(path: Path, line: int, cells: list[str]) -> Decision:
    decision, file, recording, tier, old, new, start, new_start, end, new_end, folder, others = (
        cells
    )
    if (decision := decision.lower()) not in DECISIONS:
        raise PhonclassError(
            f"{path}, line {line}: the decision must be {', '.join(DECISIONS)}, "
            f"not {excerpt(decision)}."
        )
    new = old if new in ("", old) else unicodedata.normalize("NFC", new)
    a, b, c, d = (to_time(x, path, line) for x in (start, new_start or start, end, new_end or end))
    return Decision(line, decision, file, recording, tier, old, new, a, b, c, d, folder, others)
