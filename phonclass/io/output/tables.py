"""Rows of results as aligned text, CSV or JSON Lines, written as they come."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from phonclass.errors import PhonclassError
from phonclass.io.delimited import protect
from phonclass.io.output.digits import FILL, Bytes, decimal_cells, integer_cells, text_cells
from phonclass.timing import Floats, Ints

Cell = str | int | float | None

TABLE_FORMATS = ("table", "csv", "jsonl")

_TEXT_COLUMNS = {"file", "label", "reference", "word", "speaker"}
_TIME_COLUMNS = {"time", "start", "end"}
_HIDDEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Cells formatted at once: few enough to stay in the processor's cache.
_BATCH_CELLS = 2**15


def visible(text: str) -> str:
    """Control characters spelled out, so that they cannot act on a terminal."""
    return _HIDDEN.sub(lambda match: repr(match[0])[1:-1], text)


class TableWriter:
    """Writes to a text stream, which it never closes."""

    def __init__(self, stream: TextIO, columns: Sequence[str], format: str = "table") -> None:
        if format not in TABLE_FORMATS:
            raise PhonclassError(f"{format!r} is not a table format. Use table, csv or jsonl.")
        self._stream, self._columns, self._format = stream, list(columns), format
        self._header_due = format != "jsonl"
        # What comes before each cell of a row, and after the last.
        if format == "jsonl":
            self._leads = [f", {self._text(name)}: " for name in columns]
            self._leads[0], self._end = "{" + self._leads[0][2:], "}\n"
        else:
            self._leads = ["", *["," if format == "csv" else "  "] * (len(columns) - 1)]
            self._end = "\n"
        self._left = [name in _TEXT_COLUMNS for name in columns]
        # Columns only ever widen, since the rows above are already out.
        self._widths = [0] * len(columns)
        if format == "table":
            self._widths = [
                max(_width(visible(x)), 12 if x in _TIME_COLUMNS else 8) for x in columns
            ]
        self._labels: tuple[tuple[str, ...], Bytes] | None = None
        self._lead_cells = text_cells(self._leads[2:])

    def write_rows(self, rows: Iterable[Sequence[Cell]]) -> None:
        remaining = iter(rows)
        while batch := list(islice(remaining, 4096)):
            texts = [[self._cell(cell) for cell in row] for row in batch]
            if self._format == "table":
                for index, column in enumerate(zip(*texts, strict=True)):
                    self._widths[index] = max(self._widths[index], *map(_width, column))
                    self._left[index] |= isinstance(batch[0][index], str)
            self._write_header()
            self._stream.write("".join(map(self._line, texts)))

    def write_steps(
        self,
        times: Floats,
        labels: Sequence[str] | None,
        choices: NDArray[np.integer[Any]],
        values: NDArray[np.floating[Any]] | None = None,
    ) -> None:
        """A row for each step: its time, `labels[choice]` or else the choice, and its values."""
        names = None if labels is None else self._label_cells(tuple(labels))
        if values is None:
            values = np.empty((len(times), 0))
        size = max(1, _BATCH_CELLS // len(self._columns))
        for first in range(0, len(times), size):
            part = slice(first, first + size)
            time, choice = np.asarray(times[part], np.float64), choices[part].astype(np.int64)
            value = np.asarray(values[part], np.float64)
            if all(x.size == 0 or (x.min() >= 0 and x.max() < 1e9) for x in (time, choice, value)):
                self._write_header()
                self._stream.write(self._step_lines(time, names, choice, value))
            else:
                rows = zip(time.tolist(), choice.tolist(), value.tolist(), strict=True)
                self.write_rows((t, c if labels is None else labels[c], *v) for t, c, v in rows)

    def flush(self) -> None:
        self._stream.flush()

    def close(self) -> None:
        self._write_header()
        self.flush()

    def _step_lines(self, times: Floats, names: Bytes | None, choices: Ints, values: Floats) -> str:
        count = len(times)
        parts = [
            text_cells(self._leads[:1]),
            decimal_cells(times, self._widths[0]),
            text_cells(self._leads[1:2]),
            integer_cells(choices, self._widths[1]) if names is None else names[choices],
        ]
        if values.size:
            cells, leads = decimal_cells(values, 0), self._lead_cells
            if self._format == "table":
                # The cells are 8 wide, as a probability is, and the lead makes up the rest.
                leads = text_cells([" " * (width - 6) for width in self._widths[2:]])
            leads = np.broadcast_to(leads, (count, *leads.shape))
            parts.append(np.concatenate([leads, cells], axis=2).reshape(count, -1))
        parts.append(text_cells([self._end]))
        lines = np.concatenate([np.broadcast_to(x, (count, x.shape[1])) for x in parts], axis=1)
        return lines.tobytes().replace(bytes([FILL]), b"").decode(errors="surrogateescape")

    def _label_cells(self, labels: tuple[str, ...]) -> Bytes:
        # Kept, because a live stream brings the same labels with every few steps.
        if self._labels is None or self._labels[0] != labels:
            texts = [self._text(label) for label in labels]
            if self._format == "table":
                self._left[1] = True
                self._widths[1] = max([self._widths[1], *map(_width, texts)])
                texts = [self._align(1, text) for text in texts]
            self._labels = labels, text_cells(texts)
        return self._labels[1]

    def _write_header(self) -> None:
        if self._header_due:
            self._header_due = False
            self._stream.write(self._line([self._text(name) for name in self._columns]))

    def _line(self, texts: list[str]) -> str:
        if self._format == "table":
            return "  ".join(self._align(*each) for each in enumerate(texts)).rstrip(" ") + "\n"
        return "".join(map("".join, zip(self._leads, texts, strict=True))) + self._end

    def _align(self, column: int, text: str) -> str:
        padding = " " * (self._widths[column] - _width(text))
        return text + padding if self._left[column] else padding + text

    def _cell(self, cell: Cell) -> str:
        if isinstance(cell, str):
            return self._text(cell)
        if cell is None or (self._format == "jsonl" and not math.isfinite(cell)):
            return "null" if self._format == "jsonl" else ""
        return str(cell) if isinstance(cell, int | np.integer) else f"{cell:z.6f}"

    def _text(self, text: str) -> str:
        if self._format == "table":
            return visible(text)
        if self._format == "jsonl":
            return json.dumps(text, ensure_ascii=bool(_HIDDEN.search(text)))
        text = protect(text)
        return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text


def _width(text: str) -> int:
    """In a terminal's columns: a combining mark takes none."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
