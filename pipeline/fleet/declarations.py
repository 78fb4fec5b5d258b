"""Write feeds' settings into their state, where kernels read them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import filterfalse, repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
from numpy.typing import NDArray

from ..beliefs.families import Family
from ..beliefs.numeric.trackers import ACCUMULATOR, ANY_CLASS, EVENT, REGIME
from ..beliefs.zones import zone_rule
from ..detectors.state import APPROACHING_BIT, THRESHOLD_BIT
from ..readings import LONGEST_FEED_NAME, spelled
from ..settings import FeedSettings, Settings, matches
from .availability import are_availability
from .row import INFER, NO, YES

compute: Any = pyarrow.compute  # its functions are made as it loads

Indexes = NDArray[np.intp]

USUAL_PROBABILITY = 0.8

# The words of Home Assistant's device classes, Zigbee2MQTT and Tasmota.
_ACTIVITY = "motion|moving|movement|occupancy|occupied|presence|pir"
_POSITION = "contact|door|window|opening|lock|power|plug|relay|switch|connectivity"

_ANSWERS = {None: INFER, True: YES, False: NO}
_REPORTS = {None: INFER, "on_change": YES, "sample": NO}
_CLASSES = {None: ANY_CLASS, "accumulator": ACCUMULATOR, "event": EVENT, "regime": REGIME}


def declare(
    states: NDArray[np.void], names: Sequence[str], settings: Settings, empty: Indexes | None = None
) -> None:
    """One state for each name, unless their `empty` rows are given.

    Only declarations are written, so learned state may be there.
    """
    if empty is None:
        derived = settings.derived
        for row in np.flatnonzero(states["is_role"]).tolist():
            if names[int(row)] not in derived:
                states[row : row + 1].view(np.uint8)[:] = 0
    for declared, rows in _alike(names, settings):
        _write(states, rows if empty is None else empty[rows], declared)
    if settings.groups:
        members = np.flatnonzero([settings.group_of(name) is not None for name in names])
        states["declared"]["grouped"][members if empty is None else empty[members]] = True
    topics = np.flatnonzero(are_availability(names))
    states["declared"]["availability"][topics if empty is None else empty[topics]] = True
    for answer, rows in _detectors(names, settings):
        detector, rows = states["declared"]["detector"], rows if empty is None else empty[rows]
        detector[rows[detector[rows] == INFER]] = answer


def _detectors(names: Sequence[str], settings: Settings) -> Iterator[tuple[int, Indexes]]:
    """The names that are known for detectors of activity, and then those known for none."""
    if inputs := {feed for role in settings.roles.values() for feed in role.feeds}:
        yield YES, np.flatnonzero(np.fromiter(map(inputs.__contains__, names), np.bool_))
    bounds, letters = spelled(names)
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(letters)]
    texts = pa.Array.from_buffers(pa.large_binary(), len(names), buffers)
    for answer, words in ((YES, _ACTIVITY), (NO, _POSITION)):
        pattern = f"(^|[^a-z])({words})([^a-z]|$)"
        found = compute.match_substring_regex(texts, pattern, ignore_case=True).cast(pa.uint8())
        yield answer, np.flatnonzero(np.from_dlpack(found))  # `to_numpy` imports pandas


def pinned(names: Sequence[str], settings: Settings) -> NDArray[np.bool_]:
    """Whether each is pinned: by saying so, or else by being declared under its own name."""
    pins, named = np.zeros(len(names), np.bool_), named_in(settings)
    for declared, rows in _alike(names, settings):
        in_full = bool(named) and names[rows[0]] in named
        pins[rows] = in_full if declared.pinned is None else declared.pinned
    if linked := linked_names(settings):  # these are kept whatever the patterns say
        pins |= np.fromiter(map(linked.__contains__, names), np.bool_, len(names))
    return pins


def take_any_reading(names: Sequence[str], settings: Settings) -> NDArray[np.bool_]:
    """Whether each is a usable name, not pinned, whose first reading nothing would object to."""
    sizes = np.diff(spelled(names)[0])
    plain = (sizes > 0) & (sizes <= LONGEST_FEED_NAME) & ~pinned(names, settings)
    for its, rows in _alike(names, settings):
        limits = its.below, its.above, its.min, its.max
        if its.on_off or its.rearm or any(limit is not None for limit in limits):
            plain[rows] = False
    return plain


def has_wildcard(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def named_in(settings: Settings) -> set[str]:
    """The feeds and roles that the settings name in full."""
    return set(filterfalse(has_wildcard, settings.feeds)) | linked_names(settings)


def linked_names(settings: Settings) -> set[str]:
    """Derived names and the feeds that they are derived from."""
    return {name for derived, feeds in settings.derived.items() for name in (derived, *feeds)}


def _alike(names: Sequence[str], settings: Settings) -> Iterator[tuple[FeedSettings, Indexes]]:
    """Names that the same patterns match, with their settings."""
    if not settings.feeds:
        yield from [(FeedSettings(), np.arange(len(names)))] if names else ()
        return
    own = [name if name in settings.feeds else "" for name in names]
    wild = (map(matches, repeat(each), names) for each in filter(has_wildcard, settings.feeds))
    rows: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    for row, key in enumerate(zip(own, *wild, strict=True)):
        rows[key].append(row)
    for same in rows.values():
        yield settings.for_feed(names[same[0]]), np.array(same, np.intp)


def _write(states: NDArray[np.void], rows: Indexes, declared: FeedSettings) -> None:
    states["cadence"]["declared_hold"][rows] = np.nan if declared.hold is None else declared.hold
    below = -np.inf if declared.below is None else declared.below
    above = np.inf if declared.above is None else declared.above
    limited = declared.below is not None or declared.above is not None
    if not limited:
        states["health"]["active"][rows] &= ~np.uint32(1 << THRESHOLD_BIT)
    if declared.within is None:
        states["health"]["active"][rows] &= ~np.uint32(1 << APPROACHING_BIT)
    states["declared"][rows] = (
        sum(Family[name.upper()] for name in set(declared.without or ())),
        _CLASSES[declared.feed_class],
        _ANSWERS[declared.rearm or declared.on_off],
        _REPORTS[declared.reports],
        _ANSWERS[declared.counter],
        bool(declared.rearm),
        below,
        above,
        (declared.probability or USUAL_PROBABILITY) if limited else 0.0,
        -np.inf if declared.min is None else declared.min,
        np.inf if declared.max is None else declared.max,
        zone_rule(declared.zone),
        False,
        declared.within or 0.0,
        _ANSWERS[declared.drains],
        declared.stale_after or 0.0,
        YES if declared.rearm or declared.feed_class == "event" else INFER,
        False,
    )
