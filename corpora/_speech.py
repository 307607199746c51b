"""Openly licensed speech with its text, as Debian packages it."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from phonclass import read_audio


class Clip(NamedTuple):
    voice: str
    language: str  #: espeak-ng's code
    path: Path
    text: str


def clips(root: Path) -> list[Clip]:
    """`root` is where the packages were unpacked."""
    share = root / "usr/share"
    found = [*_prompts(share), *_stamps(share), *_dialogues(share)]
    # Digits, signs and abbreviations may have been read in more ways than one.
    plain = re.compile(r"[^\d\[\]()<>*#%&/@_]+")
    return sorted(
        clip
        for clip in found
        if clip.path.exists()
        and plain.fullmatch(clip.text)
        and not re.search("[A-Z]{2}", clip.text)
    )


def samples_of(clip: Clip) -> tuple[np.ndarray, int]:
    if clip.path.suffix != ".g722":
        return read_audio(clip.path)
    with av.open(str(clip.path), format="g722") as file:
        blocks = [frame.to_ndarray()[0] for frame in file.decode(audio=0)]
    return np.concatenate(blocks).astype(np.float32) / 2**15, 16_000


def _prompts(share: Path) -> Iterator[Clip]:
    for language in ("en-us", "es-419", "fr-fr", "it", "ru"):
        code = language[:2]
        (folder,) = share.glob(f"asterisk/sounds/{code}_*")
        texts = share / f"doc/asterisk-core-sounds-{code}/core-sounds-{code}.txt.gz"
        for name, text in re.findall(
            r"^([\w/-]+): *(\S.*)", gzip.decompress(texts.read_bytes()).decode(), re.M
        ):
            yield Clip(f"asterisk-{code}", language, folder / f"{name}.g722", text)


def _stamps(share: Path) -> Iterator[Clip]:
    for path in share.glob("tuxpaint/stamps/**/*.txt"):
        pattern = r"^(be|bg|ca|da|el|es|fr|lt|nl|ro|ru)\.utf8=(.+)"
        for code, text in re.findall(pattern, path.read_text("utf-8", "replace"), re.M):
            audio = path.with_name(f"{path.stem}_desc_{code}.ogg")
            yield Clip(f"tuxpaint-{code}", {"fr": "fr-fr"}.get(code, code), audio, text)


def _dialogues(share: Path) -> Iterator[Clip]:
    game = share / "games/fillets-ng"
    pattern = r'dialogId\("([^"]+)", "font_(small|big)",.*\)\s*dialogStr\("([^"\\]+)"\)'
    for code in ("cs", "nl"):
        for path in game.glob(f"script/*/dialogs_{code}.lua"):
            for name, fish, text in re.findall(pattern, path.read_text("utf-8")):
                audio = game / "sound" / path.parent.name / code / f"{name}.ogg"
                yield Clip(f"fillets-{code}-{fish}", code, audio, text)
