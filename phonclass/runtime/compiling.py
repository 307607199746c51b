"""How inner loops are compiled: on first use, cached on disk, and with a word to the user."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It checks no bounds, so its caller must."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither the installation nor the home folder can hold a cache.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a step that only kernels call, and that allocates nothing."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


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
