"""Formats with one label on each line: HTK, TIMIT, WaveSurfer, Audacity, xlabel, MLF and CTM."""

import re
from itertools import takewhile
from pathlib import Path

from phonclass.errors import PhonclassError
from phonclass.io.delimited import split_line, unquote
from phonclass.io.labels import htk
from phonclass.io.labels.tier import Row, Tier
from phonclass.io.text import TRANSCRIPT, StrPath, excerpt, to_number, to_time

#: Lines that are not blank, with their numbers.
Lines = list[tuple[int, str]]

# Not what a spreadsheet leaves in place of a time: #DIV/0!, #N/A, or ### for a narrow column.
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A|#+[\t;,])")
_XLABEL_ROW = re.compile(r"\s*[\d.,e+-]+\s+(-?\d+)(?:\s|$)")
_UNTIMED_ROW = re.compile(r"\s*(?:(\d{1,18})\s+)?(\S+(\s+(?:-\d[\d.e+-]*|\d+\.\d+)(?:\s.*)?)?)\s*")
_CTM_CHANNELS = {"A": 1, "B": 2, "a": 1, "b": 2} | {str(x): x for x in range(1, 65)}
_CTM_ROW = re.compile(r"\s*\S+\s+[\dAB]\s+\d*[.,]\d+\s+\d*[.,]\d+\s+\S")


def numbered(text: str) -> Lines:
    return [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]


def find_separator(lines: Lines) -> str | None:
    """What parts the first line that starts with two times; None if no line does."""
    for _, line in lines:
        for separator in "\t; ,":
            if separator in line and _starts_with_times(split_line(line.strip(), separator)):
                # `0,5 0,7 a` has decimal commas, but in `0, 5, a` they part the cells.
                padded = separator == " " and line.split()[0].endswith(",")
                return "," if padded else separator
    return None


def _starts_with_times(cells: list[str]) -> bool:
    return len(cells) > 1 and all(to_number(cell) is not None for cell in cells[:2])


def parse_lines(text: str, path: StrPath) -> list[Tier]:
    refuse_long_transcript(text, path)
    lines = numbered(text)
    body = xlabel_body(lines)
    return [_parse_rows(lines, path) if body is None else _parse_xlabel(lines, body, path)]


def refuse_long_transcript(text: str, path: StrPath) -> None:
    """Before all of it is looked through for times."""
    if len(text) > 2**20 and find_separator(numbered(text[: 2**16])) is None:
        TRANSCRIPT.check(path, len(text), text.count("\n"))


def _parse_rows(lines: Lines, path: StrPath) -> Tier:
    """Rows of `start end label`, or a transcript if there are no times."""
    suffix = Path(path).suffix.lower()
    separator = find_separator(lines)
    if separator is None:
        return _transcript(lines, path)
    rows: list[Row] = []
    htk_rows: list[Row] = []
    whole = True
    spaced = separator == " "
    for number, line in lines:
        cells = _cells(line, separator)
        if cells[:1] == ["///"]:
            break  # HTK's less likely alternatives follow.
        # Audacity writes a label's frequency range under it, after a backslash.
        if not "".join(cells).strip() or cells[0].strip() == "\\" or _COMMENT.match(line):
            continue
        if not rows and not any(re.match(r"\s*[-.]?[\d#]", cell) for cell in cells[:2]):
            continue  # A title or a header.
        if len(cells) < 2:
            raise PhonclassError(
                f"{path}, line {number}: expected a start, an end and a label, found "
                f"{excerpt(line)}. Complete the line, or remove it."
            )
        start, end = (to_time(cell, path, number) for cell in cells[:2])
        if separator in ",;" and "".join(cells[3:]).strip():
            raise PhonclassError(
                f"{path}, line {number}: more cells than a start, an end and a label. Add a "
                "header that names the columns, and put quotes round decimal commas."
            )
        whole = whole and (cells[0].strip() + cells[1].strip()).lstrip("-").isdecimal()
        rows.append((start, end, cells[2].strip() if len(cells) > 2 else "", number))
        # A tab may part HTK's scores and levels too. Without any, a space belongs to the label.
        after = " ".join(cells[2:]).strip()
        scored = any(to_number(word) is not None for word in after.split()[1:])
        htk_rows.append(
            (
                start,
                end,
                after if spaced or scored or len(cells) > 3 else _one_name(rows[-1][2]),
                number,
            )
        )
    if whole and suffix in (".phn", ".wrd"):
        return Tier(rows, unit="samples")
    if whole and suffix in (".lab", ".mlf", ".rec"):
        return Tier(htk.to_phones(htk_rows), unit="htk" if suffix == ".mlf" else None)
    if spaced:
        rows = [(a, b, _without_score(text), n) for a, b, text, n in rows]
    if suffix == ".lab":
        rows = htk.plain_phones(rows) if any("+" in row[2] for row in rows) else rows
    return Tier(rows, unit=None if whole else "seconds")


