"""How HTK and HTS spell a label: quotes, octal escapes, scores, contexts and states."""

import re
from collections.abc import Sequence
from itertools import pairwise

from phonclass.io.labels.tier import Row
from phonclass.io.text import to_number

_NAME = re.compile(r"""(["'])((?>(?:\\.|(?!\1).)+))\1(?!\S)|\S+""")
# Any other backslash is X-SAMPA's, as in r\.
_ESCAPE = re.compile(r"""(?:\\[0-3][0-7]{2})+|\\\\|^\\["']""")
_FULL_CONTEXT = re.compile(r"[^^~\s]++[\^~][^-\s]++-([^+\s]++)\+[^=\s]++=.*")
_TRIPHONE = re.compile(r"(?:([^-+\s]++)-)?([^+\s]++)(?:\+([^+\s]++))?")
_NUMBERED_STATE = re.compile(r"(.+)\[(\d{1,3})\]")
_STATE = re.compile(r"(?:.*_)?s\d+(?:_\d+)?|.+(?:\[\d+\]|_\d+)")


def names_in(text: str) -> list[str]:
    """A row's label, and those of any higher levels, without their quotes and scores."""
    names = [match[2] or match[0] for match in _NAME.finditer(text)] or [""]
    return [names[0], *(name for name in names[1:] if to_number(name) is None)]


def to_phones(rows: Sequence[Row]) -> list[Row]:
    """For rows that hold all the text after their times, such as `s2 -50.1 w -150.3 one`."""
    levels = [names_in(row[2]) for row in rows]
    if not (levels and len(levels[0]) > 1 and all(_STATE.fullmatch(x[0]) for x in levels)):
        return plain_phones([(a, b, x[0], n) for (a, b, _, n), x in zip(rows, levels, strict=True)])
    # The first level is the states, and a model's name stands beside the first of its own.
    models: list[Row] = []
    for (start, end, _, line), names in zip(rows, levels, strict=True):
        if len(names) > 1:
            models.append((start, end, names[1], line))
        else:
            models[-1] = models[-1][0], end, *models[-1][2:]
    return plain_phones(models)


def plain_phones(rows: Sequence[Row]) -> list[Row]:
    """Join the states of each model, take the phone out of its context, and undo escapes."""
    states = [_NUMBERED_STATE.fullmatch(row[2]) for row in rows]
    if all(states):
        joined: list[Row] = []
        previous = 0
        for (start, end, _, line), state in zip(rows, filter(None, states), strict=True):
            # The state number falls back where a phone is repeated.
            if joined and joined[-1][1:3] == (start, state[1]) and int(state[2]) > previous:
                joined[-1] = joined[-1][0], end, state[1], joined[-1][3]
            else:
                joined.append((start, end, state[1], line))
            previous = int(state[2])
        rows = joined
    return [(a, b, _ESCAPE.sub(_unescape, x), n) for a, b, x, n in without_contexts(rows)]


def without_contexts(rows: Sequence[Row]) -> list[Row]:
    """`w-ah+n` is ah. TIMIT's `ax-h` is a phone, so one context alone needs the others' witness."""
    names = [found[1] if (found := _FULL_CONTEXT.fullmatch(x)) else x for _, _, x, _ in rows]
    parts = [_TRIPHONE.fullmatch(name) for name in names]
    triphones = any(x and x[1] and x[3] for x in parts)
    if triphones or any(a and b and (a[2], a[3]) == (b[1], b[2]) for a, b in pairwise(parts)):
        names = [x[2] if x else name for x, name in zip(parts, names, strict=True)]
    return [(a, b, name, line) for (a, b, _, line), name in zip(rows, names, strict=True)]


def escape(label: str) -> str:
    """A name that both HTK and `to_phones` read as `label`."""
    special = r"""[\s\\\x00-\x1f]|^["']|(?<=.)\+(?=.)"""
    if _NUMBERED_STATE.fullmatch(label):
        special += r"|\["
    return re.sub(special, lambda m: "".join(f"\\{byte:03o}" for byte in m[0].encode()), label)


def _unescape(match: re.Match[str]) -> str:
    if len(match[0]) == 2:
        return match[0][1]
    data = bytes(int(code, 8) for code in match[0].split("\\")[1:])
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")
