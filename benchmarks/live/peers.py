"""The peers of the live benchmarks. Each prints a reading's seconds, of wall clock and of CPU."""

from __future__ import annotations

import sys
import tempfile
import time
import uuid
from typing import Any

PARTITIONS = 16  # enough for the mock cluster to hold the backlog


class Stopwatch:
    """From the first reading to the last, so that connecting is not timed."""

    def __init__(self, readings: int) -> None:
        self._readings, self._count = readings, 0

    def done_after(self, more: int) -> bool:
        if not self._count:
            self._began = time.perf_counter(), time.process_time()
            self._timed = self._readings - more
        self._count += more
        if self._count >= self._readings:
            wall, processor = time.perf_counter(), time.process_time()
            spent = wall - self._began[0], processor - self._began[1]
            print(*(each / self._timed for each in spent), flush=True)
        return self._count >= self._readings


def kafka_python(address: str, topic: str, watch: Stopwatch) -> None:
    """Fetches the records, with the library's usual settings, and does nothing with them."""
    from kafka import KafkaConsumer

    consumer = KafkaConsumer(
        topic, bootstrap_servers=address, api_version=(2, 3), auto_offset_reset="earliest"
    )
    while not watch.done_after(sum(map(len, consumer.poll(1000).values()))):
        pass


def quix(address: str, topic: str, watch: Stopwatch) -> None:
    """One scalar Kalman filter for each feed, scored beside persistence, in Quix's own state."""
    from quixstreams import Application  # pyright: ignore[reportMissingImports]
    from quixstreams.models import topics  # pyright: ignore[reportMissingImports]

    # The mock cluster answers no administrative calls.
    described = topics.TopicConfig(PARTITIONS, 1, {"retention.ms": "-1", "retention.bytes": "-1"})
    topics.TopicAdmin.inspect_topics = lambda _, topic_names, **__: dict.fromkeys(
        topic_names, described
    )

    def step(reading: dict[str, Any], state: Any) -> None:
        time, value = reading["time"], reading["value"]
        then, last, mean, variance, ours, theirs = state.get("filter") or (
            time,
            value,
            value,
            1,
            0,
            0,
        )
        variance += 0.01 * (time - then)
        gain = variance / (variance + 0.1)
        scores = ours + (value - mean) ** 2, theirs + (value - last) ** 2
        state.set(
            "filter", (time, value, mean + gain * (value - mean), variance * (1 - gain), *scores)
        )
        if watch.done_after(1):
            application.stop()

    with tempfile.TemporaryDirectory() as folder:
        application = Application(
            broker_address=address,
            consumer_group=uuid.uuid4().hex,
            auto_offset_reset="earliest",
            state_dir=folder,
            use_changelog_topics=False,  # the mock cluster cannot create them; this favours Quix
            auto_create_topics=False,
            loglevel="ERROR",
        )
        application.dataframe(application.topic(topic)).update(step, stateful=True)
        application.run()


def paho(address: str, topic: str, watch: Stopwatch) -> None:
    """Subscribes at QoS 1 on a lasting session, and leaves. Called again, it counts its backlog."""
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    host, port = address.split(":")
    client: Any = Client(CallbackAPIVersion.VERSION2, "bare", clean_session=False)
    client.on_connect = lambda _, __, flags, *___: (
        flags.session_present or client.subscribe(topic, 1)
    )
    client.on_subscribe = lambda *_: client.disconnect()
    client.on_message = lambda *_: watch.done_after(1) and client.disconnect()
    client.connect(host, int(port))
    client.loop_forever()


if __name__ == "__main__":
    peer, address, topic, readings = sys.argv[1:]
    {"kafka-python": kafka_python, "quix": quix, "paho": paho}[peer](
        address, topic, Stopwatch(int(readings))
    )
