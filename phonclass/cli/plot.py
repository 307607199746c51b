from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from phonclass.cli import options, terminal
from phonclass.cli.options import Reading
from phonclass.cli.output import check_outputs
from phonclass.cli.track import Tracking
from phonclass.errors import PhonclassError, about


def plot(
    model_path: options.ModelPath,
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
    tracking: Tracking,
    loading: options.Loading,
    reading: Reading,
) -> None:
    """Draw a recording, its posteriors and its labels over time.

    \b
    Examples:
      phonclass plot my.model word.wav -o word.png
      phonclass plot my.model interview.wav --start 60 --end 63 --segments -o minute.pdf
    """
    options.check_stretch(start, end)
    from phonclass import io, plotting
    from phonclass.io.corpus.channels import open_recording
    from phonclass.model.inputs import read_steps
    from phonclass.model.model import Signal
    from phonclass.runtime.threads import limit_jobs

    plotting.check_figure_path(output)
    if audio.is_dir():
        raise PhonclassError(f"{audio}: is a folder. Name one recording.")
    model = loading.load(model_path)
    (recording,) = io.find_recordings(audio, corpus := reading.options())
    check_outputs([output], [audio], reading, model_path)
    with ExitStack() as stack, limit_jobs(jobs):
        samples: Signal
        rate = heard = sound = None
        if recording.is_symbols:
            samples = io.read_symbols(audio)
        elif audio.is_file():
            until = None if end is None else end + tracking.lag / 1000
            samples, own_rate, _ = read_steps(model, recording, corpus, until)
            heard = (own_rate, samples.duration) if end is None else None
            again = stack.enter_context(open_recording(recording, corpus))
            sound = plotting.Sound(again.blocks(), again.rate)
        else:  # A pipe can be read only once.
            samples, rate = io.read_audio(audio, channel=corpus.channel, rate=corpus.rate)
            heard = rate, len(samples) / rate
        intervals = []
        if recording.labelled or recording.fault:
            intervals = io.read_annotation(recording, corpus, heard).intervals
        stack.enter_context(about(audio))
        figure = plotting.plot(
            model,
            samples,
            rate,
            intervals=intervals,
            start=start,
            end=end,
            segments=segments,
            title=audio.name,
            sound=sound,
            **tracking.keywords(model),
        )
    plotting.save_figure(figure, output)
    terminal.note(f"Wrote {output}")
