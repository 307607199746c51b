"""Fit a quantizer and a bank to some pieces of a dataset, and run others through them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from phonclass.hmm.hmmlearn_bridge import Convergence
from phonclass.hmm.segmenting import SegmentWeights
from phonclass.hmm.training import HMMSettings, fit_bank
from phonclass.model.calibration import Calibration, touching
from phonclass.model.decoder import Decoder
from phonclass.quantizers.augmentation import PARTS
from phonclass.quantizers.base import CLEAN, NOT_SPEECH, SPOILED, LabelledFrames, Quantizer
from phonclass.timing import BACKGROUND, Floats, Ints, Steps
from phonclass.training.dataset import Dataset, Piece
from phonclass.training.preparation import Prepared

#: The network's own idea of each state's emissions counts as this many times the phone's steps.
#: Counts alone are too sparse, and come from the very frames that the network has learned.
_TRUST_IN_NETWORK = 20
#: Where a corpus has no pause, up to a tenth as many stretches of other sound stand in, so long.
_PAUSE_STEPS = 50
_LEARNED_CALIBRATION = Calibration(weighted=True, segment=SegmentWeights(2.5, 1.5, 2.5, 0.4))


class Fitted(NamedTuple):
    quantizer: Quantizer
    decoder: Decoder  #: with the default calibration
    convergence: dict[str, Convergence]


def hmm_settings(prepared: Prepared) -> HMMSettings:
    settings = prepared.settings
    topology = settings.topology or ("left-to-right" if prepared.kind.learned else "ergodic")
    same = ("method", "smoothing", "iterations", "restarts", "engine", "seed")
    return HMMSettings(topology, **{name: getattr(settings, name) for name in same})


#: Takes the pieces, the share of the usual effort, and what gets shares of the work as done.
Fitter = Callable[[Prepared, Sequence[Piece], float, Callable[[float], None]], Fitted]


def fit(
    prepared: Prepared, pieces: Sequence[Piece], effort: float, on_progress: Callable[[float], None]
) -> Fitted:
    settings, kind, front, dataset, _ = prepared
    labelled = {each.label for piece in pieces for each in piece.intervals}
    pause = dataset.pause if dataset.pause in labelled else None
    if pause is None and dataset.not_speech:
        pause = BACKGROUND
    phones = sorted(labelled if pause is None else labelled | {pause})
    data, bank_share = labelled_frames(dataset, pieces, phones, pause), 0.05 if kind.learned else 1
    quantizer, emissions = kind.fit(
        front, data, settings, effort, lambda done: on_progress((1 - bank_share) * done)
    )
    parts = None if emissions is None else by_phone(phones, emissions)
    return fit_decoder(
        prepared, pieces, quantizer, parts, pause, lambda done: on_progress(bank_share * done)
    )


def by_phone(phones: Sequence[str], emissions: Floats) -> dict[str, Floats]:
    """Each phone's (parts, symbols)."""
    return dict(zip(phones, emissions.reshape(len(phones), PARTS, -1), strict=True))


def fit_decoder(
    prepared: Prepared,
    pieces: Sequence[Piece],
    quantizer: Quantizer,
    emissions: Mapping[str, Floats] | None,
    pause: str | None,
    on_progress: Callable[[float], None],
) -> Fitted:
    """For the phones of the pieces, and the pause."""
    settings, kind, _, dataset, _ = prepared
    labelled = {each.label for piece in pieces for each in piece.intervals}
    phones = sorted(labelled if pause is None else labelled | {pause})
    sequences: dict[str, list[Ints]] = {phone: [] for phone in phones}
    neighbours: list[tuple[str, str]] = []
    for piece in pieces:
        symbols = quantizer.symbols(dataset.frames.rows[piece.rows])
        labels = [each.label for each in piece.intervals]
        for label, (start, end) in zip(labels, piece.spans.tolist(), strict=True):
            sequences[label].append(symbols[start:end])
        neighbours += compress(pairwise(labels), touching(piece.intervals)[1:])
        on_progress(0)
    if pause is not None and pause not in labelled:
        tokens = sum(map(len, sequences.values()))
        some = dataset.not_speech[:: -(-10 * len(dataset.not_speech) // tokens)]
        sequences[pause] = [
            quantizer.symbols(dataset.frames.rows[rows])[:_PAUSE_STEPS] for rows in some
        ]
    states = {phone: settings.states_of(phone, kind.default_states) for phone in phones}
    smoothing = None
    if emissions is not None:
        smoothing = {
            phone: _TRUST_IN_NETWORK
            * (sum(map(len, sequences[phone])) + 10)
            * parts_of_states(states[phone])
            @ emissions[phone]
            for phone in phones
        }
    bank, convergence = fit_bank(
        sequences,
        states,
        quantizer.n_symbols,
        hmm_settings(prepared),
        neighbours=neighbours,
        emission_smoothing=smoothing,
        on_phone=lambda: on_progress(1 / len(phones)),
    )
    if emissions is not None:  # Most of the model file, and no better than the network's floats.
        hmms = (x._replace(emission=x.emission.astype(np.float32).astype(float)) for x in bank.hmms)
        bank = replace(bank, hmms=tuple(hmms))
    calibration = _LEARNED_CALIBRATION if kind.learned else Calibration()
    return Fitted(quantizer, Decoder(bank, calibration, pause), convergence)


def steps_of(dataset: Dataset, piece: Piece, quantizer: Quantizer) -> Steps:
    """The symbols of the stretch that a piece's intervals cover, without its margins."""
    symbols = quantizer.symbols(dataset.frames.rows[piece.rows])
    whole = Steps(symbols, piece.grid, piece.grid.edge(len(symbols)))
    return whole.part(int(piece.spans.min()), int(piece.spans.max()))


def labelled_frames(
    dataset: Dataset, pieces: Sequence[Piece], phones: list[str], pause: str | None
) -> LabelledFrames:
    numbers = {phone: number for number, phone in enumerate(phones)}
    copies = [copy for piece in pieces for copy in piece.copies]
    spans, limits, labels, sources = [], [], [], []
    for source, own in ((CLEAN, pieces), (SPOILED, copies)):
        for rows, _, intervals, steps, *_ in own:
            spans.append(steps + rows.start)
            limits += [(rows.start, rows.stop)] * len(intervals)
            labels += [numbers[each.label] for each in intervals]
            sources += [source] * len(intervals)
    for rows in dataset.not_speech:
        spans.append(np.array([[rows.start, rows.stop]]))
        limits.append((rows.start, rows.stop))
        labels.append(numbers[str(pause)])
        sources.append(NOT_SPEECH)
    columns = np.concatenate(spans), np.array(limits), np.array(labels), np.array(sources)
    return LabelledFrames(dataset.frames.rows, *columns, None if pause is None else numbers[pause])


def parts_of_states(states: int) -> Floats:
    """(states, parts) how much of the onset, the middle and the end each state stands for."""
    if states >= PARTS:
        return np.eye(PARTS)[[0, *[1] * (states - 2), 2]]
    return np.array([[0.25, 0.5, 0.25]] if states == 1 else [[0.5, 0.5, 0], [0, 0.5, 0.5]])
