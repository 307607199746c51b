"""Adapt the table of sounds to some speech, by Baum–Welch over its transcripts' graphs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from phonclass.hmm.gaussians import Gaussians, Passage, Prior, expect
from phonclass.model.aligner import HIGHEST_LOSS, Aligner, HeardCepstra
from phonclass.model.listening import Stretch
from phonclass.model.transcript import Transcript
from phonclass.quantizers.cepstra import Voice
from phonclass.runtime.threads import Progress, parallel_map
from phonclass.timing import Floats, Interval
from phonclass.training.passages import LONGEST, Segmented, segmented_parts, transcribed_passages
from phonclass.training.phone_set import PhoneSet
from phonclass.training.sounds import shipped_table

#: The power of the likelihoods. A flat start rises to it, so that no early guess gets fixed.
_SCALE = 0.1
FLAT_START = [_SCALE * min(number / 6, 1) for number in range(1, 15)]
#: More steps than this would hardly change the Gaussians.
MOST_STEPS = 120_000
#: A step whose phone people have marked counts this many times.
_KNOWN = 3.0
_STEPS_FOR_OFFSETS = 30_000
#: A phone's offset is drawn to 0 as if by so many boundaries. Larger errors are no convention.
_OFFSET_PRIOR, _LARGEST_OFFSET = 6.0, 4.0


class Speech(NamedTuple):
    """An utterance with its transcript, or with the times of its phones."""

    stretch: Stretch
    speaker: str
    recording: int
    transcript: Transcript | None = None
    intervals: Sequence[Interval] = ()


def adapt(phone_set: PhoneSet, speech: Sequence[Speech], progress: Progress) -> Aligner:
    phones, pause, prior, shares, sounds, flat = phone_set
    speakers, voices = _voices(speech)
    usual = Voice.mean([*speakers.values()] or [shipped_table().voice])
    offsets = np.zeros((len(shares), 2))
    aligner = Aligner(
        phones, pause, prior.gaussians, shares, usual, offsets, speakers=speakers, sounds=sounds
    )

    def heard(at: int) -> HeardCepstra:
        cepstra, grid, duration = speech[at].stretch
        return HeardCepstra(aligner, cepstra, voices[at], grid, duration)

    parts = [
        part
        for at, each in enumerate(speech)
        for part in segmented_parts(heard(at), each.intervals, phones)
    ]
    known = _thinned([part.passage for part in parts])
    transcribed = [(at, x) for at, each in enumerate(speech) if (x := each.transcript)]
    has_long = any(len(heard(at)) > LONGEST for at, _ in transcribed)
    # Each round but the first leaves out what does not match, and cuts long utterances anew.
    rounds = [FLAT_START if flat and transcribed else [_SCALE] * 4]
    rounds += [[_SCALE] * 4] * (bool(transcribed) + has_long * (1 + 2 * flat))

    def passages(
        trusting: bool, each: tuple[int, Transcript]
    ) -> tuple[list[Passage], float | None]:
        own = heard(each[0])
        own.discerning = not (trusting and flat)
        return transcribed_passages(own, each[1], trusting)

    for number, scales in enumerate(rounds):
        found = parallel_map(partial(passages, number == 0), transcribed)
        every = known + _thinned([passage for own, _ in found for passage in own])
        losses = [loss for _, loss in found if loss is not None]
        for gaussians in iterate(prior, aligner.gaussians, every, scales) if every else ():
            progress("Adapting", 1 / len(rounds) / len(scales))
            aligner = replace(aligner, gaussians=gaussians)
    # Only half the way to what was seen, since single utterances stray far from a low median.
    usual_loss = (np.median(losses or [HIGHEST_LOSS]) + HIGHEST_LOSS) / 2
    aligner = replace(aligner, usual_loss=min(float(usual_loss), HIGHEST_LOSS))
    sample = parts[:: 1 + sum(len(part.heard) for part in parts) // _STEPS_FOR_OFFSETS]
    return replace(aligner, offsets=_offsets(sample, aligner)) if parts else aligner


def iterate(
    prior: Prior,
    start: Gaussians,
    passages: Sequence[Passage],
    scales: Sequence[float],
    own_variances: float = 0.0,
) -> Iterator[Gaussians]:
    for scale in scales:
        start = prior.updated(expect(start, passages, scale, _KNOWN), own_variances)
        yield start


def _voices(speech: Sequence[Speech]) -> tuple[dict[str, Voice], list[Voice]]:
    """Each speaker's, and each utterance's, which is adapted further to its recording."""
    by_speaker, by_recording = defaultdict(list), defaultdict(list)
    for each in speech:
        by_speaker[each.speaker].append(each.stretch.cepstra)
        by_recording[each.speaker, each.recording].append(each.stretch.cepstra)
    speakers = {name: shipped_table().voice.adapted(own) for name, own in by_speaker.items()}
    voices = {key: speakers[key[0]].adapted(own) for key, own in by_recording.items()}
    return speakers, [voices[each.speaker, each.recording] for each in speech]


def _thinned(passages: list[Passage]) -> list[Passage]:
    return passages[:: 1 + sum(len(each.frames) for each in passages) // (2 * MOST_STEPS)]


def _offsets(parts: Sequence[Segmented], aligner: Aligner) -> Floats:
    """The labellers' conventions, such as where a word ends, by ridge regression."""
    size = aligner.offsets.size
    normal, right = _OFFSET_PRIOR * np.eye(size), np.zeros(size)
    for heard, path, edges in parts:
        errors = (heard.by(aligner).edges(path) - edges)[1:-1]
        columns = np.column_stack([2 * path.units[:-1] + 1, 2 * path.units[1:]])
        np.add.at(normal, (columns[:, :, None], columns[:, None, :]), 1)
        np.add.at(right, columns, errors.clip(-_LARGEST_OFFSET, _LARGEST_OFFSET)[:, None])
    offsets: Floats = np.linalg.solve(normal, right).astype(np.float64).reshape(-1, 2)
    return offsets.clip(-_LARGEST_OFFSET, _LARGEST_OFFSET)
