"""An explanation of the one slow start, and its progress."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

_MANY_KERNELS = 100  # a part with fewer is done in a few seconds
_PERCENT_FOR_KERNELS = 80  # the rest of the time goes to optimising them as a whole


def announce_compiling() -> None:
    """Say so on standard error if kernels get compiled. Loading them from the cache is silent."""
    sys.meta_path.insert(0, _BeforeKernels)


class _BeforeKernels:
    """Finds no module, but sees the kernels coming. Until then numba's slow import can wait."""

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name == "stalewise.simd":
            _listen()


class _Progress:
    """Counts the kernels of the outermost function that is being compiled."""

    def __init__(self) -> None:
        self._depth, self._total, self._shown = 0, 0, 0
        self._waiting: set[Callable[..., Any]] = set()
        self._done: set[Callable[..., Any]] = set()

    def start(self, function: Callable[..., Any]) -> None:
        from ..simd.fingerprint import kernels_named

        _announce()
        if self._depth == 0:
            self._waiting = kernels_named(function) - self._done
            self._total, self._shown = len(self._waiting), 0
        self._depth += 1

    def end(self, function: Callable[..., Any]) -> None:
        self._depth -= 1
        self._done.add(function)
        self._waiting.discard(function)
        if self._total >= _MANY_KERNELS:
            share = 1 - len(self._waiting) / self._total
            self._show(int(share * _PERCENT_FOR_KERNELS) if self._depth else 100)

    def _show(self, percent: int) -> None:
        """A terminal has one line that is rewritten, and a log gets a few."""
        step, end = (1, "\r") if sys.stderr.isatty() else (25, "\n")
        if percent // step > self._shown // step:
            self._shown = percent
            end = end if percent < 100 else "\n"
            print(f"Compiled {percent}%", end=end, file=sys.stderr, flush=True)


@cache
def _listen() -> None:
    from numba.core import event

    progress = _Progress()

    class Notice(event.Listener):
        def on_start(self, event: Any) -> None:
            progress.start(event.data["dispatcher"].py_func)

        def on_end(self, event: Any) -> None:
            progress.end(event.data["dispatcher"].py_func)

    event.register("numba:compile", Notice())


@cache
def _announce() -> None:
    print("Compiling for this machine: once for each part, on first use.", file=sys.stderr)
