"""A digest of everything that goes into a kernel's machine code.

numba freezes the globals that a kernel names, and inlines the kernels that it calls. So the digest
follows those names, and takes in each function's bytecode and each constant's value. Comments,
line numbers and code that no kernel reaches have no part in it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from enum import Enum
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

from .linking import Kernel

_PRODUCT = __name__.partition(".")[0]
_PLAIN = {str, int, float, bool, type(None)}
_LAYOUT = ("_fields", "_field_defaults", "dtype")


def fingerprint(function: Callable[..., Any], signature: object) -> str:
    # This folder registers lowerings with numba, which no name leads to, so all of it counts.
    sources = sorted(Path(__file__).parent.glob("*.py"))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources)))
    digest.update(repr(_Walk(function).describe((function, signature))).encode())
    return digest.hexdigest()


def kernels_named(function: Callable[..., Any]) -> set[Callable[..., Any]]:
    """The Python functions of all the kernels that this one may call."""
    walk = _Walk(function)
    walk.describe(function)
    return walk.kernels


class _Walk:
    """Turns values into plain data. What lies outside our packages counts by its name alone."""

    def __init__(self, start: Callable[..., Any]) -> None:
        self.kernels: set[Callable[..., Any]] = set()
        self._packages = {_PRODUCT, start.__module__.partition(".")[0]}
        self._seen: dict[object, int] = {}

    def describe(self, value: Any) -> object:
        match value:
            case _ if type(value) in _PLAIN:  # most are, and the tests below are slow
                return repr(value)
            case tuple() | list():
                return getattr(value, "_fields", None), list(map(self.describe, value))
            case CodeType():
                constants = self.describe(value.co_consts)
                return value.co_code, value.co_names, value.co_varnames, constants
            case Kernel() | Dispatcher():
                self.kernels.add(value.py_func)
                return self.describe(value.py_func)
            case _Intrinsic():
                return self.describe(value._defn)
            case partial():
                return self.describe((value.func, value.args, value.keywords))
            case FunctionType() if value.__module__.partition(".")[0] in self._packages:
                return self._function(value)
            case np.ndarray():
                return type(value).__name__, value.dtype.str, value.shape, value.tobytes()
            case type() if issubclass(value, Enum):
                return list(value)
            case type() | FunctionType():  # with the layout of a named tuple or a record
                layout = (getattr(value, name, ()) for name in _LAYOUT)
                return value.__qualname__, self.describe(list(layout))
            case types.NamedTuple() | types.NamedUniTuple():
                return self.describe((value.instance_class, value.types))
            case dict():
                return self.describe(list(value.items()))
            case frozenset():
                return sorted(map(repr, value))
            case ModuleType():
                return value.__name__
            case _:
                return repr(value)

    def _function(self, function: FunctionType) -> object:
        if function in self._seen:
            return self._seen[function]
        self._seen[function] = len(self._seen)
        code = function.__code__
        if function.__doc__:
            code = code.replace(co_consts=code.co_consts[1:])
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        names = sorted(set(_names(code)))
        named = list(self._named(function.__globals__, names, ()))
        return self.describe((code, function.__defaults__, cells, named))

    def _named(
        self, scope: dict[str, Any], names: list[str], within: tuple[ModuleType, ...]
    ) -> Iterator[tuple[str, Any]]:
        """What these names stand for here, and in our own modules that they lead to."""
        for name in filter(scope.__contains__, names):
            value = scope[name]
            if not isinstance(value, ModuleType):
                yield name, value
            elif value.__name__.partition(".")[0] in self._packages and value not in within:
                yield from self._named(vars(value), names, (*within, value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
