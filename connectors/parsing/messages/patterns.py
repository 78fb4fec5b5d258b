"""Patterns that choose feeds by their whole name, or by its end."""

from __future__ import annotations

from functools import lru_cache

from ....pipeline.settings import matches


@lru_cache(1 << 17)
def ends_like(patterns: tuple[str, ...], name: str) -> bool:
    """Whether a pattern matches the name, or all of it that follows some "/" or "."."""
    return any(matches(start + end, name) for end in patterns for start in ("", "*/", "*."))


@lru_cache(64)
def naming_fields(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """The patterns that name fields, unlike `hall/*`, which only names a device."""
    return tuple(pattern for pattern in patterns if pattern.rpartition("/")[2].strip("*"))
