"""Starting the service, running its sources, and stopping in order."""

from __future__ import annotations

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import compress
from threading import Event, Thread
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ..connectors.live.source import Source
from ..connectors.sinks.notify import NotifySettings
from ..connectors.sinks.sink import StateSinkSettings
from ..dashboards.health import SourceHealth
from ..pipeline.readings import InputError
from .core import Service
from .http.access import link_to, url_of
from .http.connections import Connections
from .http.routes import build_app
from .mirroring import Mirroring
from .notifications.notifier import Notifier, drop_other_receivers
from .outbox import Outbox
from .sources.context import ServiceContext
from .sources.supervision import Supervisor

_GRACE = 5  # seconds for requests under way, and then for sources, to finish
_TICK = 0.1


def serve(
    service: Service,
    listener: socket.socket,
    token: str | None,
    *,
    sources: Mapping[str, Source[Any]] = {},
    on_tick: Callable[[], None] | None = None,
    seconds: float | None = None,
    greeting: str | None = "",
    superseded: Callable[[], bool] = lambda: False,
) -> bool:
    """Serve until SIGINT or SIGTERM, for this many seconds, or until a source fails for good.

    It also ends once `superseded` is true, and then returns True and leaves the service and the
    listener open for whatever follows.
    """
    stopping, finished = Event(), Event()

    async def tick() -> None:
        while True:
            await service.call(service.tick)
            if on_tick:
                await service.call(on_tick)
            await asyncio.sleep(_TICK)

    async def beat() -> None:
        """Unlike `tick` it never waits for the engine, so a pause here is one of the process."""
        while True:
            service.clock.wall()
            await asyncio.sleep(_TICK)

    async def await_successor() -> None:
        while not await asyncio.to_thread(superseded):
            await asyncio.sleep(_TICK)

    async def live() -> bool:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        handlers = {
            number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
            for number in (signal.SIGINT, signal.SIGTERM)
        }
        app, connections = build_app(service, token), Connections()
        app.middlewares.insert(0, connections.track)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_GRACE)
        contexts = [ServiceContext(service, name, each, stopping) for name, each in sources.items()]
        saving = partial(
            service.checkpoints.keep_saving, service.settings.checkpoint_every, stopping
        )
        await service.call(service.downtime.begin)
        beating = asyncio.create_task(beat())
        publishing = [_run_output(service, *each, finished) for each in service.outboxes.items()]
        outputs = [
            _run_output(service, name, Mirroring(service, name, settings), stopping)
            for name, settings in service.config.tables(StateSinkSettings).items()
        ]
        outputs += _run_notifiers(service, url_of(listener), stopping)
        threads = [_on_thread(work) for work in (saving, *(context.run for context in contexts))]
        await runner.setup()
        assert runner.server is not None
        own_listener = listener.dup()  # it is closed with this service
        accepting = asyncio.create_task(connections.accept(own_listener, runner.server))
        if greeting is not None:
            print(f"Listening on {url_of(listener)}{greeting}", flush=True)
        successor = asyncio.create_task(await_successor())
        tasks = [*threads, *publishing, *outputs, beating, successor, asyncio.create_task(tick())]
        failure = asyncio.create_task(asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION))
        ends = [failure, accepting, successor, asyncio.create_task(stop.wait())]
        await asyncio.wait(ends, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

        # 1. Take no more requests, and answer those under way.
        if reloading := successor.done() and not stop.is_set():
            await connections.drain(own_listener)
        else:
            listener.close()
            for number in handlers:
                signal.signal(number, signal.SIG_DFL)  # a second signal does not wait
        service.downtime.end()
        accepting.cancel()
        with suppress(asyncio.CancelledError):
            await accepting
        await runner.cleanup()
        # 2. Stop the sources. One that keeps no backlog may be waiting for input that never comes.
        stopping.set()
        awaited = [True, *(reloading or source.keeps_backlog for source in sources.values())]
        await asyncio.wait([*compress(threads, awaited), *outputs], timeout=_GRACE)
        errors = [error for task in tasks if task.done() and (error := task.exception())]
        if errors:
            raise errors[0]  # what is in memory is then in doubt, and what is on disk is not
        # 3. Write the last checkpoint, for which the outboxes are still running.
        await service.call(service.advising.save)
        if not await asyncio.to_thread(service.checkpoints.save) and not reloading:
            raise InputError("the last checkpoint failed. The next start recovers without it.")
        if reloading:
            for task in tasks:  # a thread that ends later must not call the closed loop
                task.cancel()
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return reloading and not stop.is_set()

    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    reloading = False
    try:
        reloading = asyncio.run(live())
    finally:
        finished.set()
        if not reloading:
            service.close()
    return reloading


def _run_output(
    service: Service, name: str, output: Outbox | Mirroring, stopping: Event
) -> asyncio.Future[None]:
    supervisor = Supervisor(name, service.sources.setdefault(name, SourceHealth()), stopping)
    run = partial(output.run, stopping, supervisor.up)
    return _on_thread(partial(supervisor.keep_running, run))


def _run_notifiers(service: Service, address: str, stopping: Event) -> list[asyncio.Future[None]]:
    """A receiver that is down is no fault of the service's, so its health is kept apart."""
    receivers, threads = service.config.tables(NotifySettings), []
    drop_other_receivers(service.database, list(receivers))
    for name, settings in receivers.items():
        notifier = Notifier(service, name, settings, link_to(address, service.settings.public_url))
        supervisor = Supervisor(name, notifier.health, stopping)
        run = partial(notifier.run, stopping, supervisor.up)
        threads.append(_on_thread(partial(supervisor.keep_running, run)))
    return threads


def _on_thread(work: Callable[[], None]) -> asyncio.Future[None]:
    """Unlike an executor's, this thread does not keep the process from ending."""
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Broken HTTP is answered with 400. Its bytes may hold the token, so they are not logged."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)
