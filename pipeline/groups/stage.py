"""The stage that lets the members of a group inform each other."""

from __future__ import annotations

from itertools import filterfalse
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..alerts.findings import Cleared, Finding
from ..alerts.kinds import drifted, parted
from ..fleet.table import UNKNOWN, Fleet, Indexes
from ..readings import Outcome
from ..recurrence.arguments import LOOK_WIDTH, BeliefQuery, Floats
from ..recurrence.calls import predict
from ..recurrence.predictions import Prediction
from ..stages import Stage, Taken
from ..wording import listing
from .member import MOST_MEMBERS
from .regression import Fit, new_pool
from .roster import NO_PLACE, Roster
from .step import SHORTLIST, MemberLooks, MemberReadings, advance_members, look_at_members

# What a belief takes from its neighbours: what they have said, nothing, or only the certainty
# that they would give by going on reporting.
Neighbours = Literal["heard", "ignored", "go_on"]

_LEAST_SHARE = 0.02
_TYPICAL_SILENCE = 8.0  # mean gaps


class Leaning(NamedTuple):
    group: str
    shares: dict[str, float]  # of the variance that each neighbour explains, the largest first

    def describe(self) -> str:
        if not self.shares:
            return "no neighbour has proved useful"
        return f"leans on {listing(list(self.shares), 3)}"

    def json(self) -> dict[str, object]:
        leans_on = [{"feed": feed, "weight": share} for feed, share in self.shares.items()]
        return {"name": self.group, "leans_on": leans_on}


