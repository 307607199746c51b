"""The `phonclass` command. Each subcommand parses, calls the library, and prints.

Nothing heavy is imported until a subcommand runs, so that `--help` is quick.
"""

import atexit
import gc
import os
from typing import Annotated

import typer

from phonclass.cli import (
    align,
    apply,
    audit,
    classify,
    evaluate,
    inspect,
    plot,
    quantize,
    segment,
    track,
    train,
)
from phonclass.cli.command import as_command
from phonclass.cli.help import PlainHelp
from phonclass.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

for _function in (
    *(inspect.inspect, train.train, classify.classify, track.track, segment.segment, align.align),
    *(evaluate.evaluate, audit.audit, apply.apply, plot.plot, quantize.quantize),
):
    _summary = str(_function.__doc__).splitlines()[0]
    app.command(cls=PlainHelp, short_help=_summary)(as_command(_function))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"phonclass {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn phones from labelled recordings, then classify, track, segment and align speech.

    \b
    Examples:
      phonclass inspect corpus/
      phonclass train corpus/ -o my.model
      phonclass segment my.model new.wav -o new.TextGrid
    """


def main() -> None:
    # Searching the libraries' many objects for cycles, also at exit, is a third of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # The jobs share out the cores, so BLAS need not start threads of its own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # torch would keep its kernels for a thousand lengths of audio, which take a gigabyte.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "64")
    # On Windows typer would expand every pattern, those of --include too; see `command.py`.
    app(prog_name="phonclass", windows_expand_args=False)
