from pathlib import Path
from typing import Annotated, get_args

import typer
from typer import Argument, Option

from phonclass.cli import options
from phonclass.cli.options import AudioReading, TableFormat
from phonclass.cli.output import check_outputs, chosen_format, opened


def quantize(
    audio: Annotated[Path, Argument(metavar="AUDIO", help="A recording, or - for standard input.")],
    *,
    model_path: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Use this model's quantizer.")
    ] = None,
    sample_rate: options.SampleRate = None,
    subsample: options.Subsample = None,
    levels: options.Levels = None,
    output: options.Output = None,
    format: Annotated[TableFormat | None, Option(help=options.FORMAT_HELP)] = None,
    jobs: options.Jobs = None,
    loading: options.Loading,
    reading: AudioReading,
) -> None:
    """Print each step's symbol, by a model's quantizer or the paper's.

    \b
    Examples:
      phonclass quantize word.wav --levels 8
      phonclass quantize word.wav --model my.model -o word.csv
    """
    given = {"sample_rate": sample_rate, "subsample": subsample, "levels": levels}
    settings = {name: value for name, value in given.items() if value is not None}
    if model_path is not None and settings:
        raise typer.BadParameter("a model has its own rate, step and levels.", param_hint="--model")
    from phonclass.errors import about
    from phonclass.io import TableWriter, open_audio
    from phonclass.quantizers.waveform import WaveformQuantizer
    from phonclass.runtime.threads import threads

    model = None if model_path is None else loading.load(model_path)
    quantizer = WaveformQuantizer(**settings) if model is None else model.quantizer
    format_ = chosen_format(format, output, get_args(TableFormat))
    check_outputs([output], [audio], reading, model_path)
    with opened(output) as stream, open_audio(audio, **reading.keywords()) as sound, threads(jobs):
        with about(audio):
            symbols_stream = quantizer.stream(sound.rate)
        table, done = TableWriter(stream, ["time", "symbol"], format_), 0
        for symbols in symbols_stream.run(sound.blocks()):
            table.write_steps(quantizer.grid.times(len(symbols), done), None, symbols)
            table.flush()
            done += len(symbols)
        table.close()