class Groups(Stage):
    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self.roster = fleet, Roster(fleet)
        self._pool = new_pool(MOST_MEMBERS if self.roster else 0)

    @property
    def inputs(self) -> Roster:
        return self.roster

    @property
    def latest_time(self) -> float:
        """Of any member's reading."""
        slots = self.roster.groups.slots
        times = self._fleet.states["cadence"]["last_time"][slots[slots != UNKNOWN]]
        return float(times.max(initial=-np.inf))

    def take(self, taken: Taken) -> list[Finding]:
        fleet, batch, columns = self._fleet, taken.batch, taken.columns
        slots, grouped = taken.slots, taken.slots >= 0
        grouped[grouped] = fleet.states["declared"]["grouped"][slots[grouped]]
        if not grouped.any():
            return []
        by_name = np.full(len(batch.names), UNKNOWN, np.intp)
        by_name[taken.by_feed.feeds[grouped]] = slots[grouped]
        rows = np.flatnonzero(columns.outcomes == Outcome.ACCEPTED)
        rows = rows[by_name[batch.feeds[rows]] != UNKNOWN]
        places = self.roster.admit(by_name[batch.feeds[rows]])
        rows, places = rows[places != NO_PLACE], places[places != NO_PLACE]
        times = batch.times[rows]
        readings = MemberReadings(rows, places, taken.current[rows], times, batch.values[rows])
        for told in (taken.raised, taken.cleared):
            told[:] = filterfalse(self._is_own_drift, told)  # pyright: ignore
        raised = self._advance(readings, taken)
        slots = slots[grouped]
        self._update_rows(slots[self.roster.places(slots) != NO_PLACE])
        return raised

    def _is_own_drift(self, told: Finding | Cleared) -> bool:
        """The group has the last word on those of its members."""
        return told.alert == drifted.ALERT and told.feed in self.roster

    def _advance(self, readings: MemberReadings, taken: Taken) -> list[Finding]:
        given, stop, raised = (self.roster.groups, readings, taken.columns, self._pool), -1, []
        while True:
            stop, changed = advance_members(*given, stop + 1)
            if not changed:
                return raised
            place = readings.places.item(stop)
            member, parting = self.roster.members[place], self._finding(place, readings.times[stop])
            kept = taken.columns.predictions[readings.rows[stop]].view(Prediction.dtype)
            evidence = drifted.Drift(*kept[["level", "usual_low", "usual_high"]].item())
            for found in (parting, parting._replace(alert=drifted.ALERT, evidence=evidence)):
                if changed & found.alert.mask and member[found.alert.label]:
                    raised.append(found)
                elif changed & found.alert.mask:
                    taken.cleared.append(Cleared(found.time, found.feed, found.alert))

    def _update_rows(self, slots: Indexes) -> None:
        """A row shows the scores of the informed forecasts, and no drift that is excused."""
        states, members = self._fleet.states, self.roster.members
        places, active = self.roster.places(slots), states["health"]["active"]
        tallies = members["tally"][places]
        tallies["by_age"] = states["tally"]["by_age"][slots]  # outlooks are the feed's own
        states["tally"][slots] = tallies
        excused = slots[(active[slots] & drifted.ALERT.mask > 0) & ~members["drifted"][places]]
        active[excused] &= ~np.uint32(drifted.ALERT.mask)
        states["drift_excused"][excused] = True

    def active_alerts(self, at: float) -> list[Finding]:
        present = self.roster.groups.slots != UNKNOWN
        places = np.flatnonzero(self.roster.members["parted"] & present)
        return [self._finding(place, at) for place in places.tolist()]

    def _finding(self, place: int, time: float) -> Finding:
        member, slot = self.roster.members[place], self.roster.groups.slots[place]
        state = member["parting"]
        evidence = parted.Disagreement(
            float(state["value"]),
            float(state["expected"]),
            float(state["first"]["scatter"] * member["cells"]["unit"]),
            tuple(self._shares(member, state["first"]["fit"])),
        )
        return Finding(float(time), self._fleet.names[slot], parted.ALERT, evidence)

    def inform(
        self, slots: Indexes, query: BeliefQuery, looks: Floats, neighbours: Neighbours = "heard"
    ) -> None:
        """Replace members' own looks by those that their neighbours have informed."""
        if not self.roster or neighbours == "ignored" or not len(query.ticks):
            return
        if len(members := np.flatnonzero((slots >= 0) & (self.roster.places(slots) != NO_PLACE))):
            ages, own = query.ages[members] if len(query.ages) else query.ages, looks[members]
            self._look(slots[members], query._replace(ages=ages), own, neighbours == "go_on")
            looks[members] = own

    def _look(
        self, slots: Indexes, query: BeliefQuery, looks: Floats, go_on: bool
    ) -> NDArray[np.void]:
        """Gives whom each look leaned on."""
        fits = np.zeros((len(slots) * len(query.ticks), Fit.dtype.itemsize), np.uint8)
        predictions, table = predict(self._fleet, slots, query), self._fleet.table
        asked = MemberLooks(self.roster.places(slots), predictions, looks, fits, go_on)
        shortlist = np.empty(SHORTLIST, np.intp)
        look_at_members(table, self.roster.groups, asked, query, self._pool, shortlist)
        return fits.view(Fit.dtype)[:, 0]

    def leanings(self, slots: Indexes, at: float | None) -> dict[int, Leaning]:
        """By slot, whom each member's belief leans on at this time.

        One that is too fresh to need any gives those that would speak for it in a silence.
        """
        slots = slots[self.roster.places(slots) != NO_PLACE] if self.roster else slots[:0]
        if not len(slots):
            return {}
        looks = np.empty((len(slots), 1, LOOK_WIDTH))
        at = self.latest_time if at is None else at
        fits = self._look(slots, BeliefQuery(np.array([float(at)])), looks, go_on=False)
        cadence = self._fleet.states["cadence"][slots]
        ages = _TYPICAL_SILENCE * cadence["pace"].astype(np.float64)
        if (fresh := (fits["chosen"] == 0) & (at < cadence["last_time"] + ages)).any():
            query = BeliefQuery(np.zeros(1), ages[fresh])
            fits[fresh] = self._look(slots[fresh], query, looks, go_on=True)
        members = self.roster.members[self.roster.places(slots)]
        return {
            slot: Leaning(self.roster.names[member["group"]], self._shares(member, fit))
            for slot, member, fit in zip(slots.tolist(), members, fits, strict=True)
        }

    def _shares(self, member: np.void, fit: np.void) -> dict[str, float]:
        order = np.argsort(-fit["shares"][: fit["chosen"]], kind="stable")
        ordinals, shares = fit["keys"][order], fit["shares"][order].tolist()
        feeds = self.roster.feeds(member["group"], ordinals)
        wrong = self.roster.members["parted"][self.roster.groups.places[member["group"], ordinals]]
        return {
            feed: share
            for feed, share, is_wrong in zip(feeds, shares, wrong, strict=True)
            if feed and share >= _LEAST_SHARE and not is_wrong
        }
