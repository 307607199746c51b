"""Wall time and peak memory of every command and of its Python call, for each quantizer, on one
clip, on the Russian corpus and on ten times that; then start-up, jobs and many small files.
"""

import os
import shutil
import sys
from pathlib import Path

import soundfile
from _common import HERE, PHONCLASS, Bench, quickest, run, show

import phonclass

ON_A_CORPUS = "train", "inspect", "classify", "segment", "align", "evaluate", "audit"
COMMANDS = *ON_A_CORPUS, "quantize", "track", "plot"
QUANTIZERS = "spectral", "waveform", "pretrained"
#: The share of the Russian corpus in each size. `pretrained` gets a tenth of that.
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


def model_for(bench: Bench, quantizer: str) -> Path:
    return bench.model(bench.russian, *["--quantizer", quantizer] * (quantizer != "spectral"))


def commands(bench: Bench) -> None:
    given, seconds = bench.arguments, {}
    for size in given.sizes:
        for quantizer in given.quantizers:
            corpus, recording = make_input(
                bench, SIZES[size] / (10 if quantizer == "pretrained" else 1)
            )
            model, learning = model_for(bench, quantizer), [corpus, "--quantizer", quantizer]
            arguments = {
                "train": [*learning, "-o", bench.work / "timed.model"],
                "audit": learning,
                "inspect": [corpus],
                "quantize": [recording, "--model", model],
                "track": [model, recording],
                "plot": [model, recording, "-o", bench.work / "timed.png"],
            }
            for name in given.commands:
                command = [*PHONCLASS, name, *arguments.get(name, [model, corpus])]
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
    corpus = HERE.parent / "corpora" / "one" / "train"
    for quantizer in ("waveform", "spectral"):
        shutil.rmtree(cache := bench.work / "kernels", ignore_errors=True)
        command = ["env", f"NUMBA_CACHE_DIR={cache}", *PHONCLASS, "train", corpus]
        command += ["--quantizer", quantizer, "-o", os.devnull]
        cold, warm = run(command).seconds, run(command).seconds
        show(f"compiling, in a first train of {quantizer}", f"{cold - warm:.1f} s")
    for quantizer in ("waveform", "spectral"):
        taken = run([*PHONCLASS, "inspect", model_for(bench, quantizer)]).seconds
        show(f"inspect of a {quantizer} model of 51 phones", f"{taken:.2f} s")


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
        "jobs": jobs,
        "small": small_files,
        "phones": many_phones,
        "commands": commands,
    }
    narrowing = {"sizes": list(SIZES), "quantizers": QUANTIZERS, "commands": COMMANDS}
    parser = Bench.parser(__doc__, list(sections))
    for option, choices in narrowing.items():
        parser.add_argument(f"--{option}", nargs="+", choices=choices, default=choices)
    parser.add_argument("--python-sizes", nargs="*", choices=list(SIZES), default=list(SIZES))
    Bench(parser).run(sections)
