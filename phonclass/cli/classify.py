from typing import Annotated

import typer
from typer import Option

from phonclass.cli import options
from phonclass.cli.batching import Batching, run_batch
from phonclass.cli.options import Reading


def classify(
    model_path: options.ModelPath,
    inputs: options.Inputs,
    *,
    start: options.Start = None,
    end: options.End = None,
    top: Annotated[int, Option(min=1, metavar="K", help="Give the K likeliest phones.")] = 1,
    no_context: options.NoContext = False,
    stop_at: Annotated[
        float | None,
        Option(metavar="P", help="Answer once a posterior of the fixed mode reaches P; say when."),
    ] = None,
    priors: options.PriorsText = None,
    engine: options.EngineOption = "compiled",
    batching: Batching,
    loading: options.Loading,
    reading: Reading,
) -> None:
    """Name the phone of each labelled interval.

    Audio without labels gets one answer, for the whole file or for --start to --end. The label
    in the column `reference` plays no part in the answer.

    \b
    Examples:
      phonclass classify my.model corpus/ -o answers.csv
      phonclass classify my.model word.wav --start 0.31 --end 0.42 --top 3
      phonclass classify my.model corpus/ --format textgrid --keep-tiers -o checked/
    """
    if stop_at is not None and not 0 < stop_at < 1:
        raise typer.BadParameter("it must be between 0 and 1.", param_hint="--stop-at")
    options.check_stretch(start, end)
    from phonclass.batch.tasks import Classify

    model = loading.load(model_path)
    phones = model.decoder.answers
    shares = options.parse_priors(priors, phones)
    task = Classify(start, end, min(top, len(phones)), not no_context, shares, stop_at, engine)
    run_batch(model_path, model, task, inputs, reading, batching)
