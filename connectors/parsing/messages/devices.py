"""Which fields of a record tell its device from the others that share its topic."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple

from .. import names
from ..cells.records import Record
from .paths import cell_at

_DEVICES = ("device", "dev", "sensor", "node", "station", "probe", "beacon", "entity", "asset")
_ALSO_MEASURED = ("meter", "tag", "unit", "host", "account", "wallet", "machine")
_NUMBERINGS = ("id", "no", "nr", "number", "eui", "uuid", "mac", "addr", "address", "serial")
_ADDRESSES = ("mac", "macaddress", "eui", "serial", "serialnumber", "sn", "imei", "address", "addr")
_NUMBERED = {kind + word for kind in _DEVICES + _ALSO_MEASURED for word in _NUMBERINGS}
_NAMED = {kind + "name" for kind in ("", "friendly", *_DEVICES, *_ALSO_MEASURED)}
_PLACES = {"location", "room", "site", "meter", "host", "account", "wallet", "symbol"}

# Fields that show `id` to number the message: CloudEvents, JSON-RPC and Alink.
_OF_CALLS = {"specversion", "jsonrpc", "method"}
_OF_ZIGBEE2MQTT = "linkquality"  # it gives each device a topic, and "sensor" is a setting there


class Candidate(NamedTuple):
    path: str
    numbered: bool  # a whole number may be the name, and not only text


Choices = tuple[tuple[Candidate, ...], ...]  # the surest first


@lru_cache(1024)
def choices(keys: tuple[str, ...], topical: bool) -> Choices:
    """The sets of fields that may name the device.

    Off MQTT a lone `id` is more often a row's or an event's, so only rtl_433's counts there.
    """
    plain = {names.key(key): key for key in sorted(keys)}

    def among(*wanted: str, numbered: bool = True) -> tuple[Candidate, ...]:
        return tuple(Candidate(plain[name], numbered) for name in wanted if name in plain)

    if "feed" in plain or _OF_ZIGBEE2MQTT in plain:
        return ()
    channel = among("channel")
    radio = (*among("model", numbered=False), *among("id"), *channel)
    is_radio = "model" in plain and len(radio) > 1
    if not topical:
        return (radio,) if is_radio and not _NUMBERED & plain.keys() else ()
    nested = tuple(Candidate(f"{each.path}.id", True) for each in among(*_DEVICES))
    found = (
        radio if is_radio else (),
        among(*sorted(_NUMBERED), *_ADDRESSES, *_DEVICES) + nested,
        among("id") if _OF_CALLS.isdisjoint(plain) else (),
        among(*sorted(_NAMED | _PLACES), numbered=False),
    )
    return tuple(each if each is radio else each + channel for each in found if each)


def identity(record: Record, offered: Choices, topic: str) -> tuple[tuple[str, ...], bool]:
    """The paths that name the record's device, and whether its topic already ends in that name."""
    for candidates in offered:
        cells = {each: cell_at(record, each.path) for each in candidates}
        named = {each.path: cell for each, cell in cells.items() if _is_name(cell, each.numbered)}
        telling = [cell for path, cell in named.items() if names.key(path) != "channel"]
        if telling and len(named) < len(record):
            name = str(telling[-1])
            whole = len(named) == 1 or len(name) > 3  # a small number may be there by chance
            return tuple(named), whole and _ends_in(topic, name)
    return (), False


def _is_name(cell: Any, numbered: bool) -> bool:
    return bool(cell) if type(cell) is str else numbered and type(cell) is int


def _ends_in(topic: str, name: str) -> bool:
    """As `switch:0` does in 0, and `A4C138001122` in `a4:c1:38:00:11:22`."""
    level = re.findall(r"[^\W_]+", topic.rpartition("/")[2].casefold())
    bare = "".join(re.findall(r"[^\W_]+", name[:300].casefold()))
    return bool(level) and bare in (level[-1], "".join(level))
