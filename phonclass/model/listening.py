"""From audio to the `Acoustics` of its utterances: by a bank, by Gaussians, or by both."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phonclass.hmm.paths import Path
from phonclass.io.corpus.utterances import Utterance
from phonclass.model.aligner import Aligner, HeardCepstra
from phonclass.model.decoder import Decoder, HeardSymbols
from phonclass.model.placement import Acoustics
from phonclass.quantizers import mel
from phonclass.quantizers.base import Quantizer
from phonclass.quantizers.cepstra import Cepstra
from phonclass.quantizers.spectral import SpectralQuantizer
from phonclass.timing import Floats, Grid, Interval, Ints, Steps


class Channel(NamedTuple):
    """All that is kept of one channel of a recording."""

    steps: Steps | None
    frames: NDArray[Any] | None  #: on the grid of `mel`
    duration: float


def listen(
    blocks: Iterable[ArrayLike], rate: float, quantizer: Quantizer | None, keep_frames: bool
) -> Channel:
    if quantizer is not None and not keep_frames:
        steps = quantizer.quantize_blocks(blocks, rate)
        return Channel(steps, None, steps.duration)
    if quantizer is not None:
        assert isinstance(quantizer, SpectralQuantizer)
        kept: list[NDArray[np.float16]] = []
        steps = quantizer.quantize_blocks(
            blocks, rate, lambda frames: kept.append(frames[:, : mel.WIDTH].astype(np.float16))
        )
        return Channel(steps, np.concatenate(kept), steps.duration)
    stream = mel.MelFrontEnd.up_to(mel.HIGHEST, cues=0).stream(rate)
    return Channel(None, stream.whole(blocks, np.float16), stream.seconds)


class Stretch(NamedTuple):
    """An utterance's part of its channel."""

    cepstra: Cepstra
    grid: Grid
    duration: float  #: where it ends

    @classmethod
    def of(cls, channel: Channel, span: tuple[float, float] | None) -> "Stretch":
        assert channel.frames is not None
        first, end = _steps_of(span, mel.GRID, len(channel.frames))
        duration = channel.duration if end == len(channel.frames) else mel.GRID.edge(end)
        return cls(Cepstra.of(channel.frames[first:end]), mel.GRID.from_step(first), duration)


def _steps_of(span: tuple[float, float] | None, grid: Grid, count: int) -> list[int]:
    return [0, count] if span is None else [*grid.spans([Interval(*span, "")], count)[0].tolist()]


def hear(
    utterances: Sequence[Utterance],
    channels: Mapping[int | None, Channel],
    decoder: Decoder | None,
    aligner: Aligner | None,
    folder_speaker: str = "",
) -> Iterator[Acoustics]:
    """For the utterances of one recording."""
    symbols = []
    for each in utterances:
        if decoder is not None and (steps := channels[each.channel].steps) is not None:
            own = steps.part(*_steps_of(each.span, steps.grid, len(steps.symbols)))
            symbols.append(decoder.hear(own))
    if aligner is None or any(channel.frames is None for channel in channels.values()):
        yield from symbols
        return
    stretches = [Stretch.of(channels[each.channel], each.span) for each in utterances]
    del channels  # The frames of a long recording are worth freeing.
    speech = defaultdict(list)
    for each, stretch in zip(utterances, stretches, strict=True):
        speech[each.speaker].append(stretch.cepstra)
    usual = aligner.speakers.get(folder_speaker, aligner.voice)
    voices = {name: (aligner.voice if name else usual).adapted(x) for name, x in speech.items()}
    # One at a time, since each keeps its latest likelihoods.
    for at, (each, (cepstra, grid, duration)) in enumerate(zip(utterances, stretches, strict=True)):
        heard = HeardCepstra(aligner, cepstra, voices[each.speaker], grid, duration)
        yield HeardByBoth(symbols[at], heard, aligner) if symbols else heard


class HeardByBoth:
    """The bank always judges the phones, since its posteriors were calibrated on held-out data."""

    def __init__(self, symbols: HeardSymbols, cepstra: HeardCepstra, aligner: Aligner) -> None:
        self._symbols, self._cepstra, self._aligner = symbols, cepstra, aligner
        searching: Acoustics = cepstra if aligner.searches else symbols
        self.bank, self.pause, self.sounds = searching.bank, searching.pause, searching.sounds
        self.discerning, self.grid = searching.discerning, searching.grid
        self.likelihoods, self.recognize = searching.likelihoods, searching.recognize
        self.duration, self.tolerance = searching.duration, searching.tolerance

    def __len__(self) -> int:
        return len(self._symbols)

    def part(self, first: int, end: int) -> "HeardByBoth":
        parts = self._symbols.part(first, end), self._cepstra.part(first, end)
        return HeardByBoth(*parts, self._aligner)

    def edges(self, path: Path) -> Floats:
        weight, edges = self._aligner.weight, self._cepstra.edges(path)
        return edges if weight == 1 else weight * edges + (1 - weight) * self._symbols.edges(path)

    def posteriors(self, intervals: Sequence[Interval], phones: Ints) -> Floats:
        return self._symbols.posteriors(intervals, phones)
