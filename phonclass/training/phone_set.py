"""The phones that a corpus's transcripts use, and what can be told of them from their symbols."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import check_size
from phonclass.hmm.gaussians import STATES, Prior
from phonclass.text.features import features
from phonclass.text.inventory import best_reading
from phonclass.timing import BACKGROUND, Floats, Ints, is_silence
from phonclass.training.sounds import UNKNOWN, UNRELEASED, nearest_sounds, prior_of, shipped_table

#: With fewer sounds than this, any audio would fit some of them, so the table's others are added.
_FEW_SOUNDS = 15
#: A symbol that means nothing must be learned from its tokens, and this many are too few.
_TOO_FEW_TOKENS = 3


class PhoneSet(NamedTuple):
    phones: tuple[str, ...]
    pause: str | None
    #: These three may go on past the phones, with other sounds of the table.
    prior: Prior
    shares: Floats
    sounds: Ints  #: as in `Aligner`
    #: Whether so much is unknown that training starts flat.
    flat: bool

    @classmethod
    def of(
        cls,
        strings: Iterable[Sequence[str]],
        phones: Sequence[str],
        pause: str | None,
        rivals: bool,
    ) -> "PhoneSet":
        """`strings` are made of `phones`. `rivals` allows other sounds after those."""
        check_size(len(phones), STATES, 1)
        pairs = Counter(pair for string in strings for pair in pairwise([BACKGROUND, *string]))
        counts = Counter[str]()
        for (_, phone), count in pairs.items():
            counts[phone] += count
        quiet = {x for x in phones if x == pause or is_silence(x)}
        reading = best_reading([x for x in phones if x not in quiet])
        # A few symbols of any set can be read as IPA by chance.
        reading = reading if 2 * len(reading) >= len(phones) - len(quiet) else {}
        ipa = ["" if x in quiet else reading.get(x) for x in phones]
        table = shipped_table().sounds
        nearest = nearest_sounds(ipa, table).tolist()
        if rivals and reading and len(set(nearest)) < _FEW_SOUNDS:
            others = [number for number in range(len(table)) if number not in nearest]
            ipa, nearest = ipa + [table[number] for number in others], nearest + others
        stops = {x for x, own in reading.items() if (sound := features(own)) and sound.is_stop}
        closures = quiet | {x for x in stops if UNRELEASED in reading[x]}
        # Only inside a string does a pause before a stop show that closures are written apart.
        closed = sum(
            n for (a, b), n in pairs.items() if a and a in closures and b in stops - closures
        )
        apart = closed >= 3 and 2 * closed > sum(counts[x] for x in stops - closures)
        shares = np.ones(len(ipa))
        shares[: len(phones)] += [counts[x] for x in phones]
        unknown = sum(counts[x] for x in phones if x not in quiet and x not in reading)
        sounds = np.array(nearest)
        prior, flat = prior_of(ipa, sounds, apart), 4 * unknown > counts.total()
        sounds[sounds == UNKNOWN] = len(table) + np.flatnonzero(sounds == UNKNOWN)
        return cls(tuple(phones), pause, prior, shares / shares.sum(), sounds, flat)


def pause_of(counts: Counter[str]) -> str:
    """The commonest name for silence, or else the background."""
    return max(filter(is_silence, counts), key=counts.__getitem__, default=BACKGROUND)


def refuse_words(counts: Counter[str]) -> None:
    """Any string can be a phone's symbol, so words must be told from phones by their looks."""
    symbols = [symbol for symbol in counts if not is_silence(symbol)]
    reading = best_reading(symbols)
    unknown = [symbol for symbol in symbols if symbol not in reading]
    long = sum(sum(map(str.isalpha, x)) >= 4 and not any(map(str.isdigit, x)) for x in unknown)
    rare = sum(counts[x] <= _TOO_FEW_TOKENS for x in unknown)
    if 4 * long > len(symbols) or 3 * rare > len(symbols):
        raise PhonclassError(
            f"{', '.join(map(repr, unknown[:6]))}: these are no phones of IPA, ARPAbet or X-SAMPA. "
            "If they are words, give --dictionary or --language. Phones with other names need a "
            "few minutes of speech to be learned from, or a --label-map."
        )


def are_words(symbols: Sequence[str], phones: Collection[str]) -> bool:
    """For one transcript, beside the phones of segmented recordings."""
    reading = best_reading([*{*phones, *symbols}])
    unknown = [x for x in symbols if not (x in phones or x in reading or is_silence(x))]
    return 2 * len(unknown) > len(symbols)
