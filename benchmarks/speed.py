"""Wall time and peak memory of every command and of its Python call, for each quantizer, on one
clip, on part of the Russian corpus and on ten times that. Then start-up, an earlier release, jobs,
many small files and many phones.
"""

import shutil
import sys
from pathlib import Path

import soundfile
from _common import HERE, PHONCLASS, Bench, quickest, run, show

import phonclass

ON_A_CORPUS = "train", "inspect", "classify", "segment", "align", "evaluate", "audit"
COMMANDS = *ON_A_CORPUS, "builtin", "update", "apply", "quantize", "track", "plot"
#: The share of the Russian corpus that each quantizer gets, and the commands that it leaves out.
QUANTIZERS = {
    "spectral": (0.6, ()),
    "waveform": (0.03, ("inspect", "builtin", "update", "apply")),
    "pretrained": (0.01, ("inspect", "builtin", "apply")),
}
SIZES = {"clip": 0, "corpus": 1, "tenfold": 10}


def make_input(bench: Bench, share: float) -> tuple[Path, Path]:
    """A corpus, and the same audio as one recording. Past the whole corpus, its files repeat."""
    files = bench.russian.test.files + bench.russian.train.files
    corpus, recording = bench.work / f"corpus-{share:g}", bench.work / f"recording-{share:g}.wav"
    if not recording.exists():
        corpus.mkdir(exist_ok=True)
        with soundfile.SoundFile(recording, "w", 16_000, 1, "PCM_16") as whole:
            for index in range(max(round(share * len(files)), 1)):
                audio = files[index % len(files)]
                for path in (audio, audio.parents[1] / "lab" / f"{audio.stem}.lab"):
                    shutil.copyfile(path, corpus / f"{index:04}{path.suffix}")
                whole.write(soundfile.read(audio, dtype="int16")[0])
    return corpus, recording


def corrections_for(corpus: Path) -> Path:
    """A table of decisions that changes one label in every file."""
    header = "decision,label file,recording,tier,old label,new label,old start,new start,old end"
    rows = [f"{header},new end,folder,others\n"]
    for path in sorted(corpus.glob("*.lab")):
        start, end, label = phonclass.read_labels(path)[3]
        rows.append(f"change,{path.name},,,{label},x,{start},,{end},,{corpus.resolve()},*.lab\n")
    (table := corpus.with_name(f"{corpus.name}.csv")).write_text("".join(rows))
    return table


def model_for(bench: Bench, quantizer: str) -> Path:
    return bench.model(bench.russian, *["--quantizer", quantizer] * (quantizer != "spectral"))


def commands(bench: Bench) -> None:
    given, seconds = bench.arguments, {}
    for size in given.sizes:
        for quantizer in given.quantizers:
            share, left_out = QUANTIZERS[quantizer]
            corpus, recording = make_input(bench, SIZES[size] * share)
            model, learning = model_for(bench, quantizer), [corpus, "--quantizer", quantizer]
            trained, corrected = bench.work / "timed.model", bench.work / "corrected"
            lines = {
                "train": ["train", *learning, "-o", trained],
                "update": ["train", corpus, "--from", model, "-o", trained],
                "builtin": ["align", "builtin", corpus],
                "audit": ["audit", *learning],
                "apply": ["apply", corrections_for(corpus), "-o", corrected],
                "inspect": ["inspect", corpus],
                "quantize": ["quantize", recording, "--model", model],
                "track": ["track", model, recording],
                "plot": ["plot", model, recording, "-o", bench.work / "timed.png"],
            }
            for name in [each for each in given.commands if each not in left_out]:
                shutil.rmtree(corrected, ignore_errors=True)
                command = [*PHONCLASS, *lines.get(name, [name, model, corpus])]
                whole = run(command, keep_output=False)
                measured = f"command {whole.seconds:7.2f} s {whole.megabytes:5.0f} MB"
                seconds[size, quantizer, name] = whole.seconds
                if size == "tenfold" and (once := seconds.get(("corpus", quantizer, name))):
                    measured += f" ({whole.seconds / once:4.1f}× the corpus's time)"
                if size in given.python_sizes:
                    # -P, or kernels.py would hide a package of that name that transformers needs.
                    script = sys.executable, "-P", HERE / "_calls.py"
                    call = run([*script, name, model, corpus, recording, quantizer])
                    measured += f"   Python {float(call.output):7.3f} s {call.megabytes:5.0f} MB"
                show(f"{size}, {quantizer}, {name}", measured)


def start_up(bench: Bench) -> None:
    model, clip = model_for(bench, "spectral"), bench.russian.test.files[0]
    for name, command, module in (
        ("--help", ["--help"], "typer"),
        ("classify of one clip", ["classify", model, clip], "hmmlearn.hmm"),
    ):
        ours = quickest([*PHONCLASS, *command], 9).seconds
        theirs = quickest([sys.executable, "-c", f"import {module}"], 9).seconds
        show(name, f"{ours:.3f} s, {ours / theirs:.2f}× importing {module}")
    for quantizer in ("waveform", "spectral"):
        taken = run([*PHONCLASS, "inspect", model_for(bench, quantizer)]).seconds
        show(f"inspect of a {quantizer} model of 51 phones", f"{taken:.2f} s")


