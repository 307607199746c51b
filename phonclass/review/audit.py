"""Rank a corpus's labels and boundaries by how likely each is wrong."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from phonclass.io.corpus.loading import Corpus, Paths
from phonclass.io.corpus.result_files import format_result
from phonclass.io.labels.formats import has_tiers, to_tier
from phonclass.io.output.journal import Journal
from phonclass.review.suspects import Suspect
from phonclass.runtime.threads import Progress, no_progress
from phonclass.settings import Settings
from phonclass.timing import Interval


def audit(
    corpus: Paths,
    folds: int = 5,
    *,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> list[Suspect]:
    """Every labelled interval, the most doubtful first. `options` are those of `train`.

    Each is judged by models that never saw it. The doubt ends where `reason` is empty.
    """
    from phonclass.training.trainer import open_corpus

    return audit_corpus(*open_corpus(corpus, skip_bad, progress, options), folds, jobs, progress)


def audit_corpus(
    corpus: Corpus, settings: Settings, folds: int, jobs: int | None, progress: Progress
) -> list[Suspect]:
    from phonclass.review.opinions import gather_opinions
    from phonclass.review.ranking import ranked
    from phonclass.training.preparation import prepare

    # The recordings are judged as they are, so there is no need to learn other noise.
    prepared = prepare(corpus, settings, jobs, progress, spoil=False)
    counts, opinions = gather_opinions(prepared, folds, jobs, progress)
    return ranked(counts, opinions, prepared.recordings, corpus.options)


def write_suspects(
    corpus: Corpus, suspects: Sequence[Suspect], folder: Path, format: str, overwrite: bool
) -> None:
    """For each recording that has any, a file of its own labels and a tier of suspects."""
    marks: dict[Path, dict[str, list[Interval]]] = defaultdict(lambda: defaultdict(list))
    for each in suspects:
        marks[each.file][each.tier].append(Interval(each.start, each.end, _mark(each)))
    journal = Journal(folder, overwrite)
    for recording, labels in corpus.items:
        if found := marks.pop(recording.path, None):
            tiers = [] if has_tiers(labels.origin.file) else [to_tier(labels.intervals, "phones")]
            tiers += [
                to_tier(own, f"suspects in {name}" if len(found) > 1 else "suspects")
                for name, own in found.items()
            ]
            path = recording.output_path(folder, format)
            text = format_result(
                format, recording, tiers, labels.duration, keep_tiers=True, folder=path.parent
            )
            journal.write(path, text)
    journal.report()


def _mark(each: Suspect) -> str:
    if each.reason == "boundary":
        edge = "start" if each.suggested_start is not None else "end"
        time = each.suggested_start if edge == "start" else each.suggested_end
        return f"{each.reference}: {edge} {1000 * ((time or 0) - getattr(each, edge)):+.0f} ms?"
    if each.reason == "spelling":
        return f"{each.reference} → {each.label}? spelling"
    return f"{each.reference} → {each.label}? {each.posterior:.2f}"
