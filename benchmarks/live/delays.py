"""The time from sending a reading until it is in the beliefs, at a steady rate."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from tests.helpers.brokers import MockKafka

from ..running import Running, messages, mosquitto
from ..senders import Send, http_sender, kafka_sender, mqtt_sender
from .rates import FEEDS

RATE, SECONDS, SENDS_A_SECOND = 20_000, 15, 50
FIRST_SENDS = 150  # in which the feeds appear, and take their memory


def kafka(folder: Path, scale: float) -> None:
    """20,000 readings a second, on 4 partitions."""
    cluster = MockKafka()
    cluster.create("steady", 4)
    with Running(f"kafka://{cluster.address}/steady?api_version=2.3", folder / "state") as service:
        _measure(service, kafka_sender(cluster.address, "steady"), folder, scale)


def mqtt(folder: Path, scale: float) -> None:
    """20,000 messages a second, at QoS 1."""
    with (
        mosquitto(folder) as broker,
        Running(f"mqtt://{broker.address}/bench/#", folder / "state") as service,
    ):
        _measure(service, mqtt_sender(broker.port), folder, scale)


def http(folder: Path, scale: float) -> None:
    """20,000 readings a second, in 50 requests."""
    with Running(None, folder / "state") as service:
        _measure(service, http_sender(service.address), folder, scale)


def _measure(service: Running, send: Send, folder: Path, scale: float) -> None:
    """Until the service counts a send's messages, which it does once they are in the beliefs.

    Looking a feed up so often would be a load of its own. Lateness in sending counts.
    """
    sends, each = FIRST_SENDS + int(scale * SECONDS * SENDS_A_SECOND), RATE // SENDS_A_SECOND
    load, moments = messages(folder, sends * each, FEEDS), SimpleQueue[float]()

    def keep_sending() -> None:
        began = time.perf_counter()
        for number in range(sends):
            time.sleep(max((due := began + number / SENDS_A_SECOND) - time.perf_counter(), 0))
            moments.put(due)
            send(load[number * each : (number + 1) * each])

    service.wait_until_healthy()
    delays, taken, seen, before = [], 0, 0.0, service.processor_seconds
    with ThreadPoolExecutor(1) as sender:
        sending = sender.submit(keep_sending)
        for number in range(sends):
            due = moments.get(timeout=60)
            if taken < (wanted := (number + 1) * each):
                taken, seen = service.wait_for_messages(wanted, pause=0.008), time.perf_counter()
            delays.append(seen - due)
        sending.result()
    busy = (service.processor_seconds - before) * SENDS_A_SECOND / sends
    service.require_accepted(len(load))
    median, tail, worst = 1000 * np.quantile(delays[FIRST_SENDS:], [0.5, 0.99, 1])
    print(f"median {median:.0f} ms, 99th percentile {tail:.0f} ms, longest {worst:.0f} ms")
    print(f"While the feeds were new: longest {1000 * max(delays[:FIRST_SENDS]):.0f} ms")
    print(f"The service used {busy:.0%} of a core.")
