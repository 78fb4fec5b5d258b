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
from ..dashboards.health import SourceHealth
from ..pipeline.readings import InputError
from .core import Service
from .http.access import url_of
from .http.connections import Connections
from .http.routes import build_app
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
    greeting: str = "",
) -> None:
    """Serve until SIGINT or SIGTERM, for this many seconds, or until a source fails for good."""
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

    async def live() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        app, connections = build_app(service, token), Connections()
        app.middlewares.insert(0, connections.track)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_GRACE)
        contexts = [ServiceContext(service, name, each, stopping) for name, each in sources.items()]
        saving = partial(
            service.checkpoints.keep_saving, service.settings.checkpoint_every, stopping
        )
        await service.call(service.downtime.begin)
        beating = asyncio.create_task(beat())
        publishing = [_run_sink(service, name, finished) for name in service.outboxes]
        threads = [_on_thread(work) for work in (saving, *(context.run for context in contexts))]
        await runner.setup()
        assert runner.server is not None
        accepting = asyncio.create_task(connections.accept(listener, runner.server))
        print(f"Listening on {url_of(listener)}{greeting}", flush=True)
        tasks = [*threads, *publishing, beating, asyncio.create_task(tick())]
        failure = asyncio.create_task(asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION))
        ends = [failure, accepting, asyncio.create_task(stop.wait())]
        await asyncio.wait(ends, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

        # 1. Take no more requests, and answer those under way.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)  # a second signal does not wait
        service.downtime.end()
        accepting.cancel()
        with suppress(asyncio.CancelledError):
            await accepting
        await runner.cleanup()
        # 2. Stop the sources. One that keeps no backlog may be waiting for input that never comes.
        stopping.set()
        awaited = [True, *(source.keeps_backlog for source in sources.values())]
        await asyncio.wait(list(compress(threads, awaited)), timeout=_GRACE)
        errors = [error for task in tasks if task.done() and (error := task.exception())]
        if errors:
            raise errors[0]  # what is in memory is then in doubt, and what is on disk is not
        # 3. Write the last checkpoint.
        await service.call(service.advising.save)
        if not await asyncio.to_thread(service.checkpoints.save):
            raise InputError("the last checkpoint failed. The next start recovers without it.")

    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    try:
        asyncio.run(live())
    finally:
        finished.set()
        service.close()


def _run_sink(service: Service, name: str, finished: Event) -> asyncio.Future[None]:
    """It outlives the sources, as the last checkpoint waits for it."""
    supervisor = Supervisor(name, service.sources.setdefault(name, SourceHealth()), finished)
    publish = partial(service.outboxes[name].run, finished, supervisor.up)
    return _on_thread(partial(supervisor.keep_running, publish))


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
