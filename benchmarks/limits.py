"""Time and memory for each kind of text at its stated limit and past it, under a cap of 4 GB.

python benchmarks/limits.py
"""

import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import count, product
from pathlib import Path

import numpy as np
import soundfile
from _common import PHONCLASS, show

from phonclass.io.text import DICTIONARY, LABELS, TRANSCRIPT, Limit

CAP = 4 * 10**9
ELAN = (
    '<ANNOTATION_DOCUMENT><HEADER TIME_UNITS="milliseconds"/><TIME_ORDER>\n{}</TIME_ORDER>'
    '<TIER TIER_ID="phones">\n{}</TIER></ANNOTATION_DOCUMENT>'
)


def filling(lines: Iterable[str], limit: Limit) -> Iterator[str]:
    size = 1000
    for _, line in zip(range(limit.lines - 10), lines, strict=False):
        if (size := size + len(line)) > limit.mebibytes << 20:
            return
        yield line


def labels() -> str:
    return "".join(filling((f"{n / 1000:.3f} {(n + 1) / 1000:.3f} a\n" for n in count()), LABELS))


def elan() -> str:
    slot = '<TIME_SLOT TIME_SLOT_ID="t{0}" TIME_VALUE="{0}"/>\n'
    note = (
        '<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{0}" TIME_SLOT_REF1="t{0}" '
        'TIME_SLOT_REF2="t{1}"><ANNOTATION_VALUE>a</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION>'
        "</ANNOTATION>\n"
    )
    size = sum(
        1 for _ in filling((slot.format(n) + note.format(n, n + 1) for n in count()), LABELS)
    )
    notes = (note.format(n, n + 1) for n in range(size))
    return ELAN.format("".join(map(slot.format, range(size + 1))), "".join(notes))


def dictionary() -> str:
    words = product("abdefgiklmnopstu", repeat=6)
    return "".join(filling((f"{''.join(x)}\t{' '.join(x)}\n" for x in words), DICTIONARY))


def transcript() -> str:
    return "".join(filling(("aaaaab aaaaba\n" for _ in count()), TRANSCRIPT))


def capped(work: str, *arguments: object) -> None:
    began = time.perf_counter()
    done = subprocess.run(
        ["time", "--quiet", "--format=%M", *PHONCLASS, *map(str, arguments)],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
        check=False,
    )
    seconds, megabytes = time.perf_counter() - began, int(done.stderr.split()[-1]) / 1000
    said = done.stdout + done.stderr
    outcome = "refused" if "the limit" in said else said[-300:] if done.returncode else "read"
    show(work, f"{outcome} in {seconds:.1f} s, with {megabytes:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        corpus, words = Path(name, "corpus"), Path(name, "words.dict")
        for kind, path, text in (
            ("labels", corpus / "x.lab", labels),
            ("ELAN", corpus / "x.eaf", elan),
            ("a transcript", corpus / "x.txt", transcript),
            ("a dictionary", words, dictionary),
        ):
            shutil.rmtree(corpus, ignore_errors=True)
            corpus.mkdir()
            soundfile.write(corpus / "x.wav", np.zeros(3_000_000, np.int16), 1000)
            options = []
            if text in (transcript, dictionary):
                (corpus / "x.txt").write_text("aaaaab")
                words.write_text("aaaaab a b\naaaaba b a\n")
                options = ["--dictionary", words]
            path.write_text(whole := text())
            capped(f"{kind} at the limit", "inspect", corpus, *options)
            path.write_text(2 * whole)
            capped(f"{kind} past it", "inspect", corpus, *options)
