"""Training examples for the network: labelled steps, varied as speakers and recordings vary."""

from typing import NamedTuple

import numpy as np

from phonclass.quantizers.affine import Frames
from phonclass.quantizers.base import NOT_SPEECH, LabelledFrames
from phonclass.quantizers.discriminant import Discriminant
from phonclass.quantizers.level import level_of_clips
from phonclass.quantizers.mel import (
    BANDS,
    ENERGY,
    FEATURES,
    LEVEL,
    LOWEST,
    PITCH,
    VOICING,
    WIDTH,
    MelFrontEnd,
)
from phonclass.quantizers.network import DEPTH, Network, pool
from phonclass.runtime.threads import parallel_map
from phonclass.timing import Ints

#: The network tells apart the onset, the middle and the end of each phone.
PARTS = 3
#: Onsets and ends last no longer than this many steps, which makes them good boundary markers.
_EDGE_STEPS = 2
#: About one over the spread of each cue in speech.
_CUE_SCALES = (8.0, 15.0, 1.5, 0.5)
#: The spread of what is added to an encoder's projected columns, where a class's own is 1.
_ENCODER_NOISE = 1.0
#: Fresh random numbers would cost as much as the rest, so they are taken from stocks this large.
_VOICES, _DAMAGES, _NOISES = 512, 2048, 2**18
#: Examples are made a chunk at a time, which stays in the cache.
CHUNK, _VOICES_IN_CHUNK = 256, 32


class Variation(NamedTuple):
    warp: float  #: the most that log frequencies shift, as vocal tracts differ
    formants: float  #: the spread of smooth local shifts on top of that
    stretch: float  #: the most that log tempo changes
    gain: float  #: the spread of the level, in nats of power
    colour: float  #: the spread of each of the channel's first cepstra
    damaged: float  #: the share of examples that lose their top bands and gain coding noise
    clips: float  #: the share of examples that are cut out of their recording
    balance: float  #: 0 draws steps evenly, 1 draws parts of phones evenly
    spoiled: float  #: the share of examples from spoiled copies
    not_speech: float  #: the share of those that are no speech at all
    noise: float  #: the spread of what is added to each input


def parts_of(position: Ints, length: Ints) -> Ints:
    """0, 1 or 2 for the step at `position` of an interval of `length` steps."""
    thirds = (2 * position + 1) * PARTS // (2 * length)
    edges = 1 - (position < _EDGE_STEPS) + (position >= length - _EDGE_STEPS)
    return np.where(length > PARTS * _EDGE_STEPS, edges, thirds)


