"""`builtin`: align with no trained model, by adapting the table of sounds to what is given."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import zip_longest
from os import PathLike
from typing import NamedTuple

from numpy.typing import ArrayLike

from phonclass.errors import PhonclassError, collected_warnings
from phonclass.io import CorpusOptions, Recording
from phonclass.io.corpus.channels import open_recording
from phonclass.io.corpus.loading import AnnotatedRecording
from phonclass.io.corpus.utterances import Script, Utterance
from phonclass.model.aligner import Aligner
from phonclass.model.inputs import blocks_of, read_channels
from phonclass.model.lexicons import load_lexicon
from phonclass.model.listening import Stretch, hear, listen
from phonclass.model.model import checked_phones, checked_text, reported, to_segments
from phonclass.model.results import Alignment, Segment
from phonclass.model.transcript import NOISES, Said, Transcriber, align_transcript
from phonclass.runtime.threads import Mapper, Progress, no_progress, threads
from phonclass.text.lexicon import Lexicon
from phonclass.timing import BACKGROUND
from phonclass.training.adaptation import MOST_STEPS, Speech, adapt
from phonclass.training.phone_set import PhoneSet, pause_of, refuse_words


class Transcribed(NamedTuple):
    recording: Recording
    script: Script


class Builtin:
    """Aligns one recording at a time, as a `Model` does. `align_corpus` learns from many."""

    def align(
        self, samples: ArrayLike, rate: float, phones: Sequence[str] | str = ()
    ) -> list[Segment]:
        return to_segments(_align_alone(samples, rate, checked_phones(phones), None))

    def align_words(
        self,
        samples: ArrayLike,
        rate: float,
        text: str = "",
        *,
        dictionary: str | PathLike[str] | None = None,
        language: str | None = None,
    ) -> Alignment:
        return _align_alone(samples, rate, checked_text(text), load_lexicon(dictionary, language))


def _align_alone(samples: ArrayLike, rate: float, said: Said, lexicon: Lexicon | None) -> Alignment:
    phone_set = _phone_set([said], [], lexicon)
    (transcript,) = Transcriber(phone_set.phones, phone_set.pause)([said], lexicon)
    with threads(None):
        channel = listen([samples], rate, None, keep_frames=True)
        aligner = adapt(
            phone_set, [Speech(Stretch.of(channel, None), "", 0, transcript)], no_progress
        )
        (heard,) = hear([Utterance(said)], {None: channel}, None, aligner)
        return reported(align_transcript(heard, transcript))


def adapt_to_corpus(
    transcribed: Sequence[Transcribed],
    segmented: Sequence[AnnotatedRecording],
    options: CorpusOptions,
    lexicon: Lexicon | None,
    mapper: Mapper,
    progress: Progress,
) -> Aligner:
    """Faults of single recordings are passed over here, and reported when those are aligned."""
    said = [each.said for _, script in transcribed for each in script.utterances]
    marked = [[x.label for x in labels.intervals] for _, labels in segmented]
    phone_set = _phone_set(said, marked, lexicon)
    transcriber = Transcriber(phone_set.phones, phone_set.pause)

    def read(numbered: tuple[int, Transcribed | AnnotatedRecording]) -> list[Speech]:
        number, (recording, labels) = numbered
        with suppress(PhonclassError), collected_warnings():
            if isinstance(labels, Script):
                channels = read_channels(recording, labels, options, None, keep_frames=True)
                transcripts = transcriber([each.said for each in labels.utterances], lexicon)
                return [
                    Speech(
                        Stretch.of(channels[channel], span), name or recording.speaker, number, own
                    )
                    for (_, name, span, channel), own in zip(
                        labels.utterances, transcripts, strict=True
                    )
                ]
            with open_recording(recording, options.for_phones()) as audio:
                stretch = Stretch.of(listen(blocks_of(audio), audio.rate, None, True), None)
            pauses = [
                each._replace(label=phone_set.pause or BACKGROUND) for each in labels.background
            ]
            intervals = sorted([*labels.intervals, *pauses])
            return [Speech(stretch, recording.speaker, number, intervals=intervals)]
        return []

    speech: list[Speech] = []
    for items, most in ((segmented, MOST_STEPS // 2), (transcribed, MOST_STEPS)):
        order, steps = _speakers_in_turn([each.recording for each in items]), 0
        for own in mapper(read, enumerate(map(items.__getitem__, order), len(speech))):
            speech += own
            steps += sum(len(each.stretch.cepstra.values) for each in own)
            progress("Listening", 1 / (len(segmented) + len(transcribed)))
            if steps > most:
                break
    return adapt(phone_set, speech, progress)


def _speakers_in_turn(recordings: Sequence[Recording]) -> list[int]:
    """An order in which any first part is a fair sample."""
    by_speaker = defaultdict(list)
    # Steps of the golden ratio spread evenly over a list, however few are taken.
    for at in sorted(range(len(recordings)), key=lambda at: at * 0.6180339887 % 1):
        by_speaker[recordings[at].speaker].append(at)
    return [at for turn in zip_longest(*by_speaker.values()) for at in turn if at is not None]


def _phone_set(
    said: Iterable[Said], marked: Sequence[Sequence[str]], lexicon: Lexicon | None
) -> PhoneSet:
    """The phones of the segmented recordings, and those of the transcripts that they lack."""
    counts = Counter(phone for string in marked for phone in string)
    known, strings, symbols = Transcriber(sorted(counts), None), [], dict[str, None]()
    for each in said:
        variants = [word.variants for word in known.words(each, lexicon) if word.variants]
        strings.append([phone for own in variants for phone in own[0].phones])
        symbols |= {phone: None for own in variants for x in own for phone in x.phones}
    same = {
        x: own for x, (own, borrowed) in known.inventory.matches(symbols).items() if not borrowed
    }
    new = [x for x in symbols if x not in same and x.lower() not in NOISES]
    strings = [[same.get(x, x) for x in own if x.lower() not in NOISES] for own in strings]
    counts.update(phone for string in strings for phone in string)
    if lexicon is None and not marked:
        refuse_words(counts)
    phones = tuple(dict.fromkeys([pause := pause_of(counts), *sorted({*counts, *new})]))
    return PhoneSet.of([*marked, *strings], phones, pause, rivals=True)
