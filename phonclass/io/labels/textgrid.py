"""Praat's TextGrids: long, short, chronological and binary.

The text forms are one sequence of numbers and quoted strings, and everything between them is
comment. They are not left to Praat's reader, which keeps only the first of two intervals that
start together: an interval of zero length would silently cost the phone after it.
"""

import math
import re

from phonclass.errors import PhonclassError
from phonclass.io.labels.tier import Row, Tier
from phonclass.io.text import StrPath, excerpt, to_number

TEXTGRID_START = re.compile(
    r'(?>(?:\s|[!#].*)*)(?:File type\s*=\s*)?"(?:ooTextFile|Praat chronolog)'
)

# Atomic groups, since Python before 3.11.5 gets possessive ones wrong.
_WORDS = r'[^"!\[<0-9+\-−.]*+'
_TOKEN = re.compile(
    rf"{_WORDS}(?>(?:(?:\[[^\]\n]*+\]?|!.*+|\.(?![0-9])){_WORDS})*)"
    r'("[^"]*+(?>(?:""[^"]*+)*)"?|[^\s"!]++|\Z)'
)


def parse_textgrid(text: str, path: StrPath) -> list[Tier]:
    start = TEXTGRID_START.match(text)
    if not start:
        raise PhonclassError(
            f'{path}, line 1: not a TextGrid, which starts with File type = "ooTextFile". '
            "Save it again from Praat."
        )
    tokens = _Tokens(text, text.rindex('"', 0, start.end()), path)
    form = tokens.string()
    if form.startswith("Praat"):
        return _chronological(tokens)
    # Very old files have no class, and later ones may add a version to it.
    if tokens.peek().startswith('"') and not (kind := tokens.string()).startswith("TextGrid"):
        raise tokens.error(f"holds a Praat {excerpt(kind)}, not a TextGrid")
    tokens.number(), tokens.number()
    if tokens.peek().startswith("<") and tokens.take() == "<absent>":
        raise PhonclassError(f"{path}: no interval tier. Add one in Praat, and label the phones.")
    tiers = []
    for _ in range(tokens.count()):
        tier = _tier(tokens)
        tiers.append(tier._replace(rows=_rows(tier, tokens)))
    if tokens.peek():
        tokens.take()
        raise tokens.error("there are more tiers or intervals than its sizes state")
    return tiers


class _Tokens:
    def __init__(self, text: str, offset: int, path: StrPath) -> None:
        self.text, self.offset, self.path = text, offset, path
        self.items: list[str] = _TOKEN.findall(text, offset)
        while self.items and not self.items[-1]:
            self.items.pop()
        self.at = 0

    def error(self, cause: str) -> PhonclassError:
        """About the last token taken. Lines are only counted now, to keep reading fast."""
        matches = enumerate(_TOKEN.finditer(self.text, self.offset), 1)
        offset = next((match.start(1) for n, match in matches if n >= self.at), len(self.text))
        line = self.text.count("\n", 0, offset) + 1
        return PhonclassError(
            f"{self.path}, line {line}: {cause}. Correct it, or save it again from Praat."
        )

    def peek(self) -> str:
        return self.items[self.at] if self.at < len(self.items) else ""

    def take(self) -> str:
        if not (token := self.peek()):
            raise self.error("the file ends too early")
        self.at += 1
        return token

    def number(self) -> float:
        if (value := to_number(token := self.take())) is None:
            raise self.error(f"expected a number, found {excerpt(token)}")
        return value

    def count(self) -> int:
        if (value := self.number()) < 0 or not value.is_integer():
            raise self.error(f"expected a count, found {value:g}")
        return int(value)

    def string(self) -> str:
        if not _is_string(token := self.take()):
            raise self.error(f"expected text in straight quotes, found {excerpt(token)}")
        return _content(token)


def _is_string(token: str) -> bool:
    return token[0] == '"' and token.count('"') % 2 == 0


def _content(token: str) -> str:
    return token[1:-1].replace('""', '"')


def _tier(tokens: _Tokens) -> Tier:
    kind = tokens.string()
    if kind not in ("IntervalTier", "TextTier"):
        raise tokens.error(f"expected a tier, found {excerpt(kind)}")
    name, axis = tokens.string(), (tokens.number(), tokens.number())
    return Tier([], name, axis=axis, points=kind == "TextTier", certain=True, place="interval")


def _row(tier: Tier, tokens: _Tokens, number: int) -> Row:
    start = tokens.number()
    end = start if tier.points else tokens.number()
    return start, end, tokens.string(), number


def _rows(tier: Tier, tokens: _Tokens) -> list[Row]:
    count, width = tokens.count(), 2 if tier.points else 3
    block = tokens.items[tokens.at : tokens.at + count * width]
    if len(block) == count * width and (rows := _plain_rows(block, width)):
        tokens.at += len(block)
        return rows
    rows = []
    # One at a time, to read unusual numbers or to find the fault.
    for done in range(count):
        if len(tokens.items) - tokens.at < width:
            tokens.at = len(tokens.items)
            raise tokens.error(
                f"the file ends after {done} of {count} "
                f"{'points' if tier.points else 'intervals'} of tier {excerpt(tier.name)}"
            )
        rows.append(_row(tier, tokens, done + 1))
    return rows


def _plain_rows(block: list[str], width: int) -> list[Row]:
    texts = block[width - 1 :: width]
    try:
        starts, ends = list(map(float, block[::width])), list(map(float, block[width - 2 :: width]))
        labels = {token: _content(token) for token in set(texts) if _is_string(token)}
        numbers = range(1, len(texts) + 1)
        rows = list(zip(starts, ends, map(labels.__getitem__, texts), numbers, strict=True))
    except (ValueError, KeyError):
        return []
    return rows if math.isfinite(sum(starts) + sum(ends)) else []


def _chronological(tokens: _Tokens) -> list[Tier]:
    tokens.number(), tokens.number()
    tiers = [_tier(tokens) for _ in range(tokens.count())]
    rows: list[list[Row]] = [[] for _ in tiers]
    while tokens.peek():
        if not 1 <= (number := tokens.count()) <= len(tiers):
            raise tokens.error(f"there is no tier {number}")
        rows[number - 1].append(_row(tiers[number - 1], tokens, len(rows[number - 1]) + 1))
    return [tier._replace(rows=own) for tier, own in zip(tiers, rows, strict=True)]
