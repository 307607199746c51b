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
    words: options.Words,
    reading: Reading,
) -> None:
    """Say what a corpus or a model holds, and what is wrong with it.

    For a corpus: its phones, and every problem at once. It exits with 1 if training would stop.
    With --dictionary or --language: the words of its transcripts that have no pronunciation.
    For a model: its settings, how training ended, and which phones are hardest to tell apart.

    \b
    Examples:
      phonclass inspect corpus/
      phonclass inspect corpus/ --dictionary english.dict
      phonclass inspect my.model --format json
    """
    from phonclass.cli import reports
    from phonclass.io.corpus.survey import describe_corpus, survey
    from phonclass.runtime.processes import processes

    as_json = chosen_format(format, output, get_args(ReportFormat)) == "json"
    check_outputs([output], paths, reading, words=words)
    if any(options.is_model(each) or each.suffix == ".model" for each in paths):
        if len(paths) > 1:
            raise typer.BadParameter("name one model, or else a corpus.", param_hint="PATH")
        from phonclass.model.inspection import describe_model

        facts = describe_model(model := options.Loading().load(paths[0]))
        report, broken = reports.model_report(model, facts), False
    else:
        lexicon = words.lexicon(reading.label_map)
        with processes(jobs) as mapper:
            found = survey(paths, reading.options(words), mapper)
        facts = describe_corpus(found)
        if lexicon is not None:
            from phonclass.text.vocabulary import describe_words

            facts["words"] = describe_words(found.texts, lexicon)
        report, broken = reports.corpus_report(facts), any(x["fatal"] for x in facts["problems"])
    with opened(output) as stream:
        print(json.dumps(facts, indent=1) if as_json else report, file=stream, flush=True)
    if broken:
        raise typer.Exit(1)
