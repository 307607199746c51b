"""Which of a file's tiers holds the phones."""

import re
from collections.abc import Sequence

from phonclass.errors import PhonclassError
from phonclass.io.labels.tier import Tier
from phonclass.io.text import StrPath, clean_label, excerpt

# Best first. Aligners put the speaker's name in front, as in "Ana - phones"; MAU is MAUS's.
_PHONE_NAMES = [
    re.compile(rf"(?<![^\W\d_])(?:{words})(?![^\W\d_])", re.IGNORECASE)
    for words in ("phones?", "phon|phonemes?|phonetics?|phn|segments?|mau", "phonclass$")
]


def choose_tier(tiers: Sequence[Tier], wanted: str | int | None, path: StrPath) -> Tier:
    """Of one recording's tiers. A format without tiers has no name to ask for."""
    if len(tiers) == 1 and not (tiers[0].name or tiers[0].axis):
        return tiers[0]
    usable = [index for index, tier in enumerate(tiers) if not tier.points]
    if not usable:
        raise PhonclassError(
            f"{path}: no interval tier. Label the phones as intervals, not as points."
        )
    names = [clean_label(tier.name) for tier in tiers]
    if wanted is None:
        ranked = ([i for i in usable if like.search(names[i])] for like in _PHONE_NAMES)
        found = next(filter(None, ranked), list(usable))
        cause = "more than one tier may hold the phones"
    else:
        name = clean_label(str(wanted))
        found = [i for i in usable if names[i] == wanted or names[i] == name != str(wanted)]
        found = found or [i for i in usable if str(i + 1) == name]
        if isinstance(wanted, str):
            found = found or [i for i in usable if names[i].casefold() == name.casefold()]
        cause = (
            f"the name {excerpt(name)} is ambiguous"
            if found
            else f"there is no interval tier {excerpt(name)}"
        )
    if len(found) == 1:
        return tiers[found[0]]
    choices = ", ".join(f"{i + 1} {excerpt(names[i])}" for i in usable[:20])
    raise PhonclassError(
        f"{path}: {cause}. Choose one with --tier, by name or by number: {choices}."
    )
