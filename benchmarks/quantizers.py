"""The pretrained quantizer's scores and speed, and all three quantizers by minutes of labels."""

from itertools import accumulate

from _common import PEER, PHONCLASS, Bench, Split, evaluate, run, show, summary
from matplotlib.figure import Figure

from phonclass.io import audio_info

PRETRAINED = "--quantizer", "pretrained"
MINUTES = {"TIMIT": (0.5, 1, 2), "Russian": (1, 3, 10)}


def scores(bench: Bench) -> None:
    for split in bench.splits:
        model = bench.model(split, *PRETRAINED)
        show(f"{split.name}, pretrained", summary(evaluate(model, *split.test.arguments)))
    for folder in bench.languages:
        crossed = evaluate("--cross-validate", 5, folder, *PRETRAINED)
        show(f"VoxAngeles {folder.name}, pretrained, 5 folds by file", summary(crossed))


def speed(bench: Bench) -> None:
    files = bench.timit.train.files + bench.timit.test.files
    seconds = sum(audio_info(path).duration for path in files)
    commands = {
        "segment, pretrained": [*PHONCLASS, "segment", bench.model(bench.timit, *PRETRAINED)],
        "pocketsphinx with triphones": [*PEER, "pocketsphinx", "segment", "-", "--triphones"],
    }
    for name, command in commands.items():
        taken = run([*command, *files], one_core=True).seconds
        show(
            f"{name}, {seconds:.0f} s, one core",
            f"{taken:.1f} s, {taken / seconds:.3f} × real time",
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
    sections = {"scores": scores, "speed": speed, "curves": curves}
    Bench(Bench.parser(__doc__, list(sections))).run(sections)
