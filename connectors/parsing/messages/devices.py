"""Which fields of a record tell its device from the others that share its origin."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from .. import names
from ..cells.records import Record
from .field_rows import is_text
from .paths import cell_at, pluck

_DEVICES = ("device", "dev", "sensor", "node", "station", "probe", "beacon", "entity", "asset")
_ALSO_MEASURED = ("meter", "tag", "unit", "host", "account", "wallet", "machine")
_NUMBERINGS = ("id", "no", "nr", "number", "eui", "uuid", "mac", "addr", "address", "serial")
_ADDRESSES = ("mac", "macaddress", "eui", "serialnumber", "imei", "address", "addr")
_SERIALS = ("serial", "sn")  # of the device, or of the message
_NUMBERED = {kind + word for kind in _DEVICES + _ALSO_MEASURED for word in _NUMBERINGS}
_NAMED = {kind + "name" for kind in ("", "friendly", *_DEVICES, *_ALSO_MEASURED)}
_PLACES = ("site", "building", "location", "room")  # the widest first
_HOLDERS = ("meter", "host", "account", "wallet", "symbol")
_OTHERS = {*_ADDRESSES, *_SERIALS, *_DEVICES, *_PLACES, *_HOLDERS}
_LABELS = ("meta", "metadata", "tags", "labels")  # objects whose fields describe the sender

# Fields that show `id` to number the message: CloudEvents, JSON-RPC and Alink.
_OF_CALLS = {"specversion", "jsonrpc", "method"}
_OF_ZIGBEE2MQTT = "linkquality"  # it gives each device a topic, and "sensor" is a setting there

_OF_QUANTITIES = {"metric", "metricname", "field", "variable", "parameter", "signal"}
_QUANTITY = re.compile(
    r"(?i)temp(erature)?|hum(idity)?|pressure|power|energy|voltage|current|co2|battery|level|flow"
    r"|motion|light|illuminance|moisture"
)
_MEASURED = re.compile(r"[^a-zA-Z]*[0-9]\.[0-9]+[ ,;]+-?[0-9]+\.[0-9].*|-?[0-9]+\.[0-9]+")
# No message is numbered so: "living_room", "sensor-12", or a MAC address.
_DEVICE_ID = re.compile(
    r"(?![a-fA-F]{4,}\Z)[A-Za-z][a-z]{0,15}([-_ ./][A-Za-z][a-z]{0,15}){0,3}"
    rf"|(?i:({'|'.join(_DEVICES + _ALSO_MEASURED + _PLACES)})[-_ ]?[0-9]{{1,6}})"
    r"|(?i:([0-9a-f]{2}:){5,7}[0-9a-f]{2})"
)
_LONGEST_KEY = 64
_LONGEST_ID = 31  # a UUID is longer


class Candidate(NamedTuple):
    path: str
    is_name: Callable[[Any], bool]  # whether a cell there names a device


Choices = tuple[tuple[Candidate, ...], ...]  # the surest first


def with_inner_keys(keys: tuple[str, ...], records: Sequence[Record]) -> tuple[str, ...]:
    """The keys, and the paths into objects such as `device` and `tags`."""
    inner = {
        f"{key}.{name}"
        for key in keys
        if names.key(key) in _DEVICES + _LABELS and dict in map(type, pluck(records, key))
        for record in records
        if type(record[key]) is dict
        for name in record[key]
        if len(name) <= _LONGEST_KEY and _is_telling(_plain(f"{key}.{name}"))
    }
    return keys + tuple(sorted(inner))


@lru_cache(1024)
def choices(keys: tuple[str, ...], topical: bool) -> Choices:
    """The sets of fields that may name the device.

    Off MQTT an `id` is more often a row's or an event's, so it counts only if it is spelled as a
    device's is.
    """
    plain = [(_plain(key), key) for key in sorted(keys)]
    present = {name for name, _ in plain}

    def among(is_name: Callable[[Any], bool], *wanted: str) -> tuple[Candidate, ...]:
        paths = (path for one in wanted if one in present for name, path in plain if name == one)
        return tuple(Candidate(path, is_name) for path in paths)

    if "feed" in present or _OF_ZIGBEE2MQTT in present:
        return ()
    channel = among(_is_code, "channel")
    radio = (*among(_is_label, "model"), *among(_is_code, "id"), *channel)
    by_radio = "model" in present and len(radio) > 1 and (topical or not _NUMBERED & present)
    # The cells of a followed CSV are all strings, and a column "room" may hold its temperature.
    label, device = (_is_label, _is_code) if topical else (_is_word, _is_word)
    found = (
        radio if by_radio else (),
        among(_is_code, *sorted(_NUMBERED), *_ADDRESSES) + among(device, *_SERIALS, *_DEVICES),
        among(_is_code if topical else _is_device_id, "id")
        if _OF_CALLS.isdisjoint(present)
        else (),
        among(label, *_PLACES, *sorted(_NAMED), *_HOLDERS),
    )
    return tuple(each if each is radio else each + channel for each in found if each)


def identity(record: Record, offered: Choices, origin: str) -> tuple[tuple[str, ...], bool]:
    """The paths that name the record's device, and whether its origin already ends in that name."""
    for candidates in offered:
        cells = {each: cell_at(record, each.path) for each in candidates}
        named = {each.path: cell for each, cell in cells.items() if each.is_name(cell)}
        telling = [cell for path, cell in named.items() if names.key(path) != "channel"]
        if telling and len(named.keys() & record.keys()) < len(record):
            name = str(telling[-1])
            whole = len(named) == 1 or len(name) > 3  # a small number may be there by chance
            return tuple(named), whole and _ends_in(origin, name)
    return (), False


