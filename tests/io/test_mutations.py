"""A damaged file gives a sound result or a PhonclassError, and nothing else."""

import math
import os
import random
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from phonclass.errors import PhonclassError
from phonclass.io import load_label_map, read_audio, read_labels, read_symbols
from phonclass.io.corpus.folders import label_kind

CASES = Path(__file__).parents[1] / "cases"
ROUNDS = int(os.environ.get("PHONCLASS_MUTATIONS", "40"))
PIECES = [b"", b'"', b"\n", b"\0", b"-", b",", b"\t", b" ", b"#", b"nan", b"1e999", b"\\777"]
PIECES += [b"9" * 400, b"\x7f\xff\xff\xff", b"\xff\xff", "²".encode(), b"[", b"\\ud800", b"\n.\n"]
TEXTS = {
    "table.csv": b'file,start,end,label\nx,0,0.2,"a,b"\nx,0.2,0.4,c\n',
    "rows.jsonl": b'{"start": 0, "end": 0.2, "label": "a"}\n{"start": 1, "end": 2, "label": "b"}',
    "symbols.csv": b"time,symbol\n0.005,1\n0.015,2\n0.025,3\n",
}
TEXTS |= {path.name: path.read_bytes() for path in sorted((CASES / "labels").iterdir())}

pytestmark = pytest.mark.filterwarnings("ignore::phonclass.errors.PhonclassWarning")


def mutants(data, seed, reach):
    choose = random.Random(seed)
    for _ in range(ROUNDS):
        mutant = bytearray(data)
        for _ in range(choose.randint(1, 3)):
            at = choose.randint(0, min(reach, len(mutant)))
            piece = choose.choice([choose.choice(PIECES), choose.randbytes(1)])
            mutant[at : at + choose.choice([0, 1, len(piece), len(piece), 9, len(data)])] = piece
        yield bytes(mutant)


@pytest.mark.parametrize("name", TEXTS)
def test_text_files(write, name):
    for data in mutants(TEXTS[name], name, math.inf):
        path = write(name, data)
        label_kind(path)
        for read in (read_symbols, load_label_map):
            with suppress(PhonclassError):
                read(path)
        try:
            intervals = read_labels(path, sample_rate=16000, duration=1.0)
        except PhonclassError as error:
            assert name in str(error)
        else:
            assert all(math.isfinite(a + b) and a < b and label for a, b, label in intervals)
            assert all(one.end <= other.start for one, other in pairwise(intervals))


@pytest.mark.parametrize("name", ["extensible24.wav", "SPHERE.WAV", "flac.flac", "aac.m4a"])
def test_audio_headers(write, name):
    for data in mutants((CASES / "audio" / name).read_bytes(), name, 120):
        try:
            samples, rate = read_audio(write(name, data))
        except PhonclassError as error:
            assert name in str(error)
        else:
            assert len(samples) and rate > 0 and np.isfinite(samples).all()
