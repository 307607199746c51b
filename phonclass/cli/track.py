import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TextIO, TypeVar, get_args

from typer import Option

from phonclass.cli import options
from phonclass.cli.options import AudioReading, TableFormat
from phonclass.cli.output import check_outputs, chosen_format, opened
from phonclass.settings import Mode

if TYPE_CHECKING:
    from phonclass.model.model import Model
    from phonclass.model.results import Posteriors

Block = TypeVar("Block")


@dataclass
class Tracking:
    mode: Annotated[
        Mode | None,
        Option(
            help="fixed: one phone throughout. floor: the paper's way to follow a change. "
            "switching: running speech. [default: switching; waveform: floor]"
        ),
    ] = None
    floor: Annotated[
        float | None,
        Option(min=0, metavar="P", help="The least posterior in the mode floor. [default: 0.001]"),
    ] = None
    priors: options.PriorsText = None
    lag: Annotated[
        float, Option(min=0, metavar="MS", help="Wait for this much later audio, to be surer.")
    ] = 0
    engine: options.EngineOption = "compiled"

    def keywords(self, model: "Model") -> dict[str, Any]:
        priors = options.parse_priors(self.priors, model.phones)
        return vars(self) | {"priors": priors, "lag": self.lag / 1000}


def track(
    model_path: options.ModelPath,
    audio: options.AudioPath,
    *,
    tracking: Tracking,
    changes: Annotated[
        bool, Option("--changes", help="Print only the steps at which the likeliest phone changes.")
    ] = False,
    output: options.Output = None,
    format: Annotated[TableFormat | None, Option(help=options.FORMAT_HELP)] = None,
    jobs: options.Jobs = None,
    loading: options.Loading,
    reading: AudioReading,
) -> None:
    """Give each phone's posterior at every step, from a file or live.

    With - it reads WAV, or raw audio with --rate, from a pipe, and writes each row as soon as it
    is known. A terminal then shows the leading phones, unless --format is given. Ctrl-C ends it.

    \b
    Examples:
      phonclass track my.model word.wav -o posteriors.csv
      sox -q -d -r 16000 -c 1 -b 16 -t wav - | phonclass track live.model -
      arecord -q -f S16_LE -r 16000 | phonclass track live.model - --changes --format jsonl
    """
    from phonclass.errors import about
    from phonclass.io import find_recordings, open_audio
    from phonclass.model.inputs import read_steps
    from phonclass.runtime.threads import threads

    format_ = chosen_format(format, output, get_args(TableFormat))
    check_outputs([output], [audio], reading, model_path)
    model = loading.load(model_path)
    settings, live = tracking.keywords(model), not audio.is_file()
    with ExitStack() as stack:
        stream = stack.enter_context(opened(output))
        stack.enter_context(threads(jobs))
        blocks: Iterable[Any]
        if not live and (found := find_recordings(audio, reading.options())[0]).is_symbols:
            symbols, grid, _ = read_steps(model, found, reading.options()).steps
            blocks = (symbols[at : at + 2**16] for at in range(0, len(symbols), 2**16))
            posteriors = model.stream(grid, **settings)
        else:
            sound = stack.enter_context(open_audio(audio, **reading.keywords()))
            blocks = _until_interrupted(sound.blocks()) if live else sound.blocks()
            with about(audio):
                posteriors = model.stream(sound.rate, live=live, **settings)
        with about(audio):
            if live and stream is sys.stdout and stream.isatty() and not (format or changes):
                from phonclass.cli.live_view import show

                show(posteriors.run(blocks))
            else:
                _write(posteriors.run(blocks), model.phones, stream, format_, changes)


def _write(
    parts: "Iterable[Posteriors]",
    phones: tuple[str, ...],
    stream: TextIO,
    format: str,
    changes: bool,
) -> None:
    import numpy as np

    from phonclass.io import TableWriter

    table = TableWriter(stream, ["time", "label", *(f"p({phone})" for phone in phones)], format)
    last = -1
    for part in filter(len, parts):
        best = part.posteriors.argmax(axis=1)
        shown = np.diff(best, prepend=last) != 0 if changes else slice(None)
        table.write_steps(part.times[shown], phones, best[shown], part.posteriors[shown])
        table.flush()
        last = best[-1]
    table.close()


def _until_interrupted(blocks: Iterator[Block]) -> Iterator[Block]:
    """Ctrl-C is the end of the input. It never strikes while a block is being worked on."""
    interrupted = waiting = False

    def interrupt(number: int, frame: object) -> None:
        nonlocal interrupted
        again, interrupted = interrupted, True
        if waiting or again:
            raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGINT, interrupt)
    try:
        while not interrupted:
            try:
                waiting = True
                block = next(blocks)
                waiting = False
            except (KeyboardInterrupt, StopIteration):
                return
            yield block
    finally:
        signal.signal(signal.SIGINT, earlier)
