"""A lexicon from the options that name it."""

import os
from functools import lru_cache
from pathlib import Path

from phonclass.errors import PhonclassError
from phonclass.io.corpus.label_map import LabelMap, load_label_map
from phonclass.io.corpus.records import CorpusOptions
from phonclass.io.text import DICTIONARY, StrPath, read_text, unreadable
from phonclass.text.dictionary import Dictionary
from phonclass.text.lexicon import Lexicon


def load_lexicon(
    dictionary: StrPath | None, language: str | None, label_map: LabelMap = None
) -> Lexicon:
    """`dictionary` is a file, or "ipa". A file is read again only when it has changed."""
    if dictionary is None and language is None:
        raise PhonclassError("Words need a --dictionary or a --language to be pronounced by.")
    if not isinstance(dictionary, str | os.PathLike | None) or not isinstance(language, str | None):
        raise PhonclassError('The dictionary is a path or "ipa", and the language a code.')
    names = load_label_map(label_map)
    if dictionary is None or dictionary in ("ipa", "IPA"):
        return Lexicon(None if dictionary is None else "ipa", language, names)
    try:
        status = Path(dictionary).stat()
    except OSError as error:
        raise unreadable(dictionary, error) from None
    return Lexicon(
        _read(Path(dictionary), (status.st_ino, status.st_mtime_ns, status.st_size)),
        language,
        names,
    )


@lru_cache(maxsize=2)
def _read(path: Path, version: tuple[int, ...]) -> Dictionary:
    return Dictionary(read_text(path, DICTIONARY), str(path))


def lexicon_of(options: CorpusOptions) -> Lexicon | None:
    """None where the transcripts are phones."""
    given = options.dictionary, options.language, options.label_map
    return load_lexicon(*given) if options.has_words else None
