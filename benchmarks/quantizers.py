"""The pretrained quantizer's scores and speed, and all three quantizers by minutes of labels."""

from itertools import accumulate

import numpy as np
from _common import PHONCLASS, Bench, Split, evaluate, quickest, show, summary
from matplotlib.figure import Figure
from speed import make_input

from phonclass.io import audio_info
from phonclass.settings import DEFAULT_ENCODER

PRETRAINED = "--quantizer", "pretrained"
MINUTES = {"TIMIT": (0.5, 1, 2), "Russian": (1, 3, 10)}


def scores(bench: Bench) -> None:
    for encoder in bench.arguments.encoders:
        for split in bench.splits:
            model = bench.model(split, *with_encoder(encoder))
            show(f"{split.name}, {encoder}", summary(evaluate(model, *split.test.arguments)))


def with_encoder(name: str) -> tuple[str, ...]:
    return PRETRAINED if name == DEFAULT_ENCODER else (*PRETRAINED, "--encoder", name)


def lists(bench: Bench) -> None:
    for encoder in bench.arguments.encoders:
        found = [
            evaluate("--cross-validate", 5, x, *with_encoder(encoder)) for x in bench.languages
        ]
        counts = [each["intervals"] for each in found]
        accuracy = np.average([each["accuracy"] for each in found], weights=counts)
        show(f"word lists, 5 folds by file, {encoder}", f"{accuracy:.1%} of {sum(counts):,}")


def speed(bench: Bench) -> None:
    recording = make_input(bench, 0.1)[1]
    for encoder in bench.arguments.encoders:
        command = [*PHONCLASS, "segment", bench.model(bench.timit, *with_encoder(encoder))]
        done = quickest([*command, recording], 2)
        minutes = audio_info(recording).duration / 60
        show(
            f"segment, {minutes:.0f} minutes, {encoder}",
            f"{done.seconds:.1f} s, {done.megabytes:.0f} MB",
        )


def first_minutes(split: Split, minutes: float) -> tuple[Split, float]:
    """By file name across the speakers' folders, so that a small part has several speakers too."""
    folders = [path.parent for path in split.train.files]
    turns = sorted(
        (index - folders.index(path.parent), path) for index, path in enumerate(split.train.files)
    )
    totals = list(accumulate(audio_info(path).duration / 60 for _, path in turns))
    files = [path for (_, path), total in zip(turns, totals, strict=True) if total <= minutes]
    name = split.name if len(files) == len(turns) else f"{split.name}-{minutes}"
    return Split(name, split.train._replace(files=files), split.test), totals[len(files) - 1]


def curves(bench: Bench) -> None:
    figure = Figure(figsize=(8.4, 3.4), layout="constrained")
    colours = {"pretrained": "#009E73", "spectral": "#0072B2", "waveform": "#D55E00"}
    for split, axes in zip(bench.splits, figure.subplots(1, 2, sharey=True), strict=True):
        parts = [first_minutes(split, minutes) for minutes in (*MINUTES[split.name], 1e9)]
        lengths = [minutes for _, minutes in parts]
        # A quarter of the Russian test part is plenty for a curve.
        test = split.test._replace(files=split.test.files[:32])
        for quantizer, colour in colours.items():
            options = () if quantizer == "spectral" else ("--quantizer", quantizer)
            models = [bench.model(part, *options) for part, _ in parts]
            shares = [100 * evaluate(model, *test.arguments)["accuracy"] for model in models]
            points = (f"{x:.1f} min {y:.1f}%" for x, y in zip(lengths, shares, strict=True))
            show(f"{split.name}, {quantizer}", ", ".join(points))
            axes.semilogx(lengths, shares, "o-", color=colour, label=quantizer)
        axes.set(xlabel="minutes of labelled speech", ylim=(0, 100))
        axes.set_xticks(lengths, [f"{x:.2g}" for x in lengths])
        axes.set_xticks([], minor=True)
        axes.set_title(f"{split.name}, {'new speakers' if split is bench.timit else 'one speaker'}")
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("phones right (%)")
    figure.legend(handles=figure.axes[0].lines, loc="outside right center", frameon=False)
    figure.savefig(bench.work / "learning_curves.png", dpi=110)


if __name__ == "__main__":
    sections = {"scores": scores, "lists": lists, "speed": speed, "curves": curves}
    parser = Bench.parser(__doc__, list(sections))
    parser.add_argument("--encoders", nargs="+", default=[DEFAULT_ENCODER, "openai/whisper-base"])
    Bench(parser).run(sections)
