"""What the benchmarks on real speech share: the splits, and running whole commands."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from phonclass.io import CorpusOptions, Recording, find_recordings

HERE = Path(__file__).parent
PHONCLASS = [sys.executable, "-m", "phonclass"]
PEER = [sys.executable, HERE / "_peers.py"]


class Part(NamedTuple):
    files: list[Path]
    label_map: str | None

    @property
    def arguments(self) -> list[object]:
        return [*self.files, *(["--label-map", self.label_map] if self.label_map else [])]

    @property
    def options(self) -> CorpusOptions:
        return CorpusOptions(label_map=self.label_map)

    @property
    def recordings(self) -> list[Recording]:
        return find_recordings(self.files, self.options)


class Split(NamedTuple):
    name: str
    train: Part
    test: Part


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    cpu_seconds: float


class Bench:
    """The data that the command line names, and a folder that keeps trained models."""

    @staticmethod
    def parser(description: str | None, sections: Sequence[str]) -> argparse.ArgumentParser:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--data", type=Path, required=True, help="holds timit/ and voxangeles/")
        parser.add_argument("--russian", type=Path, required=True, help="festvox-ru, unpacked")
        parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
        parser.add_argument("--only", nargs="+", choices=sections, default=sections)
        return parser

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self.arguments = given = parser.parse_args()
        self.work: Path = given.work
        self.work.mkdir(parents=True, exist_ok=True)
        self.languages = sorted(given.data.glob("voxangeles/*/"))
        timit = (sorted(given.data.glob(f"timit/dr[{x}]-*/s[ix]*.wav")) for x in ("1-4", "56"))
        self.timit = Split("TIMIT", *(Part(files, "timit39") for files in timit))
        russian = sorted(given.russian.rglob("wav/*.wav"))
        self.russian = Split("Russian", Part(russian[:500], None), Part(russian[-120:], None))
        self.splits = self.timit, self.russian

    def run(self, sections: Mapping[str, Callable[["Bench"], None]]) -> None:
        for section in self.arguments.only:
            sections[section](self)

    def model_path(self, split: Split, *options: object) -> Path:
        return self.work / f"{split.name}{''.join(map(str, options)).replace('/', '-')}.model"

    def train(self, split: Split, *options: object) -> Run:
        path = self.model_path(split, *options)
        return run([*PHONCLASS, "train", *split.train.arguments, *options, "-o", path])

    def model(self, split: Split, *options: object) -> Path:
        """Trained once. Empty the work folder after a change to training."""
        if not self.model_path(split, *options).exists():
            self.train(split, *options)
        return self.model_path(split, *options)


def run(command: Sequence[object], *, one_core: bool = False, keep_output: bool = True) -> Run:
    """Wall time and peak memory of a whole command."""

    def pin() -> None:
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            # GNU time starts small, so the peak is the command's own and not this process's.
            ["time", "--format=%U %S %M", *map(str, command)],
            stdout=output if keep_output else subprocess.DEVNULL,
            stderr=errors,
            preexec_fn=pin if one_core else None,
        )
        failed, seconds = process.wait(), time.perf_counter() - began
        output.seek(0), errors.seek(0)
        said = errors.read()
        if failed:
            sys.exit(f"{' '.join(map(str, command[:5]))} ... failed:\n{said}")
        user, system, kilobytes = map(float, said.split()[-3:])
        return Run(seconds, kilobytes / 1000, output.read(), user + system)


def quickest(command: Sequence[object], repeats: int = 3, **options: Any) -> Run:
    """The best of a few runs, so that compiling and a cold disk are left out."""
    return min(run(command, **options) for _ in range(repeats))


def evaluate(*arguments: object) -> dict[str, Any]:
    return json.loads(run([*PHONCLASS, "evaluate", *arguments, "--format", "json"]).output)


def show(what: str, measured: str) -> None:
    print(f"{what:<52} {measured}", flush=True)


def summary(scores: dict[str, Any]) -> str:
    edges = scores["boundaries"]
    return (
        f"accuracy {scores['accuracy']:.2%} of {scores['intervals']}, calibration error "
        f"{scores['calibration_error']:.3f}, phone error rate {scores['phone_error_rate']:.2%}, "
        f"within 20 ms {edges['within_ms']['20']:.2%}, offset {edges['median_offset_ms']:+.1f} ms"
    )
