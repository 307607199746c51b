"""Choose a pretrained encoder's layer, on a few minutes of the training data."""

from contextlib import suppress

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.quantizers import mel
from phonclass.quantizers.affine import Frames
from phonclass.quantizers.base import Opener, TrainingAudio
from phonclass.quantizers.discriminant import Discriminant
from phonclass.quantizers.encoder_frames import EncoderFrontEnd, Windowed, side_by_side, window_key
from phonclass.quantizers.encoders.weights import open_encoder
from phonclass.quantizers.mel import MelFrontEnd
from phonclass.runtime.threads import limit_jobs, threads
from phonclass.settings import DEFAULT_ENCODER, Settings
from phonclass.timing import Ints, Samples

#: About three minutes are tried, from at most this many recordings, spread over the corpus.
_STEPS, _RECORDINGS = 18_000, 400
_LEAST_INTERVALS = 40
_ALIKE = 0.003


def with_encoder(front: MelFrontEnd, settings: Settings, audio: TrainingAudio) -> EncoderFrontEnd:
    """The front end keeps what was encoded here, so that no audio is encoded twice."""
    _, sounds, jobs, progress = audio
    name = settings.encoder or DEFAULT_ENCODER
    encoder, identity = open_encoder(name, settings.device, settings.layer)
    encoded: dict[bytes, Frames] = {}

    def encode(samples: Samples) -> Frames:
        encoded[window_key(samples)] = layers = encoder(samples)
        return np.hstack(list(layers))

    def probe(opener: Opener) -> tuple[int, list[tuple[str, Frames]]]:
        """How many steps were encoded, and each interval's label and mean in every layer."""
        means, done = [], 0
        # A bad file is reported later, with all the others. With one job, the rows come in the
        # same blocks whatever else is running, and so the same intervals are used.
        with suppress(PhonclassError), opener() as sound, limit_jobs(1):
            spans = mel.GRID.spans(sound.intervals, 2**62)
            stage = Windowed(encoder, encode, encoder.depth * encoder.width)
            for rows in front.stream(sound.rate, stage).run(sound.blocks):
                for index in np.flatnonzero(
                    (spans[:, 0] >= done) & (spans[:, 1] <= done + len(rows))
                ):
                    mean = rows[slice(*spans[index] - done)].mean(axis=0)
                    means.append(
                        (sound.intervals[int(index)].label, mean.reshape(encoder.depth, -1))
                    )
                if (done := done + len(rows)) > _STEPS / min(len(sounds), 6):
                    break
        return done, means

    layers: tuple[int, ...] = (settings.layer or 0,)
    if settings.layer is None:
        order = np.random.default_rng(settings.seed).permutation(len(sounds))[:_RECORDINGS]
        steps = 0
        found: list[tuple[str, Frames]] = []
        with threads(jobs) as mapper:
            for first in range(0, len(order), 4):
                for count, means in mapper(
                    probe, [sounds[index] for index in order[first : first + 4]]
                ):
                    steps, found = steps + count, found + means
                    progress("Choosing the layer", count / _STEPS)
                if steps >= _STEPS:
                    break
            layer = (encoder.depth + 1) // 2
            if len(found) >= _LEAST_INTERVALS:
                _, phones = np.unique([label for label, _ in found], return_inverse=True)
                layer = _best_layer(np.array([mean for _, mean in found]), phones)
        layers = _around(layer, encoder.depth)
    encoder.truncate(max(layers))
    return EncoderFrontEnd(
        **vars(front),
        identity=identity,
        layers=layers,
        columns=encoder.width * len(layers),
        device=settings.device,
        loaded=[encoder],
        encoded={key: side_by_side(outputs, layers) for key, outputs in encoded.items()},
    )


def _around(layer: int, depth: int) -> tuple[int, ...]:
    """A lower layer knows the sound better, and a higher one the phone."""
    return tuple(sorted({max(layer - 1, 1), min(layer + 1, depth)}))


def _best_layer(means: Frames, phones: Ints) -> int:
    """By a linear discriminant's accuracy on each quarter of the intervals, held out in turn."""
    quarters = np.arange(len(phones)) * 4 // len(phones)
    right = np.zeros(means.shape[1])
    for layer in range(means.shape[1]):
        for held in (quarters == quarter for quarter in range(4)):
            discriminant = Discriminant.fit(means[~held, layer], phones[~held])
            right[layer] += (discriminant.classify(means[held, layer]) == phones[held]).sum()
    # Neighbouring layers are much alike, so they steady each other's scores.
    accuracies = np.convolve(np.pad(right, 1, "edge"), [1, 2, 1], "valid") / (4 * len(phones))
    # Of layers that classify alike, the deeper ones segment better.
    return 1 + int(np.flatnonzero(accuracies >= accuracies.max() - _ALIKE)[-1])
