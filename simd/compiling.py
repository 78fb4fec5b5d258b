"""How kernels are compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from .caching import Cache
from .linking import EntryCompiler, Kernel

Function = TypeVar("Function", bound=Callable[..., Any])

_njit: Any = numba.njit

# No kernel allocates, so reference counting is off. Of fastmath there is only the fusing of a
# product with a sum: the rest would assume away NaN, and reorder sums by processor.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "_nrt": False,
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}
_INNER = _OPTIONS | {"no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """A step that only other kernels call."""
    return cast(Any, Kernel(function, _INNER | {"forceinline": True}))


def subroutine(function: Function) -> Function:
    """A long kernel that is called from many places, or seldom, and so is not copied into each."""
    return cast(Any, Kernel(function, _INNER | {"forceinline": False}))  # the default is inherited


def entry(function: Function) -> Function:
    """A kernel that Python calls. It releases the GIL, and is cached on disk where it can be."""
    compiled: Any = _njit(nogil=True, pipeline_class=EntryCompiler, **_OPTIONS)(function)
    compiled._cache, compiled.get_call_template = Cache(function), _refuse_compiled_caller
    return compiled


def _refuse_compiled_caller(*_: object) -> None:
    raise TypeError("only Python can call an entry. Move the shared part into a kernel.")


def specialised(function: Function, *arguments: Any) -> Function:
    """An entry that skips numba's check of types, so it must only get arguments like these."""
    compiled: Any = function
    return compiled.compile(tuple(map(numba.typeof, arguments)))
