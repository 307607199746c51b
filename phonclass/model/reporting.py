"""Warnings about an alignment: what did not match, and what the dictionary or the model lacked."""

from collections import Counter
from collections.abc import Mapping, Sequence

from phonclass.errors import warn
from phonclass.model.results import Alignment

_MOST_STRETCHES, _MOST_WORDS = 20, 50


def warn_of_doubts(alignments: Sequence[tuple[str, Alignment]]) -> None:
    """For one recording. Each alignment comes with its speaker's name, if there are several."""
    doubts = sorted((doubt, name) for name, each in alignments for doubt in each.doubts)
    if not doubts:
        return
    lines = [
        f"  {start:.2f} to {end:.2f} s, {f'{name}, ' * bool(name)}{reason}"
        for (start, end, reason), name in doubts[:_MOST_STRETCHES]
    ]
    if len(doubts) > _MOST_STRETCHES:
        lines.append(
            f"  ... and {len(doubts) - _MOST_STRETCHES:,} more, all in the tier `doubtful`"
        )
    verdict = "does not match the recording in these places"
    if is_mostly_doubtful([each for _, each in alignments]):
        verdict = "hardly matches the recording, so it may be another recording's"
    warn("\n".join([f"The transcript {verdict}.", *lines]))


def is_mostly_doubtful(alignments: Sequence[Alignment]) -> bool:
    good = [
        not any(x.start < (word.start + word.end) / 2 < x.end for x in each.doubts)
        for each in alignments
        for word in each.words
    ]
    return 2 * sum(good) <= len(good) + sum(len(each.unsaid) for each in alignments)


def warn_of_lacks(unknown: Counter[str], borrowed: Mapping[str, str]) -> None:
    if unknown:
        listed = ", ".join(f"{word} ({count})" for word, count in unknown.most_common(_MOST_WORDS))
        more = "; `inspect` lists the rest" * (len(unknown) > _MOST_WORDS)
        warn(
            f"{len(unknown):,} word(s) have no pronunciation, and are aligned as a stretch of "
            f"speech with the label spn: {listed}{more}."
        )
    if borrowed:
        listed = ", ".join(f"{own} for {symbol}" for symbol, own in sorted(borrowed.items()))
        warn(f"The model lacks {len(borrowed)} phone(s), and borrows the nearest: {listed}.")
