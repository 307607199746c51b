"""Copies of a word list with a known mistake in every fifth word."""

import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np

from phonclass.io import CorpusOptions, find_recordings, format_intervals, read_annotation
from phonclass.timing import is_silence

SHIFT = 0.06
#: A phone is common if a list has it so many times.
COMMON = 5


def with_slips(source: Path, folder: Path, kind: str, seed: int) -> list[tuple[str, float]]:
    """`kind` is "label" or "boundary". It gives each mistake's file name, and a time inside it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    rng, slips = np.random.default_rng(seed), []
    words = [(x.path, read_annotation(x, CorpusOptions())) for x in find_recordings(source)]
    counts = Counter(each.label for _, labels in words for each in labels.intervals)
    common = sorted(x for x in counts if counts[x] >= COMMON and not is_silence(x))
    for number, (path, labels) in enumerate(words):
        own = list(labels.intervals)
        if number % 5 == seed % 5 and kind == "label":
            at = rng.choice([at for at, each in enumerate(own) if not is_silence(each.label)])
            own[at] = own[at]._replace(label=rng.choice([x for x in common if x != own[at].label]))
            slips.append((path.name, (own[at].start + own[at].end) / 2))
        elif number % 5 == seed % 5:
            moves = [
                (at, time)
                for at, (a, b) in enumerate(pairwise(own))
                for time in (a.end - SHIFT, a.end + SHIFT)
                if a.end == b.start and a.start + 0.01 < time < b.end - 0.01
            ]
            for at, time in rng.permutation(moves)[:1]:
                at = int(at)
                own[at], own[at + 1] = own[at]._replace(end=time), own[at + 1]._replace(start=time)
                slips.append((path.name, time))
        shutil.copy(path, folder)
        text = format_intervals("textgrid", own, name="", duration=labels.duration, tier="phones")
        (folder / path.name).with_suffix(".TextGrid").write_text(text, encoding="utf-8")
    return slips
