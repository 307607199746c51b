"""Cut the audio around each suspect out of a recording, in one pass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import soxr

from phonclass.io import CorpusOptions, Recording
from phonclass.io.corpus.channels import open_recording
from phonclass.review.suspects import Suspect
from phonclass.timing import Samples

#: Seconds on each side of an interval: about a syllable.
CONTEXT = 0.3
#: No excerpt is longer, in seconds. A long pause would outweigh many phones.
LONGEST = 2.0
#: The rate of every excerpt, so that all spectrograms have one scale.
RATE = 16_000


class Excerpt(NamedTuple):
    start: float  #: in the recording
    samples: Samples  #: at `RATE`

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / RATE


def read_excerpts(
    recording: Recording, suspects: Sequence[Suspect], options: CorpusOptions
) -> list[Excerpt | None]:
    """One for each suspect in the file, or None where there is no audio."""
    if recording.is_symbols:
        return [None] * len(suspects)
    with open_recording(recording, options) as audio:
        spans = [_span(suspect, audio.rate) for suspect in suspects]
        pieces: list[list[Samples]] = [[] for _ in spans]
        done = 0
        for block in audio.blocks():
            for (first, last), found in zip(spans, pieces, strict=True):
                if first < done + len(block) and last > done:
                    # A view would keep the whole block in memory.
                    found.append(block[max(first - done, 0) : last - done].copy())
            done += len(block)
            if all(last <= done for _, last in spans):
                break
    return [
        _join(found, first, audio.rate) for (first, _), found in zip(spans, pieces, strict=True)
    ]


def _span(suspect: Suspect, rate: int) -> tuple[int, int]:
    start = max(suspect.start - CONTEXT, 0)
    return round(start * rate), round(min(suspect.end + CONTEXT, start + LONGEST) * rate)


def _join(pieces: list[Samples], first: int, rate: int) -> Excerpt | None:
    samples = soxr.resample(np.concatenate(pieces), rate, RATE) if pieces else None
    return Excerpt(first / rate, samples) if samples is not None and len(samples) else None
