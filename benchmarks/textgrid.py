"""Time `read_labels` on large TextGrids, beside Praat opening the same files.

    python benchmarks/textgrid.py

The targets are time linear in the size, and at most 5 times Praat's. Praat's own stopwatch times
it, so neither figure includes starting a program.
"""

import shutil
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

from phonclass.io import format_intervals, read_labels
from phonclass.timing import Interval

SIZES = (10_000, 100_000, 400_000)
REPEATS = 5
PHONES = ("a", "ʃ", "tʰ", "n", "iː", "s", "ə")


def write_textgrid(path: Path, count: int) -> None:
    intervals = [Interval(i * 0.07, (i + 1) * 0.07, PHONES[i % len(PHONES)]) for i in range(count)]
    text = format_intervals("textgrid", intervals, name=path.stem, duration=count * 0.07)
    path.write_text(text, encoding="utf-8")


def phonclass_seconds(path: Path) -> float:
    # timeit turns the garbage collector off, which users do not.
    return min(timeit.repeat(lambda: read_labels(path), "gc.enable()", repeat=REPEATS, number=1))


def praat_seconds(path: Path) -> float:
    script = path.with_suffix(".praat")
    once = f'stopwatch\nRead from file: "{path.name}"\nappendInfoLine: stopwatch\nRemove\n'
    script.write_text(once * REPEATS)
    output = subprocess.check_output(["praat", "--no-pref-files", "--run", script], text=True)
    return min(map(float, output.split()))


def main() -> None:
    if not shutil.which("praat"):
        sys.exit("This benchmark needs the praat program.")
    print(f"{'intervals':>10} {'phonclass s':>12} {'Praat s':>9} {'ratio':>6}")
    ours = []
    with tempfile.TemporaryDirectory() as folder:
        for count in SIZES:
            path = Path(folder, f"{count}.TextGrid")
            write_textgrid(path, count)
            assert len(read_labels(path)) == count
            ours.append(phonclass_seconds(path))
            praat = praat_seconds(path)
            print(f"{count:>10} {ours[-1]:>12.3f} {praat:>9.3f} {ours[-1] / praat:>6.1f}")
    each = (f"{1e6 * seconds / count:.1f}" for seconds, count in zip(ours, SIZES, strict=True))
    print(f"Microseconds for an interval: {', '.join(each)}")


if __name__ == "__main__":
    main()
