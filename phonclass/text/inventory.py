"""A model's phones, and which of them stands in for a phone that it lacks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from phonclass.text.alphabets import ALPHABETS, without_digits
from phonclass.text.features import Features, distance, features
from phonclass.text.ipa import plain
from phonclass.timing import is_silence

#: An alphabet is taken for a set of phones' own if it can read this share of them.
_READABLE = 0.75


class Match(NamedTuple):
    phone: str  #: the model's
    borrowed: bool  #: whether it is another sound, and not just another spelling


def best_reading(phones: Sequence[str]) -> dict[str, str]:
    """The IPA of those that can be read, by the alphabet that reads most of them."""
    readings = (
        {x: ipa for x in phones if (ipa := read(x)) and features(ipa)} for read in ALPHABETS
    )
    return max(readings, key=len)


def features_of(phones: Sequence[str]) -> dict[str, Features] | None:
    """None if no alphabet reads enough of them."""
    found = {x: own for x, ipa in best_reading(phones).items() if (own := features(ipa))}
    return found if len(found) >= _READABLE * len(phones) else None


class Inventory:
    def __init__(self, phones: Iterable[str]) -> None:
        self.phones = [phone for phone in phones if not is_silence(phone)]
        self._features = features_of(self.phones) or {}
        #: By their plain forms.
        self.units = {plain(x): x for x in self.phones}

    def matches(self, symbols: Iterable[str], ipa: bool = False) -> dict[str, Match]:
        """For those that the model has or can borrow. Together they show their alphabet."""
        given = list(dict.fromkeys(symbols))
        found = {x: Match(own, False) for x in given if (own := self._spelled(x))}
        missing = [symbol for symbol in given if symbol not in found]
        if not (missing and self._features):
            return found
        # The model's own symbols are the best witness of what a stranger among them means.
        witnesses = [] if ipa or not found else self.phones
        sounds = {x: sound for x in missing if (sound := features(x))} if ipa else {}
        sounds = sounds or features_of([*witnesses, *given]) or features_of(missing) or {}
        for symbol in missing:
            if sound := sounds.get(symbol) or (None if symbol.isascii() else features(symbol)):
                nearest = min(self._features, key=lambda x: distance(sound, self._features[x]))
                same = without_digits(symbol).lower() == without_digits(nearest).lower()
                found[symbol] = Match(nearest, not same and sound != self._features[nearest])
        return found

    def _spelled(self, symbol: str) -> str | None:
        """The same phone, but for the way it is typed or a digit of stress."""
        if symbol in self.phones:
            return symbol
        bare = plain(without_digits(symbol))
        if own := self.units.get(plain(symbol)) or self.units.get(bare):
            return own
        stressed = [phone for phone in self.phones if plain(without_digits(phone)) == bare]
        return min(stressed, key=lambda phone: phone[-1] != "1", default=None)
