"""What a user may declare about a source's messages."""

from __future__ import annotations

import hashlib
from typing import Annotated, Any, Literal

import msgspec

from ....pipeline.readings import InputError
from .. import Rules

Paths = str | tuple[str, ...]


class MessageMapping(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A path is a field's name, with dots between nested names and numbers for places in lists."""

    records: str | None = None
    time: str | None = None
    feed: Paths = ()
    value: Paths = ()
    prefix: str = ""
    include: Paths = ()
    exclude: Paths = ()

    time_format: str | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    zone: str | None = None
    day_first: bool | None = None

    # Declared rather than inferred, since a guess would depend on which messages came together.
    decimal_mark: Literal[".", ","] = "."
    missing: tuple[str | float, ...] = ()
    on: tuple[str, ...] = ()
    off: tuple[str, ...] = ()
    decimals: Annotated[int, msgspec.Meta(ge=0, le=77)] = 0
    scale: float = 1.0

    transfer_in: Paths = ()
    transfer_out: Paths = ()
    transfer_id: str | None = None
    transfer_failed: str | None = None
    opening_balance: Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)] = 0.0

    def __post_init__(self) -> None:
        if self.value and self.has_transfers:
            raise ValueError("give either value, or transfer_in and transfer_out")
        if (self.transfer_id or self.transfer_failed) and not self.has_transfers:
            raise ValueError("name the amounts with transfer_in or transfer_out")
        if any("*" in path for path in (*several(self.transfer_in), *several(self.transfer_out))):
            raise ValueError("name each amount by its own path, and put wildcards in records")
        if self.time_format not in (None, "excel") and "%" not in (self.time_format or ""):
            raise ValueError("time_format should be like %d.%m.%Y %H:%M")
        try:
            self.rules()
        except InputError as error:
            raise ValueError(as_keys(str(error))) from error

    @property
    def has_transfers(self) -> bool:
        return bool(self.transfer_in or self.transfer_out)

    @property
    def has_paths(self) -> bool:
        """Whether the user says where readings are, so that no system is recognised."""
        return bool(self.records or self.time or self.feed or self.value or self.has_transfers)

    @property
    def context_paths(self) -> tuple[str, ...]:
        """The paths that may lead to a field outside the record."""
        paths = self.time, *several(self.feed), self.transfer_id, self.transfer_failed
        rooted = (path for path in self.value_paths if path.startswith("$."))
        return (*filter(None, paths), *rooted)

    @property
    def value_paths(self) -> tuple[str, ...]:
        return (*several(self.value), *several(self.transfer_in), *several(self.transfer_out))

    @property
    def digest(self) -> str:
        """Of the mapping's own keys that are set, so that a new key in a release leaves it be."""
        usual, keys = MessageMapping(), MessageMapping.__struct_fields__
        given = {
            key: getattr(self, key) for key in keys if getattr(self, key) != getattr(usual, key)
        }
        return hashlib.sha256(msgspec.json.encode(given, order="sorted")).hexdigest()[:16]

    def rules(self) -> Rules:
        given: dict[str, Any] = {name: getattr(self, name, None) for name in Rules.__slots__}
        return Rules(**given | {"missing": tuple(map(str, self.missing)), "strict": False})


def several(paths: Paths) -> tuple[str, ...]:
    return (paths,) if isinstance(paths, str) else paths


def as_keys(advice: str) -> str:
    """Advice that names the flags of `replay`, in the words of the settings."""
    advice = advice.replace("--day-first or --month-first", "day_first").replace("Pass ", "Set ")
    return " ".join(
        word[2:].replace("-", "_") if word.startswith("--") else word for word in advice.split(" ")
    )
