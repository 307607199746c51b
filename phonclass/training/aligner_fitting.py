"""Give a trained model Gaussians, as far as they place boundaries better than its bank."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.model.aligner import Aligner, HeardCepstra
from phonclass.model.calibration import Calibration, touching
from phonclass.model.decoder import Decoder
from phonclass.model.listening import Stretch
from phonclass.quantizers.cepstra import Cepstra
from phonclass.runtime.threads import no_progress, parallel_map
from phonclass.timing import BACKGROUND, Floats, Steps
from phonclass.training.adaptation import Speech, adapt
from phonclass.training.dataset import Dataset, Piece
from phonclass.training.phone_set import PhoneSet
from phonclass.training.tuning import Fold

#: So many steps are enough to learn from, and so many boundaries to compare on.
_MOST_STEPS, _MOST_BOUNDARIES = 60_000, 3000
#: In steps. Gross errors count no more than this.
_LARGEST_ERROR = 4
#: Gaussians need far less data than a bank, so they are used alone unless it clearly helps. This
#: is the least number of boundaries to show that on, and of standard errors to show it by.
_FEWEST_BOUNDARIES, _CLEARLY = 300, 1.0


def fit_aligner(
    dataset: Dataset,
    decoder: Decoder,
    held_out: Sequence[tuple[Fold, Sequence[Piece]]],
    calibration: Calibration,
) -> Aligner | None:
    """None where the labels are not strings of phones, or the bank does better alone."""
    pieces, phones = dataset.pieces, decoder.bank.phones
    spoken = [[x for x in piece.intervals if x.label != BACKGROUND] for piece in pieces]
    if np.concatenate([touching(each) for each in spoken]).mean() < 0.3:
        return None
    strings = ([each.label for each in own] for own in spoken)
    phone_set = PhoneSet.of(strings, phones, decoder.pause, rivals=False)
    stride = 1 + sum(piece.rows.stop - piece.rows.start for piece in pieces) // _MOST_STEPS
    speech = [
        Speech(_stretch(dataset, x), x.speaker, x.recording, intervals=x.intervals)
        for x in pieces[::stride]
    ]
    aligner = replace(adapt(phone_set, speech, no_progress), speakers={}, sounds=None)
    cases = [
        (replace(fold.decoder, calibration=calibration), example.steps, piece.to_score())
        for fold, part in held_out
        for example, piece in zip(fold.pieces, part, strict=True)
    ]
    cases = cases[:: 1 + sum(len(piece.intervals) for *_, piece in cases) // _MOST_BOUNDARIES]
    errors = parallel_map(lambda case: _errors(dataset, aligner, *case), cases)
    weight = _best_weight(np.concatenate([np.zeros((0, 2)), *errors]))
    return replace(aligner, weight=weight) if weight else None


def _stretch(dataset: Dataset, piece: Piece) -> Stretch:
    frames = dataset.frames.rows[piece.rows]
    return Stretch(Cepstra.of(frames), piece.grid, piece.grid.edge(len(frames)))


def _errors(
    dataset: Dataset, aligner: Aligner, decoder: Decoder, steps: Steps, piece: Piece
) -> Floats:
    """(boundaries, 2) how many steps late the Gaussians and the bank are, on the bank's path."""
    spoken = [each for each in piece.intervals if each.label != BACKGROUND]
    with suppress(PhonclassError):  # Its fold lacks one of the phones.
        path, places = decoder.force(steps, [each.label for each in spoken])
        cepstra, grid, duration = _stretch(dataset, piece)
        first = round((steps.grid.first - grid.first) / grid.step)
        whole = HeardCepstra(aligner, cepstra, aligner.voice.adapted([cepstra]), grid, duration)
        numbers = np.array([aligner.phones.index(phone) for phone in decoder.bank.phones])
        renumbered = path._replace(units=np.where(path.units < 0, path.units, numbers[path.units]))
        own = whole.part(first, first + len(steps.symbols)).edges(renumbered)
        edges = np.column_stack([own, decoder.hear(steps).edges(path)])[places]
        truth = (np.array([each.start for each in spoken]) - steps.grid.edge(0)) / grid.step
        return np.array((edges - truth[:, None])[1:])
    return np.zeros((0, 2))


def _best_weight(errors: Floats) -> float:
    def losses(weight: float) -> Floats:
        return np.minimum(abs(errors @ [weight, 1 - weight]), _LARGEST_ERROR)

    best = 1.0
    for weight in (0.5, 0.0) if len(errors) >= _FEWEST_BOUNDARIES else ():
        gains = losses(best) - losses(weight)
        if gains.mean() > _CLEARLY * gains.std() / np.sqrt(len(gains)):
            best = weight
    return best
