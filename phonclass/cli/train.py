from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from phonclass.cli import options, terminal
from phonclass.cli.options import Reading, Training
from phonclass.cli.output import check_outputs


def train(
    corpora: options.Corpora,
    *,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The file to write.")],
    start: Annotated[
        Path | None,
        Option("--from", metavar="MODEL", help="Go on from this model, without its corpus."),
    ] = None,
    words: options.Words,
    training: Training,
    reading: Reading,
    skip_bad: options.SkipBad = False,
    jobs: options.Jobs = None,
) -> None:
    """Learn the phones of segmented or transcribed recordings, and write a model.

    Labels may lie beside the audio, in a sibling folder or where --labels says; or each class's
    clips may have a folder of their own. A recording with only a transcript is aligned first.
    Part of the data is held out to calibrate the posteriors.

    \b
    Examples:
      phonclass train corpus/ -o my.model
      phonclass train transcribed/ --dictionary english.dict -o my.model
      phonclass train new-voice/ --from my.model -o both.model
      phonclass train corpus/ -o live.model --lookahead 30
      phonclass train corpora/one/train -o one.model --quantizer waveform \\
          --only ah,n --states ah=12,n=17
    """
    if str(output) == "-":
        raise BadParameter("name a file for the model.", param_hint="-o")
    keywords = reading.keywords() | training.keywords() | vars(words)
    from phonclass.cli.reports import label_sources, training_summary
    from phonclass.io.corpus.sources import tiers_used
    from phonclass.model.model import load
    from phonclass.training.trainer import open_corpus, train_corpus

    check_outputs([output], corpora, reading, start, words=words)
    earlier = load(start) if start else None
    with terminal.progress_bar() as progress:
        corpus, settings = open_corpus(corpora, skip_bad, progress, keywords, transcripts=True)
        model = train_corpus(corpus, settings, jobs, progress, earlier)
    model.save(output)
    terminal.note(f"Wrote {output}")
    tiers = tiers_used([labels for _, labels in corpus.items])
    sources = label_sources(tiers, any(each.from_folder for each, _ in corpus.items))
    summary = f"The labels are {sources}.\n" * bool(sources) + training_summary(model)
    # The summary is the result, unless the model itself went to standard output.
    (print if output.is_file() else terminal.note)(summary)
