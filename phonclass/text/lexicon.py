"""A transcript's words, each with the ways that it may have been said."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from phonclass.text import espeak
from phonclass.text.alphabets import without_digits
from phonclass.text.dictionary import Dictionary, Pronunciation
from phonclass.text.features import features
from phonclass.text.ipa import plain, segments, split_ipa
from phonclass.text.words import bare, is_note, tokens

#: The phone of a word whose sounds are not known: spoken noise, as in Kaldi and MFA.
SPOKEN_NOISE = "spn"
#: Words of up to this many letters may have a weak form, which espeak-ng gives only in a phrase.
_SHORT_WORD = 4


class Word(NamedTuple):
    spelling: str  #: as it was typed, without the punctuation around it
    #: None of them for an unknown word.
    variants: Sequence[Pronunciation]


def unknown_words(words: Sequence[Word]) -> Counter[str]:
    return Counter(x.spelling.lower() for x in words if not (x.variants or is_note(x.spelling)))


@dataclass(frozen=True)
class Lexicon:
    """A dictionary, a language for the words that it lacks, or both."""

    dictionary: Dictionary | Literal["ipa"] | None = None
    language: str | None = None
    #: New names for its phones, as in a label map.
    names: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.language is not None:
            espeak.check_language(self.language)

    def words(self, text: str, units: Mapping[str, str]) -> list[Word]:
        """`units` are the model's phones by their plain forms, which IPA is split into."""
        typed = tokens(text)
        known = {token: self._look_up(token, units) for token in set(typed)}
        words = [word for token in typed if (word := known[token]).spelling]
        words = words if self.language is None else _by_rules(words, self.language, units)
        return _renamed(words, self.names)

    def _look_up(self, token: str, units: Mapping[str, str]) -> Word:
        if not isinstance(self.dictionary, Dictionary):
            return _from_letters(token, units) if self.dictionary else _unknown(token)
        # Apostrophes and full stops may be part of the word, or quotation marks and its end.
        spelling = token if is_note(token) else bare(token)
        forms = [token, bare(token, "'’‘."), bare(token, "'’‘"), bare(token, ".")]
        for form in forms if not spelling or not is_note(token) else [token]:
            own = form.endswith(".") and form[:-1] in self.dictionary and "." not in form[:-1]
            if form in self.dictionary and not own and (spelling or form in "&+=%"):
                return Word(form, self.dictionary.pronounce(form))
        return Word(spelling, self.dictionary.pronounce(spelling)) if spelling else _unknown("")


def _renamed(words: list[Word], names: Mapping[str, str]) -> list[Word]:
    """With new names for some phones. An empty name drops its phone."""

    def variants(word: Word) -> Iterator[Pronunciation]:
        for phones, probability in word.variants:
            own = (names.get(x, names.get(without_digits(x), x)) for x in phones)
            if kept := tuple(filter(None, own)):
                yield Pronunciation(kept, probability)

    return [Word(word.spelling, [*variants(word)]) for word in words] if names else words


def _unknown(token: str) -> Word:
    """A note such as [laughter] is meant to have no phones, so it is not unknown."""
    if is_note(token):
        return Word(token, [Pronunciation((SPOKEN_NOISE,))])
    return Word(bare(token), [])


def _from_letters(token: str, units: Mapping[str, str]) -> Word:
    # Phoneticians put IPA in square brackets too.
    inner = token[1:-1] if token[0] == "[" and token[-1] == "]" and not token.isascii() else token
    spelling = bare(inner, ":'’" if bare(inner) else "").lstrip(":")
    if is_note(inner) or not spelling or spelling[0].isdigit():
        return _unknown(inner)
    phones = split_ipa(spelling, units)
    readable = all(plain(x) in units or features(x.rstrip("0123456789")) for x in phones)
    return Word(spelling, [Pronunciation(tuple(phones))] if phones and readable else [])


def _by_rules(words: list[Word], language: str, units: Mapping[str, str]) -> list[Word]:
    spellings = [
        word.spelling.lower() if len(word.spelling) > 3 else word.spelling for word in words
    ]
    phrases = {
        at: f"{spellings[at]} {spellings[at + 1]}"
        for at, word in enumerate(words[:-1])
        if not word.variants and len(word.spelling) <= _SHORT_WORD and word.spelling.isalpha()
    }
    alone = (x for x, word in zip(spellings, words, strict=True) if not word.variants)
    texts = list(dict.fromkeys([*alone, *phrases.values()]))
    said = dict(zip(texts, espeak.pronounce(texts, language), strict=True))
    for at, word in enumerate(words):
        if not word.variants:
            forms = [[phone for part in said[spellings[at]] for phone in part]]
            if at in phrases and len(said[phrases[at]]) == 2 and len(said[spellings[at]]) == 1:
                forms.append(said[phrases[at]][0])
            variants = dict.fromkeys(_single_sounds(phones, units) for phones in forms)
            words[at] = Word(word.spelling, [Pronunciation(each) for each in variants if each])
    return words


def _single_sounds(phones: Sequence[str], units: Mapping[str, str]) -> tuple[str, ...]:
    """espeak-ng has units such as ɑːɹ and əl, and some signs of its own that are no sounds."""

    def is_one(phone: str) -> bool:
        return plain(phone) in units or features(phone.rstrip("0123456789")) is not None

    parts = ([phone] if is_one(phone) else segments(phone) for phone in phones)
    return tuple(phone for part in parts for phone in part if is_one(phone))
