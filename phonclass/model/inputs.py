"""A recording on disk, as the symbols or the blocks that a model takes."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from phonclass.errors import PhonclassError, about
from phonclass.io import AudioStream, CorpusOptions, Recording, open_audio, read_symbols
from phonclass.io.symbols import COUNTING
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


def read_steps(model: Model, recording: Recording, options: CorpusOptions) -> Steps:
    """Audio is read in blocks, so only its symbols are ever whole in memory."""
    return read_steps_and_rate(model, recording, options)[0]


def read_steps_and_rate(
    model: Model, recording: Recording, options: CorpusOptions, until: float | None = None
) -> tuple[Steps, int]:
    """With the audio's own rate, which is 0 for a file of symbols.

    With `until`, the steps may stop some time after that.
    """
    with about(recording.path):
        if recording.is_symbols:
            steps = read_symbols(recording.path)
            if steps.grid == COUNTING != model.quantizer.grid:
                raise PhonclassError(
                    "The symbols have no times, but the model's have. Add the column time."
                )
            return model.quantize(steps), 0
        with open_audio(recording.path, channel=options.channel, rate=options.rate) as audio:
            return model.quantizer.quantize_blocks(blocks_of(audio, until), audio.rate), audio.rate


def fingerprint(path: Path) -> str:
    """A short digest of a file's size, start and middle, which a copy under any name shares."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        digest.update(file.read(_FINGERPRINT_BYTES))
        file.seek(max(size // 2, _FINGERPRINT_BYTES))
        digest.update(file.read(_FINGERPRINT_BYTES))
    return digest.hexdigest()[:16]
