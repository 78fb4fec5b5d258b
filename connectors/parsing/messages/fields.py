"""Which fields of a record hold the time, the feed and the values, where none are declared."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from .. import names
from .paths import KEY, ORIGIN

_QUANTITIES = ("measurement", "quantity", "type", "kind")


class Fields(NamedTuple):
    time: str | None
    feed: tuple[str, ...]
    value: str | None  # None if every other field is a feed of its own
    date: str | None = None  # beside a time of day
    identity: tuple[str, ...] = ()  # the fields that tell the device, and are no feeds
    qualifiers: tuple[str, ...] = ()  # fields that end the feed's name where they hold text
    labels: tuple[str, ...] = ()  # fields that may tell devices apart


@lru_cache(1024)
def recognise(keys: tuple[str, ...], topical: bool, logged: bool) -> Fields:
    """By names alone, so that a message reads the same whichever others come with it."""
    plain = {names.key(key): key for key in keys}
    time = next((plain[name] for name in names.MESSAGE_TIMES if name in plain), None)
    date = plain.get("date") if logged and time == plain.get("time") and time else None
    if logged and not time:
        ranks = {key: rank for key in keys if (rank := names.time_rank(key)) is not None}
        time = min((key for key in ranks if len(key) > 1), key=ranks.__getitem__, default=None)
    value = next(filter(names.means_value, keys), None)
    naming = tuple(sorted(key for key in keys if names.means_feed(key) or key == "name"))
    if "feed" in keys:
        feed = ("feed",)
    elif topical:  # among a device's fields, "channel" or "sensor" is a setting and no name
        feed = (ORIGIN, *naming) if value else (ORIGIN,)
    else:
        feed = naming or (ORIGIN,)
    if KEY in keys and feed == (ORIGIN,):
        feed = (ORIGIN, KEY)
    telling = _QUANTITIES if value else ()
    qualifiers = () if "feed" in keys else tuple(plain[it] for it in telling if it in plain)
    return Fields(time, feed, value, date, qualifiers=qualifiers)
