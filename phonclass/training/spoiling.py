"""Spoiled copies of a dataset's pieces, and sound that is not speech, to train and calibrate on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import soxr
from numpy.random import Generator

from phonclass.errors import collected_warnings
from phonclass.quantizers import mel
from phonclass.quantizers.affine import Frames
from phonclass.quantizers.base import FrontEnd, Opener, Stream
from phonclass.runtime.threads import Mapper, Progress
from phonclass.timing import Samples
from phonclass.training import synthesis
from phonclass.training.dataset import Dataset, Piece
from phonclass.training.frames import FrameStore
from phonclass.training.synthesis import unit_power

#: In steps: the most of a piece that is copied, and what a copy costs beyond its length.
_LONGEST, _OVERHEAD = 3000, 40
_MOST_COPIES = 8
#: Sound that is not speech comes in stretches of so many steps, and is this share of the copies.
_STRETCH, _SHARE_NOT_SPEECH, _STRETCHES = 200, 0.3, (12, 300)


def with_spoiled_copies(
    dataset: Dataset,
    recordings: Sequence[Opener],
    front: FrontEnd,
    steps: int,
    seed: int,
    mapper: Mapper,
    progress: Progress,
) -> Dataset:
    """The copies come to about `steps`: several of each piece, or one of some."""
    rng, heads = np.random.default_rng([seed, 1]), [x.head(_LONGEST) for x in dataset.pieces]
    order = np.tile(rng.permutation(len(heads)), _MOST_COPIES)
    costs = np.cumsum(np.array([x.rows.stop - x.rows.start + _OVERHEAD for x in heads])[order])
    chosen = np.sort(order[: 1 + np.searchsorted(costs, steps)]).tolist()
    count = int(np.clip(_SHARE_NOT_SPEECH * costs[len(chosen) - 1] / _STRETCH, *_STRETCHES))
    speech, places = _samples({at: heads[at] for at in chosen}, recordings, mapper)
    tunes = list(
        mapper(lambda own: synthesis.music(own, _STRETCH * mel.HOP), rng.spawn(count * 2 // 3))
    )

    def frames(task: tuple[int, Generator]) -> Frames:
        number, own = task
        if number < len(chosen):
            sound = spoil(own, speech[places[chosen[number]]], speech, tunes)
        else:
            sound = _not_speech(own, tunes[number - len(chosen) :])
        rows = front.stream(mel.RATE).whole([sound])
        progress("Adding noise and rooms", 1 / (len(chosen) + count))
        return rows

    stored = dataset.frames.extend(mapper(frames, enumerate(rng.spawn(len(chosen) + count))))
    copies = defaultdict(list)
    for at, rows in zip(chosen, stored, strict=False):
        copies[at].append(heads[at]._replace(rows=rows))
    pieces = [piece._replace(copies=copies[at]) for at, piece in enumerate(dataset.pieces)]
    return replace(dataset, pieces=pieces, not_speech=stored[len(chosen) :])


class _Unchanged:
    def push(self, samples: Samples) -> Samples:
        return samples

    def flush(self) -> Samples:
        return np.zeros(0, np.float32)


def _samples(
    pieces: dict[int, Piece], recordings: Sequence[Opener], mapper: Mapper
) -> tuple[Samples, dict[int, slice]]:
    """Those of the pieces end to end, each at a power of 1, and where each piece is."""
    numbers = defaultdict(list)
    for number, piece in pieces.items():
        numbers[piece.recording].append(number)

    def read(recording: int) -> list[Samples]:
        own = [pieces[number] for number in numbers[recording]]
        firsts = [round(piece.grid.edge(0) * mel.RATE) for piece in own]
        parts = [np.zeros(mel.HOP * (x.rows.stop - x.rows.start), np.float32) for x in own]
        with collected_warnings(), recordings[recording]() as audio:  # They were given before.
            done = 0
            for block in Stream(_Unchanged(), audio.rate, mel.RATE, True).run(audio.blocks):
                for first, part in zip(firsts, parts, strict=True):
                    low, high = max(first, done), min(first + len(part), done + len(block))
                    if low < high:
                        part[low - first : high - first] = block[low - done : high - done]
                done += len(block)
        return [unit_power(part - part.mean()) for part in parts]

    def each() -> Iterator[Samples]:
        for parts in mapper(read, numbers):
            yield from parts

    store = FrameStore()
    places = store.extend(each())
    return store.rows, dict(zip((x for own in numbers.values() for x in own), places, strict=True))


def spoil(rng: Generator, samples: Samples, speech: Samples, tunes: Sequence[Samples]) -> Samples:
    """`samples` have a power of 1. Babble is made of `speech`."""
    count, roomy = len(samples), rng.random() < 0.45
    sound = synthesis.in_room(rng, samples) if roomy else np.array(samples)
    kind = rng.choice(4, p=[0.2, 0.1, 0.1, 0.6] if roomy else [0.5, 0.25, 0.25, 0])
    if kind == 0:
        sound += _at(rng, 1, 25) * synthesis.noise(rng, count)
    elif kind == 1:
        sound += _at(rng, 7, 24) * _babble(rng, speech, count)
    elif kind == 2:
        picks = rng.integers(len(tunes), size=1 + count // len(tunes[0]))
        sound += _at(rng, 5, 22) * np.concatenate([tunes[at] for at in picks])[:count]
    if rng.random() < 0.12:
        sound += _at(rng, -3, 20) * synthesis.hum(rng, count)
    if rng.random() < 0.08:
        sound += _at(rng, -5, 20) * synthesis.knocks(rng, count)
    if rng.random() < 0.3:
        sound = unit_power(synthesis.coloured(rng, sound, rng.normal(0, 1.5), 3))
    if rng.random() < 0.1:
        sound = sound.clip(-(limit := rng.uniform(1, 4)), limit)
    return np.float32(0.05) * sound


def _at(rng: Generator, least: float, most: float) -> np.float32:
    """A gain for a signal-to-noise ratio between two, in decibels."""
    return np.float32(10 ** (-rng.uniform(least, most) / 20))


def _babble(rng: Generator, speech: Samples, count: int) -> Samples:
    """Each voice is played at its own speed, which makes it another person's."""
    sound = np.zeros(count, np.float32)
    for _ in range(rng.integers(3, 8)):
        speed = np.exp(rng.uniform(-0.3, 0.3))
        length = int(count * speed) + 2
        voice = speech.take(rng.integers(len(speech)) + np.arange(length), mode="wrap")
        sound += np.resize(soxr.resample(voice, speed, 1, "LQ"), count)
    return unit_power(sound)


def _not_speech(rng: Generator, tunes: Sequence[Samples]) -> Samples:
    """The first of the tunes, while there are any."""
    count, kinds = (
        _STRETCH * mel.HOP,
        (synthesis.noise, synthesis.noise, synthesis.hum, synthesis.knocks),
    )
    sound = tunes[0] if tunes else kinds[rng.integers(len(kinds))](rng, count)
    sound = sound + _at(rng, 10, 70) * synthesis.noise(rng, count)
    # Some is as faint as the last bits of a file, or is digital silence.
    return np.float32(rng.choice([0.05, 2e-5, 0], p=[0.88, 0.06, 0.06])) * sound