def is_radio(paths: Sequence[str]) -> bool:
    return bool(paths) and names.key(paths[0]) == "model"


def is_device_key(path: str) -> bool:
    """Whether the field, as `device_id` does, tells one device from all others."""
    return _plain(path) in _NUMBERED or _plain(path) in _ADDRESSES


def leaves_device_open(key: str, cell: Any) -> bool:
    """Whether a field that names the feed says only what is measured, or is an object."""
    if type(cell) is dict or names.key(key) in _OF_QUANTITIES:
        return True
    return type(cell) is str and bool(_QUANTITY.fullmatch(cell))


def may_leave_device_open(key: str, cells: list[Any]) -> bool:
    if not set(map(type, cells)) <= {str, int}:
        return True
    return any(leaves_device_open(key, cell) for cell in set(cells))


def _plain(path: str) -> str:
    """`tags.room` counts as `room`, and `device.id` as `device_id`."""
    outer, _, inner = path.partition(".")
    labelled = inner and names.key(outer) in _LABELS and names.key(inner) not in ("id", "name")
    return names.key(inner if labelled else path)


def _is_telling(name: str) -> bool:
    return name in _NUMBERED or name in _NAMED or name in _OTHERS


def _is_label(cell: Any) -> bool:
    """A reading or a pair of coordinates would make a feed for each message."""
    return type(cell) is str and bool(cell) and not _MEASURED.fullmatch(cell[:100])


def _is_code(cell: Any) -> bool:
    return type(cell) is int or _is_label(cell)


def _is_word(cell: Any) -> bool:
    return _is_label(cell) and is_text(cell)


def _is_device_id(cell: Any) -> bool:
    return type(cell) is str and len(cell) <= _LONGEST_ID and bool(_DEVICE_ID.fullmatch(cell))


def _ends_in(topic: str, name: str) -> bool:
    """As `switch:0` does in 0, and `A4C138001122` in `a4:c1:38:00:11:22`."""
    level = re.findall(r"[^\W_]+", topic.rpartition("/")[2].casefold())
    bare = "".join(re.findall(r"[^\W_]+", name[:300].casefold()))
    return bool(level) and bare in (level[-1], "".join(level))
