"""Rebuild the bundled corpora from Debian's English Asterisk prompts.

    python corpora/build.py UNPACKED

UNPACKED is the folder into which the packages asterisk-core-sounds-en-g722 (audio) and
asterisk-core-sounds-en (transcripts) were extracted. The aligner, pocketsphinx, comes with the
`corpora` extra. It replaces `one`, `prompts`, `transcripts` and `english.dict`.
"""

import argparse
import gzip
import hashlib
import math
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import pocketsphinx
import soundfile
from numpy.typing import NDArray

from phonclass import read_labels

SOUNDS = "usr/share/asterisk/sounds/en_US_f_Allison"
TRANSCRIPTS = "usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz"
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
KEYS = {"*": "star", "#": "pound"} | dict(zip("0123456789", DIGITS, strict=True))

# Every time in this script is a whole number of samples.
RATE = 16_000
MS = RATE // 1000
FRAME = 10 * MS
# pocketsphinx dates a frame by the start of its 25.6 ms window, so its boundaries come early.
BOUNDARY_DELAY = 12 * MS
SILENCE_PEAK = 104  # -50 dB from full scale

SEED = 0
ONE_CONTEXT = 100 * MS
ONE_MIN_PHONE = 60 * MS  # the paper's 120 steps
ONE_TRAIN_TOKENS = 8

TRAIN_LENGTH = 192 * RATE
TEST_LENGTH = 48 * RATE
MAX_PROMPT_LENGTH = 8 * RATE
MAX_PHONE_LENGTH = 400 * MS
# Acoustic scores per frame, in pocketsphinx's units: 0 is the best, and lower is worse.
MIN_PROMPT_SCORE = -16
MIN_WORD_SCORE = -35
MAX_SHARED_WORDS = 3
MAX_SIMILARITY = 0.6

Samples = NDArray[np.int16]


class Span(NamedTuple):
    """A word or a phone, with the aligner's total acoustic score for it."""

    start: int
    end: int
    label: str
    score: int

    @property
    def length(self) -> int:
        return self.end - self.start


@dataclass(frozen=True, eq=False)
class Clip:
    """Audio with its words and phones; silence has no span."""

    name: str
    samples: Samples
    words: list[Span]
    phones: list[Span]


def read_transcripts(path: Path) -> dict[str, list[str]]:
    """Map each prompt to its words, leaving out those whose text is not just what was said."""
    transcripts = {}
    for line in gzip.decompress(path.read_bytes()).decode().splitlines():
        name, colon, text = line.partition(":")
        if colon and not line.startswith(";") and not re.search(r"[\[(<]|\d\d", text):
            text = re.sub(r"[\d*#]", lambda key: f" {KEYS[key[0]]} ", text.lower())
            if words := re.findall(r"[a-z]+(?:'[a-z]+)?", text):
                transcripts[name] = words
    return transcripts


def read_g722(path: Path) -> Samples:
    with av.open(str(path), format="g722") as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])


def align(
    decoder: pocketsphinx.Decoder, name: str, samples: Samples, words: list[str]
) -> Clip | None:
    """Align a prompt with its words, or return None if pocketsphinx cannot."""

    def decode() -> None:
        decoder.start_utt()
        decoder.process_raw(samples.tobytes(), full_utt=True)
        decoder.end_utt()

    # A short silence at either end of a prompt tends to be absorbed by the phone next to it.
    audible = np.flatnonzero(np.abs(samples.astype(int)) > SILENCE_PEAK) // MS * MS

    def span(entry: pocketsphinx.AlignmentEntry) -> Span:
        edges = np.array([entry.start, entry.start + entry.duration]) * FRAME + BOUNDARY_DELAY
        start, end = edges.clip(audible[0], audible[-1]).tolist()
        label = entry.name.partition("(")[0].lower()  # "to(2)" is a second pronunciation
        return Span(start, end, label, entry.score)

    if not all(decoder.lookup_word(word) for word in words):
        return None
    decoder.reinit_feat()  # forget the previous prompt's noise estimate
    try:
        decoder.set_align_text(" ".join(words))
        decode()  # the first pass finds the words, the second their phones
        decoder.set_alignment()
        decode()
    except RuntimeError:
        return None
    clip = Clip(name, samples, [], [])
    for word in decoder.get_alignment():
        if word.name[0].isalpha():  # not <sil> or [NOISE]
            clip.words.append(span(word))
            clip.phones.extend(span(phone) for phone in word)
    complete = labels(clip.words) == words and all(phone.length > 0 for phone in clip.phones)
    return clip if complete else None


