from pathlib import Path
from typing import Annotated, Literal, get_args

import typer
from typer import Option

from phonclass.cli import options, terminal
from phonclass.cli.options import Reading, Training
from phonclass.cli.output import check_folder, check_outputs, chosen_format, opened

Format = Literal["table", "csv", "jsonl", "textgrid", "eaf", "html"]

_MOST_ON_PAGE, _MOST_RARE = 200, 30


def audit(
    corpora: options.Corpora,
    *,
    top: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Only the N most suspect. [default: every label in a table, and those in doubt "
            "elsewhere, up to 200 on a page]",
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
    """Find the labels and boundaries that are most likely wrong.

    Each is judged by models that never saw it. On the HTML page you see and hear each suspect, and
    decide on it; `apply` then writes the corrections. TextGrids get a tier of suspects.

    \b
    Examples:
      phonclass audit corpus/ --top 20
      phonclass audit corpus/ -o suspects.html
      phonclass audit recordings/ --labels aligned/ -o suspects.html
      phonclass audit corpus/ --format textgrid -o suspects/
    """
    format_ = chosen_format(format, output, get_args(Format))
    in_tiers = format_ in ("textgrid", "eaf")
    if in_tiers and output is None:
        raise typer.BadParameter("name a folder for the files.", param_hint="-o")
    keywords = reading.keywords() | training.keywords()
    from phonclass import io
    from phonclass.review import audit as auditing
    from phonclass.review.suspects import Suspect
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
    doubtful = [each for each in suspects if each.is_doubtful]
    if output is not None and in_tiers:
        marked = suspects[:top] if top else doubtful
        auditing.write_suspects(corpus, marked, output, format_, overwrite)
        terminal.note(f"Marked {len(marked):,} suspects in {output}")
        return
    with opened(output) as stream:
        if format_ == "html":
            from phonclass.review.page import audit_page

            rare = [each for each in suspects if each.reason == "rare"][:_MOST_RARE]
            shown = doubtful[: top or _MOST_ON_PAGE] + rare
            counts = len(suspects), len(doubtful)
            stream.write(audit_page(shown[:top], corpus, corpora, *counts, output))
        else:
            table = io.TableWriter(stream, Suspect._fields, format_)
            table.write_rows((str(each.file), *each[1:]) for each in suspects[:top])
            table.close()
    if output is not None and format_ == "html":
        terminal.note(f"{len(doubtful):,} labels are in doubt. Open {output} in a browser.")
