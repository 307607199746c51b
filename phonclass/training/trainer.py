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
from phonclass.training.dataset import Dataset, Piece
from phonclass.training.first_alignment import with_first_alignment
from phonclass.training.fitting import Fitted, Fitter, fit, hmm_settings, steps_of
from phonclass.training.held_out import Example, Fold
from phonclass.training.preparation import Prepared, prepare
from phonclass.training.tuning import calibrate, relative_sharpness
from phonclass.training.updating import Update

_FOLDS, _FOLDS_OF_UPDATE = 5, 2
#: Folds are held out in turn until so many intervals have been; and no fold need be larger.
_ENOUGH_HELD_OUT, _LARGEST_FOLD = 1200, 4500
#: A network trained for this share of the time is almost as accurate, only less sharp.
_FOLD_EFFORT = 0.2


def train(
    corpus: Paths,
    *,
    start: Model | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Model:
    """Learn the phones of recordings that are segmented, or only transcribed.

    Args:
        corpus: A file or a folder, or several.
        start: A model to go on from, without its corpus. It keeps its settings.
        skip_bad: Go on without files that cannot be read, in place of refusing the corpus.
        jobs: How many cores to use; all unless given. The model is the same.
        progress: Called with the name of a stage, and each share of it that gets done.
        options: Any field of `Settings`, such as `quantizer="waveform"` or `states=5`, and any
            of `io.CorpusOptions`, such as `tier="phones"` or `dictionary="english.dict"`.
    """
    labelled, settings = open_corpus(corpus, skip_bad, progress, options, True)
    return train_corpus(labelled, settings, jobs, progress, start)


def train_corpus(
    corpus: Corpus,
    settings: Settings,
    jobs: int | None,
    progress: Progress,
    start: Model | None = None,
) -> Model:
    if not isinstance(start, Model | None):
        raise PhonclassError(f"start must be a model from phonclass.load, not {start!r:.60}.")
    update = Update(start, settings) if start else None
    corpus = with_first_alignment(corpus, jobs, progress)
    corpus = replace(corpus, options=corpus.options.for_phones())
    if update:
        prepared = update.prepare(corpus, jobs, progress)
    else:
        prepared = prepare(corpus, settings, jobs, progress)
    return train_prepared(prepared, jobs, progress, update, len(corpus.transcribed))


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


def train_prepared(
    prepared: Prepared,
    jobs: int | None,
    progress: Progress,
    update: Update | None = None,
    transcribed: int = 0,
) -> Model:
    dataset = prepared.dataset
    total = sum(len(piece.intervals) for piece in dataset.pieces)
    count = max(_FOLDS_OF_UPDATE if update else _FOLDS, total // _LARGEST_FOLD)
    unit, parts = dataset.folds(count, prepared.settings.seed)
    # A part says nothing if the rest has none of its phones.
    parts = [part for part in parts if _phones(part) & _phones(dataset.without(part))]
    sizes = [sum(len(piece.intervals) for piece in part) for part in parts]
    parts = parts[: bisect_left(list(accumulate(sizes)), _ENOUGH_HELD_OUT) + 1]
    efforts = [1.0, *[_FOLD_EFFORT] * len(parts)]
    (whole, _), *others = fit_folds(
        prepared, [[], *parts], efforts, jobs, progress, update.fit if update else fit
    )
    folds = [fold for _, fold in others]
    calibration = whole.decoder.calibration
    if folds:
        progress("Calibrating", 0)
        with threads(jobs):
            calibration = calibrate(folds, calibration)
        progress("Calibrating", 1)
    record = _record(prepared, whole, folds, calibration, unit if folds else "")
    aligner, record = None, record._replace(transcribed=transcribed)
    with threads(jobs):
        if update:
            aligner, record = update.aligner(dataset, whole.decoder), update.record(record)
        elif prepared.kind.learned:
            held_out = list(zip(folds, parts, strict=True))
            aligner = fit_aligner(dataset, whole.decoder, held_out, calibration)
    if folds:
        learned = sum(each.tokens for each in record.phones)
        ratio = learned / (learned - fmean(sizes[: len(parts)]))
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
    fitter: Fitter = fit,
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
        fitted = fitter(prepared, rest, effort, report)
        return fitted, held_out_fold(dataset, fitted, part)

    with threads(jobs) as mapper:
        return list(mapper(hold_out, zip(parts, efforts, strict=True)))


def held_out_fold(dataset: Dataset, fitted: Fitted, part: Sequence[Piece]) -> Fold:
    def examples(pieces: Sequence[Piece]) -> list[Example]:
        scored = map(Piece.to_score, pieces)
        return [Example(steps_of(dataset, x, fitted.quantizer), x.intervals) for x in scored]

    copies = [copy for piece in part for copy in piece.copies[:1]]
    return Fold(fitted.decoder, examples(part), examples(copies))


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
        len(paths) or len({piece.recording for piece in prepared.dataset.pieces}),
        steps.total() * whole.quantizer.grid.step,
        phones,
        unit,
        sorted(map(fingerprint, paths)),
    )
