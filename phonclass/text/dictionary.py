"""Pronouncing dictionaries, in the forms of MFA, CMUdict, Kaldi, HTK and TIMIT."""

import re
import unicodedata
from collections import defaultdict
from itertools import islice, product
from math import prod
from typing import NamedTuple
from zlib import crc32

from phonclass.errors import PhonclassError
from phonclass.text.words import folded
from phonclass.timing import is_silence

#: More ways to say one word than this only slow the search.
MOST_VARIANTS = 16
_VARIANT_MARK = re.compile(r"(?<=.)(?:\(\d+\)|~[a-z_]+)$")
_DECIMAL = re.compile(r"\d*[.,]\d+(?:e-?\d+)?|\d+e-\d+")
_HEADER = re.compile(r"\W*words?\W+(?:pronunciation|phone|transcription|ipa)s?\W*", re.IGNORECASE)


class Pronunciation(NamedTuple):
    phones: tuple[str, ...]
    probability: float = 1.0  #: beside 1 for the word's likeliest


class Dictionary:
    """`name` is for messages. A line is parsed only when its word is asked for."""

    def __init__(self, text: str, name: str) -> None:
        lines = unicodedata.normalize("NFC", text).split("\n")
        entries = [(n, x) for n, x in enumerate(map(str.strip, lines), 1) if not _is_comment(x)]
        separator = _spreadsheet_separator([line for _, line in entries[:200]])
        self._lines: dict[str, list[tuple[str, str]]] = defaultdict(list)
        weighted = True
        for number, line in entries:
            cells = _unquoted(line, separator) if separator or line[0] == '"' else line
            word, *rest = cells.split(None, 1) or [""]
            if word and not rest:
                raise PhonclassError(
                    f"{name}, line {number}: {word[:50]!r} has no pronunciation. Give each line a "
                    "word and then its phones, with spaces between them."
                )
            if rest and not (number <= entries[0][0] + 3 and _HEADER.fullmatch(cells)):
                if word[-1] == ")" or "~" in word or "\\" in word:
                    word = re.sub(r"\\(?=['\"])", "", _VARIANT_MARK.sub("", word))
                self._lines[word.lower() if word.isascii() else folded(word)].append(
                    (word, rest[0])
                )
                weighted = weighted and rest[0][0] in "01"
        if not self._lines:
            raise PhonclassError(f"{name}: holds no words. Give each line a word and its phones.")
        self._weighted, self._checksum = weighted, crc32(text.encode(errors="replace"))

    def __repr__(self) -> str:
        return f"Dictionary({self._checksum})"

    def __contains__(self, word: str) -> bool:
        return folded(word) in self._lines

    def pronounce(self, word: str) -> list[Pronunciation]:
        """Its own entries, or those of its parts: `well-known`, `l'homme`, `John's`."""
        if own := self._entries(word):
            return own
        key = folded(word)
        if len(key) > 100:
            return []
        splits = [[part for part in key.split("-") if part]] if "-" in key else []
        for at in (found.start() for found in re.finditer("(?<=.)'(?=.)", key)):
            splits += [[key[: at + 1], key[at + 1 :]], [key[:at], key[at:]]]
        for parts in filter(None, splits):
            choices = [self.pronounce(x) if "-" in key else self._entries(x) for x in parts]
            if all(choices):
                return [_joined(each) for each in islice(product(*choices), MOST_VARIANTS)]
        return self._entries(key.replace("-", ""))

    def _entries(self, word: str) -> list[Pronunciation]:
        lines = self._lines.get(folded(word), [])
        # Case tells words apart only where an inner capital shows it to be part of the spelling.
        exact = [line for line in lines if line[0] == word and word[1:] != word[1:].lower()]
        found: dict[tuple[str, ...], float] = {}
        for phones, probability in (self._parsed(rest) for _, rest in exact or lines):
            found[phones] = max(found.get(phones, 0.0), probability)
        best = sorted(found, key=lambda phones: -found[phones])[:MOST_VARIANTS]
        return [Pronunciation(x, found[x] / found[best[0]]) for x in best if x]

    def _parsed(self, rest: str) -> Pronunciation:
        rest = re.sub(r"\s+#\s.*", "", rest)
        cells = (rest[1:-1] if rest[0] == rest[-1] == "/" else rest).split()
        if len(cells) > 1 and re.fullmatch(r"\[.*\]", cells[0]):
            del cells[0]  # What HTK prints for the word.
        # X-SAMPA has phones such as 2 and 9, so a whole number needs the other lines' witness.
        numbers: list[float] = []
        while len(cells) > 1 and len(numbers) < 4:
            whole = cells[0] in ("0", "1") and (
                self._weighted or numbers or f"{cells[0]}\t" in rest
            )
            if not (whole or _DECIMAL.fullmatch(cells[0])):
                break
            numbers.append(float(cells.pop(0).replace(",", ".")))
        if len(cells) > 1 and is_silence(cells[-1]):
            cells.pop()  # HTK ends each word in an optional pause.
        return Pronunciation(tuple(cells), min(max(numbers[0], 1e-3), 1.0) if numbers else 1.0)


def _is_comment(line: str) -> bool:
    return not line or line.startswith((";;", "; ", ";\t", "# ", "##", "//", "sep=")) or line == ";"


def _spreadsheet_separator(lines: list[str]) -> str | None:
    """A comma or a semicolon, if nearly every word ends in one."""
    for separator in ";,":
        if sum(separator in line.split()[0] for line in lines) > 0.8 * len(lines):
            return separator
    return None


def _unquoted(line: str, separator: str | None) -> str:
    cells = line.split(separator or "\t")
    return "\t".join(re.sub(r'^"(.*)"$', r"\1", cell.strip()) for cell in cells).strip()


def _joined(parts: tuple[Pronunciation, ...]) -> Pronunciation:
    phones = tuple(phone for part in parts for phone in part.phones)
    return Pronunciation(phones, prod(part.probability for part in parts))