def against_release(bench: Bench) -> None:
    """`--release` is a checkout of an earlier release, which runs in this same environment."""
    if (release := bench.arguments.release) is None:
        return

    def seconds(code: Path, *arguments: object, cold: bool = False) -> float:
        cache = bench.work / ("kernels" if code == release else "own-kernels")
        if cold:
            shutil.rmtree(cache, ignore_errors=True)
        command = ["env", f"NUMBA_CACHE_DIR={cache}", f"PYTHONPATH={code}", sys.executable, "-P"]
        return run([*command, "-m", "phonclass", *arguments]).seconds

    def compiling(code: Path, *arguments: object) -> float:
        cold = min(seconds(code, *arguments, cold=True) for _ in range(2))
        return cold - min(seconds(code, *arguments) for _ in range(2))

    def report(work: str, ours: float, theirs: float) -> None:
        show(work, f"{ours:.1f} s, {ours / theirs:.2f}× the release's {theirs:.1f} s")

    few, output = HERE.parent / "corpora" / "one" / "train", ("-o", bench.work / "timed.model")
    theirs = compiling(release, "train", few, *output)
    report(
        "compiling, in a first align builtin",
        compiling(HERE.parent, "align", "builtin", few),
        theirs,
    )
    report("compiling, in a first train", compiling(HERE.parent, "train", few, *output), theirs)
    for split in bench.splits:
        line = "train", *split.train.arguments, *output
        report(f"train, {split.name}", seconds(HERE.parent, *line), seconds(release, *line))


def jobs(bench: Bench) -> None:
    model, (corpus, recording) = model_for(bench, "spectral"), make_input(bench, 1)
    encoded, trained = model_for(bench, "pretrained"), bench.work / "timed.model"
    lines = {name: [name, model, corpus] for name in ("classify", "segment", "align", "evaluate")}
    lines |= {
        "train, TIMIT": ["train", *bench.timit.train.arguments, "-o", trained],
        "audit, TIMIT": ["audit", *bench.timit.train.arguments],
        "track, one file": ["track", model, recording],
        "quantize, one file": ["quantize", recording, "--model", model],
        "segment, one file": ["segment", model, recording],
        "segment, pretrained": ["segment", encoded, make_input(bench, 0.3)[0]],
    }
    for name, line in lines.items():
        times, results = [], set()
        for count in (1, 2):
            trained.write_bytes(b"")
            done = run([*PHONCLASS, *line, "--jobs", count])
            times.append(done.seconds)
            results.add((done.output, trained.read_bytes()))
        same = "the same" if len(results) == 1 else "DIFFERENT"
        show(f"{name}, two jobs", f"{times[0] / times[1]:.2f}× as fast, with {same} results")


def small_files(bench: Bench) -> None:
    samples = phonclass.read_audio(bench.russian.test.files[0]).samples[16_000:19_200]
    for count in (5_000, 50_000):
        corpus = bench.work / f"small-{count}"
        for index in range(0 if corpus.exists() else count):
            (folder := corpus / str(index // 1000)).mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / f"{index}.wav", samples, 16_000)
            (folder / f"{index}.lab").write_text("0.0 0.1 a\n0.1 0.2 n\n")
        for command in (["inspect"], ["classify", model_for(bench, "spectral")]):
            done = quickest([*PHONCLASS, *command, corpus], 2, keep_output=False)
            show(
                f"{command[0]}, {count:,} small files",
                f"{done.seconds:.1f} s, {done.megabytes:.0f} MB",
            )


def many_phones(bench: Bench) -> None:
    """Each Russian phone is split in 2 and in 19 by its file, with as much data for each part."""
    files = bench.russian.train.files + bench.russian.test.files
    for parts in (2, 19):
        shutil.rmtree(corpus := bench.work / "phones", ignore_errors=True)
        corpus.mkdir()
        for index, audio in enumerate(files[: 8 * parts]):
            labels = phonclass.read_labels(audio.parents[1] / "lab" / f"{audio.stem}.lab")
            rows = (f"{a:f}\t{b:f}\t{x}{index % parts}\n" for a, b, x in labels)
            Path(shutil.copy(audio, corpus)).with_suffix(".txt").write_text("".join(rows))
        done = run([*PHONCLASS, "train", corpus, "-o", model := bench.work / "timed.model"])
        count = len(phonclass.load(model).phones)
        show(f"train, {count} phones", f"{done.cpu_seconds:.0f} CPU s, {done.megabytes:.0f} MB")


if __name__ == "__main__":
    sections = {
        "start": start_up,
        "release": against_release,
        "jobs": jobs,
        "small": small_files,
        "phones": many_phones,
        "commands": commands,
    }
    narrowing = {"sizes": list(SIZES), "quantizers": list(QUANTIZERS), "commands": COMMANDS}
    parser = Bench.parser(__doc__, list(sections))
    for option, choices in narrowing.items():
        parser.add_argument(f"--{option}", nargs="+", choices=choices, default=choices)
    parser.add_argument("--python-sizes", nargs="*", choices=list(SIZES), default=list(SIZES))
    parser.add_argument("--release", type=Path, help="a checkout of 0.1.0, to compare with")
    Bench(parser).run(sections)
