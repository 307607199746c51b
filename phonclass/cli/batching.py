"""The options and the run that `classify`, `segment` and `align` share."""

import logging
import os
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import typer
from typer import Option

from phonclass.cli import terminal
from phonclass.cli.options import FORMAT_HELP, Jobs, Overwrite, Reading, SkipBad, Words
from phonclass.cli.output import check_folder, check_outputs, chosen_format, implied_format, opened
from phonclass.errors import grouped_warnings

if TYPE_CHECKING:
    from phonclass.batch.runner import Outcome, Pool
    from phonclass.batch.tasks import Task
    from phonclass.model.model import Model

Format = Literal["table", "csv", "jsonl", "textgrid", "eaf", "lab", "ctm", "audacity"]
_ONE_RECORDING_EACH = ("textgrid", "eaf", "lab", "audacity")


@dataclass
class Batching:
    # Not a Path, which would lose the slash that marks a folder.
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="PATH", help="A file, or a folder/ for a file each."),
    ] = None
    format: Annotated[Format | None, Option(help=FORMAT_HELP)] = None
    keep_tiers: Annotated[
        bool, Option("--keep-tiers", help="Put the input's own tiers before the new ones.")
    ] = False
    overwrite: Overwrite = False
    skip_bad: SkipBad = False
    resume: Annotated[
        bool, Option("--resume", help="Skip files in the output folder that are up to date.")
    ] = False
    jobs: Jobs = None
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None


def run_batch(
    model_path: Path | None,
    model: "Model | None",
    task: "Task",
    inputs: list[Path],
    reading: Reading,
    batching: Batching,
    words: Words | None = None,
    *also_read: Path | None,
) -> None:
    from phonclass import io
    from phonclass.batch import outputs, runner
    from phonclass.io.labels.formats import FORMATS

    output = None if batching.output in (None, "-") else Path(str(batching.output))
    format = chosen_format(batching.format, output, get_args(Format))
    if batching.keep_tiers and not FORMATS.get(format, FORMATS["table"]).has_tiers:
        raise typer.BadParameter("it needs --format textgrid or eaf.", param_hint="--keep-tiers")
    folder = output if output and _is_folder(output, format, inputs, batching) else None
    if batching.resume and folder is None:
        raise typer.BadParameter("--resume needs a folder/ to look in.", param_hint="-o")
    options = reading.options(words)
    io.load_label_map(options.label_map)  # A bad one is one error, not one for each file.
    place = folder or (output.parent if output else Path())
    job = runner.Job(model, task, options, format, batching.keep_tiers, place, bool(folder))
    pool = _pool(inputs, batching)

    def ready(recordings: Sequence[io.Recording]) -> runner.Job:
        with terminal.progress_bar(model is None) as progress:
            return job.ready(recordings, batching.jobs, progress)

    if folder is None:
        recordings = job.find_recordings(inputs)
        if format in _ONE_RECORDING_EACH and len(recordings) > 1:
            raise typer.BadParameter(
                f"name a folder/, since a {format} file holds one recording.", param_hint="-o"
            )
        check_outputs([output], inputs, reading, model_path, *also_read, words=words)
        with outputs.guarded(output, format, batching.overwrite), opened(output) as stream:
            outcomes = outputs.to_stream(ready(recordings), recordings, pool, stream)
            failures = _follow(outcomes, len(recordings), batching.skip_bad, not stream.isatty())
    else:
        check_folder(folder)
        results = outputs.ResultFolder(job, inputs, model_path, also_read, batching.overwrite)
        recordings = results.recordings
        outcomes = results.write(ready(recordings), pool, batching.resume)
        failures = _follow(outcomes, len(recordings), batching.skip_bad, show_bar=True)
    if failures and batching.skip_bad:
        terminal.say(f"Skipped {failures} bad file(s) of {len(recordings)}.")
    elif failures:
        terminal.fail(f"{failures} of {len(recordings)} files failed. The others are done.")


def _is_folder(output: Path, format: str, inputs: list[Path], batching: Batching) -> bool:
    if output.is_dir() or str(batching.output).endswith(("/", os.sep)):
        return True
    if format in _ONE_RECORDING_EACH and (len(inputs) > 1 or inputs[0].is_dir()):
        return not implied_format(output) and output.suffix.lower() != ".txt"
    return not output.suffix and (batching.resume or batching.cluster is not None)


def _pool(inputs: list[Path], batching: Batching) -> "Pool":
    from phonclass.batch import runner

    piped = any(str(each) == "-" or each.is_fifo() for each in inputs)
    if batching.cluster is None:
        return runner.this_thread if piped else runner.local_pool(batching.jobs)
    if piped:
        raise typer.BadParameter("workers cannot read a pipe.", param_hint="--cluster")
    from phonclass.batch.cluster import cluster_pool

    # Dask and Tornado log tracebacks for losses that they recover from, or that we report.
    for name in ("distributed", "distributed.client", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    return cluster_pool(batching.cluster)


def _follow(outcomes: "Generator[Outcome]", count: int, skip_bad: bool, show_bar: bool) -> int:
    """Report each failure as it comes, and count them. If all fail, there is no result to keep."""
    from phonclass.model.reporting import warn_of_lacks

    failures = resumed = 0
    unknown, borrowed = Counter[str](), dict[str, str]()
    bar = terminal.progress_bar(show_bar and count > 1)
    with grouped_warnings(), bar as progress, closing(outcomes):
        for outcome in outcomes:
            progress("Working", 1 / count)
            resumed += outcome.resumed
            unknown.update(outcome.unknown)
            borrowed |= outcome.borrowed
            if outcome.error is not None:
                failures += 1
                terminal.say(f"{'Warning' if skip_bad else 'Error'}: {outcome.error}")
    warn_of_lacks(unknown, borrowed)
    if resumed:
        terminal.note(f"{resumed:,} of {count:,} files were up to date.")
    if failures == count:
        if count > 1 or skip_bad:
            terminal.fail("Every file failed, so there is no result.")
        raise typer.Exit(1)
    return failures
