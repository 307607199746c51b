"""The TIMIT sample as people have a corpus: recordings, their words, and a dictionary."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import soundfile

from phonclass import Interval, read_audio, read_labels
from phonclass.io import format_intervals, load_label_map

FOLD = load_label_map("timit39")
RATE = 16_000
#: The phones that each closure belongs to.
RELEASES = {f"{x}cl": (x, {"d": "jh", "t": "ch"}.get(x)) for x in "bdgptk"}


def words_of(path: Path) -> list[Interval]:
    """Not by `read_labels`, since TIMIT's words may share a phone."""
    rows = map(str.split, path.with_suffix(".wrd").read_text().splitlines())
    return [Interval(int(start) / RATE, int(end) / RATE, word) for start, end, word in rows]


def phones_of(path: Path) -> list[Interval]:
    return read_labels(path.with_suffix(".phn"), sample_rate=RATE)


def folded_phones(path: Path) -> list[Interval]:
    named = (each._replace(label=FOLD.get(each.label, each.label)) for each in phones_of(path))
    return [each for each in named if each.label]


def dictionary_phones(path: Path) -> list[Interval]:
    """As a dictionary has them: a stop with its closure, t for a flap, and no silence."""
    joined: list[Interval] = []
    for each in phones_of(path):
        if joined and each.label in RELEASES.get(joined[-1].label, ()):
            each = each._replace(start=joined.pop().start)
        joined.append(each)
    names = FOLD | {closure: own[0] for closure, own in RELEASES.items()} | {"dx": "t"}
    named = (each._replace(label=names.get(each.label, each.label)) for each in joined)
    return [each for each in named if each.label not in ("", "sil")]


def write_dictionary(timit: Path, path: Path) -> Path:
    lines = re.findall(r"^([^;\s~]+)\S*\s+/(.*)/", (timit / "timitdic.txt").read_text(), re.M)
    phones = ([FOLD.get(x, x) for x in re.sub(r"\d", "", own).split()] for _, own in lines)
    path.write_text(
        "".join(f"{x}\t{' '.join(p)}\n" for (x, _), p in zip(lines, phones, strict=True))
    )
    return path


def write_corpus(files: Iterable[Path], folder: Path, suffix: str, text_of: object) -> Path:
    """A folder for each speaker, with `text_of(path)` beside each recording."""
    for path in files:
        (own := folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        soundfile.write(own / path.name, *read_audio(path))
        (own / path.name).with_suffix(suffix).write_text(text_of(path))
    return folder


def sentence(path: Path) -> str:
    return " ".join(word.label for word in words_of(path))


def as_textgrid(path: Path) -> str:
    duration = len(read_audio(path).samples) / RATE
    phones = dictionary_phones(path)
    return format_intervals("textgrid", phones, name="", duration=duration, tier="phones")


def write_interview(files: Sequence[Path], path: Path) -> dict[str, list[Interval]]:
    """The sentences as the turns of two speakers. It gives each one's words."""
    clips = [read_audio(each).samples for each in files]
    edges = np.cumsum([0, *map(len, clips)]) / RATE
    turns, words = {"A": [], "B": []}, {"A": [], "B": []}
    for number, file in enumerate(files):
        name, start = "AB"[number % 2], edges[number]
        turns[name].append(Interval(start, edges[number + 1], sentence(file)))
        words[name] += [Interval(a + start, b + start, x) for a, b, x in words_of(file)]
    soundfile.write(path, np.concatenate(clips), RATE)
    tiers = {"tier": "A", "extra_tiers": {"B": turns["B"]}}
    text = format_intervals("textgrid", turns["A"], name="", duration=edges[-1], **tiers)
    path.with_suffix(".TextGrid").write_text(text)
    return words
