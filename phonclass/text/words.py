"""The words of a transcript as people type it."""

import re
import unicodedata

# A note in brackets, or else a run up to a space, a dash, or a mark that is never inside a word.
_TOKEN = re.compile(
    r"\[[^\[\]\n]{1,60}\]|<[^<>\n]{1,60}>|\{[^{}\n]{1,60}\}|"
    r"(?:(?!--|\.\.)[^\s–—―…,;/。、，！？]|(?<=\d)[,/](?=\d))+"
)
_APOSTROPHES = str.maketrans("’‘ʼ`´′‐‑", 6 * "'" + "--")
#: Signs that are read aloud.
_SPOKEN = "&%@#§‰"


def tokens(text: str) -> list[str]:
    """With their punctuation, which a dictionary may want, as in `Mr.` and `'em`."""
    return _TOKEN.findall(unicodedata.normalize("NFC", re.sub("[​﻿­]", "", text)))


def is_note(token: str) -> bool:
    """Such as `[laughter]`, `<unk>` or `{LG}`."""
    return len(token) > 2 and token[0] + token[-1] in ("[]", "<>", "{}")


def bare(token: str, keep: str = "") -> str:
    """Without the punctuation at its ends, but for the characters `keep`."""
    marks = (x for x in token if unicodedata.category(x)[0] in "PC" or x in "`´<>|~^=*")
    return token.strip("".join(x for x in marks if x not in _SPOKEN + keep))


def folded(word: str) -> str:
    """Alike for the spellings of a word that differ in case, apostrophes or hyphens."""
    return unicodedata.normalize("NFC", word.translate(_APOSTROPHES).casefold()).replace("i̇", "i")
