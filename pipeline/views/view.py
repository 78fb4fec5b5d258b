"""A read-only view of an engine, for reports, metrics and pages."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from msgspec import to_builtins
from numpy.typing import ArrayLike, NDArray

from ...scoring.scores import Scores, added_up, feed_scores, overall_scores
from ..alerts.findings import Finding
from ..causes.devices import Cause
from ..detectors.rearm import suggested_delay
from ..detectors.state import HISTORY
from ..engine.challengers import Challenger
from ..engine.core import Engine
from ..groups.suggestion import Suggestion, suggest_groups
from ..readings import picked
from ..recurrence.calls import Beliefs
from ..retention.evicted import Counts
from ..roles.report import describe_role
from ..roles.routing import Roles
from .descriptions import Descriptions
from .explanation import Explanations, explain
from .reaching import times_to_reach
from .runways import Runways, runways

_FEEDS_AT_ONCE = 2048


class View:
    """Arrays are indexed by slot, or follow the `slots` that were asked for."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.counts = engine.counts

    @property
    def names(self) -> Sequence[str]:
        return self._engine.fleet.names

    @property
    def slots(self) -> Mapping[str, int]:
        return self._engine.fleet.slots

    @property
    def latest_time(self) -> float:
        return self._engine.latest_time

    @property
    def readings(self) -> NDArray[np.int64]:
        return self._field(None, "readings")

    @property
    def last_times(self) -> NDArray[np.float64]:
        return self._field(None, "cadence", "last_time")

    @property
    def last_values(self) -> NDArray[np.float64]:
        return self._field(None, "last_value")

    def beliefs(self, at: ArrayLike, slots: ArrayLike | None = None) -> Beliefs:
        return self._engine.beliefs(at, slots)

    def runways(self, at: float, slots: ArrayLike | None = None) -> Runways:
        return runways(self._engine, self._engine.slots(slots), at)

    def time_to_reach(self, slot: int, level: float, at: float) -> list[float]:
        return times_to_reach(self._engine, slot, level, at)

    def tallies(self, slots: ArrayLike | None = None) -> NDArray[np.void]:
        """Raw sums, with the fields of `scoring.tally.Tally`. They only ever grow."""
        return self._field(slots, "tally")

    def fleet_tally(self) -> np.void:
        """All feeds' tallies added up, evicted ones too. Use the counts and `scaled_` losses."""
        return added_up(np.r_[added_up(self.tallies()), self._engine.retention.totals])[0]

    @property
    def budget(self) -> int:
        return self._engine.retention.budget

    @property
    def evictions(self) -> Counts:
        return self._engine.retention.counts

    def scores(self, slots: ArrayLike | None = None) -> Scores:
        return feed_scores(self.tallies(slots)).without_ratios(self.alternating(slots))

    def alternating(self, slots: ArrayLike | None = None) -> NDArray[np.bool_]:
        """Whether each is an on/off feed whose readings are its flips."""
        chosen, found = self._engine.slots(slots), self._field(slots, "known_on_off").copy()
        found[found] = self._engine.beliefs(-math.inf, chosen[found]).on_change[:, 0]
        return found

    def overall(self) -> Scores:
        return overall_scores(_without_bins(self.tallies()), np.array([self.fleet_tally()]))

    @property
    def feed_slots(self) -> NDArray[np.intp]:
        """Every slot but those of declared roles."""
        return np.flatnonzero(~self._field(None, "is_role"))

    @property
    def alert_bits(self) -> NDArray[np.uint32]:
        """For each feed or role, the bits of the active alerts that its row holds."""
        return self._field(None, "health", "active")

    def staged_alerts(self, at: float) -> list[Finding]:
        """The active alerts that the recurrence does not raise. Their names may have no slot."""
        return self._engine.staged_alerts(at)

    def alerts(self, at: float, slots: ArrayLike | None = None) -> list[Finding]:
        """The active alerts of these feeds, or else of all feeds and roles, the starved too."""
        return self._engine.alerts(at, slots)

    def cleared(self, raised: Sequence[Finding], at: float) -> list[Finding]:
        """Those that no longer hold, whatever ended them: a reading, an eviction or a setting."""
        staged = {(each.feed, each.alert) for each in self.staged_alerts(at)}
        bits, slots = self.alert_bits, self.slots
        return [
            each
            for each in raised
            if (each.feed, each.alert) not in staged
            and not (each.feed in slots and bits[slots[each.feed]] & each.alert.mask)
        ]

    def shared_causes(self) -> dict[str, tuple[Cause, NDArray[np.intp]]]:
        """By key, the outages of several feeds, with the slots of those that are still alerting."""
        return self._engine.causes.shared()

    @property
    def too_young(self) -> NDArray[np.intp]:
        """The feeds with no alert and too few readings for their health to be judged."""
        exempt = self._field(None, "is_role") | self._field(None, "declared", "availability")
        return np.flatnonzero((self.readings < HISTORY) & (self.alert_bits == 0) & ~exempt)

    def rearm_delays(self) -> NDArray[np.float64]:
        """For each feed, the timeout that its OFFs look like, or NaN."""
        return suggested_delay(self._field(None))

    def suggested_groups(self) -> list[Suggestion]:
        return suggest_groups(self._engine.fleet)

    def roles(self, at: float) -> dict[str, dict[str, Any]]:
        """Each declared role's JSON."""
        roles, states = self._engine.stage(Roles), self._field(None)
        looks, alerts = roles.look(at), _by_feed(self.staged_alerts(at))
        heard = dict(zip(roles.slots.tolist(), looks.tolist(), strict=True))
        described = {}
        for name, declared in roles.declared.items():
            slot = self.slots.get(name, -1)
            row, look = (states[slot], heard[slot]) if slot in heard else (None, (0.0, 0.0))
            described[name] = describe_role(declared, row, *look) | {"alerts": alerts.get(name, [])}
        return described

    def explanations(self, slots: ArrayLike | None = None, at: float | None = None) -> Explanations:
        return explain(self._engine, self._engine.slots(slots), at)

    @property
    def challengers(self) -> Sequence[Challenger]:
        return self._engine.challengers

    def standings(self, feed: str | None = None) -> dict[str, dict[str, Any]]:
        """Each challenger's scores on this feed, or on all."""
        entered = (each for each in self.challengers if feed is None or feed in each.scores)
        return {challenger.name: challenger.summary(feed) for challenger in entered}

    def describe(
        self, at: float, slots: ArrayLike | None = None
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each feed's name and its JSON, with the belief as it stands at this time."""
        feeds = chain.from_iterable(self.descriptions(at, slots))
        return ((name, to_builtins(feed)) for name, feed in feeds)

    def descriptions(self, at: float, slots: ArrayLike | None = None) -> Iterator[Descriptions]:
        """The same in parts, which no longer need the engine."""
        chosen = self.feed_slots if slots is None else self._engine.slots(slots)
        for first in range(0, len(chosen), _FEEDS_AT_ONCE):
            some = chosen[first : first + _FEEDS_AT_ONCE]
            names = picked(self.names, some)
            yield Descriptions(
                at=at,
                names=names,
                dropped=[dict(self.counts.drops.get(name, ())) for name in names],
                beliefs=self.beliefs(at, some),
                outlooks=self._engine.beliefs(at, some, outlook=True),
                explained=self.explanations(some, at),
                scores=self.scores(some),
                alerts=_by_feed(self._engine.alerts(at, some)),
                standings=[self.standings(name) if self.challengers else {} for name in names],
                runways=self.runways(at, some),
            )

    def _field(self, slots: ArrayLike | None, *path: str) -> NDArray[Any]:
        column = self._engine.fleet.states
        column.flags.writeable = False
        for name in path:
            column = column[name]
        return column if slots is None else column[np.asarray(slots, np.intp)]


def _without_bins(tallies: NDArray[np.void]) -> NDArray[np.void]:
    """A view with empty histograms. Those of a million feeds would be worked out in 250 MB."""
    fields: Any = tallies.dtype.fields
    layout: Any = {
        "names": list(fields),
        "formats": [(kind.base, (0,)) if kind.shape else kind for kind, *_ in fields.values()],
        "offsets": [offset for _, offset, *_ in fields.values()],
        "itemsize": tallies.itemsize,
    }
    return tallies.view(np.dtype(layout))


def _by_feed(alerts: Iterable[Finding]) -> dict[str, list[dict[str, str]]]:
    listed: dict[str, list[dict[str, str]]] = {}
    for each in alerts:
        told = {"alert": each.alert.label, "message": each.message}
        if each.cause_message:
            told |= {"cause": each.cause, "cause_message": each.cause_message}
        listed.setdefault(each.feed, []).append(told)
    return listed
