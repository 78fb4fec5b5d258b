"""Time one live source beside its peers, then the delay from sending to a visible belief."""

from __future__ import annotations

import argparse
import gc
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from tests.helpers.brokers import MockKafka, Mosquitto, produce
from tests.helpers.registry import SchemaRegistry, record

from .live_peers import PARTITIONS
from .running import Message, Running, messages
from .senders import Send, http_sender, kafka_sender, mqtt_sender

HERE = Path(__file__).parent
FEEDS = 10_000
DELAY_SECONDS, SENDS_A_SECOND = 10, 50


def peer(name: str, address: str, topic: str, readings: int, python: str = sys.executable) -> float:
    command = [python, HERE / "live_peers.py", name, address, topic, str(readings)]
    return float(subprocess.check_output(command, timeout=100) or "nan")


def show(ours: float, peers: dict[str, float]) -> None:
    print(f"stalewise: {ours:,.0f} readings/s")
    for name, rate in peers.items():
        print(f"{name}: {rate:,.0f} readings/s; stalewise has {ours / rate:.2f} times that")


def draining_rate(service: Running, backlog: Sequence[Message]) -> float:
    """From the first reading to the last, by the service's count of messages."""
    before, began = service.wait_for_messages(1), time.perf_counter()
    service.wait_for_messages(len(backlog))
    rate = (len(backlog) - before) / (time.perf_counter() - began)
    if service.accepted < 0.999 * len(backlog):
        sys.exit(f"Only {service.accepted:,} of {len(backlog):,} readings were accepted.")
    return rate


def delay(service: Running, send: Send, folder: Path, rate: float) -> None:
    """Until the service counts a send's messages, which it does once they are in the beliefs.

    Looking a feed up so often would be a load of its own. Lateness in sending counts.
    """
    sends, each = DELAY_SECONDS * SENDS_A_SECOND, int(rate / 2 / SENDS_A_SECOND)
    load = [
        (f"later/{feed}", payload.replace(b'"feed":"', b'"feed":"later/'))
        for feed, payload in messages(folder, max(sends * each, FEEDS), FEEDS)
    ]
    moments: SimpleQueue[float] = SimpleQueue()

    def keep_sending() -> None:
        began = time.perf_counter()
        for number in range(sends):
            time.sleep(max((due := began + number / SENDS_A_SECOND) - time.perf_counter(), 0))
            moments.put(due)
            send(load[number * each : (number + 1) * each])

    delays, before, taken, seen = [], service.wait_for_messages(0), 0, 0.0
    with ThreadPoolExecutor(1) as sender:
        sending = sender.submit(keep_sending)
        for number in range(sends):
            due = moments.get(timeout=60)
            if taken < (wanted := before + (number + 1) * each):
                taken, seen = service.wait_for_messages(wanted, pause=0.008), time.perf_counter()
            delays.append(seen - due)
        sending.result()
    median, worst = 1000 * np.quantile(delays, [0.5, 0.99])
    print(
        f"delay at {each * SENDS_A_SECOND:,} readings/s: median {median:.0f} ms, p99 {worst:.0f} ms"
    )


def kafka(folder: Path, quix_python: str | None) -> None:
    backlog, cluster = messages(folder, 600_000, FEEDS), MockKafka()
    cluster.create("backlog", PARTITIONS)
    cluster.create("steady", 4)
    produce(cluster.address, "backlog", backlog)
    peers = {"kafka-python": peer("kafka-python", cluster.address, "backlog", len(backlog))}
    url = f"kafka://{cluster.address}/%s?api_version=2.3"
    with Running(url % "backlog", folder / "backlog") as service:
        rate = draining_rate(service, backlog)
    if quix_python:
        peers["Quix Streams"] = peer("quix", cluster.address, "backlog", len(backlog), quix_python)
    show(rate, peers)
    with Running(url % "steady", folder / "steady") as service:
        service.wait_until_healthy()
        delay(service, kafka_sender(cluster.address, "steady"), folder, rate)


def avro(folder: Path) -> None:
    """The same backlog as JSON and as Avro, in one run."""
    backlog, cluster, rates = messages(folder, 300_000, FEEDS), MockKafka(), {}
    with closing(SchemaRegistry()) as registry:
        write = registry.avro(record(time="double", feed="string", value="double"))
        framed = [(feed, write(json.loads(payload)) or b"") for feed, payload in backlog]
        for topic, sent, more in (
            ("json", backlog, ""),
            ("avro", framed, f"&schema_registry={registry.url}"),
        ):
            cluster.create(topic, PARTITIONS)
            produce(cluster.address, topic, sent)
            url = f"kafka://{cluster.address}/{topic}?api_version=2.3{more}"
            with Running(url, folder / topic) as service:
                rates[topic] = draining_rate(service, sent)
    show(rates["avro"], {"as JSON": rates["json"]})


def mqtt(folder: Path) -> None:
    backlog = messages(folder, 150_000, FEEDS)
    broker = Mosquitto(shutil.which("mosquitto") or "/usr/sbin/mosquitto", folder)
    try:
        url, send = f"mqtt://{broker.address}/bench/#", mqtt_sender(broker.port)
        with Running(url, folder / "state") as service:  # both leave a session, to gather a backlog
            service.wait_until_healthy()
        peer("paho", broker.address, "bench/#", 0)
        send(backlog)
        peers = {"paho": peer("paho", broker.address, "bench/#", len(backlog))}
        with Running(url, folder / "state") as service:
            rate = draining_rate(service, backlog)
            show(rate, peers)
            delay(service, send, folder, rate)
    finally:
        broker.stop()


def http(folder: Path) -> None:
    readings, each = messages(folder, 1_000_000, FEEDS), 10_000

    def river(path: Path) -> float:
        began = time.perf_counter()
        subprocess.check_output([sys.executable, HERE / "river_loop.py", path])
        return time.perf_counter() - began

    (folder / "empty.csv").write_text("time,feed,value\n")
    seconds = river(folder / "history.csv") - river(folder / "empty.csv")
    with Running(None, folder / "state") as service:
        send, began = http_sender(service.address), time.perf_counter()
        for first in range(0, len(readings), each):
            send(readings[first : first + each])
        seconds_pushing = time.perf_counter() - began
        rate = service.accepted / seconds_pushing
        show(rate, {"River": len(readings) / seconds})
        delay(service, send, folder, rate)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=["kafka", "avro", "mqtt", "http"])
    parser.add_argument("--quix-python", help="a Python that has benchmarks/peers.txt installed")
    args = parser.parse_args()
    gc.disable()  # a pause in this process would count as the service's
    with tempfile.TemporaryDirectory() as folder:
        if args.source == "kafka":
            kafka(Path(folder), args.quix_python)
        else:
            {"avro": avro, "mqtt": mqtt, "http": http}[args.source](Path(folder))


if __name__ == "__main__":
    main()
