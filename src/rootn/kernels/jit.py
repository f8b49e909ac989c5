"""The one way kernels are compiled: cached on disk, and free of the interpreter lock."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_ALWAYS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Lets sums vectorise, while NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def compiled(function: Function) -> Function:
        settings = _ALWAYS | options
        try:
            return cast(Function, numba.njit(cache=True, **settings)(function))
        except RuntimeError:  # no folder is writable, so compile in each process
            return cast(Function, numba.njit(**settings)(function))

    return compiled


def kernel(function: Function) -> Function:
    """Compile `function`, letting it reorder floating-point sums."""
    return _compiler(fastmath=_FAST_MATH)(function)


def inner_kernel(function: Function) -> Function:
    """A `kernel` that only other kernels call. It cannot allocate, so calls to it cost nothing."""
    return _compiler(fastmath=_FAST_MATH, _nrt=False, no_cpython_wrapper=True)(function)


def strict_kernel(function: Function) -> Function:
    """Compile `function` with its arithmetic exactly as written."""
    return _compiler()(function)


class _CompileNotice(event.Listener):
    """Explains the pause on the first run, once a process."""

    told = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.told and compiling.data["dispatcher"].py_func.__module__.startswith("rootn."):
            self.told = True
            print("rootn is compiling its kernels; later runs reuse them.", file=sys.stderr)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
