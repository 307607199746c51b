"""Aligning words, interviews, word lists, and transcripts that are long or wrong."""

import csv
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import _timit
import numpy as np
import soundfile
import soxr
from _common import PHONCLASS, Bench, quickest, run, show
from rapidfuzz.distance import Levenshtein

import phonclass
from phonclass import Interval, read_audio, read_labels
from phonclass.text.ipa import plain

RATE = 16_000


def errors(reference: Sequence[Interval], found: Sequence[Interval]) -> np.ndarray:
    """(intervals, 2) how far each start and end is off; infinite where it was left out."""
    off = np.full((len(reference), 2), np.inf)
    labels = ([plain(each.label) for each in own] for own in (reference, found))
    for a, b, size in Levenshtein.opcodes(*labels).as_matching_blocks():
        for at in range(size):
            off[a + at] = np.abs(np.subtract(reference[a + at][:2], found[b + at][:2]))
    return off


def within(off: Iterable[np.ndarray], seconds: float = 0.02) -> str:
    every = np.concatenate([np.ravel(each) for each in off])
    return f"{np.mean(every <= seconds + 1e-9):.1%} of {len(every):,}"


def align(bench: Bench, model: object, *arguments: object) -> Path:
    shutil.rmtree(folder := bench.work / "aligned", ignore_errors=True)
    command = [*PHONCLASS, "align", model, *arguments, "--skip-bad", "--format", "textgrid"]
    run([*command, "-o", f"{folder}/"])
    return folder


def word_edges(bench: Bench, model: object, files: Sequence[Path], *options: object) -> str:
    shutil.rmtree(bench.work / "sentences", ignore_errors=True)
    corpus = _timit.write_corpus(files, bench.work / "sentences", ".lab", _timit.sentence)
    return edges_in(align(bench, model, corpus, *options), files)


def edges_in(folder: Path, files: Sequence[Path]) -> str:
    grids = (folder / x.parent.name / f"{x.stem}.TextGrid" for x in files)
    found = (read_labels(grid, tier="words") for grid in grids)
    return within(map(errors, map(_timit.words_of, files), found))


def timit_dictionary(bench: Bench) -> Path:
    return _timit.write_dictionary(bench.arguments.data / "timit", bench.work / "timit.dict")


def word_model(bench: Bench) -> Path:
    if not (model := bench.work / "TIMIT-words.model").exists():
        files, folder = bench.timit.train.files, bench.work / "segmented"
        _timit.write_corpus(files, folder, ".TextGrid", _timit.as_textgrid)
        run([*PHONCLASS, "train", folder, "-o", model])
    return model


def words(bench: Bench) -> None:
    model, test = word_model(bench), bench.timit.test.files
    options = "--dictionary", timit_dictionary(bench)
    show("TIMIT word edges within 20 ms", word_edges(bench, model, test, *options))
    truth = _timit.write_interview(test, path := bench.work / "interview.wav")
    grid = align(bench, model, path, *options) / "interview.TextGrid"
    found = {name: read_labels(grid, tier=f"{name} - words") for name in truth}
    show("  as an interview", within(errors(truth[name], found[name]) for name in truth))


def joined(files: Sequence[Path], path: Path, lead: np.ndarray) -> list[list[Interval]]:
    """Write the files as one recording, and give each one's phones in its times."""
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        file.write(lead)
        phones = []
        for each in files:
            own = read_labels(each.parents[1] / "lab" / f"{each.stem}.lab")
            phones.append(
                [Interval(a + file.frames / RATE, b + file.frames / RATE, x) for a, b, x in own]
            )
            file.write(read_audio(each).samples)
    return phones


def imperfect(bench: Bench) -> None:
    model, files, path = (
        bench.model(bench.russian),
        bench.russian.test.files,
        bench.work / "all.wav",
    )
    music = soxr.resample(*read_audio(bench.arguments.music), RATE)[10 * RATE : 30 * RATE]
    others = joined(bench.russian.train.files[:6], path, music[:0])
    for name in ("exact", "20 s of music first", "90 s of text left out", "a minute of text added"):
        phones = joined(files, path, music if "music" in name else music[:0])
        phones[49:60] = [] if "left out" in name else phones[49:60]
        text = phones[:60] + others * ("added" in name) + phones[60:]
        path.with_suffix(".txt").write_text(" ".join(x.label for own in text for x in own))
        grid = align(bench, model, path) / "all.TextGrid"
        truth, found = [x for own in phones for x in own], read_labels(grid)
        doubts = read_labels(grid, tier="doubtful") if '"doubtful"' in grid.read_text() else []
        marked = "; ".join(f"{a:.0f}-{b:.0f} s {x[:16]}" for a, b, x in doubts)
        show(f"Russian, {name}", f"{within([errors(truth, found)[:, 0]], 0.05)}; {marked}")


