"""The options and the run that `classify`, `segment` and `align` share."""

import os
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import typer
from typer import Option

from phonclass import __version__
from phonclass.cli import terminal
from phonclass.cli.options import FORMAT_HELP, Device, FileReading, Jobs, SkipBad
from phonclass.cli.output import chosen_format, opened

if TYPE_CHECKING:
    from phonclass.batch import Outcome
    from phonclass.model import Model
    from phonclass.tasks import Task

Format = Literal["table", "csv", "jsonl", "textgrid", "lab", "ctm", "audacity"]
_ONE_RECORDING_EACH = ("textgrid", "lab", "audacity")


@dataclass
class Batching:
    # Not a Path, which would lose the slash that marks a folder.
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="PATH", help="A file, or a folder/ for a file each."),
    ] = None
    format: Annotated[Format | None, Option(help=FORMAT_HELP)] = None
    keep_tiers: Annotated[
        bool, Option("--keep-tiers", help="Put the input TextGrid's tiers beside the new one.")
    ] = False
    skip_bad: SkipBad = False
    resume: Annotated[
        bool, Option("--resume", help="Skip files in the output folder that are up to date.")
    ] = False
    jobs: Jobs = None
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None
    device: Device = None


def run_batch(
    model_path: Path,
    model: "Model",
    task: "Task",
    inputs: list[Path],
    reading: FileReading,
    batching: Batching,
    transcripts: bool = False,
) -> None:
    from phonclass import batch
    from phonclass.io import find_recordings, load_label_map

    options = reading.options()
    label_map = sorted(load_label_map(options.label_map).items())  # A bad one is one error.
    recordings = find_recordings(inputs, options, transcripts=transcripts)
    output = None if batching.output in (None, "-") else Path(str(batching.output))
    format = chosen_format(batching.format, output, get_args(Format))
    per_file = output is not None and (
        output.is_dir()
        or str(batching.output).endswith(("/", os.sep))
        or (format in _ONE_RECORDING_EACH and (len(recordings) > 1 or inputs[0].is_dir()))
        or (not output.suffix and (batching.resume or batching.cluster is not None))
    )
    if not per_file and (
        batching.resume or (format in _ONE_RECORDING_EACH and len(recordings) > 1)
    ):
        raise typer.BadParameter("name a folder, to get a file for each input.", param_hint="-o")
    if batching.keep_tiers and format != "textgrid":
        raise typer.BadParameter("it needs --format textgrid.", param_hint="--keep-tiers")
    if batching.cluster is None:
        pool = batch.local_pool(batching.jobs)
    elif Path("-") in inputs:
        raise typer.BadParameter("workers cannot read standard input.", param_hint="--cluster")
    else:
        from phonclass.cluster import cluster_pool

        pool = cluster_pool(batching.cluster)

    job = batch.Job(model, task, options, format, batching.keep_tiers)
    sources = [model_path, *reading.files()]
    sources += [path for each in recordings for path in (each.path, each.label_path)]
    if output is not None and per_file:
        import hashlib

        from phonclass.journal import Journal

        batch.check_outputs(output, recordings, format, sources)
        digest = hashlib.sha256(model_path.read_bytes()).hexdigest()
        settings = __version__, digest, task, options, label_map, format, batching.keep_tiers
        journal = Journal(output, hashlib.sha256(ascii(settings).encode()).hexdigest())
        outcomes = batch.to_folder(job, recordings, pool, journal, batching.resume)
        failures = _follow(outcomes, len(recordings), batching.skip_bad, show_bar=True)
    else:
        with opened(output, sources) as stream:
            outcomes = batch.to_stream(job, recordings, pool, stream)
            failures = _follow(outcomes, len(recordings), batching.skip_bad, not stream.isatty())
    if failures and batching.skip_bad:
        terminal.say(f"Skipped {failures} bad file(s) of {len(recordings)}.")
    elif failures:
        terminal.fail(f"{failures} of {len(recordings)} files failed. The others are done.")


def _follow(outcomes: "Generator[Outcome]", count: int, skip_bad: bool, show_bar: bool) -> int:
    """Report each failure as it comes, and count them. If all fail, there is no result to keep."""
    failures = 0
    with terminal.progress_bar(show_bar and count > 1) as progress, closing(outcomes):
        for outcome in outcomes:
            progress("Working", 1 / count)
            if outcome.error is not None:
                failures += 1
                terminal.say(f"{'Warning' if skip_bad else 'Error'}: {outcome.error}")
    if failures == count:
        raise typer.Exit(1)
    return failures
