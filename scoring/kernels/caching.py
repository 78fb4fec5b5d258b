"""Compiled code on disk, so that only the first run compiles.

numba's own cache will not read a folder that it cannot write, notices changes to one source file
only, and loads the whole compiler before it looks. It also trusts any file that it finds. What is
stored is code, so here a file counts only if nobody but this user or root could have written it.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

_UNUSED_FOR = 30 * 86400.0  # seconds, after which a file is removed
_USER = os.getuid() if os.name == "posix" else None  # on Windows, both folders are a user's own
_SUM = hashlib.sha256().digest_size


class Cache(NullCache):
    """A file for each signature of a function. One that cannot be used only costs a compile."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        name = self._file_name(sig, target_context.codegen())
        for folder in _folders():
            with suppress(OSError):
                return CompileResult._rebuild(target_context, *pickle.loads(_read(folder / name)))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        assert not cres.library.has_dynamic_globals, "an address is good for one process only"
        name, code = self._file_name(sig, cres.codegen), dumps(cres._reduce())
        for folder in _folders():
            with suppress(OSError):
                _write(folder / name, code)
                _remove_unused(folder)
                return

    def _file_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        # An entry lies in a subpackage, and may call kernels from anywhere in its package.
        sources = _digest_of_sources(Path(function.__code__.co_filename).parents[1])
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        key = repr((sources, versions, function.__module__, signature, codegen.magic_tuple()))
        return f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"


@cache
def _digest_of_sources(package: Path) -> str:
    digest = hashlib.sha256()
    for path in [*sorted(Path(__file__).parents[1].rglob("*.py")), *sorted(package.rglob("*.py"))]:
        source = path.read_bytes()
        if b"kernels" in source or path.name == "readings.py" or path.parent.name == "kernels":
            digest.update(source)
    return digest.hexdigest()


def _folders() -> Iterator[Path]:
    """The second is for a user with no home to write in."""
    root = os.environ.get("STALEWISE_CACHE") or platformdirs.user_cache_dir("stalewise")
    yield Path(root, "kernels")
    with suppress(FileNotFoundError):  # no temporary folder can be written
        yield Path(tempfile.gettempdir(), f"stalewise-kernels-{_USER}")


def _require_private(status: os.stat_result) -> None:
    shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) or stat.S_ISLNK(status.st_mode)
    if _USER is not None and (shared or status.st_uid not in (0, _USER)):
        raise PermissionError("other users could have written it")


def _read(path: Path) -> bytes:
    _require_private(path.parent.lstat())
    found = path.lstat()
    _require_private(found)
    with path.open("rb") as file:
        swapped, stored = not os.path.samestat(found, os.fstat(file.fileno())), file.read()
    if swapped or hashlib.sha256(stored[_SUM:]).digest() != stored[:_SUM]:
        raise OSError("it is damaged, or was replaced just now")
    with suppress(OSError):
        os.utime(path)  # marks it as in use
    return stored[_SUM:]


def _write(path: Path, code: bytes) -> None:
    path.parent.mkdir(0o755, parents=True, exist_ok=True)
    _require_private(path.parent.lstat())
    descriptor, name = tempfile.mkstemp(".kernel", dir=path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(hashlib.sha256(code).digest() + code)
        draft.chmod(0o644)  # what root compiles serves every user
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _remove_unused(folder: Path) -> None:
    for path in folder.glob("*.kernel"):
        with suppress(OSError):  # another process may be at it too
            if path.lstat().st_mtime < time.time() - _UNUSED_FOR:
                path.unlink()
