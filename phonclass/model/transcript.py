"""A transcript in a model's own phones, and its alignment in the user's own words."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, pairwise
from math import log
from typing import NamedTuple

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.hmm.graph import ANY_SPEECH, Variant
from phonclass.io import clean_label
from phonclass.model.placement import PAUSE_COST, Acoustics, Mismatch, check_room, place
from phonclass.model.results import AlignedPhone, Alignment
from phonclass.text.dictionary import Dictionary, Pronunciation
from phonclass.text.inventory import Inventory
from phonclass.text.lexicon import SPOKEN_NOISE, Lexicon, Word, unknown_words
from phonclass.text.words import is_note
from phonclass.timing import BACKGROUND, Interval, edge_times, is_silence

#: In nats. A pause is likelier between words than between any two phones.
WORD_PAUSE_COST = 6.0
#: How much a variant's probability in the dictionary weighs beside the sound.
_VARIANT_WEIGHT = 2.0
#: An unknown word lasts at least a step for each of these, up to a limit.
_STEPS_PER_LETTER, _MOST_LETTERS = 2, 10
#: What dictionaries call a noise.
NOISES = {SPOKEN_NOISE, "nsn", "noise", "vocnoise", "laugh", "lau", "oov", "unk", "<unk>", "gbg"}


#: Words as they were typed, or phones in groups that no pause interrupts.
Said = str | Sequence[Sequence[str]]


class Transcript(NamedTuple):
    words: Sequence[Word]
    #: For each word, its variants in the model's phones.
    variants: list[list[Variant]]
    pause_cost: float
    unknown: Counter[str]
    borrowed: dict[str, str]
    #: The background's number, if there is one. It is a gap in the output.
    hidden: Sequence[int] = ()


class Transcriber:
    """Puts transcripts into a model's phones. It refuses any that it lacks and cannot borrow."""

    def __init__(self, phones: Sequence[str], pause: str | None) -> None:
        self._numbers, self._pause = {phone: number for number, phone in enumerate(phones)}, pause
        # A model may have been trained on Praat's trigraphs as they stood.
        self._spellings = {clean_label(x): x for x in phones} | {x: x for x in phones}

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory(phone for phone in self._numbers if phone != self._pause)

    def own_label(self, label: str) -> str:
        """The model's name for it. Any usual name for silence that it lacks is its pause."""
        if label and label not in self._spellings and is_silence(label) and self._pause is not None:
            return self._pause
        return self._spellings.get(label, label)

    def in_own_labels(self, intervals: Sequence[Interval]) -> list[Interval]:
        """Without those that turn out to be the background."""
        return [Interval(a, b, own) for a, b, label in intervals if (own := self.own_label(label))]

    def __call__(self, said: Sequence[Said], lexicon: Lexicon | None = None) -> list[Transcript]:
        """All the utterances of a recording together, since together they show their alphabet."""
        utterances = [self.words(each, lexicon) for each in said]
        every = (
            x for words in utterances for word in words for own in word.variants for x in own.phones
        )
        numbers, borrowed = self._look_up(list(dict.fromkeys(every)), lexicon)
        hidden = [number for phone, number in self._numbers.items() if phone == BACKGROUND]
        return [_transcript(x, numbers, borrowed)._replace(hidden=hidden) for x in utterances]

    def words(self, said: Said, lexicon: Lexicon | None) -> list[Word]:
        if isinstance(said, str):
            assert lexicon is not None
            return lexicon.words(said, self.inventory.units)
        groups = ([own for x in group if (own := self.own_label(clean_label(x)))] for group in said)
        return [Word(" ".join(x), [Pronunciation(tuple(x))]) for x in groups if x]

    def _look_up(
        self, symbols: list[str], lexicon: Lexicon | None
    ) -> tuple[dict[str, int], dict[str, str]]:
        """Each symbol's phone, and those that are borrowed."""
        own = {
            x: self._numbers[name] for x in symbols if (name := self.own_label(x)) in self._numbers
        }
        noises = [x for x in symbols if x not in own and (x.lower() in NOISES or is_silence(x))]
        own |= dict.fromkeys(noises, ANY_SPEECH)
        if len(own) == len(symbols):
            return own, {}
        ipa = lexicon is not None and not isinstance(lexicon.dictionary, Dictionary)
        matches = self.inventory.matches(
            (x for x in symbols if not is_silence(x) and x not in noises), ipa
        )
        if missing := [x for x in symbols if x not in own and x not in matches]:
            raise PhonclassError(_no_such_phones(missing, list(self._numbers), lexicon is None))
        borrowed = {
            x: match.phone for x, match in matches.items() if match.borrowed and x not in own
        }
        return {x: self._numbers[match.phone] for x, match in matches.items()} | own, borrowed


