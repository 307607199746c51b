import json
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer
from typer import Argument, Option

from phonclass.cli import options, terminal
from phonclass.cli.options import Reading, ReportFormat, Training
from phonclass.cli.output import check_outputs, chosen_format, opened


def evaluate(
    paths: Annotated[
        list[Path],
        Argument(metavar="[MODEL] CORPUS...", help="No model is named with --cross-validate."),
    ],
    *,
    cross_validate: Annotated[
        int | None,
        Option(min=2, metavar="K", help="Train K models, and score each on what it did not see."),
    ] = None,
    split: Annotated[
        Literal["speaker", "file", "stretch"] | None,
        Option(help="What stays in one fold; the first of these with enough, unless given."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FIGURE", help="Draw the confusions and the reliability.")
    ] = None,
    no_context: options.NoContext = False,
    output: options.Output = None,
    format: Annotated[ReportFormat | None, Option(help="[default: table]")] = None,
    skip_bad: options.SkipBad = False,
    jobs: options.Jobs = None,
    reading: Reading,
    training: Training,
) -> None:
    """Score a model against a corpus's labels, or cross-validate.

    The options of `train` apply with --cross-validate. A speaker is a folder.

    \b
    Examples:
      phonclass evaluate my.model held-out/ --plot scores.png
      phonclass evaluate --cross-validate 5 corpus/ --format json
    """
    from phonclass.cli.reports import evaluation_report
    from phonclass.evaluation.scores import evaluate_corpus
    from phonclass.io.corpus.loading import read_corpus
    from phonclass.runtime.processes import processes

    as_json = chosen_format(format, output, get_args(ReportFormat)) == "json"
    loading = options.Loading(training.device, training.encoder)
    if cross_validate is None:
        if len(paths) < 2 or split or training != Training(**vars(loading)):
            raise typer.BadParameter(
                "give MODEL CORPUS, or --cross-validate K, which --split and the options of "
                "`train` need."
            )
    elif options.is_model(paths[0]):
        raise typer.BadParameter(
            "it trains its own models: name none.", param_hint="--cross-validate"
        )
    corpora = paths if cross_validate else paths[1:]
    check_outputs([output, plot], corpora, reading, paths[0])
    if plot is not None:
        from phonclass import plotting

        plotting.check_figure_path(plot)
    with opened(output) as stream:
        with terminal.progress_bar() as progress:
            if cross_validate:
                from phonclass.evaluation import cross_validation

                shared = reading.keywords() | training.keywords()
                shared |= {"context": not no_context, "skip_bad": skip_bad}
                shared |= {"jobs": jobs, "progress": progress}
                scores = cross_validation.cross_validate(
                    corpora, cross_validate, by=split, **shared
                )
            else:
                model = loading.load(paths[0])
                corpus = read_corpus(corpora, reading.options(), skip_bad, progress)
                with processes(jobs, model.quantizer.survives_fork) as mapper:
                    scores = evaluate_corpus(model, corpus, not no_context, mapper, progress)
        print(
            json.dumps(scores.to_dict(), indent=1) if as_json else evaluation_report(scores),
            file=stream,
        )
    if plot is not None:
        plotting.save_figure(plotting.plot_evaluation(scores), plot)
        terminal.note(f"Wrote {plot}")
