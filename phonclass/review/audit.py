"""Rank a corpus's labels by how likely each is wrong."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from phonclass.io.corpus.loading import Corpus, Paths
from phonclass.io.corpus.result_files import format_result
from phonclass.io.labels.formats import has_tiers, to_tier
from phonclass.io.output.journal import Journal
from phonclass.runtime.threads import Progress, no_progress
from phonclass.settings import Settings
from phonclass.timing import Interval
from phonclass.training.dataset import Unit

#: A short training finds the same slips, and has less time to learn them by heart.
_EFFORT = 0.15


class Suspect(NamedTuple):
    file: Path
    start: float
    end: float
    reference: str  #: the label that the corpus has
    label: str  #: the likeliest phone
    posterior: float
    reference_posterior: float


def audit(
    corpus: Paths,
    folds: int = 5,
    *,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> list[Suspect]:
    """Every labelled interval, the least believable first. `options` are those of `train`.

    Each is judged by a model that never saw it. A label that occurs nowhere else has posterior 0,
    which is how a typing slip comes out on top.
    """
    from phonclass.training.trainer import open_corpus

    return audit_corpus(*open_corpus(corpus, skip_bad, progress, options), folds, jobs, progress)


def audit_corpus(
    corpus: Corpus, settings: Settings, folds: int, jobs: int | None, progress: Progress
) -> list[Suspect]:
    from phonclass.evaluation.cross_validation import held_out_pieces
    from phonclass.training.preparation import prepare

    prepared = prepare(corpus, settings, jobs, progress)
    # Not by speaker: a model that knows the voice is the better judge of its labels.
    unit: Unit = "file" if len(prepared.recordings) >= 2 * folds else "stretch"
    suspects = []
    for decoder, steps, intervals, number in held_out_pieces(
        prepared, folds, unit, jobs, progress, _EFFORT, intervals_only=True
    ):
        answers, path = (
            decoder.classify(steps, intervals),
            prepared.recordings[number].recording.path,
        )
        own = answers.reference_posteriors.tolist()
        suspects += [Suspect(path, *answer, p) for answer, p in zip(answers, own, strict=True)]
    return sorted(suspects, key=lambda each: (each.reference_posterior, -each.posterior))


def write_suspects(
    corpus: Corpus, suspects: Sequence[Suspect], folder: Path, format: str, overwrite: bool
) -> None:
    """For each recording that has any, a file of its own labels and a tier of suspects."""
    marks, journal = defaultdict(list), Journal(folder, overwrite)
    for each in suspects:
        text = f"{each.reference} → {each.label}? {each.posterior:.2f}"
        marks[each.file].append(Interval(each.start, each.end, text))
    for recording, labels in corpus.items:
        if found := marks.get(recording.path):
            own = [] if has_tiers(labels.origin.file) else [to_tier(labels.intervals, "phones")]
            path, tiers = recording.output_path(folder, format), [*own, to_tier(found, "suspects")]
            text = format_result(
                format, recording, tiers, labels.duration, keep_tiers=True, folder=path.parent
            )
            journal.write(path, text)
    journal.report()
