"""A word of explanation for the one slow start."""

from __future__ import annotations

import sys
from functools import cache


def announce_compiling() -> None:
    """Say so on standard error if kernels get compiled. Loading them from the cache is silent."""
    sys.meta_path.insert(0, _BeforeKernels)


class _BeforeKernels:
    """Finds no module, but sees the kernels coming. Until then numba's slow import can wait."""

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name == "stalewise.simd":
            _listen()


@cache
def _listen() -> None:
    from numba.core import event

    class Notice(event.Listener):
        def on_start(self, event: event.Event) -> None:
            _announce()

        def on_end(self, event: event.Event) -> None:
            pass

    event.register("numba:compile", Notice())


@cache
def _announce() -> None:
    print("Compiling for this machine: once for each part, on first use.", file=sys.stderr)
