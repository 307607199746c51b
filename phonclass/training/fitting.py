"""Fit a quantizer and a bank to some pieces of a dataset, and run others through them."""

from collections.abc import Callable, Sequence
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
from phonclass.quantizers.base import LabelledFrames, Quantizer
from phonclass.timing import Floats, Ints, Steps
from phonclass.training.dataset import Dataset, Piece
from phonclass.training.preparation import Prepared

#: The network's own idea of each state's emissions counts as this many times the phone's steps.
#: Counts alone are too sparse, and come from the very frames that the network has learned.
_TRUST_IN_NETWORK = 20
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


def fit(
    prepared: Prepared, pieces: Sequence[Piece], effort: float, on_progress: Callable[[float], None]
) -> Fitted:
    """`on_progress` gets shares of the work as they are done."""
    settings, kind, front, dataset, _ = prepared
    phones = sorted({each.label for piece in pieces for each in piece.intervals})
    pause = dataset.pause if dataset.pause in phones else None
    data, bank_share = _labelled(dataset, pieces, phones, pause), 0.05 if kind.learned else 1.0
    quantizer, emissions = kind.fit(
        front, data, settings, effort, lambda done: on_progress((1 - bank_share) * done)
    )

    sequences: dict[str, list[Ints]] = {phone: [] for phone in phones}
    neighbours: list[tuple[str, str]] = []
    for piece in pieces:
        symbols = quantizer.symbols(dataset.frames.rows[piece.rows])
        labels = [each.label for each in piece.intervals]
        for label, (start, end) in zip(labels, piece.spans.tolist(), strict=True):
            sequences[label].append(symbols[start:end])
        neighbours += compress(pairwise(labels), touching(piece.intervals)[1:])
        on_progress(0)
    states = {phone: settings.states_of(phone, kind.default_states) for phone in phones}
    smoothing = None
    if emissions is not None:
        by_part = emissions.reshape(len(phones), PARTS, -1)
        smoothing = {
            phone: _TRUST_IN_NETWORK
            * (sum(map(len, sequences[phone])) + 10)
            * _parts_of_states(states[phone])
            @ parts
            for phone, parts in zip(phones, by_part, strict=True)
        }
    bank, convergence = fit_bank(
        sequences,
        states,
        quantizer.n_symbols,
        hmm_settings(prepared),
        neighbours=neighbours,
        emission_smoothing=smoothing,
        on_phone=lambda: on_progress(bank_share / len(phones)),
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


def _labelled(
    dataset: Dataset, pieces: Sequence[Piece], phones: list[str], pause: str | None
) -> LabelledFrames:
    numbers = {phone: number for number, phone in enumerate(phones)}
    limits = [(piece.rows.start, piece.rows.stop) for piece in pieces]
    return LabelledFrames(
        dataset.frames.rows,
        np.concatenate([piece.spans + piece.rows.start for piece in pieces]),
        np.repeat(limits, [len(piece.spans) for piece in pieces], axis=0),
        np.array([numbers[each.label] for piece in pieces for each in piece.intervals]),
        None if pause is None else numbers[pause],
    )


def _parts_of_states(states: int) -> Floats:
    """(states, parts) how much of the onset, the middle and the end each state stands for."""
    if states >= PARTS:
        return np.eye(PARTS)[[0, *[1] * (states - 2), 2]]
    return np.array([[0.25, 0.5, 0.25]] if states == 1 else [[0.5, 0.5, 0], [0, 0.5, 0.5]])
