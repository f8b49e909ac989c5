"""Recognise a world or a procedure in another process, and notice when it has changed.

A pickle will not do: it names an imported function without its code, and it holds line numbers
and the order of sets, which differ between runs of the same study.
"""

from __future__ import annotations

import copyreg
import dis
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_ATOMS = (type(None), bool, int, float, complex, str, type(...))
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def fingerprint(thing: object) -> str:
    """A digest of its settings, data and code, and of the user's own code that it names."""
    return _Digests().of(thing).hex()


class _Digests:
    def __init__(self) -> None:
        self.known: dict[int, tuple[object, bytes]] = {}  # holds each object, so ids stay unique

    def of(self, thing: Any) -> bytes:
        if type(thing) in _ATOMS:
            return _digest([repr(thing).encode()])
        if isinstance(thing, bytes | bytearray):
            return _digest([thing])
        if id(thing) not in self.known:
            self.known[id(thing)] = thing, b"cycle"
            self.known[id(thing)] = thing, self._of_new(thing)
        return self.known[id(thing)][1]

    def _of_new(self, thing: Any) -> bytes:
        if type(thing) in (set, frozenset):
            return _digest(sorted(map(self.of, thing)))
        if type(thing) in (np.ndarray, np.memmap):
            if thing.dtype.hasobject:
                return self.of(thing.tolist())
            layout = self.of((str(thing.dtype), thing.shape))
            return _digest([layout, np.ascontiguousarray(thing).reshape(-1).view(np.uint8)])
        return _digest(map(self.of, _parts(thing)))


def _digest(pieces: Iterable[Any]) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()


def _parts(thing: Any) -> Iterable[Any]:
    if type(thing) in (tuple, list):
        return type(thing).__name__, *thing
    if type(thing) is dict:
        return "dict", *thing.items()
    if isinstance(thing, ModuleType):
        return (thing.__name__,)
    if isinstance(thing, CodeType):
        return thing.co_code, thing.co_consts, thing.co_names, thing.co_exceptiontable
    if isinstance(thing, FunctionType):
        return _function_parts(thing)
    if isinstance(thing, type):
        return _class_parts(thing)
    if isinstance(thing, MethodType):
        return thing.__func__, thing.__self__
    if isinstance(thing, partial):
        return thing.func, thing.args, thing.keywords
    return _instance_parts(thing)


def _function_parts(function: FunctionType) -> Iterator[Any]:
    code = function.__code__
    installed = is_installed(function.__module__)
    if installed:
        yield function.__module__, function.__qualname__
    if not _is_rootn(function.__module__):
        yield code, code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        yield function.__defaults__, function.__kwdefaults__
    used = [_contents(cell) for cell in function.__closure__ or ()]
    if not installed:
        used += _found(function.__globals__, _loaded(code, ("LOAD_GLOBAL", "LOAD_NAME")))
    yield from _with_attributes(used, _loaded(code, ("LOAD_ATTR", "LOAD_METHOD")))


def _with_attributes(values: list[Any], names: set[str]) -> list[Any]:
    """The values, and what the code may take from any of the user's modules among them."""
    modules: list[ModuleType] = []
    for value in values:  # grows as it goes, to follow package.module.function
        if isinstance(value, ModuleType) and value not in modules:
            modules.append(value)
            if not is_installed(value.__name__):
                values += _found(vars(value), names)
    return values


def _loaded(code: CodeType, operations: tuple[str, ...]) -> set[str]:
    """The names that these operations load, here or in any function defined inside."""
    inner = (_loaded(const, operations) for const in code.co_consts if isinstance(const, CodeType))
    own = {step.argval for step in dis.get_instructions(code) if step.opname in operations}
    return own.union(*inner)


def _found(namespace: dict[str, Any], names: set[str]) -> list[Any]:
    return [namespace[name] for name in sorted(names & namespace.keys()) if name[:2] != "__"]


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable that has no value yet
        return None


def _class_parts(kind: type) -> Iterable[Any]:
    if _is_rootn(kind.__module__):
        return (kind.__qualname__,)  # its module is private and may move
    if is_installed(kind.__module__):
        return kind.__module__, kind.__qualname__
    members = [
        (name, member)
        for name, member in vars(kind).items()
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc"))
    ]
    return kind.__name__, kind.__bases__, *members


def _instance_parts(thing: Any) -> Iterable[Any]:
    kind = type(thing)
    if isinstance(thing, property | cached_property):
        return (thing.fget if isinstance(thing, property) else thing.func,)
    if thing is np.random.mtrand._rand:  # scipy's distributions hold it; each replicate seeds it
        return (kind,)
    wraps = "__wrapped__" in getattr(thing, "__dict__", ()) or kind in (staticmethod, classmethod)
    if wraps and is_installed(kind.__module__):  # a compiled or cached function
        return kind, thing.__wrapped__
    try:
        reducer = copyreg.dispatch_table.get(kind)
        recipe = reducer(thing) if reducer else thing.__reduce_ex__(4)
    except Exception:  # a lock, an open file: nothing that settles an answer
        return (kind,)
    if isinstance(recipe, str):
        return kind, recipe
    _, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
    if isinstance(state, dict):
        state = {
            name: value
            for name, value in state.items()
            if not isinstance(getattr(kind, str(name), None), cached_property)
        }
    return kind, arguments, state or None, list(items or ()), list(pairs or ())


def _is_rootn(module: str | None) -> bool:
    return (module or "").partition(".")[0] == "rootn"


def is_installed(module: str | None) -> bool:
    """Whether a module is a library's rather than the user's own."""
    if module in sys.builtin_module_names or _is_rootn(module):
        return True
    if module == "__main__":
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return file.startswith(_STANDARD_LIBRARY) or "site-packages" in file or "dist-packages" in file
