"""`stalewise run`: one service after another, as SIGHUP brings new settings."""

from __future__ import annotations

import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from operator import call
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ..connectors.live.following import StandardInput
from ..connectors.live.source import Source
from ..pipeline.engine.core import Engine
from ..storage.checkpoints.coordinator import CheckpointCoordinator
from ..storage.shards.placement import LOCAL
from .core import Service
from .http.access import listen, url_of
from .lifecycle import serve
from .settings import Config

log = logging.getLogger(__name__)


class _Setup(NamedTuple):
    config: Config
    sources: dict[str, Source[Any]]
    listener: socket.socket


class Runner:
    """A reload is a restart within the process, so every setting takes effect as at a start.

    The new settings are checked while the old service runs on. The socket stays open
    throughout, so a request that comes in between waits and is not refused.
    """

    def __init__(self, load: Callable[[], Config], address: str | None, token: str | None) -> None:
        self._load, self._address, self._token = load, address, token
        self._hung_up = False
        self._next: _Setup | None = None
        if hasattr(signal, "SIGHUP"):  # Windows has none
            signal.signal(signal.SIGHUP, self._on_hangup)

    def run(self, state: Path | None, relearn: bool, greeting: str) -> None:
        self._setup = self._prepare(None)
        self._relearn, self._temporary = relearn, state is None
        with ExitStack() as stack:
            stack.callback(lambda: self._setup.listener.close())
            self._service = Service(self._setup.config, state, relearn)
            reloading = self._serve(greeting)
            while reloading:
                if state is None:
                    state = Path(stack.enter_context(TemporaryDirectory(prefix="stalewise-")))
                    self._service.wait(partial(_export, self._service, state))
                self._replace_service(state)
                reloading = self._serve(None)

    def _serve(self, greeting: str | None) -> bool:
        _, sources, listener = self._setup
        gc.unfreeze()
        gc.collect()  # the service before, if there was one
        gc.freeze()  # or each full collection would pause to search all that was imported
        gc.set_threshold(250_000, 100)  # messages leave no cycles, so searching them is time lost
        sys.setswitchinterval(0.0005)  # a busy source would hold up every step of the others
        return serve(
            self._service,
            listener,
            self._token,
            sources=sources,
            greeting=greeting,
            superseded=self._superseded,
        )

    def _on_hangup(self, *_: object) -> None:
        self._hung_up = True

    def _superseded(self) -> bool:
        """Whether good new settings are waiting. It may be slow, and runs beside the service."""
        if not self._hung_up:
            return False
        self._hung_up = False
        try:
            self._next = self._prepare(self._setup)
        except Exception as error:  # whatever is wrong with them, the service must go on
            self._refuse(error)
            return False
        return True

    def _prepare(self, before: _Setup | None) -> _Setup:
        config = self._load()
        sources = config.open_sources()
        config.check_outputs()
        address = self._address or config.service.listen
        if before is None:
            return _Setup(config, sources, listen(address, self._token))
        Engine(config.engine_settings())  # which checks the challengers
        moved = address != (self._address or before.config.service.listen)
        return _Setup(config, sources, listen(address, self._token) if moved else before.listener)

    def _replace_service(self, state: Path) -> None:
        """Only the stored feeds can show that they were learned under other declarations."""
        old, new = self._setup, self._next
        assert new is not None
        self._service.close()
        try:
            self._service = Service(new.config, state, self._relearn, self._temporary)
        except Exception as error:
            self._service = Service(old.config, state, False, self._temporary)
            self._refuse(error)
            old, new = new, old
        else:
            _carry_on_reading(old, new)
            log.warning("The settings were reloaded. Listening on %s", url_of(new.listener))
        if old.listener is not new.listener:
            old.listener.close()
        self._setup = new

    def _refuse(self, error: Exception) -> None:
        self._service.settings_refused = True
        log.error("The new settings were refused, and the old ones stay in force: %s", error)


def _export(service: Service, folder: Path) -> None:
    """Give a service that keeps no state a folder of it, for its successor to open."""
    with closing(CheckpointCoordinator(folder, service.shards)) as coordinator:
        for partition in service.shards.held.keys() - {LOCAL}:
            coordinator.take_over(partition, call)
        coordinator.recover()  # in an empty folder, this writes a checkpoint
        for silence in service.silences.current(now := service.clock.wall()):
            coordinator.silences.add(silence, now)
        service.database.copy_to(folder)


def _carry_on_reading(old: _Setup, new: _Setup) -> None:
    """Standard input cannot be read again, so its header and its half-read line pass on."""
    for before in old.sources.values():
        for after in new.sources.values():
            if isinstance(before, StandardInput) and isinstance(after, StandardInput):
                after.lines.carry_on(before.lines)
