"""How soon a webhook hears of an alert, and what a receiver costs intake."""

from __future__ import annotations

import time
from pathlib import Path
from statistics import median

from tests.helpers.webhook import Webhook

from ..running import Message, Running
from ..senders import http_sender

_SETTINGS = """
[feeds."tank/*"]
below = 10
[notify.hook]
url = "{url}"
group_wait = {wait}
"""


def notifications(folder: Path, scale: float) -> None:
    """Single alerts, and then 10,000 at once while the receiver is down."""
    settings = folder / "stalewise.toml"
    with Webhook() as webhook:
        settings.write_text(_SETTINGS.format(url=webhook.url, wait=0))
        with Running(str(settings), folder / "single") as service:
            send, delays = http_sender(service.address), []
            for number in range(20):
                send(_readings([number], 100) + _readings([number], 5))
                delays.append(_seconds_until(webhook, number + 1))
                time.sleep(0.013 * number)  # or each would come just after the notifier's look
        usual, longest = median(delays), max(delays)
        print(f"one alert, with no group_wait: median {usual:.2f} s, at most {longest:.2f} s")

        settings.write_text(_SETTINGS.format(url=webhook.url, wait=1))
        webhook.messages.clear()
        webhook.status, feeds = 503, range(int(10_000 * scale))
        with Running(str(settings), folder / "flood") as service:
            send, attempts = http_sender(service.address), webhook.attempts
            send(_readings(feeds, 100))
            low, began = _readings(feeds, 5), time.perf_counter()
            send(low)
            print(f"a push that raises {len(feeds):,} alerts: {time.perf_counter() - began:.2f} s")
            slowest = service.slowest_push(lambda: webhook.attempts > attempts + 1)
            print(f"the slowest push while they are grouped and refused: {1000 * slowest:.0f} ms")
            webhook.status = 200
            _seconds_until(webhook, 1)
            time.sleep(2)
            print(f"messages once the receiver is back: {webhook.titles}")


def _readings(feeds: range | list[int], value: float) -> list[Message]:
    line = b'{"time":%f,"feed":"tank/%d","value":%f}'
    return [("", line % (time.time(), feed, value)) for feed in feeds]


def _seconds_until(webhook: Webhook, messages: int) -> float:
    began = time.perf_counter()
    while len(webhook.messages) < messages:
        if time.perf_counter() > began + 60:
            raise TimeoutError(f"the webhook has only {webhook.titles}")
        time.sleep(0.005)
    return time.perf_counter() - began
