"""Noise, rooms and other speech: accuracy, and whether confidence falls with it."""

import shutil
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import _conditions
import _timit
import numpy as np
import soundfile
from _common import HERE, Bench, Split, evaluate, show
from _conditions import RATE, Condition
from alignment import errors, within
from from_transcripts import phone_string

import phonclass
from phonclass.io import read_annotation
from phonclass.training import metrics

PROMPTS = HERE.parent / "corpora" / "prompts"
Labelled = tuple[np.ndarray, list[phonclass.Interval]]


def music(bench: Bench) -> list[np.ndarray]:
    return [_conditions.read(path) for path in bench.arguments.music]


def spoiled(split: Split, condition: Condition) -> Iterator[Labelled]:
    rng = np.random.default_rng(0)
    for recording in split.test.recordings:
        clean = _conditions.read(recording.path)
        late = (len(samples := condition(rng, clean)) - len(clean)) / RATE
        labels = read_annotation(recording, split.test.options).intervals
        yield samples, [phonclass.Interval(a + late, b + late, x) for a, b, x in labels]


def judged(model: phonclass.Model, data: Iterator[Labelled]) -> str:
    """For each command: the share that is right, the mean confidence, and the calibration error."""
    tries, edits = defaultdict(list), []
    for samples, intervals in data:
        steps, truth = model.quantize(samples, RATE), np.array([x.label for x in intervals])
        answers = model.classify(steps, intervals=intervals)
        tries["classify"].append((truth == answers.labels, answers.posteriors.max(axis=1)))
        early = model.classify(steps, intervals=intervals, stop_at=0.8)
        own = ~np.isnan(early.stopped)
        tries["stop"].append(((truth == early.labels)[own], early.posteriors.max(axis=1)[own]))
        rows, spans = model.track(steps), steps.grid.spans(intervals, len(steps.symbols))
        own = np.concatenate([np.arange(*span) for span in spans])
        right = np.repeat(truth, np.diff(spans)[:, 0]) == np.array(rows.labels)[own]
        tries["track"].append((right, rows.posteriors.max(axis=1)[own]))
        found = model.segment(steps)
        hits = metrics.middles_right(intervals, [phonclass.Interval(*x[:3]) for x in found])
        own = ~np.isnan(hits)
        tries["segment"].append((hits[own] > 0, np.array([x.posterior for x in found])[own]))
        edits.append(metrics.edits(truth.tolist(), [x.label for x in found], model.decoder.pause))
    cells = []
    for name, own in tries.items():
        right, sure = map(np.concatenate, zip(*own, strict=True))
        error = metrics.calibration_error(metrics.reliability(right, sure))
        cells.append(f"{name} {100 * right.mean():.1f}/{100 * sure.mean():.0f} {error:.3f}")
    return f"{', '.join(cells)}, errors {metrics.Edits.total(edits).rate:.1%}"


def table(bench: Bench, *options: str) -> None:
    for split in bench.splits:
        model = phonclass.load(bench.model(split, *options))
        if options:  # A quarter of the Russian test part, since all of it must be encoded anew.
            split = split._replace(test=split.test._replace(files=split.test.files[:32]))
        for name, condition in _conditions.conditions(bench.languages, music(bench)).items():
            show(f"{split.name}, {name}", judged(model, spoiled(split, condition)))


def other_speech(bench: Bench) -> None:
    if not (prompts := bench.work / "prompts.model").exists():
        phonclass.train(PROMPTS / "train").save(prompts)
    for name, scores in (
        ("a model of the prompts on TIMIT", evaluate(prompts, *bench.timit.test.arguments)),
        ("a model of TIMIT on the prompts", evaluate(bench.model(bench.timit), PROMPTS / "test")),
    ):
        error = scores["calibration_error"]
        show(name, f"accuracy {scores['accuracy']:.1%}, calibration error {error:.3f}")


def not_speech(bench: Bench) -> None:
    """The share of the time that is called a phone with a posterior above a half."""
    rng = np.random.default_rng(0)
    sounds = {
        "music": [each[: 60 * RATE] for each in music(bench)],
        "hum": [0.05 * _conditions.hum(rng, 30 * RATE) for _ in range(2)],
        "noise": [_conditions.pink(rng, 30 * RATE), 0.1 * rng.normal(size=30 * RATE)],
    }
    for split in bench.splits:
        model = phonclass.load(bench.model(split))
        for name, own in sounds.items():
            steps, pause = [model.quantize(x, RATE) for x in own], model.decoder.pause
            rows = phonclass.Posteriors.join([model.track(each) for each in steps])
            tracked = (rows.posteriors.max(axis=1) > 0.5) & (np.array(rows.labels) != pause)
            found = [x for each in steps for x in model.segment(each)]
            seconds = sum(b - a for a, b, x, sure in found if x != pause and sure > 0.5)
            share = seconds / sum(each.duration for each in steps)
            show(f"{split.name}, {name}", f"track {tracked.mean():.1%}, segment {share:.1%}")


def _starts(files: Sequence[Path], folder: Path) -> Iterator[np.ndarray]:
    found = phonclass.align_corpus("builtin", folder)
    for path in files:
        (own,) = found[folder / path.parent.name / path.name].values()
        truth = _timit.folded_phones(path)
        counted = [False, *(not a.label == b.label == "sil" for a, b in pairwise(truth))]
        yield errors(truth, own.phones)[counted, 0]


def builtin(bench: Bench) -> None:
    files, rng = sorted(bench.arguments.data.glob("timit/*/*.wav")), np.random.default_rng(0)
    for name, condition in list(_conditions.conditions(bench.languages, music(bench)).items())[:5]:
        shutil.rmtree(folder := bench.work / "spoiled", ignore_errors=True)
        _timit.write_corpus(files, folder, ".txt", phone_string)
        for path in sorted(folder.rglob("*.wav")):
            soundfile.write(path, condition(rng, _conditions.read(path)), RATE, "FLOAT")
        show(f"builtin, TIMIT phone strings, {name}", within(_starts(files, folder)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", phonclass.PhonclassWarning)
    sections = {
        "spectral": table,
        "pretrained": lambda bench: table(bench, "--quantizer", "pretrained"),
        "other": other_speech,
        "not_speech": not_speech,
        "builtin": builtin,
    }
    parser = Bench.parser(__doc__, list(sections))
    parser.add_argument(
        "--music", type=Path, nargs="+", required=True, help="some recordings of it"
    )
    Bench(parser).run(sections)
