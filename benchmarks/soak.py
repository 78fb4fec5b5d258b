"""Run one service on Kafka, MQTT and HTTP at once, scraped throughout, and watch its memory."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from random import Random

import numpy as np

from tests.helpers.brokers import MockKafka, Mosquitto

from .running import Message, Running, mosquitto
from .senders import http_sender, kafka_sender, mqtt_sender

FEEDS = 2000  # for each source
BUDGET = 10_000
EACH_SEND, SENDS_A_SECOND = 100, 10
BROKEN_ONE_IN = 100
SCRAPE_EVERY = 5  # seconds
MOST_GROWTH = 0.02  # from the middle fifth of the run, when buffers have filled, to the last


def endless(source: str, flood: bool) -> Iterator[Message]:
    chance = Random(source)
    for number in count():
        feed, value = f"{source}/{chance.randrange(FEEDS)}", chance.gauss(20, 1)
        cell = f"{value:.1f}"
        if flood and number % 2:
            feed, cell = f"{source}/once/{number}", f'"{cell} W"'
        text = f'{{"time":{1.7e9 + number},"feed":"{feed}","value":{cell}}}'
        yield feed, (text if number % BROKEN_ONE_IN else text[:-1]).encode()


def soak(folder: Path, broker: Mosquitto, seconds: int, flood: bool) -> None:
    cluster = MockKafka()
    cluster.create("soak", 4)
    (folder / "soak.toml").write_text(
        f"max_feeds = {BUDGET}\n"
        f'[kafka.soak]\nurl = "kafka://{cluster.address}"\napi_version = "2.3"\ntopics = ["soak"]\n'
        f'[mqtt.soak]\nurl = "mqtt://{broker.address}"\ntopics = ["#"]\n'
    )
    with Running(str(folder / "soak.toml"), folder / "state") as service:
        service.wait_until_healthy()
        senders = [
            (kafka_sender(cluster.address, "soak"), endless("kafka", flood)),
            (mqtt_sender(broker.port), endless("mqtt", flood)),
            (http_sender(service.address), endless("http", flood)),
        ]
        began, memory = time.monotonic(), []
        for step in range(seconds * SENDS_A_SECOND):
            time.sleep(max(began + step / SENDS_A_SECOND - time.monotonic(), 0))
            for send, messages in senders:
                send(list(islice(messages, EACH_SEND)))
            if not step % (SCRAPE_EVERY * SENDS_A_SECOND):
                memory.append(service.metric("process_resident_memory_bytes") / 2**20)
        sent = seconds * SENDS_A_SECOND * EACH_SEND * len(senders)
        service.wait_for_messages(sent)
        accepted, usable = service.accepted, sent - sent // BROKEN_ONE_IN
        evicted = service.metric('stalewise_evictions_total{reason="newcomer"}')
    print(f"{evicted:,.0f} newcomers evicted")
    fifths = [float(np.median(part)) for part in np.array_split(memory, 5)]
    print(f"{accepted:,} of {usable:,} usable readings accepted; {len(memory)} scrapes")
    print(f"resident MiB in each fifth of the run: {', '.join(f'{size:.1f}' for size in fifths)}")
    if accepted != usable or fifths[-1] > (1 + MOST_GROWTH) * fifths[2]:
        sys.exit("Readings were lost, or memory grew.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10, choices=range(1, 1441), metavar="N")
    parser.add_argument("--flood", action="store_true", help="a new name in every other message")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, mosquitto(Path(folder)) as broker:
        soak(Path(folder), broker, 60 * args.minutes, args.flood)


if __name__ == "__main__":
    main()
