"""Libraries that only some users need, and that come with an extra."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager

from ..pipeline.readings import InputError


@contextmanager
def needing_extra(extra: str, purpose: str) -> Generator[None]:
    """Around imports: one that fails becomes an error that names the extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the extra {extra}. Install it with: pip install 'stalewise[{extra}]'."
        ) from error
