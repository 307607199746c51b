"""Keep results off a corpus's files, whether or not this run reads them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from phonclass.errors import PhonclassError, collected_warnings
from phonclass.io.corpus.discovery import discover
from phonclass.io.corpus.folders import label_kind
from phonclass.io.corpus.records import CorpusOptions
from phonclass.io.output.atomic import refuse_overwrite


def protect_corpus(
    outputs: Iterable[Path | None],
    paths: Sequence[Path],
    options: CorpusOptions,
    others: Iterable[Path | None] = (),
    ignore: Callable[[Path], bool] | None = None,
) -> None:
    """Raise if an output is a recording under `paths`, a label file of one, or one of `others`.

    Files for which `ignore` is true are no part of the corpus.
    """
    existing = [each for each in outputs if each and each.is_file()]
    if not existing:
        return
    tables = [Path(x) for x in (options.label_map, options.dictionary) if isinstance(x, str | Path)]
    files = _files(paths, options, {each.resolve().name for each in existing}, ignore)
    refuse_overwrite(existing, [*paths, *others, options.labels, *tables, *files])


def _files(
    paths: Sequence[Path],
    options: CorpusOptions,
    names: set[str],
    ignore: Callable[[Path], bool] | None,
) -> Iterator[Path]:
    for labels in {options.labels, None}:
        unfiltered = replace(options, include=(), exclude=(), labels=labels)
        try:
            with collected_warnings():
                found = discover(paths, unfiltered, transcripts=True, ignore=ignore)
        except PhonclassError:
            continue  # The work itself reports what is wrong with the corpus.
        yield from (x for each in found.recordings for x in (each.path, each.label_path) if x)
        yield from found.untimed.values()
        yield from (path for path, _ in found.orphans)
        # A recording may have more label files than the one that is read.
        spare = (path for path in found.candidates if path.name in names)
        yield from (path for path in spare if label_kind(path) not in ("other", "results"))
