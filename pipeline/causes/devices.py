"""Silent feeds, the devices that they belong to, and the sentence that tells them as one."""

from __future__ import annotations

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..alerts.kinds.offline import REMEDY
from ..fleet.availability import device_of
from ..wording import counted, moment

TOGETHER = 1.0  # seconds within which the fields of one report arrive

_SEPARATORS = "/._ :-"
_SEPARATOR = re.compile(f"[{_SEPARATORS}]")


class SilentFeed(NamedTuple):
    """A feed that is stale or overdue, or an availability feed that says offline."""

    name: str
    since: float  # when it was last heard, or went offline
    missed: float  # its next reading should have come by then
    raised: float
    ended: float = math.inf
    key: int = 0  # of the cause that it already has
    offline: bool = False

    @property
    def scope(self) -> str:
        """The feed's name, or for an availability feed its device's prefix."""
        return f"{device_of(self.name)}/" if self.offline else self.name


class Cause(NamedTuple):
    feeds: int
    devices: int
    time: float
    prefix: str  # of all the feeds' names
    announced_by: str  # the availability feed that speaks for them all, if there is one

    @classmethod
    def of(cls, members: Sequence[SilentFeed]) -> Cause:
        prefix = shared_prefix(members)
        offline = {each.scope: each for each in members if each.offline}
        speaker = offline.pop(prefix, None)
        others = [
            each
            for each in members
            if not each.offline and offline.keys().isdisjoint(prefixes(f"{each.name}/"))
        ]
        devices = len(offline) + (0 if speaker else len(by_device(others)))
        if speaker:
            return cls(len(members), devices + 1, speaker.since, prefix, speaker.name)
        return cls(len(members), devices, max(each.since for each in members), prefix, "")

    @property
    def message(self) -> str:
        """Empty for one feed, whose own alert says more."""
        when, device = moment(self.time), self.prefix.rstrip(_SEPARATORS)
        if self.feeds == 1:
            return ""
        if self.announced_by:
            silent = counted(self.feeds - 1, "feed")
            return f"{device} went offline at {when}, and with it {silent}. {REMEDY}"
        if self.devices == 1:
            device = device if names_a_device(self.prefix) else "one device"
            return f"{self.feeds:,} feeds of {device} fell silent at {when}. {REMEDY}"
        where = f" All match {self.prefix}*." if self.prefix else ""
        return (
            f"{self.feeds:,} feeds of {self.devices:,} devices fell silent at {when}.{where} "
            "Check what they share: a gateway, a network or their power."
        )


def by_device(feeds: Iterable[SilentFeed]) -> list[list[SilentFeed]]:
    """Feeds that last arrived together are one device, unless their names tell several.

    They do if a field's name comes twice, or if all are numbered, as `meter_7` and `meter_12` are.
    """
    devices = []
    for together in _arrivals(feeds):
        parts = [_device_and_field(each.name) for each in together]
        if all(field.isdecimal() for _, field in parts):
            devices += ([each] for each in together)
            continue
        is_one = len({field for _, field in parts}) == len(parts)
        named: defaultdict[str, list[SilentFeed]] = defaultdict(list)
        for (device, _), each in zip(parts, together, strict=True):
            named["" if is_one else device].append(each)
        devices += named.values()
    return devices


def _arrivals(feeds: Iterable[SilentFeed]) -> Iterator[list[SilentFeed]]:
    together: list[SilentFeed] = []
    for each in sorted(feeds, key=lambda each: (each.since, each.name)):
        if together and each.since > together[0].since + TOGETHER:
            yield together
            together = []
        together.append(each)
    if together:
        yield together


def _device_and_field(name: str) -> tuple[str, str]:
    name = name.removesuffix("/state")
    cut = name.rfind("/") if "/" in name else max(map(name.rfind, _SEPARATORS))
    return name[: cut + 1], name[cut + 1 :]


def shared_prefix(members: Sequence[SilentFeed]) -> str:
    """It is empty, or ends in a separator."""
    names = [each.scope.removesuffix("/") + "/" for each in members]
    shared = os.path.commonprefix(names)  # noqa: RUF071 - they are not paths
    cut = shared.rfind("/") if "/" in shared else max(map(shared.rfind, _SEPARATORS))
    return shared[: cut + 1]


def prefixes(name: str) -> list[str]:
    """The longest first, down to the empty one."""
    return [*reversed([name[: found.end()] for found in _SEPARATOR.finditer(name)]), ""]


def names_a_device(prefix: str) -> bool:
    """A prefix that ends in a dot, such as Home Assistant's `sensor.`, is only a domain."""
    return bool(prefix) and not prefix.endswith(".")
