"""The labelled recordings of a corpus, all checked before any long work starts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from phonclass.errors import PhonclassError, grouped_warnings, warn
from phonclass.io import Annotation, CorpusOptions, Recording, clean_label
from phonclass.io.corpus.annotation import read_annotations
from phonclass.io.corpus.discovery import Discovery, discover
from phonclass.io.corpus.discovery import Paths as Paths
from phonclass.io.corpus.sources import holds_phones, transcribed_only
from phonclass.runtime.threads import Mapper, Progress, no_progress

Result = TypeVar("Result")

_MOST_LISTED = 20


class AnnotatedRecording(NamedTuple):
    recording: Recording
    annotation: Annotation


@dataclass(frozen=True)
class Corpus:
    items: list[AnnotatedRecording]
    options: CorpusOptions
    skip_bad: bool
    #: Those that have only a transcript. They become items once they are aligned.
    transcribed: Sequence[Recording] = ()

    def each(
        self,
        work: Callable[[AnnotatedRecording], Result],
        stage: str,
        progress: Progress,
        mapper: Mapper = map,
    ) -> Iterator[tuple[AnnotatedRecording, Result]]:
        """Do `work` on each recording. Bad ones are reported together, after the last."""
        return skipping_bad(work, self.items, self.skip_bad, stage, progress, mapper)


def split_options(given: dict[str, Any]) -> tuple[CorpusOptions, dict[str, Any]]:
    """The keyword arguments that say how to read a corpus, and the others."""
    names = {field.name for field in fields(CorpusOptions)}
    own = {name: value for name, value in given.items() if name in names and value is not None}
    for name in own.keys() & {"only", "include", "exclude"}:
        one = own[name].split(",") if name == "only" and isinstance(own[name], str) else own[name]
        own[name] = (one,) if isinstance(one, str) else tuple(one)
    if "labels" in own:
        own["labels"] = Path(own["labels"])
    return CorpusOptions(**own), {name: value for name, value in given.items() if name not in names}


def read_corpus(
    paths: Paths,
    options: CorpusOptions,
    skip_bad: bool = False,
    progress: Progress = no_progress,
    transcripts: bool = False,
) -> Corpus:
    """With `transcripts`, it keeps the recordings that have only one of those, too."""
    paths = paths if isinstance(paths, str | PathLike) else list(paths)
    with grouped_warnings():
        found = discover(paths, options.for_phones())
        transcribed = transcribed_only(paths, found, options) if transcripts else []
        taken = {each.path for each in transcribed}
        others = [each for each in found.recordings if each.path not in taken]
        if transcribed and not any(each.labelled or each.fault for each in others):
            _warn_of_bare([each.path for each in others])
            return Corpus([], options, skip_bad, transcribed)
        corpus = _read_corpus(found._replace(recordings=others), options, skip_bad, progress)
        return replace(corpus, transcribed=transcribed)


def _warn_of_bare(bare: Sequence[Path]) -> None:
    if bare:
        warn(f"Left out {len(bare)} recording(s) with no labels, the first being {bare[0]}.")


def _read_corpus(
    discovery: Discovery, options: CorpusOptions, skip_bad: bool, progress: Progress
) -> Corpus:
    recordings, _, untimed, _, unread = discovery
    if any(str(each.path) == "-" for each in recordings):
        raise PhonclassError("A corpus cannot come from standard input. Give files or folders.")
    bare = [each.path for each in recordings if not (each.labelled or each.fault)]
    if len(bare) == len(recordings):
        raise PhonclassError(
            f"No recording has labels with times, {bare[0]} for one. {_advice(unread, untimed)}"
        )
    _warn_of_bare(bare)
    labelled = [each for each in recordings if each.labelled or each.fault]
    annotated = partial(read_annotations, options=options)
    read = skipping_bad(annotated, labelled, skip_bad, "Checking labels", progress, map)
    items = [AnnotatedRecording(*item) for _, own in read for item in own if item[1].intervals]
    usable = holds_phones([labels for _, labels in items], options)
    if items and not (items := list(compress(items, usable))):
        raise PhonclassError(
            "The labels are words or utterances, not phones. Give --dictionary or --language to "
            "`train`, or align them first."
        )
    found = {each.label for _, labels in items for each in labels.intervals}
    if not found:
        raise PhonclassError("No labelled interval is left. Check --tier, --only and --label-map.")
    if missing := sorted(set(map(clean_label, options.only)) - found):
        warn(f"--only names labels that the corpus does not have: {' '.join(missing)}.")
    return Corpus(items, options, skip_bad)


def _advice(unread: Path | None, untimed: dict[Path, Path]) -> str:
    if untimed:
        return f"{next(iter(untimed.values()))} is a transcript: find its times with `align`."
    if unread:
        return (
            f"{unread} holds no labels that phonclass reads. Folders are taken for classes only "
            "when no other file lies beside the recordings."
        )
    return "Put label files beside the audio, give --labels, or give each class a folder of clips."


def skipping_bad(
    work: Callable[[Any], Result],
    items: Sequence[Any],
    skip_bad: bool,
    stage: str,
    progress: Progress,
    mapper: Mapper,
) -> Iterator[tuple[Any, Result]]:
    def attempt(item: Any) -> Result | PhonclassError:
        try:
            return work(item)
        except PhonclassError as error:
            return error

    faults = []
    for item, result in zip(items, mapper(attempt, items), strict=True):
        progress(stage, 1 / len(items))
        if isinstance(result, PhonclassError):
            faults.append(str(result))
        else:
            yield item, result
    listed = list(dict.fromkeys(faults))
    if len(listed) > _MOST_LISTED:
        listed[_MOST_LISTED:] = [f"... and {len(listed) - _MOST_LISTED} more; `inspect` lists all."]
    if len(faults) == len(items):
        raise PhonclassError("\n".join(listed))
    if faults and not skip_bad:
        advice = f"{len(faults)} of {len(items)} files are bad. Mend them, or give --skip-bad."
        raise PhonclassError("\n".join([*listed, advice]))
    if faults:
        warn("\n".join([f"Skipped {len(faults)} bad file(s) of {len(items)}:", *listed]))
