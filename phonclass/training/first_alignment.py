"""A corpus in which some recordings have only a transcript: find the times of their phones."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from phonclass.errors import PhonclassError, grouped_warnings, warn
from phonclass.io import Annotation, CorpusOptions, Recording, clean_label
from phonclass.io.audio.reader import audio_info
from phonclass.io.corpus.loading import AnnotatedRecording, Corpus, skipping_bad
from phonclass.io.corpus.records import Origin
from phonclass.io.corpus.utterances import Script, read_script
from phonclass.model.aligner import Aligner
from phonclass.model.lexicons import lexicon_of
from phonclass.model.reporting import is_mostly_doubtful, warn_of_lacks
from phonclass.model.scripts import SpeakerAlignment, align_recording
from phonclass.runtime.threads import Progress, threads
from phonclass.timing import BACKGROUND, TOUCHING, Interval
from phonclass.training.builtin import Transcribed, adapt_to_corpus
from phonclass.training.phone_set import are_words


def with_first_alignment(corpus: Corpus, jobs: int | None, progress: Progress) -> Corpus:
    """The transcribed recordings become items too, one for each speaker."""
    if not corpus.transcribed:
        return corpus
    options, lexicon = corpus.options, lexicon_of(corpus.options)
    items, left_out, used = list(corpus.items), [], []
    unknown = Counter[str]()
    with threads(jobs) as mapper, grouped_warnings():
        scripts = skipping_bad(
            lambda each: read_script(each, options),
            corpus.transcribed,
            corpus.skip_bad,
            "Checking transcripts",
            progress,
            map,
        )
        transcribed = [Transcribed(*each) for each in scripts]
        if lexicon is None and items and not (transcribed := _of_phones(transcribed, items)):
            return replace(corpus, transcribed=())
        aligner = adapt_to_corpus(transcribed, corpus.items, options, lexicon, mapper, progress)

        def align(each: Transcribed) -> list[SpeakerAlignment]:
            return align_recording(aligner, *each, options, lexicon)[0]

        for each, found in skipping_bad(
            align, transcribed, corpus.skip_bad, "Aligning", progress, mapper
        ):
            unknown.update(sum((x.alignment.unknown for x in found), Counter()))
            if is_mostly_doubtful([x.alignment for x in found]):
                left_out.append(str(each.recording.path))
            elif own := [
                x
                for one in found
                if (x := _annotated(each.recording, each.script, one, aligner, options))
            ]:
                items += own
                used.append(each.recording)
    warn_of_lacks(unknown, {})
    if left_out:
        warn("\n".join(["Left out, for not matching their transcripts:", *left_out]))
    if not items:
        raise PhonclassError("No recording matches its transcript, so there is nothing to learn.")
    return replace(corpus, items=items, transcribed=used)


def _of_phones(
    transcribed: Sequence[Transcribed], segmented: Sequence[AnnotatedRecording]
) -> list[Transcribed]:
    """Without those that are words, which nothing here could pronounce."""
    phones, kept = {x.label for _, labels in segmented for x in labels.intervals}, []
    for each in transcribed:
        symbols = [x for own in each.script.utterances for group in own.said for x in group]
        if are_words(symbols, phones):
            warn(
                f"{each.recording.label_path}: left out, since it seems to hold words. To learn "
                "from it, give --dictionary or --language."
            )
        else:
            kept.append(each)
    return kept


def _annotated(
    recording: Recording,
    script: Script,
    found: SpeakerAlignment,
    aligner: Aligner,
    options: CorpusOptions,
) -> AnnotatedRecording | None:
    """Without what is doubtful, unknown, or spoken over."""
    speaker, channel, (_, phones, doubts, *_) = found
    rate, duration, _ = audio_info(recording.path, rate=options.rate)
    spans = [
        (x.speaker, x.span or (0.0, duration)) for x in script.utterances if x.channel == channel
    ]
    unusable = [x[:2] for x in doubts] + [span for name, span in spans if name != speaker]
    names = {
        x: own
        for x, (own, _) in aligner.transcriber.inventory.matches(x.label for x in phones).items()
    }
    only = set(map(clean_label, options.only))
    spoken = [
        Interval(x.start, x.end, names.get(x.label, x.label))
        for x in phones
        if x.posterior is not None and x.start < x.end
    ]
    pauses = _gaps([span for name, span in spans if name == speaker], [x[:2] for x in phones])
    every = sorted([*spoken, *(Interval(*gap, aligner.pause or BACKGROUND) for gap in pauses)])
    kept = list(_outside(every, unusable))
    intervals = [x for x in kept if x.label and (not only or x.label in only)]
    background = [x for x in kept if not x.label and options.background and not only]
    own = replace(recording, label_path=None, tiers=None, channel=channel)
    annotation = Annotation(intervals, background, duration, rate, Origin(None, "", []))
    own = replace(own, speaker=speaker or recording.speaker)
    return AnnotatedRecording(own, annotation) if intervals else None


Span = tuple[float, float]


def _gaps(utterances: Sequence[Span], phones: Sequence[Span]) -> Iterator[Span]:
    starts = [start for start, _ in phones]
    for first, last in utterances:
        inside = phones[bisect_left(starts, first - TOUCHING) : bisect_left(starts, last)]
        for (_, start), (end, _) in pairwise([(first, first), *inside, (last, last)]):
            if inside and end - start > 10 * TOUCHING:
                yield start, end


def _outside(intervals: Sequence[Interval], spans: Sequence[Span]) -> Iterator[Interval]:
    waiting, reach = deque(sorted(spans)), 0.0
    for each in intervals:
        while waiting and waiting[0][0] < each.end - TOUCHING:
            reach = max(reach, waiting.popleft()[1])
        if reach <= each.start + TOUCHING:
            yield each
