"""A view of an engine together with its recent history: the lines that a plot draws."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...scoring.distribution import QUANTILES
from ..detectors.state import new_log
from ..engine.core import Engine
from ..engine.recent import RecentReadings
from ..fleet.declarations import named_in
from ..fleet.downtime import FLAG_BITS
from ..recurrence.arguments import NO_OUTAGES
from ..roles.step import ROWS_A_VOTE, Votes, advance_roles, look_at_roles
from .runways import SCORES, runways
from .view import View

Floats = NDArray[np.float64]

_AHEAD = 0.12  # how far a plot looks past now, as a share of the time that it looks back
# A belief changes fastest just after a reading, and later follows the feed's cycles.
_STEPS = np.union1d(np.linspace(0, 1, 60) ** 4, np.linspace(0, 1, 120))
_DESCENT = np.linspace(0, 1, 13)[1:] ** 2  # shares of the way to a limit
_ROLE_READINGS = 200
_ROLE_TICKS = 600
_BAND_LEVELS = [QUANTILES.index(level) for level in (0.05, 0.5, 0.95)]


class FeedTrace(NamedTuple):
    times: Floats
    values: Floats
    forecasts: Floats  # the 5%, 50% and 95% quantiles before each reading
    silence: Floats  # times from the last reading until somewhat past now
    beliefs: Floats  # the same quantiles at those times
    means: Floats


class RunwayTrace(NamedTuple):
    levels: Floats  # from just past the last reading to the limit
    times: Floats  # the 5%, 50% and 95% quantiles of when each is reached, if nobody tops up


class RoleTrace(NamedTuple):
    times: Floats
    votes: Floats  # +1 or -1 for each reading of an input
    ticks: Floats
    z: Floats


class Traces(View):
    def __init__(self, engine: Engine, history: RecentReadings) -> None:
        super().__init__(engine)
        self.history, self.settings = history, engine.fleet.settings

    @property
    def declared_names(self) -> set[str]:
        """The feeds and roles that the settings name in full, heard or not."""
        return named_in(self.settings)

    def on_off(self, slots: ArrayLike) -> NDArray[np.bool_]:
        """Those that have only ever said ON too, once that makes them a role."""
        return self._field(slots, "known_on_off") | np.isfinite(self.beliefs(0.0, slots).role[:, 0])

    def source_of(self, slot: int) -> int:
        """The number of the live source that gave the last reading."""
        return int(self._field(None, "provenance")[slot]) >> FLAG_BITS

    def readings_of(self, name: str) -> tuple[Floats, Floats, Floats]:
        """Times, values and forecasts. After a restart the engine still knows the last reading."""
        recent, slot = self.history.recent(name), self.slots.get(name)
        times, values = recent["time"], recent["value"]
        forecasts = values[:, None] + recent["band"]
        if slot is not None and self.readings[slot] and self.last_times[slot] not in times[-1:]:
            kept = times < self.last_times[slot]
            times = np.append(times[kept], self.last_times[slot])
            values = np.append(values[kept], self.last_values[slot])
            forecasts = np.vstack([forecasts[kept], np.full(3, np.nan)])
        return times, values, forecasts

    def feed_trace(self, name: str, at: float, readings: int | None = None) -> FeedTrace:
        """For a feed that has had a reading: its last so many, or all that are kept."""
        times, values, forecasts = (column[-(readings or 0) :] for column in self.readings_of(name))
        silence = times[-1] + _STEPS * (_end(times, at) - times[-1])
        beliefs = self.beliefs(silence, [self.slots[name]])
        band = beliefs.quantiles[0][:, _BAND_LEVELS]
        return FeedTrace(times, values, forecasts, silence, band, beliefs.mean[0])

    def runway_trace(self, slot: int, limit: float, at: float) -> RunwayTrace:
        levels = limit + (1 - _DESCENT) * (self.last_values[slot] - limit)
        slots, scores = np.array([slot]), SCORES[_BAND_LEVELS]
        left = [runways(self._engine, slots, at, level, scores=scores).times[0] for level in levels]
        return RunwayTrace(levels, at + np.array(left))

    def role_trace(self, name: str, at: float) -> RoleTrace:
        """The inputs' recent readings, played into a blank row at the present rate and holds."""
        slot = self.slots[name]
        drive = self._field([slot], "model", "role", "drive")[0]
        events = []
        for number, (feed, rule) in enumerate(self.settings.roles[name].feeds.items()):
            times, values, _ = self.readings_of(feed)
            votes = np.where(values > rule.above, 1, -1) * rule.polarity
            hold = np.maximum(drive["held_until"][number] - times[-1:], 0.0)
            on_off = np.isin(values, (0.0, 1.0)) & (0.0 <= rule.above < 1.0)
            events.append(np.broadcast_arrays(times, votes, on_off * rule.polarity, number, hold))
        heard = np.concatenate(events, axis=1)
        heard = heard[:, np.argsort(heard[0], kind="stable")[-_ROLE_READINGS:]]
        times, votes, polarities, inputs, holds = np.ascontiguousarray(heard)
        if not len(times):
            return RoleTrace(times, votes, times, votes)

        slots, look, log = np.array([slot]), np.empty((1, 2)), new_log(ROWS_A_VOTE * _ROLE_READINGS)
        look_at_roles(self._engine.fleet.table, slots, at, look)
        table = np.zeros_like(self._engine.fleet.table[:1])
        blank = table.view(self._engine.fleet.states.dtype)[0, 0]["model"]["role"]["drive"]
        blank["unitary"], blank["declared_rate"] = drive["unitary"], look[0, 1]
        grid = np.linspace(times[0], _end(times, at), _ROLE_TICKS)
        ticks = np.unique([*grid, *times, *(times[1:] - 1e-3)])
        ticks = ticks[ticks >= times[0]]
        z, only, done = np.empty(len(ticks)), np.zeros(len(times), np.intp), 0
        inputs = inputs.astype(np.intp)
        for place, due in enumerate(np.searchsorted(times, ticks, "right").tolist()):
            log[0, 0] = 0
            if due > done:
                new = slice(done, due)
                signs = votes[new], polarities[new]
                some = Votes(only[new], inputs[new], *signs, times[new], holds[new])
                advance_roles(table, some, NO_OUTAGES, log)
            look_at_roles(table, only[:1], ticks[place], look)
            z[place], done = look[0, 0], due
        return RoleTrace(times, votes, ticks, z)


def _end(times: Floats, at: float) -> float:
    now = max(at, times[-1])
    return now + max(_AHEAD * (now - times[0]), 1.0)
