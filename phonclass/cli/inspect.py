import json
from pathlib import Path
from typing import Annotated, get_args

import typer
from typer import Argument, Option

from phonclass.cli import options
from phonclass.cli.options import Reading, ReportFormat
from phonclass.cli.output import check_outputs, chosen_format, opened


def inspect(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="A model, or a corpus.")],
    *,
    output: options.Output = None,
    format: Annotated[ReportFormat | None, Option(help="[default: table]")] = None,
    jobs: options.Jobs = None,
    reading: Reading,
) -> None:
    """Say what a corpus or a model holds, and what is wrong with it.

    For a corpus: its phones, and every problem at once. It exits with 1 if training would stop.
    For a model: its settings, how training ended, and which phones are hardest to tell apart.

    \b
    Examples:
      phonclass inspect corpus/
      phonclass inspect my.model --format json
    """
    from phonclass.cli import reports
    from phonclass.io.corpus.survey import describe_corpus
    from phonclass.runtime.processes import processes

    as_json = chosen_format(format, output, get_args(ReportFormat)) == "json"
    check_outputs([output], paths, reading)
    if any(options.is_model(each) or each.suffix == ".model" for each in paths):
        if len(paths) > 1:
            raise typer.BadParameter("name one model, or else a corpus.", param_hint="PATH")
        from phonclass.model.inspection import describe_model

        facts = describe_model(model := options.Loading().load(paths[0]))
        report, broken = reports.model_report(model, facts), False
    else:
        with processes(jobs) as mapper:
            facts = describe_corpus(paths, reading.options(), mapper)
        report, broken = reports.corpus_report(facts), any(x["fatal"] for x in facts["problems"])
    with opened(output) as stream:
        print(json.dumps(facts, indent=1) if as_json else report, file=stream, flush=True)
    if broken:
        raise typer.Exit(1)
