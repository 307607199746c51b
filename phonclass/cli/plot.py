from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from phonclass.cli import options, terminal
from phonclass.cli.options import Reading
from phonclass.cli.output import check_outputs
from phonclass.cli.track import Tracking
from phonclass.errors import PhonclassError, about

if TYPE_CHECKING:
    from phonclass.batch.tasks import Align
    from phonclass.io import CorpusOptions, Recording
    from phonclass.model.model import Model


def plot(
    model_name: options.ModelOrBuiltin,
    audio: options.AudioPath,
    *,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FIGURE", help="A .png, .svg or .pdf file.")
    ],
    start: options.Start = None,
    end: options.End = None,
    segments: Annotated[
        bool, Option("--segments", help="Add the phones that `segment` finds.")
    ] = False,
    jobs: options.Jobs = None,
    words: options.Words,
    saying: options.Saying,
    tracking: Tracking,
    loading: options.Loading,
    reading: Reading,
) -> None:
    """Draw a recording, its posteriors and its labels over time.

    With the options of `align`, it aligns the recording and draws its words and phones.

    \b
    Examples:
      phonclass plot my.model word.wav -o word.png
      phonclass plot builtin one.wav --text "Twenty-one" --language en-us -o one.png
      phonclass plot my.model interview.wav --start 60 --end 63 --segments -o minute.pdf
    """
    options.check_stretch(start, end)
    saying.check(words)
    aligning = words != options.Words() or saying != options.Saying()
    model_path = options.model_file(model_name)
    if model_path is None and (segments or not aligning):
        raise BadParameter("builtin only aligns: give --dictionary, --language or --phones.")
    from phonclass import io, plotting
    from phonclass.batch.tasks import Align
    from phonclass.io.corpus.annotation import read_word_tier
    from phonclass.model.inputs import RereadBlocks
    from phonclass.model.model import Signal
    from phonclass.runtime.threads import limit_jobs

    plotting.check_figure_path(output)
    if audio.is_dir():
        raise PhonclassError(f"{audio}: is a folder. Name one recording.")
    if aligning and not audio.is_file():
        raise PhonclassError(f"{audio}: an alignment can be drawn only from a file.")
    model = loading.load(model_path) if model_path else None
    lexicon, corpus = words.lexicon(reading.label_map), reading.options(words)
    (recording,) = io.find_recordings(audio, corpus, transcripts=aligning)
    shown: dict[str, Any] = {}
    check_outputs([output], [audio], reading, model_path, saying.transcript, words=words)
    with limit_jobs(jobs):
        samples: Signal | plotting.Sound
        rate = heard = None
        if model is None:
            samples, rate = io.read_audio(audio, channel=corpus.channel, rate=corpus.rate)
        elif recording.is_symbols:
            samples = io.read_symbols(audio)
        elif audio.is_file():
            until = None if end is None else end + tracking.lag / 1000
            blocks = RereadBlocks(recording, corpus, until)
            samples = plotting.Sound(blocks, blocks.rate)
        else:  # A pipe can be read only once.
            samples, rate = io.read_audio(audio, channel=corpus.channel, rate=corpus.rate)
            heard = rate, len(samples) / rate
        if aligning:
            shown = _alignment(model, recording, corpus, Align(saying.said(corpus), lexicon))
        elif recording.labelled or recording.fault:
            shown = {"intervals": io.read_annotation(recording, corpus, heard).intervals}
            shown["words"] = read_word_tier(recording, corpus, heard)
        with about(audio):
            figure = plotting.plot(
                model,
                samples,
                rate,
                start=start,
                end=end,
                segments=segments,
                title=audio.name,
                **shown,
                **(tracking.keywords(model) if model else {}),
            )
    plotting.save_figure(figure, output)
    terminal.note(f"Wrote {output}")


def _alignment(
    model: "Model | None", recording: "Recording", corpus: "CorpusOptions", task: "Align"
) -> dict[str, Any]:
    from phonclass.model.reporting import warn_of_lacks
    from phonclass.model.scripts import align_recording
    from phonclass.runtime.threads import no_progress

    ready = model or task.adapted([recording], corpus, None, no_progress)
    (first, *others), _ = align_recording(
        ready, recording, task.script(recording, corpus), corpus, task.lexicon
    )
    if others:
        raise PhonclassError(f"{recording.label_path}: has several speakers. Name one with --tier.")
    words, phones, doubts, *_ = found = first.alignment
    warn_of_lacks(found.unknown, found.borrowed)
    return {"intervals": phones, "words": words if task.lexicon else [], "doubts": doubts}
