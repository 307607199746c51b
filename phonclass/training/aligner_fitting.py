"""Give a trained model Gaussians, as far as they place boundaries better than its bank."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.model.aligner import Aligner, HeardCepstra
from phonclass.model.calibration import Calibration
from phonclass.model.decoder import Decoder
from phonclass.model.listening import Stretch
from phonclass.model.placement import force_phones
from phonclass.quantizers.cepstra import Cepstra
from phonclass.runtime.threads import no_progress, parallel_map
from phonclass.timing import BACKGROUND, Floats, Steps
from phonclass.training.adaptation import Speech, adapt
from phonclass.training.dataset import Dataset, Piece
from phonclass.training.held_out import Fold
from phonclass.training.pauses import are_strings
from phonclass.training.phone_set import PhoneSet

#: So many steps are enough to learn from, and so many boundaries to compare on.
_MOST_STEPS, _MOST_BOUNDARIES = 60_000, 3000
#: On more steps than this, so few Gaussians do no better for having seen what they are tested on.
_FEW_STEPS = 10_000
#: In steps. Gross errors count no more than this.
_LARGEST_ERROR = 4
#: The ways to align: the Gaussians' weight in a boundary, and whether they find the words.
_WAYS = [(1.0, True), (1.0, False), (0.5, False), (0.0, False)]
#: With so many held-out boundaries, a bank has had data enough to tell mismatches better.
_ENOUGH_FOR_A_BANK = 1000
#: Another way must gain this many standard errors, on at least so many boundaries.
_CLEARLY, _FEWEST_BOUNDARIES = 1.5, 20


def fit_aligner(
    dataset: Dataset,
    decoder: Decoder,
    held_out: Sequence[tuple[Fold, Sequence[Piece]]],
    calibration: Calibration,
) -> Aligner | None:
    """None where the labels are not strings of phones, or the bank does better alone."""
    if (phone_set := phone_set_of(dataset, decoder.bank.phones, decoder.pause)) is None:
        return None
    steps = sum(piece.rows.stop - piece.rows.start for piece in dataset.pieces)
    fitted = partial(fit_gaussians, dataset, phone_set)
    aligner, cases = fitted(dataset.pieces), []
    for fold, part in held_out:
        judged = fitted(dataset.without(part)) if steps < _FEW_STEPS else aligner
        bank = replace(fold.decoder, calibration=calibration)
        cases += [
            (judged, bank, x.steps, piece.to_score())
            for x, piece in zip(fold.pieces, part, strict=True)
        ]
    cases = cases[:: 1 + sum(len(piece.intervals) for *_, piece in cases) // _MOST_BOUNDARIES]
    errors = parallel_map(lambda case: _errors(dataset, *case), cases)
    weight, searches = _best_way(np.concatenate([np.zeros((0, len(_WAYS))), *errors]))
    return replace(aligner, speakers={}, weight=weight, searches=searches) if weight else None


def phone_set_of(dataset: Dataset, phones: Sequence[str], pause: str | None) -> PhoneSet | None:
    """None where the labels are not strings of phones."""
    spoken = [[x for x in piece.intervals if x.label != BACKGROUND] for piece in dataset.pieces]
    strings = ([each.label for each in own] for own in spoken)
    return PhoneSet.of(strings, phones, pause, rivals=False) if are_strings(spoken) else None


def fit_gaussians(dataset: Dataset, phone_set: PhoneSet, pieces: Sequence[Piece]) -> Aligner:
    steps = sum(piece.rows.stop - piece.rows.start for piece in pieces)
    speech = [
        Speech(_stretch(dataset, x), x.speaker, x.recording, intervals=x.intervals)
        for x in pieces[:: 1 + steps // _MOST_STEPS]
    ]
    return replace(adapt(phone_set, speech, no_progress), sounds=None)


def hear_piece(dataset: Dataset, aligner: Aligner, piece: Piece, steps: Steps) -> HeardCepstra:
    """The part of it that `steps` cover."""
    cepstra, grid, duration = _stretch(dataset, piece)
    first = round((steps.grid.first - grid.first) / grid.step)
    voice = aligner.speakers.get(piece.speaker, aligner.voice).adapted([cepstra])
    whole = HeardCepstra(aligner, cepstra, voice, grid, duration)
    return whole.part(first, first + len(steps.symbols))


def _stretch(dataset: Dataset, piece: Piece) -> Stretch:
    frames = dataset.frames.rows[piece.rows]
    return Stretch(Cepstra.of(frames), piece.grid, piece.grid.edge(len(frames)))


def _errors(
    dataset: Dataset, aligner: Aligner, decoder: Decoder, steps: Steps, piece: Piece
) -> Floats:
    """(boundaries, ways) how many steps late the phones start, and the last one ends."""
    spoken = [each for each in piece.intervals if each.label != BACKGROUND]
    labels = [each.label for each in spoken]
    with suppress(PhonclassError, IndexError):  # Its fold lacks a phone, or it has none.
        path, places = decoder.force(steps, labels)
        heard = hear_piece(dataset, replace(aligner, speakers={}), piece, steps)
        own_path, own_places = force_phones(heard, np.array([*map(aligner.phones.index, labels)]))
        alone = heard.edges(own_path)[np.append(own_places, own_places[-1] + 1)]
        numbers = np.array([*map(aligner.phones.index, decoder.bank.phones)])
        renumbered = path._replace(units=np.where(path.units < 0, path.units, numbers[path.units]))
        at = np.append(places, places[-1] + 1)
        refined, banks = heard.edges(renumbered)[at], decoder.edges(steps, path)[at]
        found = [alone if own else weight * refined + (1 - weight) * banks for weight, own in _WAYS]
        times = np.array([*(each.start for each in spoken), spoken[-1].end])
        return np.array(found - (times - steps.grid.edge(0)) / steps.grid.step).T
    return np.zeros((0, len(_WAYS)))


def _best_way(errors: Floats) -> tuple[float, bool]:
    losses, best = np.minimum(abs(errors), _LARGEST_ERROR).T, int(len(errors) >= _ENOUGH_FOR_A_BANK)
    for way in range(best + 1, len(_WAYS)) if len(errors) >= _FEWEST_BOUNDARIES else ():
        gains = losses[best] - losses[way]
        if gains.mean() > _CLEARLY * gains.std() / np.sqrt(len(gains)):
            best = way
    return _WAYS[best]
