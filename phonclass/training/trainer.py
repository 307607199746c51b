"""Train a model: fit it on everything, and calibrate it with models fitted on less."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import accumulate
from statistics import fmean
from typing import Any

from phonclass.errors import PhonclassError, warn
from phonclass.io.corpus.loading import Corpus, Paths, read_corpus, split_options
from phonclass.model.calibration import Calibration
from phonclass.model.inputs import fingerprint
from phonclass.model.model import Model
from phonclass.model.record import PhoneRecord, TrainingRecord
from phonclass.runtime.threads import Progress, checkpoint, no_progress, threads
from phonclass.settings import Settings
from phonclass.timing import BACKGROUND, FEW_TOKENS
from phonclass.training.aligner_fitting import fit_aligner
from phonclass.training.dataset import Piece
from phonclass.training.first_alignment import with_first_alignment
from phonclass.training.fitting import Fitted, fit, hmm_settings, steps_of
from phonclass.training.preparation import Prepared, prepare
from phonclass.training.tuning import Example, Fold, calibrate, relative_sharpness

_FOLDS = 5
#: Folds are held out in turn until so many intervals have been; and no fold need be larger.
_ENOUGH_HELD_OUT, _LARGEST_FOLD = 3000, 4500
#: A network trained for this share of the time is almost as accurate, only less sharp.
_FOLD_EFFORT = 0.3


def train(
    corpus: Paths,
    *,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Model:
    """Learn the phones of recordings that are segmented, or only transcribed.

    Args:
        corpus: A file or a folder, or several.
        skip_bad: Go on without files that cannot be read, in place of refusing the corpus.
        jobs: How many cores to use; all unless given. The model is the same.
        progress: Called with the name of a stage, and each share of it that gets done.
        options: Any field of `Settings`, such as `quantizer="waveform"` or `states=5`, and any
            of `io.CorpusOptions`, such as `tier="phones"` or `dictionary="english.dict"`.
    """
    return train_corpus(*open_corpus(corpus, skip_bad, progress, options, True), jobs, progress)


def train_corpus(corpus: Corpus, settings: Settings, jobs: int | None, progress: Progress) -> Model:
    corpus = with_first_alignment(corpus, jobs, progress)
    corpus = replace(corpus, options=corpus.options.for_phones())
    model = train_prepared(prepare(corpus, settings, jobs, progress), jobs, progress)
    return replace(model, record=model.record._replace(transcribed=len(corpus.transcribed)))


def open_corpus(
    paths: Paths,
    skip_bad: bool,
    progress: Progress,
    options: dict[str, Any],
    transcripts: bool = False,
) -> tuple[Corpus, Settings]:
    reading, others = split_options(options)
    settings = Settings(**others)
    return read_corpus(paths, reading, skip_bad, progress, transcripts), settings


def train_prepared(prepared: Prepared, jobs: int | None, progress: Progress) -> Model:
    dataset = prepared.dataset
    total = sum(len(piece.intervals) for piece in dataset.pieces)
    unit, parts = dataset.folds(max(_FOLDS, total // _LARGEST_FOLD), prepared.settings.seed)
    # A part says nothing if the rest has none of its phones.
    parts = [part for part in parts if _phones(part) & _phones(dataset.without(part))]
    sizes = [sum(len(piece.intervals) for piece in part) for part in parts]
    parts = parts[: bisect_left(list(accumulate(sizes)), _ENOUGH_HELD_OUT) + 1]
    efforts = [1.0, *[_FOLD_EFFORT] * len(parts)]
    (whole, _), *others = fit_folds(prepared, [[], *parts], efforts, jobs, progress)
    folds = [fold for _, fold in others]
    calibration = whole.decoder.calibration
    if folds:
        progress("Calibrating", 0)
        with threads(jobs):
            calibration = calibrate(folds, calibration)
        progress("Calibrating", 1)
    aligner = None
    if prepared.kind.learned:
        with threads(jobs):
            held_out = list(zip(folds, parts, strict=True))
            aligner = fit_aligner(dataset, whole.decoder, held_out, calibration)
    record = _record(prepared, whole, folds, calibration, unit if folds else "")
    if folds:
        ratio = total / (total - fmean(sizes[: len(parts)]))
        calibration = calibration.for_more_data(min(ratio, 2))
    if folds and prepared.kind.learned:
        banks = [fold.decoder.bank for fold in folds]
        calibration = calibration.for_sharper_bank(relative_sharpness(whole.decoder.bank, banks))
    if record.scarce:
        names = ", ".join(f"{each.phone} ({each.tokens})" for each in record.scarce)
        warn(f"Too little data, under {FEW_TOKENS} intervals, to learn these phones well: {names}.")
    decoder = replace(whole.decoder, calibration=calibration)
    return Model(whole.quantizer, decoder, record, aligner)


def _phones(pieces: Sequence[Piece]) -> set[str]:
    return {each.label for piece in pieces for each in piece.intervals} - {BACKGROUND}


def fit_folds(
    prepared: Prepared,
    parts: Sequence[Sequence[Piece]],
    efforts: Sequence[float],
    jobs: int | None,
    progress: Progress,
) -> list[tuple[Fitted, Fold]]:
    """For each part, a model fitted on the rest, and the part's symbols by that model.

    An effort is the share of the usual time that a network is trained for.
    """
    dataset = prepared.dataset

    def hold_out(task: tuple[Sequence[Piece], float]) -> tuple[Fitted, Fold]:
        part, effort = task

        def report(share: float) -> None:
            checkpoint()
            progress("Training", share * effort / sum(efforts))

        if not _phones(rest := dataset.without(part)):
            raise PhonclassError("There is too little labelled data to hold any of it out.")
        fitted, scored = fit(prepared, rest, effort, report), map(Piece.to_score, part)
        pieces = [Example(steps_of(dataset, x, fitted.quantizer), x.intervals) for x in scored]
        return fitted, Fold(fitted.decoder, pieces)

    with threads(jobs) as mapper:
        return list(mapper(hold_out, zip(parts, efforts, strict=True)))


def _record(
    prepared: Prepared, whole: Fitted, folds: Sequence[Fold], calibration: Calibration, unit: str
) -> TrainingRecord:
    tokens, steps, held_out, right = (Counter[str]() for _ in range(4))
    for piece in prepared.dataset.pieces:
        for each, (start, end) in zip(piece.intervals, piece.spans.tolist(), strict=True):
            tokens[each.label] += 1
            steps[each.label] += end - start
    for fold in folds:
        decoder = replace(fold.decoder, calibration=calibration)
        for symbols, intervals in fold.pieces:
            spoken = [each for each in intervals if each.label != BACKGROUND]
            for answer in decoder.classify(symbols, spoken):
                held_out[answer.reference] += 1
                right[answer.reference] += answer.label == answer.reference
    phones = [
        PhoneRecord(
            phone,
            tokens[phone],
            steps[phone],
            *whole.convergence.get(phone, (0, False))[:2],
            held_out[phone],
            right[phone],
        )
        for phone in whole.decoder.bank.phones
    ]
    paths = {recording.path for recording, _ in prepared.recordings}
    return TrainingRecord(
        asdict(hmm_settings(prepared)),
        len(paths) or len(prepared.dataset.frames.recordings),
        steps.total() * whole.quantizer.grid.step,
        phones,
        unit,
        sorted(map(fingerprint, paths)),
    )
