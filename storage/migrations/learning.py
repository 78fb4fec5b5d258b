"""The declarations that a feed's learning depends on, and journals written under other ones."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from ...pipeline.engine.core import Engine
from ...pipeline.fleet.declarations import declare
from ...pipeline.readings import Outcome, picked
from ...pipeline.settings import Settings, matches
from ...pipeline.wording import listing
from ..frames import StateError
from ..journal.segments import Entry, LearningSettings

log = logging.getLogger(__name__)

ROLE = "role"


def learning_settings(settings: Settings) -> LearningSettings:
    patterns = {}
    for pattern, its in settings.feeds.items():
        without = None if its.without is None else " ".join(sorted(set(its.without)))
        keys = {"on_off": its.on_off, "rearm": its.rearm, "class": its.feed_class}
        if declared := {k: v for k, v in (keys | {"without": without}).items() if v is not None}:
            patterns[pattern] = declared
    return LearningSettings(list(patterns.items()), sorted(settings.roles))


def allow_relearning(
    place: str, keys: Collection[str], feeds: Sequence[str], relearn: bool
) -> None:
    """Raises StateError unless these feeds may start afresh, now that these keys have changed."""
    if ROLE in keys:
        change = f"give a role the name of a stored feed, among {listing(feeds)}. Rename the role"
    else:
        change = (
            f"change {' and '.join(keys)} for {listing(feeds)}, whose history was learned under "
            "the old ones. Change them back"
        )
    if not relearn:
        raise StateError(
            f"{place}: the settings {change}, or pass --relearn to start those feeds afresh."
        )
    log.warning("%s: %s start afresh, under a new %s.", place, listing(feeds), " and ".join(keys))


def redeclared(
    entries: Iterable[Entry], engine: Engine, place: str, relearn: bool
) -> Iterator[Entry]:
    """The entries, with their feeds under the same guard as those of a checkpoint."""
    fleet = engine.fleet
    then = today = learning_settings(fleet.settings)
    changed_feeds: dict[str, list[str]] = {}  # each feed's keys that have changed

    def start_afresh() -> None:
        if changed_feeds:
            keys = sorted({key for changed in changed_feeds.values() for key in changed})
            allow_relearning(place, keys, list(changed_feeds), relearn)
            names = [
                name for name in changed_feeds if name in fleet.slots and name not in today.roles
            ]
            fleet.announce(slots := fleet.find(names))
            fleet.table[slots] = 0
            declare(fleet.states, names, fleet.settings, slots)
            engine.groups.roster.redeclare(slots)
            changed_feeds.clear()

    for entry in entries:
        if entry.learning and entry.learning != then:
            start_afresh()
            then = entry.learning
        if then != today:
            batch = entry.batch
            feeds = np.unique(batch.feeds[batch.outcomes == Outcome.ACCEPTED])
            for name in picked(batch.names, feeds):
                if name in then.roles or name in changed_feeds:
                    continue
                if changed := _differing(_for_feed(then, name), _for_feed(today, name)):
                    changed_feeds[name] = changed
        if relearn or not changed_feeds:
            yield entry
    start_afresh()


def differing_keys(settings: Settings, one: str, other: str) -> list[str]:
    """The declarations that learning depends on, and that these two names do not share."""
    learning = learning_settings(settings)
    return _differing(_for_feed(learning, one), _for_feed(learning, other))


def _differing(old: dict[str, object], new: dict[str, object]) -> list[str]:
    return [key for key in new if old[key] != new[key]]


def _for_feed(learning: LearningSettings, name: str) -> dict[str, object]:
    declared: dict[str, bool | str] = {}
    for pattern, its in learning.patterns:
        declared |= its if matches(pattern, name) else {}
    return {
        "on_off": declared.get("rearm") or declared.get("on_off"),
        "class": declared.get("class"),
        "without": declared.get("without", ""),
        ROLE: name in learning.roles,
    }
