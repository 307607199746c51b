"""Align a whole corpus from Python."""

from collections import Counter
from pathlib import Path
from typing import Any, Literal

from phonclass.batch.tasks import Align
from phonclass.errors import PhonclassError, grouped_warnings
from phonclass.io import Recording, find_recordings
from phonclass.io.corpus.loading import Paths, skipping_bad, split_options
from phonclass.model.lexicons import lexicon_of
from phonclass.model.model import Model
from phonclass.model.reporting import warn_of_lacks
from phonclass.model.results import Alignment
from phonclass.model.scripts import align_recording
from phonclass.runtime.threads import Progress, no_progress, threads


def align_corpus(
    model: Model | Literal["builtin"],
    corpus: Paths,
    *,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> dict[Path, dict[str, Alignment]]:
    """Each recording's alignment for each of its speakers, by name.

    `options` are the fields of `io.CorpusOptions`, such as `dictionary` and `language`.
    """
    reading, unknown = split_options(options)
    if unknown:
        raise TypeError(f"align_corpus() got unexpected arguments: {', '.join(unknown)}")
    if not (isinstance(model, Model) or model == "builtin"):
        raise PhonclassError('The model is one that `load` or `train` gave, or "builtin".')
    task, recordings = (
        Align(None, lexicon_of(reading)),
        find_recordings(corpus, reading, transcripts=True),
    )
    ready = model if isinstance(model, Model) else task.adapted(recordings, reading, jobs, progress)

    def align(recording: Recording) -> dict[str, Alignment]:
        script = task.script(recording, reading)
        found, _ = align_recording(ready, recording, script, reading, task.lexicon)
        return {name or recording.speaker: alignment for name, _, alignment in found}

    with threads(jobs) as mapper, grouped_warnings():
        done = skipping_bad(align, recordings, skip_bad, "Aligning", progress, mapper)
        results = {recording.path: found for recording, found in done}
    every = [alignment for found in results.values() for alignment in found.values()]
    borrowed = {x: own for each in every for x, own in each.borrowed.items()}
    warn_of_lacks(sum((each.unknown for each in every), Counter()), borrowed)
    return results
