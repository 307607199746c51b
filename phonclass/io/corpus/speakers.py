"""Which recordings are one speaker's, going by their folders.

Held-out scores flatter a model if one voice is on both sides, so in doubt two folders are one.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from phonclass.io.labels.names import AUDIO_FOLDER

#: Folders that are named for an occasion, a task or a split.
_OCCASION = re.compile(
    r"(?:day|session|sess|ses|take|part|visit|week|block|round|tape|rec|recording|interview|"
    r"reading|story|list|word[-_ ]?list|train|test|dev|valid)s?[-_ ]?(?:\d+|[a-c])?|"
    r"\d{4}[-_.]\d\d(?:[-_.]\d\d)?|\d\d[-_.]\d\d[-_.]\d{4}",
    re.IGNORECASE,
)


def speakers_of(folders: Iterable[Path]) -> dict[Path, str]:
    """A name for the speaker of each of a corpus's folders, which are absolute."""
    paths = {folder: folder.parts for folder in folders}
    shared = len(os.path.commonprefix(list(paths.values())))  # noqa: RUF071
    above = [part for part in next(iter(paths.values()))[:shared] if _is_telling(part)][-1:]
    own = {folder: tuple(filter(_is_telling, parts[shared:])) for folder, parts in paths.items()}
    # A name that comes under several parents, as in ana/vowels and bo/vowels, is no speaker's.
    while True:
        parents = defaultdict(set)
        for parts in filter(None, own.values()):
            parents[parts[-1].casefold()].add(parts[:-1])
        repeated = {x for each in parents.values() if len(each) > 1 for x in each if x}
        if not repeated:
            return {folder: "/".join(parts or above) for folder, parts in own.items()}
        own = {x: parts[:-1] if parts[:-1] in repeated else parts for x, parts in own.items()}


def _is_telling(name: str) -> bool:
    return not (AUDIO_FOLDER.fullmatch(name) or _OCCASION.fullmatch(name))
