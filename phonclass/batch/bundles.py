"""A long list that takes next to no memory, for a batch's recordings."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Generic

from phonclass.runtime.threads import Item

_BUNDLE = 500


class Bundled(Generic[Item]):
    """Keeps its items compressed, in bundles that are unpacked one at a time."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._bundles: list[bytes] = []
        self._count, remaining = 0, iter(items)
        while bundle := list(islice(remaining, _BUNDLE)):
            self._bundles.append(zlib.compress(pickle.dumps(bundle), 1))
            self._count += len(bundle)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        for bundle in self._bundles:
            yield from pickle.loads(zlib.decompress(bundle))
