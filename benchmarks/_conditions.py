"""Ways to spoil test audio at 16 kHz. They share no code with what `train` makes."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import fftconvolve

import phonclass

RATE = 16_000
#: Takes a random generator and samples. The speech keeps its place at the end of the result.
Condition = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def read(path: Path) -> np.ndarray:
    samples, rate = phonclass.read_audio(path)
    return soxr.resample(samples, rate, RATE)


def speech_power(samples: np.ndarray) -> float:
    """The mean of the louder half of the 20 ms frames."""
    powers = np.sort((samples[: len(samples) // 320 * 320].reshape(-1, 320) ** 2).mean(axis=1))
    return float(powers[len(powers) // 2 :].mean())


def added(source: Callable[[np.random.Generator, int], np.ndarray], decibels: float) -> Condition:
    def spoil(rng: np.random.Generator, samples: np.ndarray) -> np.ndarray:
        sound = source(rng, len(samples))
        return samples + sound * np.sqrt(
            speech_power(samples) / np.mean(sound**2) / 10 ** (decibels / 10)
        )

    return spoil


def pink(rng: np.random.Generator, count: int) -> np.ndarray:
    hertz = np.fft.rfftfreq(count, 1 / RATE)
    return np.fft.irfft(
        np.fft.rfft(rng.normal(size=count)) * (hertz > 50) / np.sqrt(hertz.clip(1)), count
    )


def hum(rng: np.random.Generator, count: int) -> np.ndarray:
    phases = 2 * np.pi * rng.choice([50, 60]) * np.arange(count) / RATE
    return sum(np.sin(k * phases + 7 * rng.random()) / k for k in range(1, 9))


def rumble(rng: np.random.Generator, count: int) -> np.ndarray:
    return np.fft.irfft(
        np.fft.rfft(rng.normal(size=count)) * (np.fft.rfftfreq(count, 1 / RATE) < 50), count
    )


def excerpts(sounds: Sequence[np.ndarray], count: int) -> Callable:
    """The sum of a stretch of each of `count` of the sounds."""

    def source(rng: np.random.Generator, length: int) -> np.ndarray:
        picks = (sounds[at] for at in rng.choice(len(sounds), count, replace=False))
        parts = (x.take(rng.integers(len(x)) + np.arange(length), mode="wrap") for x in picks)
        return sum(part / (part.std() + 1e-9) for part in parts)

    return source


def room(rng: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    response = rng.normal(size=int(0.6 * RATE)) * np.logspace(0, -3, int(0.6 * RATE))
    response /= np.linalg.norm(response)
    response[0] = 1
    return fftconvolve(samples, response)[: len(samples)] / 2


def slam(rng: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    quiet = samples / abs(samples).max() / 10**1.5
    return np.concatenate([rng.uniform(-1, 1, RATE // 40), np.zeros(3 * RATE // 40), quiet])


def conditions(languages: Sequence[Path], music: Sequence[np.ndarray]) -> dict[str, Condition]:
    """Babble is six voices, each from one of the folders of word lists."""
    lists = [
        sorted(x for x in each.iterdir() if x.suffix in (".wav", ".flac")) for each in languages
    ]
    voices = [np.concatenate([read(path) for path in paths]) for paths in lists]
    return {
        "clean": lambda rng, samples: samples,
        "pink noise, 10 dB": added(pink, 10),
        "babble, 15 dB": added(excerpts(voices, 6), 15),
        "music, 15 dB": added(excerpts(music, 1), 15),
        "room": room,
        "slam": slam,
        "offset": lambda rng, samples: 0.08 + 0.05 * samples / abs(samples).max(),
        "hum, 0 dB": added(hum, 0),
        "rumble, -10 dB": added(rumble, -10),
    }
