"""What a user may declare. Whatever is left out is inferred from the readings."""

from __future__ import annotations

import fnmatch
import re
from functools import cache
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from .readings import LARGEST_VALUE, LONGEST_FEED_NAME, InputError

MOST_ROLE_INPUTS = 16
LONGEST_WARNING = 3650 * 86400

Limit = Annotated[float, msgspec.Meta(ge=-LARGEST_VALUE, le=LARGEST_VALUE)]
Cost = Annotated[float, msgspec.Meta(ge=1e-12, le=1e12)]
FeedClass = Literal["accumulator", "event", "regime"]
PolicyName = Literal["lfu", "lru", "exponential", "power_law", "value_aware"]
# fmt: off
FamilyName = Literal[
    "reversion", "trend", "regime", "momentum", "daily", "cycles", "analogues", "volatility",
    "repeats", "lattice", "resets", "calibration", "glitches", "coins", "habits",
]
# fmt: on


class FeedSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Declarations for the feeds that one pattern matches."""

    reports: Literal["sample", "on_change"] | None = None
    hold: Annotated[float, msgspec.Meta(ge=0)] | None = None  # seconds
    stale_after: Annotated[float, msgspec.Meta(gt=0, le=1e12)] | None = None  # seconds
    feed_class: FeedClass | None = msgspec.field(default=None, name="class")
    on_off: bool | None = None
    counter: bool | None = None
    min: Limit | None = None  # the lowest and highest values that the feed can have
    max: Limit | None = None
    zone: str | None = None  # whose clock its days and weeks follow
    without: tuple[FamilyName, ...] | None = None
    rearm: bool | None = None
    below: Limit | None = None
    above: Limit | None = None
    probability: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = None
    within: Annotated[float, msgspec.Meta(gt=0, le=LONGEST_WARNING)] | None = None  # seconds
    drains: bool | None = None
    opening_balance: Limit | None = None  # of a feed that is built from transfers
    pinned: bool | None = None
    # What advice weighs. With `below` or `above`, the first two make up a decision.
    miss_cost: Cost | None = None
    false_alarm_cost: Cost | None = None
    error_cost: Cost | None = None
    poll_cost: Cost | None = None
    pollable: bool | None = None

    def __post_init__(self) -> None:
        if self.below is not None and self.above is not None and self.below >= self.above:
            raise ValueError("below must be less than above, since an alert is for either")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("min must be less than max")
        try:
            ZoneInfo(self.zone or "UTC")
        except (KeyError, ValueError, OSError) as error:
            raise ValueError(
                f"{self.zone!r} is not a time zone. Give a name such as Europe/Berlin"
            ) from error


class RoleInput(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A reading over `above` is ON, and a polarity of -1 makes ON count against the role."""

    polarity: Literal[1, -1] = 1
    above: Limit = 0.0


class RoleSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    feeds: dict[str, RoleInput]
    kind: Literal["dissipative", "unitary"] = "dissipative"
    half_life: Annotated[float, msgspec.Meta(gt=0)] | None = None  # seconds
    reference: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= len(self.feeds) <= MOST_ROLE_INPUTS:
            raise ValueError(f"a role takes from 1 to {MOST_ROLE_INPUTS} feeds")
        if self.kind == "unitary" and self.half_life is not None:
            raise ValueError("a unitary role never relaxes, so it takes no half_life")

    @property
    def listened_to(self) -> list[str]:
        return [*self.feeds, *([] if self.reference is None else [self.reference])]


class GroupSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Feeds that may inform each other, by one pattern or several."""

    feeds: str | tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.patterns or "" in self.patterns:
            raise ValueError('a group needs a pattern of feeds, such as "house/*"')

    @property
    def patterns(self) -> tuple[str, ...]:
        return (self.feeds,) if isinstance(self.feeds, str) else self.feeds


class ChallengerSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A River forecaster or regressor, named as in "time_series.HoltWinters"."""

    model: str
    parameters: dict[str, Any] = {}
    before: tuple[str, ...] = ()  # transformers to put in front of it
    feeds: str = "*"


class RetentionSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    policy: PolicyName = "value_aware"
    half_life: Annotated[float, msgspec.Meta(gt=0)] = 7 * 86400.0  # of a use, for "exponential"


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The engine's settings. In a pattern, `*` stands for any text and `?` for one character."""

    feeds: dict[str, FeedSettings] = {}
    roles: dict[str, RoleSettings] = {}
    groups: dict[str, GroupSettings] = {}
    challengers: dict[str, ChallengerSettings] = {}
    max_feeds: Annotated[int, msgspec.Meta(ge=1)] = 1_000_000
    retention: RetentionSettings = RetentionSettings()

    def __post_init__(self) -> None:
        for name, role in self.roles.items():
            if not 0 < len(name) <= LONGEST_FEED_NAME:
                raise ValueError(f"a role's name takes from 1 to {LONGEST_FEED_NAME} characters")
            if clash := self.roles.keys() & role.listened_to:
                raise ValueError(f'"{min(clash)}" names both a role and a feed of role "{name}"')

    @property
    def derived(self) -> dict[str, list[str]]:
        """The names that a stage derives from feeds, which no feed may take, and those feeds."""
        return {name: role.listened_to for name, role in self.roles.items()}

    def checked(self) -> Settings:
        """A validated copy. msgspec checks only what it converts, not what is constructed."""
        try:
            return msgspec.convert(msgspec.to_builtins(self, enc_hook=_plain), Settings)
        except msgspec.ValidationError as error:
            raise InputError(f"Settings: {error}.") from error

    def opening_balance(self, name: str, otherwise: float) -> float:
        own = self.for_feed(name).opening_balance if self.feeds else None
        return otherwise if own is None else own

    def group_of(self, name: str) -> str | None:
        """Of several groups that match, the later one wins."""
        for group, its in reversed(self.groups.items()):
            if any(matches(each, name) for each in its.patterns):
                return group
        return None

    def for_feed(self, name: str) -> FeedSettings:
        """Every pattern that matches applies, and on a conflict the later one wins."""
        declared = {
            field: value
            for pattern, settings in self.feeds.items()
            if matches(pattern, name)
            for field, value in msgspec.structs.asdict(settings).items()
            if value is not None
        }
        try:
            return FeedSettings(**declared)
        except ValueError:  # two patterns' limits cross, so the later pattern stands alone
            return [each for pattern, each in self.feeds.items() if matches(pattern, name)][-1]


def _plain(value: object) -> object:
    """A limit that was worked out from data is often a numpy number."""
    return value.item() if isinstance(value, np.generic) else repr(value)


def matches(pattern: str, name: str) -> bool:
    return _compiled(pattern).match(name) is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    # Brackets stay text, since names such as "power [W]" are common.
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]")))
