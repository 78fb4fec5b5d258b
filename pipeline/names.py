"""Feeds' names: one spelling for those that look the same, and patterns of them."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterable
from unicodedata import normalize

# Spaces of other widths, and marks that take no room.
LOOKALIKES = dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " ")
LOOKALIKES |= dict.fromkeys([0xAD, 0x200B, 0x200E, 0x200F, *range(0x202A, 0x202D), 0xFEFF], "")


def as_seen(name: str) -> str:
    """macOS also spells ü as u and two dots."""
    return normalize("NFC", name.translate(LOOKALIKES).strip(" "))


def plain_name(name: str) -> str:
    """The name that input would give today, for one that was stored or declared."""
    trimmed = name.strip("\0")
    return (trimmed if trimmed.isascii() else as_seen(trimmed)) or name


def any_of(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Tells whether a name matches any. `*` stands for any text, and `?` for one character."""
    # Brackets stay text, since names such as "power [W]" are common.
    translated = (fnmatch.translate(pattern.replace("[", "[[]")) for pattern in patterns)
    compiled = re.compile("|".join(translated) or "(?!)")
    return lambda name: compiled.match(name) is not None
