"""The table of broad sounds that comes with the package, and where any phone starts from it."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from phonclass.hmm.gaussians import STATES, Gaussians, Prior, usual_moves
from phonclass.quantizers.cepstra import Voice
from phonclass.text.features import Features, distance, features
from phonclass.timing import Floats, Ints

#: Phones this far apart share about a third of what is learned of either.
_NEAR = 0.5
UNRELEASED = "\u031a"
#: The number of silence in the table, and that for a phone which is like none of its sounds.
SILENCE, UNKNOWN = 0, -1


class Table(NamedTuple):
    sounds: list[str]  #: in IPA, after the empty label of silence
    gaussians: Gaussians
    voice: Voice

    def to_json(self) -> dict[str, object]:
        arrays = {**self.gaussians._asdict(), "voice": np.array(self.voice)}
        return {"sounds": self.sounds} | {x: array.round(4).tolist() for x, array in arrays.items()}


@cache
def shipped_table() -> Table:
    stored = json.loads((files(__package__) / "sounds.json").read_text("utf-8"))
    means, variances, moves = (np.array(stored[name]) for name in Gaussians._fields)
    gaussians = Gaussians(means, variances, moves / moves.sum(axis=2, keepdims=True))
    return Table(stored["sounds"], gaussians, Voice(*np.array(stored["voice"])))


def nearest_sounds(ipa: Sequence[str | None], sounds: Sequence[str]) -> Ints:
    """`ipa` has each phone's spelling: empty for silence, and None where it is not known."""
    known = {number: own for number, sound in enumerate(sounds) if (own := features(sound))}

    def nearest(own: Features | None) -> int:
        return min(known, key=lambda number: distance(own, known[number])) if own else UNKNOWN

    return np.array([SILENCE if x == "" else nearest(features(x or "")) for x in ipa], np.int64)


def flat_start(speech: Floats, silence: Floats, count: int) -> Prior:
    """From some frames of each: all phones alike, after silence."""
    quiet = np.arange(count) == SILENCE
    means = np.where(quiet[:, None], silence.mean(axis=0), speech.mean(axis=0))
    means, variances = np.repeat(means[:, None], STATES, 1), np.vstack([speech, silence]).var(0)
    gaussians = Gaussians(means, np.tile(variances, (count, STATES, 1)), usual_moves(quiet))
    return Prior(gaussians, quiet, np.zeros((count, count)))


def prior_of(ipa: Sequence[str | None], nearest: Ints, closures_apart: bool) -> Prior:
    """From each one's nearest sound. With `closures_apart`, a stop is its release alone."""
    table = shipped_table()
    means, variances, moves = gaussians = table.gaussians.take(nearest)
    unknown, quiet = nearest == UNKNOWN, nearest == SILENCE
    means[unknown] = table.gaussians.means[1:].mean(axis=(0, 1))
    variances[unknown] = table.gaussians.variances[1:].mean(axis=(0, 1))
    moves[unknown] = usual_moves(np.array([False]))
    sounds = [features(each or "") for each in ipa]
    for number, (spelling, sound) in enumerate(zip(ipa, sounds, strict=True)):
        unreleased = UNRELEASED in (spelling or "")
        if sound and sound.is_stop and (closures_apart or unreleased):
            for values in (means, variances):
                values[number] = values[number, 1 if unreleased else -1]
    known = np.flatnonzero(
        [bool(x) and UNRELEASED not in str(own) for x, own in zip(sounds, ipa, strict=True)]
    )
    points, similarity = np.array([sounds[at] for at in known]), np.zeros((len(ipa), len(ipa)))
    for at, point in zip(known, points, strict=True):
        similarity[at, known] = np.exp(-abs(points - point).sum(axis=1) / _NEAR) * (known != at)
    return Prior(gaussians, quiet, similarity)
