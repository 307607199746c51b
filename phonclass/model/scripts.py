"""Align all the utterances of a recording, each within its own times and in its own channel."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from phonclass.errors import PhonclassError, about
from phonclass.io import CorpusOptions, Recording
from phonclass.io.corpus.utterances import Script, Utterance
from phonclass.io.labels.formats import to_tier
from phonclass.io.labels.tier import Tier
from phonclass.model.aligner import Aligner
from phonclass.model.inputs import read_channels
from phonclass.model.listening import hear
from phonclass.model.model import Model
from phonclass.model.placement import Acoustics
from phonclass.model.reporting import warn_of_doubts
from phonclass.model.results import Alignment
from phonclass.model.transcript import Transcript, align_transcript
from phonclass.text.lexicon import Lexicon
from phonclass.timing import Interval


class SpeakerAlignment(NamedTuple):
    speaker: str
    channel: int | None
    alignment: Alignment


def align_recording(
    model: Model | Aligner,
    recording: Recording,
    script: Script,
    options: CorpusOptions,
    lexicon: Lexicon | None,
) -> tuple[list[SpeakerAlignment], float]:
    """Each speaker's alignment, and the recording's duration. It warns of what does not match."""
    trained = model if isinstance(model, Model) else None
    aligner = model.aligner if isinstance(model, Model) else model
    with about(recording.path):
        transcripts = model.transcriber([each.said for each in script.utterances], lexicon)
        channels = read_channels(recording, script, options, trained, aligner is not None)
        decoder = trained.decoder if trained else None
        heard = hear(script.utterances, channels, decoder, aligner, recording.speaker)
        duration = next(iter(channels.values())).duration
        del channels
        found = _align_script(script, transcripts, heard)
        warn_of_doubts([(x.speaker * bool(script.speakers), x.alignment) for x in found])
    return found, duration


def _align_script(
    script: Script, transcripts: Sequence[Transcript], heard: Iterable[Acoustics]
) -> list[SpeakerAlignment]:
    found = {name: SpeakerAlignment(name, None, _nothing()) for name in script.speakers}
    for utterance, transcript, acoustics in zip(script.utterances, transcripts, heard, strict=True):
        if utterance.span is not None and not transcript.words:
            continue
        own = found.get(utterance.speaker) or SpeakerAlignment(utterance.speaker, None, _nothing())
        found[utterance.speaker] = own._replace(channel=utterance.channel)
        words, phones, doubts, unknown, borrowed, unsaid = _aligned(
            utterance, transcript, acoustics
        )
        # Another voice in the same channel is no fault of the transcript.
        others = [
            x.span
            for x in (script.utterances if doubts else ())
            if x.span and x.speaker != utterance.speaker and x.channel == utterance.channel
        ]
        own.alignment.doubts.extend(
            x
            for x in doubts
            if x.label.startswith("not said")
            or not any(a < x.end and x.start < b for a, b in others)
        )
        own.alignment.words.extend(words)
        own.alignment.unsaid.extend(unsaid)
        own.alignment.phones.extend(phones)
        own.alignment.unknown.update(unknown)
        own.alignment.borrowed.update(borrowed)
    return list(found.values()) or [SpeakerAlignment("", None, _nothing())]


def _nothing() -> Alignment:
    return Alignment([], [], [], Counter(), {}, [])


def _aligned(utterance: Utterance, transcript: Transcript, acoustics: Acoustics) -> Alignment:
    if utterance.span is None:
        return align_transcript(acoustics, transcript)
    start, end = max(utterance.span[0], 0.0), min(utterance.span[1], acoustics.duration)
    try:
        found = align_transcript(acoustics, transcript)
    except PhonclassError:  # One utterance must not cost a whole interview.
        unsaid = [word.spelling for word in transcript.words]
        text = " ".join(unsaid[:8])
        doubt = Interval(
            start, max(end, start + 0.01), f"not said, or too long for its times: {text}"
        )
        return Alignment([], [], [doubt], transcript.unknown, transcript.borrowed, unsaid)

    def inside(time: float) -> float:
        return min(max(time, start), end)

    # The steps' edges may lie half a step outside the utterance's own.
    return found._replace(
        words=[x._replace(start=inside(x.start), end=inside(x.end)) for x in found.words],
        phones=[x._replace(start=inside(x.start), end=inside(x.end)) for x in found.phones],
    )


def to_tiers(found: Sequence[SpeakerAlignment], has_words: bool, several: bool) -> list[Tier]:
    """As the Montreal Forced Aligner names them. Only a speaker with doubts has a tier of them."""
    tiers = []
    for speaker, channel, (words, phones, doubts, *_) in found:
        spoken = [Interval(*each[:3]) for each in phones]
        own = {"words": words, "phones": spoken} if has_words else {"phonclass": spoken}
        own |= {"doubtful": list(_merged(doubts))} if doubts else {}
        lead = f"{speaker} - " * several
        tiers += [to_tier(x, lead + name, speaker, channel) for name, x in own.items()]
    return tiers


def _merged(doubts: Sequence[Interval]) -> Iterable[Interval]:
    """A tier cannot hold two that overlap."""
    last, *others = sorted(doubts)
    for each in others:
        if each.start < last.end:
            last = Interval(last.start, max(last.end, each.end), f"{last.label}; {each.label}")
        else:
            yield last
            last = each
    yield last
