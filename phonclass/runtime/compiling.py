"""How inner loops are compiled: on first use, cached on disk, and with a word to the user."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from phonclass.runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Counting references to arrays would be a good part of the code to compile, so it is switched off.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Its caller makes every array, and checks the bounds."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Neither the installation nor the home folder can hold a cache.
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a step that only kernels call. `njit` would do so again for each constant given."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("phonclass"):
            self.said = True
            logging.getLogger("phonclass").warning(
                "Compiling kernels for this computer. It takes a few seconds, and is done once."
            )

    def on_end(self, ended: Any) -> None:
        """Only the start is worth a word."""


event.register("numba:compile", _CompileNotice())