def align_package(unpacked: Path) -> list[Clip]:
    decoder = pocketsphinx.Decoder(samprate=RATE, lm=None, bestpath=False, loglevel="FATAL")
    prompts = []
    for name, words in sorted(read_transcripts(unpacked / TRANSCRIPTS).items()):
        path = unpacked / SOUNDS / f"{name}.g722"
        stem = name.replace("/", "-").lower()
        if path.exists() and (prompt := align(decoder, stem, read_g722(path), words)):
            prompts.append(prompt)
    return prompts


def labels(spans: list[Span]) -> list[str]:
    return [span.label for span in spans]


def total_length(clips: list[Clip]) -> int:
    return sum(len(clip.samples) for clip in clips)


def cut(prompt: Clip, word: Span, name: str) -> Clip:
    """Cut out one word, with unlabelled context on each side."""
    first = max(word.start - ONE_CONTEXT, 0)

    def moved(span: Span) -> Span:
        return span._replace(start=span.start - first, end=span.end - first)

    phones = [moved(phone) for phone in prompt.phones if word.start <= phone.start < word.end]
    return Clip(name, prompt.samples[first : word.end + ONE_CONTEXT], [moved(word)], phones)


def split_ones(prompts: list[Clip]) -> dict[str, list[Clip]]:
    """Cut out every "one", and draw the training tokens from those with a long [ah] and [n]."""
    tokens = [
        cut(prompt, word, f"{prompt.name}_{number}")
        for prompt in prompts
        for number, word in enumerate((w for w in prompt.words if w.label == "one"), start=1)
    ]
    long_enough = [
        token for token in tokens if all(p.length >= ONE_MIN_PHONE for p in token.phones[-2:])
    ]
    # Unlike a random generator's stream, a hash is the same in every version of every library.
    long_enough.sort(key=lambda token: hashlib.sha256(f"{SEED}:{token.name}".encode()).digest())
    train = long_enough[:ONE_TRAIN_TOKENS]
    return {"train": train, "test": [token for token in tokens if token not in train]}


def score_per_frame(spans: list[Span]) -> float:
    return sum(span.score for span in spans) * FRAME / sum(span.length for span in spans)


def is_well_aligned(prompt: Clip) -> bool:
    return (
        score_per_frame(prompt.words) >= MIN_PROMPT_SCORE
        and all(score_per_frame([word]) >= MIN_WORD_SCORE for word in prompt.words)
        and all(phone.length <= MAX_PHONE_LENGTH for phone in prompt.phones)
    )


def are_alike(first: Clip, second: Clip) -> bool:
    """Say whether two prompts share a long phrase, most of their words, or all of one's."""
    a, b = sorted([labels(first.words), labels(second.words)])
    matcher = SequenceMatcher(None, a, b, autojunk=False)
    shared = matcher.find_longest_match().size
    return (
        shared > MAX_SHARED_WORDS
        or shared == min(len(a), len(b))
        or matcher.ratio() > MAX_SIMILARITY
    )


def gain(prompt: Clip, counts: Counter[str], rarity: dict[str, float]) -> float:
    """Rate a prompt by the phones it adds per second, favouring the rare and the missing."""
    added = Counter(labels(prompt.phones))
    worth = sum(
        rarity[phone] * math.log1p(count / (counts[phone] + 0.1)) for phone, count in added.items()
    )
    return worth * RATE / len(prompt.samples)