def word_list(language: Path, folder: Path, segmented: int = 0) -> dict[str, list[Interval]]:
    """Words typed in IPA, and every `segmented`th with times. It gives the others' phones."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    truth = {}
    for number, grid in enumerate(sorted(language.glob("*.TextGrid"))):
        (audio,) = (x for x in language.glob(f"{grid.stem}.*") if x != grid)
        shutil.copyfile(audio, folder / audio.name)
        if segmented and number % segmented == 0:
            shutil.copyfile(grid, folder / grid.name)
        else:
            truth[grid.stem] = read_labels(grid)
            (folder / f"{grid.stem}.txt").write_text("".join(x.label for x in truth[grid.stem]))
    return truth


def by_file(output: str) -> dict[str, list[Interval]]:
    found = defaultdict(list)
    for row in csv.DictReader(output.splitlines()):
        found[Path(row["file"]).stem].append(
            Interval(float(row["start"]), float(row["end"]), row["label"])
        )
    return found


def list_errors(truth: dict[str, list[Interval]], found: dict[str, list[Interval]]) -> np.ndarray:
    """Of every phone's start, and each word's end."""
    off = [errors(phones, found.get(name, [])) for name, phones in truth.items()]
    return np.concatenate([np.append(each[:, 0], each[-1, 1]) for each in off])


def field(bench: Bench) -> None:
    same = count = refused = 0
    for language in bench.languages:
        truth = word_list(language, folder := bench.work / "list", 10)
        tenth = [x for grid in folder.glob("*.TextGrid") for x in folder.glob(f"{grid.stem}.*")]
        phonclass.train(tenth).save(model := bench.work / "list.model")
        found = by_file(
            run([*PHONCLASS, "align", model, folder, "--dictionary", "ipa", "--skip-bad"]).output
        )
        for name, phones in truth.items():
            count, refused = count + 1, refused + (name not in found)
            same += [x.label for x in found[name]] == [x.label for x in phones]
    show("Word lists, by a model of a tenth", f"{same} of {count} split alike, {refused} refused")


def long_files(bench: Bench) -> None:
    model, path = bench.model(bench.russian), bench.work / "long.wav"
    files = (bench.russian.train.files + bench.russian.test.files) * 2
    for share in (0.1, 1):
        phones = joined(files[: round(1120 * share)], path, np.zeros(0))
        path.with_suffix(".txt").write_text(" ".join(x.label for own in phones for x in own))
        done = run([*PHONCLASS, "align", model, path])
        truth = [x for own in phones for x in own]
        right = within([errors(truth, by_file(done.output)["long"])[:, 0]], 0.05)
        show(
            f"align {truth[-1].end / 3600:.1f} h",
            f"{done.cpu_seconds:.1f} CPU s, {done.megabytes:.0f} MB, {right}",
        )
    path.unlink()


def beside_mfa(bench: Bench) -> None:
    """CPU time, on the TIMIT sample's sentences, and on three and a half copies of them."""
    files, dictionary = sorted(bench.arguments.data.glob("timit/*/*.wav")), timit_dictionary(bench)
    work, mfa = bench.work.absolute() / "mfa", bench.arguments.mfa
    shutil.rmtree(work, ignore_errors=True)
    once = _timit.write_corpus(files, work / "once", ".lab", _timit.sentence)
    for copy in range(4):
        for path in sorted(once.glob("*/*"))[: 96 if copy == 3 else None]:
            (folder := work / "many" / f"{path.parent.name}-{copy}").mkdir(
                exist_ok=True, parents=True
            )
            shutil.copyfile(path, folder / f"{path.stem}-{copy}{path.suffix}")
    peer = ["env", f"PATH={mfa}:{os.environ['PATH']}", f"MFA_ROOT_DIR={work}/root", "mfa"]
    model, quiet = work / "model.zip", ["--clean", "-j", "1", "--no_use_mp"]
    trained = run(
        [*peer, "train", once, dictionary, model, "--output_directory", work / "a", *quiet]
    )
    aligned = run([*peer, "align", work / "many", dictionary, model, work / "b", *quiet])
    show("mfa train; mfa align", f"{trained.cpu_seconds:.1f} s; {aligned.cpu_seconds:.1f} s")
    ours = [*PHONCLASS, "align", "--dictionary", dictionary, "--format", "textgrid"]
    for name, arguments, theirs in (
        ("align builtin, beside mfa train", ["builtin", once], trained),
        ("align of 20 minutes, beside mfa align", [word_model(bench), work / "many"], aligned),
    ):
        own = quickest([*ours, *arguments, "-o", f"{work}/ours/", "--overwrite"], 2).cpu_seconds
        show(name, f"{own:.1f} s, {theirs.cpu_seconds / own:.1f} times less")
    for name, folder in (("mfa train", "a"), ("align builtin", "ours")):
        show(f"{name}, word edges within 20 ms", edges_in(work / folder, files))


if __name__ == "__main__":
    sections = {"words": words, "imperfect": imperfect, "field": field, "long": long_files}
    sections["mfa"] = beside_mfa
    parser = Bench.parser(__doc__, list(sections))
    parser.add_argument("--music", type=Path, help="a recording of music, for `imperfect`")
    parser.add_argument("--mfa", type=Path, help="the folder of the program, for `mfa`")
    Bench(parser).run(sections)
