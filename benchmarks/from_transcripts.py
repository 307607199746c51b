"""Starting from transcripts alone: `align builtin`, and `train` with few boundaries or none."""

import shutil
import warnings
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import _timit
import numpy as np
from _common import PHONCLASS, Bench, evaluate, run, show
from alignment import by_file, errors, list_errors, timit_dictionary, within, word_edges, word_list

import phonclass


def phone_string(path: Path) -> str:
    return " ".join(each.label for each in _timit.folded_phones(path))


def strings(files: Sequence[Path], folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return _timit.write_corpus(files, folder, ".txt", phone_string)


def timit(bench: Bench) -> None:
    files = sorted(bench.arguments.data.glob("timit/*/*.wav"))
    found = phonclass.align_corpus("builtin", corpus := strings(files, bench.work / "strings"))
    off = {}
    for path in files:
        (own,) = found[corpus / path.parent.name / path.name].values()
        truth = _timit.folded_phones(path)
        counted = [False, *(not a.label == b.label == "sil" for a, b in pairwise(truth))]
        off[path] = errors(truth, own.phones)[counted, 0]
    show("builtin, TIMIT phone strings", within(off.values()))
    show("  the four test speakers", within(off[x] for x in files if x.parent.name >= "dr5"))
    for options in (("--dictionary", timit_dictionary(bench)), ("--language", "en-us")):
        show(
            f"builtin, TIMIT word edges, {options[0]}",
            word_edges(bench, "builtin", files, *options),
        )


def _show_lists(what: str, off: list[np.ndarray]) -> None:
    every = np.concatenate(off)
    mean = 1000 * every[np.isfinite(every)].mean()
    show(what, f"{within(off)}, mean error {mean:.1f} ms; every second list {within(off[1::2])}")


def lists(bench: Bench) -> None:
    together, alone, builtin = [], [], phonclass.Builtin()
    for language in bench.languages:
        truth = word_list(language, folder := bench.work / "list")
        found = phonclass.align_corpus("builtin", folder, dictionary="ipa", skip_bad=True)
        phones = {path.stem: own.phones for path, each in found.items() for own in each.values()}
        together.append(list_errors(truth, phones))
        for path in found:
            audio, text = phonclass.read_audio(path), path.with_suffix(".txt").read_text()
            phones[path.stem] = builtin.align_words(*audio, text, dictionary="ipa").phones
        alone.append(list_errors(truth, phones))
        show(
            f"  {language.name}", f"{within(together[-1:])}; a file at a time {within(alone[-1:])}"
        )
    _show_lists("builtin, word lists", together)
    _show_lists("  a file at a time", alone)


def tenth(bench: Bench) -> None:
    off = []
    for language in bench.languages:
        truth = word_list(language, folder := bench.work / "list", 10)
        model = phonclass.train(folder, dictionary="ipa")
        files = [x for x in folder.iterdir() if x.stem in truth]
        found = phonclass.align_corpus(model, files, dictionary="ipa", skip_bad=True)
        phones = {path.stem: own.phones for path, each in found.items() for own in each.values()}
        off.append(list_errors(truth, phones))
    _show_lists("train with a tenth segmented, word lists", off)


def no_times(bench: Bench) -> None:
    folder, model = (
        strings(bench.timit.train.files, bench.work / "strings"),
        bench.work / "own.model",
    )
    run([*PHONCLASS, "train", folder, "-o", model])
    for name, path in (("phone strings", model), ("boundaries", bench.model(bench.timit))):
        accuracy = evaluate(path, *bench.timit.test.arguments)["accuracy"]
        show(f"TIMIT accuracy, trained on {name}", f"{accuracy:.1%}")


def hours(bench: Bench) -> None:
    """The Russian sentences, as the voices of several speakers."""
    files = bench.russian.train.files + bench.russian.test.files
    shutil.rmtree(corpus := bench.work / "hours", ignore_errors=True)
    for count in (372, 3720):
        for number in range(count):
            path = files[number % len(files)]
            (folder := corpus / f"speaker{number // 372}").mkdir(parents=True, exist_ok=True)
            if not (copy := folder / f"{number}.wav").exists():
                shutil.copyfile(path, copy)
                labels = phonclass.read_labels(path.parents[1] / "lab" / f"{path.stem}.lab")
                copy.with_suffix(".txt").write_text(" ".join(each.label for each in labels))
        done = run([*PHONCLASS, "align", "builtin", corpus])
        found = by_file(done.output)
        truths = (
            phonclass.read_labels(x.parents[1] / "lab" / f"{x.stem}.lab") for x in files[:372]
        )
        right = within(errors(own, found[str(at)])[1:, 0] for at, own in enumerate(truths))
        length = sum(own[-1].end for own in found.values()) / 3600
        show(
            f"builtin, {length:.1f} h",
            f"{done.cpu_seconds:.0f} CPU s, {done.megabytes:.0f} MB, {right}",
        )
    shutil.rmtree(corpus)


if __name__ == "__main__":
    warnings.simplefilter("ignore", phonclass.PhonclassWarning)
    sections = {x.__name__: x for x in (timit, lists, tenth, no_times, hours)}
    Bench(Bench.parser(__doc__, list(sections))).run(sections)
