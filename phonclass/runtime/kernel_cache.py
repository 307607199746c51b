"""The compiled kernels on disk. The cache only saves time, so no fault in it may stop a run."""

import hashlib
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile


@cache
def _source_digest() -> str:
    """Of every module that has or feeds a kernel. numba looks only at the kernel's own file."""
    digest = hashlib.sha256()
    package = Path(__file__).parents[1]
    for folder in ("hmm", "model", "quantizers", "runtime"):
        for path in sorted((package / folder).rglob("*.py")):
            source = path.read_bytes()
            if any(name in source for name in (b"runtime.compiling", b"runtime.lanes", b"numba")):
                digest.update(source)
    return digest.hexdigest()


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Damaged machine code would crash the process, so each file ends in its own digest."""

    def _dump(self, value: Any) -> bytes:
        data: bytes = super()._dump(value)
        return data + hashlib.sha256(data).digest()

    def _load_data(self, name: str) -> Any:
        data = Path(self._data_path(name)).read_bytes()
        if hashlib.sha256(data[:-32]).digest() != data[-32:]:
            raise OSError("the file is damaged")
        return pickle.loads(data)

    def _load_index(self) -> Any:
        with suppress(Exception):  # Unpickling damaged bytes can raise anything.
            return super()._load_index()
        return {}


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(
            self._cache_path, self._impl.filename_base, _source_digest()
        )

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # The disk is full, or no longer takes writing.
            super().save_overload(signature, result)
