"""Pronunciations by espeak-ng's rules."""

import logging
import re
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

from phonclass.errors import PhonclassError

#: espeak-ng can do one thing at a time.
_lock = threading.Lock()


@cache
def _backend(language: str) -> Any:
    try:
        from phonemizer.backend import EspeakBackend
    except ImportError:
        raise PhonclassError(
            "--language needs phonemizer. In the folder that you installed phonclass from, run: "
            'pip install ".[languages]"'
        ) from None
    if not EspeakBackend.is_available():
        raise PhonclassError(
            "--language needs the program espeak-ng. Install it with `apt install espeak-ng` on "
            "Linux, `brew install espeak-ng` on macOS, or its installer on Windows. If it is still "
            "not found, set PHONEMIZER_ESPEAK_LIBRARY to the path of libespeak-ng."
        )
    known, wanted = EspeakBackend.supported_languages(), language.lower().replace("_", "-")
    family = sorted(code for code in known if code.partition("-")[0] == wanted.partition("-")[0])
    # A bare "en" or "fr" is no voice's name.
    code = next((x for x in (wanted, f"{wanted}-us", f"{wanted}-{wanted}") if x in known), None)
    if code is None:
        choices = " ".join(family or sorted(known))
        raise PhonclassError(f"espeak-ng has no language {language!r}. Choose from: {choices}")
    quiet = logging.Logger("phonemizer", logging.CRITICAL)
    return EspeakBackend(code, language_switch="remove-flags", logger=quiet)


def check_language(language: str) -> None:
    with _lock:
        _backend(language)


def pronounce(texts: Sequence[str], language: str) -> list[list[list[str]]]:
    """For each text, the IPA phones of each of its words. A number is several words."""
    check_language(language)
    from phonemizer.separator import Separator

    with _lock:
        lines = _backend(language).phonemize(list(texts), Separator(phone=" ", word="|"), True)
    words = ([re.sub(r'[-?."^]', "", x).split() for x in line.split("|")] for line in lines)
    return [[phones for phones in each if phones] for each in words]
