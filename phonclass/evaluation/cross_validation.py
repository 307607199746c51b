"""Cross-validation: every piece of a corpus is judged by a decoder that never saw it."""

from dataclasses import replace
from typing import Any, NamedTuple, get_args

from phonclass.errors import PhonclassError, check_choice, warn
from phonclass.evaluation.scores import Evaluation, RecordingScores, is_whole, judge, summary
from phonclass.io.corpus.loading import Paths
from phonclass.model.decoder import Decoder
from phonclass.runtime.threads import Progress, no_progress, threads
from phonclass.timing import BACKGROUND, Interval, Steps
from phonclass.training.dataset import Piece, Unit
from phonclass.training.preparation import Prepared, prepare
from phonclass.training.trainer import fit_folds, open_corpus
from phonclass.training.tuning import calibrate


class HeldOut(NamedTuple):
    decoder: Decoder
    steps: Steps
    intervals: list[Interval]  #: without the background's
    piece: Piece
    fold: int


def cross_validate(
    corpus: Paths,
    folds: int = 5,
    *,
    by: Unit | None = None,
    context: bool = True,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Evaluation:
    """Score every interval with a model that never saw it. `options` are those of `train`.

    Args:
        by: Keep each "speaker" folder or each "file" in one fold, or cut files into "stretch"es.
            Unless given, the first of these of which there are enough.
    """
    labelled, settings = open_corpus(corpus, skip_bad, progress, options)
    prepared = prepare(labelled, settings, jobs, progress)
    whole, pieces = is_whole(labelled), held_out_pieces(prepared, folds, by, jobs, progress)

    def score(piece: HeldOut) -> RecordingScores:
        return judge(piece.decoder, piece.steps, piece.intervals, context, whole)

    with threads(jobs) as mapper:
        return summary(list(mapper(score, pieces)))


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
        for number, (decoder, fold, part) in enumerate(zip(decoders, folds, parts, strict=True)):
            for (steps, intervals), piece in zip(fold.pieces, part, strict=True):
                if spoken := [each for each in intervals if each.label != BACKGROUND]:
                    pieces.append(HeldOut(decoder, steps, spoken, piece, number))
            progress("Calibrating", 1 / len(folds))
    return pieces
