"""Split a word that is typed in IPA, or with a letter for each sound, into phones."""

import re
import unicodedata
from collections.abc import Collection, Mapping

TIES = "\u0361\u035c"
#: Stress, syllable breaks, intonation and punctuation, which belong to no phone.
_SILENT = re.compile(r"[ˈˌ.‿|‖↗↘ꜛꜜ˥˦˧˨˩⁰¹²³⁴-⁹₀-₉\"“”«»()\[\]/⟨⟩*_=\-‐‑]")
_TYPED = str.maketrans({":": "ː", "'": "ʼ", "’": "ʼ", "g": "ɡ"})
_LIGATURES = {"ʧ": "tʃ", "ʤ": "dʒ", "ʦ": "ts", "ʣ": "dz", "ʨ": "tɕ", "ʥ": "dʑ", "ɫ": "l\u0334"}
_NASAL_ONSETS = "ⁿᵐᵑᶬᶮᶯ"
_LONGEST_UNIT = 4


def plain(phone: str) -> str:
    """Alike for the usual ways to type one phone: with a tie bar or without, `g` and `ɡ`."""
    letters = unicodedata.normalize("NFD", phone.translate(_TYPED))
    return "".join(_LIGATURES.get(x, x) for x in letters if x not in TIES).replace("c\u0327", "ç")


def segments(word: str) -> list[str]:
    """Each letter with its diacritics and its length, and with any letter that is tied to it."""
    found: list[str] = []
    lead, joined = "", False
    for at, letter in enumerate(word):
        modifies = unicodedata.category(letter) in ("Mn", "Me", "Mc", "Lm", "Sk") or letter in ":'’"
        # A small n is the release of the stop before it, or else the onset of the next one.
        released = found and found[-1][0] in "pbtdʈɖcɟkɡgqɢ"
        onset = letter in _NASAL_ONSETS and at + 1 < len(word) and not released
        if modifies and (onset or not found):
            lead += letter
        elif modifies or joined or letter.isdigit():
            found[-1:] = ["".join(found[-1:]) + letter]
            joined = letter in TIES or (joined and modifies)
        else:
            found.append(lead + letter)
            lead = ""
    return found


def split_ipa(word: str, units: Mapping[str, str]) -> list[str]:
    """`units` are a model's phones by their `plain` forms. One that spans letters is preferred."""
    if word != word.lower() and not _all_known(word, units):
        word = word.lower()
    if not any("ʼ" in unit for unit in units):
        word = re.sub(r"(?<![ptkqcʈsʃɬfx])['’]", "", word)  # It stands for stress.
    word = re.sub(r"(?<=.)[ˈˌ](?=[ʰʲʷːˑ])", "", word)
    phones = []
    for part in _SILENT.split(word):
        own, at = segments(part), 0
        while at < len(own):
            sizes = range(min(_LONGEST_UNIT, len(own) - at), 1, -1)
            size = next((n for n in sizes if plain("".join(own[at : at + n])) in units), 1)
            phones.append(unicodedata.normalize("NFC", "".join(own[at : at + size])))
            at += size
    return phones


def _all_known(word: str, units: Collection[str]) -> bool:
    """Whether its capitals are letters of their own, as in some orthographies."""
    return all(any(x in unit for unit in units) for x in word if x.isupper())
