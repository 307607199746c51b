"""What a corpus holds, and everything that is wrong with it."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from phonclass.errors import MAX_PHONES, PhonclassError, collected_warnings, grouped, warn
from phonclass.io.corpus.annotation import check_labels, read_annotations
from phonclass.io.corpus.channels import open_recording
from phonclass.io.corpus.discovery import Paths, discover
from phonclass.io.corpus.label_map import load_label_map
from phonclass.io.corpus.records import Annotation, CorpusOptions, Recording
from phonclass.io.corpus.sources import holds_phones, tiers_used
from phonclass.io.corpus.utterances import Script, read_script
from phonclass.io.labels.tier import DRAGGED_NOTE
from phonclass.io.text import clean_label, excerpt
from phonclass.runtime.threads import Mapper
from phonclass.timing import FEW_TOKENS

# Pairs that keyboards and fonts confuse.
_LOOKALIKES = str.maketrans("ɡːǝ’ʼаеорсх", "g:ə''aeopcx")


class Problem(NamedTuple):
    #: None if it concerns the whole corpus.
    file: Path | None
    #: Complete in itself: it names the file, the place, the cause and the remedy.
    message: str
    #: Whether training would stop at it.
    fatal: bool


class PhoneSummary(NamedTuple):
    label: str
    count: int  # type: ignore[assignment]
    total: float

    @property
    def mean(self) -> float:
        return self.total / self.count


@dataclass(frozen=True)
class CorpusReport:
    files: int
    labelled: int
    #: In seconds, of the files that can be read.
    duration: float
    #: How many files have each rate. Files of symbols have none.
    rates: dict[int, int]
    #: Sorted by label; the background, if there is any, comes first.
    phones: list[PhoneSummary]
    problems: list[Problem]
    #: How many files' labels came from each tier.
    tiers: dict[str, int]
    #: Whether each folder is a class.
    from_folders: bool
    #: Where the transcripts are words, each utterance's.
    texts: list[str]


class _Findings(NamedTuple):
    """Of one recording."""

    problems: list[Problem]
    rate: int | None  #: None unless it is audio that can be read
    duration: float
    annotations: list[Annotation]  #: one for each speaker
    texts: list[str]


def survey(
    paths: Paths, options: CorpusOptions | None = None, mapper: Mapper = map
) -> CorpusReport:
    """Read every recording and label file to its end, and report all problems at once."""
    options = options or CorpusOptions()
    load_label_map(options.label_map)  # A bad map is one error, not one for each file.
    problems: list[Problem] = []
    with _noting(None, problems, errors=False):
        recordings, orphans, untimed, *_ = discover(paths, options, transcripts=options.has_words)
    duration, texts = 0.0, list[str]()
    rates: Counter[int] = Counter()
    lengths: dict[str, list[float]] = defaultdict(list)
    first_seen: dict[str, Path] = {}
    annotated: list[tuple[Path, Annotation]] = []
    findings = mapper(partial(_examine, options, untimed), recordings)
    for recording, found in zip(recordings, findings, strict=True):
        problems += found.problems
        duration += found.duration
        texts += found.texts
        if found.rate:
            rates[found.rate] += 1
        annotated += [(recording.path, each) for each in found.annotations if each.intervals]
    problems = _grouped(problems)
    with _noting(None, problems):
        usable = holds_phones([each for _, each in annotated], options)
    annotated = list(compress(annotated, usable))
    for path, annotation in annotated:
        for start, end, label in annotation.intervals + annotation.background:
            lengths[label].append(end - start)
            first_seen.setdefault(label, annotation.origin.file or path)
    for file, name in orphans:
        what = f"the labels of {excerpt(name)} have" if name else "has"
        message = f"{file}: {what} no recording. Add the audio, or correct the name."
        problems.append(Problem(file, message, False))
    phones = [PhoneSummary(x, len(lengths[x]), sum(lengths[x])) for x in sorted(lengths)]
    if not texts and (phones or not untimed):
        problems += _phone_problems([x for x in phones if x.label], first_seen, options)
    # A fault in a file for all recordings is met once for each of them.
    problems = list({problem.message: problem for problem in problems}.values())
    labelled = sum(recording.labelled for recording in recordings)
    return CorpusReport(
        len(recordings),
        labelled,
        duration,
        dict(sorted(rates.items())),
        phones,
        problems,
        tiers_used([each for _, each in annotated]),
        recordings[0].from_folder,
        texts,
    )


def _grouped(problems: list[Problem]) -> list[Problem]:
    """One note for all the files whose labels overlap slightly."""
    alike = [each for each in problems if each.message.endswith(DRAGGED_NOTE)]
    merged = [alike[0]._replace(message=x) for x in grouped(each.message for each in alike)]
    return [each for each in problems if not each.message.endswith(DRAGGED_NOTE)] + merged


def _examine(options: CorpusOptions, untimed: dict[Path, Path], recording: Recording) -> _Findings:
    problems: list[Problem] = []
    heard = None
    annotations: list[Annotation] = []
    texts: list[str] = []
    if not recording.is_symbols:
        with _noting(recording.path, problems):
            heard = _decode(recording, options)
    rate, duration = heard or (None, 0.0)
    if not recording.labelled:
        problems.append(_unlabelled(recording, untimed.get(recording.path)))
    with _noting(recording.label_path or recording.path, problems):
        if options.has_words:
            script = read_script(recording, options) if recording.labelled else Script([])
            texts = [str(each.said) for each in script.utterances]
        elif heard or recording.is_symbols:
            annotations = [each for _, each in read_annotations(recording, options, heard)]
            duration = annotations[0].duration
        elif recording.labelled:
            check_labels(recording, options)
    return _Findings(problems, rate, duration, annotations, texts)


@contextmanager
def _noting(file: Path | None, problems: list[Problem], *, errors: bool = True) -> Iterator[None]:
    with collected_warnings() as caught:
        try:
            yield
        except PhonclassError as error:
            if not errors:
                raise
            problems.append(Problem(file, str(error), True))
    problems.extend(Problem(file, message, False) for message in caught)


def _decode(recording: Recording, options: CorpusOptions) -> tuple[int, float]:
    count, silent = 0, True
    with open_recording(recording, options) as audio:
        for block in audio.blocks():
            count += len(block)
            silent = silent and not block.any()
    if silent:
        warn(f"{recording.path}: every sample is zero. Check the export and --channel.")
    return audio.rate, count / audio.rate


def _unlabelled(recording: Recording, transcript: Path | None) -> Problem:
    if transcript:
        cause = f"its labels in {transcript} have no times, so `train` will align them first."
    else:
        cause = "has no labels. Put a label file with the same stem beside it, or give --labels."
    return Problem(recording.path, f"{recording.path}: {cause}", False)


def _phone_problems(
    phones: list[PhoneSummary], first_seen: dict[str, Path], options: CorpusOptions
) -> Iterator[Problem]:
    if not phones:
        yield Problem(None, "No interval is labelled. Check --labels, --tier and --only.", True)
    if len(phones) > MAX_PHONES:
        message = f"There are {len(phones)} different labels, and the limit is {MAX_PHONES}."
        yield Problem(None, f"{message} Choose the phones with --tier or --label-map.", True)
        return
    for label in options.only:
        if clean_label(label) not in first_seen:
            yield Problem(None, f"No interval is labelled {excerpt(label)}. Check --only.", False)
    alike = defaultdict(list)
    for phone in phones:
        alike[_skeleton(phone.label)].append(phone)
    for group in alike.values():
        if len(group) > 1:
            rarest = min(group, key=lambda phone: phone.count).label
            labels = " and ".join(f"{excerpt(x.label)} ({x.count})" for x in group)
            message = (
                f"{first_seen[rarest]}: the labels {labels} are nearly identical. "
                "If they are one phone, merge them with --label-map."
            )
            yield Problem(first_seen[rarest], message, False)
    for label, count, _ in phones:
        if count < FEW_TOKENS:
            message = (
                f"{first_seen[label]}: {excerpt(label)} has only {count} interval(s) in the "
                "corpus, too rare to learn well. Label more, or merge or drop it with --label-map."
            )
            yield Problem(first_seen[label], message, False)


def _skeleton(label: str) -> str:
    visible = (c for c in label if not c.isspace() and unicodedata.category(c) != "Cf")
    return "".join(visible).casefold().translate(_LOOKALIKES)


def describe_corpus(report: CorpusReport) -> dict[str, Any]:
    """As values that are fit for JSON."""
    return {
        "files": report.files,
        "labelled": report.labelled,
        "seconds": report.duration,
        "rates": report.rates,
        "tiers": report.tiers,
        "from_folders": report.from_folders,
        "intervals": sum(each.count for each in report.phones if each.label),
        "phones": [
            {"phone": each.label, "intervals": each.count, "seconds": each.total, "mean": each.mean}
            for each in report.phones
        ],
        "problems": [
            each._asdict() | {"file": each.file and str(each.file)} for each in report.problems
        ],
    }