def _cells(line: str, separator: str) -> list[str]:
    if separator != " ":
        cells = split_line(line, separator)
        if len(cells) > 3 and not cells[0].strip() and _starts_with_times(cells[1:]):
            del cells[0]  # An indented line, or an empty first column.
        # Editors and hands put spaces where a tab was.
        if separator != "\t" or not any(" " in cell.strip() for cell in cells[:2]):
            return cells
    cells = line.split(None, 2)
    return [unquote(cell) for cell in cells[:2]] + cells[2:]


def _one_name(label: str) -> str:
    return label.replace(" ", r"\040") if len(htk.names_in(label)) > 1 else label


def _without_score(text: str) -> str:
    words = text.split()
    scored = len(words) > 1 and "." in words[1] and to_number(words[1]) is not None
    return unquote(words[0] if scored else text)


def _transcript(lines: Lines, path: StrPath) -> Tier:
    is_htk = Path(path).suffix.lower() in (".lab", ".mlf", ".rec")
    if is_htk:  # HTK's less likely alternatives follow three slashes.
        lines = list(takewhile(lambda line: line[1].strip() != "///", lines))
    # HTK allows a start with no end, and a score with no times.
    found = [_UNTIMED_ROW.fullmatch(line) for _, line in lines]
    starts = [int(row[1]) for row in found if row and row[1]]
    timed = len(starts) == len(lines) > 1 and starts == sorted(starts)
    if is_htk and all(found) and (timed or any(row and row[3] for row in found)):
        named = zip(lines, filter(None, found), strict=True)
        return Tier(htk.to_phones([(0.0, 0.0, x[2], n) for (n, _), x in named]), timed=False)
    for number, line in lines:
        # A sentence may hold a number such as 3.50, but a row of labels is mostly numbers.
        cells = re.findall(r"[^\s,;]+", line)
        if 4 * sum(bool(re.fullmatch(r"\d+\.\d+", cell)) for cell in cells) > len(cells):
            raise PhonclassError(
                f"{path}, line {number}: {excerpt(line)} is in no known label format. Give each "
                "line a start, an end and a label, or add the header file,start,end,label."
            )
    rows = [(0.0, 0.0, word, number) for number, line in lines for word in line.split()]
    return Tier(htk.plain_phones(rows) if is_htk else rows, timed=False)


def xlabel_body(lines: Lines) -> int | None:
    """Where the rows of `end colour label` start, if that is what the lines are."""
    mark = next((i for i, (_, line) in enumerate(lines[:50]) if line.strip() == "#"), -1)
    rows = [_XLABEL_ROW.match(line) for _, line in lines[mark + 1 : mark + 4]]
    colours = {row[1] for row in rows if row}
    if mark >= 0:
        # Under a lone `#`, rows of `start end label` are chained: each starts where one ended.
        starts = {line.split()[0] for _, line in lines[mark + 2 : mark + 4]}
        return mark + 1 if not rows or (rows[0] and not colours & starts) else None
    return 0 if len(rows) > 1 and all(rows) and len(colours) == 1 and "." in lines[1][1] else None


