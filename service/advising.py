"""The service's advice: its pollers' schedules, and the answer to `GET /advice`."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from ..connectors.live.polling.settings import PollSettings
from ..connectors.parsing.messages import Decoded, Messages
from ..connectors.sinks.tables import replacing
from ..pipeline.decisions.advice import Advisor
from ..pipeline.decisions.schedule import Answer, Saved, Schedule, Spending
from ..pipeline.engine.core import Engine
from ..pipeline.readings import LARGEST_VALUE, InputError, Outcome, picked
from ..pipeline.steps import Steps
from .advice_query import AdviceQuery, Report
from .clock import Clock
from .sources.budgets import budget_of

log = logging.getLogger(__name__)

_SAVE_EVERY = 5.0  # seconds


class Advising:
    """For the engine's thread, once it is made."""

    def __init__(
        self, pollers: dict[str, PollSettings], engine: Engine, clock: Clock, state: Path | None
    ) -> None:
        self._pollers, self._engine, self._clock = pollers, engine, clock
        self._polled: set[str] = set()
        self._advisor = Advisor(engine, self._polled if pollers else None)
        self._folder = state and state / "schedules"
        self._saved_at, self._saving_works = -math.inf, True
        self._spending: dict[str, Spending] = {}  # until the source's next round
        self.schedules: dict[str, Schedule] = {}
        for source, endpoint in self._pollers.items():
            if budget := budget_of(endpoint):
                targets = endpoint.named_targets or [source.partition(".")[2]]
                schedule = self.schedules[source] = Schedule(self._advisor, source, targets, budget)
                if self._folder:
                    _restore(schedule, self._folder / f"{source}.json")
                self._polled.update(schedule.feeds)

    def listener(self, source: str) -> Callable[[Decoded, Messages], None] | None:
        """It learns from a poller's readings which feeds it brings."""
        return partial(self._note_answers, source) if source in self._pollers else None

    def choose(self, source: str) -> list[str]:
        chosen = self.schedules[source].choose(self._clock.wall())
        self._spending.pop(source, None)
        if chosen and time.monotonic() > self._saved_at + _SAVE_EVERY:
            self.save()
        return chosen

    def spending(self) -> dict[str, Spending]:
        for source in self.schedules.keys() - self._spending.keys():
            self._spending[source] = self.schedules[source].spending()
        return {source: self._spending[source] for source in self.schedules}

    def answer(self, query: AdviceQuery, now: float) -> Steps[Report]:
        if not query.at.relative:
            query.at.since(self._engine.latest_time, now)
        return (yield from query.answer(self._advisor, now, self.spending()))

    def save(self) -> None:
        """No reading depends on these files, so a failure stops nothing."""
        self._saved_at = time.monotonic()
        if self._folder is None or not self.schedules:
            return
        try:
            self._folder.mkdir(exist_ok=True)
            for source, schedule in self.schedules.items():
                with replacing(str(self._folder / f"{source}.json")) as file:
                    file.write(msgspec.json.encode(schedule.saved()))
        except (OSError, InputError) as error:
            if self._saving_works:
                log.error("Cannot keep the pollers' schedules: %s", error)
            self._saving_works = False
        else:
            self._saving_works = True

    def _note_answers(self, source: str, decoded: Decoded, messages: Messages) -> None:
        batch, fleet = decoded.batch, self._engine.fleet
        if len(self._polled) > 2 * len(fleet):  # the names of evicted feeds would pile up
            self._polled.difference_update(self._polled.difference(fleet.slots))
        rows = np.flatnonzero(
            (batch.outcomes == Outcome.ACCEPTED) & (abs(batch.values) <= LARGEST_VALUE)
        )
        feeds = picked(batch.names, batch.feeds[rows])
        self._polled.update(feeds)
        if schedule := self.schedules.get(source):
            targets = (messages.envelope(each).origin for each in decoded.messages[rows].tolist())
            answers = map(Answer, targets, feeds, batch.values[rows].tolist())
            schedule.hear(self._clock.wall(), answers)
            self._spending.pop(source, None)


def _restore(schedule: Schedule, path: Path) -> None:
    try:
        schedule.restore(msgspec.json.decode(path.read_bytes(), type=Saved))
    except FileNotFoundError:
        pass
    except (OSError, ValueError, msgspec.DecodeError) as error:
        log.warning("%s cannot be read, so that schedule starts afresh: %s", path, error)
