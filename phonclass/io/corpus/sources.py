"""Which tiers a corpus's labels came from, and which of them are not phones after all."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from phonclass.errors import PhonclassError, collected_warnings, warn
from phonclass.io.corpus.annotation import read_annotation
from phonclass.io.corpus.discovery import Discovery, Paths, discover
from phonclass.io.corpus.records import Annotation, CorpusOptions, Recording
from phonclass.io.labels.tier_choice import as_choices
from phonclass.timing import is_silence

#: In seconds. Few phones last longer, and few words or utterances less.
_LONG = 0.2


def holds_phones(annotations: Sequence[Annotation], options: CorpusOptions) -> list[bool]:
    """Which of them to use. It warns of the others, and of tiers that were passed over."""
    if as_choices(options.tier):
        return [True] * len(annotations)
    known = {x for each in annotations if each.origin.level == "phones" for x in each.origin.labels}
    words = [_is_words(each, known) for each in annotations]
    left_out = [each.origin for each, is_words in zip(annotations, words, strict=True) if is_words]
    # A corpus of nothing but single words may be meant: each word is then a class.
    if left_out and all(words) and not any(map(_is_utterances, annotations)):
        warn(
            f"The only tier, {left_out[0].tier!r}, seems to hold words. Each is taken for a phone."
        )
        return [True] * len(annotations)
    if left_out:
        tier = f" in the tier {left_out[0].tier!r}" * bool(left_out[0].tier)
        warn(
            f"Left out {len(left_out):,} recording(s) labelled with words and not phones, the "
            f"first being {left_out[0].file}{tier}. Give --dictionary or --language to "
            "`train`, or name the tier with --tier."
        )
    pairs = Counter((x.origin.tier, other) for x in annotations for other in x.origin.passed_over)
    for (used, other), count in pairs.items():
        warn(
            f"In {count:,} file(s) the tier {used!r} is used, and {other!r} is passed over. If "
            f"that is the corrected one, give --tier {other!r} --tier {used!r}."
        )
    return [not each for each in words]


def transcribed_only(paths: Paths, found: Discovery, options: CorpusOptions) -> list[Recording]:
    """The recordings with no times for their phones, each paired with its transcript."""
    if not (found.untimed or options.has_words):
        return []
    timed = {each.path for each in found.recordings if _is_segmented(each, options, found.untimed)}
    with collected_warnings():
        paired = discover(paths, options, transcripts=True).recordings
    return [x for x in paired if x.label_path and x.path not in timed and not x.is_symbols]


def _is_segmented(recording: Recording, options: CorpusOptions, untimed: Collection[Path]) -> bool:
    if not (recording.label_path and (options.has_words or recording.path in untimed)):
        return recording.labelled
    try:
        with collected_warnings():
            labels = read_annotation(recording, replace(options, only=()))
    except PhonclassError:
        return not options.has_words
    short = _typical_length(labels) < _LONG and not _is_words(labels, set())
    return bool(labels.intervals) and (labels.origin.level == "phones" or short)


def _is_words(annotation: Annotation, phones: set[str]) -> bool:
    origin = annotation.origin
    if origin.file is None or origin.level == "phones" or not origin.labels:
        return False
    if origin.level is not None or _is_utterances(annotation):
        return True
    spoken = [label for label in origin.labels if not is_silence(label)]
    unknown = sum(len(label) > 2 and label not in phones for label in spoken) > len(spoken) / 2
    return bool(phones) and unknown and _typical_length(annotation) > _LONG / 2


def _is_utterances(annotation: Annotation) -> bool:
    """ELAN is for utterances and words, so a tier of it must show itself to be phones."""
    file, _, labels, *_ = annotation.origin
    sentences = sum(" " in label for label in labels) > len(labels) / 2 and bool(
        annotation.origin.tier
    )
    from_elan = file is not None and file.suffix.lower() == ".eaf"
    return (sentences or from_elan) and _typical_length(annotation) > _LONG * (
        2 if sentences else 1
    )


def _typical_length(annotation: Annotation) -> float:
    return median([each.end - each.start for each in annotation.intervals] or [0])


def tiers_used(annotations: Sequence[Annotation]) -> dict[str, int]:
    return dict(Counter(x.origin.tier for x in annotations if x.origin.tier).most_common())