def split_prompts(prompts: list[Clip]) -> dict[str, list[Clip]]:
    """Fill both parts greedily, each time adding to the one that is further from full."""
    usable = [p for p in prompts if len(p.samples) <= MAX_PROMPT_LENGTH and is_well_aligned(p)]
    available = Counter(phone.label for prompt in usable for phone in prompt.phones)
    rarity = {phone: count**-0.25 for phone, count in available.items()}
    targets = {"train": TRAIN_LENGTH, "test": TEST_LENGTH}
    parts: dict[str, list[Clip]] = {part: [] for part in targets}
    candidates = {part: list(usable) for part in targets}
    while unfilled := [part for part in parts if total_length(parts[part]) < targets[part]]:
        part = min(unfilled, key=lambda part: total_length(parts[part]) / targets[part])
        other = "test" if part == "train" else "train"
        counts = Counter(phone.label for clip in parts[part] for phone in clip.phones)
        best = max(candidates[part], key=lambda prompt: gain(prompt, counts, rarity))
        parts[part].append(best)
        candidates[part] = [p for p in candidates[part] if labels(p.words) != labels(best.words)]
        candidates[other] = [p for p in candidates[other] if not are_alike(p, best)]
    return parts


def intervals(spans: list[Span], length: int) -> list[tuple[int, int, str]]:
    """Cover the whole clip, as a TextGrid tier must, with empty labels between the spans."""
    edges = sorted({0, length, *(span.start for span in spans), *(span.end for span in spans)})
    label_at = {span.start: span.label for span in spans}
    return [(start, end, label_at.get(start, "")) for start, end in pairwise(edges)]


def textgrid(clip: Clip) -> str:
    """Format the words and phones in Praat's long text format."""
    length = len(clip.samples)
    extent = ["xmin = 0", f"xmax = {length / RATE}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent]
    lines += ["tiers? <exists>", "size = 2", "item []:"]
    for tier, (name, spans) in enumerate([("words", clip.words), ("phones", clip.phones)], start=1):
        rows = intervals(spans, length)
        body = ['class = "IntervalTier"', f'name = "{name}"', *extent]
        body.append(f"intervals: size = {len(rows)}")
        for number, (start, end, label) in enumerate(rows, start=1):
            body += [
                f"intervals [{number}]:",
                f"    xmin = {start / RATE}",
                f"    xmax = {end / RATE}",
                f'    text = "{label}"',
            ]
        lines += [f"    item [{tier}]:", *(f"        {line}" for line in body)]
    return "\n".join(lines) + "\n"


def write_clips(folder: Path, clips: list[Clip]) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    for clip in clips:
        soundfile.write(
            folder / f"{clip.name}.flac", clip.samples, RATE, "PCM_16", compression_level=1.0
        )
        (folder / f"{clip.name}.TextGrid").write_text(textgrid(clip), "utf-8", newline="\n")


def write_words(root: Path) -> None:
    """Each prompt's words as plain text, and a dictionary of how they were labelled."""
    entries = set()
    (root / "transcripts").mkdir(exist_ok=True)
    for grid in root.glob("prompts/*/*.TextGrid"):
        words, phones = (read_labels(grid, tier=tier) for tier in ("words", "phones"))
        (root / "transcripts" / f"{grid.stem}.txt").write_text(
            f"{' '.join(x.label for x in words)}\n"
        )
        for start, end, word in words:
            own = (x.label for x in phones if start <= (x.start + x.end) / 2 < end)
            entries.add(f"{word}\t{' '.join(own)}\n")
    (root / "english.dict").write_text("".join(sorted(entries)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("unpacked", type=Path, metavar="UNPACKED", help="the extracted packages")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path(__file__).parent,
        help="where to write (default: beside this script)",
    )
    arguments = parser.parse_args()
    for needed in (SOUNDS, TRANSCRIPTS):
        if not (arguments.unpacked / needed).exists():
            parser.error(f"{arguments.unpacked} lacks {needed}; extract both packages into it")

    prompts = align_package(arguments.unpacked)
    print(f"aligned {len(prompts)} prompts, {total_length(prompts) / RATE:.0f} s")
    for corpus, parts in [("one", split_ones(prompts)), ("prompts", split_prompts(prompts))]:
        for part, clips in parts.items():
            write_clips(arguments.output / corpus / part, clips)
            phones = [phone.label for clip in clips for phone in clip.phones]
            print(
                f"{corpus}/{part}: {len(clips)} files, {total_length(clips) / RATE:.1f} s, "
                f"{len(phones)} tokens of {len(set(phones))} phones"
            )
    write_words(arguments.output)


if __name__ == "__main__":
    main()
