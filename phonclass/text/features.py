"""How unlike two IPA phones sound, by their places on the IPA's charts."""

import unicodedata
from functools import cache
from typing import NamedTuple

from phonclass.text.ipa import plain

# A row for each manner. The columns run from the lips to the glottis, voiceless before voiced.
_CONSONANTS = {
    "stop":        "pb .. .. td .. ʈɖ cɟ kɡ qɢ ʡ. ʔ.",
    "implosive":   ".ɓ .. .. .ɗ .. .. .ʄ .ɠ .ʛ .. ..",
    "click":       "ʘ. .. ǀ. ǃ. ǁ. .. ǂ. .. .. .. ..",
    "fricative":   "ɸβ fv θð ɬɮ .. .. çʝ xɣ χʁ ħʕ hɦ",
    "hush":        "ʍ. .. .. .. .. .. .. ɧ. .. ʜʢ ..",
    "sibilant":    ".. .. .. sz ʃʒ ʂʐ ɕʑ .. .. .. ..",
    "nasal":       ".m .ɱ .. .n .. .ɳ .ɲ .ŋ .ɴ .. ..",
    "trill":       ".ʙ .. .. .r .. .. .. .. .ʀ .. ..",
    "tap":         ".. .ⱱ .. .ɾ .ɺ .ɽ .. .. .. .. ..",
    "lateral":     ".. .. .. .l .. .ɭ .ʎ .ʟ .. .. ..",
    "approximant": ".w .ʋ .. .ɹ .. .ɻ .j .ɰ .. .. ..",
}  # fmt: skip
#: How each manner sounds: how far the mouth is closed, and its hiss, its nasality and its flutter.
_MANNERS = {
    "stop": (3, 0.5, 0, 0),
    "implosive": (2.7, 0, 0.2, 0),
    "click": (3, 0.8, 0, 0),
    "fricative": (1.8, 1.2, 0, 0),
    "hush": (1.7, 1.2, 0, 0),
    "sibilant": (1.8, 2.2, 0, 0),
    "nasal": (1.3, 0, 1, 0),
    "trill": (1.2, 0.1, 0, 0.4),
    "tap": (2.1, 0.1, 0, 0.3),
    "lateral": (0.9, 0, 0.3, 0),
    "approximant": (0.6, 0, 0, 0),
}
# A row for each height. The columns are front, central and back, unrounded before rounded.
_VOWELS = ["iy ɨʉ ɯu", "ɪʏ ᵻᵿ .ʊ", "eø ɘɵ ɤo", ".. ə. ..", "ɛœ ɜɞ ʌɔ", "æ. .. ..", ".ɶ a. ɑɒ"]
_GLIDES = {"j": "i", "w": "u", "ɥ": "y", "ɰ": "ɯ", "ɹ": "ə", "ɻ": "ə"}
_RHOTIC_VOWELS = {"ɚ": "ə˞", "ɝ": "ɜ˞"}
_VOICELESS, _NASAL, _SYLLABIC = "\u0325\u030a", "\u0303ⁿᵐᵑ", "\u0329\u030d"


class Features(NamedTuple):
    """Each is scaled so that a difference of 1 is about that between two kinds of sound."""

    closure: float
    hiss: float
    nasality: float
    flutter: float
    voicing: float
    place: float = 0.0
    openness: float = 0.0
    backness: float = 0.0
    rounding: float = 0.0
    glide: float = 0.0  #: how far a diphthong moves up, and to the front (+) or the back (−)
    rhotic: float = 0.0
    length: float = 0.0
    diacritics: float = 0.0

    @property
    def is_stop(self) -> bool:
        """Affricates too."""
        return self.closure >= 2.5


def _letters() -> dict[str, Features]:
    letters = {}
    for height, row in enumerate(_VOWELS):
        for at, letter in enumerate(row.replace(" ", "")):
            quality = {"openness": height / 5, "backness": at // 2 / 2.5, "rounding": at % 2 / 4}
            letters[letter] = Features(0, 0, 0, 0, 0.9, 0.3, **quality)
    for manner, row in _CONSONANTS.items():
        for at, letter in enumerate(row.replace(" ", "")):
            own = _MANNERS[manner]
            letters[letter] = Features(
                *own, 0.9 * (at % 2), at // 2 / 12, 0.2, 0.4, rhotic=1.5 * own[3]
            )
    for glide, vowel in _GLIDES.items():
        letters[glide] = letters[vowel]._replace(closure=0.6, rhotic=0.6 * (glide in "ɹɻ"))
    letters["ɐ"] = letters["ʌ"]._replace(openness=0.9, backness=0.55)
    del letters["."]
    return letters


_LETTERS = _letters()


@cache
def features(phone: str) -> Features | None:
    """None unless it is one sound: a letter, an affricate, a diphthong or the like."""
    spelled = "".join(_RHOTIC_VOWELS.get(letter, letter) for letter in plain(phone))
    marks = [x for x in spelled if unicodedata.category(x) in ("Mn", "Lm", "Sk")]
    letters = [_LETTERS.get(x) for x in spelled if x not in marks]
    if not letters or None in letters or len(letters) > 3:
        return None
    first, *others = filter(None, letters)
    found: Features | None = first
    for other in others:
        found = found and _combined(found, other)
    if found is None:
        return None
    if set(marks) & set(_VOICELESS):
        found = found._replace(voicing=0)
    if set(marks) & set(_NASAL):
        found = found._replace(nasality=found.nasality + (0.5 if found.closure > 2 else 0.15))
    if set(marks) & set(_SYLLABIC):
        found = found._replace(closure=max(found.closure - 0.2, 0))
    if "ʰ" in marks and found.closure > 2:
        found = found._replace(hiss=found.hiss + 0.25)
    if "˞" in marks:
        found = found._replace(rhotic=0.6)
    return found._replace(length=found.length + 0.1 * ("ː" in marks), diacritics=len(marks) / 50)


def _combined(first: Features, second: Features) -> Features | None:
    if first.closure == 0 and second.closure == 0:
        way = 1 if second.backness < 0.4 else -1
        moved = abs(second.openness - first.openness) + abs(second.backness - first.backness)
        return first._replace(glide=way * min(moved, 0.6), length=0.1)
    if first.closure == 3 and second.closure < 2 and second.hiss > 1:  # An affricate.
        return second._replace(closure=2.5, voicing=first.voicing, hiss=second.hiss - 0.2)
    if first.closure == second.closure == 3 and first.voicing == second.voicing:  # As k͡p.
        return first._replace(place=(first.place + second.place) / 2, length=0.1)
    if first.nasality == 1 and second.closure > 2:  # A prenasalized stop.
        return second._replace(nasality=0.5, length=0.1)
    return None


def distance(one: Features, other: Features) -> float:
    return sum(abs(a - b) for a, b in zip(one, other, strict=True))