def _transcript(
    words: Sequence[Word], numbers: dict[str, int], borrowed: dict[str, str]
) -> Transcript:
    def variants(word: Word) -> list[Variant]:
        found = [
            Variant([numbers[symbol] for symbol in phones], -_VARIANT_WEIGHT * log(probability))
            for phones, probability in word.variants
        ]
        if found and found[0].phones != [ANY_SPEECH]:
            return found
        letters = 3 if found or is_note(word.spelling) else min(len(word.spelling), _MOST_LETTERS)
        return [Variant([ANY_SPEECH] * _STEPS_PER_LETTER * letters)]

    unknown = unknown_words(words)
    own = [*map(variants, words)]
    bare_phones = all(len(each[0].phones) == 1 for each in own)
    return Transcript(words, own, PAUSE_COST if bare_phones else WORD_PAUSE_COST, unknown, borrowed)


def _no_such_phones(missing: Sequence[str], phones: Sequence[str], are_phones: bool) -> str:
    advice = "If these are words, give --dictionary or --language."
    return (
        f"The model has no phone {', '.join(map(repr, missing[:10]))}, and none that is known to "
        f"be like it. {advice if are_phones else 'Rename the phones with --label-map.'} "
        f"It has: {' '.join(phones).strip()}"
    )


def check_fit(acoustics: Acoustics, transcript: Transcript) -> None:
    if not (variants := transcript.variants):
        raise PhonclassError("There are no words or phones to align. Give at least one.")
    shortest = [x for own in variants for x in min((each.phones for each in own), key=len)]
    check_room(acoustics, np.array(shortest, np.int64))


def align_transcript(acoustics: Acoustics, transcript: Transcript) -> Alignment:
    check_fit(acoustics, transcript)
    words, variants = transcript.words, transcript.variants
    path, places, mismatches, _ = place(acoustics, variants, transcript.pause_cost)
    times = edge_times(acoustics.grid, acoustics.duration, acoustics.edges(path)).tolist()
    every = [Interval(start, end, "") for start, end in pairwise(times)]
    judged = np.flatnonzero((places[:, 0] >= 0) & (path.units >= 0)).tolist()
    posteriors = {}
    if judged:
        sure = acoustics.posteriors([every[at] for at in judged], path.units[judged])
        posteriors = dict(zip(judged, sure.tolist(), strict=True))
    spans, phones, rows = [], [], places.tolist()
    spoken = (at for at, row in enumerate(rows) if row[0] >= 0)
    for number, group in groupby(spoken, lambda at: rows[at][0]):
        units, word = list(group), words[number]
        spans.append(span := Interval(every[units[0]].start, every[units[-1]].end, word.spelling))
        labels = word.variants[rows[units[0]][1]].phones if word.variants else (SPOKEN_NOISE,)
        if len(labels) < len(units):
            phones.append(AlignedPhone(*span[:2], labels[0], None, word.spelling))
            continue
        phones += [
            AlignedPhone(*every[at][:2], label, posteriors.get(at), word.spelling)
            for at, label in zip(units, labels, strict=True)
            if path.units[at] not in transcript.hidden
        ]
    doubts = [_doubt(each, acoustics, words) for each in mismatches]
    unsaid = [words[at].spelling for x in mismatches if x.kind == "not said" for at in x.words]
    return Alignment(spans, phones, doubts, transcript.unknown, transcript.borrowed, unsaid)


def _doubt(mismatch: Mismatch, acoustics: Acoustics, words: Sequence[Word]) -> Interval:
    kind, first, end, numbers = mismatch
    # Text that was not said takes no time, but a mark in a tier needs some.
    first, end = (
        (first, end) if end - first >= 4 else (max(first - 2, 0), min(end + 2, len(acoustics)))
    )
    shown = [words[number].spelling for number in numbers]
    text = " ".join(shown if len(shown) <= 9 else [*shown[:4], "…", *shown[-4:]])
    reason = {
        "other sound": "sound that the transcript lacks",
        "not said": f"not said: {text}",
        "doubtful": f"does not sound like: {text}",
    }[kind]
    start, stop = acoustics.grid.edge(float(first)), acoustics.grid.edge(float(end))
    return Interval(round(max(start, 0.0), 6), round(min(stop, acoustics.duration), 6), reason)
