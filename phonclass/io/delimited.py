"""Rows of cells from CSV, TSV, aligned text or JSON Lines, as people and spreadsheets save them."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from phonclass.errors import PhonclassError
from phonclass.io.text import StrPath, excerpt, to_number

#: A space stands for any run of white space.
SEPARATORS = "\t;,| "

_TITLE_LINES = 50
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_QUOTED = re.compile(r'"((?>(?:[^"]|"")*))"')
_SWALLOWED_ROW = re.compile(r'\n.*\d"?[,;|] *"?\d')


class Table(NamedTuple):
    #: The header's cells, in lower case, with single spaces between their words.
    names: list[str]
    #: Each row's line number and cells, one for each name. Read once, on demand.
    rows: Iterator[tuple[int, list[str]]]


def protect(cell: str) -> str:
    """Keep a spreadsheet from taking the cell for a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def unprotect(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def unquote(cell: str) -> str:
    """Undo a spreadsheet's quoting. A lone quote is X-SAMPA's stress mark, and stays."""
    quoted = '"' in cell and _QUOTED.fullmatch(cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell


def split_line(line: str, separator: str) -> list[str]:
    if separator in "\t ":
        cells = line.split(separator.strip(" ") or None)
        return [unquote(cell) for cell in cells] if '"' in line else cells
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True), [])
    except csv.Error:
        return [unquote(cell) for cell in line.split(separator)]


def find_table(text: str, path: StrPath, wanted: Callable[[list[str]], bool]) -> Table | None:
    """The table under the first line whose names are `wanted`. Lines above it are its title."""
    if re.match(r'(?>(?:\s|#.*|//.*)*)\{\s*"', text):
        first = next(_objects(text, path))[1]
        names = _names(list(first))
        return Table(names, _json_rows(text, path, list(first))) if wanted(names) else None
    lines = io.StringIO(text)
    for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
        if re.match(r'\s*"?[\d.]+"?[\s,;]+"?\d', line):
            break  # Data already, so there is no header.
        for separator in (each for each in SEPARATORS if each in line or each == " "):
            names = _names(split_line(line[:10_000].rstrip("\n"), separator))
            # A lone name fits any separator, and a comma is the likeliest.
            if wanted(names):
                separator = separator if len(names) > 1 else ","
                return Table(names, _rows(lines, path, separator, names, number))
    return None


def _names(cells: list[str]) -> list[str]:
    return [" ".join(re.findall(r"[^\W_]+", cell.casefold())) for cell in cells]


def _rows(
    lines: Iterator[str], path: StrPath, separator: str, names: list[str], above: int
) -> Iterator[tuple[int, list[str]]]:
    width = len(names)
    for number, cells in _records(lines, path, separator, above):
        first = cells[0].strip() if cells else ""
        if not first[:1].isdigit():
            if not first and not "".join(cells).strip():
                continue
            if first.startswith("#") and all(to_number(cell) is None for cell in cells[1:]):
                continue
            if first[-1:].casefold() == names[0][-1:] and _names(cells) == names:
                continue  # Tables joined end to end repeat their header.
        if len(cells) != width:
            # Editors trim an empty last cell. Any other difference shifts the columns.
            named = max(index for index, name in enumerate(names) if name)
            shifted = separator == " " and width > 4
            if shifted or len(cells) < named or "".join(cells[width:]).strip():
                raise PhonclassError(
                    f"{path}, line {number}: {len(cells)} cells under a header of {width}. "
                    "Give every row the header's columns, and put quotes round a cell that holds "
                    "the separator, such as a number with a decimal comma."
                )
            cells = (cells + [""] * width)[:width]
        yield number, cells


def _records(
    lines: Iterator[str], path: StrPath, separator: str, above: int
) -> Iterator[tuple[int, list[str]]]:
    if separator in "\t ":
        for number, line in enumerate(lines, above + 1):
            yield number, split_line(line.rstrip("\n"), separator)
        return
    # Spaces after a closing quote are padding, which strict parsing would refuse.
    padding = re.compile(rf'("(?>(?:[^"]|"")*)") +(?=[{separator}]|$)|"(?>(?:[^"]|"")*)"?')
    lines = (padding.sub(lambda m: m[1] or m[0], x) if '" ' in x else x for x in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = above + 1
    try:
        for cells in reader:
            if above + reader.line_num > number and any(map(_SWALLOWED_ROW.search, cells)):
                raise csv.Error("it runs on into the next rows")
            yield number, cells
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise PhonclassError(
            f"{path}, line {number}: a quoted cell is not closed properly ({error}). "
            'Write a label such as "a as """a", as a spreadsheet does.'
        ) from None


def _objects(text: str, path: StrPath) -> Iterator[tuple[int, dict[str, object]]]:
    for number, line in enumerate(io.StringIO(text), 1):
        if line.isspace() or line.lstrip().startswith(("#", "//")):
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise PhonclassError(
                f"{path}, line {number}: {excerpt(line)} is not a JSON object. "
                "Write one whole object on each line."
            )
        yield number, record


def _json_rows(text: str, path: StrPath, keys: list[str]) -> Iterator[tuple[int, list[str]]]:
    for number, record in _objects(text, path):
        if missing := [key for key in keys if key not in record]:
            raise PhonclassError(
                f"{path}, line {number}: {excerpt(missing[0])} is missing. "
                "Give every line the keys of the first."
            )
        # Protected as in a CSV, so that the cells of every table are read alike.
        values = (record[key] for key in keys)
        yield (
            number,
            [protect(v) if isinstance(v, str) else "" if v is None else str(v) for v in values],
        )
