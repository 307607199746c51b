"""How HTK and HTS spell a label: quotes, octal escapes, contexts and states."""

import re
from collections.abc import Sequence

from phonclass.io.labels.tier import Row

_FIRST_NAME = re.compile(r"""(["'])((?:\\.|(?!\1).)++)\1(?!\S)|\S*""")
# Any other backslash is X-SAMPA's, as in r\.
_ESCAPE = re.compile(r"""(?:\\[0-3][0-7]{2})+|\\\\|^\\["']""")
_CONTEXT = re.compile(r"[^^\s]++\^[^-\s]++-([^+\s]++)\+[^=\s]++=.*")
_STATE = re.compile(r"(.+)\[(\d{1,3})\]")


def first_name(text: str) -> str:
    """The label at the start of `text`, without the scores and words that may follow it."""
    match = _FIRST_NAME.match(text)
    return (match[2] or match[0]) if match else ""


def to_phones(rows: Sequence[Row]) -> list[Row]:
    """Join the states of each model, take the phone out of its context, and undo escapes."""
    states = [_STATE.fullmatch(row[2]) for row in rows]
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
    return [(start, end, _phone(name), line) for start, end, name, line in rows]


def escape(label: str) -> str:
    """A name that both HTK and `to_phones` read as `label`."""
    special = r"""[\s\\\x00-\x1f]|^["']"""
    if _CONTEXT.fullmatch(label) or _STATE.fullmatch(label):
        special += r"|[\^\[]"
    return re.sub(special, lambda m: "".join(f"\\{byte:03o}" for byte in m[0].encode()), label)


def _phone(name: str) -> str:
    if context := _CONTEXT.fullmatch(name):
        name = context[1]
    return _ESCAPE.sub(_unescape, name) if "\\" in name else name


def _unescape(match: re.Match[str]) -> str:
    if len(match[0]) == 2:
        return match[0][1]
    data = bytes(int(code, 8) for code in match[0].split("\\")[1:])
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")