class Examples:
    """Draws varied inputs for a new or a `trained` network, each with its part of a phone."""

    def __init__(
        self,
        data: LabelledFrames,
        edges: Ints,
        taps: Ints,
        front: MelFrontEnd,
        cepstra: int,
        variation: Variation,
        rng: np.random.Generator,
        trained: Network | None = None,
    ) -> None:
        self._data, self._variation, self._rng, self._edges = data, variation, rng, edges
        lengths = data.spans[:, 1] - data.spans[:, 0]
        self._interval = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        position = np.arange(lengths.sum()) - (np.cumsum(lengths) - lengths)[self._interval]
        self._steps = data.spans[self._interval, 0] + position
        parts = parts_of(position, lengths[self._interval])
        self._targets = (PARTS * data.phones[self._interval] + parts).astype(np.int16)
        self.n_targets = PARTS * (int(data.phones.max()) + 1)
        sources = data.sources.astype(np.int8)[self._interval]
        weights = np.bincount(self._targets)[self._targets] ** -variation.balance
        shares = np.array(
            [1 - variation.spoiled - variation.not_speech, variation.spoiled, variation.not_speech]
        )
        weights *= (shares / np.bincount(sources, weights, len(shares)).clip(1e-9))[sources]
        self._weights, speech = np.cumsum(weights), np.flatnonzero(sources != NOT_SPEECH)
        self._queue = np.zeros(0, np.int64)

        self.centre, self.basis = (
            (trained.centre, trained.basis)
            if trained
            else _axes(data.frames[self._steps[rng.choice(speech, 20_000)], :WIDTH], cepstra)
        )
        cepstral = (len(edges) - 1) * self.basis.shape[1]
        self._cues, self._encoded = (
            slice(WIDTH, WIDTH + front.cues),
            slice(WIDTH + front.cues, None),
        )
        self._taps, tapped = taps, front.cues
        #: For the columns of a pretrained encoder, if the frames have any.
        self.discriminant: Discriminant | None = None
        if trained:
            tapped = front.width - WIDTH
        elif front.width > self._encoded.start:
            some = np.sort(rng.permutation(speech)[:60_000])
            columns = data.frames[self._steps[some], self._encoded]
            self.discriminant = Discriminant.fit(columns, self._targets[some].astype(np.int64))
            tapped += self.discriminant.axes.shape[1]
        self.width = cepstral + len(taps) * tapped
        #: Where among the inputs the encoder's columns begin, for each tap.
        self.projected = [cepstral + tap * tapped + front.cues for tap in range(len(taps))]
        self._hertz = np.geomspace(700 + LOWEST, 700 + front.band, BANDS + 2)[1:-1] - 700
        self._voices = np.array([self._voice() @ self.basis for _ in range(_VOICES)])
        self._errors = self._damages()
        self._colours = variation.colour * _cosines(7)[:, 1:].T @ self.basis[:BANDS]
        tempos = np.exp(np.linspace(-variation.stretch, variation.stretch, 9))
        self._tempos = np.rint(np.outer(tempos, edges - 0.5) + 0.5).astype(np.int64)
        self._noises = rng.standard_normal(_NOISES + CHUNK * self.width, np.float32)
        encoder_noise = np.hypot(variation.noise, _ENCODER_NOISE)
        self._spreads = np.full(self.width, variation.noise, np.float32)
        for first in self.projected:
            self._spreads[first:][: tapped - front.cues] = 0 if trained else encoder_noise

    def draw(self, count: int) -> tuple[Frames, Ints]:
        """`count` examples, which must be a multiple of `CHUNK`."""
        rng, data = self._rng, self._data
        picks = self._pick(count)
        steps, interval, targets = self._steps[picks], self._interval[picks], self._targets[picks]
        limits = data.limits[interval]
        levels = data.frames[np.minimum(steps + self._edges[-1], limits[:, 1]) - 1, LEVEL]
        cut = self._cut_clips(steps, data.spans[interval], limits, levels)
        around = (steps + self._taps[:, None]).clip(limits[:, 0], limits[:, 1] - 1)
        cues = data.frames[around, self._cues]
        cues[:, cut] *= 0.1
        if data.pause is not None:
            # Silence can be anything from digital zeros to the loudest sound heard so far.
            silent = (targets == PARTS * data.pause + 1) & (rng.random(count) < 0.2)
            levels[silent] = data.frames[steps[silent], ENERGY] + rng.uniform(1, 16, silent.sum())
        levels += self._variation.gain * rng.standard_normal(count, np.float32)

        channels = rng.standard_normal((count, len(self._colours)), np.float32) @ self._colours
        channels -= self.centre @ self.basis
        voices = rng.integers(_VOICES, size=(count // CHUNK, _VOICES_IN_CHUNK))
        damages, noises = rng.integers([_DAMAGES, _NOISES], size=(count // CHUNK, 2)).T
        inputs = np.empty((count, self.width), np.float32)

        def make(chunk: int) -> None:
            own = slice(chunk * CHUNK, (chunk + 1) * CHUNK)
            heard = steps[own], limits[own], levels[own]
            pooled = pool(data.frames, *heard, self._tempos, self.centre)
            damaged = pooled[: int(self._variation.damaged * CHUNK)]
            damaged += self._errors[damages[chunk] :][: len(damaged)]
            np.maximum(damaged, -DEPTH, out=damaged)
            cepstra = pooled.reshape(_VOICES_IN_CHUNK, -1, FEATURES) @ self._voices[voices[chunk]]
            cepstra = cepstra.reshape(*pooled.shape[:2], -1)
            cepstra += channels[own, None]
            noise = self._noises[noises[chunk] :][: CHUNK * self.width].reshape(CHUNK, -1)
            np.multiply(noise, self._spreads, out=inputs[own])
            parts = [cepstra.reshape(CHUNK, -1)]
            for tapped, some in zip(around[:, own], cues[:, own], strict=True):
                parts.append(some)
                columns = data.frames[tapped, self._encoded]
                parts.append(self.discriminant.project(columns) if self.discriminant else columns)
            inputs[own] += np.hstack(parts)

        parallel_map(make, range(count // CHUNK))
        return inputs, targets.astype(np.int64)

    def _pick(self, count: int) -> Ints:
        """Steps by their weights, taken evenly so that none is missed by chance."""
        if len(self._queue) < count:
            size = max(min(len(self._steps), 2**20), count)
            marks = (np.arange(size) + self._rng.random()) * (self._weights[-1] / size)
            self._queue = self._rng.permutation(np.searchsorted(self._weights[:-1], marks))
        picks, self._queue = self._queue[:count], self._queue[count:]
        return picks

    def _cut_clips(self, steps: Ints, spans: Ints, limits: Ints, levels: Frames) -> Ints:
        """Make some examples look as if their interval were a file of its own, and say which."""
        rng = self._rng
        cut = np.flatnonzero(rng.random(len(steps)) < self._variation.clips)
        margins = rng.integers(8, size=(len(cut), 2)) * (rng.random((len(cut), 2)) < 0.4)
        limits[cut] = (spans[cut] + margins * [-1, 1]).clip(limits[cut, :1], limits[cut, 1:])
        heard = steps[cut, None] + np.arange(self._edges[0], self._edges[-1])
        inside = heard.clip(limits[cut, :1], limits[cut, 1:] - 1)
        levels[cut] = level_of_clips(
            np.where(heard == inside, self._data.frames[inside, ENERGY], np.nan)
        )
        return cut

    def _damages(self) -> Frames:
        """What a low bit rate or sample rate adds to the bands."""
        rng, each = self._rng, (_DAMAGES + CHUNK, 1, 1)
        cutoffs = rng.triangular(3800, 5900, 6800, each)
        losses = np.clip((self._hertz - cutoffs) / 60, 0, rng.uniform(4, 14, each))
        # Coding noise adds a little to most bands, and leaves deep holes in a few of the high ones.
        noise = rng.standard_normal((each[0], len(self._edges) - 1, BANDS))
        coding = (self._hertz / 5000).clip(0.3, 1) * (
            0.4 + 0.5 * noise + 4 * (noise + 1).clip(max=0)
        )
        return np.pad(coding - losses, ((0, 0), (0, 0), (0, FEATURES - BANDS))).astype(np.float32)

    def _voice(self) -> Frames:
        """(features, features) a matrix that moves a frame's formants and its pitch."""
        rng, variation, bands = self._rng, self._variation, np.arange(BANDS)
        hertz = self._hertz
        shift, local = rng.uniform(-1, 1) * variation.warp, rng.normal(0, variation.formants, 5)
        moved = hertz * np.exp(shift + np.interp(bands, np.linspace(0, BANDS - 1, 5), local))
        voice = np.eye(FEATURES, dtype=np.float32)
        voice[:BANDS, :BANDS] = np.maximum(
            1 - abs(bands[:, None] - np.interp(moved, hertz, bands)), 0
        )
        voice[VOICING, PITCH] = 2 * (rng.normal(0, variation.warp / 2) - shift)
        return voice


def _cosines(count: int) -> Frames:
    return np.cos(np.outer(np.arange(BANDS) + 0.5, np.arange(count)) * np.pi / BANDS, dtype="f4")


def _axes(frames: Frames, cepstra: int) -> tuple[Frames, Frames]:
    """The mean of the features, and a basis that gives cepstra and cues a spread of about 1."""
    spectra, cues = (
        np.maximum(frames[:, :BANDS] - frames[:, LEVEL, None], -DEPTH),
        frames[:, BANDS:FEATURES],
    )
    # Whitening in full would raise the fine detail, which is mostly the speaker's own.
    cosines = _cosines(cepstra) / ((spectra @ _cosines(cepstra)).std(axis=0) + 1) ** 0.25
    basis = np.zeros((FEATURES, cepstra + cues.shape[1]), np.float32)
    basis[:BANDS, :cepstra] = cosines / ((spectra @ cosines[:, 1:]).std() + 0.1)
    basis[BANDS:, cepstra:] = np.diag(_CUE_SCALES)
    return np.append(spectra.mean(axis=0), cues.mean(axis=0)), basis
