"""Where numba keeps compiled code, so that only the first run compiles.

Left to itself, numba will not read a folder that it cannot write, notices changes to one source
file only, and trusts any file that it finds. What is stored is code, so here it is shown a folder
only if nobody but this user or root could have written it.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache, _CacheLocator

from .fingerprint import fingerprint

_UNUSED_FOR = 30 * 86400.0  # seconds, after which compiled code is removed
_USER = os.getuid() if os.name == "posix" else None  # on Windows, both folders are a user's own


class Cache(NullCache):
    """A folder for each signature of a function. One that cannot be used only costs a compile."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        name = self._name(sig, target_context.codegen())
        for folder in _folders():
            with suppress(Exception):  # damage can show as any error
                _require_private(folder, folder / name, *(folder / name).iterdir())
                # The public method would first load the whole compiler.
                if found := self._within(folder / name)._load_overload(sig, target_context):
                    with suppress(OSError):
                        os.utime(folder / name)  # marks it as in use
                    return found
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        for folder in _folders():
            with suppress(OSError):
                folder.mkdir(0o755, parents=True, exist_ok=True)
                _require_private(folder)
                draft = Path(tempfile.mkdtemp(".kernel", dir=folder))
                self._within(draft).save_overload(sig, cres)
                _publish(draft, folder / self._name(sig, cres.codegen))
                _remove_unused(folder)
                return

    def _within(self, place: Path) -> Any:
        """numba's own cache of the function, in just this folder."""

        class Locator(_CacheLocator):
            def get_cache_path(self) -> Any:
                return str(place)

            def get_source_stamp(self) -> Any:
                return 0  # the folder's name stands for the sources

            get_disambiguator = get_source_stamp

            @classmethod
            def from_function(cls, py_func: Any, py_file: Any) -> Any:
                return cls()

        class Located(CompileResultCacheImpl):
            _locator_classes: Any = (Locator,)

        class Stored(FunctionCache):
            _impl_class = Located

        return Stored(self._function)

    def _name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        code = fingerprint(function, signature)
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        key = repr((code, versions, function.__module__, codegen.magic_tuple()))
        return f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"


def _folders() -> Iterator[Path]:
    """The second is for a user with no home to write in."""
    root = os.environ.get("STALEWISE_CACHE") or platformdirs.user_cache_dir("stalewise")
    yield Path(root, "kernels")
    with suppress(FileNotFoundError):  # no temporary folder can be written
        yield Path(tempfile.gettempdir(), f"stalewise-kernels-{_USER}")


def _require_private(*paths: Path) -> None:
    for status in map(Path.lstat, paths):
        shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) or stat.S_ISLNK(status.st_mode)
        if _USER is not None and (shared or status.st_uid not in (0, _USER)):
            raise PermissionError("other users could have written it")


def _publish(draft: Path, place: Path) -> None:
    """What root compiles serves every user."""
    for path in draft.iterdir():
        path.chmod(0o644)
    draft.chmod(0o755)
    shutil.rmtree(place, ignore_errors=True)
    draft.rename(place)


def _remove_unused(folder: Path) -> None:
    for path in folder.glob("*.kernel"):
        with suppress(OSError):  # another process may be at it too
            if path.lstat().st_mtime < time.time() - _UNUSED_FOR:
                shutil.rmtree(path)
