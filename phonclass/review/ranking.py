"""From the models' opinions to one list, with labels and boundaries on one scale of doubt."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from math import inf

import numpy as np

from phonclass.errors import PhonclassError, collected_warnings
from phonclass.io import CorpusOptions
from phonclass.io.corpus.annotation import read_word_tier
from phonclass.io.corpus.loading import AnnotatedRecording
from phonclass.review.opinions import Opinions
from phonclass.review.suspects import Reason, Suspect
from phonclass.text.ipa import plain
from phonclass.timing import TOUCHING, Floats, Interval

#: A doubt is about the log odds of a mistake, beside those of an interval that could go either way.
_LEAST_DOUBT = 2.0
#: A rare phone has a low posterior even where it is right, so its share is given back, and more.
_RARITY, _USUAL_SHARE = 1.5, 0.05
#: The doubt of a boundary that should move by these two times, in seconds.
_SHIFTS, _THEIR_DOUBTS = (0.035, 0.06), (2.0, 5.0)
#: People differ more on where a pause begins, so a shift there counts only this much.
_BESIDE_PAUSE = 0.6
#: What aligners write for a word with no pronunciation. It is no phone.
_UNKNOWN_WORD = "spn"


def ranked(
    counts: Counter[str],
    opinions: Sequence[Opinions],
    recordings: Sequence[AnnotatedRecording],
    options: CorpusOptions,
) -> list[Suspect]:
    """Those in doubt, the worst first; then those too rare to judge; then all others."""
    phones, spellings, found = list(counts), usual_spellings(counts), []
    columns = {phone: column for column, phone in enumerate(phones)}
    words_of = cache(lambda number: _words(recordings[number], options))
    for own in opinions:
        recording, labels = recordings[own.recording]
        for at, (interval, (shift_doubt, times)) in enumerate(
            zip(own.intervals, _boundaries(own), strict=True)
        ):
            row, label = own.posteriors[at], interval.label
            best, posterior = phones[int(row.argmax())], float(row[columns[label]])
            doubt = _label_doubt(posterior, counts[label] / counts.total())
            reason: Reason = "label" if best != label and doubt > _LEAST_DOUBT else ""
            if label == _UNKNOWN_WORD:
                reason, doubt, times = "", -inf, (None, None)
            elif label in spellings:
                reason, doubt, best = "spelling", inf, spellings[label]
            elif not own.judged[at]:
                reason = "rare"
            elif shift_doubt > (doubt if reason else _LEAST_DOUBT):
                reason, doubt = "boundary", shift_doubt
            suspect = Suspect(
                recording.path,
                *interval,
                best,
                float(row[columns[best]]),
                posterior,
                reason,
                *times,
                _word_at(words_of(own.recording), interval),
                labels.origin.tier,
            )
            found.append((doubt, suspect))
    found.sort(key=lambda pair: (not pair[1].is_doubtful, not pair[1].reason, -pair[0]))
    return [suspect for _, suspect in found]


def _label_doubt(posterior: float, share: float) -> float:
    odds = (1 - posterior + 1e-12) / (posterior + 1e-12)
    return float(np.log(odds) + _RARITY * np.log(min(share / _USUAL_SHARE, 2)))


def _boundaries(own: Opinions) -> Iterator[tuple[float, tuple[float | None, float | None]]]:
    """For each interval, its worse boundary's doubt, and the times for those that are in doubt.

    A boundary between two labels is put to the longer one, which has the other's sound in it.
    """
    gaussians, bank = own.shifts[:, :, 0], own.shifts[:, :, 1]
    shifts: Floats = (2 * gaussians + bank) / 3
    sizes = abs(shifts) - abs(gaussians - bank) / 6
    times = np.array([each[:2] for each in own.intervals])
    shared = abs(times[1:, 0] - times[:-1, 1]) <= TOUCHING
    touches = np.column_stack([np.append(False, shared), np.append(shared, False)])
    sizes *= np.where(touches, shifts * [1, -1] > 0, _BESIDE_PAUSE)
    doubts = np.polyval(np.polyfit(_SHIFTS, _THEIR_DOUBTS, 1), sizes)
    wanted = (times + shifts).round(3).tolist()
    for pair, (start, end) in zip(doubts.tolist(), wanted, strict=True):
        yield (
            max(pair),
            (start if pair[0] > _LEAST_DOUBT else None, end if pair[1] > _LEAST_DOUBT else None),
        )


def usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """For each label that looks like a slip for a commoner one, that one."""
    commonest = {plain(label): label for label, _ in reversed(counts.most_common())}
    found = {x: usual for x in counts if (usual := commonest[plain(x)]) != x}
    # Capitals are other sounds in X-SAMPA, so they are slips only where no other label has them.
    for label, count in counts.items():
        twins = [x for x in counts if x.lower() == label.lower() and counts[x] >= 10 * count]
        if twins and count <= 2 and not _mixes_cases(counts, label):
            found[label] = max(twins, key=counts.__getitem__)
    return found


def _mixes_cases(counts: Counter[str], without: str) -> bool:
    others = [label for label, count in counts.items() if label != without and count > 2]
    return any(x.isupper() for x in others) and any(x.islower() and x != "sil" for x in others)


def _words(item: AnnotatedRecording, options: CorpusOptions) -> list[Interval]:
    heard = item.annotation.rate, item.annotation.duration
    with suppress(PhonclassError), collected_warnings():  # A bad tier of words stops no audit.
        return read_word_tier(item.recording, options, heard)
    return []


def _word_at(words: Sequence[Interval], phone: Interval) -> str:
    middle = (phone.start + phone.end) / 2
    at = bisect_right(words, middle, key=lambda word: word.start) - 1
    return words[at].label if at >= 0 and middle < words[at].end else ""
