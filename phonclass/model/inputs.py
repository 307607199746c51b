"""A recording on disk, as the symbols or the blocks that a model takes."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from phonclass.errors import PhonclassError, about
from phonclass.io import AudioStream, CorpusOptions, Recording, read_symbols
from phonclass.io.corpus.channels import open_recording
from phonclass.io.corpus.utterances import Script
from phonclass.io.symbols import COUNTING
from phonclass.model.listening import Channel, listen
from phonclass.model.model import Model
from phonclass.runtime.threads import checkpoint
from phonclass.timing import Samples, Steps

_FINGERPRINT_BYTES = 2**18
#: In seconds: longer than any window of an encoder.
_LONGEST_LOOKAHEAD = 20


def blocks_of(audio: AudioStream, until: float | None = None) -> Iterator[Samples]:
    """All of them, or those that bear on the steps up to the time `until`."""
    count = 0
    for block in audio.blocks():
        checkpoint()
        yield block
        count += len(block)
        if until is not None and count / audio.rate > until + _LONGEST_LOOKAHEAD:
            return


class RereadBlocks:
    """A recording's blocks as in `blocks_of`, which are read afresh for each loop over them."""

    def __init__(self, recording: Recording, options: CorpusOptions, until: float | None) -> None:
        self._open, self._until = partial(open_recording, recording, options), until
        with self._open() as audio:
            self.rate = audio.rate

    def __iter__(self) -> Iterator[Samples]:
        with self._open() as audio:
            yield from blocks_of(audio, self._until)


class Quantized(NamedTuple):
    steps: Steps
    rate: int  #: the audio's own; 0 for a file of symbols
    channel: int | None  #: None if all were averaged


def read_steps(
    model: Model, recording: Recording, options: CorpusOptions, until: float | None = None
) -> Quantized:
    """Only the symbols are ever whole in memory. With `until`, they may stop some time after it."""
    with about(recording.path):
        if recording.is_symbols:
            steps = read_symbols(recording.path)
            if steps.grid == COUNTING != model.quantizer.grid:
                raise PhonclassError(
                    "The symbols have no times, but the model's have. Add the column time."
                )
            return Quantized(model.quantize(steps), 0, None)
        with open_recording(recording, options) as audio:
            steps = model.quantizer.quantize_blocks(blocks_of(audio, until), audio.rate)
            return Quantized(steps, audio.rate, audio.channel)


def read_channels(
    recording: Recording,
    script: Script,
    options: CorpusOptions,
    model: Model | None,
    keep_frames: bool,
) -> dict[int | None, Channel]:
    """Those that the utterances are in."""

    def read(channel: int | None) -> Channel:
        own = replace(options, channel=channel or options.channel)
        if recording.is_symbols and model is None:
            raise PhonclassError("These are symbols, which only a trained model can align.")
        if model is not None and recording.is_symbols:
            steps = read_steps(model, recording, own).steps
            return Channel(steps, None, steps.duration)
        with open_recording(recording, own) as audio:
            quantizer = model.quantizer if model else None
            return listen(blocks_of(audio), audio.rate, quantizer, keep_frames)

    return {x: read(x) for x in {each.channel for each in script.utterances} or [None]}


def fingerprint(path: Path) -> str:
    """A short digest of a file's size, start and middle, which a copy under any name shares."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        digest.update(file.read(_FINGERPRINT_BYTES))
        file.seek(max(size // 2, _FINGERPRINT_BYTES))
        digest.update(file.read(_FINGERPRINT_BYTES))
    return digest.hexdigest()[:16]