def _parse_xlabel(lines: Lines, body: int, path: StrPath) -> Tier:
    """Festival's and ESPS's labels, where each starts at the end of the last."""
    header = dict(words for _, line in lines[:body] if len(words := line.split()) == 2)
    rows: list[Row] = []
    start = 0.0
    for number, line in lines[body:]:
        if _COMMENT.match(line):
            continue
        time, colour, label = [*line.split(None, 2), "", ""][:3]
        end = to_time(time, path, number)
        if not colour.lstrip("-").isdecimal():
            raise PhonclassError(
                f"{path}, line {number}: expected an end time, a colour number and a label, "
                f"found {excerpt(line)}. Correct the line."
            )
        label = label.partition(header.get("separator", " ;"))[0]
        rows.append((start, end, label, number))
        start = end
    return Tier(rows, certain=True)


def parse_mlf(content: str, path: StrPath) -> list[Tier]:
    """HTK's master label file: each recording's name in quotes, its labels, and a full stop."""
    entries: dict[str, Tier] = {}
    name: str | None = None
    body: Lines = []
    for number, line in numbered(content)[1:]:
        text = line.strip()
        heading = re.fullmatch(r'"([^"]+)"|(\S+\.(?:lab|rec))', text)
        if name is None and heading:
            name, body = heading[1] or heading[2], []
            if name in entries:
                raise PhonclassError(
                    f"{path}, line {number}: {excerpt(name)} is listed twice. Remove one entry."
                )
        elif name is None and text != "#!MLF!#":
            raise PhonclassError(
                f"{path}, line {number}: expected a file name in quotes, found {excerpt(text)}. "
                "Put each recording's labels in the file itself, under its name."
            )
        elif name is not None and text == ".":
            entries[name] = _parse_rows(body, path)._replace(recording=name)
            name = None
        elif name is not None and re.fullmatch(r'".+\.(?:lab|rec)"', text):
            break
        else:
            body.append((number, line))
    if name is not None:
        raise PhonclassError(
            f"{path}: the labels of {excerpt(name)} have no end, so the file may be truncated. "
            "Close each entry with a full stop on a line of its own."
        )
    return list(entries.values())


def is_ctm(text: str, path: StrPath) -> bool:
    return any(_CTM_ROW.match(line) for _, line in numbered(text[:4096])[:3])


def parse_ctm(text: str, path: StrPath) -> list[Tier]:
    """Rows of `recording channel start duration label`, perhaps with a confidence."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for number, line in numbered(text):
        cells = line.split()
        if cells[0].startswith(";;") or (cells[0] == "#" and not _CTM_ROW.match(line)):
            continue
        if len(cells) < 5 or (len(cells) > 5 and cells[5] != "NA" and to_number(cells[5]) is None):
            raise PhonclassError(
                f"{path}, line {number}: expected a recording, a channel, a start, a duration "
                f"and a label, found {excerpt(line)}. Correct the line, or remove it."
            )
        start, length = (to_time(cell, path, number) for cell in cells[2:4])
        row = start, round(start + length, 9) if length else start, cells[4], number
        groups.setdefault((cells[0], cells[1]), []).append(row)
    named = {channel for _, channel in groups}
    # Kaldi writes 1 whatever the audio, so that alone names no channel. Some count from 0.
    numbers = {} if named <= {"0"} or named == {"1"} else _CTM_CHANNELS
    if "0" in named and numbers:
        numbers = {str(number): number + 1 for number in range(64)}
    # The start and the duration are each rounded, commonly to 10 ms.
    return [
        Tier(rows, recording=name, channel=numbers.get(channel), slack=0.0101)
        for (name, channel), rows in groups.items()
    ]
