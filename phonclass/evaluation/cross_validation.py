"""Every piece of a dataset beside a calibrated decoder that never saw it."""

from dataclasses import replace
from typing import NamedTuple, get_args

from phonclass.errors import PhonclassError, check_choice, warn
from phonclass.model.decoder import Decoder
from phonclass.runtime.threads import Progress, threads
from phonclass.timing import BACKGROUND, Interval, Steps
from phonclass.training.dataset import Unit
from phonclass.training.preparation import Prepared
from phonclass.training.trainer import fit_folds
from phonclass.training.tuning import calibrate


class HeldOut(NamedTuple):
    decoder: Decoder
    steps: Steps
    intervals: list[Interval]  #: without the background's
    take: int


def held_out_pieces(
    prepared: Prepared,
    count: int,
    by: Unit | None,
    jobs: int | None,
    progress: Progress,
    effort: float = 1.0,
    intervals_only: bool = False,
) -> list[HeldOut]:
    """Each fold's few weights are chosen on the other folds' answers, not on its own."""
    if by is not None:
        check_choice("way to split", by, get_args(Unit))
    if count < 2:
        raise PhonclassError(f"Cross-validation needs at least 2 folds, not {count}.")
    unit, parts = prepared.dataset.folds(count, prepared.settings.seed, by)
    if len(parts) < 2:
        raise PhonclassError(f"The corpus is one {unit}, so nothing can be held out by {unit}.")
    if len(parts) < count:
        warn(f"The corpus splits by {unit} into {len(parts)} folds only, not {count}.")
    efforts = [effort] * len(parts)
    folds = [fold for _, fold in fit_folds(prepared, parts, efforts, jobs, progress)]

    def calibrated(number: int) -> Decoder:
        decoder, others = folds[number].decoder, folds[:number] + folds[number + 1 :]
        return replace(decoder, calibration=calibrate(others, decoder.calibration, intervals_only))

    pieces = []
    with threads(jobs) as mapper:
        decoders = mapper(calibrated, range(len(folds)))
        for decoder, fold, part in zip(decoders, folds, parts, strict=True):
            for (steps, intervals), piece in zip(fold.pieces, part, strict=True):
                if spoken := [each for each in intervals if each.label != BACKGROUND]:
                    pieces.append(HeldOut(decoder, steps, spoken, piece.take))
            progress("Calibrating", 1 / len(folds))
    return pieces
