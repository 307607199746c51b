"""How well the sound at each step fits the phone that a path gives it."""

from typing import NamedTuple

import numpy as np

from phonclass.hmm.alignment import best_state
from phonclass.hmm.paths import IMPOSSIBLE, Likelihoods, LogTables, Path
from phonclass.runtime.compiling import kernel
from phonclass.timing import Floats, Ints

_STEPS_AT_ONCE = 2**13


class Baselines(NamedTuple):
    """For each step, how many nats a phone's best state falls short of the best state of all."""

    chance: Floats  #: on average over the phones
    pause: Floats


def baselines(likelihoods: Likelihoods, steps: int, priors: Floats, pause: int) -> Baselines:
    out = np.zeros((steps, 2))
    for first in range(0, steps, _STEPS_AT_ONCE):
        tables, rows = likelihoods(first, end := min(first + _STEPS_AT_ONCE, steps))
        _baselines(tables.emission, rows, priors, pause, out[first:end])
    return Baselines(*out.T)


def losses(likelihoods: Likelihoods, path: Path) -> Floats:
    """The nats that a path loses at each step, by the search's rules; 0 where it has no phone."""
    lengths = np.diff(path.spans)[:, 0]
    phones, starts = np.repeat(path.units, lengths), np.zeros(lengths.sum() + 1, np.int64)
    starts[np.append(0, path.spans[:, 1])] = 1
    out, scores = np.zeros(len(phones)), np.zeros(0)
    for first in range(0, len(out), _STEPS_AT_ONCE):
        tables, rows = likelihoods(first, end := min(first + _STEPS_AT_ONCE, len(out)))
        scores = scores if first else np.zeros((2, len(tables.start)))
        _losses(tables, rows, phones[first:end], starts[first:], scores, out[first:end])
    return out


@kernel
def _baselines(emission: Floats, rows: Ints, priors: Floats, pause: int, out: Floats) -> None:
    for step in range(len(rows)):
        top, mean, silence = IMPOSSIBLE, 0.0, -np.inf
        for phone in range(len(priors)):
            best = IMPOSSIBLE
            for state in range(emission.shape[1]):
                best = max(best, emission[rows[step], state, phone])
            top, mean = max(top, best), mean + priors[phone] * best
            silence = best if phone == pause else silence
        out[step, 0], out[step, 1] = top - mean, top - silence


@kernel
def _losses(
    tables: LogTables, rows: Ints, phones: Ints, starts: Ints, both: Floats, out: Floats
) -> None:
    """The first row of `both` carries the states of a phone from one call to the next."""
    scores, new = both[0], both[1]
    for step in range(len(rows)):
        phone, emission, best = phones[step], tables.emission[rows[step]], IMPOSSIBLE
        if phone < 0:
            continue
        top = best_state(emission)
        for state in range(len(scores)):
            score = tables.start[state, phone] if starts[step] else IMPOSSIBLE
            for before in range(0 if starts[step] else len(scores)):
                score = max(score, scores[before] + tables.transition[before, state, phone])
            new[state] = score + emission[state, phone] - top
            best = max(best, new[state] + (tables.exit[state, phone] if starts[step + 1] else 0))
        for state in range(len(scores)):
            scores[state] = new[state] - best
        out[step] = -best
