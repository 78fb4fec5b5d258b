"""What the page tells that the engine does not know."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...storage.alert_log import AlertLog, Episode
from ..alert_index import IsMuted


@dataclass(frozen=True)
class PageContext:
    """A report has only the log."""

    log: AlertLog
    silenced: IsMuted | None = None
    failing_source: Callable[[str], str | None] = lambda _: None  # of a feed, if it is down
    retained: Mapping[str, float] = field(default_factory=dict)  # a broker's values, by feed

    def muting(self) -> IsMuted | None:
        return self.log.muting(self.silenced)

    def episode_json(self, episode: Episode) -> dict[str, Any]:
        covers = self.silenced if episode.ended is None else None
        return episode.json(bool(covers and covers(episode.feed, episode.alert)))
