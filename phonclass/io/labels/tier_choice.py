"""What a tier's name says, and which of a file's tiers holds the phones."""

import re
from collections.abc import Sequence
from typing import Literal

from phonclass.errors import PhonclassError
from phonclass.io.labels.tier import Tier
from phonclass.io.text import StrPath, clean_label, excerpt

#: A name or a number from 1, or several in order of preference.
TierChoice = str | int | Sequence[str | int] | None
Level = Literal["phones", "words", "notes"]


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W\d_])(?:{pattern})(?![^\W\d_])", re.IGNORECASE)


# Best first. Aligners put the speaker's name in front, as in "Ana - phones"; MAU is MAUS's.
_PHONES = [
    _words(pattern)
    for pattern in ("phones?", "phon|phonemes?|phonetics?|phn|segments?|mau", r"phonclass(?:-\d+)?")
]
_SINGLE_WORDS = _words("words?|wrd|ort")
_LEVELS: dict[Level, list[re.Pattern[str]]] = {
    "notes": [_words("notes?|comments?|translations?|gloss(?:es)?|ft|noises?|suspects|doubtful")],
    "phones": _PHONES,
    "words": [
        _words(
            "words?|wrd|ort|ortho|orthography|orthographic|syllables?|utterances?|sentences?|"
            "phrases?|transcripts?|transcriptions?|text|tx|mots?|wort|wörter|palabras?"
        )
    ],
}


def level_of(name: str) -> Level | None:
    found = (level for level, own in _LEVELS.items() if any(x.search(name) for x in own))
    return next(found, None)


def speaker_of(tier: Tier) -> str:
    """Whose it would be: Ana's, for `Ana - phones`, `words@Ana` and `Ana`."""
    name = tier.name
    for pattern in (each for own in _LEVELS.values() for each in own):
        name = pattern.sub("", name)
    return tier.speaker or clean_label(name.strip(" -_@:/()"))


def choose_tier(
    tiers: Sequence[Tier], wanted: TierChoice, path: StrPath, channel: int | None = None
) -> Tier:
    """Of one recording's tiers. One with nothing in it gives way to the next best."""
    if not any(tier.name or tier.axis for tier in tiers):
        return _of_channel(tiers, channel, path)
    usable = [index for index, tier in enumerate(tiers) if not tier.points]
    if not usable:
        raise PhonclassError(
            f"{path}: no interval tier. Label the phones as intervals, not as points."
        )
    names = [clean_label(tier.name) for tier in tiers]
    if choices := as_choices(wanted):
        ranked = [named_tiers(tiers, choice) for choice in choices]
    else:
        phones = [i for i in usable if level_of(names[i]) == "phones"]
        ranked = [[i for i in phones if like.search(names[i])] for like in _PHONES]
        # Of several runs' tiers, the one without a number.
        ranked.insert(2, [i for i in ranked[2] if not names[i][-1].isdigit()])
        ranked = ranked if phones else [usable]
    filled = ([i for i in group if not tiers[i].is_blank] for group in ranked)
    found = next(filter(None, filled), None) or next(filter(None, ranked), [])[:1]
    if len(found) == 1:
        return tiers[found[0]]
    asked = " or ".join(excerpt(str(choice)) for choice in choices)
    cause = f"the name {asked} is ambiguous" if found else f"there is no interval tier {asked}"
    listed = ", ".join(f"{i + 1} {excerpt(names[i])}" for i in usable[:20])
    raise PhonclassError(
        f"{path}: {cause if choices else 'more than one tier may hold the phones'}. "
        f"Choose one with --tier, by name or by number: {listed}."
    )


def as_choices(wanted: TierChoice) -> Sequence[str | int]:
    if isinstance(wanted, Sequence) and not isinstance(wanted, str):
        return wanted
    return [] if wanted is None else [wanted]


def named_tiers(tiers: Sequence[Tier], choice: str | int) -> list[int]:
    """The interval tiers with this name, or else this number, or else the name in another case."""
    name = clean_label(str(choice))
    names = {i: clean_label(tier.name) for i, tier in enumerate(tiers) if not tier.points}
    by_number = [i for i in names if str(i + 1) == name]
    if not isinstance(choice, str):
        return by_number
    exact = [i for i in names if names[i] == name]
    return exact or by_number or [i for i in names if names[i].casefold() == name.casefold()]


def _of_channel(tiers: Sequence[Tier], channel: int | None, path: StrPath) -> Tier:
    """In a format without named tiers, only a channel can tell two apart."""
    own = [tier for tier in tiers if None in (channel, tier.channel) or tier.channel == channel]
    if len(own) > 1:
        numbers = " and ".join(str(tier.channel or "?") for tier in own)
        raise PhonclassError(f"{path}: labels the channels {numbers}. Choose one with --channel.")
    return own[0] if own else Tier([])


def speakers_tiers(tiers: Sequence[Tier]) -> list[Tier]:
    """The tiers that hold what is said: one for each speaker, and none of notes or phones."""
    usable = [
        x for x in tiers if not (x.points or x.is_blank) and level_of(x.name) in (None, "words")
    ]
    if named := {speaker_of(x) for x in usable if level_of(x.name)}:
        # Beside tiers named like `words`, one of no known kind or speaker is likelier a note.
        usable = [x for x in usable if level_of(x.name) or x.speaker not in {"", *named}]
    # ELAN's dependent tiers are translations and glosses, unless their names say otherwise.
    usable = [x for x in usable if level_of(x.name) or not x.dependent]
    first: dict[str, Tier] = {}
    # Of one speaker's tiers, that of the longest units leaves the most to be found.
    for tier in sorted(usable, key=lambda x: sum(bool(row[2].strip()) for row in x.rows)):
        first.setdefault(speaker_of(tier), tier)
    return [tier for tier in usable if first[speaker_of(tier)] is tier]


def words_beside(phones: Tier, tiers: Sequence[Tier]) -> int | None:
    """The number, from 1, of the same speaker's tier of single words."""
    found = (
        number
        for number, tier in enumerate(tiers, 1)
        if _SINGLE_WORDS.search(tier.name) and speaker_of(tier) == speaker_of(phones)
        if tier is not phones and not (tier.points or tier.is_blank)
    )
    return next(found, None)
