"""Files of symbols: what `quantize` writes, or any other discrete process."""

import re
from array import array
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from phonclass.errors import MAX_SYMBOLS, PhonclassError
from phonclass.io.delimited import find_table
from phonclass.io.text import SYMBOLS, StrPath, excerpt, peek, read_text, to_number, to_time
from phonclass.timing import Floats, Grid, Steps

SYMBOL_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".jsonl", ".sym"})

#: Symbols without times: step `i` lasts from `i` to `i + 1`, so labels count steps.
COUNTING = Grid(0.5, 1.0)

_CELL = re.compile(r'[^\s,;"]+')
# NumPy saves 12 as 1.200000000000000000e+01.
_WHOLE = re.compile(r"-?\d+(?:\.0*|\.\d*0{9}e\+0\d)?")
_TIMES = ("time", "time s", "time sec", "time seconds")


def read_symbols(path: StrPath) -> Steps:
    """Read a table with the columns `time,symbol` or `symbol`, or bare whole numbers."""
    text = read_text(path, SYMBOLS)
    symbols, times, lines = array("q"), array("d"), array("q")
    if table := find_table(text, path, _is_header):
        column = table.names.index("symbol")
        clock = next((i for i, name in enumerate(table.names) if name.startswith("time")), None)
        if clock is not None and table.names[clock] not in _TIMES:
            raise PhonclassError(
                f"{path}: the column {excerpt(table.names[clock])} may not be in seconds. "
                "Give times in seconds, in a column named time."
            )
        for line, cells in table.rows:
            symbols.append(_symbol(cells[column], path, line))
            if clock is not None:
                times.append(to_time(cells[clock], path, line))
                lines.append(line)
    else:
        symbols.extend(_symbol(cell, path, line) for line, cell in _bare_cells(text))
    if not symbols:
        raise PhonclassError(f"{path}: holds no symbols. Write it again, or remove it.")
    grid = _grid(np.array(times), lines, path) if times else COUNTING
    return Steps(np.array(symbols, np.int64), grid, grid.edge(len(symbols)))


def holds_symbols(path: StrPath) -> bool:
    """Whether a text file holds symbols rather than labels, going by its first lines."""
    text = peek(path)
    try:
        if find_table(text, path, _is_header):
            return True
    except PhonclassError:
        return False
    cells = [cell for _, cell in _bare_cells(text)]
    # A few bad cells are for the reader to report.
    if not cells or sum(bool(_WHOLE.fullmatch(cell)) for cell in cells) < 0.9 * len(cells):
        return False
    # `start end label` can be all numbers too, but then the times only rise.
    rows = [row for line in text.split("\n") if (row := _CELL.findall(line))]
    if len(rows) < 2 or any(len(row) != 3 for row in rows):
        return True
    times = [to_number(cell) or 0.0 for row in rows for cell in row[:2]]
    return not (times[0] < times[1] and all(a <= b for a, b in pairwise(times)))


def _is_header(names: list[str]) -> bool:
    if "symbol" not in names or "start" in names or "end" in names:
        return False
    # A title may hold the word too.
    others = set(names) - {"symbol", "", "step", "index"}
    return not others or any(name.startswith("time") for name in others)


def _bare_cells(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        for cell in _CELL.finditer(line.partition("#")[0]):
            yield number, cell[0]


def _symbol(cell: str, path: StrPath, line: int) -> int:
    # 1,000 and 1.000 may be one or a thousand.
    value = None if cell.rstrip()[-4:-3] in (",", ".") else to_number(cell)
    if value is None or not value.is_integer() or not 0 <= value < MAX_SYMBOLS:
        raise PhonclassError(
            f"{path}, line {line}: {excerpt(cell)} is not a symbol. Symbols are whole numbers "
            f"from 0 to {MAX_SYMBOLS - 1}, alone or under the header time,symbol."
        )
    return int(value)


def _grid(times: Floats, lines: "array[int]", path: StrPath) -> Grid:
    first = float(times[0])
    if len(times) == 1:
        return Grid(first, 2 * first if first > 0 else 1.0)
    step = float(times[-1] - first) / (len(times) - 1)
    rounding = 2.1e-6  # Times are written with six decimals.
    error = np.abs(times - Grid(first, step).times(len(times)))
    if step <= 0 or error.max() > rounding:
        gaps = np.diff(times)
        odd = (gaps <= 0) | (np.abs(gaps - np.median(gaps)) > rounding)
        index = int(odd.argmax()) + 1 if odd.any() else int(error.argmax())
        raise PhonclassError(
            f"{path}, line {lines[index]}: the time {times[index]:g} breaks the even spacing of "
            "the steps. Restore missing rows and six decimals, or remove the time column."
        )
    # Undo the rounding, so that the files of one quantizer have exactly the same step.
    short = float(f"{step:.4g}")
    return Grid(first, short if abs(short - step) * (len(times) - 1) <= rounding / 2 else step)
