from pathlib import Path
from typing import Annotated, Literal, get_args

import typer
from typer import Option

from phonclass.cli import options, terminal
from phonclass.cli.options import Reading, Training
from phonclass.cli.output import check_folder, check_outputs, chosen_format, opened

Format = Literal["table", "csv", "jsonl", "textgrid", "eaf", "html"]

_SHARE_MARKED, _LEAST_MARKED, _MOST_ON_PAGE = 0.05, 20, 200


def audit(
    corpora: options.Corpora,
    *,
    top: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Only the N most suspect. [default: all; textgrid: 5%; html: 200]",
        ),
    ] = None,
    folds: Annotated[
        int, Option(min=2, metavar="K", help="How many models share the judging.")
    ] = 5,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="PATH", help="A file; for textgrid or eaf, a folder."),
    ] = None,
    format: Annotated[Format | None, Option(help=options.FORMAT_HELP)] = None,
    overwrite: options.Overwrite = False,
    skip_bad: options.SkipBad = False,
    jobs: options.Jobs = None,
    reading: Reading,
    training: Training,
) -> None:
    """Rank a corpus's labels, the most likely wrong first.

    Each label is judged by a model that never saw it. The HTML page shows and plays each suspect.
    TextGrids get the corpus's own tiers and one of suspects.

    \b
    Examples:
      phonclass audit corpus/ --top 20
      phonclass audit corpus/ -o suspects.html
      phonclass audit corpus/ --format textgrid -o suspects/
    """
    format_ = chosen_format(format, output, get_args(Format))
    in_tiers = format_ in ("textgrid", "eaf")
    if in_tiers and output is None:
        raise typer.BadParameter("name a folder for the files.", param_hint="-o")
    keywords = reading.keywords() | training.keywords()
    from phonclass import io
    from phonclass.review import audit as auditing
    from phonclass.training.trainer import open_corpus

    with terminal.progress_bar() as progress:
        corpus, settings = open_corpus(corpora, skip_bad, progress, keywords)
        if output is not None and in_tiers:
            check_folder(output)
            paths = [each.recording.output_path(output, format_) for each in corpus.items]
            io.protect_corpus(paths, corpora, corpus.options)
        else:
            check_outputs([output], corpora, reading)
        suspects = auditing.audit_corpus(corpus, settings, folds, jobs, progress)
    if output is not None and in_tiers:
        marked = suspects[: top or max(round(_SHARE_MARKED * len(suspects)), _LEAST_MARKED)]
        auditing.write_suspects(corpus, marked, output, format_, overwrite)
        terminal.note(f"Marked {len(marked):,} suspects in {output}")
        return
    with opened(output) as stream:
        if format_ == "html":
            from phonclass.review.page import audit_page

            labels = {recording.path: found.intervals for recording, found in corpus.items}
            shown = suspects[: top or _MOST_ON_PAGE]
            recordings = {recording.path: recording for recording, _ in corpus.items}
            page = audit_page(
                shown, corpus.options, total=len(suspects), neighbours=labels, recordings=recordings
            )
            stream.write(page)
        else:
            table = io.TableWriter(stream, auditing.Suspect._fields, format_)
            table.write_rows((str(each.file), *each[1:]) for each in suspects[:top])
            table.close()
