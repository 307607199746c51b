"""Sound that is not speech: noise, hum, knocks, music and the echoes of rooms. All at 16 kHz."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from phonclass.quantizers.mel import RATE
from phonclass.timing import Samples

_TABLE = 2048


def unit_power(samples: NDArray[np.floating]) -> Samples:
    return np.asarray(samples / (np.sqrt(np.mean(samples**2)) + 1e-12), np.float32)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _times(count: int) -> Samples:
    return np.divide(np.arange(count, dtype=np.float32), RATE, dtype=np.float32)


def _wander(rng: Generator, count: int, hertz: float) -> Samples:
    """A random curve with a spread of about 1, which turns so many times a second."""
    turns = rng.standard_normal(int(count / RATE * hertz) + 2)
    return np.array(np.interp(_times(count) * hertz, np.arange(len(turns)), turns), np.float32)


def coloured(rng: Generator, samples: Samples, slope: float, ripple: float) -> Samples:
    """Through a filter that rises by `slope` dB an octave, with bumps of about `ripple` dB."""
    size = fft.next_fast_len(len(samples) + 256, real=True)
    octaves = np.linspace(0, 8, 17)
    decibels = slope * (octaves - 5) + ripple * rng.standard_normal(len(octaves))
    gains = np.interp(
        np.arange(size // 2 + 1) * RATE / size, 31.25 * 2**octaves, 10 ** (decibels / 20)
    )
    filtered: Samples = fft.irfft(fft.rfft(samples, size) * gains.astype(np.float32), size)
    return filtered[: len(samples)]


def noise(rng: Generator, count: int) -> Samples:
    """From hiss to traffic. Some of it swells and fades."""
    white = rng.standard_normal(count, np.float32)
    sound = coloured(rng, white, rng.uniform(-7, 1), rng.uniform(0, 5))
    if rng.random() < 0.4:
        sound *= np.exp(rng.uniform(0.1, 0.7) * _wander(rng, count, _log_uniform(rng, 0.5, 8)))
    return unit_power(sound)


def hum(rng: Generator, count: int) -> Samples:
    """Of the mains, or of a motor."""
    hertz = rng.choice([50, 60, 100, 120, _log_uniform(rng, 30, 400)]) * rng.normal(1, 0.001)
    strengths = _partials(rng, min(int(_log_uniform(rng, 2, 120)), int(7500 / hertz)))
    return unit_power(_tone(rng, strengths, _times(count) * hertz))


def knocks(rng: Generator, count: int) -> Samples:
    """Clicks, steps and slams."""
    sound = np.zeros(count, np.float32)
    for start in rng.integers(
        count, size=1 + rng.poisson(count / RATE * _log_uniform(rng, 0.2, 4))
    ):
        knock = _knock(rng, _log_uniform(rng, 0.001, 0.06))[: count - start]
        sound[start : start + len(knock)] += np.exp(rng.normal(0, 0.7)) * knock
    return unit_power(sound)


def _knock(rng: Generator, decay: float) -> Samples:
    count = int(6 * decay * RATE)
    hiss = coloured(rng, rng.standard_normal(count, np.float32), rng.uniform(-8, 5), 4)
    return np.array(unit_power(hiss) * np.exp(-_times(count) / decay), np.float32)


def _partials(rng: Generator, count: int) -> NDArray[np.float64]:
    numbers = np.arange(1, max(count, 1) + 1)
    strengths: NDArray[np.float64] = np.power(numbers, -rng.uniform(0.3, 2.5), dtype=float)
    strengths *= np.exp(rng.uniform(0, 1.2) * rng.standard_normal(len(numbers)))
    strengths[1::2] *= rng.choice([1, 1, 0.1])
    return strengths


def _tone(rng: Generator, strengths: NDArray[np.float64], cycles: NDArray[np.floating]) -> Samples:
    spectrum = np.append(0, strengths * np.exp(2j * np.pi * rng.random(len(strengths))))
    table = unit_power(fft.irfft(spectrum, 8 * _TABLE))
    return table[(cycles * len(table)).astype(np.int64) % len(table)]


def music(rng: Generator, count: int) -> Samples:
    """A few instruments on one beat, often with drums and in a room."""
    sound, beat = np.zeros(count, np.float32), int(RATE * _log_uniform(rng, 0.09, 0.3))
    for _ in range(rng.integers(1, 5)):
        sound += np.exp(rng.normal(0, 0.6)) * _instrument(rng, count, beat)
    for _ in range(rng.choice([0, 0, 1, 2, 3])):
        drum = np.exp(rng.normal(0, 0.8)) * _knock(rng, _log_uniform(rng, 0.008, 0.1))
        for start in range(0, count, beat * int(rng.choice([1, 2, 4]))):
            sound[start : start + len(drum)] += (rng.random() < 0.8) * drum[: count - start]
    sound = coloured(rng, sound, rng.normal(0, 1.5), 3)
    return unit_power(in_room(rng, sound) if rng.random() < 0.6 else sound)


def _instrument(rng: Generator, count: int, beat: int) -> Samples:
    sound, strengths = np.zeros(count, np.float32), _partials(rng, 40)
    lowest, beats, chord = (
        _log_uniform(rng, 45, 700),
        rng.choice([1, 1, 2, 4, 8]),
        rng.choice([1, 1, 2, 3]),
    )
    attack, decay = _log_uniform(rng, 0.002, 0.1), _log_uniform(rng, 0.06, 4)
    vibrato, ringing = rng.choice([0, 0, 0.004, 0.012]), rng.uniform(0.6, 2.5)
    start = -int(rng.integers(beat))
    while start < count:
        length = beat * int(beats * rng.choice([1, 1, 2]))
        times = _times(int(length * ringing))
        envelope = (
            np.minimum(times / attack, 1) * np.exp(-times / decay) * np.minimum(times[::-1] * 50, 1)
        )
        bent = times + np.float32(vibrato / 35) * np.sin(35 * times)
        first, end = max(start, 0), min(start + len(times), count)
        for hertz in lowest * 2 ** (rng.integers(15, size=chord * (first < end)) / 12):
            note = envelope * _tone(rng, strengths[: int(7500 / hertz)], bent * np.float32(hertz))
            sound[first:end] += note[first - start : end - start]
        start += length
    return unit_power(sound)


def in_room(rng: Generator, samples: Samples) -> Samples:
    """From a study to a hall, near or far. The direct sound keeps its time."""
    seconds = rng.uniform(0.15, 1.0)
    times = _times(int(0.8 * seconds * RATE))
    bright = rng.standard_normal(len(times), np.float32)
    # High frequencies die first, and the first echoes come singly.
    tail = unit_power(coloured(rng, bright, -4, 2)) * np.exp(-6.9 * times / seconds) * rng.random()
    tail += bright * np.exp(-6.9 * times / (seconds * rng.uniform(0.6, 1)))
    tail[: rng.integers(8, 200)] = 0
    tail[rng.integers(30, 500, size=4)] += rng.normal(0, 5, 4)
    tail *= 10 ** (rng.uniform(-12, 5) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    size = fft.next_fast_len(len(samples) + len(tail), real=True)
    response = fft.rfft((tail / np.linalg.norm(tail)).astype(np.float32), size)
    heard: Samples = fft.irfft(fft.rfft(samples, size) * response, size)
    return heard[: len(samples)]
