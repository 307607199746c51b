"""What models that never saw an interval make of its label and of its boundaries."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonclass.evaluation.cross_validation import HeldOut, held_out_pieces
from phonclass.hmm.boundaries import expected_edges
from phonclass.hmm.paths import Path
from phonclass.hmm.spans import softmax
from phonclass.model.aligner import Aligner, HeardCepstra
from phonclass.runtime.threads import Progress, threads
from phonclass.text.inventory import Inventory
from phonclass.timing import BACKGROUND, Floats, Interval, Ints, true_runs
from phonclass.training.aligner_fitting import fit_gaussians, hear_piece, phone_set_of
from phonclass.training.dataset import Unit
from phonclass.training.preparation import Prepared

#: A short training finds the same slips, and has less time to learn them by heart.
_EFFORT = 0.15
#: How many steps the bank may move a boundary.
_RADIUS = 9
#: The Gaussians' weight in a label's score, beside the bank's, at so many labels in the corpus.
_GAUSSIANS_WEIGHT = (300, 5000), (0.45, 0.2)


class Opinions(NamedTuple):
    """Of the labelled intervals of one piece."""

    recording: int
    intervals: Sequence[Interval]
    posteriors: Floats  #: (intervals, phones)
    #: (intervals, 2, judges) how many seconds later the start and the end should be.
    shifts: Floats
    #: (intervals,) whether its label could be judged, by its own phone or by a similar one.
    judged: NDArray[np.bool_]


def gather_opinions(
    prepared: Prepared, folds: int, jobs: int | None, progress: Progress
) -> tuple[Counter[str], list[Opinions]]:
    """The count of each phone, in the order of the columns, and the opinions."""
    dataset = prepared.dataset
    # Not by speaker: a model that knows the voice is the better judge of its labels.
    unit: Unit = "file" if len(prepared.recordings) >= 2 * folds else "stretch"
    pieces = held_out_pieces(prepared, folds, unit, jobs, progress, _EFFORT, intervals_only=True)
    labels = [each.label for piece in dataset.pieces for each in piece.intervals]
    counts = Counter(sorted(label for label in labels if label != BACKGROUND))
    every = [*counts, *[BACKGROUND] * (BACKGROUND in labels)]
    phone_set = phone_set_of(dataset, every, dataset.pause) if prepared.kind.learned else None

    def gaussians(fold: int) -> Aligner | None:
        rest = dataset.without([each.piece for each in pieces if each.fold == fold])
        return fit_gaussians(dataset, phone_set, rest) if phone_set else None

    def opinions(own: HeldOut) -> Opinions:
        aligner = aligners[own.fold]
        heard = hear_piece(dataset, aligner, own.piece, own.steps) if aligner else None
        stand_ins = stand_ins_of[own.fold]
        progress("Judging", 1 / len(pieces))
        return Opinions(
            own.piece.recording,
            own.intervals,
            _posteriors(own, heard, counts, stand_ins),
            _shifts(own, heard, every, stand_ins)
            if heard
            else np.zeros((len(own.intervals), 2, 2)),
            np.array([each.label in stand_ins for each in own.intervals]),
        )

    banks = {each.fold: each.decoder.bank.phones for each in pieces}
    stand_ins_of = {fold: _stand_ins(every, phones) for fold, phones in banks.items()}
    with threads(jobs) as mapper:
        aligners = dict(zip(banks, mapper(gaussians, banks), strict=True))
        return counts, list(mapper(opinions, pieces))


def _stand_ins(phones: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """A phone that a fold never saw is judged as its nearest, if its symbol tells which that is."""
    nearest = Inventory(known).matches([x for x in phones if x and x not in known])
    return {x: match.phone for x, match in nearest.items()} | {x: x for x in known}


def _posteriors(
    own: HeldOut, heard: HeardCepstra | None, counts: Counter[str], stand_ins: dict[str, str]
) -> Floats:
    answers, bank = own.decoder.classify(own.steps, own.intervals), own.decoder.bank
    shares = bank.priors[bank.indices(answers.phones)] if own.decoder.calibration.weighted else 1
    likelihoods = np.log(np.pad(answers.posteriors / shares, ((0, 0), (0, 1))) + 1e-12)
    columns = {phone: column for column, phone in enumerate(answers.phones)}
    scores = likelihoods[:, [columns.get(stand_ins.get(x, BACKGROUND), -1) for x in counts]]
    if heard is not None:
        sizes, weights = _GAUSSIANS_WEIGHT
        weight = np.interp(np.log(counts.total()), np.log(sizes), weights)
        theirs = heard.interval_scores(own.intervals)[:, : len(counts)]
        scores = (1 - weight) * scores + weight * theirs
    return softmax(scores + np.log([*counts.values()]))


def _shifts(
    own: HeldOut, heard: HeardCepstra, phones: Sequence[str], stand_ins: dict[str, str]
) -> Floats:
    """By the Gaussians and by the bank."""
    decoder, steps, intervals = own.decoder, own.steps, own.piece.to_score().intervals
    times = np.array([each[:2] for each in intervals])
    spans = steps.grid.spans(intervals, len(steps.symbols))
    numbers = {phone: number for number, phone in enumerate(decoder.bank.phones)}
    in_bank = np.array([numbers.get(stand_ins.get(x.label, "?"), -1) for x in intervals], np.int64)
    in_gaussians = np.array([phones.index(each.label) for each in intervals])
    shifts = np.zeros((len(intervals), 2, 2))
    for first, end in true_runs(_linked(spans, in_bank)):
        run = slice(first, end + 1)
        by_bank = Path(in_bank[run], spans[run])
        weights = decoder.calibration.boundary
        edges = [
            heard.edges(Path(in_gaussians[run], spans[run])),
            expected_edges(decoder.bank, decoder.tables, steps.symbols, by_bank, *weights, _RADIUS),
        ]
        found = steps.grid.edge(np.column_stack(edges)[1:-1]) - times[first:end, 1:]
        shifts[first:end, 1] = shifts[first + 1 : end + 1, 0] = found
    return shifts[[each.label != BACKGROUND for each in intervals]]


def _linked(spans: Ints, phones: Ints) -> NDArray[np.bool_]:
    """Whether each interval shares a boundary with the next, and both can be judged."""
    linked: NDArray[np.bool_] = spans[:-1, 1] == spans[1:, 0]
    return linked & (phones[:-1] >= 0) & (phones[1:] >= 0)
