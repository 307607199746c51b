from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from phonclass.cli import options
from phonclass.cli.batching import Batching, run_batch
from phonclass.cli.options import Reading


def align(
    model_path: options.ModelPath,
    inputs: options.Inputs,
    *,
    phones: Annotated[
        str | None,
        Option(metavar='"w ah n"', help="The phones of every input, with spaces between."),
    ] = None,
    transcript: Annotated[
        Path | None, Option(metavar="FILE", help="The same, read from a file of any name.")
    ] = None,
    batching: Batching,
    loading: options.Loading,
    reading: Reading,
) -> None:
    """Find the times of a known string of phones.

    Unless given, the string is that of each recording's label file, or of a transcript of phones
    beside it (word.txt or word.lab for word.wav). Pauses may come between phones, and are left
    as gaps. A low posterior marks a phone that does not sound as the string says.

    \b
    Examples:
      phonclass align my.model one.wav --phones "w ah n"
      phonclass align my.model corpus/ --format textgrid -o aligned/
    """
    if phones is not None and transcript is not None:
        raise typer.BadParameter("give it or --transcript, not both.", param_hint="--phones")
    reading.refuse_only()
    from phonclass.batch.tasks import Align
    from phonclass.io import read_transcript
    from phonclass.io.corpus.label_map import map_labels

    model = loading.load(model_path)
    given = None if phones is None else phones.split()
    if transcript is not None:
        given = read_transcript(transcript, tier=reading.tier)
    string = None
    if given is not None:
        string = tuple(filter(None, map_labels(given, reading.label_map)))
        model.own_phones(string)  # An unknown phone is one error, not one for each file.
    run_batch(model_path, model, Align(string), inputs, reading, batching, transcript)
