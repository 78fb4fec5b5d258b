"""The longest that a question holds up intake, in a huge fleet."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path
from urllib.request import urlopen

import numpy as np

from ..running import Running
from ..senders import http_sender

FEEDS, ROUNDS, _AT_ONCE = 1_000_000, 4, 50_000
QUESTIONS = (
    "/metrics",
    "/advice",
    "/advice?deadline=1h",
    "/page/fleet",
    "/page/fleet?search=meter-7",
    "/page/fleet?sort=-name",
    "/page/feed?name=site-00000/meter-00",
    "/feeds",
    "/feeds/no-such-feed",
    "/alerts",
)


def stalls(folder: Path, scale: float) -> None:
    """Pushes of one reading, back to back, while a million feeds are asked about."""
    feeds, settings = int(FEEDS * scale), folder / "stalewise.toml"
    settings.write_text(f"max_feeds = {feeds + 1}")
    with Running(str(settings), None) as service, ThreadPoolExecutor(1) as asker:
        _fill(service, feeds)
        quiet = asker.submit(time.sleep, 3)
        print(f"with no question: the slowest push took {service.slowest_push(quiet.done):.3f} s")
        for path in QUESTIONS:
            asking = asker.submit(_seconds_to_answer, f"http://{service.address}{path}")
            slowest = service.slowest_push(asking.done)
            print(f"{path}: {slowest:.3f} s, and it was answered in {asking.result():.2f} s")


def _fill(service: Running, feeds: int) -> None:
    """Hourly readings, up to now."""
    send, chance = http_sender(service.address), np.random.default_rng(0)
    line, now = b'{"time":%d,"feed":"site-%05d/meter-%02d","value":%.2f}', time.time()
    for hours in reversed(range(ROUNDS)):
        for first in range(0, feeds, _AT_ONCE):
            sites, meters = np.divmod(np.arange(first, min(first + _AT_ONCE, feeds)), 100)
            values = chance.normal(size=len(sites)).tolist()
            rows = zip(repeat(now - 3600 * hours), sites.tolist(), meters.tolist(), values)
            send([("", line % row) for row in rows])
    service.require_accepted(ROUNDS * feeds)


def _seconds_to_answer(url: str) -> float:
    began = time.perf_counter()
    try:
        urlopen(url, timeout=300).read()
    except OSError as error:
        if getattr(error, "code", 0) != 404 or "no-such" not in url:
            raise
    return time.perf_counter() - began
